/** Changing a key: its lock, and the one way in which its files are replaced. */
import type { Op, Stat } from "../../spec/syscalls.js";
import type { Attributes } from "../durable/attributes.js";
import { syncOpenFolder } from "../durable/folders.js";
import { exists } from "../durable/read.js";
import { closing } from "../durable/steps.js";
import { discardingOnError, likenessOf, makeAlike, stageAt, type Likeness } from "../durable/write.js";
import * as sys from "../sys/calls.js";
import { afterCommit, HoldfastError, refusal } from "../sys/errors.js";
import { Damage, EMPTY_LEDGER, encodeLedger, highest, NONE, readFloor, readLedger, type Ledger } from "./formats.js";
import { attributesIn, floorOf, type Slot, type StoredFile } from "./layout.js";
import { locate } from "./locate.js";
import { withLockFile } from "./lock.js";
import { readSeals, type Seals } from "./look.js";

const PRUNED = Symbol("pruned");

/** A key whose lock we hold, and what it held when we got it. */
export interface Held {
  readonly slot: Slot;
  readonly folderFd: number;
  readonly folder: Stat;
  readonly ledger: Ledger;
  readonly seals: Seals;
}

/** SENTINEL-4: the ledger with whatever is sealed now counted as invalidated, and no ticket open. */
export function invalidated(ledger: Ledger, { original }: Seals): Ledger {
  return { ...ledger, open: [], written: NONE, fence: ledger.last, revoked: original?.token ?? ledger.revoked };
}

/** SENTINEL-2: a key without a ledger may have been pruned, so it starts above every pruned key's tickets. */
export function* firstLedger({ folder }: Slot): Op<Ledger> {
  const floor = yield* readFloor(floorOf(folder).path);
  return { ...EMPTY_LEDGER, last: floor, fence: floor };
}

function* load(slot: Slot, folderFd: number): Op<Held> {
  const stored = (yield* readLedger(slot.ledger)) ?? (yield* firstLedger(slot));
  if (stored instanceof Damage && stored.isNewer) {
    throw new HoldfastError("unsupported", `${stored.detail}: upgrade this one`, { path: slot.ledger });
  }
  const seals = yield* readSeals(slot);
  const known = stored instanceof Damage ? EMPTY_LEDGER : stored;
  // SENTINEL-2: the original's tokens count too, and must still count once its sentinel is gone.
  const ledger = { ...known, last: highest(known.last, seals.newest?.token ?? NONE) };
  const folder = yield* sys.fstat(folderFd);
  // SENTINEL-10: a damaged ledger is begun anew. It may have recorded a take or an invalidation, so the buffer goes.
  return { slot, folderFd, folder, seals, ledger: stored instanceof Damage ? invalidated(ledger, seals) : ledger };
}

/** Runs `body` holding the key's lock, making the folder if need be. */
export function* withKey<T>(named: Slot, body: (held: Held) => Op<T>): Op<T> {
  const slot = yield* locate(named);
  function* loadThenRun(folderFd: number): Op<T> {
    return yield* body(yield* load(slot, folderFd));
  }
  function* inFolder(): Op<T> {
    const folderFd = yield* sys.open(slot.folder, "folder");
    return yield* closing(folderFd, slot.folder, loadThenRun(folderFd));
  }
  if (slot.successor === undefined) return yield* withLockFile(slot.lock, inFolder);
  function* unlessPruned(): Op<T | typeof PRUNED> {
    if (yield* exists(slot.ledger)) return yield* inFolder();
    // SENTINEL-4: a rival may be using the hashed name already, and a new ledger here would hide its work.
    yield* sys.unlink(slot.lock);
    return PRUNED;
  }
  const result = yield* withLockFile(slot.lock, unlessPruned);
  return result === PRUNED ? yield* withKey(slot.successor, body) : result;
}

/** SENTINEL-15: what the file that replaces `old` takes on. */
function likenessAfter(folder: Stat, path: string, old: Stat | "ENOENT", overrides: Attributes = {}): Op<Likeness> {
  if (old === "ENOENT" || old.kind !== "file") return likenessOf(path, attributesIn(folder), null);
  return likenessOf(path, overrides, old);
}

export function* likenessIn(folder: Stat, path: string): Op<Likeness> {
  return yield* likenessAfter(folder, path, yield* sys.lstat(path, "ENOENT"));
}

export function* stagePayload({ slot, folder }: Held, bytes: Uint8Array): Op<Likeness> {
  const old = yield* sys.lstat(slot.payload, "ENOENT");
  // Refused now, since the rename would fail only after the commit point.
  if (old !== "ENOENT" && old.kind === "folder") throw refusal("not-a-file", slot.payload, "is a folder: move it away");
  // SENTINEL-11: a payload stays its owner's alone.
  const like = yield* likenessAfter(folder, slot.payload, old, old === "ENOENT" ? {} : { mode: old.mode & 0o700 });
  yield* stageAt(slot.staged.payload, bytes, like);
  return like;
}

/** SENTINEL-9: otherwise a power cut could keep the next rename and lose an earlier one, ours or a killed holder's. */
const keepOrder = ({ folderFd }: Held): Op<void> => syncOpenFolder(folderFd);

/** Puts a file in its place that was staged some steps ago. */
export function land(held: Held, file: StoredFile, like: Likeness): Op<void> {
  const staged = held.slot.staged[file];
  function* move(): Op<void> {
    yield* keepOrder(held);
    yield* makeAlike(staged, like);
    yield* sys.rename(staged, like.path);
  }
  return discardingOnError(staged, move());
}

export function* replace(held: Held, file: StoredFile, bytes: Uint8Array): Op<void> {
  const staged = held.slot.staged[file];
  // First, so that nothing slow lies between the last look at the old file and the rename.
  yield* keepOrder(held);
  yield* stageAt(staged, bytes, yield* likenessIn(held.folder, held.slot[file]));
  yield* discardingOnError(staged, sys.rename(staged, held.slot[file]));
}

export const record = (held: Held, ledger: Ledger): Op<void> => replace(held, "ledger", encodeLedger(ledger));

/** SENTINEL-8: ends every change. Otherwise a power cut could take back what we acknowledge. */
export function* syncChanges({ folderFd }: Held): Op<void> {
  yield* afterCommit(syncOpenFolder(folderFd));
}
