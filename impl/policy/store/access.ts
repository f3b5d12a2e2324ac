/** Who may change a file, and who gets the files that we make. */
import { dirname } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import type { Attributes } from "../../durable/attributes.js";
import { isUsersOwn } from "../../durable/folders.js";
import { beside } from "../../durable/names.js";
import { isUntrusted } from "../../durable/own.js";
import type { FileContent } from "../../durable/read.js";
import { discardingOnError, likenessOf, stageAt } from "../../durable/write.js";
import * as sys from "../../sys/calls.js";
import { DENIED, HoldfastError, isDenied } from "../../sys/errors.js";
import type { Rejection } from "../load.js";

/** A new file is private unless its target has a `mode`. One that root makes in somebody's folder is theirs, or they could not read it. */
export function* newFileAttributes(path: string, mode = 0o600): Op<Attributes> {
  const folder = yield* sys.stat(dirname(path));
  return { mode, ...(isUsersOwn(folder) && { uid: folder.uid, gid: folder.gid }) };
}

/** For the file at `path` as it is at this moment, and for our records beside it (POLICY-13). */
export function* attributesFor(path: string, newMode?: number): Op<Attributes> {
  const found = yield* sys.lstat(path, "ENOENT");
  if (found === "ENOENT" || found.kind !== "file") return yield* newFileAttributes(path, newMode);
  const { mode, uid, gid } = found;
  return { mode, uid, gid };
}

/** Writes `content` as `file`, beside `path` and no more readable than it. Recovery removes the staged name. */
export function* storeBeside(path: string, file: string, content: string | Uint8Array, given?: Attributes): Op<void> {
  const staged = beside(path, "record");
  const { attributes } = yield* likenessOf(path, given ?? (yield* attributesFor(path)));
  yield* stageAt(staged, Buffer.from(content), attributes);
  yield* discardingOnError(staged, sys.rename(staged, file));
}

/** Refuses a record that is not to be believed, or that belongs to somebody who has not shared the file with us. */
export function* unlessShutOut<T>(reading: Op<T>): Op<T | Rejection> {
  try {
    return yield* reading;
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    if (isUntrusted(error)) return { refused: "untrusted", error: error.message };
    if (!isDenied(error)) throw error;
    return {
      refused: "unreadable",
      error: `${error.message}. To share the file, give its .holdfast files its own mode and group`,
    };
  }
}

/** Whether we may add names to `folder` or, if it does not exist, to the nearest one above it. */
export function* mayWriteIn(folder: string): Op<boolean> {
  const refusal = yield* sys.access(folder, "ENOENT", "EROFS", ...DENIED);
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
    (!(base.stat.mode & 0o200) || ((yield* sys.access(path, "ENOENT", "EROFS", ...DENIED)) ?? "ENOENT") !== "ENOENT")
  ) {
    return { refused: "read-only", error: `${path} is read-only: make it writable to allow the change` };
  }
  if (yield* mayWriteIn(dirname(path))) return undefined;
  return { refused: "read-only", error: `${path} is in a read-only folder: make that writable to allow the change` };
}
