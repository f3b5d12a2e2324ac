/**
 * The claim. Moving the note to the claim's name takes it out of reach of writers that ignore the lock. Since only
 * the lock's holder claims, a claim that the holder finds is always a stranded one.
 */
import type { Op, Stat } from "../../spec/syscalls.js";
import { syncOpenFolder } from "../durable/folders.js";
import { moveUnlessTaken } from "../durable/write.js";
import * as sys from "../sys/calls.js";
import { bestEffort } from "../sys/errors.js";
import { statNote, type Held } from "./held.js";
import { isNewestReceipt } from "./receipts.js";

/** The claim, if it holds a pending note. */
export function* findClaim(held: Held): Op<Stat | null> {
  const claim = yield* statNote(held.claim);
  if (claim === null || claim.links === 1 || !(yield* isNewestReceipt(held, claim))) return claim;
  // MAILBOX-1: a power cut kept both names of the move into the receipts folder, so this note is consumed.
  yield* sys.unlink(held.claim);
  return null;
}

/** MAILBOX-6: puts a claim back, unless that would overwrite a newer note. Returns whether it has to stay. */
export function* recover(held: Held): Op<boolean> {
  const claim = yield* findClaim(held);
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
