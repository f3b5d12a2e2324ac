/** Reads sets: a bundle and its companions. */
import { FILE_LIMIT_BYTES, SET_NAMES, type SetName } from "../../spec/gate/terms.js";
import type { Op } from "../../spec/syscalls.js";
import { closing } from "../files/descriptors.js";
import { inside } from "../files/names.js";
import { readFile, type FileContent } from "../files/read.js";
import { HoldfastError } from "../io/errors.js";
import * as sys from "../io/sys.js";

const ATTEMPT_LIMIT = 100;

export type FileSet = Map<SetName, FileContent>;

/** Those of `names` that exist in `folder`. */
export function* readSet(folder: string, names: readonly SetName[]): Op<FileSet> {
  const set: FileSet = new Map();
  for (const name of names) {
    const content = yield* readFile(inside(folder, name), FILE_LIMIT_BYTES);
    if (content) set.set(name, content);
  }
  return set;
}

function* readIfStill(fd: number, folder: string, names: readonly SetName[]): Op<FileSet | null> {
  const set = yield* readSet(folder, names);
  // The descriptor keeps the inode from being used again, and a folder that was exchanged away never comes back.
  const named = yield* sys.stat(folder, "ENOENT");
  return named !== "ENOENT" && named.inode === (yield* sys.fstat(fd)).inode ? set : null;
}

/** GATE-4: the files of one publish, never some of two. Null if there is no such folder. It takes no lock. */
export function* readDelivered(folder: string, names: readonly SetName[] = SET_NAMES): Op<FileSet | null> {
  for (let attempt = 0; attempt < ATTEMPT_LIMIT; attempt++) {
    const fd = yield* sys.open(folder, "folder", "ENOENT", "ENOTDIR");
    if (typeof fd !== "number") return null;
    const set = yield* closing(fd, folder, readIfStill(fd, folder, names));
    if (set) return set;
  }
  throw new HoldfastError("busy", `${folder} keeps being published: try again`, { path: folder });
}
