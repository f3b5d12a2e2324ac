/** Writes a staged file: complete, synced, and with its attributes, and moves one into place. */
import type { Op } from "../../spec/syscalls.js";
import { dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { afterCommit, bestEffort, callError } from "../sys/errors.js";
import { setAccess, setMode, stagingMode, type Attributes } from "./attributes.js";
import { syncFolder } from "./folders.js";
import { closing } from "./steps.js";

/** Node refuses a write of 2 GiB. */
const WRITE_LIMIT_BYTES = 2 ** 30;

/** FILES-1: `write` may accept only part of the bytes, and says so only by its count. */
export function* writeAll(fd: number, bytes: Uint8Array): Op<void> {
  for (let written = 0; written < bytes.length;) {
    const count = yield* sys.write(fd, bytes.subarray(written, written + WRITE_LIMIT_BYTES));
    if (count === 0) throw callError("write", "ENOSPC", []);
    written += count;
  }
}

/** A content, or the steps that write it to a descriptor. */
export type Source = Uint8Array | ((fd: number) => Op<void>);

/** Gives a new, empty file its attributes and content, and syncs it. */
export function* fillNew(fd: number, source: Source, attributes: Attributes): Op<void> {
  const fresh = yield* sys.fstat(fd);
  const mode = yield* setAccess(fd, fresh, attributes);
  yield* typeof source === "function" ? source(fd) : writeAll(fd, source);
  // After the write, which clears set-id bits.
  if (mode !== undefined && mode !== fresh.mode) yield* setMode(fd, fresh, mode, attributes);
  // Otherwise the rename could reach the disk first and publish an empty or torn file.
  yield* sys.fsync(fd);
}

/** Writes a complete, synced file at `path`, a name that a lock reserves for us. A dead holder's file there goes. */
export function* stageAt(path: string, source: Source, attributes: Attributes = {}): Op<void> {
  let fd = yield* sys.create(path, "create-new", stagingMode(attributes), "EEXIST");
  if (fd === "EEXIST") {
    // Not truncated: a dead holder may have linked it to a live name already.
    yield* sys.unlink(path);
    fd = yield* sys.create(path, "create-new", stagingMode(attributes));
  }
  yield* discardingOnError(path, closing(fd, path, fillNew(fd, source, attributes)));
}

/** Runs `body`, and removes our staged file at `path` if it fails. */
export function* discardingOnError<T>(path: string, body: Op<T>): Op<T> {
  try {
    return yield* body;
  } catch (error) {
    yield* bestEffort(sys.unlink(path));
    throw error;
  }
}

function* dropOldName(path: string, to: string): Op<void> {
  // Otherwise a power cut could keep the unlink and lose the link, leaving the file with no name.
  yield* syncFolder(dirname(to));
  yield* sys.unlink(path);
}

/**
 * Renames `path` to `to` unless that name is taken, and never overwrites. On a filesystem that can only link, a
 * kill may leave the file under both names.
 */
export function* moveUnlessTaken(path: string, to: string): Op<"moved" | "taken" | "unsupported"> {
  const renamed = yield* sys.renameNoReplace(path, to, "EEXIST", "EINVAL");
  if (renamed !== "EINVAL") return renamed === "EEXIST" ? "taken" : "moved";
  // Otherwise a power cut could keep the link and undo an earlier rename onto `path`, leaving two different files.
  yield* syncFolder(dirname(path));
  const linked = yield* sys.link(path, to, "EEXIST", "EPERM", "ENOTSUP");
  if (linked !== undefined) return linked === "EEXIST" ? "taken" : "unsupported";
  yield* afterCommit(dropOldName(path, to));
  return "moved";
}
