/** The write of release 0.1, which may run beside today's: it stages under one fixed name, and locks that file. */
import { dirname } from "node:path";
import { syncFolder } from "../../impl/durable/folders.js";
import { beside } from "../../impl/durable/names.js";
import { closing } from "../../impl/durable/steps.js";
import { writeAll } from "../../impl/durable/write.js";
import * as sys from "../../impl/sys/calls.js";
import { afterCommit } from "../../impl/sys/errors.js";
import type { Op } from "../../spec/syscalls.js";

function* commit(fd: number, staged: string, path: string, bytes: Uint8Array): Op<boolean> {
  if (!(yield* sys.flock(fd, "try")) || (yield* sys.fstat(fd)).links === 0) return false;
  yield* writeAll(fd, bytes);
  yield* sys.fsync(fd);
  yield* sys.rename(staged, path);
  return true;
}

/** Returns false, having written nothing, if it could not get the name. */
export function* writeAsFirstRelease(path: string, bytes: Uint8Array): Op<boolean> {
  const staged = beside(path, "tmp");
  const fd = yield* sys.create(staged, "create-new", 0o644, "EEXIST");
  if (fd === "EEXIST" || !(yield* closing(fd, path, commit(fd, staged, path, bytes)))) return false;
  yield* afterCommit(syncFolder(dirname(path)));
  return true;
}
