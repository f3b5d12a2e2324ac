/** Which steps of two operations got in each other's way. */
import { changes, looks } from "../acts.js";
import type { Inquiry } from "./experiment.js";
import { affects, type Step, type Timeline } from "./timeline.js";
import { destroysUnread, pointOfNoReturn } from "./wrong-step.js";

/** An operation was interrupted after `last`, and `harm` came between its steps `since` and `step`. */
export interface Interference {
  readonly last: Step;
  readonly since: Step;
  readonly harm: Step;
  readonly step: Step;
}

export const strandOf = ({ operation, strand }: Step): Step[] => operation.steps.filter((one) => one.strand === strand);

/** A read says more than an open of the same file, or a look at it. */
const mostTelling = (steps: readonly Step[]): Step | undefined =>
  steps.findLast(({ action }) => action === "read") ?? steps.at(-1);

/** The run passes if the others wait from `last` until after `end`. */
export function* interferenceAt({ steps }: Timeline, last: Step, end: Step): Inquiry<Interference> {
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
export function overwrites({ steps }: Timeline): Interference[] {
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
