import type { Op, Stat } from "../../spec/syscalls.js";
import { dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { bestEffort, busyError, naming } from "../sys/errors.js";
import { keptAttributes, setAccess, type Attributes } from "./attributes.js";
import { isUsersOwn, makeFolder, STICKY } from "./folders.js";
import { beside } from "./names.js";
import { isTrusted, openOwn, resolveTarget, strangerError, type Target } from "./own.js";
import { closing } from "./steps.js";

const MOVE_LIMIT = 10;
const GROUP_READS = 0o040;
const OTHERS_READ = 0o004;
const ALL_READ = GROUP_READS | OTHERS_READ;

/** The lock file that guards `target`. It is never unlinked, since that would admit a second holder (FILES-4). */
export const lockPathOf = (target: string): string => beside(target, "lock");

/** The file that a lock guards, with the mode that the holder is about to give it. */
export interface Guarded extends Target {
  readonly mode?: number | undefined;
}

/**
 * Whoever can open a lock file can hold the lock. So that is for those who may write in its folder, under whatever
 * umask it was made, and for those who may read what it guards (FILES-10). `usual` stands for a file that is not there.
 */
function accessTo(folder: Stat, guarded: Guarded | undefined, usual: number): Attributes & { mode: number } {
  const [target, mode] = [guarded?.stat, guarded?.mode ?? guarded?.stat?.mode];
  // The folder's write bits, as read bits. In a sticky folder they give no power over a file that is there.
  const writers = folder.mode & STICKY && mode !== undefined ? 0 : (folder.mode & 0o022) << 1;
  // A file has one group: the folder's if that may write, and then the target's readers count only if it is theirs too.
  const gid = writers & GROUP_READS ? folder.gid : target?.gid;
  const group = gid === target?.gid ? GROUP_READS : 0;
  const readers = mode === undefined ? usual & ALL_READ : mode & OTHERS_READ ? ALL_READ : mode & group;
  return { mode: 0o600 | writers | readers, gid, uid: isUsersOwn(folder) ? folder.uid : target?.uid };
}

/** Gives a lock file the access that it should have today, if it is ours to change. */
function* fit(fd: number, lock: Stat, folder: Stat, guarded: Guarded | undefined, isNew: boolean): Op<void> {
  const user = yield* sys.user();
  // With a second name or a content it is some other file, which a user has put there for root to give away.
  if ((user !== lock.uid && user !== 0) || lock.links !== 1 || lock.size > 0) return;
  const { mode, uid = lock.uid, gid = lock.gid } = accessTo(folder, guarded, lock.mode);
  const owner = { uid: lock.uid === 0 ? uid : lock.uid, gid: mode & OTHERS_READ ? lock.gid : gid };
  const { acl } = isNew && guarded?.stat ? yield* keptAttributes(guarded.path, guarded.stat) : {};
  const fitted = yield* setAccess(fd, lock, { ...owner, mode, acl: acl ?? undefined });
  if (fitted !== undefined && fitted !== lock.mode) yield* sys.fchmod(fd, fitted, "EPERM");
}

function* vet(fd: number, lockPath: string, guarded: Guarded | undefined, isNew: boolean): Op<void> {
  const [lock, folder] = [yield* sys.fstat(fd), yield* sys.stat(dirname(lockPath))];
  // In a sticky folder, its owner could remove it while we hold it.
  if (guarded?.stat && folder.mode & STICKY && !(yield* isTrusted(lock, folder, guarded.stat))) {
    throw strangerError(lockPath, lock);
  }
  yield* bestEffort(fit(fd, lock, folder, guarded, isNew));
}

function* createLock(lockPath: string, guarded: Guarded | undefined, folderMode?: number): Op<number | "EEXIST"> {
  yield* makeFolder(dirname(lockPath), folderMode);
  const { mode } = accessTo(yield* sys.stat(dirname(lockPath)), guarded, 0o644);
  return yield* sys.create(lockPath, "create-new", mode, "EEXIST");
}

/** Opens a lock file, making it and its folders if need be. Once it exists, its folder is durable. */
export function* openLock(lockPath: string, folderMode?: number, guarded?: Guarded): Op<number> {
  const existing = yield* openOwn(lockPath, "read", 0, "ENOENT");
  const opened = existing === "ENOENT" ? yield* createLock(lockPath, guarded, folderMode) : existing;
  const fd = opened === "EEXIST" ? yield* openOwn(lockPath, "read", 0) : opened;
  try {
    if (yield* sys.can("permissions")) yield* vet(fd, lockPath, guarded, existing === "ENOENT");
    return fd;
  } catch (error) {
    yield* sys.close(fd);
    throw naming(lockPath, error);
  }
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
 * @throws `HoldfastError`
 * - `busy` if the lock is still held at the deadline.
 * - `untrusted`, `unsupported` or `io`.
 *
 * What `body` throws passes through.
 * @example
 * ```ts
 * yield* locked(path, increment(path));
 * ```
 * @see [The checker](../../docs/checker.md)
 */
export function* locked<T>(target: string, body: Op<T>): Op<T> {
  const stat = yield* sys.lstat(target, "ENOENT");
  const fd = yield* acquire({ path: target, stat: stat === "ENOENT" ? null : stat });
  return yield* closing(fd, target, body);
}

/**
 * Runs `body` holding the lock of the file that `path` stands for. The links are followed again under the lock, since
 * the file may have become a link while we waited. `check` can refuse a target before a lock file is made beside it,
 * and `mode` is the one that `body` will give it.
 */
export function* lockedTarget<T>(
  path: string,
  body: (target: Target) => Op<T>,
  check?: (target: Target) => Op<void>,
  mode?: number,
): Op<T> {
  let target = yield* resolveTarget(path);
  for (let attempt = 0; attempt < MOVE_LIMIT; attempt++) {
    if (check) yield* check(target);
    const lockedPath = target.path;
    // Not `locked`: each call of `body` passes through every generator above it, and that would add four.
    const fd = yield* acquire({ ...target, mode });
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

/**
 * FILES-4: takes the lock of a file, and returns the descriptor whose closing releases it. The kernel closes a dead
 * holder's (FILES-7).
 */
export function* acquire(guarded: Guarded): Op<number> {
  const target = guarded.path;
  return yield* lockOrClose(yield* openLock(lockPathOf(target), undefined, guarded), target);
}

/** Returns `fd`, locked. Errors name `target`. */
export function* lockOrClose(fd: number, target: string): Op<number> {
  try {
    if (yield* sys.flock(fd, "wait")) return fd;
    throw busyError(target);
  } catch (error) {
    yield* sys.close(fd);
    throw naming(target, error);
  }
}

/** Whether anyone holds the lock that guards `target`. It creates nothing, and keeps nobody from the lock (FILES-12). */
export function* isLocked(target: string): Op<boolean> {
  const fd = yield* openOwn(lockPathOf(target), "read", 0, "ENOENT", "ENOTDIR");
  return typeof fd === "number" && (yield* closing(fd, target, sys.isLocked(fd)));
}
