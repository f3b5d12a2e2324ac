/** The atomic, durable replace: stage, sync, rename, sync the folder. It takes no lock. */
import { LEASE_LIMIT_MS, WRITE_ATTEMPT_LIMIT } from "../../spec/files/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { afterCommit, bestEffort, naming, refusal } from "../sys/errors.js";
import { keptAttributes, stagingMode, type Attributes } from "./attributes.js";
import { CHUNK_BYTES } from "./digest.js";
import { makeFolder, syncFolder } from "./folders.js";
import { requireFile, resolveTarget } from "./read.js";
import { cleanUp, createStaged, planCleanUp, syncSubfolder, usesSubfolder } from "./staging.js";
import { fillNew, writeAll, type Source } from "./write.js";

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
  readonly folder: Stat;
  readonly attributes: Attributes;
  /** A stream cannot be read again, but a descriptor keeps the bytes of a removed file. */
  readonly keepsOpen: boolean;
  readonly open: number[];
  source: Source;
}

/** Stages the content and renames it into place. False if another writer's clean-up removed the staged file. */
function* attempt(write: Write, leaseUntil?: number): Op<boolean> {
  const { path, attributes, keepsOpen, open } = write;
  const [staged, fd] = yield* createStaged(path, write.folder, stagingMode(attributes), leaseUntil);
  open.push(fd);
  try {
    yield* fillNew(fd, write.source, attributes);
    while (open.length > (keepsOpen ? 1 : 0)) yield* sys.close(open.shift() as number);
    if (keepsOpen) write.source = (to) => copy(fd, to);
    // Commit point: readers see the new content from here on.
    return !(yield* sys.renameUnique(staged, path, "ENOENT"));
  } catch (error) {
    yield* bestEffort(sys.unlink(staged));
    throw error;
  }
}

function* stageAndRename(path: string, folder: Stat, data: Uint8Array | Chunks, attributes: Attributes): Op<void> {
  const isStream = typeof data === "function";
  const keepsOpen = isStream && (yield* sys.can("replaceOpenFiles"));
  const source: Source = isStream ? (fd) => drain(data, fd) : data;
  const write: Write = { path, folder, attributes, keepsOpen, open: [], source };
  try {
    if (yield* attempt(write)) return;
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
 * Replaces `path` with `data`, taking no lock. Once this returns, the content survives a power cut (FILES-2).
 *
 * @throws A `HoldfastError` with the code `not-a-file`, `busy`, `unsupported` or `io`, or else `unconfirmed` if the
 * file may have been replaced.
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
  const attributes = yield* keptAttributes(target.path, target.stat, overrides);
  const folder = yield* sys.stat(dirname(target.path));
  // Found before our write and removed after it, so a live writer loses its file only if we overtake it entirely.
  const leftovers = yield* planCleanUp(target.path, folder);
  try {
    yield* stageAndRename(target.path, folder, data, attributes);
  } finally {
    // Also after a failure, since they may be what fills the disk.
    yield* cleanUp(leftovers);
  }
  if (usesSubfolder(folder)) yield* afterCommit(syncSubfolder(target.path));
  // Otherwise a power cut could bring the old content back.
  yield* afterCommit(syncFolder(dirname(target.path)));
}
