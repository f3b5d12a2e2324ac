import { EPOCH_MS, type Start, type StartFile } from "../../fuzz/suite/suite.js";
import { closing } from "../../impl/durable/steps.js";
import { writeAll } from "../../impl/durable/write.js";
import { subjectAt } from "../../impl/gate/layout.js";
import { readLiveness } from "../../impl/gate/liveness/read-stream.js";
import * as sys from "../../impl/sys/calls.js";
import type { Event, Hold } from "../../model/gate.js";
import { NOTHING_EARLIER } from "../../model/gate/unacknowledged.js";
import { BUNDLE, UNINDEXED_LIMIT_BYTES } from "../../spec/gate/terms.js";
import { LOOKALIKE_NAMES, UNSTABLE_KEY } from "./actors.js";
import type { State } from "./devices.js";
import {
  ASIDE,
  ASIDE_LOCK,
  DELIVERY,
  eventLine,
  LARGE,
  LINK,
  LINKED_REPO,
  NEIGHBOUR,
  NEIGHBOUR_DELIVERY,
  NEIGHBOUR_RECORD,
  NEIGHBOUR_TEXT,
  OLD,
  OLD_UNSIGNED,
  RECORD,
  RECORD_LOCK,
  recordText,
  secondRecord,
  setFiles,
  STAGING,
  STREAM,
  SUBJECT,
} from "./files.js";
import { lend, LENT_FILES, NAMES, PLANTED } from "./visits.js";

const claimed = (actor: string, minutesAgo: number): Event => ({
  type: "claim",
  actor,
  at: EPOCH_MS - minutesAgo * 60_000,
});
const heldBy = (holder: string | null, ...superseded: string[]): Hold => ({ holder, superseded, serial: 0 });

interface Past {
  readonly delivery?: string | null;
  /** Where the delivery lies. */
  readonly at?: string;
  readonly bundle?: string;
  readonly hasOthers?: boolean;
  /** The neighbour was claimed first, and so has the record's usual name. */
  readonly second?: boolean;
  /** What the stream has before and after our events. */
  readonly head?: string;
  readonly tail?: string;
  readonly files?: Readonly<Record<string, StartFile>>;
}

/** A root that has been in use, by our subject and by its neighbour. */
function used(hold: Hold, events: readonly Event[], past: Past = {}): Start<State> {
  const { delivery = OLD, at = DELIVERY, bundle = "new", hasOthers = false, second, head = "", tail = "" } = past;
  return {
    state: { hold, events, work: { name: bundle, sound: true, hasOthers }, delivery, earlier: NOTHING_EARLIER },
    files: {
      [second ? secondRecord(SUBJECT) : RECORD]: recordText(hold),
      [second ? RECORD : secondRecord(NEIGHBOUR)]: NEIGHBOUR_RECORD,
      [RECORD_LOCK]: "",
      [STREAM]: head + events.map((event) => eventLine(event)).join("") + NEIGHBOUR_EVENT + tail,
      ...setFiles(SUBJECT, bundle, hasOthers),
      [`${NEIGHBOUR}/${BUNDLE}`]: NEIGHBOUR_TEXT,
      [`${NEIGHBOUR_DELIVERY}/${BUNDLE}`]: NEIGHBOUR_TEXT,
      [`${STAGING}/`]: "",
      ...(delivery && setFiles(at, delivery)),
      ...past.files,
    },
  };
}

/** Ann is fresh there, which says nothing of our subject. */
const NEIGHBOUR_EVENT = eventLine(claimed("ann", 1), NEIGHBOUR);

/** Ann holds, and has been silent for twice her lease. */
export const lapsed = (past?: Past): Start<State> => used(heldBy("ann"), [claimed("ann", 60)], past);

const takenOver = used(heldBy("bob", "ann"), [claimed("ann", 60), claimed("bob", 1)], { delivery: null });

const nothingYet: Start<State> = {
  state: { ...lapsed().state, hold: heldBy(null), events: [], delivery: null },
  files: setFiles(SUBJECT, "new"),
};

/** Padding and a torn line leave the stream so little short of being indexed that one more event does it. */
const longTail = ""
  .padEnd(UNINDEXED_LIMIT_BYTES - eventLine(claimed("ann", 60)).length - NEIGHBOUR_EVENT.length - 20, " ")
  .concat('\n{"type":"hea');

/** Our first event lies across the end of a read, of any power of two up to 512 KiB. A power cut has left zeros before it. */
const longHead = `${" ".repeat(512 * 1024 - 40)}\n${"\0".repeat(8)}`;

/** Another program has replaced a stream that had an index. Only in the old one was ann fresh. */
function withStaleIndex(): Start<State> {
  const padding = `${" ".repeat(UNINDEXED_LIMIT_BYTES)}\n`;
  const { state, files = {} } = lapsed({ head: padding });
  return {
    state,
    files: { ...files, [STREAM]: padding + eventLine(claimed("ann", 1)) + NEIGHBOUR_EVENT },
    *setup(root) {
      yield* readLiveness(subjectAt(`${root}/${SUBJECT}`), EPOCH_MS);
      const fd = yield* sys.create(`${root}/${STREAM}`, "truncate", 0o666);
      yield* closing(fd, STREAM, writeAll(fd, Buffer.from(files[STREAM] as string)));
    },
  };
}

/** Every option of a change, in an order in which each is both accepted and refused. */
const EVERY_OPTION = [
  ...["cy takeover", "bob claim", "bob heartbeat", "bob release", "bob supersedeFromCy", "ann claimBriefly"],
  ...["ann heartbeatThrottled", "bob supersede", "cy takeover", "dee forceSupersede", "dée verify", "dée status"],
  ...["ann heartbeat", "ann verify", "dee claimForPerson", "dee publish", "dee claim", "dee takeover", "dée release"],
  ...["dée forceRelease", "dee verify", "dée verify", "dée claimIfFree", "dée claim", "dée release", "dée status"],
];

/** Of each pair, one holds and the other tries what only the holder may. */
const EVERY_PAIR = LOOKALIKE_NAMES.flatMap((name, index) => {
  const other = LOOKALIKE_NAMES[index + 1];
  return index % 2
    ? []
    : [`${name} claim`, `${other} publish`, `${other} release`, `${name} heartbeat`, `${name} release`];
});

/** A caller with no identity meets each kind of holder. */
const WITHOUT_IDENTITY = [
  ...["anon verify", "anon publish", "read", "bob supersede", "edit", "anon verify", "anon publish", "read"],
  ...[
    "anon publishAdvisory",
    "read",
    "bob claimForPerson",
    "anon publish",
    "bob release",
    "edit",
    "anon publish",
    "read",
  ],
];

function withLinkAndMode(mode: number): Start<State> {
  const { state, files } = lapsed({ hasOthers: true });
  return {
    state,
    files: { ...files, [`${SUBJECT}/${LINK}`]: { symlink: "é.html" } },
    *setup(root) {
      const fd = yield* sys.open(`${root}/${SUBJECT}/site`, "folder");
      yield* closing(fd, SUBJECT, sys.fchmod(fd, mode));
    },
  };
}

/** Each public function in both its forms, and each option in one. A simulated process is slow, so they are few. */
const AS_USER = [
  ...["bob supersedeFromCy sync", "bob supersede async", "ann publish sync", "bob publishFolder async", "read sync"],
  ...["bob heartbeatThrottled async", "ann takeover sync", "ann verify async", "ann forceRelease sync", "read async"],
  ...["ann claimForPerson async", "bob status sync", "bob takeover async", "bob verify sync", "ann release async"],
  ...["cy claimBriefly sync", "cy heartbeat sync", "bob status async"],
];

export const CLOSING = ["cy status", "read", "ann publish"];

/**
 * From a start without commands, the closing ones run once. Races put each fault into some of those starts, in memory,
 * at a fraction of the sweep's cost.
 */
export const starts = {
  lapsed: { ...lapsed(), commands: ["ann publish", "ann heartbeat", "bob supersede", "read", "spoil"] },
  "taken over": {
    ...takenOver,
    commands: ["bob release", "ann publish", "cy status"],
    closing: ["cy status", "ann verify", "ann claim"],
  },
  "nothing yet": {
    ...nothingYet,
    commands: ["ann claim"],
    closing: ["cy status", "bob claimIfFree", "read", "ann publish", "read"],
  },
  "long stream": { ...lapsed({ delivery: null, tail: longTail }), commands: [], closing: ["cy status"] },
  "a whole folder": { ...lapsed({ hasOthers: true }), commands: [], closing: ["read"] },
  "a link and a group's folder": { ...withLinkAndMode(0o750), commands: [], closing: ["ann publishFolder"] },
  "a folder that is open to all": { ...withLinkAndMode(0o777), commands: [], closing: ["ann publishFolder"] },
  "a holder with no identity": {
    ...used({ ...heldBy(UNSTABLE_KEY), unstable: true }, [claimed(UNSTABLE_KEY, 60)]),
    commands: [],
    closing: WITHOUT_IDENTITY,
  },
  "ids that look alike": { ...used(heldBy(null), []), commands: [], closing: EVERY_PAIR },
  "a link for the deliveries": {
    ...lapsed({
      files: {
        [`${LINKED_REPO}/delivery`]: { symlink: "../delivery" },
        ...setFiles(`${LINKED_REPO}/${SUBJECT}`, "cloned"),
      },
    }),
    commands: [],
    closing: ["linked", "read"],
  },
  "planted links": {
    ...lapsed({ files: PLANTED }),
    users: true,
    commands: [],
    closing: NAMES.map((_, index) => `visit repo${index}`),
  },
  "a user's repository": {
    ...lapsed({ files: LENT_FILES }),
    users: true,
    setup: lend,
    commands: [],
    closing: ["read"],
  },
  "a source with ACLs": {
    ...lapsed({ files: LENT_FILES }),
    users: true,
    setup: lend,
    commands: [],
    closing: ["copyAccess"],
  },
  "an unsigned delivery": { ...lapsed({ delivery: OLD_UNSIGNED }), commands: [], closing: ["read"] },
  "no exchange": {
    ...used(heldBy("bob"), [claimed("bob", 1)]),
    lacks: ["exchange"],
    commands: [],
    closing: ["read", "neighbour"],
  },
  "killed between two renames": {
    ...lapsed({
      at: ASIDE,
      files: { [ASIDE_LOCK]: "", [`${STAGING}/0123456789abcdef/${BUNDLE}`]: "" },
    }),
    lacks: ["exchange"],
    commands: [],
    closing: ["read", "neighbour", "read", "ann publish", "read"],
  },
  "large files": {
    ...used(heldBy("ann"), [claimed("ann", 1)], { bundle: LARGE, hasOthers: true, head: longHead }),
    commands: [],
    closing: ["cy status", "ann publish", "read", "ann publishFolder", "read", "bob takeover"],
  },
  "a neighbour has the record's name": { ...lapsed({ second: true }), commands: [], closing: EVERY_OPTION },
  "an index of an older stream": {
    ...withStaleIndex(),
    commands: [],
    closing: ["cy status", "ann heartbeat", "cy status", "ann release", "cy status"],
  },
  "on Windows": {
    ...lapsed({ hasOthers: true }),
    disk: "windows",
    commands: [],
    closing: ["twin", "ann publish", "read", "bob supersede", "ann publish", "bob publishFolder", "twin", "read"],
  },
  "the public functions": {
    ...lapsed({ hasOthers: true }),
    commands: [],
    closing: AS_USER,
  },
} satisfies Record<string, Start<State>>;

/** A start as it runs where every delivery takes two renames, so that only a further publish undoes a crash there. */
export function withoutExchange(start: Start<State>, name: string): Start<State> | null {
  const hasLink = Object.values(start.files ?? {}).some((file) => typeof file !== "string");
  if (hasLink || ["on Windows", "the public functions"].includes(name)) return null;
  if (name === "no exchange") return { ...start, commands: ["bob publish"] };
  if (name === "a whole folder") return { ...start, commands: ["ann publishFolder"], closing: ["read", "neighbour"] };
  return start.state.delivery === null ? start : { ...start, closing: [...(start.closing ?? CLOSING), "neighbour"] };
}
