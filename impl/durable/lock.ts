import type { Op } from "../../spec/syscalls.js";
import { dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { bestEffort, busyError, naming } from "../sys/errors.js";
import { makeFolder } from "./folders.js";
import { beside } from "./names.js";
import { resolveTarget, type Target } from "./read.js";
import { closing } from "./steps.js";

const MOVE_LIMIT = 10;

/** The lock file that guards `target`. It is never unlinked, since that would admit a second holder. */
export const lockPathOf = (target: string): string => beside(target, "lock");

/** Whoever may write in the folder must be able to open the lock file, whoever made it and under whatever umask. */
function* shareWithFolderWriters(fd: number, folder: string): Op<void> {
  const { uid, gid, mode } = yield* sys.stat(folder);
  const lock = yield* sys.fstat(fd);
  const readers = (mode & 0o022) << 1;
  if ((lock.mode & readers) !== readers) yield* sys.fchmod(fd, lock.mode | readers, "EPERM");
  if (lock.uid === 0 && uid !== 0) yield* sys.fchown(fd, uid, gid);
  else if (mode & 0o020 && lock.gid !== gid && !(lock.mode & 0o004)) yield* sys.fchown(fd, lock.uid, gid);
}

/** Opens a lock file, making it and its folders if need be. Once it exists, its folder is durable. */
export function* openLock(lockPath: string, folderMode?: number): Op<number> {
  const existing = yield* sys.open(lockPath, "read", "ENOENT");
  if (existing !== "ENOENT") return existing;
  yield* makeFolder(dirname(lockPath), folderMode);
  const created = yield* sys.create(lockPath, "create-new", 0o666, "EEXIST");
  if (created === "EEXIST") return yield* sys.open(lockPath, "read");
  yield* bestEffort(shareWithFolderWriters(created, dirname(lockPath)));
  return created;
}

function* lockThen<T>(fd: number, path: string, body: Op<T>): Op<T> {
  if (!(yield* sys.flock(fd, "wait"))) throw busyError(path);
  return yield* body;
}

/** FILES-4: runs `body` holding the lock on `fd`, then closes `fd`. Errors name `path`. */
export function holding<T>(fd: number, path: string, body: Op<T>): Op<T> {
  return closing(fd, path, lockThen(fd, path, body));
}

/**
 * Runs `body` holding the lock that guards `target`, a path whose links have been followed.
 *
 * @throws `HoldfastError` with the code `busy` if the lock is still held at the deadline.
 * @example
 * ```ts
 * yield* locked(path, increment(path));
 * ```
 * @see [The checker](../../docs/checker.md)
 */
export function* locked<T>(target: string, body: Op<T>): Op<T> {
  return yield* holding(yield* openLock(lockPathOf(target)), target, body);
}

/**
 * Runs `body` holding the lock of the file that `path` stands for. The links are followed again under the lock, since
 * the file may have become a link while we waited. `check` can refuse a target before a lock file is made beside it.
 */
export function* lockedTarget<T>(
  path: string,
  body: (target: Target) => Op<T>,
  check?: (target: Target) => void,
): Op<T> {
  let target = yield* resolveTarget(path);
  for (let attempt = 0; attempt < MOVE_LIMIT; attempt++) {
    check?.(target);
    const lockedPath = target.path;
    // Not `locked`: each call of `body` passes through every generator above it, and that would add four.
    const fd = yield* acquire(lockedPath);
    try {
      target = yield* resolveTarget(path);
      if (target.path === lockedPath) return yield* body(target);
    } catch (error) {
      throw naming(lockedPath, error);
    } finally {
      yield* sys.close(fd);
    }
  }
  throw busyError(path);
}

/** Takes the lock that guards `target`, and returns the descriptor whose closing releases it. */
export function* acquire(target: string): Op<number> {
  const fd = yield* openLock(lockPathOf(target));
  try {
    if (yield* sys.flock(fd, "wait")) return fd;
    throw busyError(target);
  } catch (error) {
    yield* sys.close(fd);
    throw naming(target, error);
  }
}

function* isTaken(fd: number): Op<boolean> {
  return !(yield* sys.flock(fd, "try"));
}

/** Whether anyone holds the lock that guards `target`. It creates nothing, and holds a free lock for an instant. */
export function* isLocked(target: string): Op<boolean> {
  const fd = yield* sys.open(lockPathOf(target), "read", "ENOENT", "ENOTDIR");
  return typeof fd === "number" && (yield* closing(fd, target, isTaken(fd)));
}
