/**
 * Checks ordinary `node:fs` code from a vitest test: see {@link crashTest}.
 *
 * @module vitest
 */
import { test } from "vitest";
import { UsageError } from "./base/errors.js";
import { checkModule, formatReport } from "./index.js";
import { formatTable } from "./report/text.js";
import type { ModuleOptions, OpeningOptions } from "./module/options.js";

export type {
  ModuleFault,
  ModuleFunction,
  ModuleModel,
  ModuleOperation,
  ModuleOptions,
  ModuleRun,
} from "./module/options.js";

/* eslint-disable @typescript-eslint/no-explicit-any -- Without type arguments, a test should need no casts. */
/**
 * Declares a test that runs `checkModule`. It passes only on the verdict `pass`, and otherwise fails with the report.
 * It has no time limit but the option `time`.
 *
 * @throws `HoldfastError`
 * - `bad-input` if `name` is not text. A wrong option fails the test instead.
 * @example
 * ```ts
 * crashTest<typeof import("./queue.js")>("no job is lost or run twice", {
 *   module: new URL("./queue.ts", import.meta.url),
 *   operations: {
 *     enqueue: { args: fc.string(), run: (queue, dir, job) => queue.enqueue(dir, job) },
 *     claim: (queue, dir) => queue.claim(dir),
 *   },
 *   recover: (queue, dir) => queue.drain(dir),
 * });
 * ```
 * @see [The tutorial](../docs/tutorial.md)
 * @see [The manual](../docs/modules.md)
 */
export function crashTest<Module = any, Recovered = any, Opened = any, Args = Record<string, any>>(
  name: string,
  options: OpeningOptions<Module, Recovered, Opened, Args>,
): void;
/** The same, for a test whose functions get the module itself. */
export function crashTest<Module = any, Recovered = any, Args = Record<string, any>>(
  name: string,
  options: ModuleOptions<Module, Recovered, Module, Args>,
): void;
export function crashTest(name: string, options: ModuleOptions): void {
  if (typeof name !== "string") throw new UsageError("crashTest takes the name of the test, and then the options");
  test(name, { timeout: 0 }, async () => {
    const report = await checkModule(typeof options === "object" && options !== null ? { name, ...options } : options);
    const isNews = report.findings.length + report.gone.length > 0;
    if (report.verdict === "pass") return isNews ? console.log(formatTable(report)) : undefined;
    // A stack would show only this file.
    throw Object.assign(new Error(formatReport(report)), { name: "holdfast", stack: "" });
  });
}
