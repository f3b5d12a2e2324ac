/**
 * What the tasks of one process may see of their calls on a file: order, lent locks, group commit, aborts and deadlines.
 * A run leaves a journal, and each law says what is wrong with it, if anything. A content is a list of the calls' ids.
 */

/** One call that a task makes, or a pause. */
export interface Step {
  readonly call: "update" | "write" | "withLock" | "lock" | "isLocked" | "pause" | "burst";
  /** It is on the second file, or on the first by another spelling. */
  readonly file?: "other" | "alias";
  readonly sync?: true;
  /** The task goes on without awaiting it. */
  readonly loose?: true;
  /** Its callback or stream. Only an `async` one can await the steps inside. */
  readonly takes?: "async" | "promise";
  readonly does?: "nothing" | "throws";
  /** What its callback does, or its task while it has the handle. */
  readonly inside?: readonly Step[];
  /** Its signal fires after so many turns of the event loop, or before the call. */
  readonly abort?: number;
  readonly timeoutMs?: 0;
  readonly durability?: "process";
  readonly large?: true;
}

export interface Program {
  readonly tasks: readonly (readonly Step[])[];
  /** Decides the order in which the thread pool makes and answers its calls. */
  readonly pool: number;
  /** The call that fails, counted among those that change or sync. */
  readonly failing?: number;
  /** Another process holds the first file's lock for a while. If it `commits`, a write has to wait for it too. */
  readonly rival?: true | "commits";
  readonly addon?: false;
  /** The files do not exist yet. */
  readonly absent?: true;
}

export type Content = readonly number[];

/** What became of one call. Its numbers are places in the order of events. */
export interface Called {
  readonly id: number;
  readonly step: Step;
  /** The calls whose callbacks it was made inside, while those were open. */
  readonly within: readonly Called[];
  readonly made: number;
  /** Each run of its callback, or the time for which it had the handle. */
  readonly runs: { readonly from: number; to: number }[];
  aborted?: number;
  ended: number;
  /** `own` is the error of its callback. */
  code?: string;
  result?: { readonly value?: Content; readonly changed?: boolean; readonly locked?: boolean };
  /** At its end: what each power cut could leave. Null is torn. */
  kept?: readonly (Content | null)[];
}

/** All that happened to one file. */
export interface Journal {
  readonly calls: readonly Called[];
  /** Each content that a reader could see, from the first. */
  readonly shown: readonly { readonly at: number; readonly content: Content | null }[];
  /** The other process held the lock until then. */
  readonly rivalUntil: number;
  /** When a system call failed. */
  readonly faults: readonly number[];
  /** The calls on every file, which share the thread and its descriptors. */
  readonly all: readonly Called[];
  /** The time of an event, in milliseconds. */
  timeOf(at: number): number;
}

/** A wait that is shorter than this is none. */
const INSTANT_MS = 10;
const DEADLINE_MS = 10_000;

const locks = ({ step }: Called): boolean => step.call !== "write" && step.call !== "isLocked";
const awaits = ({ step }: Called): boolean =>
  step.takes !== undefined || (step.call !== "update" && step.call !== "write");
const isUnderWay = (call: Called, at: number): boolean => call.made < at && at < call.ended;
const holdsAt = (call: Called, at: number): boolean => call.runs.some(({ from, to }) => from < at && at < to);
const holdsDuring = (call: Called, from: number, to: number): boolean =>
  call.runs.some((run) => run.from < to && from < run.to);
const lendsTo = (holder: Called, call: Called): boolean =>
  holder.step.call === "withLock" && call.within.includes(holder);
const isSame = (one: Content, other: Content): boolean => one.join() === other.join();
const beginsWith = (whole: Content | null, part: Content): boolean =>
  whole !== null && isSame(whole.slice(0, part.length), part);

/** When its change was first seen. */
const landingOf = ({ shown }: Journal, { id }: Called): number | undefined =>
  shown.find(({ content }) => content?.includes(id))?.at;

/** Whether somebody who does not lend it to `call` has the lock at some time between these. */
const isHeld = ({ calls, rivalUntil }: Journal, call: Called, from: number, to: number): boolean =>
  from < rivalUntil || calls.some((other) => other !== call && !lendsTo(other, call) && holdsDuring(other, from, to));

type Law = (journal: Journal, call: Called) => string | false | undefined;

const exclusion: Law = (journal, call) => {
  const { made, ended, runs, result } = call;
  // A plain function may turn out to return a promise in a group, which it then leaves without the lock.
  const holders = journal.calls.filter(({ step }) => step.takes !== "promise");
  if (runs.some(({ from }) => isHeld({ ...journal, calls: holders }, call, from, from)))
    return "got the lock while another had it";
  const isHeldThroughout =
    ended < journal.rivalUntil || holders.some((other) => holdsAt(other, made) && holdsAt(other, ended));
  if (result?.locked === false && isHeldThroughout) return "says that a held lock is free";
  const couldBeHeld = (other: Called): boolean =>
    locks(other) && other.made < ended && made < Math.max(other.ended, other.runs[0]?.to ?? 0);
  return (
    result?.locked && made > journal.rivalUntil && !journal.calls.some(couldBeHeld) && "says that a free lock is held"
  );
};

const atomicity: Law = (journal, call) => {
  const { id, step, code, result, made, ended } = call;
  const landing = landingOf(journal, call);
  if (code !== undefined)
    return code !== "unconfirmed" && landing !== undefined && `failed with ${code}, and took effect`;
  if (step.call !== "update" && step.call !== "write") return undefined;
  const adds = step.call === "write" || step.does === undefined;
  if (adds && (landing ?? Infinity) > ended) return "was acknowledged before anybody could see it";
  const at = journal.shown.findIndex((one) => one.at === landing);
  const [before, content] = [journal.shown[at - 1]?.content ?? [], journal.shown[at]?.content ?? []];
  if (step.call === "write") return !isSame(content, [id]) && "did not replace the file";
  const value = result?.value ?? [];
  if (result?.changed !== adds) return "is wrong about whether it changed the file";
  if (adds && !(beginsWith(value, before) && beginsWith(content, value) && value.indexOf(id) === value.length - 1))
    return `returned [${value}], and changed [${before}] to [${content}]`;
  if (adds)
    return (
      journal.shown.some(({ content: one }) => one && one.indexOf(id) !== one.lastIndexOf(id)) && "took effect twice"
    );
  const could = journal.shown.filter(
    ({ at }, index) => at < ended && made < (journal.shown[index + 1]?.at ?? Infinity),
  );
  const isSeen = could.some(({ content: one }, index) =>
    index === 0 ? isSame(one ?? [], value) : beginsWith(one, value),
  );
  return !isSeen && `returned [${value}], which the file did not hold then`;
};

const durability: Law = ({ shown, calls }, { id, step, result, kept = [] }) => {
  if (step.durability) return undefined;
  const value = step.call === "write" ? [id] : (result?.value ?? []);
  const from = Math.max(
    0,
    shown.findIndex(({ content }) => beginsWith(content, value)),
  );
  // A later call that skips its syncs can leave anything.
  const isSynced = (content: Content | null, at: number): boolean =>
    !content?.length ||
    calls.some((one) => !one.step.durability && content.includes(one.id) && !shown[at - 1]?.content?.includes(one.id));
  if (shown.some(({ content }, at) => at >= from && !isSynced(content, at))) return undefined;
  const lost = kept.find((left) => !shown.slice(from).some(({ content }) => left && content && isSame(left, content)));
  return lost !== undefined && `was acknowledged while a power cut could leave ${lost ? `[${lost}]` : "the file torn"}`;
};

/** The manual's exceptions to the order of calls. */
function mayOvertake(journal: Journal, later: Called, earlier: Called): boolean {
  const { calls } = journal;
  // A callback cannot end before the calls inside it.
  if (later.within.some((outer) => calls.includes(outer) && !earlier.within.includes(outer))) return true;
  if (!locks(earlier)) return false;
  const began = earlier.runs.at(-1)?.from ?? earlier.ended;
  // A handle cannot tell its owner's writes from others.
  if (!locks(later) && calls.some((one) => one.step.call === "lock" && holdsDuring(one, later.made, earlier.ended)))
    return true;
  // A Sync call cannot wait for a lock or a promise. It goes first, and takes the writes before it along.
  const isStuck = (at: number): boolean =>
    isHeld(journal, earlier, at, Math.max(at, began)) ||
    calls.some((one) => one.made <= earlier.made && awaits(one) && isUnderWay(one, at));
  const takesAlong = (one: Called): boolean => one === later || (!locks(later) && one.made > later.made);
  return calls.some((one) => one.step.sync && takesAlong(one) && isStuck(one.made));
}

const order: Law = (journal, call) => {
  const beginningOf = (one: Called): number | undefined =>
    locks(one) ? one.runs.at(-1)?.from : landingOf(journal, one);
  const isFirst = (earlier: Called): boolean => {
    const isDone = locks(call) ? beginningOf(earlier) : (landingOf(journal, earlier) ?? earlier.runs[0]?.from);
    return (isDone ?? 0) < (beginningOf(call) ?? Infinity);
  };
  if (call.code !== undefined) return undefined;
  const overtaken = journal.calls.find(
    (earlier) =>
      earlier.made < call.made &&
      earlier.code === undefined &&
      !isFirst(earlier) &&
      !mayOvertake(journal, call, earlier),
  );
  return overtaken && `went ahead of the call ${overtaken.id}`;
};

/** Why `call` may fail with `busy`. */
function mayBeBusy(journal: Journal, call: Called): boolean {
  const { calls, all, timeOf } = journal;
  const { step, made, ended, within } = call;
  if (locks(call) && within.some((outer) => calls.includes(outer) && outer.step.call === "update")) return true;
  if (step.timeoutMs === 0)
    return (
      isHeld(journal, call, made, ended) || all.some((one) => one !== call && one.made < ended && made < one.ended)
    );
  if (step.sync) {
    const isInTheWay = (one: Called): boolean =>
      !lendsTo(one, call) && (holdsAt(one, made) || (awaits(one) && isUnderWay(one, made)));
    return calls.some((one) => (locks(call) || one.step.call === "write") && isInTheWay(one));
  }
  // Its tasks wait for each other. A write does not need a handle's lock.
  const blocks = (one: Called): boolean =>
    (locks(call) || one.step.call !== "lock") &&
    !lendsTo(one, call) &&
    one.runs.some(({ from, to }) => from < ended && timeOf(to) >= timeOf(ended) - INSTANT_MS);
  return timeOf(ended) - timeOf(made) >= DEADLINE_MS - INSTANT_MS && calls.some(blocks);
}

const isLent = ({ calls }: Journal, call: Called): boolean => calls.some((one) => lendsTo(one, call));

const lending: Law = (journal, call) => {
  if (isLent(journal, call) && (call.ended === Infinity || (call.code === "busy" && !mayBeBusy(journal, call))))
    return "waited for the section that it is inside";
  const section = call.within.findLast(
    (one) => journal.calls.includes(one) && one.step.call === "withLock" && !one.step.sync,
  );
  const began = call.runs[0]?.from;
  if (section === undefined || began === undefined || !holdsAt(section, call.made)) return undefined;
  const isBetween = (one: Called): boolean =>
    !one.within.includes(section) && one.runs.some(({ from }) => call.made < from && from < began);
  return journal.calls.some(isBetween) && "was made inside a section, which let go of the lock before it";
};

const aborts: Law = ({ all, timeOf }, { step, made, aborted, ended, code, runs }) => {
  if (code === "aborted" && (aborted ?? Infinity) > ended) return "was aborted, though its signal had not fired";
  const isBlocked = (from: number): boolean => all.some((one) => one.step.sync && one.made < ended && from < one.ended);
  const hasWaited = (from: number): boolean => timeOf(ended) - timeOf(from) > INSTANT_MS && !isBlocked(from);
  if (step.timeoutMs === 0 && step.call !== "write" && runs.length === 0 && hasWaited(made))
    return "waited past its deadline";
  if (aborted === undefined || aborted > ended) return undefined;
  if (aborted < made && code !== "aborted") return "ignored a signal that had fired before the call";
  if (step.call !== "lock" && runs.some(({ from }) => from > aborted))
    return "ran its callback after its signal had fired";
  return runs.length === 0 && hasWaited(aborted) && "went on waiting after its signal had fired";
};

const abandonment: Law = (journal, call) =>
  call.code === "aborted" && landingOf(journal, call) !== undefined && "was aborted, and took effect";

const progress: Law = (journal, call) => {
  const { step, code, made, ended, runs } = call;
  if (ended === Infinity) return "never ended";
  if (code === undefined) return step.does === "throws" && "lost the error of its callback";
  if (code === "own") return undefined;
  if (code === "busy") return !mayBeBusy(journal, call) && "gave up, though nothing stood in its way";
  const isExcused =
    code === "aborted" || (/^(io|unconfirmed)$/.test(code) && journal.faults.some((at) => made < at && at < ended));
  return !isExcused && `failed with ${code} after ${runs.length} runs of its callback, although no fault struck it`;
};

/** The first law that fails names the invariant. */
export const LAWS: readonly (readonly [string, Law])[] = [
  ["FILES-4", exclusion],
  ["FILES-15", abandonment],
  ["FILES-2", durability],
  ["FILES-3", atomicity],
  ["FILES-14", lending],
  ["FILES-15", aborts],
  ["FILES-13", order],
  ["FILES-7", progress],
];

export function breachOf(journal: Journal): { readonly invariant: string; readonly detail: string } | undefined {
  if (journal.shown.some(({ content }) => content === null))
    return { invariant: "FILES-1", detail: "a reader saw a torn file" };
  for (const [invariant, law] of LAWS) {
    for (const call of journal.calls) {
      const fault = law(journal, call);
      if (fault) return { invariant, detail: `the call ${call.id} (${call.step.call}) ${fault}` };
    }
  }
  return undefined;
}
