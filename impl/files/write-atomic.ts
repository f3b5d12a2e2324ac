/** The atomic, durable replace: stage, sync, rename, sync the folder. It takes no lock. */
import { LEASE_LIMIT_MS, WRITE_ATTEMPT_LIMIT } from "../../spec/files/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { dirname } from "../io/builtins.js";
import { afterCommit, naming } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { keptAttributes, stagingMode, type Attributes } from "./attributes.js";
import { CHUNK_BYTES } from "./digest.js";
import { makeFolder, syncFolder } from "./folders.js";
import { requireFile } from "./read.js";
import { refusal } from "./refusal.js";
import { cleanUp, createStaged, planCleanUp, syncSubfolder, usesSubfolder } from "./staging.js";
import { resolveTarget } from "./target.js";
import { discardingOnError, fillNew, writeAll, type Source } from "./write.js";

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

/** Stages `data` and renames it to `path`, again if another writer's clean-up removed the staged file. */
function* stageAndRename(path: string, folder: Stat, data: Uint8Array | Chunks, attributes: Attributes): Op<void> {
  const isStream = typeof data === "function";
  let source: Source = isStream ? (fd) => drain(data, fd) : data;
  // A stream cannot be read again, but a descriptor keeps the bytes of a removed file.
  const keepsOpen = isStream && (yield* sys.can("replaceOpenFiles"));
  const open: number[] = [];
  function* closeAllBut(newest: number): Op<void> {
    for (const fd of open.splice(0, open.length - newest)) yield* sys.close(fd);
  }
  /** False if the staged file was gone. */
  function* commit(staged: string, fd: number): Op<boolean> {
    open.push(fd);
    yield* fillNew(fd, source, attributes);
    yield* closeAllBut(keepsOpen ? 1 : 0);
    if (keepsOpen) source = (to) => copy(fd, to);
    // Commit point: readers see the new content from here on.
    return !(yield* sys.renameUnique(staged, path, "ENOENT"));
  }
  function* attempt(leaseUntil?: number): Op<boolean> {
    const [staged, fd] = yield* createStaged(path, folder, stagingMode(attributes), leaseUntil);
    return yield* discardingOnError(staged, commit(staged, fd));
  }
  try {
    if (yield* attempt()) return;
    for (let count = 1, tookMs = 0; count < WRITE_ATTEMPT_LIMIT && (keepsOpen || !isStream); count++) {
      const began = yield* sys.now();
      const leaseMs = Math.min(2 ** count * Math.max(tookMs, 5), LEASE_LIMIT_MS);
      // In rare cases a rename takes effect and still reports ENOENT, so a failure from here on is `unconfirmed`.
      if (yield* afterCommit(attempt(began + leaseMs))) return;
      tookMs = (yield* sys.now()) - began;
    }
    throw refusal("busy", path, "kept being written by others: try again");
  } catch (error) {
    throw naming(path, error);
  } finally {
    yield* closeAllBut(0);
  }
}

function* makeDurable(path: string, viaSubfolder: boolean): Op<void> {
  if (viaSubfolder) yield* syncSubfolder(path);
  // Otherwise a power cut could bring the old content back.
  yield* syncFolder(dirname(path));
}

/** Replaces `path` with `data`, taking no lock. Once this returns, the content survives a power cut (FILES-2). */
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
  yield* afterCommit(makeDurable(target.path, usesSubfolder(folder)));
}
