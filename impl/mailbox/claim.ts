/**
 * The lock, and the claim. Moving the note to the claim's name takes it out of reach of writers that ignore the
 * lock. Since only the lock's holder claims, a claim that the holder finds is always a stranded one.
 */
import type { Op, Stat } from "../../spec/syscalls.js";
import { syncOpenFolder } from "../files/folders.js";
import { holding } from "../files/lock.js";
import { moveUnlessTaken } from "../files/move.js";
import { requireFile } from "../files/read.js";
import { bestEffort } from "../io/errors.js";
import * as sys from "../io/sys.js";
import type { Box } from "./layout.js";

export interface Held extends Box {
  readonly folderFd: number;
}

/** Runs `body` under the lock. Without the folder there is no note, so that gives `otherwise` and creates nothing. */
export function* underLock<T>(box: Box, otherwise: T, body: (held: Held) => Op<T>): Op<T> {
  const folderFd = yield* sys.open(box.folder, "folder", "ENOENT");
  return folderFd === "ENOENT" ? otherwise : yield* holding(folderFd, box.folder, body({ ...box, folderFd }));
}

export function* statNote(path: string): Op<Stat | null> {
  const stat = yield* sys.lstat(path, "ENOENT");
  if (stat === "ENOENT") return null;
  requireFile(path, stat);
  return stat;
}

/** MAILBOX-6: puts a claim back, unless that would overwrite a newer note. Returns whether it has to stay. */
export function* recover(held: Held): Op<boolean> {
  const claim = yield* statNote(held.claim);
  if (claim === null || (yield* moveUnlessTaken(held.claim, held.live)) === "moved") return false;
  if ((yield* statNote(held.live))?.inode !== claim.inode) return true;
  // One note under both names: a put-back by link was cut short. Without the sync, a power cut could take both.
  yield* syncOpenFolder(held.folderFd);
  yield* sys.unlink(held.claim);
  return false;
}

/** Runs `body`, which has a claim out, and puts the claim back if it fails. A claim is never deleted (MAILBOX-2). */
export function* recoveringOnError<T>(held: Held, body: Op<T>): Op<T> {
  try {
    return yield* body;
  } catch (error) {
    yield* bestEffort(recover(held));
    throw error;
  }
}
