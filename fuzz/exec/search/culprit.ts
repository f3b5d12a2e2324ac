/** Looks for the culprit of a failing run of real processes. */
import { inquire } from "../../report/blame/culprit.js";
import type { Experiment, Outcome } from "../../report/blame/experiment.js";
import { partsOf } from "../../scenario/conditions.js";
import { isMilder, VERIFY } from "../../suite/invariants.js";
import type { RemoteRunner, TracedRun } from "../run/runner.js";
import { actorOf } from "../stage/happens-before.js";
import { runExperiment } from "./experiments.js";
import type { FailedRun } from "./search.js";

/** Each one runs real programs. */
const EXPERIMENT_LIMIT = 40;

function outcomeOf(run: TracedRun, failed: FailedRun, experiment: Experiment): Outcome | undefined {
  // A `verify` that has met no death may not expect one.
  const hadDeath = failed.counterexample.rows.some(({ ends }) => ends === "dead");
  if ("stop" in experiment && !hadDeath && run.counterexample?.invariant === VERIFY) return undefined;
  const isHarmed = run.finding !== undefined && !isMilder(partsOf(run.finding)[1], partsOf(failed.finding)[1]);
  const cured = !isHarmed && run.abandoned === undefined && !run.refused;
  const step = "finish" in experiment ? experiment.finish : "spare" in experiment ? experiment.spare : Infinity;
  const actor = actorOf(run.calls[step - 1]?.strand ?? "");
  return { cured, sequel: run.calls.slice(step).flatMap(({ strand, act }) => (actorOf(strand) === actor ? act : [])) };
}

/** No experiment is begun once they have taken `limitMs`. */
export async function withCulprit(runner: RemoteRunner, failed: FailedRun, limitMs = Infinity): Promise<FailedRun> {
  const deadline = performance.now() + limitMs;
  const { counterexample, calls } = failed;
  const inquiry = inquire(
    counterexample.rows,
    calls,
    partsOf(failed.finding)[1] === "wrong-answer" ? "some answer" : "state",
  );
  let state = inquiry.next();
  for (let tried = 0; !state.done;) {
    const experiment = state.value;
    const isSpent = tried >= EXPERIMENT_LIMIT || performance.now() > deadline;
    const run = isSpent ? undefined : await runExperiment(runner, failed, experiment);
    if (run) tried++;
    state = inquiry.next(isSpent ? { cured: false } : run && outcomeOf(run, failed, experiment));
  }
  return { ...failed, counterexample: { ...counterexample, ...state.value } };
}
