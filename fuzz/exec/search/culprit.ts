/** Looks for the culprit of a failing run of real processes. */
import { inquire, type Called, type Effect } from "../../report/culprit.js";
import type { TracedRun } from "../run/runner.js";
import type { NumberedCall } from "../run/transcript.js";
import type { TracedExperiment } from "./experiments.js";
import type { FailedRun } from "./search.js";

export type Experimenter = (change: TracedExperiment) => Promise<TracedRun>;

/** Each one runs real programs. */
const EXPERIMENT_LIMIT = 40;

const EFFECTS: readonly (readonly [label: RegExp, effect: Effect])[] = [
  [/^(write|copy|mapped)/, "write"],
  [/truncate/, "truncate"],
  [/^(mkdir|symlink|open \((create|append))/, "create"],
  [/^(rename|exchange|link)/, "move"],
  [/^(unlink|rmdir)/, "remove"],
  [/sync/, "sync"],
];

function calledOf({ strand, label, paths, spelled }: NumberedCall): Called {
  const [, effect = "other"] = EFFECTS.find(([pattern]) => pattern.test(label)) ?? [];
  // A copy names its source first.
  const from = effect === "write" ? -1 : 0;
  return { strand, effect, paths: paths.slice(from), spelled: spelled.slice(from) };
}

/** No experiment is begun once they have taken `limitMs`. */
export async function withCulprit(failed: FailedRun, experiment: Experimenter, limitMs = Infinity): Promise<FailedRun> {
  const deadline = performance.now() + limitMs;
  const { counterexample, calls } = failed;
  const inquiry = inquire(counterexample.rows, calls.map(calledOf), "interrupted");
  let state = inquiry.next(false);
  for (let tried = 0; !state.done;) {
    const change = state.value;
    const run =
      "stop" in change || tried++ >= EXPERIMENT_LIMIT || performance.now() > deadline ? null : await experiment(change);
    state = inquiry.next(run !== null && !run.counterexample && run.abandoned === undefined && !run.refused);
  }
  return { ...failed, counterexample: { ...counterexample, culprit: state.value } };
}
