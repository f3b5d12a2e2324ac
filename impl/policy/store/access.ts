/** Who may change a file, and who gets the files that we make. */
import { dirname } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { keptAttributes, type Attributes } from "../../durable/attributes.js";
import { beside } from "../../durable/names.js";
import type { FileContent } from "../../durable/read.js";
import { discardingOnError, stageAt } from "../../durable/write.js";
import * as sys from "../../sys/calls.js";
import { HoldfastError } from "../../sys/errors.js";
import type { Rejection } from "../load.js";

/** A new file is private. One that root makes in somebody's folder is theirs, or they could not read it. */
export function* newFileAttributes(path: string): Op<Attributes> {
  const { uid, gid } = yield* sys.stat(dirname(path));
  return { mode: 0o600, ...(uid !== 0 && { uid, gid }) };
}

/** For the file at `path`, and for our records beside it. */
export function* attributesFor(path: string, base: FileContent | null): Op<Attributes> {
  if (base === null) return yield* newFileAttributes(path);
  const { mode, uid, gid } = base.stat;
  return { mode, uid, gid };
}

/** Writes `text` as `file`, beside `path` and no more readable than it. Recovery removes the staged name. */
export function* storeBeside(path: string, base: FileContent | null, file: string, text: string): Op<void> {
  const staged = beside(path, "record");
  yield* stageAt(
    staged,
    Buffer.from(text),
    yield* keptAttributes(path, base?.stat ?? null, yield* attributesFor(path, base)),
  );
  yield* discardingOnError(staged, sys.rename(staged, file));
}

/** A record that we may not read belongs to somebody who has not shared the file with us. */
export function* unlessShutOut<T>(reading: Op<T>): Op<T | Rejection> {
  try {
    return yield* reading;
  } catch (error) {
    if (!(error instanceof HoldfastError) || error.errno !== "EACCES") throw error;
    return {
      refused: "unreadable",
      error: `${error.message}. To share the file, give its .holdfast files its own mode and group`,
    };
  }
}

/** Whether we may add names to `folder` or, if it does not exist, to the nearest one above it. */
export function* mayWriteIn(folder: string): Op<boolean> {
  const refusal = yield* sys.access(folder, "ENOENT", "EACCES", "EROFS", "EPERM");
  return refusal === "ENOENT" && dirname(folder) !== folder
    ? yield* mayWriteIn(dirname(folder))
    : refusal === undefined;
}

/** Why the file at `path`, which was read as `base`, may not be replaced. */
export function* obstacleTo(path: string, base: FileContent | null): Op<Rejection | undefined> {
  if (base && base.stat.links > 1) {
    return {
      refused: "hard-link",
      error: `${path} has another hard link, which a change would leave behind: use a symbolic link`,
    };
  }
  // The mode counts even for root. A rename would succeed in spite of it, so the file's own permission is asked for.
  if (
    base &&
    (!(base.stat.mode & 0o200) ||
      ((yield* sys.access(path, "ENOENT", "EACCES", "EROFS", "EPERM")) ?? "ENOENT") !== "ENOENT")
  ) {
    return { refused: "read-only", error: `${path} is read-only: make it writable to allow the change` };
  }
  if (yield* mayWriteIn(dirname(path))) return undefined;
  return { refused: "read-only", error: `${path} is in a read-only folder: make that writable to allow the change` };
}
