/**
 * The atomic, durable replace: stage, sync, rename, sync the folder. It takes no lock, unless it meets an update in the
 * moment of its commit.
 *
 * The two keep out of each other's way as in Dekker's algorithm (FILES-11). Each first shows itself and then looks for
 * the other, so at least one of them sees the other. An update that sees an announced write removes its staged file. A
 * write that sees an update's staged file or intent waits for the lock.
 */
import { LEASE_LIMIT_MS, WRITE_ATTEMPT_LIMIT } from "../../spec/files/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { afterCommit, bestEffort, DENIED, naming, refusal, type HoldfastError } from "../sys/errors.js";
import { stagingMode, type Attributes } from "./attributes.js";
import { CHUNK_BYTES } from "./digest.js";
import { makeFolder, syncFolder } from "./folders.js";
import { locked, lockPathOf } from "./lock.js";
import { resolveTarget } from "./own.js";
import { exists, requireFile } from "./read.js";
import { isChanging, recover } from "./recovery.js";
import {
  cleanUp,
  createStaged,
  dropSubfolder,
  makeRoom,
  planCleanUp,
  syncSubfolder,
  usesSubfolder,
  type Staged,
} from "./staging.js";
import { fillNew, likenessOf, writeAll, type Likeness, type Source } from "./write.js";

const FULL: readonly unknown[] = ["ENOSPC", "EDQUOT"];

/** Gives the next part of a content that can be read only once, or null at its end. */
export type Chunks = () => Op<Uint8Array | null>;

function* drain(chunks: Chunks, fd: number): Op<void> {
  for (let chunk = yield* chunks(); chunk !== null; chunk = yield* chunks()) yield* writeAll(fd, chunk);
}

function* copy(from: number, to: number): Op<void> {
  for (let position = 0; ;) {
    const chunk = yield* sys.read(from, CHUNK_BYTES, position);
    if (chunk.length === 0) return;
    yield* writeAll(to, chunk);
    position += chunk.length;
  }
}

/** What the attempts of one write share. */
interface Write {
  readonly path: string;
  readonly like: Likeness;
  /** A stream cannot be read again, but a descriptor keeps the bytes of a removed file. */
  readonly keepsOpen: boolean;
  readonly open: number[];
  folder: Stat;
  source: Source;
}

/** Commit point (FILES-1): readers see the new content from here on. False if somebody has removed the staged file. */
function* rename(staged: string, path: string): Op<boolean> {
  return !(yield* sys.renameUnique(staged, path, "ENOENT"));
}

function* recoverThenRename(staged: string, path: string): Op<boolean> {
  yield* recover(path);
  return yield* rename(staged, path);
}

/** FILES-11, POLICY-14: renames a complete file into place, when no change can undo it. False: stage it again. */
function* commit(write: Write, staged: Staged): Op<boolean> {
  const { path } = write;
  const underLock = (from: string): Op<boolean> => locked(path, recoverThenRename(from, path));
  if (!staged.isSeenBelow) {
    // An update lists no large folder, so it might not see us.
    if (usesSubfolder(write.folder)) return yield* underLock(staged.path);
    write.folder = yield* sys.stat(dirname(path));
    if (usesSubfolder(write.folder)) return false;
  }
  if (staged.path !== staged.announced) {
    // While we wait under this name, the update leaves our file alone.
    if (yield* isChanging(path)) return yield* underLock(staged.path);
    if (yield* sys.rename(staged.path, staged.announced, "ENOENT")) return false;
  }
  return yield* (yield* isChanging(path)) ? underLock(staged.announced) : rename(staged.announced, path);
}

/** An update takes a descriptor for writing to be an editor's, so we keep one for reading while the file has a name. */
function* keepReadable(write: Write, { path, fd }: Staged): Op<void> {
  const reader = yield* sys.openNoFollow(path, "read", 0, "ENOENT", ...DENIED);
  const kept = typeof reader === "number" ? reader : fd;
  if (kept !== fd) write.open.push(kept);
  write.source = (to) => copy(kept, to);
}

/** Stages the content and renames it into place. False if it has to be staged again. */
function* attempt(write: Write, leaseUntil?: number): Op<boolean> {
  const { path, like, keepsOpen, open } = write;
  const staged = yield* createStaged(path, write.folder, stagingMode(like.attributes), leaseUntil);
  open.push(staged.fd);
  let isCommitted = false;
  try {
    yield* fillNew(staged.fd, write.source, like);
    if (keepsOpen) yield* keepReadable(write, staged);
    while (open.length > (keepsOpen ? 1 : 0)) yield* sys.close(open.shift() as number);
    return (isCommitted = yield* commit(write, staged));
  } finally {
    const names = isCommitted ? [] : new Set([staged.path, staged.announced]);
    for (const name of names) yield* bestEffort(sys.unlink(name, "ENOENT"));
  }
}

function* stageAndRename(write: Write): Op<void> {
  const { path, keepsOpen } = write;
  const isStream = typeof write.source === "function";
  try {
    // An update would remove an announced file, so one that takes long or is likely to meet an update starts with a lease.
    if (yield* attempt(write, isStream || (yield* exists(lockPathOf(path))) ? 0 : undefined)) return;
    for (let count = 1, tookMs = 0; count < WRITE_ATTEMPT_LIMIT && (keepsOpen || !isStream); count++) {
      const began = yield* sys.now();
      const leaseMs = Math.min(2 ** count * Math.max(tookMs, 5), LEASE_LIMIT_MS);
      // In rare cases a rename takes effect and still reports ENOENT, so a failure from here on is `unconfirmed`.
      if (yield* afterCommit(attempt(write, began + leaseMs))) return;
      tookMs = (yield* sys.now()) - began;
    }
    throw refusal("busy", path, "kept being written by others: try again");
  } catch (error) {
    throw naming(path, error);
  } finally {
    for (const fd of write.open) yield* sys.close(fd);
  }
}

/**
 * Replaces `path` with `data`. Once this returns, the content survives a power cut.
 *
 * @throws `HoldfastError`
 * - `too-large` if the journal that a dead process left beside the file is past its limit.
 * - `not-a-file`, `untrusted`, `busy`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```ts
 * yield* replaceFile(`${root}/count`, Buffer.from("1"));
 * ```
 * @see [The manual](../../docs/files.md) and [the specification](../../docs/spec/files.md)
 */
export function* writeAtomic(path: string, data: Uint8Array | Chunks, overrides: Attributes = {}): Op<void> {
  const target = yield* resolveTarget(path);
  if (target.stat === null) yield* makeFolder(dirname(target.path));
  else requireFile(target.path, target.stat);
  const like = yield* likenessOf(target.path, overrides, target.stat);
  const folder = yield* sys.stat(dirname(target.path));
  // Found before our write and removed after it, so a live writer loses its file only if we overtake it entirely.
  const leftovers = yield* planCleanUp(target.path, folder, "recent");
  const source: Source = typeof data === "function" ? (fd) => drain(data, fd) : data;
  const keepsOpen = typeof data === "function" && (yield* sys.can("replaceOpenFiles"));
  const write: Write = { path: target.path, like, keepsOpen, open: [], folder, source };
  try {
    yield* stageAndRename(write);
  } catch (error) {
    // FILES-5: what a writer has just left may be what fills the disk, and our caller may try again at once.
    if (FULL.includes((error as HoldfastError | undefined)?.errno)) yield* bestEffort(makeRoom(target.path, folder));
    throw error;
  } finally {
    yield* cleanUp(leftovers);
    if (usesSubfolder(write.folder)) yield* bestEffort(dropSubfolder(target.path));
  }
  if (usesSubfolder(write.folder)) yield* afterCommit(syncSubfolder(target.path));
  // FILES-2: otherwise a power cut could bring the old content back.
  yield* afterCommit(syncFolder(dirname(target.path)));
}
