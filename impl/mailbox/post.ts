import { NOTE_LIMIT_BYTES } from "../../spec/mailbox/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { syncOpenFolder } from "../durable/folders.js";
import { sha256 } from "../durable/names.js";
import { openOwn } from "../durable/own.js";
import { exists, requireWithin } from "../durable/read.js";
import { closing } from "../durable/steps.js";
import { discardingOnError, likenessOf, moveUnlessTaken, stageAt, type Likeness } from "../durable/write.js";
import * as sys from "../sys/calls.js";
import { afterCommit } from "../sys/errors.js";
import { recover, recoveringOnError } from "./claim.js";
import { readOpenNote, statNote, underNewLock, type Held } from "./held.js";
import type { Box } from "./layout.js";
import { merge, parseNote, parsePart, type Fields } from "./merge.js";

export type IfPending = "refuse" | "replace" | "merge";

export type PostResult =
  /** `sha` is the hash of the note as it is now pending. */
  | { readonly posted: true; readonly sha: string }
  /** `stranded`: a merge found a stranded claim beside a newer note. */
  | { readonly posted: false; readonly reason: "pending" | "stranded" };

function* stage(held: Held, bytes: Uint8Array, like?: Likeness): Op<void> {
  requireWithin(held.live, bytes.length, NOTE_LIMIT_BYTES);
  // The last claim's removal may be unsynced. A power cut could then keep our note and revive that one ahead of it.
  yield* syncOpenFolder(held.folderFd);
  yield* stageAt(held.staged, bytes, like); // Whole and synced before it has a name that anybody reads (MAILBOX-8).
}

/** MAILBOX-15: the new note gets the mode, owner and attributes of the `old` one, so that nobody gains access. */
function* overwrite(held: Held, path: string, bytes: Uint8Array, old: Stat | null): Op<void> {
  yield* stage(held, bytes, yield* likenessOf(path, {}, old));
  yield* discardingOnError(held.staged, sys.rename(held.staged, path)); // Commit point.
}

/** MAILBOX-2, MAILBOX-4: a plain post overwrites nothing. False if the live name is taken. */
function* moveToLive({ staged, live }: Held): Op<boolean> {
  const moved = yield* moveUnlessTaken(staged, live);
  if (moved !== "unsupported") return moved === "moved";
  // As on exFAT, every move overwrites. The lock keeps our writers out, and a last look is all there is for others.
  if (yield* exists(live)) return false;
  yield* sys.rename(staged, live);
  return true;
}

/** Posts into a mailbox that was empty when we looked. False if a writer that ignores the lock has landed since. */
function* placeFirst(held: Held, bytes: Uint8Array): Op<boolean> {
  yield* stage(held, bytes);
  if (yield* discardingOnError(held.staged, moveToLive(held))) return true; // Commit point.
  yield* sys.unlink(held.staged);
  return false;
}

/** The claim is ours alone, so it can be read and replaced with no rival in between. */
function* mergeIntoClaim(held: Held, part: Fields): Op<Uint8Array> {
  const fd = yield* openOwn(held.claim, "read", 0);
  const { bytes, stat } = yield* closing(fd, held.claim, readOpenNote(fd, held.live));
  const merged = merge(parseNote(held.live, bytes), part, yield* sys.now());
  yield* overwrite(held, held.claim, merged, stat);
  return merged;
}

/** Returns the note that is now pending. */
function* postMerged(held: Held, part: Fields, claimed: boolean, live: boolean): Op<Uint8Array> {
  if (!claimed && !live) {
    const first = merge(new Map(), part, yield* sys.now());
    if (yield* placeFirst(held, first)) return first;
  }
  if (!claimed) yield* sys.rename(held.live, held.claim);
  const merged = yield* recoveringOnError(held, mergeIntoClaim(held, part));
  yield* afterCommit(recover(held));
  return merged;
}

function* postHeld(held: Held, bytes: Uint8Array, how: "refuse" | "replace" | Fields): Op<PostResult> {
  const claimed = yield* recover(held);
  const newest = yield* statNote(held.live);
  const live = newest !== null;
  let pending = bytes;
  if (how === "refuse") {
    if (claimed || live || !(yield* placeFirst(held, bytes))) return { posted: false, reason: "pending" };
  } else if (how === "replace") {
    if (claimed && !live) yield* overwrite(held, held.claim, bytes, yield* statNote(held.claim));
    else yield* overwrite(held, held.live, bytes, newest);
  } else {
    if (claimed && live) return { posted: false, reason: "stranded" };
    pending = yield* postMerged(held, how, claimed, live);
  }
  // MAILBOX-7: otherwise a power cut could take back a note that we have acknowledged.
  yield* afterCommit(syncOpenFolder(held.folderFd));
  return { posted: true, sha: sha256(pending) };
}

export function* post(box: Box, bytes: Uint8Array, ifPending: IfPending): Op<PostResult> {
  requireWithin("the note", bytes.length, NOTE_LIMIT_BYTES);
  const how = ifPending === "merge" ? parsePart(bytes) : ifPending;
  return yield* underNewLock(box, (held) => postHeld(held, bytes, how));
}
