/** What has been done and is not on the disk yet, and which of it must get there before which. */
import type { Edit, Patch } from "./inodes.js";

/** Edits to folders, which survive a power cut together or not at all. */
export interface Change {
  readonly description: string;
  readonly edits: readonly Edit[];
  /** Set on the second half of a move between folders: the first half, which it cannot survive without (DISK-5). */
  readonly arrival?: Edit;
}

export interface Write extends Patch {
  readonly file: string;
  /** A sync failed after it, so no later sync writes it (DISK-6). */
  readonly dropped: boolean;
}

/** A truncation, to a smaller size or a larger one. */
export interface Resize {
  readonly file: string;
  readonly size: number;
}

export type Modification = Write | Resize;
export type Unsynced = Change | Modification;

export const isChange = (entry: Unsynced): entry is Change => "edits" in entry;
export const isResize = (entry: Unsynced): entry is Resize => "size" in entry;
export const isWrite = (entry: Unsynced): entry is Write => "bytes" in entry;
export const modifies = (entry: Unsynced, file: string): entry is Modification =>
  "file" in entry && entry.file === file;

/** DISK-4 and DISK-5: whether `later` can reach the disk only after `earlier`. */
export function needs(later: Change, earlier: Change): boolean {
  return earlier.edits.some(
    (one) =>
      one === later.arrival || later.edits.some(({ folder, name }) => one.folder === folder && one.name === name),
  );
}

/** DISK-3: the changes that a sync of `folder` makes durable, which are its own and those that must precede them. */
export function settledBySync(log: readonly Unsynced[], folder: string): Change[] {
  const settled: Change[] = [];
  for (const change of log.filter(isChange).reverse()) {
    const own = change.edits.some((edit) => edit.folder === folder);
    if (own || settled.some((later) => needs(later, change))) settled.unshift(change);
  }
  return settled;
}

/** Equal for two entries exactly when they do the same. */
export const textOf = (entry: Unsynced): string =>
  JSON.stringify(isChange(entry) ? [entry.edits, entry.arrival] : entry);

/**
 * For each entry, the length of the longest chain of earlier ones whose order with it a power cut can show. Two logs
 * with equal entries at equal depths leave the same states: this is the Foata normal form of a trace.
 */
export function depthsOf(log: readonly Unsynced[], ordered: boolean): number[] {
  const depends = (later: Unsynced, earlier: Unsynced): boolean => {
    if (isChange(later) && isChange(earlier)) return ordered || needs(later, earlier);
    if (!isChange(later) && modifies(earlier, later.file)) return true;
    return ordered && !(isWrite(later) && isWrite(earlier));
  };
  const depths: number[] = [];
  for (const entry of log) {
    let depth = 0;
    for (const [index, earlier] of depths.entries()) {
      if (earlier >= depth && depends(entry, log[index] as Unsynced)) depth = earlier + 1;
    }
    depths.push(depth);
  }
  return depths;
}
