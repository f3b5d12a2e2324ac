/**
 * Staging for writers that hold no lock. Each stages under a random name that nobody ever uses again, so anybody may
 * remove that file: its writer, if alive, finds it gone at the rename and stages again. It can never rename another
 * writer's half-written file. So the clean-up need not tell a dead writer from a paused one (FILES-5).
 *
 * A file that is staged again carries a lease in its name, a time until which the clean-up spares it. That only keeps
 * quick writers from starving a slow one: no promise about the file rests on the clock.
 *
 * The clean-up must list the staged files. So in a large folder they go into a subfolder, `overflow`.
 */
import { LEASE_LIMIT_MS } from "../../spec/files/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { dirname } from "../io/builtins.js";
import { bestEffort } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { closing } from "./descriptors.js";
import { syncFolder } from "./folders.js";
import { isWithin, listSuffixes, SMALL_FOLDER_BYTES } from "./leftovers.js";
import { beside, inside } from "./names.js";
import { exists } from "./read.js";

/** A folder may have grown since a writer died in it, so listing goes on well past the size at which staging stops. */
const LISTED_FOLDER_BYTES = 4 * SMALL_FOLDER_BYTES;
const OVERFLOW_ATTEMPT_LIMIT = 8;
const STICKY = 0o1000;
const STAGED_NAME = /(?:^|\.)tmp-[0-9a-f]{16}(?:-(\d+))?$/;
/** Release 0.1 staged under `tmp`, or under such a name in `overflow`, and locked the file. */
const LOCKED_NAME = /^\.holdfast\.[0-9a-f]{16}$/;

/** What other writers had staged for a target at one moment. */
export interface Leftovers {
  readonly staged: readonly string[];
  readonly locked: readonly string[];
  readonly hasOverflow: boolean;
}

export interface Staged {
  readonly path: string;
  readonly fd: number;
}

const overflowOf = (target: string): string => beside(target, "overflow");

/** `folder` is the target's. */
export function* findLeftovers(target: string, folder: Stat): Op<Leftovers> {
  const suffixes = isWithin(folder, LISTED_FOLDER_BYTES) ? yield* listSuffixes(target) : null;
  const staged = (suffixes ?? []).filter((suffix) => STAGED_NAME.test(suffix)).map((suffix) => beside(target, suffix));
  const locked = (suffixes?.includes("tmp") ?? (yield* exists(beside(target, "tmp")))) ? [beside(target, "tmp")] : [];
  const overflow = suffixes?.includes("overflow") === false ? "ENOENT" : yield* sys.lstat(overflowOf(target), "ENOENT");
  if (overflow === "ENOENT" || overflow.kind !== "folder") return { staged, locked, hasOverflow: false };
  const names = yield* sys.readdir(overflowOf(target), "ENOENT", "EACCES", "EPERM");
  for (const name of typeof names === "string" ? [] : names) {
    if (STAGED_NAME.test(name)) staged.push(inside(overflowOf(target), name));
    else if (LOCKED_NAME.test(name)) locked.push(inside(overflowOf(target), name));
  }
  return { staged, locked, hasOverflow: true };
}

function* removeUnlessLeased(path: string): Op<void> {
  const until = STAGED_NAME.exec(path)?.[1];
  const leftMs = until === undefined ? 0 : Number(until) - (yield* sys.now());
  // A lease that is too long was written before the clock went back.
  if (leftMs <= 0 || leftMs > LEASE_LIMIT_MS) yield* sys.unlink(path, "ENOENT");
}

function* unlinkIfFree(fd: number, path: string): Op<void> {
  if (!(yield* sys.flock(fd, "try"))) return;
  const named = yield* sys.lstat(path, "ENOENT");
  // Its writer may have finished since we opened it, and the name may be a live writer's by now.
  if (named !== "ENOENT" && named.inode === (yield* sys.fstat(fd)).inode) yield* sys.unlink(path);
}

/** The name `tmp` is used again, so its writer could rename a stranger's file if we removed its own. */
function* removeUnlessLocked(path: string): Op<void> {
  const fd = yield* sys.open(path, "read", "ENOENT", "EACCES");
  if (typeof fd === "number") yield* closing(fd, path, unlinkIfFree(fd, path));
}

/** Removes `leftovers`, and then the subfolder if that leaves it empty. It never fails. */
export function* removeLeftovers(target: string, { staged, locked, hasOverflow }: Leftovers): Op<void> {
  for (const path of staged) yield* bestEffort(removeUnlessLeased(path));
  for (const path of locked) yield* bestEffort(removeUnlessLocked(path));
  if (hasOverflow) yield* bestEffort(sys.rmdir(overflowOf(target), "ENOENT", "ENOTEMPTY"));
}

function* findAndRemove(target: string): Op<void> {
  yield* removeLeftovers(target, yield* findLeftovers(target, yield* sys.stat(dirname(target))));
}

/** The clean-up of a write, for a caller that has nothing to write. */
export const cleanUpStaged = (target: string): Op<void> => bestEffort(findAndRemove(target));

/** Null if the subfolder is another user's, or a clean-up removed it while it was still empty. */
function* createInOverflow(target: string, folder: Stat, suffix: string, mode: number): Op<Staged | null> {
  const overflow = overflowOf(target);
  // In a folder such as /tmp, a stranger who made the subfolder could put their own file in place of ours.
  if ((yield* sys.mkdir(overflow, 0o777, "EEXIST", "EPERM")) && folder.mode & STICKY) return null;
  const path = inside(overflow, `.holdfast.${suffix}`);
  const fd = yield* sys.create(path, "create-new", mode, "ENOENT", "EACCES", "ENOTDIR", "EPERM");
  return typeof fd === "number" ? { path, fd } : null;
}

/** Whether a write into `folder` stages in the subfolder. */
export const overflows = (folder: Stat): boolean => !isWithin(folder, SMALL_FOLDER_BYTES);

/** Makes a new, empty file on the filesystem of `target`, without waiting for any other writer. */
export function* createStaged(target: string, folder: Stat, mode: number, leaseUntil: number | null): Op<Staged> {
  const suffix = `tmp-${yield* sys.random()}${leaseUntil === null ? "" : `-${leaseUntil}`}`;
  for (let attempt = 0; overflows(folder) && attempt < OVERFLOW_ATTEMPT_LIMIT; attempt++) {
    const staged = yield* createInOverflow(target, folder, suffix, mode);
    if (staged) return staged;
  }
  const path = beside(target, suffix);
  return { path, fd: yield* sys.create(path, "create-new", mode) };
}

/** DISK-5: otherwise a power cut could leave a file that we moved out of the subfolder under its staged name too. */
export const syncOverflow = (target: string): Op<void> => syncFolder(overflowOf(target), "ENOENT", "EACCES", "EPERM");
