/** Finds out when a filesystem takes two spellings for one name, as one that ignores letter case does. */
import { basename, dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import * as sys from "../sys/calls.js";

/** Equal for any two names that some common filesystem takes for one. */
export const folded = (name: string): string =>
  name
    .normalize("NFD")
    .toUpperCase()
    .toLowerCase()
    .replace(/[. ]+$/, "");

/**
 * The name that `path` really has in its folder, if that is spelt otherwise, and else null. It goes by the listing,
 * since some filesystems give each spelling its own inode number.
 */
export function* otherSpellingOf(path: string): Op<string | null> {
  const name = basename(path);
  const names = yield* sys.readdir(dirname(path), "ENOENT", "ENOTDIR");
  if (typeof names === "string" || names.includes(name)) return null;
  const wanted = folded(name);
  const other = names.find((each) => folded(each) === wanted);
  if (other === undefined || (yield* sys.lstat(path, "ENOENT")) === "ENOENT") return null;
  // On a filesystem that keeps the two apart, a rival may have made `path` since the listing.
  return (yield* sys.readdir(dirname(path))).includes(name) ? null : other;
}
