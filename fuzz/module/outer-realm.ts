/**
 * Jest, and vitest's `vm` pools, run a test in a sandbox: a realm with its own globals and its own loader. The checker
 * needs Node's real ones, so from a sandbox it is loaded again outside.
 */
import vm from "node:vm";
import type { SuiteReport } from "../report/tally.js";
import { copyOf } from "./copies.js";
import type * as Sandboxes from "./node/sandbox.js";
import type { ModuleOptions, ModuleRun } from "./options.js";

const outer = vm.runInThisContext("globalThis") as typeof globalThis;

export const isSandboxed = outer !== globalThis;

/** This file is also built into the entry for CommonJS. */
const FOLDER = import.meta.url.replace(/(commonjs[\\/])?fuzz[\\/](module[\\/])?[\w-]+\.js$/, "fuzz/");

const requireOutside = (path: string): unknown =>
  outer.process.getBuiltinModule("module").createRequire(FOLDER)(`./${path}`);

export const outerChecker = (): unknown => requireOutside("index.js");

/** `verify` gets this realm's arrays and objects, since a strict comparison tells them from those of another. */
function inThisRealm(options: ModuleOptions): ModuleOptions {
  const { verify } = Object(options) as ModuleOptions;
  if (typeof verify !== "function" || verify.length > 1) return options;
  return { ...options, verify: (run: ModuleRun) => verify(copyOf(run)) };
}

type Load = (name: string) => Promise<unknown>;

interface Mocker {
  readonly moduleRunner?: { readonly evaluator?: { runExternalModule?: Load } };
  readonly executor?: { interopedImport?: Load };
}

/** vitest keeps `fs` apart from `node:fs`, and only the way by which it loads a test's imports leads to the first. */
function asVitestDoes(name: string): Promise<unknown> | undefined {
  const { moduleRunner, executor } = (Reflect.get(globalThis, "__vitest_mocker__") ?? {}) as Mocker;
  return moduleRunner?.evaluator?.runExternalModule?.(name) ?? executor?.interopedImport?.(name);
}

/** `load` is the sandbox's own `import()`, if it has one. */
export async function checkOutside(options: ModuleOptions, load?: Load): Promise<SuiteReport> {
  await (requireOutside("module/node/sandbox.js") as typeof Sandboxes).adopt(
    globalThis,
    load && ((name) => asVitestDoes(name) ?? load(name)),
  );
  const { checkModule } = outerChecker() as { checkModule: (options: ModuleOptions) => Promise<SuiteReport> };
  return checkModule(inThisRealm(options));
}
