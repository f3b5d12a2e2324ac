import { basename } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { syncOpenFolder } from "../files/folders.js";
import { inside } from "../files/names.js";
import { afterCommit, bestEffort } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { findClaim } from "./claim.js";
import { underLock, type Held } from "./held.js";
import { isStagedByOriginal, type Box } from "./layout.js";
import { statNote } from "./note.js";

export interface ClearResult {
  /** False if no note was pending. */
  readonly cleared: boolean;
}

/** Removes what dead writers staged, the original's too. A live one of those then fails at its rename. */
function* cleanUpStaged(held: Held): Op<void> {
  for (const name of yield* sys.readdir(held.folder)) {
    const isStaged = name === basename(held.staged) || isStagedByOriginal(held, name);
    if (isStaged) yield* sys.unlink(inside(held.folder, name), "ENOENT");
  }
}

function* removeRest(held: Held, paths: readonly string[]): Op<void> {
  for (const path of paths) yield* sys.unlink(path, "ENOENT");
  // Also when nothing was there: an earlier clear may have been killed before its own sync.
  yield* syncOpenFolder(held.folderFd);
}

/** MAILBOX-9: discards every pending note. Receipts stay. */
export function clear(box: Box): Op<ClearResult> {
  return underLock(box, { cleared: false }, function* (held: Held): Op<ClearResult> {
    const claim = yield* findClaim(held);
    const live = yield* statNote(held.live);
    // One note under both names. If we die between the removals it is still pending, so its live name must be durable.
    if (claim && claim.inode === live?.inode) yield* syncOpenFolder(held.folderFd);
    const cleared = (yield* sys.unlink(claim ? held.claim : held.live, "ENOENT")) === undefined; // Commit point.
    yield* afterCommit(removeRest(held, claim ? [held.live] : []));
    yield* bestEffort(cleanUpStaged(held));
    return { cleared };
  });
}
