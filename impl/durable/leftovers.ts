/** Finds our own files beside a target: by one listing in a small folder, and name by name in a large one. */
import type { Op, Stat } from "../../spec/syscalls.js";
import { basename, dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { DENIED } from "../sys/errors.js";
import { beside, keptFolder, keptPath } from "./names.js";
import { inOwnFolder, isUntrusted, statOwn, unlessForeign } from "./own.js";
import { exists } from "./read.js";

/** One block of ext4, or about 150 names. */
const SMALL_FOLDER_BYTES = 4096;
/** In a large folder, conflict files are looked for until this many numbers in a row are free. */
const CONFLICT_GAP = 8;
const OURS = ".holdfast.";
const CONFLICT = /^conflict-(\d{1,5})$/;

/** The size 0 says nothing: Windows gives it to every folder, and so do we to one that an overlay has merged. */
export const isWithin = (folder: Stat, bytes: number): boolean => folder.size > 0 && folder.size <= bytes;

/** A `recent` listing may lack the newest names. It serves a clean-up, and never recovery. */
export type Age = "fresh" | "recent";

const UNLISTED = ["ENOENT", "ENOTDIR", ...DENIED] as const;

const folded = (name: string): string => name.normalize().toLowerCase();

/**
 * The suffixes under which {@link beside} may find a file for `path`, or null if its folder cannot be listed. Some
 * filesystems ignore letter case and accents' encoding, so a suffix is only a hint that is worth a look.
 */
export function* listSuffixes(path: string, age: Age = "fresh"): Op<string[] | null> {
  let names;
  if (age === "fresh") names = yield* sys.readdir(dirname(path), ...UNLISTED);
  else names = yield* sys.readdirRecent(dirname(path), ...UNLISTED);
  if (typeof names === "string") return null;
  let prefix: string | undefined;
  const suffixes: string[] = [];
  for (const name of names) {
    if (!name.startsWith(OURS) || name.endsWith(".lock")) continue;
    prefix ??= folded(basename(beside(path, "")));
    const start = name.lastIndexOf(".") + 1;
    // A name with no target in it, such as `.holdfast.staging`, concerns every file of the folder.
    if (start === OURS.length || folded(name.slice(0, start)) === prefix) suffixes.push(name.slice(start));
  }
  return suffixes;
}

/** Like {@link listSuffixes}, but also null where a listing would take long. */
export function* listSuffixesIfFew(path: string): Op<string[] | null> {
  const folder = yield* sys.stat(dirname(path), "ENOENT");
  if (folder === "ENOENT") return [];
  return isWithin(folder, SMALL_FOLDER_BYTES) ? yield* listSuffixes(path) : null;
}

const conflictPath = (path: string, number: number): string => beside(path, `conflict-${number}`);

/** The names in the kept folder, or none if we cannot use it. `body` gets them while the folder is pinned. */
export function listKept(path: string, body?: (names: readonly string[]) => Op<void>): Op<readonly string[]> {
  const folder = keptFolder(path);
  function* list(): Op<readonly string[]> {
    const names = yield* sys.readdir(folder);
    if (body) yield* body(names);
    return names;
  }
  return unlessForeign([], inOwnFolder(folder, [], list));
}

/** DISK-5: a power cut may leave a file that was moved into the kept folder under its old name too. */
export function* isKeptToo({ links, inode }: Stat, path: string): Op<boolean> {
  for (const name of links > 1 ? yield* listKept(path) : []) {
    const found = yield* sys.lstat(keptPath(path, name), "ENOENT");
    if (found !== "ENOENT" && found.inode === inode) return true;
  }
  return false;
}

/** A stranger's file under that name is no save of anybody's. */
function* isConflict(conflict: string, path: string): Op<boolean> {
  try {
    const found = yield* statOwn(conflict, path);
    return found !== null && !(yield* isKeptToo(found, path));
  } catch (error) {
    if (isUntrusted(error)) return false;
    throw error;
  }
}

/** Oldest first. */
function keptConflicts(path: string, kept: readonly string[]): string[] {
  const numbers = kept.flatMap((name) => CONFLICT.exec(name)?.[1] ?? []).map(Number);
  return numbers.sort((one, other) => one - other).map((number) => keptPath(path, `conflict-${number}`));
}

/** The conflict files of `path`, given what {@link listSuffixesIfFew} and {@link listKept} found. */
export function* conflictsAmong(
  path: string,
  suffixes: readonly string[] | null,
  kept: readonly string[],
): Op<string[]> {
  const hinted = suffixes?.map((suffix) => Number(CONFLICT.exec(suffix)?.[1] ?? 0));
  const found = keptConflicts(path, kept);
  for (let number = 1, last = hinted ? Math.max(0, ...hinted) : CONFLICT_GAP; number <= last; number++) {
    if (hinted?.includes(number) === false || !(yield* isConflict(conflictPath(path, number), path))) continue;
    found.push(conflictPath(path, number));
    if (!hinted) last = number + CONFLICT_GAP;
  }
  return found;
}

/** The saves that were displaced and could not be put back. They are reported until a person removes them. */
export function* listConflicts(path: string): Op<string[]> {
  const suffixes = yield* listSuffixesIfFew(path);
  return yield* conflictsAmong(path, suffixes, (suffixes?.includes("kept") ?? true) ? yield* listKept(path) : []);
}

/** FILES-6: keeps the file `displaced` as a conflict, under the first free number after `prefix`. */
export function* keepAsConflict(displaced: string, prefix: string): Op<void> {
  let number = 1;
  while (yield* exists(`${prefix}conflict-${number}`)) number++;
  yield* sys.rename(displaced, `${prefix}conflict-${number}`);
}
