/** What went wrong between two operations that ran at once. */
import { changes, claims, looks } from "../acts.js";
import { cures, EXPERIMENT_LIMIT, type Inquiry } from "./experiment.js";
import { interferenceAt, overwrites, strandOf, type Interference } from "./interference.js";
import { affects, type Step, type Timeline } from "./timeline.js";
import { doing, naming, quoted, type Diagnosis } from "./words.js";

const whose = (step: Step): string => `${step.operation.actor}'s ${naming(step)}`;

/** An operation that no fault has struck fails, since a rival has got in its way. */
function givingUp({ operations, steps }: Timeline): Diagnosis | null {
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
function ignoredLock({ last, harm }: Interference): string | undefined {
  const lock = harm.holds?.length === 0 && !harm.isForeign ? last.holds?.at(-1) : undefined;
  const takesItLater = harm.operation.steps.some(({ action, paths }) => action === "lock" && paths[0] === lock);
  // The holder answers for a rival that it could see coming.
  const signs = harm.operation.steps.filter(({ paths }) => paths.at(-1) === harm.paths[0]);
  const sees = (look: Step): boolean =>
    look.at <= last.at && signs.some((sign) => sign.at < look.at && affects(sign, look));
  return takesItLater || (changes(harm) && !strandOf(last).filter(looks).some(sees)) ? lock : undefined;
}

function diagnose(race: Interference): Diagnosis {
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
export function* missingExclusion(timeline: Timeline): Inquiry<Diagnosis | null> {
  const { steps } = timeline;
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
    const race = yield* interferenceAt(timeline, last, end);
    if (lost) return diagnose(lost.step.operation === race.step.operation ? race : lost);
    return givingUp(timeline) ?? diagnose(race);
  }
  return null;
}
