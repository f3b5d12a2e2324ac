/**
 * Staging for writers that hold no lock on their target. A writer locks its own staged file, so the kernel tells a
 * dead writer's file from a paused one's. Only the holder of that lock may rename or unlink the file's name.
 *
 * The usual name is fixed per target, and rivals go to an overflow folder, so a sweep never lists the user's folder.
 */
import type { Op, Stat } from "../../spec/syscalls.js";
import { bestEffort, HoldfastError, naming } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { closing } from "./descriptors.js";
import { beside, inside } from "./names.js";

const ATTEMPT_LIMIT = 100;
const OVERFLOW_NAME = /^\.holdfast\.[0-9a-f]{16}$/;

export interface Staged {
  readonly path: string;
  /** Holds the lock. Close it only once the name is renamed or unlinked. */
  readonly fd: number;
  readonly stat: Stat;
}

/** Creates and locks `path`. Null if the name is taken, or a sweep got to the file before we locked it. */
function* createLocked(path: string, mode: number, ...expected: "ENOENT"[]): Op<Staged | null> {
  const fd = yield* sys.create(path, "create-new", mode, "EEXIST", ...expected);
  if (typeof fd !== "number") return null;
  let staged: Staged | null = null;
  try {
    if (!(yield* sys.flock(fd, "try"))) return null;
    const stat = yield* sys.fstat(fd);
    if (stat.links > 0) staged = { path, fd, stat };
    return staged;
  } catch (error) {
    throw naming(path, error);
  } finally {
    if (staged === null) yield* sys.close(fd);
  }
}

function* unlinkIfFree(fd: number, path: string): Op<void> {
  if (!(yield* sys.flock(fd, "try"))) return;
  const named = yield* sys.lstat(path, "ENOENT");
  // Its writer may have finished since we opened it, and the name may be a live writer's by now.
  if (named !== "ENOENT" && named.inode === (yield* sys.fstat(fd)).inode) yield* sys.unlink(path);
}

function* cleanUpFile(path: string): Op<void> {
  const fd = yield* sys.open(path, "read", "ENOENT", "EACCES");
  if (typeof fd === "number") yield* closing(fd, path, unlinkIfFree(fd, path));
}

/** FILES-5: removes what dead writers left in the overflow folder of `target`, and the folder once it is empty. */
export function* cleanUpOverflow(target: string): Op<void> {
  const folder = beside(target, "overflow");
  if ((yield* sys.lstat(folder, "ENOENT")) === "ENOENT") return;
  for (const name of yield* sys.readdir(folder)) {
    if (OVERFLOW_NAME.test(name)) yield* cleanUpFile(inside(folder, name));
  }
  yield* sys.rmdir(folder, "ENOTEMPTY");
}

/** Removes what a dead writer staged for `target` under the usual name. */
export const cleanUpStaged = (target: string): Op<void> => bestEffort(cleanUpFile(beside(target, "tmp")));

/** Gives us a new, empty, locked file on the filesystem of `target`, without waiting for any other writer. */
export function* openStaged(target: string, mode: number): Op<Staged> {
  const usual = beside(target, "tmp");
  let staged = yield* createLocked(usual, mode);
  if (staged !== null) return staged;
  yield* cleanUpStaged(target);
  staged = yield* createLocked(usual, mode);

  const folder = beside(target, "overflow");
  for (let attempt = 0; staged === null && attempt < ATTEMPT_LIMIT; attempt++) {
    yield* sys.mkdir(folder, 0o777, "EEXIST");
    // ENOENT: a rival's sweep removed the folder while it was still empty.
    staged = yield* createLocked(inside(folder, `.holdfast.${yield* sys.random()}`), mode, "ENOENT");
  }
  if (staged !== null) return staged;
  throw new HoldfastError("busy", `${target}: other writers kept removing ${folder}`, { path: target });
}
