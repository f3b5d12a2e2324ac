/** A lock file that its holder may remove: whoever gets the lock checks that the file still has its name. */
import { dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { giveToFolderOwner, makeFolder } from "../durable/folders.js";
import { holding } from "../durable/lock.js";
import * as sys from "../sys/calls.js";
import { bestEffort } from "../sys/errors.js";
import { FILE_MODE, FOLDER_MODE } from "./layout.js";

const REMOVED = Symbol("removed");
const ATTEMPT_LIMIT = 100;

/** A rival may make the file, and a prune remove it, between two calls. A dangling link looks like that for ever. */
function* openLockFile(path: string, attemptsLeft = ATTEMPT_LIMIT): Op<number> {
  const fd = yield* sys.open(path, "read", ...(attemptsLeft > 0 ? (["ENOENT"] as const) : []));
  if (fd !== "ENOENT") return fd;
  // The lock file comes second, so that where it exists the folder is known to be durable.
  yield* makeFolder(dirname(path), FOLDER_MODE);
  const made = yield* sys.create(path, "create-new", FILE_MODE, "EEXIST");
  if (made === "EEXIST") return yield* openLockFile(path, attemptsLeft - 1);
  yield* bestEffort(giveToFolderOwner(made, path));
  return made;
}

/** Otherwise we would hold a file that a prune has removed, while somebody else holds the new one of that name. */
function* unlessRemoved<T>(fd: number, body: () => Op<T>): Op<T | typeof REMOVED> {
  return (yield* sys.fstat(fd)).links === 0 ? REMOVED : yield* body();
}

/** Runs `body` holding the lock at `path`, making the file and its folder if need be. */
export function* withLockFile<T>(path: string, body: () => Op<T>): Op<T> {
  for (;;) {
    const fd = yield* openLockFile(path);
    const result = yield* holding(fd, path, unlessRemoved(fd, body));
    if (result !== REMOVED) return result;
  }
}
