/** What the search of a race adds to a tally: how far it got, and whether that is far enough for a pass. */
import type { Tally } from "../report/tally.js";
import type { Depth } from "../search/deepening.js";
import { OUT_OF_TIME } from "../search/exhaustive.js";
import { startNameOf } from "../suite/platforms.js";
import { faultKinds } from "../suite/scenario.js";
import type { Race } from "../suite/suite.js";

export const SAMPLED = "some states of a power cut: where there were too many to list, representative ones were tried";

/** `budget` is the job's. */
export function addRace(
  tally: Tally,
  {
    race,
    budget,
    isExhaustive,
  }: { readonly race: Race; readonly budget: number | null; readonly isExhaustive?: boolean },
  { states, steps, gaveUp, sampled, preemptions: reached, faults: injected }: Depth,
): void {
  const { actors, faults } = race;
  const kinds = faultKinds(race.kinds);
  const isShallow = gaveUp !== null && gaveUp !== OUT_OF_TIME && budget !== null;
  const isCutShort = gaveUp !== null || tally.counterexample !== null || tally.doubts.length > 0;
  const preemptions = isCutShort ? (reached ?? undefined) : race.preemptions;
  const complete = !isCutShort && !sampled;
  tally.steps = steps;
  Object.assign(tally.faults, injected);
  tally.races.push({
    ...{ start: startNameOf(race), actors, faults, kinds, states, complete },
    ...(preemptions !== undefined && { preemptions }),
  });
  if (sampled) tally.notCovered.push(SAMPLED);
  if (gaveUp === null) return;
  if (!isShallow) tally.doubts.push(`an exhaustive search stopped early: ${gaveUp}`);
  else tally.notCovered.push(`the larger races, beyond their first states${isExhaustive ? "" : ": add --exhaustive"}`);
}
