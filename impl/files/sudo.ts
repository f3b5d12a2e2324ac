/** What root makes in a user's folder goes to that user, whom one run under `sudo` would otherwise shut out. */
import type { Op, Stat } from "../../spec/syscalls.js";
import { dirname } from "../io/builtins.js";
import { bestEffort } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { giveAway } from "./folders.js";

export const STICKY = 0o1000;

/** Whether a folder is that of one user other than root. A sticky one, such as `/tmp`, is everybody's. */
export const isUsersOwn = ({ uid, mode }: Stat): boolean => uid !== 0 && !(mode & STICKY);

/** Null unless we are root, and `path` lies in a user's own folder. */
function* heirOf(path: string): Op<Stat | null> {
  const folder = yield* sys.stat(dirname(path));
  return isUsersOwn(folder) && process.geteuid?.() === 0 ? folder : null;
}

/** For the empty file that we have just made at `path`. */
export function* giveToFolderOwner(fd: number, path: string): Op<void> {
  const heir = yield* heirOf(path);
  if (heir === null) return;
  // The user may have put a link to some file of root's there.
  const [opened, named] = [yield* sys.fstat(fd), yield* sys.lstat(path)];
  if (opened.inode === named.inode && opened.uid === 0 && opened.links === 1) yield* sys.fchown(fd, heir.uid, heir.gid);
}

function* giveFolder(folder: string): Op<void> {
  const heir = yield* heirOf(folder);
  if (heir) yield* giveAway(folder, heir);
}

/** Makes `folder`, unless it is there, without a sync. False if its parent is missing. */
export function* makeSubfolder(folder: string): Op<boolean> {
  const refusal = yield* sys.mkdir(folder, 0o777, "EEXIST", "ENOENT");
  if (refusal === undefined) yield* bestEffort(giveFolder(folder));
  return refusal !== "ENOENT";
}
