/**
 * Checks ordinary `node:fs` code from a vitest test: see {@link crashTest}.
 *
 * @module vitest
 */
import { test } from "vitest";
import { UsageError } from "./base/errors.js";
import { checkModule, formatReport } from "./index.js";
import type { ModuleOptions } from "./module/options.js";

export type { ModuleFault, ModuleFunction, ModuleOptions, ModuleRun } from "./module/options.js";

/**
 * Declares a test that runs `checkModule`. It passes only on the verdict `pass`, and otherwise fails with the report.
 * It has no time limit, since the search bounds itself.
 *
 * @throws A `HoldfastError` with the code `bad-input` if `name` is not text. A wrong option fails the test.
 * @example
 * ```ts
 * crashTest<typeof import("./queue.js")>("no job is lost or run twice", {
 *   module: new URL("./queue.ts", import.meta.url),
 *   setup: (queue, dir) => queue.enqueue(dir, "a"),
 *   actors: [(queue, dir) => queue.claim(dir), (queue, dir) => queue.claim(dir)],
 *   recover: (queue, dir) => queue.drain(dir),
 *   faults: ["kill", "error", "short-write", "power-cut"],
 * });
 * ```
 * @see [The tutorial](../docs/tutorial.md)
 * @see [The manual](../docs/modules.md)
 */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- Without type arguments, a test should need no casts.
export function crashTest<Module = any, Recovered = any>(
  name: string,
  options: ModuleOptions<Module, Recovered>,
): void {
  if (typeof name !== "string") throw new UsageError("crashTest takes the name of the test, and then the options");
  test(name, { timeout: 0 }, async () => {
    const report = await checkModule(typeof options === "object" && options !== null ? { name, ...options } : options);
    if (report.verdict === "pass") return;
    // A stack would show only this file.
    throw Object.assign(new Error(formatReport(report)), { name: "holdfast", stack: "" });
  });
}
