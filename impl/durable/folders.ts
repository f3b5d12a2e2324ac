/** Makes and syncs folders. What root makes in a user's folder goes to that user, whom one `sudo` would else shut out. */
import type { Errno, Op, Stat } from "../../spec/syscalls.js";
import { dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { bestEffort, DENIED } from "../sys/errors.js";
import { closing } from "./steps.js";

/**
 * Makes the entries of `folder` survive a power cut. An open that fails with one of `expected` syncs nothing.
 *
 * @throws `HoldfastError`
 * - `io` if the folder cannot be opened or synced.
 * - `unsupported`.
 * @example
 * ```ts
 * yield* syncFolder(dirname(path));
 * ```
 * @see [The checker](../../docs/checker.md)
 */
export function* syncFolder(folder: string, ...expected: Errno[]): Op<void> {
  if (!(yield* sys.durable())) return;
  const fd = yield* sys.open(folder, "folder", ...expected);
  if (typeof fd === "number") yield* closing(fd, folder, syncOpenFolder(fd));
}

export function* syncOpenFolder(fd: number): Op<void> {
  // EINVAL: this filesystem keeps no folder state that could be synced.
  yield* sys.fsync(fd, "EINVAL");
}

/**
 * Makes `folder` and its missing parents, durably. Call it before putting the first file there, even if the folder
 * exists: whoever made it may have been killed before the sync.
 */
export function* makeFolder(folder: string, mode = 0o777): Op<void> {
  yield* makeFolderFor(folder, mode);
}

/** Returns whose the folder is: the owner that it had, or else that of the nearest folder above it. */
function* makeFolderFor(folder: string, mode: number): Op<Stat> {
  let owner = yield* sys.stat(folder, ...(dirname(folder) === folder ? [] : (["ENOENT"] as const)));
  if (owner === "ENOENT") {
    owner = yield* makeFolderFor(dirname(folder), mode);
    const made = (yield* sys.mkdir(folder, mode, "EEXIST")) === undefined;
    if (made && isUsersOwn(owner) && (yield* sys.user()) === 0) yield* bestEffort(giveAway(folder, owner));
  }
  // Otherwise a power cut could drop the folder with all that is later synced inside it.
  // A parent that we may not even open is not one that we add folders to.
  yield* syncFolder(dirname(folder), ...DENIED);
  return owner;
}

/** Otherwise a first run under `sudo` would leave folders in a user's home that the user cannot write. */
function* giveAway(folder: string, { uid, gid }: Stat): Op<void> {
  function* chownIfOurs(fd: number): Op<void> {
    // The user may have put a link or another folder there since we made ours.
    const [opened, named] = [yield* sys.fstat(fd), yield* sys.lstat(folder)];
    if (opened.inode === named.inode && (yield* sys.readdir(folder)).length === 0) yield* sys.fchown(fd, uid, gid);
  }
  const fd = yield* sys.open(folder, "folder");
  yield* closing(fd, folder, chownIfOurs(fd));
}

export const STICKY = 0o1000;

/** Whether a folder is that of one user other than root. A sticky one, such as `/tmp`, is everybody's. */
export const isUsersOwn = ({ uid, mode }: Stat): boolean => uid !== 0 && !(mode & STICKY);

/** Null unless we are root, and `path` lies in a user's own folder. */
function* heirOf(path: string): Op<Stat | null> {
  const folder = yield* sys.stat(dirname(path));
  return isUsersOwn(folder) && (yield* sys.user()) === 0 ? folder : null;
}

/** Opens our new, empty log at `path` to the team that may write in its folder, whatever the umask. */
export function* shareWithTeam(fd: number, path: string, log: Stat): Op<void> {
  const { mode, gid } = yield* sys.stat(dirname(path));
  const isOurs = log.uid === (yield* sys.user()) && log.links === 1;
  if (!isOurs || (mode & (STICKY | 0o020)) !== 0o020 || !(yield* sys.can("permissions"))) return;
  if (log.gid !== gid) yield* sys.fchown(fd, log.uid, gid);
  yield* sys.fchmod(fd, log.mode | 0o060 | (mode & 0o002 ? 0o006 : 0));
}

/** For the empty file that we have just made at `path`. */
export function* giveToFolderOwner(fd: number, path: string): Op<void> {
  const heir = yield* heirOf(path);
  if (heir === null) return;
  // The user may have put a link to some file of root's there.
  const [opened, named] = [yield* sys.fstat(fd), yield* sys.lstat(path)];
  if (opened.inode === named.inode && opened.uid === 0 && opened.links === 1) yield* sys.fchown(fd, heir.uid, heir.gid);
}
