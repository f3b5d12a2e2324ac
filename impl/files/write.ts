import type { Op, Stat } from "../../spec/syscalls.js";
import { bestEffort, callError } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { closing } from "./descriptors.js";

/** The mode and owner to give a file. A `Stat` will do. What is left out is as for any new file. */
export interface Attributes {
  readonly mode?: number | undefined;
  readonly uid?: number | undefined;
  readonly gid?: number | undefined;
  /** Fail if the owner cannot be set. Otherwise a writer who may not give files away becomes the owner. */
  readonly insistOnOwner?: boolean | undefined;
}

/** FILES-1: `write` may accept only part of the bytes, and says so only by its count. */
export function* writeAll(fd: number, bytes: Uint8Array): Op<void> {
  for (let written = 0; written < bytes.length;) {
    const count = yield* sys.write(fd, bytes.subarray(written));
    if (count === 0) throw callError("write", "ENOSPC", []);
    written += count;
  }
}

/** The mode to create a staged file with: private until it has its owner, so never more readable than the target. */
export function stagingMode({ mode }: Attributes): number {
  return mode === undefined ? 0o666 : mode & 0o600;
}

/** Returns whether the group is now the wanted one. */
function* setOwner(fd: number, fresh: Stat, wanted: Attributes): Op<boolean> {
  const { uid = fresh.uid, gid = fresh.gid } = wanted;
  if (uid === fresh.uid && gid === fresh.gid) return true;
  const refusals = wanted.insistOnOwner ? [] : (["EPERM", "EINVAL"] as const);
  if ((yield* sys.fchown(fd, uid, gid, ...refusals)) === undefined || gid === fresh.gid) return true;
  return (yield* sys.fchown(fd, fresh.uid, gid, ...refusals)) === undefined;
}

/** Gives a new, empty file its attributes and content, ready to be renamed into place. */
export function* fill(fd: number, fresh: Stat, bytes: Uint8Array, attributes: Attributes): Op<void> {
  const groupKept = yield* setOwner(fd, fresh, attributes);
  yield* writeAll(fd, bytes);
  const { mode } = attributes;
  if (mode !== undefined && mode !== fresh.mode) {
    // After the write, which clears set-id bits. A group that the target did not have gets no more than others do.
    yield* sys.fchmod(fd, groupKept ? mode : (mode & ~0o070) | (mode & (mode << 3) & 0o070));
  }
  // Otherwise the rename could reach the disk first and publish an empty or torn file.
  yield* sys.fsync(fd);
}

/** Writes a complete, synced file at `path`, a name that a lock reserves for us. A dead holder's file there goes. */
export function* stageAt(path: string, bytes: Uint8Array, attributes: Attributes = {}): Op<void> {
  let fd = yield* sys.create(path, "create-new", stagingMode(attributes), "EEXIST");
  if (fd === "EEXIST") {
    // Not truncated: a dead holder may have linked it to a live name already.
    yield* sys.unlink(path);
    fd = yield* sys.create(path, "create-new", stagingMode(attributes));
  }
  yield* discardingOnError(path, closing(fd, path, fillNew(fd, bytes, attributes)));
}

function* fillNew(fd: number, bytes: Uint8Array, attributes: Attributes): Op<void> {
  yield* fill(fd, yield* sys.fstat(fd), bytes, attributes);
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
