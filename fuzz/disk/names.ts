/** Path lookup and the calls that change names, with the errors that Linux gives and in its order. */
import { Failure, type Errno } from "../../spec/syscalls.js";
import { UsageError } from "../suite/suite.js";
import type { Edit, Inode } from "./inodes.js";
import { BASE, type Tree } from "./tree.js";

const NAME_LIMIT_BYTES = 255;
const LINK_LIMIT = 40;

/** Where a path leads: a name in a folder, and the inode there if any. */
export interface Place {
  /** The folders from the base down to the one that holds the name. */
  readonly folders: readonly string[];
  readonly folder: string;
  readonly name: string;
  readonly inode: string | undefined;
}

export const fail = (errno: Errno): Failure => new Failure(errno);

/** Linux notices this in a last component only when it looks that name up, so the caller of {@link locate} checks. */
export const isTooLong = (name: string): boolean =>
  name.length > NAME_LIMIT_BYTES / 4 && Buffer.byteLength(name) > NAME_LIMIT_BYTES;

function below(base: string, path: string): string[] {
  if (path !== base && !path.startsWith(`${base}/`)) throw new UsageError(`${path} is outside the folder of the run`);
  return path.slice(base.length).split("/").reverse();
}

/** Looks `path` up. `follow` says whether a symbolic link in the last component is followed too. */
export function locate(tree: Tree, base: string, path: string, follow: boolean): Place | Failure {
  const names = below(base, path);
  const folders = [BASE];
  let links = 0;
  for (let name = names.pop(); name !== undefined; name = names.pop()) {
    if (name === "" || name === ".") continue;
    if (name === "..") {
      if (folders.length === 1) throw new UsageError(`${path} is outside the folder of the run`);
      folders.pop();
      continue;
    }
    if (names.length > 0 && isTooLong(name)) return fail("ENAMETOOLONG");
    const folder = folders.at(-1) ?? BASE;
    const id = tree.get<"folder">(folder).entries.get(name);
    const inode = id === undefined ? undefined : tree.get(id);
    const last = names.length === 0;
    if (inode?.kind === "symlink" && (follow || !last)) {
      if (++links > LINK_LIMIT) return fail("ELOOP");
      if (inode.text.startsWith("/")) folders.length = 1;
      names.push(...(inode.text.startsWith("/") ? below(base, inode.text) : inode.text.split("/").reverse()));
    } else if (last) return { folders, folder, name, inode: id };
    else if (id === undefined) return fail("ENOENT");
    else if (inode?.kind !== "folder") return fail("ENOTDIR");
    else folders.push(id);
  }
  const inode = folders.pop();
  return { folders, folder: folders.at(-1) ?? BASE, name: ".", inode };
}

export const setting = ({ folder, name }: Place, inode: string | undefined): Edit => ({ folder, name, inode });

const isFull = (inode: Inode): boolean => inode.kind === "folder" && inode.entries.size > 0;

export function removal(tree: Tree, call: "unlink" | "rmdir", place: Place): Edit[] | Failure {
  if (place.inode === undefined) return fail("ENOENT");
  const inode = tree.get(place.inode);
  if (call === "unlink" && inode.kind === "folder") return fail("EISDIR");
  if (call === "rmdir" && inode.kind !== "folder") return fail("ENOTDIR");
  return isFull(inode) ? fail("ENOTEMPTY") : [setting(place, undefined)];
}

export function linking(tree: Tree, from: Place, to: Place): Edit[] | Failure {
  if (isTooLong(to.name)) return fail("ENAMETOOLONG");
  if (from.inode === undefined) return fail("ENOENT");
  if (to.inode !== undefined) return fail("EEXIST");
  return tree.get(from.inode).kind === "folder" ? fail("EPERM") : [setting(to, from.inode)];
}

export function renaming(
  tree: Tree,
  call: "rename" | "renameNoReplace" | "exchange",
  from: Place,
  to: Place,
): Edit[] | Failure {
  if (from.inode === undefined) return fail(isTooLong(from.name) ? "ENAMETOOLONG" : "ENOENT");
  if (isTooLong(to.name)) return fail("ENAMETOOLONG");
  if (call === "renameNoReplace" && to.inode !== undefined) return fail("EEXIST");
  if (call === "exchange" && to.inode === undefined) return fail("ENOENT");
  if (to.folders.includes(from.inode)) return fail("EINVAL");
  if (to.inode !== undefined && from.folders.includes(to.inode))
    return fail(call === "exchange" ? "EINVAL" : "ENOTEMPTY");
  // Two names of one inode both stay.
  if (from.inode === to.inode) return [];
  if (call === "exchange") return [setting(to, from.inode), setting(from, to.inode)];
  if (to.inode !== undefined) {
    const removed = removal(tree, tree.get(from.inode).kind === "folder" ? "rmdir" : "unlink", to);
    if (removed instanceof Failure) return removed;
  }
  return [setting(to, from.inode), setting(from, undefined)];
}
