/** The atomic, durable replace: stage, sync, rename, sync the folder. It takes no lock. */
import { LEASE_LIMIT_MS, WRITE_ATTEMPT_LIMIT } from "../../spec/files/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { dirname } from "../io/builtins.js";
import { afterCommit, bestEffort, HoldfastError, naming } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { keptAttributes, stagingMode, type Attributes } from "./attributes.js";
import { CHUNK_BYTES } from "./digest.js";
import { makeFolder, syncFolder } from "./folders.js";
import { requireFile } from "./read.js";
import { cleanUp, createStaged, planCleanUp, syncSubfolder, usesSubfolder, type Staged } from "./staging.js";
import { resolveTarget } from "./target.js";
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

function* closeAll(open: Set<number>, except?: number): Op<void> {
  for (const fd of open) if (fd !== except && open.delete(fd)) yield* sys.close(fd);
}

/** Stages `data` and renames it to `path`, again if another writer's clean-up removed the staged file. */
function* stageAndRename(path: string, folder: Stat, data: Uint8Array | Chunks, attributes: Attributes): Op<void> {
  const isStream = typeof data === "function";
  let source: Source = isStream ? (fd) => drain(data, fd) : data;
  // A stream cannot be read again, but a descriptor keeps the bytes of a removed file.
  const keepsOpen = isStream && (yield* sys.can("replaceOpenFiles"));
  let staged: Staged | undefined;
  const open = new Set<number>();
  try {
    for (let attempt = 0, leaseUntil: number | null = null; attempt < WRITE_ATTEMPT_LIMIT; attempt++) {
      const began = attempt > 0 ? yield* sys.monotonic() : null;
      const { fd } = (staged = yield* createStaged(path, folder, stagingMode(attributes), leaseUntil));
      open.add(fd);
      yield* fillNew(fd, source, attributes);
      yield* closeAll(open, keepsOpen ? fd : undefined);
      // Commit point: readers see the new content from here on.
      if ((yield* sys.rename(staged.path, path, "ENOENT")) === undefined) return yield* closeAll(open);
      if (keepsOpen) source = (to) => copy(fd, to);
      else if (isStream) break;
      const tookMs = began === null ? 0 : (yield* sys.monotonic()) - began;
      leaseUntil = Math.ceil((yield* sys.now()) + Math.min(2 ** attempt * Math.max(tookMs, 10), LEASE_LIMIT_MS));
    }
    throw new HoldfastError("busy", `${path} was not written, since other writers of it got in the way: try again`, {
      path,
    });
  } catch (error) {
    yield* closeAll(open);
    if (staged) yield* bestEffort(sys.unlink(staged.path, "ENOENT"));
    throw naming(path, error);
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
  // Leftovers are found before our write and removed after it, so a live writer loses its file only if we overtake it entirely.
  const leftovers = yield* planCleanUp(target.path, folder);
  try {
    yield* stageAndRename(target.path, folder, data, attributes);
  } finally {
    // Also after a failure, since they may be what fills the disk.
    yield* cleanUp(leftovers);
  }
  yield* afterCommit(makeDurable(target.path, usesSubfolder(folder)));
}
