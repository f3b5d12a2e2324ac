/** What the search of a race adds to a tally: how far it got, and whether that is far enough for a pass. */
import type { Tally } from "../report/tally.js";
import type { Depth } from "../search/deepening.js";
import { OUT_OF_TIME } from "../search/exhaustive.js";
import { startNameOf } from "../suite/platforms.js";
import { faultKinds } from "../suite/scenario.js";
import type { Race } from "../suite/suite.js";

/** A race that is a suite's whole check passes only if every schedule with this many preemptions was tried. */
const ENOUGH_PREEMPTIONS = 2;

const SAMPLED = "some states of a power cut: where there were too many to list, representative ones were tried";

/** `budget` is the job's. `isAll` says that the suite has no other searches. */
export function addRace(
  tally: Tally,
  { race, budget }: { readonly race: Race; readonly budget: number | null },
  { states, steps, gaveUp, sampled, preemptions: reached, faults: injected }: Depth,
  isAll: boolean,
): void {
  const { actors, faults } = race;
  const kinds = faultKinds(race.kinds);
  const isShallow = gaveUp !== null && gaveUp !== OUT_OF_TIME && budget !== null;
  const preemptions = isShallow ? (reached ?? undefined) : race.preemptions;
  const complete = !gaveUp && !sampled && !tally.counterexample;
  tally.steps = steps;
  Object.assign(tally.faults, injected);
  tally.races.push({
    ...{ start: startNameOf(race), actors, faults, kinds, states, complete },
    ...(preemptions !== undefined && { preemptions }),
  });
  if (sampled) tally.notCovered.push(SAMPLED);
  if (gaveUp === null) return;
  if (!isShallow) tally.doubts.push(`an exhaustive search stopped early: ${gaveUp}`);
  else if (!isAll) tally.notCovered.push("the larger races, beyond their first states: add --exhaustive");
  else if ((reached ?? 0) >= ENOUGH_PREEMPTIONS) {
    tally.notCovered.push(`schedules with more than ${reached} preemptions, which have more than ${budget} states`);
  } else {
    const advice = "use fewer actors or faults, or search without a budget";
    tally.doubts.push(`${budget} states do not cover the schedules with ${ENOUGH_PREEMPTIONS} preemptions: ${advice}`);
  }
}
