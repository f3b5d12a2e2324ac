/** A lock file that its holder may remove: whoever gets the lock checks that the file still has its name. */
import { dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { giveToFolderOwner, makeFolder } from "../durable/folders.js";
import { holding } from "../durable/lock.js";
import { openOwn, requireNoSquatter, statOwn } from "../durable/own.js";
import * as sys from "../sys/calls.js";
import { bestEffort } from "../sys/errors.js";
import { FILE_MODE, FOLDER_MODE } from "./layout.js";

const REMOVED = Symbol("removed");
const ATTEMPT_LIMIT = 100;

/** A rival may make the file, and a prune remove it, between two calls. */
function* openLockFile(path: string, attemptsLeft = ATTEMPT_LIMIT): Op<number> {
  // SENTINEL-14: a stranger could hold a lock file of their own for ever.
  yield* statOwn(path);
  const fd = yield* openOwn(path, "read", 0, ...(attemptsLeft > 0 ? (["ENOENT"] as const) : []));
  if (fd !== "ENOENT") return fd;
  // The lock file comes second, so that where it exists the folder is known to be durable.
  yield* makeFolder(dirname(path), FOLDER_MODE);
  const made = yield* sys.create(path, "create-new", FILE_MODE, "EEXIST");
  if (made === "EEXIST") return yield* openLockFile(path, attemptsLeft - 1);
  yield* bestEffort(giveToFolderOwner(made, path));
  return made;
}

/** SENTINEL-10: otherwise we would hold a file that a prune has removed, while another holds the new one. */
function* unlessRemoved<T>(fd: number, path: string, body: () => Op<T>): Op<T | typeof REMOVED> {
  const lock = yield* sys.fstat(fd);
  if (lock.links === 0) return REMOVED;
  yield* requireNoSquatter(path, lock);
  return yield* body();
}

/** Runs `body` holding the lock at `path`, making the file and its folder if need be. */
export function* withLockFile<T>(path: string, body: () => Op<T>): Op<T> {
  for (;;) {
    const fd = yield* openLockFile(path);
    const result = yield* holding(fd, path, unlessRemoved(fd, path, body));
    if (result !== REMOVED) return result;
  }
}

/** Removes a link that stands where the lock file `path` belongs. */
export function* removeLinkAt(path: string): Op<void> {
  function* isLink(): Op<boolean> {
    return (yield* statOwn(path))?.kind === "symlink";
  }
  function* removeIfLink(): Op<void> {
    if (yield* isLink()) yield* sys.unlink(path);
  }
  if (!(yield* isLink())) return;
  // Under the folder's lock, or the slower of two callers could remove the lock file that the other has made since.
  yield* holding(yield* sys.open(dirname(path), "folder"), dirname(path), removeIfLink());
}
