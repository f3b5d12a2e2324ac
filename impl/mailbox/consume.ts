import type { Op } from "../../spec/syscalls.js";
import { syncOpenFolder } from "../durable/folders.js";
import { sha256 } from "../durable/names.js";
import { inOwnFolder, makeOwnFolder, openOwn } from "../durable/own.js";
import { closing } from "../durable/steps.js";
import * as sys from "../sys/calls.js";
import { afterCommit, bestEffort, DENIED } from "../sys/errors.js";
import { findClaim, recover, recoveringOnError } from "./claim.js";
import { readNote, readOpenNote, requireFolder, underLock, type Held } from "./held.js";
import type { Box } from "./layout.js";
import { nextReceipt, syncReceipt } from "./receipts.js";

export type ConsumeResult =
  | { readonly consumed: true }
  | { readonly consumed: false; readonly reason: "absent" }
  /** `sha` is the hash of the note that is pending instead. */
  | { readonly consumed: false; readonly reason: "changed"; readonly sha: string };

const ABSENT: ConsumeResult = { consumed: false, reason: "absent" };

/** Windows syncs only what is open for writing. Elsewhere that could need a permission that a consumer lacks. */
function* syncOpenNote(fd: number, path: string): Op<void> {
  if (yield* sys.can("permissions")) return yield* sys.fsync(fd);
  // Denied: the note is read-only, so there is no way to sync it.
  const writable = yield* openOwn(path, "write", 0, ...DENIED);
  if (typeof writable === "number") yield* closing(writable, path, sys.fsync(writable));
}

function* hashAndSync(fd: number, path: string): Op<string> {
  const { bytes } = yield* readOpenNote(fd, path);
  // MAILBOX-8: the original's writer syncs nothing, so a power cut could otherwise leave a torn receipt.
  yield* syncOpenNote(fd, path);
  return sha256(bytes);
}

/** Returns the hash of the claim, which has become the receipt if that is `expected`. */
function* commitIfExpected(held: Held, expected: string, receipt: string): Op<string> {
  const fd = yield* openOwn(held.claim, "read", 0);
  const sha = yield* closing(fd, held.claim, hashAndSync(fd, held.claim));
  // MAILBOX-3: this is the hash of the very file that the rename below removes.
  if (sha !== expected) return sha;
  // Otherwise a power cut could keep the receipt, and bring the note back under its live name or lose a new folder.
  yield* syncOpenFolder(held.folderFd);
  // Commit point: one rename both removes the note and writes the receipt (MAILBOX-1, MAILBOX-5).
  yield* sys.rename(held.claim, receipt);
  return sha;
}

function* consumeOldest(held: Held, claimed: boolean, expected: string, consumer?: string): Op<ConsumeResult> {
  // Looking first means that a stale hash never moves the note.
  const seen = yield* readNote(claimed ? held.claim : held.live);
  if (seen.sha !== expected) return seen.sha === null ? ABSENT : { consumed: false, reason: "changed", sha: seen.sha };
  yield* makeOwnFolder(held.receipts);
  const move = (): Op<ConsumeResult> => moveToReceipts(held, claimed, expected, consumer);
  return yield* requireFolder(held.receipts, inOwnFolder(held.receipts, null, move));
}

function* moveToReceipts(held: Held, claimed: boolean, expected: string, consumer?: string): Op<ConsumeResult> {
  const receipt = yield* nextReceipt(held, consumer);
  if (!claimed && (yield* sys.rename(held.live, held.claim, "ENOENT"))) return ABSENT;
  // MAILBOX-3: a writer that ignores the lock may have landed since we looked, so the claim is hashed again.
  const sha = yield* recoveringOnError(held, commitIfExpected(held, expected, receipt.path));
  if (sha !== expected) {
    yield* recover(held);
    return { consumed: false, reason: "changed", sha };
  }
  // MAILBOX-7: otherwise a power cut could bring the note back after it has been applied.
  yield* afterCommit(syncReceipt(held));
  for (const path of receipt.expired) yield* bestEffort(sys.unlink(path));
  return { consumed: true };
}

/** Removes the oldest pending note if its hash is `expected`, and leaves a receipt. */
export function consume(box: Box, expected: string, consumer?: string): Op<ConsumeResult> {
  return underLock(box, ABSENT, function* (held: Held): Op<ConsumeResult> {
    return yield* consumeOldest(held, yield* recover(held), expected, consumer);
  });
}

/** The original's consume, which touches nothing while a claim exists. */
export function consumeUnlessClaimed(box: Box, expected: string): Op<ConsumeResult | "claimed"> {
  return underLock(box, ABSENT, function* (held: Held): Op<ConsumeResult | "claimed"> {
    return (yield* findClaim(held)) ? "claimed" : yield* consumeOldest(held, false, expected);
  });
}
