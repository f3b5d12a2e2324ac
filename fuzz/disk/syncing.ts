/** What each kind of sync makes durable. */
import { blocksOf, roundUp } from "./dirty-file.js";
import { outside, patched, resized, type FileInode, type Patch } from "./inodes.js";
import { isChange, isResize, isWrite, modifies, type Modification, type Unsynced } from "./unsynced.js";

/** A file, and the log of all that is unsynced. */
export interface Synced {
  readonly file: FileInode;
  readonly log: readonly Unsynced[];
}

const without = <P extends Patch>(patches: readonly P[], from: number, to: number): P[] =>
  patches.flatMap((patch) => outside(patch, from, to));

/** Puts one modification on the disk. A dropped write may not get there, which leaves holes. */
function applied(file: FileInode, one: Modification): FileInode {
  if (isResize(one)) {
    const holes = without(file.holes, roundUp(one.size), Infinity);
    const bytes = file.synced.slice(one.size, roundUp(one.size));
    if (bytes !== "") holes.push({ from: one.size, bytes, cause: "truncation" });
    return { ...file, synced: resized(file.synced, one.size), holes };
  }
  const to = one.from + one.bytes.length;
  const holes = without(file.holes, one.from, to);
  if (one.dropped) {
    const old = file.holes.reduce(patched, file.synced);
    for (const [, from, end] of blocksOf(one.from, to))
      holes.push({ from, bytes: resized(old.slice(from, end), end - from), cause: "failed sync" });
  }
  return { ...file, synced: patched(file.synced, one), holes };
}

export function wholeFile(id: string, { file, log }: Synced): Synced {
  const own = log.filter((entry) => modifies(entry, id));
  const isPlain = file.holes.length === 0 && own.every((one) => isResize(one) || !one.dropped);
  const holes = isPlain ? [] : own.reduce(applied, file).holes.filter(({ cause }) => cause === "failed sync");
  return {
    file: { ...file, synced: file.content, holes: without(holes, file.content.length, Infinity) },
    log: log.filter((entry) => !modifies(entry, id)),
  };
}

/** Makes the truncations of a file among the first `length` entries durable, and none of its data. */
export function truncations(id: string, { file, log }: Synced, length = log.length): Synced {
  let kept: Unsynced[] = [];
  for (const entry of log.slice(0, length)) {
    if (isResize(entry) && entry.file === id) {
      file = applied(file, entry);
      kept = dropping(kept, id, entry.size, Infinity);
    } else kept.push(entry);
  }
  return { file, log: [...kept, ...log.slice(length)] };
}

/** `O_DSYNC` and `msync`: these bytes as they read now, and a size that covers them. */
export function range(id: string, before: Synced, from: number, to: number): Synced {
  let { file, log } = truncations(id, before);
  // ext4 records a size when a write passes the end, or a block is allocated. Here neither happens.
  const size = file.synced.length;
  if (size < to && to <= roundUp(size) && to < file.content.length) to = size;
  if (to <= from) return { file, log };
  for (const entry of log) {
    if (!isWrite(entry) || entry.file !== id) continue;
    for (const part of without(outside(entry, 0, from), to, Infinity)) file = applied(file, part);
  }
  log = dropping(log, id, from, to);
  return { file, log };
}

function dropping(log: readonly Unsynced[], id: string, from: number, to: number): Unsynced[] {
  return log.flatMap((entry): Unsynced[] => (isWrite(entry) && entry.file === id ? outside(entry, from, to) : [entry]));
}

/**
 * On an ordered disk, how much of the log a sync of `id` takes with it: all up to the last change that concerns it.
 * A file grows on the disk only when its new blocks are written, so a sync that writes them comes after everything.
 */
export function orderedReach(id: string, log: readonly Unsynced[], grows: boolean): number {
  if (grows) return log.length;
  const concerns = (entry: Unsynced): boolean =>
    isChange(entry)
      ? entry.edits.some(({ folder, inode }) => folder === id || inode === id)
      : isResize(entry) && entry.file === id;
  return log.findLastIndex(concerns) + 1;
}

/**
 * The same for `fdatasync`, which waits only for what gave the file its blocks and its size. The kernel may have written
 * those at once, so nothing after them is sure, and least of all a rename. `size` is the one on the disk.
 */
export function dataReach(id: string, log: readonly Unsynced[], size: number): number {
  let reach = 0;
  for (const [index, entry] of log.entries()) {
    if (!modifies(entry, id)) continue;
    const end = isResize(entry) ? entry.size : Math.max(size, entry.from + entry.bytes.length);
    if (end !== size) reach = index + 1;
    size = end;
  }
  return reach;
}
