/**
 * Check a protocol of your own: write it against {@link sys}, bind it to a model with {@link defineSuite}, and run
 * {@link check} from a test or `holdfast-check ./my-suite.ts`. {@link drive} and {@link driveSync} run the same code
 * in production.
 *
 * @module check
 */
import { annotationsOf } from "./report/github.js";
import type { SuiteReport } from "./report/tally.js";
import { suiteText } from "./report/text.js";

export { check } from "./campaign/check.js";
export { checkExec, type ExecScenario } from "./exec/check.js";
export type { Counterexample } from "./report/counterexample.js";
export type { Culprit } from "./report/blame/culprit.js";
export { asUser } from "./disk/users.js";
export type { View } from "./disk/disk.js";
export type { Entry, Story } from "./suite/events.js";
export type { CheckOptions, ExecOptions } from "./suite/options.js";
export type { FaultKind, FaultName } from "./suite/scenario.js";
export { defineSuite } from "./suite/suite.js";
export type {
  Binding,
  Breach,
  Mismatch,
  PlatformPlan,
  Probe,
  Race,
  Start,
  StartFile,
  Suite,
  Symptom,
  Variant,
  Witness,
} from "./suite/suite.js";
export { checkModule } from "./module/check-module.js";
export type {
  ModuleFault,
  ModuleFunction,
  ModuleModel,
  ModuleOperation,
  ModuleOptions,
  ModuleRun,
  OpeningOptions,
} from "./module/options.js";
export type { Finding, Verdict } from "./report/table.js";
export type { SuiteReport } from "./report/tally.js";
export type { Arbitrary } from "./scenario/arguments.js";
export type { Acceptance, Condition, FindingId, Harm } from "./scenario/conditions.js";
export { syncFolder } from "../impl/durable/folders.js";
export { locked } from "../impl/durable/lock.js";
export { readFile } from "../impl/durable/read.js";
export { writeAtomic as replaceFile } from "../impl/durable/write-atomic.js";
export { drive } from "../impl/runtime/entry.js";
export { afterCommit, HoldfastError } from "../impl/sys/errors.js";
export { driveSync } from "../impl/runtime/entry.js";
export * as sys from "../impl/sys/calls.js";
export type { Model, Outcome } from "../spec/model.js";
export type { Op } from "../spec/syscalls.js";

/**
 * A report as `holdfast-check` prints it, for the message of a failing test.
 *
 * @throws Nothing, for a report that a check has returned.
 * @example
 * ```ts
 * expect(report.verdict, formatReport(report)).toBe("pass");
 * ```
 * @see [The checker](../docs/checker.md)
 */
export function formatReport(report: SuiteReport): string {
  return suiteText(report, () => undefined, 120);
}

/**
 * The lines that make GitHub Actions annotate each culprit of a report. `crashTest` and `holdfast-check` need none.
 *
 * @throws Nothing, for a report that a check has returned.
 * @example
 * ```ts
 * if (process.env.GITHUB_ACTIONS) process.stdout.write(formatAnnotations(report));
 * ```
 * @see [Pull requests](../docs/modules.md#pull-requests)
 */
export function formatAnnotations(report: SuiteReport): string {
  // A command must begin its line, and a test runner may have left one unfinished.
  return annotationsOf(report)
    .map((line) => `\n${line}\n`)
    .join("");
}
