/** The in-memory disk's data. Every value is immutable, so a copy of the disk shares them. */
import { remembered } from "../engine/remembered.js";

interface Owned {
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  /** How many names it has. */
  readonly links: number;
}

export interface FileInode extends Owned {
  readonly kind: "file";
  readonly content: string;
  /** The content at the last sync, then after each later change but the latest. Empty if all is synced. */
  readonly earlier: readonly string[];
  /** Ranges that a failed sync dropped: they read back, but no later sync writes them. */
  readonly holes: readonly (readonly [number, number])[];
}

export interface FolderInode extends Owned {
  readonly kind: "folder";
  readonly entries: ReadonlyMap<string, string>;
  readonly synced: ReadonlyMap<string, string>;
}

export interface SymlinkInode extends Owned {
  readonly kind: "symlink";
  readonly text: string;
}

export type Inode = FileInode | FolderInode | SymlinkInode;
export type Inodes = ReadonlyMap<string, Inode>;

/** Sets a name in a folder to an inode, or removes it. */
export interface Edit {
  readonly folder: string;
  readonly name: string;
  readonly inode: string | undefined;
}

/** The edits of one call, which survive a power cut together or not at all (DISK-5). */
export interface Change {
  readonly description: string;
  readonly edits: readonly Edit[];
}

export function edited(entries: ReadonlyMap<string, string>, { name, inode }: Edit): Map<string, string> {
  const changed = new Map(entries);
  if (inode === undefined) changed.delete(name);
  else changed.set(name, inode);
  return changed;
}

/** DISK-4: changes to one name reach the disk in order. Nothing else orders them. */
export function shareName(one: Change, other: Change): boolean {
  return one.edits.some((a) => other.edits.some((b) => a.folder === b.folder && a.name === b.name));
}

const editsKeys = new WeakMap<Change, string>();

export const editsKey = (change: Change): string => remembered(editsKeys, change, () => JSON.stringify(change.edits));

/** One order for all lists of changes that differ only where DISK-4 imposes none. */
export function inStandardOrder(changes: readonly Change[]): Change[] {
  const placed: { change: Change; depth: number; text: string }[] = [];
  for (const change of changes) {
    const depths = placed.filter((earlier) => shareName(earlier.change, change)).map(({ depth }) => depth);
    placed.push({ change, depth: Math.max(0, ...depths) + 1, text: editsKey(change) });
  }
  return placed.sort((a, b) => a.depth - b.depth || (a.text < b.text ? -1 : 1)).map(({ change }) => change);
}

export function commonPrefixLength(one: string, other: string): number {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}

export function inodeOf<Kind extends Inode["kind"] = Inode["kind"]>(
  inodes: Inodes,
  id: string,
): Extract<Inode, { kind: Kind }> {
  const inode = inodes.get(id);
  if (inode === undefined) throw new Error(`the in-memory disk has lost inode ${id}`);
  return inode as Extract<Inode, { kind: Kind }>;
}

/** Every path below the folder `id`, sorted, each folder before what it holds. */
export function* walk(
  inodes: Inodes,
  id: string,
  entriesOf: (id: string) => ReadonlyMap<string, string>,
  prefix = "",
): Generator<[path: string, id: string]> {
  for (const [name, child] of [...entriesOf(id)].sort(([one], [other]) => (one < other ? -1 : 1))) {
    yield [prefix + name, child];
    if (inodeOf(inodes, child).kind === "folder") yield* walk(inodes, child, entriesOf, `${prefix}${name}/`);
  }
}
