/** Runs a failing schedule again with one thing changed, to learn what it needs in order to fail. */
import { stepOf, type Experiment } from "../../report/blame/experiment.js";
import type { RemoteRunner, TracedRun } from "../run/runner.js";
import { actorOf, type StrandMove } from "../stage/happens-before.js";

export const movesOf = ({ made }: TracedRun): StrandMove[] => made.map(({ strand, fault }) => ({ strand, fault }));

const isCut = ({ fault }: StrandMove): boolean => fault?.kind === "power-cut";

/** Undefined for an experiment that real processes cannot make. Step `n` is `calls[n - 1]` of the run. */
function movesFor(
  experiment: Exclude<Experiment, { syncs: unknown } | { resume: number }>,
  failed: TracedRun,
): StrandMove[] | undefined {
  const moves = movesOf(failed);
  const { move = 0, strand = "" } = failed.calls[stepOf(experiment) - 1] ?? {};
  const before = moves.slice(0, move);
  // Without its fault, the run goes on by itself.
  if ("spare" in experiment) return before;
  if ("finish" in experiment) return moves.slice(0, move + 1);
  if ("omit" in experiment) return moves.with(move, { strand, fault: { kind: "error", errno: "ENOENT" } });
  if ("cutBefore" in experiment) return [...before, ...moves.slice(moves.findLastIndex(isCut))];
  if ("exit" in experiment) return undefined;
  if ("stop" in experiment) {
    const others = moves.slice(move).filter((one) => actorOf(one.strand) !== actorOf(strand) || isCut(one));
    return [...before, { strand, fault: { kind: "kill" } }, ...others];
  }
  const between = moves.slice(move + 1, (failed.calls[experiment.together[1] - 1]?.move ?? move) + 1);
  const [own, others] = [true, false].map((isOwn) => between.filter((one) => (one.strand === strand) === isOwn));
  // Left to itself, a run goes on with the actor that moved last.
  if (experiment.toEnd) return [...moves.slice(0, move + 1), ...(own ?? [])];
  return moves.toSpliced(move + 1, between.length, ...(own ?? []), ...(others ?? []));
}

/** The moves that lie ahead are known only from a run that makes them. A kill stands for a power cut that loses nothing. */
async function resumed(runner: RemoteRunner, failed: TracedRun, step: number, steps: number): Promise<TracedRun> {
  const { move = 0, strand = "" } = failed.calls[step - 1] ?? {};
  const plan = { race: failed.race, lenient: true };
  const whole = await runner("rerun", { ...plan, moves: movesOf(failed).slice(0, move) }, {});
  const next = whole.calls.slice(step - 1).filter((call) => actorOf(call.strand) === actorOf(strand))[steps];
  if (next === undefined) return whole;
  return runner(
    "rerun",
    { ...plan, moves: [...movesOf(whole).slice(0, next.move), { strand: next.strand, fault: { kind: "kill" } }] },
    {},
  );
}

/** A power cut leaves the worst state that is still possible at its place. */
export function runExperiment(
  runner: RemoteRunner,
  failed: TracedRun,
  experiment: Experiment,
): Promise<TracedRun> | undefined {
  const { race, cuts } = failed;
  if ("syncs" in experiment) return runner("replay", race, failed, { worstCut: "any", syncs: experiment.syncs });
  if ("resume" in experiment) return resumed(runner, failed, experiment.resume, experiment.steps);
  const moves = movesFor(experiment, failed);
  // The others may now take other paths, so some of their moves will be left out, and the last must not be insisted on.
  return moves && runner("rerun", { race, moves, cuts, lenient: true }, { worstCut: "any" });
}
