/**
 * For each law, a model that breaks it: what is wrong with it, a start from which that shows, and the flaw. A flaw gets
 * each outcome of one operation, with the state before it and the operation, and returns what is to take its place.
 * Last come the commands that lead there, where a search of all of the start's would take long.
 */
import { commandOf } from "../../../fuzz/suite/commands.js";

const by = (actor, name, args = {}) => commandOf(name, { actor, ...args });

const on = (op, flaw) => (outcome, before, operation) =>
  operation.op === op ? flaw(outcome, before, operation) : outcome;

/** Changes fields of the next state. */
const leaving = (op, changes) =>
  on(op, (outcome, ...rest) => ({ ...outcome, next: { ...outcome.next, ...changes(outcome.next, ...rest) } }));

/** Changes fields of the result, if there is one. */
const saying = (op, changes) =>
  on(op, (outcome, ...rest) =>
    "result" in outcome ? { ...outcome, result: { ...outcome.result, ...changes(outcome.result, ...rest) } } : outcome,
  );

const answering = (op, result) => on(op, (_, before) => ({ next: before, result }));
const undurable = (op) => on(op, (outcome) => ({ ...outcome, durable: false }));

/** Changes fields of the step that follows, if there is one. */
const goingOn = (op, changes) =>
  on(op, (outcome, ...rest) =>
    "then" in outcome ? { ...outcome, then: { ...outcome.then, ...changes(outcome.then, ...rest) } } : outcome,
  );

/** Changes fields of policy's first file in each step of a merge. */
const merging = (changes) =>
  leaving("merge", ({ settings }, before, merge) => ({
    settings: { ...settings, ...changes(settings, before.settings, merge) },
  }));
const showing = (content) =>
  merging(({ file }, old) => ({ file: { ...file, live: content(file.live, old.file.live) } }));

/** Changes each line that a window of hold is going to log. */
const logging = (from, to) =>
  goingOn("resume", ({ effects }) => ({
    effects: effects.map((effect) => (effect.logs ? { logs: effect.logs.replace(from, to) } : effect)),
  }));

const HIDING = { shows: "new", hides: "old", effects: null };

// prettier-ignore
export const BROKEN_MODELS = {
  "FILES-1": ["a stream that fails leaves its first half", "empty folder", leaving("writeFailing", () => ({ live: "ha" })), [commandOf("writeStream", { fails: true })]],
  "FILES-2": ["a write is not durable", "empty folder", undurable("write")],
  "FILES-3": ["an update drops what is there", "empty folder", leaving("apply", ({ live }) => ({ live: live?.replace(/.*\+/, "") ?? null })), ["updateJson"]],
  "FILES-4": ["a second holder leaves the first its lock", "empty folder", leaving("hold", (_, { holder }) => ({ holder }))],
  "FILES-6": ["a save that was hidden is dropped", "displaced by policy", leaving("update", (_, { live }) => ({ live, tentative: null }))],
  "FILES-7": ["what a dead update left refuses the next", "displaced by policy", answering("update", { refused: true })],
  "FILES-8": ["an update starts afresh", "not JSON", leaving("update", () => ({ live: "" }))],
  "FILES-10": ["a forged content goes live", "sticky", leaving("plant", () => ({ live: "forged" }))],
  "FILES-11": ["an update hides a write", "empty folder", leaving("apply", () => ({ tentative: HIDING }))],
  "FILES-12": ["asking takes the lock", "empty folder", leaving("isLocked", () => ({ holder: "asker" }))],

  "MAILBOX-1": ["a consumed note stays", "no folder", leaving("consume", (_, { pending }) => ({ pending }))],
  "MAILBOX-2": ["a read removes the note", "no folder", leaving("read", () => ({ pending: [] }))],
  "MAILBOX-3": ["a consume takes any note", "no folder", leaving("consume", () => ({ pending: [] }))],
  "MAILBOX-4": ["a merge replaces", "no folder", leaving("merge", (_, __, { note }) => ({ pending: [note] }))],
  "MAILBOX-5": ["a consume leaves no receipt", "no folder", leaving("consume", () => ({ receipts: [] }))],
  "MAILBOX-6": ["a read halts", "no folder", answering("read", { halted: true })],
  "MAILBOX-7": ["a post is not durable", "no folder", undurable("post")],
  "MAILBOX-8": ["a read returns half a note", "no folder", saying("read", ({ note }) => ({ note: note?.slice(1) }))],
  "MAILBOX-9": ["a clear leaves the note", "no folder", leaving("clear", (_, { pending }) => ({ pending }))],
  "MAILBOX-10": ["a clear takes other ids' notes", "among neighbours", leaving("clear", () => ({ neighbours: [] }))],
  "MAILBOX-11": ["a wait gives up at once", "no folder", answering("wait", { note: null })],
  "MAILBOX-12": ["a list misses a note", "no folder", saying("list", () => ({ listed: false }))],
  "MAILBOX-13": ["a prune ignores a pending note", "an original's unsynced note", leaving("prune", () => ({ receipts: [] })), ["post", "consume", "prune"]],

  "SENTINEL-1": ["a draft is served", "no folder", saying("take", (_, { draft }) => ({ served: draft?.work })), ["begin", "write", "take"]],
  "SENTINEL-2": ["a new ticket is the lowest", "no folder", leaving("begin", ({ open }) => ({ open: open.toReversed() }))],
  "SENTINEL-3": ["older tickets stay open", "no folder", leaving("write", (_, { open }) => ({ open })), ["begin", "write"]],
  "SENTINEL-4": ["an invalidation keeps the tickets", "no folder", leaving("invalidate", (_, { open }) => ({ open }))],
  "SENTINEL-5": ["a take leaves the cursor", "the original's buffer", leaving("take", (_, { buffer }) => ({ buffer }))],
  "SENTINEL-6": ["a begin drops the buffer", "the original's buffer", leaving("begin", () => ({ buffer: null }))],
  "SENTINEL-7": ["a waiter never waits", "no folder", answering("wait", { served: null })],
  "SENTINEL-8": ["a begin is not durable", "no folder", undurable("begin")],
  "SENTINEL-9": ["the sentinel comes first", "no folder", leaving("publish", ({ draft }) => ({ buffer: draft })), ["begin", "publish"]],
  "SENTINEL-10": ["damage refuses a publish", "damaged payload", answering("publish", { done: false }), ["begin", "publish"]],
  "SENTINEL-11": ["an invalidation leaves the files", "the original's buffer", leaving("erase", () => ({ exists: true }))],
  "SENTINEL-12": ["a prune takes a buffer", "the original's buffer", leaving("prune", () => ({ buffer: null }))],

  "POLICY-1": ["a merge deletes the operator's file", "present", showing(() => null)],
  "POLICY-2": ["a merge drops the operator's entries", "present", showing(() => "x+y")],
  "POLICY-3": ["a change is not logged", "present", merging(() => ({ changes: {} }))],
  "POLICY-4": ["a merge commits over what it has not read", "present", leaving("merge", ({ settings }, _, { attempts }) => attempts?.settings?.found && { settings: { ...settings, file: { ...settings.file, live: "s+x+y", tentative: null } } }), ["assert", "save"]],
  "POLICY-5": ["a merge is not durable", "present", undurable("merge")],
  "POLICY-6": ["a change takes out an entry of the operator's", "present", showing((live, old) => (live === old ? live : "x+y"))],
  "POLICY-7": ["a merge starts afresh", "half written", showing(() => "x+y")],
  "POLICY-8": ["a sound file is refused", "present", answering("merge", { refused: true })],
  "POLICY-9": ["a merge leaves no stamp", "present", merging(() => ({ stamped: {} }))],
  "POLICY-10": ["the log has the content", "present", merging(({ file }) => ({ changes: { acme: [file.live] } }))],
  "POLICY-11": ["an install reports before its files change", "two files", goingOn("merge", ({ did }) => did && { report: {} })],
  "POLICY-12": ["a planted ledger is believed", "stranger's ledger", answering("merge", { changed: false })],
  "POLICY-14": ["a write counts as an editor's save", "present", leaving("write", ({ settings }) => ({ settings: { ...settings, file: { ...settings.file, byEditor: true } } }))],
  "POLICY-15": ["a merge drops what other installs want", "present", merging(({ claims }, _, { owner }) => ({ claims: claims[owner] ? { [owner]: claims[owner] } : {} })), ["assert", commandOf("assert", { owner: "beta" })]],

  "GATE-1": ["a claim takes any hold", "lapsed", leaving("claim", ({ hold }, _, { actor }) => ({ hold: { ...hold, holder: actor } }))],
  "GATE-2": ["a publish ignores the hold", "lapsed", leaving("deliver", (_, __, { delivery }) => ({ delivery })), [by("bob", "publish")]],
  "GATE-3": ["a release forgets who was superseded", "lapsed", leaving("assign", ({ hold }) => hold.holder === null && { hold: { ...hold, superseded: [] } }), [by("bob", "supersede", { force: true }), by("bob", "release")]],
  "GATE-4": ["a delivery keeps files of the last", "nothing yet", leaving("deliver", ({ delivery }, before) => ({ delivery: `${before.delivery}+${delivery}` })), [by("ann", "publish")]],
  "GATE-5": ["an unsound bundle is delivered", "nothing yet", on("publish", (_, before, { actor }) => ({ next: before, then: { op: "deliver", actor } })), [commandOf("edit", { unsound: true }), by("ann", "publish")]],
  "GATE-7": ["a heartbeat in the grace is ignored", "lapsed", on("judgeAgain", (_, before, lapse) => ({ next: before, then: { ...lapse, op: "take" } })), [by("bob", "supersede", { graceMs: 0 }), by("ann", "heartbeat")]],
  "GATE-8": ["a fresh holder looks stale", "nothing yet", saying("judge", (_, __, { view }) => view.hold.holder && { status: { state: "reclaimable" } }), [by("ann", "claim"), by("bob", "status")]],
  "GATE-9": ["a publish is not durable", "nothing yet", undurable("deliver"), [by("ann", "publish")]],
  "GATE-11": ["files are left out without a word", "a whole folder", goingOn("publish", () => ({ leftOut: false }))],
  "GATE-12": ["a reader misses the delivery", "nothing yet", saying("read", () => ({ delivery: null })), [by("ann", "publish"), "read"]],
  "GATE-13": ["a caller with no identity always passes", "lapsed", leaving("deliver", (_, __, { unstable, delivery }) => unstable && { delivery }), [by("anon", "publish")]],
  "GATE-14": ["an id like the holder's may release", "ids that look alike", answering("release", { ok: true })],

  "HOLD-1": ["a call runs under its mark", "parked after a lost result", leaving("window", (_, { mark }) => ({ mark }))],
  "HOLD-2": ["a call gets a second result", "new step", logging(/t2 (?!started)/, "t1 "), ["resume"]],
  "HOLD-3": ["a refused call runs", "parked after a lost result", logging("refused", "started")],
  "HOLD-4": ["a clear takes any mark", "new step", leaving("clear", () => ({ mark: null }))],
  "HOLD-5": ["a damaged mark reads as none", "emptied blob", saying("show", () => ({ mark: null }))],
  "HOLD-6": ["a call that may have run is refused", "parked after a lost result", logging("unknown", "refused")],
  "HOLD-7": ["a dead driver keeps its lease", "new step", answering("resume", { outcome: "leased" }), [commandOf("resume", { alone: true })]],
  "HOLD-9": ["a set is not durable", "new step", undurable("set")],
};
