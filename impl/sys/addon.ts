/**
 * The addon, which is the package koffi, and the calls that Node lacks and we make through it. It loads on first use,
 * since that takes several milliseconds.
 */
import { Failure } from "../../spec/syscalls.js";
import { builtin, fs, IS_LINUX, IS_WINDOWS } from "./builtins.js";
import { errnoName, LACKING } from "./errors.js";

/** The part of koffi that we use. It is declared here so that a vendored copy compiles without the package. */
export interface Addon {
  load(library: null): { func(signature: string): (...args: unknown[]) => number };
  errno(): number;
}

interface WithDeno {
  readonly Deno?: { readonly permissions: { querySync(permission: { name: string }): { state: string } } };
}

const NAME = "koffi";

let loaded: Addon | null | undefined;

/** Loads the package in a way that no bundler follows. Null if it is not there, or does not load. */
function fromPackage(): Addon | null {
  try {
    // A bundler that writes CommonJS leaves `import.meta` empty.
    const fromHere = builtin("node:module").createRequire(import.meta.url ?? __filename);
    // Bun would download a package that it does not find.
    const isMissing = "Bun" in globalThis && !fromHere.resolve.paths(NAME)?.some((at) => fs.existsSync(`${at}/${NAME}`));
    return isMissing ? null : (fromHere(NAME) as Addon);
  } catch {
    return null;
  }
}

function mayLoad(): boolean {
  const { Deno } = globalThis as WithDeno;
  // Deno would stop and ask its user.
  if (Deno && Deno.permissions.querySync({ name: "ffi" }).state !== "granted") return false;
  return !IS_WINDOWS && process.env["HOLDFAST_ADDON"] !== "0";
}

/** Null where koffi is not installed, may not run, or is turned off. `quickly` is a way to load it that may give null. */
export function addon(quickly?: () => Addon | null): Addon | null {
  if (loaded === undefined) loaded = mayLoad() ? (quickly?.() ?? fromPackage()) : null;
  return loaded;
}

export const hasAddon = (): boolean => addon() !== null;
export const isAddonLoaded = (): boolean => Boolean(loaded);

export type CFunction = (...args: unknown[]) => number | Failure;

/**
 * Binds a C function on its first call. A negative result becomes the failure that `errno` names, and a function
 * that is not to be had gives ENOSYS.
 */
export function bind(signature: string): CFunction {
  let bound: ((...args: unknown[]) => number) | null | undefined;
  return (...args) => {
    const koffi = addon();
    try {
      if (bound === undefined) bound = koffi && koffi.load(null).func(signature);
    } catch {
      bound = null; // This C library has no such function.
    }
    if (!koffi || !bound) return new Failure("ENOSYS");
    const result = bound(...args);
    return result < 0 ? new Failure(errnoName(koffi.errno())) : result;
  };
}

const AT_FDCWD = -100;
/** musl has no wrapper for renameat2, so we call it by number. */
const RENAMEAT2: Readonly<Record<string, number>> = {
  x64: 316,
  arm64: 276,
  riscv64: 276,
  loong64: 276,
  ia32: 353,
  arm: 382,
  ppc64: 357,
};

const syscall = bind("long syscall(long, long, const char *, long, const char *, long)");
const renamex = bind("int renamex_np(const char *, const char *, unsigned int)");

export function renameWithFlag(kind: "renameNoReplace" | "exchange", path: string, to: string): Failure | undefined {
  const number = IS_LINUX ? RENAMEAT2[process.arch] : undefined;
  const reply = number
    ? syscall(number, AT_FDCWD, path, AT_FDCWD, to, kind === "exchange" ? 2 : 1)
    : renamex(path, to, kind === "exchange" ? 2 : 4);
  if (typeof reply === "number") return undefined;
  // Old kernels, sandboxes, FUSE and macOS each have their own word for "cannot".
  return LACKING.includes(reply.errno) ? new Failure("EINVAL") : reply;
}

const failureOf = (reply: number | Failure): Failure | undefined => (reply instanceof Failure ? reply : undefined);

const FLOCK_OPERATIONS = { try: 2 | 4, unlock: 8 };
const cFlock = bind("int flock(int, int)");

export const flock = (fd: number, how: "try" | "unlock"): Failure | undefined =>
  failureOf(cFlock(fd, FLOCK_OPERATIONS[how]));

const VALUE_LIMIT_BYTES = 64 * 1024;
const cGetxattr = bind("long getxattr(const char *, const char *, void *, size_t)");
const cFsetxattr = bind("int fsetxattr(int, const char *, const void *, size_t, int)");
const cFremovexattr = bind("int fremovexattr(int, const char *)");

let value: Uint8Array | undefined;

export function getxattr(path: string, attribute: string): Uint8Array | Failure {
  // The kernel clears as much memory as we offer it, so we first ask whether there is a value. Few files have one.
  const absence = failureOf(cGetxattr(path, attribute, null, 0));
  if (absence) return absence;
  value ??= new Uint8Array(VALUE_LIMIT_BYTES);
  const length = cGetxattr(path, attribute, value, value.length);
  return length instanceof Failure ? length : value.slice(0, length);
}

export const fsetxattr = (fd: number, attribute: string, bytes: Uint8Array): Failure | undefined =>
  failureOf(cFsetxattr(fd, attribute, bytes, bytes.length, 0));

export const fremovexattr = (fd: number, attribute: string): Failure | undefined =>
  failureOf(cFremovexattr(fd, attribute));
