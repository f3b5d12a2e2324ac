/** The in-memory disk's data. Every value is immutable, so a copy of the disk shares them. */

/** In Unix milliseconds. */
export interface Times {
  readonly atimeMs: number;
  readonly mtimeMs: number;
  readonly ctimeMs: number;
  readonly birthtimeMs: number;
}

export const allAt = (ms: number): Times => ({ atimeMs: ms, mtimeMs: ms, ctimeMs: ms, birthtimeMs: ms });

interface Owned {
  /** Only on a disk that has a clock. */
  readonly times?: Times;
  /** On Windows: the removals of its names that wait for its last handle to close. */
  readonly deleted?: readonly (Edit & { readonly description: string })[];
  /** Its extended attributes, each with one character per byte. */
  readonly extended?: Readonly<Record<string, string>>;
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  /** How many names it has. */
  readonly links: number;
}

/** Whose a new inode is, unless a call says otherwise. */
export const OWNER = { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0, links: 0 };

/** Bytes at an offset, one character per byte. */
export interface Patch {
  readonly from: number;
  readonly bytes: string;
}

/** What the disk may hold in place of the synced bytes. */
export interface Hole extends Patch {
  /** A failed sync drops a write for good (DISK-6). What a truncation cut off its last block goes with the next sync. */
  readonly cause: "failed sync" | "truncation";
}

export interface FileInode extends Owned {
  readonly kind: "file";
  /** What a reader sees. */
  readonly content: string;
  /** What is on the disk, before any unsynced write. */
  readonly synced: string;
  readonly holes: readonly Hole[];
  /** On Windows: a virus scanner has it open. */
  readonly scanned?: true;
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

export function edited(entries: ReadonlyMap<string, string>, { name, inode }: Edit): Map<string, string> {
  const changed = new Map(entries);
  if (inode === undefined) changed.delete(name);
  else changed.set(name, inode);
  return changed;
}

/** A gap before the patch reads as zeros. */
export const patched = (content: string, { from, bytes }: Patch): string =>
  content.slice(0, from).padEnd(from, "\0") + bytes + content.slice(from + bytes.length);

export const resized = (content: string, size: number): string => content.slice(0, size).padEnd(size, "\0");

/** The parts of `patch` that lie outside the range. */
export function outside<P extends Patch>(patch: P, from: number, to: number): P[] {
  const end = patch.from + patch.bytes.length;
  if (end <= from || to <= patch.from) return [patch];
  return [
    ...(patch.from < from ? [{ ...patch, bytes: patch.bytes.slice(0, from - patch.from) }] : []),
    ...(to < end ? [{ ...patch, from: to, bytes: patch.bytes.slice(to - patch.from) }] : []),
  ];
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
