/** Throws away pending notes, and the receipts of those that were consumed. */
import { basename } from "node:path";
import { ABANDONED_AGE_MS, LISTED_FOLDER_BYTES, RECEIPT_AGE_MS } from "../../spec/mailbox/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { syncOpenFolder } from "../durable/folders.js";
import { inside } from "../durable/names.js";
import { inOwnFolder, removeOwn, statOwn } from "../durable/own.js";
import { exists } from "../durable/read.js";
import * as sys from "../sys/calls.js";
import { afterCommit, bestEffort } from "../sys/errors.js";
import { findClaim } from "./claim.js";
import { heldBox, statNote, underLock, unlessUntrusted, withFolder, type Held } from "./held.js";
import {
  escapedBox,
  idOf,
  isPruned,
  isReceipts,
  isStaged,
  plainBox,
  prunedPathOf,
  stagedByOriginalFor,
  type Box,
} from "./layout.js";
import { pendingIds } from "./read.js";

export interface ClearResult {
  /** False if no note was pending. */
  readonly cleared: boolean;
}

function* removeIfTrusted(path: string): Op<boolean> {
  if (yield* statOwn(path)) yield* removeOwn(path);
  return true;
}

/** Of a link, only the link goes. False if it is a stranger's, which stays and stops nothing. */
const removeLeftover = (path: string): Op<boolean> => unlessUntrusted(removeIfTrusted(path), false);

/** Removes what dead writers staged, the original's too. A live one of those then fails at its rename. */
function* cleanUpStaged(held: Held): Op<void> {
  yield* removeLeftover(held.staged);
  // Only a listing finds the original's. In a folder of large or unknown size, that is left to a prune.
  const { size } = yield* sys.stat(held.folder);
  if (size === 0 || size > LISTED_FOLDER_BYTES) return;
  for (const name of yield* sys.readdir(held.folder)) {
    if (stagedByOriginalFor(name) === basename(held.live)) yield* removeLeftover(inside(held.folder, name));
  }
}

/** The original's writer takes no lock, so only its age says that it is dead. */
function* removeIfAbandoned(path: string): Op<void> {
  const entry = yield* sys.lstat(path, "ENOENT");
  if (entry === "ENOENT" || entry.kind !== "file") return;
  if ((yield* sys.now()) - (entry.modifiedMs ?? Infinity) >= ABANDONED_AGE_MS) yield* removeLeftover(path);
}

function* removeRest(held: Held, paths: readonly string[]): Op<void> {
  for (const path of paths) yield* sys.unlink(path, "ENOENT");
  // MAILBOX-7, MAILBOX-9: also when nothing was there, since an earlier clear may have been killed before its own sync.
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

export interface PruneOptions {
  /** Prune only this id. The default is every id without a pending note. */
  readonly id?: string | undefined;
  /** Spare the ids that were consumed from more recently than this. The default is seven days, or 0 with an `id`. */
  readonly olderThanMs?: number | undefined;
}

export interface PruneResult {
  /** How many ids have lost their receipts. */
  readonly pruned: number;
}

const receiptsOf = (folder: string, id: string): string[] =>
  [plainBox(folder, id), escapedBox(folder, id)].map(({ receipts }) => receipts);

/** Returns whether it held anything. */
function* removeFolder(folder: string): Op<boolean> {
  function* empty(): Op<boolean> {
    const names = yield* sys.readdir(folder);
    for (const name of names) yield* removeOwn(inside(folder, name));
    return names.length > 0;
  }
  const heldAny = yield* inOwnFolder(folder, false, empty);
  // Either says that somebody has moved it meanwhile.
  yield* sys.rmdir(folder, "ENOENT", "ENOTDIR");
  return heldAny;
}

function* discard(folderFd: number, doomed: readonly string[]): Op<number> {
  // MAILBOX-13: all of an id's receipts go in one rename, or an old one could outlive the newest and pass for it.
  for (const receipts of doomed) yield* sys.rename(receipts, prunedPathOf(receipts));
  yield* syncOpenFolder(folderFd); // MAILBOX-7.
  let pruned = 0;
  for (const receipts of doomed) if (yield* unlessUntrusted(removeFolder(prunedPathOf(receipts)), false)) pruned++;
  return pruned;
}

/** Whether these receipts are old enough to go. A link or a file under their name goes at once. */
function* isDue(receipts: string, ageMs: number): Op<boolean> {
  const entry = yield* statOwn(receipts);
  if (entry?.kind !== "folder") {
    yield* sys.unlink(receipts, "ENOENT");
    return false;
  }
  // A consume changes the receipts folder, so its time is that of the id's last consume.
  return ageMs === 0 || (yield* sys.now()) - (entry.modifiedMs ?? Infinity) >= ageMs;
}

/** The names that a prune of one id must judge, found without a listing. */
function* namesOf(folder: string, id: string, folderFd: number): Op<readonly string[]> {
  const { live, claim, staged, receipts } = yield* heldBox(plainBox(folder, id), folderFd);
  const names: string[] = [];
  for (const path of [live, claim, staged, receipts, prunedPathOf(receipts)]) {
    if (yield* exists(path)) names.push(basename(path));
  }
  return names;
}

/** MAILBOX-13: removes what ids without a pending note have left on the disk. */
export function prune(folder: string, options: PruneOptions = {}): Op<PruneResult> {
  const { id: only, olderThanMs = only === undefined ? RECEIPT_AGE_MS : 0 } = options;
  return withFolder(folder, { pruned: 0 }, function* (folderFd): Op<PruneResult> {
    const names = yield* only === undefined ? sys.readdir(folder) : namesOf(folder, only, folderFd);
    const pending = yield* pendingIds(folder, folderFd, names);
    // Otherwise a power cut could bring back a killed consumer's claim, or half of what a killed prune had moved.
    yield* syncOpenFolder(folderFd);
    const taken = new Set<string>();
    // Only the lock's holder stages, so a staged file's writer is dead.
    for (const path of names.filter((name) => isPruned(name) || isStaged(name)).map((name) => inside(folder, name))) {
      if (!(yield* removeLeftover(path))) taken.add(path);
    }
    for (const name of names) {
      const id = idOf(stagedByOriginalFor(name) ?? "");
      if (id !== null && !pending.has(id)) yield* bestEffort(removeIfAbandoned(inside(folder, name)));
    }
    const kept = new Set([...pending].flatMap((id) => receiptsOf(folder, id)));
    const doomed: string[] = [];
    for (const path of names.filter(isReceipts).map((name) => inside(folder, name))) {
      if (kept.has(path) || taken.has(prunedPathOf(path))) continue;
      if (yield* unlessUntrusted(isDue(path, olderThanMs), false)) doomed.push(path);
    }
    return { pruned: doomed.length === 0 ? 0 : yield* afterCommit(discard(folderFd, doomed)) };
  });
}
