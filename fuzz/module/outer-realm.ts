/**
 * Jest, and vitest's `vm` pools, run a test in a sandbox: a realm with its own globals and its own loader. The checker
 * needs Node's real ones, so from a sandbox it is loaded again outside.
 */
import { dirname, join } from "node:path";
import vm from "node:vm";
import type * as Checker from "../index.js";
import { copyOf } from "./copies.js";
import type * as Sandboxes from "./node/sandbox.js";
import type { ModuleOptions, ModuleRun } from "./options.js";

const outer = vm.runInThisContext("globalThis") as typeof globalThis;

export const isSandboxed = outer !== globalThis;

function requireOutside(path: string): unknown {
  const require = outer.process.getBuiltinModule("module").createRequire(import.meta.url);
  return require(join(dirname(require.resolve("holdfast/package.json")), "dist/fuzz", path));
}

export const outerChecker = (): typeof Checker => requireOutside("index.js") as typeof Checker;

/** `verify` gets this realm's arrays and objects, since a strict comparison tells them from those of another. */
function inThisRealm(options: ModuleOptions): ModuleOptions {
  const { verify } = Object(options) as ModuleOptions;
  if (typeof verify !== "function" || verify.length > 1) return options;
  return { ...options, verify: (run: ModuleRun) => verify(copyOf(run)) };
}

/** `load` is the sandbox's own `import()`, if it has one. */
export async function checkOutside(
  options: ModuleOptions,
  load?: (name: string) => Promise<unknown>,
): Promise<Checker.SuiteReport> {
  await (requireOutside("module/node/sandbox.js") as typeof Sandboxes).adopt(globalThis, load);
  return outerChecker().checkModule(inThisRealm(options));
}
