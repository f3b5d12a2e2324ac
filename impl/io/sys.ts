/**
 * One function per call of the vocabulary. A failed call throws, unless its errno is among the trailing `expected`
 * arguments: then that errno is the result, so `yield* sys.unlink(path, "ENOENT")` accepts absence and nothing else.
 */
import { Failure } from "../../spec/syscalls.js";
import type { Call, Errno, Exit, Op, OpenMode, Program, ResultOf, Stat } from "../../spec/syscalls.js";
import { callError } from "./errors.js";

function pathsOf(call: Call): string[] {
  if ("to" in call) return [call.path, call.to];
  if ("path" in call) return [call.path];
  return "program" in call ? [call.program.command] : [];
}

function* make<C extends Call, E extends Errno = never>(
  call: C,
  expected?: readonly E[],
): Op<ResultOf<C["name"]> | NoInfer<E>> {
  const reply = yield call;
  if (!(reply instanceof Failure)) return reply as ResultOf<C["name"]>;
  if (expected?.includes(reply.errno as E)) return reply.errno as E;
  throw callError(call.name, reply.errno, pathsOf(call));
}

type OnPath<T> = <E extends Errno = never>(path: string, ...expected: E[]) => Op<T | NoInfer<E>>;
type OnTwoPaths = <E extends Errno = never>(path: string, to: string, ...expected: E[]) => Op<void | NoInfer<E>>;

export const stat: OnPath<Stat> = (path, ...expected) => make({ name: "stat", path }, expected);
export const lstat: OnPath<Stat> = (path, ...expected) => make({ name: "lstat", path }, expected);
export const readdir: OnPath<readonly string[]> = (path, ...expected) => make({ name: "readdir", path }, expected);
export const readlink: OnPath<string> = (path, ...expected) => make({ name: "readlink", path }, expected);
export const rmdir: OnPath<void> = (path, ...expected) => make({ name: "rmdir", path }, expected);
export const unlink: OnPath<void> = (path, ...expected) => make({ name: "unlink", path }, expected);
export const link: OnTwoPaths = (path, to, ...expected) => make({ name: "link", path, to }, expected);
export const rename: OnTwoPaths = (path, to, ...expected) => make({ name: "rename", path, to }, expected);
export const exchange: OnTwoPaths = (path, to, ...expected) => make({ name: "exchange", path, to }, expected);
export const renameNoReplace: OnTwoPaths = (path, to, ...expected) =>
  make({ name: "renameNoReplace", path, to }, expected);
export const symlink: OnTwoPaths = (text, path, ...expected) => make({ name: "symlink", text, path }, expected);

/** Opens what exists. */
export function open<E extends Errno = never>(
  path: string,
  how: "read" | "write" | "folder",
  ...expected: E[]
): Op<number | NoInfer<E>> {
  return make({ name: "open", path, how, mode: 0 }, expected);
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

export function run<E extends Errno = never>(program: Program, ...expected: E[]): Op<Exit | NoInfer<E>> {
  return make({ name: "run", program }, expected);
}

/** Never fails: the descriptor is gone whatever `close` says, and data that matters was synced before. */
export function* close(fd: number): Op<void> {
  yield { name: "close", fd };
}

export const read = (fd: number, length: number, position: number): Op<Uint8Array> =>
  make({ name: "read", fd, length, position });
export const write = (fd: number, bytes: Uint8Array): Op<number> => make({ name: "write", fd, bytes });
export const ftruncate = (fd: number, size: number): Op<void> => make({ name: "ftruncate", fd, size });
export const fstat = (fd: number): Op<Stat> => make({ name: "fstat", fd });
export const flock = (fd: number, wait: "wait" | "try"): Op<boolean> =>
  make({ name: "flock", fd, wait: wait === "wait" });
export const now = (): Op<number> => make({ name: "now" });
export const monotonic = (): Op<number> => make({ name: "monotonic" });
export const sleep = (ms: number): Op<void> => make({ name: "sleep", ms });
export const random = (): Op<string> => make({ name: "random" });
export const durable = (): Op<boolean> => make({ name: "durable" });

/** What the callback throws is thrown here, unchanged. */
export const invoke = <T>(callback: () => T | Promise<T>): Op<T> => make({ name: "invoke", callback }) as Op<T>;
