/** Runs a module's saved trace again. One that no longer fits the code is an error, never a pass. */
import { UsageError } from "../../base/errors.js";
import type { Run } from "../../engine/run.js";
import { counterexampleOf } from "../../report/counterexample.js";
import { requireFit } from "../../report/replay.js";
import { rowsOf } from "../../report/trace.js";
import type { FindingId } from "../../scenario/conditions.js";
import type { Sighting } from "./timetable.js";
import { seek } from "./explain.js";
import { scriptOf, type ModuleTrace } from "./traces.js";
import type { Trials } from "./trials.js";

const STATE_LIMIT = 200_000;

export function* replayed(
  trials: Trials,
  trace: ModuleTrace,
  hasTime: () => boolean,
): Generator<void, [FindingId, Sighting]> {
  const script = scriptOf(trace, trials.plan);
  const trial = trials.of(script);
  const { simulator } = trial;
  if (
    trace.scenario.start !== "setup" ||
    trace.scenario.actors.some(
      (tasks, at) => tasks.length !== 1 || tasks[0]?.command !== simulator.subject.commands[at],
    )
  )
    throw new UsageError("the trace no longer fits the test: it has other actors. Run the check again.");
  let run: Run | null | undefined = simulator.run(trace.scenario, "memory");
  try {
    requireFit(trace, rowsOf(run), counterexampleOf(simulator.subject, run));
  } catch (error) {
    // Format 1 counts other steps than Node's own, so its faults are tried at every step.
    const wanted = (one: Run): boolean => one.breach?.invariant === trace.invariant;
    run = trace.script ? null : yield* seek(trial, trace.scenario, wanted, hasTime, STATE_LIMIT);
    if (!run) throw error;
  }
  return [trial.findingOf(run) as FindingId, { script, run }];
}
