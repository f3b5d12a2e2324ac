import { dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { bestEffort, HoldfastError } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { closing } from "./descriptors.js";
import { makeFolder } from "./folders.js";
import { beside } from "./names.js";

/** The lock file that guards `target`. It is never unlinked, since that would admit a second holder. */
export const lockPathOf = (target: string): string => beside(target, "lock");

export function busyError(path: string): HoldfastError {
  return new HoldfastError("busy", `${path} is locked by a running process: try again, or wait longer`, { path });
}

/** Otherwise a lock file that root made under a strict umask would shut out the user whose folder it is. */
function* giveToFolderOwner(fd: number, folder: string): Op<void> {
  const { uid, gid } = yield* sys.stat(folder);
  if ((yield* sys.fstat(fd)).uid === 0 && uid !== 0) yield* sys.fchown(fd, uid, gid);
}

/** Opens a lock file, making it and its folders if need be. Once it exists, its folder is durable. */
export function* openLock(lockPath: string, folderMode?: number): Op<number> {
  const existing = yield* sys.open(lockPath, "read", "ENOENT");
  if (existing !== "ENOENT") return existing;
  yield* makeFolder(dirname(lockPath), folderMode);
  const created = yield* sys.create(lockPath, "create-new", 0o666, "EEXIST");
  if (created === "EEXIST") return yield* sys.open(lockPath, "read");
  yield* bestEffort(giveToFolderOwner(created, dirname(lockPath)));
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

/** Runs `body` holding the lock that guards `target`, a path whose links have been followed. */
export function* locked<T>(target: string, body: Op<T>): Op<T> {
  return yield* holding(yield* openLock(lockPathOf(target)), target, body);
}
