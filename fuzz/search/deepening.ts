/**
 * Iterative context bounding, as in CHESS, for a race that may not fit its budget: first every schedule with no
 * preemption, then with one, then with two, and then all. Most faults need no more than two.
 */
import { Cache, type Run, type Simulator } from "../engine/run.js";
import type { Subject } from "../engine/subject.js";
import type { Race } from "../suite/suite.js";
import { searchInSlices, type Progress } from "./exhaustive.js";

const BOUNDS = [0, 1, 2, Infinity];

export interface Depth extends Progress {
  /** The highest bound on preemptions within which every state was visited, if any. */
  preemptions: number | null;
}

interface Limits {
  readonly stateLimit: number;
  readonly deadline?: number;
  readonly slice?: number;
  readonly cache?: Cache;
}

/**
 * Visits at most `stateLimit` states in all, and yields as {@link searchInSlices} does. It begins past the bound that
 * `depth` has reached. `depth.states` is the count of the widest search.
 */
export function* deepen(
  simulator: Simulator<Subject>,
  race: Race,
  depth: Depth,
  { stateLimit, cache = new Cache(), ...options }: Limits,
): Generator<Run | undefined> {
  const widest = race.preemptions ?? Infinity;
  let left = stateLimit;
  for (const preemptions of [...BOUNDS.filter((bound) => bound < widest), widest]) {
    if (preemptions <= (depth.preemptions ?? -1)) continue;
    const progress: Progress = { states: 0, steps: 0, gaveUp: null, ...(depth.faults && { faults: depth.faults }) };
    try {
      yield* searchInSlices(simulator, { ...race, preemptions }, progress, { ...options, stateLimit: left, cache });
    } finally {
      depth.states = Math.max(depth.states, progress.states);
      depth.steps += progress.steps;
      depth.gaveUp = progress.gaveUp;
      if (progress.sampled) depth.sampled = true;
    }
    if (progress.gaveUp) return;
    depth.preemptions = preemptions;
    depth.bounded = progress.bounded ?? false;
    if (!progress.bounded) return;
    left -= progress.states;
  }
}
