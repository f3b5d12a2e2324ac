import { dirname } from "node:path";
import type { Errno, Op } from "../../spec/syscalls.js";
import * as sys from "../io/sys.js";
import { closing } from "./descriptors.js";

/** Makes the entries of `folder` survive a power cut. An open that fails with one of `expected` syncs nothing. */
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
  if ((yield* sys.stat(folder, "ENOENT")) === "ENOENT") {
    yield* makeFolder(dirname(folder), mode);
    yield* sys.mkdir(folder, mode, "EEXIST");
  }
  // Otherwise a power cut could drop the folder with all that is later synced inside it.
  // EACCES: a parent that we may not even list is not one that we add folders to.
  yield* syncFolder(dirname(folder), "EACCES");
}
