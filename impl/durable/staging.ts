/**
 * Staging for writers that hold no lock. Each stages under a random name that nobody ever uses again, so anybody may
 * remove that file: its writer, if alive, finds it gone at the rename and stages again. It can never rename another
 * writer's half-written file. So the clean-up need not tell a dead writer from a paused one (FILES-5).
 *
 * A file that is staged again carries a lease in its name, a time until which the clean-up spares it. That only keeps
 * quick writers from starving a slow one: no promise about the file rests on the clock.
 *
 * The clean-up must list the staged files. So in a large folder they go into a subfolder, which lasts while it is used.
 */
import { LEASE_LIMIT_MS } from "../../spec/files/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { basename, dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { bestEffort } from "../sys/errors.js";
import { syncFolder } from "./folders.js";
import { isWithin, listSuffixes } from "./leftovers.js";
import { beside, inside } from "./names.js";
import { exists } from "./read.js";
import { closing } from "./steps.js";

/** About 600 names, which take as long to list as a subfolder takes to make and remove. */
const STAGING_FOLDER_BYTES = 16 * 1024;
/** A folder may have grown since a writer died in it, so listing goes on past the size at which staging stops. */
const LISTED_FOLDER_BYTES = 2 * STAGING_FOLDER_BYTES;
const SUBFOLDER = ".holdfast.staging";
const SUBFOLDER_ATTEMPT_LIMIT = 8;
const STICKY = 0o1000;
const STAGED_SUFFIX = /^tmp-[0-9a-f]{16}(?:-(\d+))?$/;
const OVERFLOW_NAME = /^\.holdfast\.[0-9a-f]{16}$/;

export type Staged = readonly [path: string, fd: number];

/** Steps that each remove one thing which another writer left. They have not begun. */
export type CleanUp = Op<unknown>[];

const subfolderOf = (target: string): string => inside(dirname(target), SUBFOLDER);
/** What we stage in the subfolder is named as if the target were there. */
const twinOf = (target: string): string => inside(subfolderOf(target), basename(target));

/** Whether a write into `folder` stages in the subfolder. */
export const usesSubfolder = (folder: Stat): boolean => !isWithin(folder, STAGING_FOLDER_BYTES);

function* removeUnlessLeased(path: string, until: string | undefined): Op<void> {
  const leftMs = until ? Number(until) - (yield* sys.now()) : 0;
  // A lease that is too long was written before the clock went back.
  if (leftMs <= 0 || leftMs > LEASE_LIMIT_MS) yield* sys.unlink(path, "ENOENT");
}

const removalsAmong = (target: string, suffixes: readonly string[] | null): CleanUp =>
  (suffixes ?? []).flatMap((suffix) => {
    const match = STAGED_SUFFIX.exec(suffix);
    return match ? [removeUnlessLeased(beside(target, suffix), match[1])] : [];
  });

function* unlinkIfFree(fd: number, path: string): Op<void> {
  if (!(yield* sys.flock(fd, "try"))) return;
  const named = yield* sys.lstat(path, "ENOENT");
  // Its writer may have finished since we opened it, and the name may be a live writer's by now.
  if (named !== "ENOENT" && named.inode === (yield* sys.fstat(fd)).inode) yield* sys.unlink(path);
}

/** Release 0.1 locks what it stages. It uses one name again, so it could rename a stranger's file if we removed its own. */
function* removeUnlessLocked(path: string): Op<void> {
  const fd = yield* sys.open(path, "read", "ENOENT", "EACCES");
  if (typeof fd === "number") yield* closing(fd, path, unlinkIfFree(fd, path));
}

/** Release 0.1 stages here while its usual name is taken. */
function* removeOverflow(folder: string): Op<void> {
  for (const name of yield* sys.readdir(folder)) {
    if (OVERFLOW_NAME.test(name)) yield* removeUnlessLocked(inside(folder, name));
  }
  yield* sys.rmdir(folder, "ENOTEMPTY");
}

/** Finds what other writers have staged for `target` by now. `folder` is the target's. */
export function* planCleanUp(target: string, folder: Stat): Op<CleanUp> {
  const suffixes = isWithin(folder, LISTED_FOLDER_BYTES) ? yield* listSuffixes(target) : null;
  if (suffixes?.length === 0 && !usesSubfolder(folder)) return [];
  const steps = removalsAmong(target, suffixes);
  const [locked, overflow] = [beside(target, "tmp"), beside(target, "overflow")];
  if (suffixes?.includes("tmp") ?? (yield* exists(locked))) steps.push(removeUnlessLocked(locked));
  if (suffixes?.includes("overflow") ?? (yield* exists(overflow))) steps.push(removeOverflow(overflow));
  const hasSubfolder = suffixes?.includes("staging") ?? (yield* exists(subfolderOf(target)));
  if (hasSubfolder) steps.push(...removalsAmong(twinOf(target), yield* listSuffixes(twinOf(target))));
  if (hasSubfolder || usesSubfolder(folder)) steps.push(sys.rmdir(subfolderOf(target), "ENOENT", "ENOTEMPTY"));
  return steps;
}

/** It never fails, since the next write repeats it. */
export function* cleanUp(steps: CleanUp): Op<void> {
  for (const step of steps) yield* bestEffort(step);
}

function* planAndCleanUp(target: string): Op<void> {
  yield* cleanUp(yield* planCleanUp(target, yield* sys.stat(dirname(target))));
}

/** The clean-up of a write, for a caller that has nothing to write. */
export const cleanUpStaged = (target: string): Op<void> => bestEffort(planAndCleanUp(target));

/** Null if the subfolder is another user's, or a clean-up removed it while it was still empty. */
function* createInSubfolder(target: string, folder: Stat, suffix: string, mode: number): Op<Staged | null> {
  if ((yield* sys.mkdir(subfolderOf(target), 0o777, "EEXIST", "EPERM")) && folder.mode & STICKY) {
    // In a folder such as /tmp, a stranger who made the subfolder could put their own file in place of ours.
    const found = yield* sys.lstat(subfolderOf(target), "ENOENT");
    if (found === "ENOENT" || found.uid !== process.geteuid?.()) return null;
  }
  const path = beside(twinOf(target), suffix);
  const fd = yield* sys.create(path, "create-new", mode, "ENOENT", "EACCES", "ENOTDIR", "EPERM");
  return typeof fd === "number" ? [path, fd] : null;
}

/** Makes a new, empty file on the filesystem of `target`, without waiting for any other writer. */
export function* createStaged(target: string, folder: Stat, mode: number, leaseUntil?: number): Op<Staged> {
  const suffix = `tmp-${yield* sys.random()}${leaseUntil ? `-${Math.ceil(leaseUntil)}` : ""}`;
  for (let attempt = 0; usesSubfolder(folder) && attempt < SUBFOLDER_ATTEMPT_LIMIT; attempt++) {
    const staged = yield* createInSubfolder(target, folder, suffix, mode);
    if (staged) return staged;
  }
  const path = beside(target, suffix);
  return [path, yield* sys.create(path, "create-new", mode)];
}

/** DISK-5: otherwise a power cut could leave a file that we moved out of the subfolder under its staged name too. */
export const syncSubfolder = (target: string): Op<void> =>
  syncFolder(subfolderOf(target), "ENOENT", "EACCES", "EPERM", "ENOTDIR");
