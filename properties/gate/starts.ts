/** The listed starts: a subject that nobody has claimed, and what no history can make, such as the files of other programs. */
import fc from "fast-check";
import { commandOf } from "../../fuzz/suite/commands.js";
import { EPOCH_MS, type Operations, type Start, type StartFile } from "../../fuzz/suite/suite.js";
import { closing } from "../../impl/durable/steps.js";
import { writeAll } from "../../impl/durable/write.js";
import * as sys from "../../impl/sys/calls.js";
import type { Event, Hold } from "../../model/gate.js";
import { NOTHING_EARLIER } from "../../model/gate/unacknowledged.js";
import { BUNDLE, UNINDEXED_LIMIT_BYTES } from "../../spec/gate/terms.js";
import { options, some } from "../public-calls.js";
import { ANON, LOOKALIKE_NAMES, UNSTABLE_KEY } from "./actors.js";
import type { State } from "./devices.js";
import {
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
  STREAM,
  SUBJECT,
} from "./files.js";
import { graceMs, publicFor } from "./operations.js";
import { perform } from "./perform.js";
import { FOLDERS, lend, LENT, LENT_FILES, NAMES, PLANTED } from "./visits.js";

const claimed = (actor: string, minutesAgo: number): Event => ({
  type: "claim",
  actor,
  at: EPOCH_MS - minutesAgo * 60_000,
});
const heldBy = (holder: string, minutesAgo: number): Hold => ({
  holder,
  superseded: [],
  serial: 0,
  since: EPOCH_MS - minutesAgo * 60_000,
});

interface Past {
  readonly delivery?: string | null;
  readonly bundle?: string;
  readonly hasOthers?: boolean;
  /** The neighbour was claimed first, and so has the record's usual name. */
  readonly second?: boolean;
  /** What the stream has before and after our events. */
  readonly head?: string;
  readonly tail?: string;
  readonly files?: Readonly<Record<string, StartFile>>;
}

const NEIGHBOURS_WORK = {
  [`${NEIGHBOUR}/${BUNDLE}`]: NEIGHBOUR_TEXT,
  [`${NEIGHBOUR_DELIVERY}/${BUNDLE}`]: NEIGHBOUR_TEXT,
};

/** A root that has been in use, by our subject and by its neighbour. */
function used(hold: Hold, events: readonly Event[], past: Past = {}): Start<State> {
  const { delivery = OLD, bundle = "new", hasOthers = false, second, head = "", tail = "" } = past;
  return {
    state: { hold, events, work: { name: bundle, sound: true, hasOthers }, delivery, earlier: NOTHING_EARLIER },
    files: {
      [second ? secondRecord(SUBJECT) : RECORD]: recordText(hold),
      [second ? RECORD : secondRecord(NEIGHBOUR)]: NEIGHBOUR_RECORD,
      [RECORD_LOCK]: "",
      [STREAM]: head + events.map((event) => eventLine(event)).join("") + NEIGHBOUR_EVENT + tail,
      ...setFiles(SUBJECT, bundle, hasOthers),
      ...NEIGHBOURS_WORK,
      ...(delivery && setFiles(DELIVERY, delivery)),
      ...past.files,
    },
  };
}

/** Ann is fresh there, which says nothing of our subject. */
const NEIGHBOUR_EVENT = eventLine(claimed("ann", 1), NEIGHBOUR);

/** Ann holds, and has been silent for twice her lease. */
export const lapsed = (past?: Past): Start<State> => used(heldBy("ann", 60), [claimed("ann", 60)], past);

const nothingYet: Start<State> = {
  state: { ...lapsed().state, hold: { holder: null, superseded: [], serial: 0 }, events: [], delivery: null },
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
      yield* perform({ op: "status", actor: "cy" }, root);
      const fd = yield* sys.create(`${root}/${STREAM}`, "truncate", 0o666);
      yield* closing(fd, STREAM, writeAll(fd, Buffer.from(files[STREAM] as string)));
    },
  };
}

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

const STATUS = commandOf("status", { actor: "cy" });
const ANN_PUBLISHES = commandOf("publish", { actor: "ann" });
export const CLOSING = [STATUS, "read", ANN_PUBLISHES];

/** Ann's operations of these names, with no option but `fixed`. */
const anns = (names: string[], fixed = {}): Operations => some({}, names, { actor: "ann", ...fixed });
const PUBLISHING = { ...anns(["publish"]), read: {} };
const PUBLISHING_ALL = { ...anns(["publish"], { whole: true }), read: {} };
const BEATING = { ...anns(["heartbeat"]), ...some({}, ["status"], { actor: "cy" }) };

const lookalikes = (names: string[]): Operations =>
  Object.fromEntries(names.map((name) => [name, { args: fc.record({ actor: fc.constantFrom(...LOOKALIKE_NAMES) }) }]));

/** Each operation meets it once, and each pair races. */
const quiet = (
  operations: Operations,
  closing = ["read"],
): Pick<Start<State>, "operations" | "closing" | "faults" | "reach"> => ({
  ...{ operations, closing },
  ...{ faults: [], reach: 0 },
});

const paths = (all: readonly string[]): Operations[string] => ({ args: fc.record({ path: fc.constantFrom(...all) }) });

export const starts = {
  "nothing yet": { ...nothingYet, reach: 22 },
  // The records of this start and the next ones are the original's, and so is the delivery.
  lapsed: {
    ...lapsed(),
    operations: {
      ...anns(["publish", "release", "heartbeat"]),
      ...some({ supersede: { args: options({ graceMs }) } }, ["claim", "supersede"], { actor: "bob" }),
      read: {},
      neighbour: {},
    },
    faults: ["kill"],
    reach: 2,
  },
  "a neighbour has the record's name": {
    ...lapsed({ second: true }),
    ...quiet({ ...anns(["claim", "release"]), ...some({}, ["supersede"], { actor: "bob" }) }, CLOSING),
    reach: 2,
  },
  "an unsigned delivery": { ...lapsed({ delivery: OLD_UNSIGNED }), ...quiet(PUBLISHING) },
  "no exchange": {
    ...lapsed(),
    lacks: ["exchange"],
    operations: { ...PUBLISHING, neighbour: {}, ...some({}, ["supersede"], { actor: "bob", force: true }) },
    closing: ["read", "neighbour"],
    reach: 3,
  },
  "a whole folder": {
    ...lapsed({ hasOthers: true }),
    operations: { ...PUBLISHING_ALL, ...anns(["publishSync"]), ...some({}, ["edit"], { unsound: true }) },
    closing: ["read"],
    reach: 0,
  },
  "a link and a group's folder": { ...withLinkAndMode(0o750), ...quiet(PUBLISHING_ALL) },
  "a folder that is open to all": { ...withLinkAndMode(0o777), ...quiet(PUBLISHING_ALL) },
  "long stream": { ...lapsed({ delivery: null, tail: longTail }), operations: BEATING, closing: [STATUS], reach: 1 },
  "an index of an older stream": {
    ...withStaleIndex(),
    ...quiet({ ...BEATING, ...anns(["release"]) }, [STATUS]),
    reach: 2,
  },
  "large files": {
    ...used(heldBy("ann", 1), [claimed("ann", 1)], { bundle: LARGE, hasOthers: true, head: longHead }),
    commands: [],
    closing: [STATUS, ANN_PUBLISHES, "read", commandOf("publish", { actor: "ann", whole: true }), "read"],
  },
  "a holder with no identity": {
    ...used({ ...heldBy(UNSTABLE_KEY, 60), unstable: true }, [claimed(UNSTABLE_KEY, 60)]),
    ...quiet({ ...some(publicFor([ANON]), ["verify", "publish"]), ...some(publicFor(["bob"]), ["supersede"]) }),
    reach: 3,
  },
  "ids that look alike": {
    ...nothingYet,
    ...quiet(lookalikes(["claim", "release", "heartbeat", "publish"]), [STATUS]),
    reach: LOOKALIKE_NAMES.length,
  },
  "a link for the deliveries": {
    ...lapsed({
      files: {
        [`${LINKED_REPO}/delivery`]: { symlink: "../delivery" },
        ...setFiles(`${LINKED_REPO}/${SUBJECT}`, "cloned"),
      },
    }),
    ...quiet({ linked: {} }),
  },
  "planted links": {
    ...lapsed({ files: PLANTED }),
    users: true,
    commands: [],
    closing: NAMES.map((_, index) => commandOf("visit", { path: `repo${index}` })),
  },
  "a user's repository": {
    ...lapsed({ files: LENT_FILES }),
    users: true,
    setup: lend,
    ...quiet({ visit: paths([LENT]), swap: paths(FOLDERS) }),
  },
  "a source with ACLs": {
    ...lapsed({ files: LENT_FILES }),
    users: true,
    setup: lend,
    commands: [],
    closing: ["copyAccess"],
  },
  "on Windows": {
    ...lapsed({ hasOthers: true }),
    disk: "windows",
    ...quiet({ ...PUBLISHING, twin: {} }, ["twin", "read", "neighbour"]),
  },
  // Each driver must really make and await its syncs, and its lock must keep the other out.
  "through the drivers": {
    ...nothingYet,
    operations: { ...anns(["claim"], { driver: true }), ...some({}, ["claimSync"], { actor: "bob", driver: true }) },
    closing: [STATUS, commandOf("publish", { actor: "ann", whole: true, driver: true }), "read"],
    faults: ["power-cut"],
    reach: 0,
  },
} satisfies Record<string, Start<State>>;

/** A start as it runs where every delivery takes two renames, so that only a further publish undoes a crash there. */
export function withoutExchange(start: Start<State>, name: string): Start<State> | null {
  const hasLink = Object.values(start.files ?? {}).some((file) => typeof file !== "string");
  if (hasLink || start.disk || start.lacks || name === "through the drivers") return null;
  const { files, closing = CLOSING } = start;
  const theirs = { [secondRecord(NEIGHBOUR)]: NEIGHBOUR_RECORD, ...NEIGHBOURS_WORK };
  return { ...start, files: files?.[RECORD] ? files : { ...theirs, ...files }, closing: [...closing, "neighbour"] };
}
