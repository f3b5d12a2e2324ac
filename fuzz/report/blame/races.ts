/** What went wrong between two operations that ran at once. */
import { changes, claims, looks } from "../acts.js";
import { cures, EXPERIMENT_LIMIT, type Inquiry } from "./experiment.js";
import { affects, type Step, type Timeline } from "./timeline.js";
import { doing, naming, quoted, type Verdict } from "./words.js";
import { destroysUnread, pointOfNoReturn } from "./wrong-step.js";

/** An operation was interrupted after `last`, and `harm` came between its steps `since` and `step`. */
interface Race {
  readonly last: Step;
  readonly since: Step;
  readonly harm: Step;
  readonly step: Step;
}

const whose = (step: Step): string => `${step.operation.actor}'s ${naming(step)}`;
const strandOf = ({ operation, strand }: Step): Step[] => operation.steps.filter((one) => one.strand === strand);

/** A read says more than an open of the same file, or a look at it. */
const mostTelling = (steps: readonly Step[]): Step | undefined =>
  steps.findLast(({ action }) => action === "read") ?? steps.at(-1);

/** The run passes if the others wait from `last` until after `end`. */
function* raceAt({ steps }: Timeline, last: Step, end: Step): Inquiry<Race> {
  const own = strandOf(last);
  const [earlier, later] = [own.filter(({ at }) => at <= last.at), own.filter(({ at }) => at > last.at)];
  const rivals = steps.filter((one) => one.at > last.at && one.at < end.at && !own.includes(one));
  const meets = (one: Step): boolean => rivals.some((rival) => affects(rival, one) || affects(one, rival));
  const isOutdated = (one: Step): boolean => looks(one) && rivals.some((rival) => affects(rival, one));
  const since = mostTelling(earlier.filter(isOutdated)) ?? earlier.findLast(meets) ?? last;
  const turn = last.isForeign ? undefined : yield* pointOfNoReturn(last.operation, true);
  // `end` itself may only take a lock, and so keep the others out of what follows.
  const [upTo, rest] = [later.filter(({ at }) => at <= end.at), later.filter(({ at }) => at >= end.at)];
  const step =
    later.find((one) => one === turn) ??
    upTo.findLast(destroysUnread) ??
    rest.find((one) => changes(one) && meets(one)) ??
    (changes(end) ? end : undefined) ??
    upTo.findLast((one) => changes(one) && meets(one)) ??
    upTo.findLast(meets) ??
    rest.find(changes) ??
    upTo.findLast(changes) ??
    end;
  const harm =
    rivals.findLast((rival) => affects(rival, since)) ??
    rivals.findLast((rival) => affects(rival, step)) ??
    mostTelling(rivals.filter((rival) => affects(since, rival) || affects(step, rival))) ??
    rivals.findLast(changes) ??
    (rivals[0] as Step);
  // Where both have read before either writes, it is the second write that does the harm.
  const second =
    looks(harm) && affects(step, harm) && strandOf(harm).find((one) => one.at > step.at && affects(one, harm));
  return second ? { last: harm, since: harm, harm: step, step: second } : { last, since, harm, step };
}

/** Each look at a file that a rival changes before the looker does, in the order of those later changes. */
function overwrites({ steps }: Timeline): Race[] {
  const locked = new Set(steps.flatMap(({ action, paths }) => (action === "lock" ? paths : [])));
  const target = ({ paths }: Step): string => paths.at(-1) ?? "";
  const alters = (one: Step): boolean => changes(one) && one.action !== "attributes" && !locked.has(target(one));
  return steps
    .filter((one) => alters(one) && one.paths.length > 0)
    .flatMap((step) => {
      const onFile = steps.filter((one) => one.at < step.at && target(one) === target(step));
      const isOwn = ({ operation, strand }: Step): boolean => operation === step.operation && strand === step.strand;
      const harm = onFile.findLast(alters);
      const since =
        harm && !isOwn(harm) && mostTelling(onFile.filter((one) => isOwn(one) && looks(one) && one.at < harm.at));
      return harm && since
        ? [{ last: strandOf(step).findLast(({ at }) => at < harm.at) ?? since, since, harm, step }]
        : [];
    });
}

/** A file that marks a lock is made after a look that found none, and not in one step with it. */
function* unsafeLock(timeline: Timeline): Inquiry<Verdict | null> {
  const isRemoved = (path?: string): boolean =>
    timeline.steps.some(({ action, paths }) => action === "remove" && paths[0] === path);
  for (const { since, harm, step } of overwrites(timeline)) {
    if (since.refused !== "ENOENT" || step.paths.length > 1 || !isRemoved(step.paths[0])) continue;
    if (!(yield* cures({ together: [since.number, step.number] }))) continue;
    const story = `takes the lock ${quoted(step.paths[0] ?? "")}, which was free at its step ${since.number} and which ${harm.operation.actor} has held since step ${harm.number}`;
    const advice = "make the file in one step that fails if it is there, as the flag `wx` does";
    return { step, story, cure: ["keep-lock", advice], related: [since, harm] };
  }
  return null;
}

/** An operation that no fault has struck fails, since a rival has got in its way. */
function givingUp({ operations, steps }: Timeline): Verdict | null {
  const operation = operations.find(
    (one) => one.last?.ends === "failed" && !one.isForeign && !one.steps.some(({ row }) => row.fault),
  );
  const step = operation?.steps.findLast(({ refused }) => refused);
  const harm = step && steps.findLast((one) => one.at < step.at && affects(one, step));
  if (
    !step ||
    !harm ||
    harm.operation === operation ||
    operation?.steps.some((one) => one.at > step.at && changes(one))
  )
    return null;
  const isHeld = claims(step) && claims(harm);
  const story = `${doing(step)} after ${whose(harm)}, and its operation fails`;
  return {
    step,
    story,
    cure: ["exclude", isHeld ? "wait until that is gone, and try again" : "both need one lock"],
    related: [harm],
  };
}

/** The lock that the interrupted operation holds, if the rival is to blame for doing without it. */
function ignoredLock({ last, harm }: Race): string | undefined {
  const lock = harm.holds?.length === 0 && !harm.isForeign ? last.holds?.at(-1) : undefined;
  const takesItLater = harm.operation.steps.some(({ action, paths }) => action === "lock" && paths[0] === lock);
  // The holder answers for a rival that it could see coming.
  const signs = harm.operation.steps.filter(({ paths }) => paths.at(-1) === harm.paths[0]);
  const sees = (look: Step): boolean =>
    look.at <= last.at && signs.some((sign) => sign.at < look.at && affects(sign, look));
  return takesItLater || (changes(harm) && !strandOf(last).filter(looks).some(sees)) ? lock : undefined;
}

function verdictOn(race: Race): Verdict {
  const { since, harm, step } = race;
  // An operation that has looked again, and met the change, has not been misled by the race.
  const afterwards = strandOf(step).filter(
    ({ at, paths }) => harm.at < at && at < step.at && paths.includes(since.paths[0] ?? ""),
  );
  const opened = afterwards.find(({ action }) => action === "open")?.at ?? Infinity;
  const again = afterwards.findLast(({ at, action }) => action === "exchange" || (action === "read" && at > opened));
  if (again && changes(step) && affects(harm, since) && !step.isForeign) {
    const loss = step.destroys ? ", which destroys what was there" : "";
    const story = `${doing(step)}${loss}, although its step ${again.number} has met the change of ${naming(harm)}`;
    return { step, story, related: [again, harm] };
  }
  // The columns of the operations that overlap in one process are named after it.
  const isOverlap = harm.operation !== step.operation && harm.operation.actor[0] === step.operation.actor[0];
  const advice = isOverlap
    ? "let each of these operations wait for the one before"
    : `both need one lock, or steps ${since.number} and ${step.number} must be one atomic step`;
  const taking = strandOf(step).find(
    (one) =>
      one.at > harm.at &&
      one.at < step.at &&
      one.action === "lock" &&
      !one.refused &&
      harm.holds?.includes(one.paths[0] ?? "") !== false,
  );
  if (taking && looks(since) && affects(harm, since) && !since.holds?.length && !step.isForeign) {
    const story = `${doing(since)} before step ${taking.number} takes the lock, and in between comes ${whose(harm)}`;
    return { step: since, story, cure: ["exclude", "do it under the lock"], related: [taking, harm, step] };
  }
  const lock = ignoredLock(race);
  if (lock === undefined && (harm.isForeign || !step.isForeign)) {
    const story = `${doing(step)}. Its own step ${since.number} ${doing(since)}, and in between comes ${whose(harm)}`;
    return { step, story, cure: ["exclude", advice], related: [since, harm] };
  }
  const story = `${doing(harm)} between ${whose(since)}, and its step ${step.number}`;
  const related = [since, step];
  // Another program cannot be made to take a lock.
  if (lock === undefined) return { step: harm, story, related };
  return { step: harm, story, cure: ["exclude", `take the lock on ${quoted(lock)} first`], related };
}

/** The first later step of `last`'s strand until which the others must wait. `spend` is false once enough has been tried. */
function* endOfStretch({ steps }: Timeline, last: Step, spend: () => boolean): Inquiry<Step | undefined> {
  const own = strandOf(last);
  const later = own.filter((one) => one.at > last.at && one.action !== "close");
  // A step that only happens to shift the schedule cures it too, so those that meet a rival come first.
  const meets = (one: Step): boolean =>
    changes(one) || steps.some((other) => !own.includes(other) && affects(other, one));
  for (const end of [...later.filter(meets), ...later.filter((one) => !meets(one))])
    if (spend() && (yield* cures({ together: [last.number, end.number] }))) return end;
  // With no rival in its way it may take another path, and need more steps than it made.
  const end = later.at(-1);
  const isQuiet = !steps.some(({ row, operation }) => row.fault ?? operation.last?.fault);
  return end && isQuiet && (yield* cures({ together: [last.number, end.number], toEnd: true })) ? end : undefined;
}

/** The shortest stretch of a preempted operation that must not be interrupted. */
export function* missingExclusion(timeline: Timeline): Inquiry<Verdict | null> {
  const { steps } = timeline;
  const unsafe = yield* unsafeLock(timeline);
  if (unsafe) return unsafe;
  let left = 2 * EXPERIMENT_LIMIT;
  const isInterrupted = (last: Step, next = steps[last.number]): boolean =>
    next !== undefined && (next.operation !== last.operation || next.strand !== last.strand);
  // The latest interruption is the nearest to the harm.
  for (const last of steps
    .filter((step) => isInterrupted(step))
    .reverse()
    .slice(0, EXPERIMENT_LIMIT)) {
    const end = yield* endOfStretch(timeline, last, () => left-- > 0);
    if (end === undefined) continue;
    // That has shown the order to be at fault. An update that is lost says best where.
    const lost = overwrites(timeline).findLast(({ since, step }) => since.action === "read" && !step.isForeign);
    const race = yield* raceAt(timeline, last, end);
    return givingUp(timeline) ?? verdictOn(lost && lost.step.operation !== race.step.operation ? lost : race);
  }
  return null;
}
