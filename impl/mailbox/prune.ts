/** MAILBOX-13: removes what ids without a pending note have left on the disk. */
import type { Op } from "../../spec/syscalls.js";
import { syncOpenFolder } from "../files/folders.js";
import { inside } from "../files/names.js";
import { afterCommit } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { withFolder } from "./held.js";
import { escapedBox, isPruned, isReceipts, isStaged, plainBox, prunedPathOf } from "./layout.js";
import { pendingIds } from "./list.js";

export interface PruneOptions {
  /** Prune only this id. The default is every id without a pending note. */
  readonly id?: string | undefined;
  /** Spare the ids that were consumed from more recently than this. The default is 0. */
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
  const names = yield* sys.readdir(folder);
  for (const name of names) yield* sys.unlink(inside(folder, name));
  yield* sys.rmdir(folder);
  return names.length > 0;
}

function* discard(folderFd: number, doomed: readonly string[]): Op<number> {
  // Each id loses all its receipts in one rename. Otherwise an old receipt could outlive the newest, and pass for it.
  for (const receipts of doomed) yield* sys.rename(receipts, prunedPathOf(receipts));
  yield* syncOpenFolder(folderFd);
  let pruned = 0;
  for (const receipts of doomed) if (yield* removeFolder(prunedPathOf(receipts))) pruned++;
  return pruned;
}

/** A consume changes the receipts folder, so its time is that of the id's last consume. */
function* isOlder(receipts: string, ageMs: number): Op<boolean> {
  const { modifiedMs = Infinity } = yield* sys.lstat(receipts);
  return (yield* sys.now()) - modifiedMs >= ageMs;
}

export function prune(folder: string, { id: only, olderThanMs = 0 }: PruneOptions = {}): Op<PruneResult> {
  return withFolder(folder, { pruned: 0 }, function* (folderFd): Op<PruneResult> {
    const names = yield* sys.readdir(folder);
    const pending = yield* pendingIds(folder, folderFd, names);
    // Otherwise a power cut could bring back a killed consumer's claim, or half of what a killed prune had moved.
    yield* syncOpenFolder(folderFd);
    for (const name of names) {
      if (isPruned(name)) yield* removeFolder(inside(folder, name));
      // Only the lock's holder stages, so this one's writer is dead.
      else if (isStaged(name)) yield* sys.unlink(inside(folder, name));
    }
    const kept = new Set([...pending].flatMap((id) => receiptsOf(folder, id)));
    const wanted = only === undefined ? null : receiptsOf(folder, only);
    const doomed: string[] = [];
    for (const path of names.filter(isReceipts).map((name) => inside(folder, name))) {
      if (kept.has(path) || wanted?.includes(path) === false) continue;
      if (olderThanMs === 0 || (yield* isOlder(path, olderThanMs))) doomed.push(path);
    }
    return { pruned: doomed.length === 0 ? 0 : yield* afterCommit(discard(folderFd, doomed)) };
  });
}
