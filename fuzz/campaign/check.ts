import { withScratch } from "../disk/folder.js";
import { plan, Worker, type CheckOptions } from "./jobs.js";
import type { Suite } from "../suite/suite.js";
import { requireOptions, requireSuite } from "../suite/validate.js";
import { addTally, emptyTally, suiteReport, type SuiteReport } from "./tally.js";

/** Checks a suite in this thread, as `holdfast-check` would on all cores. */
export function check(suite: Suite, options: CheckOptions = {}): SuiteReport {
  requireSuite(suite);
  requireOptions(options);
  const tally = emptyTally();
  withScratch((scratch) => {
    const worker = new Worker(suite, scratch);
    for (const job of plan([suite], options)) {
      addTally(tally, worker.do(job));
      if (tally.counterexample) break;
    }
  });
  return suiteReport(suite, tally, options);
}
