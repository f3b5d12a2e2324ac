/**
 * Staging for writers that hold no lock. Each stages under a random name that nobody ever uses again, so anybody may
 * remove that file: its writer, if alive, finds it gone at the rename and stages again. It can never rename another
 * writer's half-written file. So the clean-up need not tell a dead writer from a paused one (FILES-5).
 *
 * A name may end in a lease, a time until which the clean-up spares the file. That only keeps quick writers from
 * starving a slow one: no promise about the file rests on the clock. A file whose name has none, or has it
 * after `+` in place of `-`, is *announced*: it may be renamed into place at any moment, so an update removes it before
 * its own commit.
 *
 * Both must list the staged files. So in a large folder they go into a subfolder, which lasts while it is used.
 */
import { LEASE_LIMIT_MS } from "../../spec/files/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { basename, dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { bestEffort, DENIED } from "../sys/errors.js";
import { STICKY, syncFolder } from "./folders.js";
import { isWithin, listSuffixes, type Age } from "./leftovers.js";
import { beside, inside } from "./names.js";
import { inOwnFolder, makeOwnFolder, removeOwn, unlessForeign } from "./own.js";

/** About 600 names, which take as long to list as a subfolder takes to make and remove. */
const STAGING_FOLDER_BYTES = 16 * 1024;
/** A folder may have grown since a writer staged in it, so listing goes on past the size at which staging stops. */
const LISTED_FOLDER_BYTES = 2 * STAGING_FOLDER_BYTES;
const SUBFOLDER = ".holdfast.staging";
const SUBFOLDER_ATTEMPT_LIMIT = 8;
const STAGED_SUFFIX = /^tmp-[0-9a-f]{16}([-+]\d+)?$/;
/** What a killed writer of an earlier version may have left. */
const FORMER_SUFFIXES = ["tmp", "overflow"];

export interface Staged {
  readonly path: string;
  readonly fd: number;
  /** Its name once it is announced, which may be `path`. */
  readonly announced: string;
  /** Whether it lies in the subfolder, and whoever may update the target can remove it from there. */
  readonly isSeenBelow: boolean;
}

/** Steps that each remove one thing which another writer left. They have not begun. */
export type CleanUp = Op<unknown>[];

const subfolderOf = (target: string): string => inside(dirname(target), SUBFOLDER);
/** What we stage in the subfolder is named as if the target were there. */
const twinOf = (target: string): string => inside(subfolderOf(target), basename(target));

/** Whether a write into `folder` stages in the subfolder. */
export const usesSubfolder = (folder: Stat): boolean => !isWithin(folder, STAGING_FOLDER_BYTES);

const inSubfolder = <T>(target: string, otherwise: T, body: () => Op<T>): Op<T> =>
  unlessForeign(otherwise, inOwnFolder(subfolderOf(target), otherwise, body));

interface Found {
  /** The suffixes beside the target, and in the subfolder. The second is null if there is none that we can use. */
  readonly here: readonly string[];
  readonly below: readonly string[] | null;
}

function* findStaged(target: string, folder: Stat, age: Age): Op<Found> {
  const here = isWithin(folder, LISTED_FOLDER_BYTES) ? yield* listSuffixes(target, age) : null;
  const mayHaveSubfolder = here?.includes("staging") ?? true;
  const below = mayHaveSubfolder ? yield* inSubfolder(target, null, () => listSuffixes(twinOf(target))) : null;
  return { here: here ?? [], below };
}

/** Calls `remove` for each staged file among those found, with the sign and time of its lease if it has one. */
function removals(target: string, found: Found, remove: (path: string, until?: string) => Op<unknown>): CleanUp {
  const among = (path: string, suffixes: readonly string[]): CleanUp =>
    suffixes.flatMap((suffix) => {
      const match = STAGED_SUFFIX.exec(suffix);
      return match ? [remove(beside(path, suffix), match[1])] : [];
    });
  const below = among(twinOf(target), found.below ?? []).map((step) => inSubfolder(target, undefined, () => step));
  return [...among(target, found.here), ...below];
}

/** FILES-5: a writer that is alive after all stages again. */
function* removeUnlessLeased(path: string, until?: string): Op<void> {
  const leftMs = Number(until?.slice(1)) > 0 ? Number(until?.slice(1)) - (yield* sys.now()) : 0;
  // A lease that is too long was written before the clock went back.
  if (leftMs <= 0 || leftMs > LEASE_LIMIT_MS) yield* sys.unlink(path, "ENOENT");
}

export const dropSubfolder = (target: string): Op<unknown> => sys.rmdir(subfolderOf(target), "ENOENT", "ENOTEMPTY");

/** FILES-5: finds what other writers have staged for `target`. `folder` is the target's. */
export function* planCleanUp(target: string, folder: Stat, age: Age): Op<CleanUp> {
  const found = yield* findStaged(target, folder, age);
  const steps = removals(target, found, removeUnlessLeased);
  for (const suffix of found.here) if (FORMER_SUFFIXES.includes(suffix)) steps.push(removeOwn(beside(target, suffix)));
  if (found.below) steps.push(dropSubfolder(target));
  return steps;
}

/** It never fails, since the next write repeats it. */
export function* cleanUp(steps: CleanUp): Op<void> {
  for (const step of steps) yield* bestEffort(step);
}

/** A clean-up that misses nothing, for a write that has found the disk full. */
export function* makeRoom(target: string, folder: Stat): Op<void> {
  yield* cleanUp(yield* planCleanUp(target, folder, "fresh"));
}

function* removeIfAnnounced(path: string, until?: string): Op<void> {
  // EPERM: it is a stranger's in a sticky folder, who cannot replace the target, or Windows is already removing it.
  if (!until?.startsWith("-")) yield* sys.unlink(path, "ENOENT", "EPERM");
}

/** FILES-11, POLICY-14: no write that has announced itself by now will rename its file into place. Each stages again. */
export function* overtakeWriters(target: string): Op<void> {
  const found = yield* findStaged(target, yield* sys.stat(dirname(target)), "fresh");
  for (const step of removals(target, found, removeIfAnnounced)) yield* step;
}

type Below = Pick<Staged, "fd" | "isSeenBelow">;

/** Whether all who can replace a file in `folder` can also empty its subfolder. Root always can. */
function* isOpenToWriters(subfolder: string, folder: Stat): Op<boolean> {
  const writers = folder.mode & STICKY ? 0 : folder.mode & 0o022;
  if (!(yield* sys.can("permissions")) || (!writers && [0, yield* sys.user()].includes(folder.uid))) return true;
  const found = yield* sys.lstat(subfolder, "ENOENT");
  if (found === "ENOENT") return false;
  if (!writers) return found.uid === folder.uid;
  return (found.mode & writers) === writers && (found.gid === folder.gid || Boolean(writers & 0o002));
}

/** "ENOENT" if a clean-up removed the subfolder while it was still empty. */
function* createInSubfolder(target: string, folder: Stat, path: string, mode: number): Op<Below | "ENOENT"> {
  const subfolder = subfolderOf(target);
  yield* makeOwnFolder(subfolder);
  return yield* inOwnFolder<Below | "ENOENT">(subfolder, "ENOENT", function* () {
    const isSeenBelow = yield* isOpenToWriters(subfolder, folder);
    const fd = yield* sys.create(path, "create-new", mode, "ENOENT");
    return fd === "ENOENT" ? fd : { fd, isSeenBelow };
  });
}

/** Makes a new, empty file on the filesystem of `target`. Without `leaseUntil` it is announced from the start. */
export function* createStaged(target: string, folder: Stat, mode: number, leaseUntil?: number): Op<Staged> {
  const suffix = `tmp-${yield* sys.random()}`;
  const until = Math.ceil(leaseUntil ?? 0);
  // The lease lasts to the rename, or else quick writers could still starve a slow one in its last steps.
  const namesBeside = (path: string): Pick<Staged, "path" | "announced"> => ({
    path: beside(path, leaseUntil === undefined ? suffix : `${suffix}-${until}`),
    announced: beside(path, until > 0 ? `${suffix}+${until}` : suffix),
  });
  for (let attempt = 0; usesSubfolder(folder) && attempt < SUBFOLDER_ATTEMPT_LIMIT; attempt++) {
    const names = namesBeside(twinOf(target));
    const made = yield* unlessForeign<Below | "ENOENT" | null>(
      null,
      createInSubfolder(target, folder, names.path, mode),
    );
    if (made === null) break;
    if (made !== "ENOENT") return { ...names, ...made };
  }
  const names = namesBeside(target);
  return { ...names, fd: yield* sys.create(names.path, "create-new", mode), isSeenBelow: false };
}

/** DISK-5: otherwise a power cut could leave a file that we moved out of the subfolder under its staged name too. */
export const syncSubfolder = (target: string): Op<void> =>
  syncFolder(subfolderOf(target), "ENOENT", "ENOTDIR", "ELOOP", ...DENIED);
