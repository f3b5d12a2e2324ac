import { withScratch } from "../disk/folder.js";
import type { Subject } from "../engine/subject.js";
import { addTally, emptyTally, suiteReport, type SuiteReport } from "../report/tally.js";
import { parseCheckOptions, type CheckOptions } from "../suite/options.js";
import type { Suite } from "../suite/suite.js";
import { guardedSuite } from "./guard.js";
import { plan } from "./jobs.js";
import { Worker } from "./worker.js";

/**
 * Checks a suite in this thread, as `holdfast-check` would on all cores. A violation is a result, and not an error.
 *
 * @throws `HoldfastError`
 * - `bad-input` for a mistake in the suite or the options.
 * @example
 * ```ts
 * const report = check(suite, { seed: 7 });
 * expect(report.verdict, formatReport(report)).toBe("pass");
 * ```
 * @see [The checker](../../docs/checker.md)
 */
export function check(suite: Suite, options: CheckOptions = {}): SuiteReport {
  const guarded = guardedSuite(suite);
  parseCheckOptions(options);
  return checkSubject(guarded, options);
}

export function checkSubject(subject: Subject, options: CheckOptions): SuiteReport {
  const tally = emptyTally();
  withScratch((scratch) => {
    const worker = new Worker(subject, scratch);
    for (const job of plan([subject], options)) {
      addTally(tally, worker.do(job));
      if (tally.counterexample && !options.all) break;
    }
  });
  return suiteReport(subject, tally, options);
}
