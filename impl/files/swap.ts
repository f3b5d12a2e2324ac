/**
 * Replaces a file that others may save without our lock (FILES-6). The new content is exchanged with the live file,
 * and what comes out is compared with what we had read. The caller holds the lock of `path`.
 *
 * Beside the file, `new` is being written, `swap` is complete and may have been exchanged, and `intent` is a symbolic
 * link whose text names the two contents that `swap` may hold without being somebody's save.
 */
import type { Op } from "../../spec/syscalls.js";
import { afterCommit, HoldfastError } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { moveUnlessTaken } from "./move.js";
import { beside, sha256 } from "./names.js";
import { exists, readFile, type FileContent } from "./read.js";
import { discardingOnError, stageAt, type Attributes } from "./write.js";

/** How a rival's save was watched for. `reread` leaves a window between the last read and the rename. */
export type Guard = "exchange" | "reread";

export interface Swapped {
  /** False if a rival saved first: the file is theirs, so read it and try again. */
  readonly replaced: boolean;
  readonly guard: Guard;
}

interface Intent {
  readonly base: string;
  readonly next: string;
}

/** Short enough that ext4 keeps the intent inside its inode. */
const digest = (bytes: Uint8Array): string => sha256(bytes).slice(0, 26);
const INTENT = /^1-([0-9a-f]{26})-([0-9a-f]{26})$/;

/** Null for anything that cannot be a content of ours: absent, oversized, or not a file. */
function* digestAt(path: string, limit: number): Op<string | null> {
  try {
    const content = yield* readFile(path, limit);
    return content && digest(content.bytes);
  } catch (error) {
    if (error instanceof HoldfastError && (error.code === "too-large" || error.code === "not-a-file")) return null;
    throw error;
  }
}

const conflictPath = (path: string, index: number): string => beside(path, `conflict-${index}`);

/** The saves that were displaced and could not be put back. They are reported until a person removes them. */
export function* listConflicts(path: string): Op<string[]> {
  const found: string[] = [];
  while (yield* exists(conflictPath(path, found.length + 1))) found.push(conflictPath(path, found.length + 1));
  return found;
}

function* keepAsConflict(path: string): Op<void> {
  const taken = yield* listConflicts(path);
  yield* sys.rename(beside(path, "swap"), conflictPath(path, taken.length + 1));
}

/** Deals with what `swap` holds. Returns false if it was a rival's save that is now live again. */
function* settle(path: string, intent: Intent, limit: number): Op<boolean> {
  const swap = beside(path, "swap");
  const displaced = yield* digestAt(swap, limit);
  if (displaced === intent.base || displaced === intent.next) {
    yield* sys.unlink(swap);
    return true;
  }
  if ((yield* digestAt(path, limit)) !== intent.next) {
    // A later save has landed on ours, so the history has forked and neither side may be dropped.
    yield* keepAsConflict(path);
    return true;
  }
  yield* sys.exchange(swap, path);
  // A save may have landed since we looked, in which case we have just displaced that one.
  if ((yield* digestAt(swap, limit)) === intent.next) yield* sys.unlink(swap);
  else yield* keepAsConflict(path);
  return false;
}

/** Null if `link` holds no intent. */
function* readIntent(link: string): Op<Intent | null> {
  const [, base, next] = INTENT.exec(yield* sys.readlink(link, "ENOENT", "EINVAL")) ?? [];
  return base === undefined || next === undefined ? null : { base, next };
}

/**
 * The link is made under the name `swap` and then moved. Changes to one name reach the disk in order, so without any
 * sync a power cut cannot pair this intent with an earlier update's `swap`, or an earlier intent with ours.
 * Returns false where there are no symbolic links.
 */
function* recordIntent(path: string, { base, next }: Intent): Op<boolean> {
  const swap = beside(path, "swap");
  if (yield* sys.symlink(`1-${base}-${next}`, swap, "EPERM", "ENOTSUP")) return false;
  yield* discardingOnError(swap, sys.rename(swap, beside(path, "intent")));
  return true;
}

/** Finishes or undoes what a dead holder left. Call it before reading `path`. */
export function* recoverSwap(path: string, limit: number): Op<void> {
  const link = beside(path, "intent");
  const hasIntent = yield* exists(link);
  const swap = beside(path, "swap");
  if (yield* exists(swap)) {
    const intent = yield* readIntent(link);
    if (yield* readIntent(swap)) yield* sys.unlink(swap);
    else if (intent) yield* settle(path, intent, limit);
    // A power cut can remove the intent alone. Then nothing proves that the bytes are not somebody's save.
    else yield* keepAsConflict(path);
  }
  if (hasIntent) yield* sys.unlink(link);
  if (yield* exists(beside(path, "new"))) yield* sys.unlink(beside(path, "new"));
}

function* renameIfUnchanged(staged: string, path: string, base: FileContent | null, limit: number): Op<Swapped> {
  const replaced = base === null ? !(yield* exists(path)) : (yield* digestAt(path, limit)) === digest(base.bytes);
  if (replaced) yield* sys.rename(staged, path);
  else yield* sys.unlink(staged);
  return { replaced, guard: "reread" };
}

function* createUnlessTaken(staged: string, path: string, limit: number): Op<Swapped> {
  const moved = yield* moveUnlessTaken(staged, path);
  if (moved === "unsupported") return yield* renameIfUnchanged(staged, path, null, limit);
  if (moved === "taken") yield* sys.unlink(staged);
  return { replaced: moved === "moved", guard: "exchange" };
}

function* settleOwn(path: string, intent: Intent, limit: number): Op<Swapped> {
  const replaced = yield* settle(path, intent, limit);
  yield* sys.unlink(beside(path, "intent"));
  return { replaced, guard: "exchange" };
}

function* exchangeWith(staged: string, path: string, base: FileContent, next: Uint8Array, limit: number): Op<Swapped> {
  const intent = { base: digest(base.bytes), next: digest(next) };
  const link = beside(path, "intent");
  const swap = beside(path, "swap");
  if (!(yield* recordIntent(path, intent))) return yield* renameIfUnchanged(staged, path, base, limit);
  yield* discardingOnError(link, sys.rename(staged, swap));
  let refusal: "EINVAL" | "ENOENT" | void;
  try {
    refusal = yield* sys.exchange(swap, path, "EINVAL", "ENOENT"); // Commit point, unless `settle` undoes it.
  } catch (error) {
    // The intent goes last: without it, recovery would take `swap` for somebody's save.
    yield* sys.unlink(swap);
    yield* sys.unlink(link);
    throw error;
  }
  if (refusal === undefined) return yield* afterCommit(settleOwn(path, intent, limit));
  yield* sys.rename(swap, staged);
  yield* sys.unlink(link);
  if (refusal === "EINVAL") return yield* renameIfUnchanged(staged, path, base, limit);
  yield* sys.unlink(staged);
  return { replaced: false, guard: "exchange" };
}

/**
 * Replaces `path` with `next` if it still holds `base`, or is still absent for null. Mode and owner are those of
 * `base` unless `overrides` says otherwise. The caller syncs the folder afterwards.
 */
export function* replaceUnlessChanged(
  path: string,
  base: FileContent | null,
  next: Uint8Array,
  limit: number,
  overrides: Attributes = {},
): Op<Swapped> {
  const staged = beside(path, "new");
  yield* stageAt(staged, next, { ...base?.stat, ...overrides });
  const replacing = base ? exchangeWith(staged, path, base, next, limit) : createUnlessTaken(staged, path, limit);
  return yield* discardingOnError(staged, replacing);
}
