/**
 * The addon, which is the package koffi, and the calls that Node lacks and we make through it. It loads on first use,
 * since that takes several milliseconds.
 */
import { Failure } from "../../spec/syscalls.js";
import { builtin, fs, IS_LINUX, IS_WINDOWS } from "./builtins.js";
import { errnoName, LACKING } from "./errors.js";

/** The part of koffi that we use. It is declared here so that a vendored copy compiles without the package. */
export interface Addon {
  load(library: string | null): { func(signature: string): (...args: unknown[]) => number };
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
    const isMissing =
      "Bun" in globalThis && !fromHere.resolve.paths(NAME)?.some((at) => fs.existsSync(`${at}/${NAME}`));
    return isMissing ? null : (fromHere(NAME) as Addon);
  } catch {
    return null;
  }
}

function mayLoad(): boolean {
  const { Deno } = globalThis as WithDeno;
  // Deno would stop and ask its user.
  if (Deno && Deno.permissions.querySync({ name: "ffi" }).state !== "granted") return false;
  return process.env["HOLDFAST_ADDON"] !== "0";
}

/** Loads the addon now, in whatever thread. `quickly` is a way to load it that may give null. */
export function loadAddon(quickly?: () => Addon | null): void {
  loaded ??= mayLoad() ? (quickly?.() ?? fromPackage()) : null;
}

/** Null where koffi is not installed, may not run, or is turned off. */
export function addon(): Addon | null {
  if (loaded !== undefined) return loaded;
  // Node aborts the whole process if a worker is terminated while the addon loads.
  if (process.env["HOLDFAST_ADDON"] === "1" || builtin("node:worker_threads").isMainThread) loadAddon();
  return (loaded ??= null);
}

/** Whether the C library of Linux or macOS can be called. On Windows the addon serves only to copy ACLs. */
export const hasLibc = (): boolean => !IS_WINDOWS && addon() !== null;

export type CFunction = (...args: unknown[]) => number | Failure;

/**
 * Binds a C function on its first call. A negative result becomes the failure that `errno` names, and a function
 * that is not to be had gives ENOSYS.
 */
export function bind(signature: string, library: string | null = null): CFunction {
  let bound: ((...args: unknown[]) => number) | null | undefined;
  return (...args) => {
    const koffi = addon();
    try {
      if (bound === undefined) bound = koffi && koffi.load(library).func(signature);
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

export const failureOf = (reply: number | Failure): Failure | undefined =>
  reply instanceof Failure ? reply : undefined;

const FLOCK_OPERATIONS = { try: 2 | 4, share: 1 | 4, unlock: 8 };
const cFlock = bind("int flock(int, int)");

export const flock = (fd: number, how: keyof typeof FLOCK_OPERATIONS): Failure | undefined =>
  failureOf(cFlock(fd, FLOCK_OPERATIONS[how]));

const fcntl = bind("int fcntl(int, int, int)");
const [F_SETSIG, F_SETLEASE, F_RDLCK, F_UNLCK, SIGURG] = [10, 1024, 0, 2, 23];

const fstatfs = bind("int fstatfs(int, void *)");
/** NFS, CIFS and SMB2, which refuse a lease for reasons of their own. */
const REMOTE_TYPES = [0x6969, 0xff534d42, 0xfe534d42];

function isRemote(fd: number): boolean {
  // The type is the first field of a `struct statfs`.
  const fields = new Uint32Array(64);
  return fstatfs(fd, fields) === 0 && REMOTE_TYPES.includes(fields[0] ?? 0);
}

/** Linux grants a read lease only on a file that nobody has open for writing, and only to its owner or root. */
export function hasWriter(fd: number): boolean {
  if (!IS_LINUX || !addon()) return false;
  // An open during our instant of a lease sends us a signal, and the default one would end the process.
  if (failureOf(fcntl(fd, F_SETSIG, SIGURG))) return false;
  const refusal = failureOf(fcntl(fd, F_SETLEASE, F_RDLCK));
  if (!refusal) fcntl(fd, F_SETLEASE, F_UNLCK);
  return refusal?.errno === "EAGAIN" && !isRemote(fd);
}
