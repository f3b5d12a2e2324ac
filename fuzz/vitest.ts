/**
 * Checks ordinary `node:fs` code from a vitest test: see {@link crashTest}.
 *
 * @module vitest
 */
import { readFileSync } from "node:fs";
import { test, vi, type RunnerTask } from "vitest";
import { UsageError } from "./base/errors.js";
import { checkModule, formatReport, type SuiteReport } from "./index.js";
import { culpritPlace } from "./report/place.js";
import { formatTable } from "./report/text.js";
import type { ModuleOptions, OpeningOptions } from "./module/options.js";
import { placed } from "./module/test-place.js";

export type {
  ModuleFault,
  ModuleFunction,
  ModuleModel,
  ModuleOperation,
  ModuleOptions,
  ModuleRun,
} from "./module/options.js";

interface Vitest3Worker {
  readonly moduleCache?: unknown;
  readonly rpc: { fetch(id: string, mode: "ssr"): Promise<unknown> };
}

/** vitest annotates and shows the first frame whose file it has loaded itself. This loads one, and runs none of it. */
async function showToVitest(file: string): Promise<unknown> {
  const worker = Reflect.get(globalThis, "__vitest_worker__") as Vitest3Worker | undefined;
  // To vitest 3, the file as text is another file.
  return worker?.moduleCache ? worker.rpc.fetch(file, "ssr") : vi.importActual(`${file}?raw`);
}

/** The culprit's line as a frame of a stack, if it is in the project. */
async function culpritFrames({ counterexample }: SuiteReport): Promise<string[]> {
  const place = culpritPlace(counterexample);
  if (place === undefined) return [];
  const { file, line } = place;
  // If this fails, vitest takes the next frame.
  await showToVitest(file).catch(() => undefined);
  const indent = readFileSync(file, "utf8").split("\n")[line - 1]?.search(/\S/) ?? 0;
  return [`    at culprit (${file}:${line}:${Math.max(indent, 0) + 1})`];
}

/** `declared` is the stack at which the test was declared. */
async function failureOf(report: SuiteReport, declared: string): Promise<Error> {
  const message = formatReport(report);
  // The message may quote a stack, which must not be taken for the first frames of this one.
  const head = `holdfast: ${message.replace(/^(\s*at) /gm, "$1\u00a0")}`;
  const stack = [head, ...(await culpritFrames(report)), ...declared.split("\n").slice(1)].join("\n");
  return Object.assign(new Error(message), { name: "holdfast", stack });
}

const groupsOf = ({ suite }: RunnerTask): string[] => (suite ? [...groupsOf(suite), suite.name] : []);

/* eslint-disable @typescript-eslint/no-explicit-any -- Without type arguments, a test should need no casts. */
/**
 * Declares a test that runs `checkModule`. It passes only on the verdict `pass`, and otherwise fails with the report.
 * The failure points at the culprit's line, or at the test's if no culprit lies in the project. It has no time limit
 * but the option `time`.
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
  const declared = new Error();
  Error.captureStackTrace(declared, crashTest);
  test(name, { timeout: 0 }, async ({ task }) => {
    const named = typeof options === "object" && options !== null ? { name, ...options } : options;
    const report = await checkModule(placed(named, task.file.filepath, groupsOf(task)));
    const isNews = report.findings.length + report.gone.length > 0;
    if (report.verdict === "pass") return isNews ? console.log(formatTable(report)) : undefined;
    throw await failureOf(report, declared.stack ?? "");
  });
}
