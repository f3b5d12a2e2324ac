/** Runs a failing schedule again with one thing changed, to learn what it needs in order to fail. */
import type { Experiment as AnyExperiment } from "../../report/culprit.js";
import type { RemoteRunner, TracedRun } from "../run/runner.js";
import type { StrandMove } from "../stage/happens-before.js";

/** A scenario may not expect a kill. Step `n` is `calls[n - 1]` of the run. */
export type TracedExperiment = Exclude<AnyExperiment, { stop: number }>;

export const movesOf = ({ made }: TracedRun): StrandMove[] => made.map(({ strand, fault }) => ({ strand, fault }));

/**
 * The experiment has cured the run if what it returns has no counterexample and is neither `abandoned` nor `refused`.
 * A power cut leaves the worst state that is still possible at its place.
 */
export function runExperiment(
  runner: RemoteRunner,
  failed: TracedRun,
  experiment: TracedExperiment,
): Promise<TracedRun> {
  if ("syncs" in experiment) return runner("replay", failed.race, failed, { worstCut: "any", syncs: experiment.syncs });
  if (!("together" in experiment)) {
    const { move = 0 } = failed.calls[("spare" in experiment ? experiment.spare : experiment.finish) - 1] ?? {};
    // Without its fault, the run goes on by itself.
    const moves = movesOf(failed).slice(0, "spare" in experiment ? move : move + 1);
    return runner("rerun", { race: failed.race, moves, cuts: [], lenient: true }, {});
  }
  const [first, second] = experiment.together.map((number) => failed.calls[number - 1]);
  if (!first || !second) throw new RangeError(`the run has no calls ${experiment.together.join(" and ")}`);
  const moves = movesOf(failed);
  const between = moves.slice(first.move + 1, second.move + 1);
  const own = between.filter(({ strand }) => strand === second.strand);
  const reordered = moves.toSpliced(
    first.move + 1,
    between.length,
    ...own,
    ...between.filter((move) => !own.includes(move)),
  );
  // The others may now take other paths, so some of their moves will be left out, and the last must not be insisted on.
  return runner(
    "rerun",
    { race: failed.race, moves: reordered, cuts: failed.cuts, lenient: true },
    { worstCut: "any" },
  );
}
