import type { DiskCall } from "./disk-call.js";
import type { Times } from "./inodes.js";
import type { Tried } from "./profiles.js";

/** What is at a path. Content is a Latin-1 string, one character per byte. Names with one `inode` are hard links. */
export type SnapshotEntry = {
  readonly times?: Times;
  /** These two only on a simulated disk, for an entry that is another user's or has extended attributes. */
  readonly owner?: { readonly uid: number; readonly gid: number };
  readonly extended?: Readonly<Record<string, string>>;
} & (
  | { readonly kind: "file"; readonly content: string; readonly mode: number; readonly inode: string }
  | { readonly kind: "folder"; readonly mode: number; readonly inode: string }
  | { readonly kind: "symlink"; readonly text: string; readonly inode: string }
);

/** Everything under the root, by relative path, in sorted order with each folder before what it holds. */
export type Snapshot = ReadonlyMap<string, SnapshotEntry>;

/** A look at the files that disturbs nothing. */
export interface View {
  /** The UTF-8 text of the file at a path relative to the root, or null if there is no such file. */
  text(path: string): string | null;
  snapshot(): Snapshot;
}

/** A filesystem that several actors share. Descriptors and locks belong to the actor that opened them. */
export interface Disk extends View {
  /** The folder in which a run takes place. It starts empty, and its parent can be opened and synced. */
  readonly root: string;
  /** Never waits: a lock that is held gives false. */
  perform(actor: number, call: DiskCall): unknown;
  /** Whether another descriptor holds the lock of this one's file. */
  isLocked(actor: number, fd: number): boolean;
  /** Records that a sync of `fd` was made to fail. */
  failSync(actor: number, fd: number): void;
  openCount(actor: number): number;
  closeAll(actor: number): void;
  /** Declares everything so far durable. */
  syncAll(): void;
  /** How many states a power cut could leave now. */
  cutCount(): number;
  /** Closes every descriptor and leaves the `choice`-th of those states. Returns what was lost, in words. */
  cut(choice: number): readonly string[];
  /** Sets the time that changes are stamped with. A disk that is never told keeps no times. */
  setClock?(ms: number): void;
  /** What the suite's `watch` says of the files, on a disk that may know already. */
  watched?<T>(watch: (view: View) => T): T;
}

/** A disk from which the search can branch. */
export interface CopyableDisk extends Disk {
  copy(): CopyableDisk;
  /** Equal for two disks only if nothing that follows can tell them apart. */
  key(): string;
  /** Says that no power cut will follow, which spares the work of tracking what is unsynced. */
  stopTracking(): void;
  /** Whether a power cut could leave more states than {@link Disk.cutCount} counts. */
  readonly cutsTruncated: boolean;
  /** If so, which were counted. */
  readonly cutsTried: Tried | null;
}

export const toContent = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
export const toText = (content: string): string => Buffer.from(content, "latin1").toString();

/** Equal for two snapshots exactly when their names, contents and hard links are. */
export function fingerprint(snapshot: Snapshot, contents = true): string {
  const firstNames = new Map<string, string>();
  const entries = [...snapshot].map(([path, entry]) => {
    if (!firstNames.has(entry.inode)) firstNames.set(entry.inode, path);
    const data = entry.kind === "file" ? entry.content : entry.kind === "symlink" ? entry.text : "";
    return [path, entry.kind, firstNames.get(entry.inode), contents ? data : ""];
  });
  return JSON.stringify(entries);
}
