import type { Variant } from "../../fuzz/suite/suite.js";
import { readFile } from "../../impl/durable/read.js";
import type { ActorOptions } from "../../impl/gate/index.js";
import { BUNDLE, FILE_LIMIT_BYTES } from "../../spec/gate/terms.js";
import type { Outcome } from "../../spec/model.js";
import { Failure, type Call, type Op } from "../../spec/syscalls.js";
import { some } from "../public-calls.js";
import { shownFrom } from "../shown-from.js";
import { raced } from "../stories.js";
import { instead, pretend, tamper, withoutLocks, withoutSyncOf, type Tampering } from "../tamper.js";
import { optionsOf } from "./actors.js";
import { model, UNSOUND, type Operation, type Result, type State } from "./devices.js";
import { did, is, type GateEntry } from "./entries.js";
import { ASIDE, deliveryOn, FOREIGN_FIELD, NEIGHBOUR_DELIVERY, SUBJECT } from "./files.js";
import { followingLinks } from "./links.js";
import { performOriginal } from "./original.js";
import { perform } from "./perform.js";
import { CLOSING, lapsed, starts } from "./starts.js";

type GateVariant = Variant<State, Operation, Result>;

const sawHolder = ({ calls }: GateEntry, key: string): boolean =>
  calls.some(({ reply }) => reply instanceof Uint8Array && Buffer.from(reply).includes(`"actor_key":"${key}"`));

/** The original's results say no more than this. */
function withPlainResult(outcome: Outcome<State, Operation, Result>): Outcome<State, Operation, Result> {
  if ("then" in outcome) return outcome;
  const isKnown = ([name]: [string, unknown]): boolean => ["ok", "refused", "delivery"].includes(name);
  const plain = Object.entries(outcome.result).filter(isKnown);
  return plain.length > 0 ? { ...outcome, result: Object.fromEntries(plain) } : outcome;
}

const original: GateVariant = {
  flaw: "The algorithm of flow-agents 3.3.0, which checks and then acts, and writes its files in place.",
  perform: performOriginal,
  overrides: {
    // Its old delivery is unsigned, or else every publish would end the run by leaving the signature.
    starts: {
      lapsed: { ...lapsed({ delivery: "prior" }), reach: 0 },
    },
    operations: {
      ...some({}, ["publish", "heartbeat"], { actor: "ann" }),
      ...some({}, ["supersede"], { actor: "bob" }),
      ...some({}, ["edit"], { unsound: true }),
      read: {},
    },
    model: { ...model, step: (...given) => model.step(...given).map(withPlainResult) },
    closing: CLOSING.slice(0, 2),
    faults: ["kill", "short-write"],
    // Every copy in place is torn for a moment, which would end each run before any other fault could show.
    watch: (view) =>
      deliveryOn(view) === UNSOUND ? { invariant: "GATE-5", detail: "an unsound bundle is delivered" } : null,
    runs: 1500,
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
            torn.faults.includes("short-write") &&
            history.some((next) => did("heartbeat")(next) && next.begin > torn.end),
        ) && !history.some(is("supersede")),
    },
    "G14, a holder is superseded just after its heartbeat": {
      invariant: "GATE-7",
      shows: (story) => raced(story, did("supersede"), (entry) => did("heartbeat")(entry) && sawHolder(entry, "ann")),
    },
  },
};

/** The shipped code with some of its calls changed. */
function tampered(
  flaw: string,
  breaks: string,
  tampering: (operation: Operation, root: string) => Tampering | false,
): GateVariant {
  return {
    flaw,
    breaks,
    perform: (operation, root) => tamper(perform(operation, root), tampering(operation, root) || (() => undefined)),
  };
}

function unlockingEarly(): Tampering {
  let lock: number | undefined;
  let closed = false;
  function* closeThen(fd: number, call: Call): Op<unknown> {
    closed = true;
    yield { name: "close", fd };
    return yield call;
  }
  return (call, pathOf) => {
    if (call.name === "flock" && pathOf(call.fd).includes("/assignment/")) lock = call.fd;
    if (lock === undefined) return undefined;
    if (call.name === "exchange") return closeThen(lock, call);
    return closed && call.name === "close" && call.fd === lock && pathOf(lock).includes("/assignment/")
      ? pretend()
      : undefined;
  };
}

function* withOnly(call: Call, kept: (name: string) => boolean): Op<unknown> {
  const reply = yield call;
  return Array.isArray(reply) ? reply.filter(kept) : reply;
}

function* withoutField(call: Call<"read">, name: string): Op<unknown> {
  const reply = yield call;
  return reply instanceof Uint8Array
    ? Buffer.from(Buffer.from(reply).toString().replace(name, "x".repeat(name.length)))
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

/** The actor's variables, each as `change` leaves it. */
const withVariables =
  (change: (name: string, value: string | undefined) => string | undefined): GateVariant["perform"] =>
  (operation, root) =>
    perform(operation, root, (actor): ActorOptions => {
      const { env = {}, ...rest } = optionsOf(actor);
      return {
        ...rest,
        env: Object.fromEntries(Object.entries(env).map(([name, value]) => [name, change(name, value)])),
      };
    });

const flawed: Record<string, GateVariant> = {
  original,
  "claim-without-lock": tampered("A claim takes no lock.", "GATE-1", ({ op }) => op === "claim" && withoutLocks),
  "publish-without-lock": tampered(
    "A publish checks the hold twice, but takes no lock.",
    "GATE-2",
    ({ op }) => op === "publish" && withoutLocks,
  ),
  "unlocks-before-exchange": tampered(
    "A publish checks the hold under the lock, but lets the lock go before its exchange.",
    "GATE-2",
    unlockingEarly,
  ),
  "forgets-takeovers": tampered(
    "It does not look at the audit trail when it is asked who may publish.",
    "GATE-3",
    ({ op }) =>
      (op === "publish" || op === "verify") &&
      ((call, pathOf) =>
        call.name === "read" && pathOf(call.fd).includes("/assignment/")
          ? withoutField(call, "audit_trail")
          : undefined),
  ),
  "no-staging-sync": tampered("It does not sync the staged folder.", "GATE-4", () => withoutSyncOf(/\/[0-9a-f]{16}$/)),
  "no-subfolder-sync": tampered("It does not sync the folders inside the staged one.", "GATE-4", () =>
    withoutSyncOf(/\/site$/),
  ),
  "copies-one-chunk": tampered(
    "It copies only the start of a large file.",
    "GATE-4",
    ({ op }) =>
      op === "publish" &&
      ((call, pathOf) =>
        call.name === "read" && call.position > 0 && pathOf(call.fd).endsWith(".html")
          ? pretend(new Uint8Array())
          : undefined),
  ),
  "reader-looks-once": tampered(
    "A reader does not check that the folder is still the delivery.",
    "GATE-4",
    ({ op }) =>
      op === "read" && ((call) => (call.name === "stat" || call.name === "fstat" ? withAnyInode(call) : undefined)),
  ),
  "copies-from-source": tampered(
    "It stages the bundle by reading it again.",
    "GATE-5",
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
    ({ op }, root) =>
      op === "publish" &&
      ((call) => (call.name === "exchange" ? pruneFirst(call, `${root}/${NEIGHBOUR_DELIVERY}/${BUNDLE}`) : undefined)),
  ),
  "ignores-letter-case": tampered(
    "It takes the delivery of `job` for that of `JOB`.",
    "GATE-6",
    () => (call) =>
      call.name === "readdir" && call.path.endsWith("/delivery") ? withOnly(call, () => false) : undefined,
  ),
  "heartbeat-without-lock": tampered(
    "A heartbeat takes no lock, so it can land after a successor has decided.",
    "GATE-7",
    ({ op }) => op === "heartbeat" && withoutLocks,
  ),
  "no-grace": tampered(
    "A successor does not wait.",
    "GATE-7",
    () => (call) => (call.name === "sleep" ? pretend() : undefined),
  ),
  "unreadable-is-empty": tampered(
    "It takes a stream that it cannot open for an empty one.",
    "GATE-8",
    ({ op }) =>
      op === "status" &&
      ((call) => (call.name === "open" && call.path.endsWith(".jsonl") ? absentOnError(call) : undefined)),
  ),
  "no-stream-sync": tampered("It does not sync the stream.", "GATE-9", () => withoutSyncOf(/\.jsonl$/)),
  "keeps-dead-staging": tampered(
    "It does not remove the record that a dead writer had staged.",
    "GATE-10",
    () => (call) => (call.name === "unlink" && call.path.endsWith(".new") ? pretend() : undefined),
  ),
  "needs-an-exchange": tampered(
    "It fails where folders cannot be exchanged.",
    "GATE-10",
    () => (call) => (call.name === "rename" && call.to.endsWith(ASIDE) ? pretend(new Failure("ENOSYS")) : undefined),
  ),
  "no-sharing-retry": tampered(
    "It does not try again when Windows refuses a rename because a scanner has the file open.",
    "GATE-10",
    () => (call) => (call.name === "can" && call.capability === "replaceOpenFiles" ? pretend(true) : undefined),
  ),
  "removes-live-staging": tampered(
    "Its clean-up does not ask whether a staged folder's publisher is alive.",
    "GATE-10",
    () => (call) => (call.name === "flock" && !call.wait ? pretend(true) : undefined),
  ),
  "leaves-out-silently": tampered(
    "It does not say that it left files out.",
    "GATE-11",
    (operation, root) =>
      !("whole" in operation) &&
      ((call) =>
        call.name === "readdir" && call.path === `${root}/${SUBJECT}` ? withOnly(call, () => false) : undefined),
  ),
  "never-puts-back": tampered(
    "It does not put back the delivery that a dead publisher had set aside.",
    "GATE-12",
    () => (call) =>
      call.name === "readdir" && call.path.endsWith("/aside") ? withOnly(call, (name) => name !== SUBJECT) : undefined,
  ),
  "no-aside-sync": tampered(
    "It does not sync the name of the lock file by which readers know that a delivery may be set aside.",
    "GATE-12",
    () => withoutSyncOf(/\/aside$/),
  ),
  "reader-ignores-aside": tampered(
    "A reader does not look where a delivery is set aside.",
    "GATE-12",
    () => (call) => (call.name === "open" && call.path.endsWith(ASIDE) ? pretend(new Failure("ENOENT")) : undefined),
  ),
  "always-advisory": {
    flaw: "It passes a caller with no identity, whoever holds.",
    breaks: "GATE-13",
    perform: (operation, root) => perform({ ...operation, advisory: true } as Operation, root),
  },
  "shortens-ids": {
    flaw: "It keeps only what the original does of an id from the environment.",
    breaks: "GATE-14",
    perform: withVariables((_, value) => value?.replace(/[^\w.-]/g, "").slice(0, 64)),
  },
  "ignores-threads": {
    flaw: "It knows Codex by its session, which threads may share.",
    breaks: "GATE-14",
    perform: withVariables((name, value) => (name === "CODEX_THREAD_ID" ? undefined : value)),
  },
  "leaves-modes-to-umask": tampered(
    "It makes each subfolder under a strict umask, and leaves it so.",
    "GATE-15",
    () => (call, pathOf) => {
      if (call.name === "mkdir") return instead({ ...call, mode: call.mode & ~0o077 });
      return call.name === "fchmod" && pathOf(call.fd).endsWith("/site") ? pretend() : undefined;
    },
  ),
  "drops-unknown-fields": tampered(
    "A claim does not keep a field that it does not know.",
    "GATE-16",
    ({ op }) => op === "claim" && ((call) => (call.name === "read" ? withoutField(call, FOREIGN_FIELD) : undefined)),
  ),
  "follows-delivery-link": tampered(
    "It takes a link to a folder for delivery/ itself.",
    "GATE-17",
    () => (call, pathOf) =>
      "path" in call && call.path.endsWith("/delivery") ? followingLinks(call, pathOf) : undefined,
  ),
  "follows-links": tampered("It follows a link under one of its own names.", "GATE-18", () => followingLinks),
  "trusts-one-look": tampered(
    "It sees that its folder is no link, and then goes by the folder's path.",
    "GATE-18",
    () => (call) =>
      call.pin || call.toPin ? instead({ ...call, pin: undefined, toPin: undefined } as unknown as Call) : undefined,
  ),
  "drops-acls": tampered(
    "A copy gets only the mode of its source.",
    "GATE-19",
    () => (call) => (call.name === "copyAcl" || call.name === "fsetxattr" ? pretend() : undefined),
  ),
};

export const variants = shownFrom(flawed, starts, {
  lapsed: [
    "prunes-others",
    "drops-unknown-fields",
    "publish-without-lock",
    "unlocks-before-exchange",
    "no-grace",
    "keeps-dead-staging",
    "removes-live-staging",
  ],
  "a whole folder": ["copies-from-source", "no-staging-sync", "no-subfolder-sync", "leaves-out-silently"],
  "long stream": ["no-stream-sync"],
  "large files": ["copies-one-chunk"],
  "an unsigned delivery": ["reader-looks-once"],
  "on Windows": ["ignores-letter-case", "no-sharing-retry"],
  "no exchange": ["needs-an-exchange", "never-puts-back", "no-aside-sync", "reader-ignores-aside"],
  "a holder with no identity": ["always-advisory"],
  "ids that look alike": ["shortens-ids", "ignores-threads"],
  "a folder that is open to all": ["leaves-modes-to-umask"],
  "a link for the deliveries": ["follows-delivery-link"],
  "planted links": ["follows-links"],
  "a user's repository": ["trusts-one-look"],
  "a source with ACLs": ["drops-acls"],
});
