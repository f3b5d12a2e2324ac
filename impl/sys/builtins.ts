/** What we take from the process that we run in: Node's own modules, its clock, and a place for shared state. */
import type * as Fs from "node:fs";
import type * as Path from "node:path";

/**
 * An `import` of a built-in module reads all of its exports, and for `node:fs` that loads streams and promises, which
 * takes longer than a write does. Asking for the module loads only what is used.
 */
export const builtin: typeof process.getBuiltinModule = (name: string) => process.getBuiltinModule(name) as never;

export const fs: typeof Fs = builtin("node:fs");
export const { basename, dirname, isAbsolute, join, resolve, sep }: typeof Path = builtin("node:path");

export const IS_WINDOWS = process.platform === "win32";
export const IS_LINUX = process.platform === "linux";

/** Fake timers replace `hrtime` and `performance`, and leave this clock alone. */
export const monotonicMs = (): number => process.uptime() * 1000;

/**
 * State that every copy of holdfast in one thread shares, so that a vendored copy and an installed one order their
 * calls together and know each other's locks. Change the version whenever the shape of anything kept here changes.
 */
const KEY = Symbol.for("holdfast.shared.v1");

export function shared<T>(name: string, make: () => T): T {
  const all = ((globalThis as { [KEY]?: Record<string, unknown> })[KEY] ??= {});
  return (all[name] ??= make()) as T;
}
