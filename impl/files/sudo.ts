/** What root makes in a user's folder goes to that user, whom one run under `sudo` would otherwise shut out. */
import type { Op, Stat } from "../../spec/syscalls.js";
import { dirname } from "../io/builtins.js";
import { bestEffort } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { closing } from "./descriptors.js";

const STICKY = 0o1000;

/** Null unless we are root, and the folder of `path` is one user's. A sticky folder is everybody's. */
function* heirOf(path: string): Op<Stat | null> {
  const folder = yield* sys.stat(dirname(path));
  return folder.uid !== 0 && !(folder.mode & STICKY) && process.geteuid?.() === 0 ? folder : null;
}

function* giveIfEmpty(fd: number, path: string, { uid, gid }: Stat): Op<void> {
  // The user may have put a link to something of root's there since we made ours.
  const [opened, named] = [yield* sys.fstat(fd), yield* sys.lstat(path)];
  if (opened.inode !== named.inode || opened.uid !== 0) return;
  const isEmpty = opened.kind === "folder" ? (yield* sys.readdir(path)).length === 0 : opened.size === 0;
  if (isEmpty && (opened.kind === "folder" || opened.links === 1)) yield* sys.fchown(fd, uid, gid);
}

/** For the empty file that we have just made at `path`. */
export function* giveToFolderOwner(fd: number, path: string): Op<void> {
  const heir = yield* heirOf(path);
  if (heir) yield* giveIfEmpty(fd, path, heir);
}

/** Gives the empty folder that we have just made to the owner of `heir`. */
export function* giveFolder(folder: string, heir: Stat): Op<void> {
  const fd = yield* sys.open(folder, "folder");
  yield* closing(fd, folder, giveIfEmpty(fd, folder, heir));
}

function* giveFolderToHeir(folder: string): Op<void> {
  const heir = yield* heirOf(folder);
  if (heir) yield* giveFolder(folder, heir);
}

/** Makes `folder`, unless it is there, without a sync. False if its parent is missing. */
export function* makeSubfolder(folder: string): Op<boolean> {
  const refusal = yield* sys.mkdir(folder, 0o777, "EEXIST", "ENOENT");
  if (refusal === undefined) yield* bestEffort(giveFolderToHeir(folder));
  return refusal !== "ENOENT";
}
