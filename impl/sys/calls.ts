/**
 * One function per call of the vocabulary. A failed call throws, unless its errno is among the trailing `expected`
 * arguments: then that errno is the result, so `yield* sys.unlink(path, "ENOENT")` accepts absence and nothing else.
 *
 * @throws `HoldfastError`
 * - `io`, `unsupported` or `aborted`.
 * @example
 * ```ts
 * function* removeIfPresent(path: string): Op<boolean> {
 *   return (yield* sys.unlink(path, "ENOENT")) !== "ENOENT";
 * }
 * ```
 * @see [The checker](../../docs/checker.md)
 * @module
 */
import {
  Failure,
  type Call,
  type Capability,
  type Errno,
  type Exit,
  type Op,
  type OpenMode,
  type Program,
  type ResultOf,
  type Stat,
} from "../../spec/syscalls.js";
import { shared } from "./builtins.js";
import { callError, HoldfastError } from "./errors.js";

/** How Windows reports a file that is open elsewhere, or whose removal waits for it to be closed. */
const SHARING: readonly (Errno | undefined)[] = ["EPERM", "EBUSY"];
/** Go's toolchain waits as long. */
const SHARING_LIMIT_MS = 2000;
const LONGEST_PAUSE_MS = 64;

function pathsOf(call: Call): string[] {
  if ("to" in call) return [call.path, call.to];
  if ("path" in call) return [call.path];
  return "program" in call ? [call.program.command] : [];
}

/** Lets the checker see where each call is made from: `onCall` runs while the caller is on the stack. */
export const tracing: { onCall?: ((call: Call) => void) | undefined } = shared("tracing", () => ({}));

type Made<C extends Call, E> = Op<ResultOf<C["name"]> | NoInfer<E>>;

function* making<C extends Call, E extends Errno>(call: C, expected?: readonly E[], retries = true): Made<C, E> {
  for (let waitedMs: number | null = 0; ;) {
    const reply = yield call;
    if (!(reply instanceof Failure)) return reply as ResultOf<C["name"]>;
    if (expected?.includes(reply.errno as E)) return reply.errno as E;
    waitedMs = retries && "path" in call ? yield* pauseForSharing(reply.errno, waitedMs) : null;
    if (waitedMs === null) throw callError(call.name, reply.errno, pathsOf(call));
  }
}

function make<C extends Call, E extends Errno = never>(call: C, expected?: readonly E[], retries?: false): Made<C, E> {
  tracing.onCall?.(call);
  return making(call, expected, retries);
}

/** A question about the process cannot fail, and is no step for the checker. */
function* ask<C extends Call>(call: C): Op<ResultOf<C["name"]>> {
  return (yield call) as ResultOf<C["name"]>;
}

/**
 * On Windows a call on a name fails while a reader or a virus scanner has the file open, which passes in moments.
 * Pauses, and gives the time waited in all. Null if another try is of no use.
 */
function* pauseForSharing(errno: Errno | undefined, waitedMs: number): Op<number | null> {
  if (!SHARING.includes(errno) || waitedMs >= SHARING_LIMIT_MS || (yield* can("replaceOpenFiles"))) return null;
  const ms = Math.min(waitedMs + 1, LONGEST_PAUSE_MS);
  yield { name: "sleep", ms, retry: true };
  return waitedMs + ms;
}

/** Runs the whole of `attempt` again while it fails because another program has a file open. */
export function* retryingWhileOpen<T>(attempt: () => Op<T>): Op<T> {
  for (let waitedMs: number | null = 0; ;) {
    try {
      return yield* attempt();
    } catch (error) {
      const errno = error instanceof HoldfastError && error.applied === "no" ? error.errno : undefined;
      waitedMs = yield* pauseForSharing(errno, waitedMs);
      if (waitedMs === null) throw error;
    }
  }
}

type OnPath<T> = <E extends Errno = never>(path: string, ...expected: E[]) => Op<T | NoInfer<E>>;
type OnTwoPaths = <E extends Errno = never>(path: string, to: string, ...expected: E[]) => Op<void | NoInfer<E>>;

function onPath<Name extends "stat" | "lstat" | "readdir" | "readlink" | "rmdir" | "unlink">(
  name: Name,
): OnPath<ResultOf<Name>> {
  return (path, ...expected) => make({ name, path } as Call, expected) as never;
}

function onTwoPaths(name: "link" | "rename" | "exchange" | "renameNoReplace"): OnTwoPaths {
  return (path, to, ...expected) => make({ name, path, to }, expected);
}

export const stat: OnPath<Stat> = onPath("stat");
export const lstat: OnPath<Stat> = onPath("lstat");
export const readdir: OnPath<readonly string[]> = onPath("readdir");
/** It may lack the newest names, so no step on which safety rests may use it. */
export const readdirRecent: OnPath<readonly string[]> = (path, ...expected) =>
  make({ name: "readdir", path, recent: true }, expected);
export const readlink: OnPath<string> = onPath("readlink");
export const access: OnPath<void> = (path, ...expected) => make({ name: "access", path }, expected, false);
export const rmdir: OnPath<void> = onPath("rmdir");
export const unlink: OnPath<void> = onPath("unlink");
export const link: OnTwoPaths = onTwoPaths("link");
export const rename: OnTwoPaths = onTwoPaths("rename");
/** A rename with no retry, for use inside {@link retryingWhileOpen}. */
export const renameOnce: OnTwoPaths = (path, to, ...expected) => make({ name: "rename", path, to }, expected, false);
/** For a name that is never used again. It can fail with ENOENT after it has taken effect, so stage anew on that. */
export const renameUnique: OnTwoPaths = (path, to, ...expected) =>
  make({ name: "rename", path, to, unique: true }, expected);
export const exchange: OnTwoPaths = onTwoPaths("exchange");
export const renameNoReplace: OnTwoPaths = onTwoPaths("renameNoReplace");
export const symlink: OnTwoPaths = (text, path, ...expected) => make({ name: "symlink", text, path }, expected);

/** Opens what exists. */
export function open<E extends Errno = never>(
  path: string,
  how: "read" | "write" | "folder",
  ...expected: E[]
): Op<number | NoInfer<E>> {
  return make({ name: "open", path, how, mode: 0 }, expected);
}

/** Like {@link open} or {@link create}, but a symbolic link at `path` makes it fail with ELOOP, or for a folder ENOTDIR. */
export function openNoFollow<E extends Errno = never>(
  path: string,
  how: OpenMode,
  mode: number,
  ...expected: E[]
): Op<number | NoInfer<E>> {
  return make({ name: "open", path, how, mode, noFollow: true }, expected);
}

/** Opens a file that may have to be created, with `mode` less the umask. */
export function create<E extends Errno = never>(
  path: string,
  how: Exclude<OpenMode, "read" | "write" | "folder">,
  mode: number,
  ...expected: E[]
): Op<number | NoInfer<E>> {
  return make({ name: "open", path, how, mode }, expected);
}

export function mkdir<E extends Errno = never>(path: string, mode: number, ...expected: E[]): Op<void | NoInfer<E>> {
  return make({ name: "mkdir", path, mode }, expected);
}

export function fsync<E extends Errno = never>(fd: number, ...expected: E[]): Op<void | NoInfer<E>> {
  return make({ name: "fsync", fd }, expected);
}

export function fchmod<E extends Errno = never>(fd: number, mode: number, ...expected: E[]): Op<void | NoInfer<E>> {
  return make({ name: "fchmod", fd, mode }, expected);
}

export function fchown<E extends Errno = never>(
  fd: number,
  uid: number,
  gid: number,
  ...expected: E[]
): Op<void | NoInfer<E>> {
  return make({ name: "fchown", fd, uid, gid }, expected);
}

export function getxattr<E extends Errno = never>(
  path: string,
  attribute: string,
  ...expected: E[]
): Op<Uint8Array | NoInfer<E>> {
  return make({ name: "getxattr", path, attribute }, expected);
}

export function listxattr<E extends Errno = never>(path: string, ...expected: E[]): Op<readonly string[] | NoInfer<E>> {
  return make({ name: "listxattr", path }, expected);
}

export function copyAcl<E extends Errno = never>(
  path: string,
  fd: number,
  mode: number,
  ...expected: E[]
): Op<void | NoInfer<E>> {
  return make({ name: "copyAcl", path, fd, mode }, expected);
}

export function fsetxattr<E extends Errno = never>(
  fd: number,
  attribute: string,
  bytes: Uint8Array,
  ...expected: E[]
): Op<void | NoInfer<E>> {
  return make({ name: "fsetxattr", fd, attribute, bytes }, expected);
}

export function fremovexattr<E extends Errno = never>(
  fd: number,
  attribute: string,
  ...expected: E[]
): Op<void | NoInfer<E>> {
  return make({ name: "fremovexattr", fd, attribute }, expected);
}

export function run<E extends Errno = never>(program: Program, ...expected: E[]): Op<Exit | NoInfer<E>> {
  return make({ name: "run", program }, expected);
}

/** Never fails: the descriptor is gone whatever `close` says, and data that matters was synced before. */
export function close(fd: number): Op<void> {
  const call: Call = { name: "close", fd };
  tracing.onCall?.(call);
  return ignoringReply(call);
}

function* ignoringReply(call: Call): Op<void> {
  yield call;
}

export const read = (fd: number, length: number, position: number): Op<Uint8Array> =>
  make({ name: "read", fd, length, position });
export const write = (fd: number, bytes: Uint8Array): Op<number> => make({ name: "write", fd, bytes });
export const ftruncate = (fd: number, size: number): Op<void> => make({ name: "ftruncate", fd, size });
export const fstat = (fd: number): Op<Stat> => make({ name: "fstat", fd });
export const flock = <E extends Errno = never>(
  fd: number,
  wait: "wait" | "try",
  ...expected: E[]
): Op<boolean | NoInfer<E>> => make({ name: "flock", fd, wait: wait === "wait" }, expected);
export const isLocked = (fd: number): Op<boolean> => make({ name: "isLocked", fd });
export const hasWriter = (fd: number): Op<boolean> => make({ name: "hasWriter", fd });
export const user = (): Op<number> => ask({ name: "user" });
export const can = (capability: Capability): Op<boolean> => ask({ name: "can", capability });
export const now = (): Op<number> => make({ name: "now" });
export const monotonic = (): Op<number> => make({ name: "monotonic" });
export const sleep = (ms: number): Op<void> => make({ name: "sleep", ms });
/** A sleep between two tries of one step, which no abort ends and no later call overtakes. */
export const pause = (ms: number): Op<void> => make({ name: "sleep", ms, retry: true });
export const random = (): Op<string> => ask({ name: "random" });
export const durable = (): Op<boolean> => ask({ name: "durable" });

/** What the callback throws is thrown here, unchanged. */
export const invoke = <T>(callback: () => T | Promise<T>): Op<T> => make({ name: "invoke", callback }) as Op<T>;

/** Like {@link invoke}, and any call that the callback makes goes ahead under the locks that we hold. */
export const section = <T>(callback: () => T | Promise<T>): Op<T> =>
  make({ name: "invoke", callback, section: true }) as Op<T>;
