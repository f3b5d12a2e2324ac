/** `holdfast-check --replay FILE`, for the trace of a suite. */
import { emptyTally, suiteReport } from "../campaign/tally.js";
import { parseTrace, replay } from "../report/replay.js";
import { decisionsOf } from "../suite/scenario.js";
import { loadSuite, locateSuite, type Catalog } from "./catalog.js";
import type { CheckFlags } from "./check.js";
import { openCopy } from "./copy.js";
import { finish, implFlags, replayCommand } from "./output.js";
import { replayOnCopy } from "./workers.js";

export { readJsonInput } from "./input.js";

export async function replayTrace(catalog: Catalog, path: string, json: unknown, flags: CheckFlags): Promise<void> {
  const trace = parseTrace(path, json);
  const located = locateSuite(catalog, trace.suite);
  const suite = await loadSuite(catalog, located);
  const counterexample =
    flags.impl === undefined
      ? replay(suite, trace)
      : await replayOnCopy(catalog, located, trace, openCopy(flags.impl, [located]));
  const tally = { ...emptyTally(), runs: 1, realFolderRuns: 1, steps: counterexample.steps, counterexample };
  for (const decision of decisionsOf(trace.scenario)) if ("fault" in decision) tally.faults[decision.fault.kind]++;
  const traces = new Map([[counterexample, replayCommand(path, implFlags(flags))]]);
  finish([suiteReport(suite, tally, {})], { traces, footer: "replayed" }, flags);
}
