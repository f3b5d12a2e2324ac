import type { Start, Variant } from "../../fuzz/suite/suite.js";
import { readFile } from "../../impl/files/read.js";
import { UNSOUND, type Operation, type Result, type State } from "../../model/gate.js";
import { BUNDLE, FILE_LIMIT_BYTES } from "../../spec/gate/terms.js";
import { Failure, type Call, type Op } from "../../spec/syscalls.js";
import { raced } from "../stories.js";
import { pretend, tamper, withoutLocks, withoutSyncOf, type Tampering } from "../tamper.js";
import { did, is, type GateEntry } from "./entries.js";
import { deliveryOn, NEIGHBOUR, SUBJECT } from "./files.js";
import { performOriginal } from "./original.js";
import { perform } from "./perform.js";
import { lapsed, nothingYet, takenOver } from "./starts.js";

type GateVariant = Variant<State, Operation, Result>;

const sawHolder = ({ calls }: GateEntry, key: string): boolean =>
  calls.some(({ reply }) => reply instanceof Uint8Array && Buffer.from(reply).includes(`"actor_key":"${key}"`));

const original: GateVariant = {
  flaw: "The algorithm of flow-agents 3.3.0, which checks and then acts, and writes its files in place.",
  perform: performOriginal,
  overrides: {
    // Its old delivery is unsigned, or else every publish would end the run by leaving the signature.
    starts: {
      lapsed: { ...lapsed("prior"), commands: ["ann publish", "ann heartbeat", "bob supersede", "read", "spoil"] },
    },
    closing: ["cy status", "read"],
    faults: ["kill", "shortWrite"],
    // Every copy in place is torn for a moment, which would end each run before any other fault could show.
    watch: (view) =>
      deliveryOn(view) === UNSOUND ? { invariant: "GATE-5", detail: "an unsound bundle is delivered" } : null,
    races: [
      { start: "lapsed", actors: [["ann publish"], ["bob supersede", "read"]], faults: 0, kinds: [] },
      { start: "lapsed", actors: [["ann heartbeat", "ann heartbeat"]], faults: 2, kinds: ["kill", "shortWrite"] },
    ],
  },
  breaks: {
    "G1, a superseded holder publishes": {
      invariant: "GATE-2",
      shows: (story) => story.faults.length === 0 && raced(story, did("publish"), did("supersede")),
    },
    "G3, a killed publish leaves half a delivery": {
      invariant: "GATE-4",
      shows: ({ history }) => history.some((entry) => is("publish")(entry) && entry.ending === "killed"),
    },
    "G5, the bundle is replaced between the check and the copy": { invariant: "GATE-5" },
    "G13, a torn line swallows the next heartbeat": {
      invariant: "GATE-8",
      shows: ({ history }) =>
        history.some(
          (torn) =>
            torn.faults.includes("shortWrite") &&
            history.some((next) => did("heartbeat")(next) && next.begin > torn.end),
        ) && !history.some(is("supersede")),
    },
    "G14, a holder is superseded just after its heartbeat": {
      invariant: "GATE-7",
      shows: (story) => raced(story, did("supersede"), (entry) => did("heartbeat")(entry) && sawHolder(entry, "ann")),
    },
  },
};

/** Each flaw is hunted among the commands that it concerns. */
function tampered(
  flaw: string,
  breaks: string,
  start: Start<State>,
  tampering: (operation: Operation, root: string) => Tampering | false,
  races: NonNullable<GateVariant["overrides"]>["races"] = [],
): GateVariant {
  return {
    flaw,
    breaks,
    perform: (operation, root) => tamper(perform(operation, root), tampering(operation, root) || (() => undefined)),
    overrides: { starts: { start }, races },
  };
}

const whenLapsed = (...commands: string[]): Start<State> => ({ ...lapsed(), commands });
const unclaimed = (...commands: string[]): Start<State> => ({ ...nothingYet, commands, closing: ["ann claim"] });

function* withoutTrail(call: Call<"read">): Op<unknown> {
  const reply = yield call;
  return reply instanceof Uint8Array
    ? Buffer.from(Buffer.from(reply).toString().replace("audit_trail", "not_a_trail"))
    : reply;
}

function* copyAgain(call: Call<"write">, source: string): Op<unknown> {
  const reply = yield { ...call, bytes: (yield* readFile(source, FILE_LIMIT_BYTES))?.bytes ?? call.bytes };
  return reply instanceof Failure ? reply : call.bytes.length;
}

function* pruneFirst(call: Call, path: string): Op<unknown> {
  yield { name: "unlink", path };
  return yield call;
}

function* absentOnError(call: Call): Op<unknown> {
  const reply = yield call;
  return reply instanceof Failure ? new Failure("ENOENT") : reply;
}

function* withAnyInode(call: Call): Op<unknown> {
  const reply = yield call;
  return reply instanceof Failure ? reply : { ...(reply as object), inode: "any" };
}

export const variants: Record<string, GateVariant> = {
  original,
  "claim-without-lock": tampered(
    "A claim takes no lock.",
    "GATE-1",
    unclaimed("ann claim", "bob claim"),
    () => withoutLocks,
  ),
  "publish-without-lock": tampered(
    "A publish checks the hold twice, but takes no lock.",
    "GATE-2",
    whenLapsed("read"),
    ({ op }) => op === "publish" && withoutLocks,
    [{ start: "start", actors: [["ann publish"], ["bob supersede", "read"]], faults: 0, kinds: [] }],
  ),
  "forgets-takeovers": tampered(
    "It does not look at the audit trail.",
    "GATE-3",
    { ...takenOver, commands: ["bob release"], closing: ["ann publish"] },
    () => (call, pathOf) =>
      call.name === "read" && pathOf(call.fd).includes("/assignment/") ? withoutTrail(call) : undefined,
  ),
  "no-staging-sync": tampered("It does not sync the staged folder.", "GATE-4", whenLapsed("ann publish"), () =>
    withoutSyncOf(/\/\.git\/\w+$/),
  ),
  "reader-looks-once": tampered(
    "A reader does not check that the folder is still the delivery.",
    "GATE-4",
    whenLapsed("read", "ann publish"),
    ({ op }) =>
      op === "read" && ((call) => (call.name === "stat" || call.name === "fstat" ? withAnyInode(call) : undefined)),
  ),
  "copies-from-source": tampered(
    "It stages the bundle by reading it again.",
    "GATE-5",
    whenLapsed("ann publish", "spoil"),
    ({ op }, root) =>
      op === "publish" &&
      ((call, pathOf) =>
        call.name === "write" && pathOf(call.fd).endsWith(BUNDLE)
          ? copyAgain(call, `${root}/${SUBJECT}/${BUNDLE}`)
          : undefined),
  ),
  "prunes-others": tampered(
    "A publish removes the other deliveries.",
    "GATE-6",
    whenLapsed("ann publish"),
    (_, root) => (call) => (call.name === "exchange" ? pruneFirst(call, `${root}/${NEIGHBOUR}`) : undefined),
  ),
  "heartbeat-without-lock": tampered(
    "A heartbeat takes no lock, so it can land after a successor has decided.",
    "GATE-7",
    whenLapsed("bob supersede", "ann heartbeat"),
    ({ op }) => op === "heartbeat" && withoutLocks,
  ),
  "no-grace": tampered(
    "A successor does not wait.",
    "GATE-7",
    whenLapsed("bob supersede"),
    () => (call) => (call.name === "sleep" ? pretend() : undefined),
  ),
  "unreadable-is-empty": tampered(
    "It takes a stream that it cannot open for an empty one.",
    "GATE-8",
    { ...takenOver, commands: ["cy status"] },
    () => (call) => (call.name === "open" && call.path.endsWith(".jsonl") ? absentOnError(call) : undefined),
  ),
  "no-stream-sync": tampered("It does not sync the stream.", "GATE-9", whenLapsed("ann heartbeat"), () =>
    withoutSyncOf(/\.jsonl$/),
  ),
  "keeps-dead-staging": tampered(
    "It does not remove the record that a dead writer had staged.",
    "GATE-10",
    unclaimed("ann claim"),
    () => (call) => (call.name === "unlink" && call.path.endsWith(".new") ? pretend() : undefined),
  ),
};
