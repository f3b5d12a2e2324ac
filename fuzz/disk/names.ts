/** Path lookup and the calls that change names, with the errors that Linux gives and in its order. */
import { posix } from "node:path";
import { Inconclusive } from "../base/errors.js";
import { Failure, type Errno } from "../../spec/syscalls.js";
import type { Edit, Inode } from "./inodes.js";
import { deviceOf, isBelow, SIMULATED } from "./layout.js";
import { BASE, type Tree } from "./tree.js";

const NAME_LIMIT_BYTES = 255;
export const LINK_LIMIT = 40;

/** Where a path leads: a name in a folder, and the inode there if any. */
export interface Place {
  /** The folders from the base down to the one that holds the name. */
  readonly folders: readonly string[];
  readonly folder: string;
  readonly name: string;
  readonly inode: string | undefined;
  /** The name as the path has it, which on Windows may differ in case. */
  readonly spelling: string;
  /** The path ends in a slash, so it must be a folder's. */
  readonly slash: boolean;
}

export const fail = (errno: Errno): Failure => new Failure(errno);

/** Linux notices this in a last component only when it looks that name up, so the caller of {@link locate} checks. */
export const isTooLong = (name: string): boolean =>
  name.length > NAME_LIMIT_BYTES / 4 && Buffer.byteLength(name) > NAME_LIMIT_BYTES;

function below(base: string, path: string): string[] {
  if (path !== base && !path.startsWith(`${base}/`)) throw new Inconclusive(`${path} is outside the folder of the run`);
  return componentsOf(path.slice(base.length));
}

/** The last one first. */
function componentsOf(path: string): string[] {
  const names: string[] = [];
  for (let end = path.length; end > 0;) {
    const slash = path.lastIndexOf("/", end - 1);
    if (slash < end - 1) names.push(path.slice(slash + 1, end));
    end = slash;
  }
  return names;
}

/** NTFS compares names in upper case, one character for one. */
const folded = (name: string): string =>
  Array.from(name, (letter) => (letter.toUpperCase().length === 1 ? letter.toUpperCase() : letter)).join("");

function nameIn(tree: Tree, folder: string, spelling: string): string {
  const { entries } = tree.get<"folder">(folder);
  if (tree.options.profile !== "windows" || entries.has(spelling)) return spelling;
  return [...entries.keys()].find((name) => folded(name) === folded(spelling)) ?? spelling;
}

/** A link may lead from a machine's own folders to the real disk. The call then fails so, and is made again there. */
const detour = (path: string): Errno => `ELSEWHERE, since ${path} leads to `;

/** Where `path` goes on, if `reply` says that it leaves the machine's own folders. */
export function detourOf(reply: unknown, path: string): string | undefined {
  return reply instanceof Failure && reply.errno.startsWith(detour(path))
    ? reply.errno.slice(detour(path).length)
    : undefined;
}

/** The path of the last of `folders`, each of which holds the next. */
function pathThrough(tree: Tree, start: string, folders: readonly string[]): string {
  const nameOf = (id: string, at: number): string | undefined =>
    [...tree.get<"folder">(folders[at] ?? BASE).entries].find(([, child]) => child === id)?.[0];
  return [start, ...folders.slice(1).map(nameOf)].join("/") || "/";
}

/**
 * Looks `path` up. `follow` says whether a symbolic link in the last component is followed too. With `from`, the
 * lookup begins in that folder, which stands for its path.
 */
export function locate(
  tree: Tree,
  base: string,
  path: string,
  follow: boolean,
  from?: { readonly path: string; readonly inode: string },
): Place | Failure {
  const names = below(from?.path ?? base, path);
  const folders = from ? [BASE, from.inode] : [BASE];
  let links = 0;
  let slash = path.endsWith("/");
  for (let spelling = names.pop(); spelling !== undefined; spelling = names.pop()) {
    if (spelling === ".") continue;
    if (spelling === "..") {
      if (folders.length > 1) folders.pop();
      else if (!tree.isMachine) throw new Inconclusive(`${path} is outside the folder of the run`);
      continue;
    }
    if (names.length > 0 && isTooLong(spelling)) return fail("ENAMETOOLONG");
    const folder = folders.at(-1) ?? BASE;
    const name = nameIn(tree, folder, spelling);
    const id = tree.get<"folder">(folder).entries.get(name);
    const inode = id === undefined ? undefined : tree.get(id);
    const last = names.length === 0;
    if (inode?.kind === "symlink" && (follow || !last)) {
      if (++links > LINK_LIMIT) return fail("ELOOP");
      if (tree.isMachine) {
        const isPinned = from !== undefined && folders[1] === from.inode;
        const here = isPinned ? pathThrough(tree, from.path, folders.slice(1)) : pathThrough(tree, "", folders);
        const target = posix.resolve(here, inode.text);
        const rest = [...names.toReversed(), ...(slash ? [""] : [])];
        if (!isBelow(target, SIMULATED)) return fail(`${detour(path)}${[target, ...rest].join("/")}`);
      }
      if (last && inode.text.endsWith("/")) slash = true;
      if (inode.text.startsWith("/")) folders.length = 1;
      names.push(...(inode.text.startsWith("/") ? below(base, inode.text) : componentsOf(inode.text)));
    } else if (last) return { folders, folder, name, inode: id, spelling, slash };
    else if (id === undefined) return fail("ENOENT");
    else if (inode?.kind !== "folder") return fail(tree.options.profile === "windows" ? "ENOENT" : "ENOTDIR");
    else folders.push(id);
  }
  const inode = folders.pop();
  return { folders, folder: folders.at(-1) ?? BASE, name: ".", inode, spelling: ".", slash };
}

export const setting = ({ folder, name }: Place, inode: string | undefined): Edit => ({ folder, name, inode });

const isFull = (inode: Inode): boolean => inode.kind === "folder" && inode.entries.size > 0;

export function removal(tree: Tree, call: "unlink" | "rmdir", place: Place): Edit[] | Failure {
  if (place.inode === undefined) return fail("ENOENT");
  const inode = tree.get(place.inode);
  if (call === "unlink" && inode.kind === "folder") return fail("EISDIR");
  if ((call === "rmdir" || place.slash) && inode.kind !== "folder") return fail("ENOTDIR");
  if (place.name === ".") return fail("EINVAL");
  return isFull(inode) ? fail("ENOTEMPTY") : [setting(place, undefined)];
}

export function linking(tree: Tree, from: Place, to: Place): Edit[] | Failure {
  if (isTooLong(to.name)) return fail("ENAMETOOLONG");
  if (from.inode === undefined) return fail("ENOENT");
  const isFolder = tree.get(from.inode).kind === "folder";
  if (to.inode !== undefined) return fail(isFolder && tree.options.profile === "windows" ? "EPERM" : "EEXIST");
  if (to.slash) return fail("ENOENT");
  if (deviceOf(from.inode) !== deviceOf(to.folder)) return fail("EXDEV");
  return isFolder ? fail("EPERM") : [setting(to, from.inode)];
}

export function renaming(
  tree: Tree,
  call: "rename" | "renameNoReplace" | "exchange",
  from: Place,
  to: Place,
): Edit[] | Failure {
  if (from.name === "." || to.name === ".") return fail("EBUSY");
  if (from.inode === undefined) return fail(isTooLong(from.name) ? "ENAMETOOLONG" : "ENOENT");
  if (isTooLong(to.name)) return fail("ENAMETOOLONG");
  if (call === "renameNoReplace" && to.inode !== undefined) return fail("EEXIST");
  if (call === "exchange" && to.inode === undefined) return fail("ENOENT");
  const isFolder = (id: string | undefined): boolean => id !== undefined && tree.get(id).kind === "folder";
  if (from.slash && !isFolder(from.inode)) return fail("ENOTDIR");
  if (to.slash && !isFolder(call === "exchange" ? to.inode : from.inode)) return fail("ENOTDIR");
  if (to.folders.includes(from.inode)) return fail("EINVAL");
  if (to.inode !== undefined && from.folders.includes(to.inode))
    return fail(call === "exchange" ? "EINVAL" : "ENOTEMPTY");
  // Two names of one inode both stay.
  if (from.inode === to.inode) return [];
  if (call === "exchange") return [setting(to, from.inode), setting(from, to.inode)];
  if (to.inode !== undefined) {
    const removed = removal(tree, isFolder(from.inode) ? "rmdir" : "unlink", to);
    if (removed instanceof Failure) return removed;
  }
  return [setting(to, from.inode), setting(from, undefined)];
}
