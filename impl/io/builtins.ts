/**
 * Node's own modules. An `import` of one reads all of its exports, and for `node:fs` that loads streams and promises,
 * which takes longer than a write does. Asking for the module loads only what is used.
 */
import type * as Fs from "node:fs";
import type * as Path from "node:path";

export const builtin: typeof process.getBuiltinModule = (name: string) => process.getBuiltinModule(name) as never;

export const fs: typeof Fs = builtin("node:fs");
export const { basename, dirname, isAbsolute, join, resolve, sep }: typeof Path = builtin("node:path");

export const IS_WINDOWS = process.platform === "win32";
export const IS_LINUX = process.platform === "linux";

/** `performance.now` would load a module of its own. */
export const monotonicMs = (): number => Number(process.hrtime.bigint()) / 1e6;
