/** A thread that traces processes. Linux gives each tracing thread its own tracees, so several can work at once. */
import { serve } from "../campaign/serve.js";
import type { RunnerRequest } from "./remote.js";
import { Runner } from "./run/runner.js";
import { subjectOf } from "./scenario/load-subject.js";
import type { ScenarioFile } from "./scenario/scenario-file.js";

serve<ScenarioFile, RunnerRequest>(async ({ data, scratch, cancelled }) => {
  const runner = new Runner(await subjectOf(data), scratch, cancelled);
  return ({ method, args }) => Reflect.apply(runner[method], runner, args);
});
