/** What went wrong between two operations that ran at once. */
import { changes, looks } from "../acts.js";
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
    rest.find((one) => changes(one) && (one === end || meets(one))) ??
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
  const lock = ignoredLock(race);
  if (lock === undefined && (harm.isForeign || !step.isForeign)) {
    const story = `${doing(step)}, but since its ${naming(since)}, step ${harm.number} ${doing(harm)}`;
    return { step, story, cure: ["exclude", advice], related: [since, harm] };
  }
  const story = `${doing(harm)} between ${step.operation.actor}'s ${naming(since)}, and its step ${step.number}`;
  const related = [since, step];
  // Another program cannot be made to take a lock.
  if (lock === undefined) return { step: harm, story, related };
  return { step: harm, story, cure: ["exclude", `take the lock on ${quoted(lock)} first`], related };
}

/** The shortest stretch of a preempted operation that must not be interrupted. */
export function* missingExclusion(timeline: Timeline): Inquiry<Verdict | null> {
  const { steps } = timeline;
  let tried = 0;
  // The latest interruption is the nearest to the harm.
  for (const last of steps.toReversed()) {
    const isOwn = (one: Step): boolean => one.operation === last.operation && one.strand === last.strand;
    const rival = steps[last.number];
    if (rival === undefined || isOwn(rival)) continue;
    const others = steps.filter((one) => !isOwn(one));
    const later = steps.filter((one) => isOwn(one) && one.at > last.at && one.action !== "close");
    // A step that only happens to shift the schedule cures it too, so those that meet a rival come first.
    const meets = (one: Step): boolean => changes(one) || others.some((other) => affects(other, one));
    for (const end of [...later.filter(meets), ...later.filter((one) => !meets(one))]) {
      if (tried++ === 2 * EXPERIMENT_LIMIT) return null;
      if (yield* cures({ together: [last.number, end.number] })) return verdictOn(yield* raceAt(timeline, last, end));
    }
  }
  return null;
}
