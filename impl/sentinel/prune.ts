/** SENTINEL-12: removes the ledger and the lock of each key that has no buffer and no producer in progress. */
import type { Op } from "../../spec/syscalls.js";
import { syncFolder } from "../durable/folders.js";
import { inside } from "../durable/names.js";
import { isUntrusted } from "../durable/own.js";
import { discardingOnError, stageAt } from "../durable/write.js";
import * as sys from "../sys/calls.js";
import { afterCommit } from "../sys/errors.js";
import {
  Damage,
  encodeFloor,
  encodeLedger,
  highest,
  isOursAt,
  NONE,
  readFloor,
  readLedger,
  readPayload,
  type Ledger,
} from "./formats.js";
import { likenessIn } from "./held.js";
import { floorOf, isOriginalPayload, isWithinLimit, nameOfLedger, pathsOf, slotOf, type Paths } from "./layout.js";
import { removeLinkAt, withLockFile } from "./lock.js";
import { runningLeases } from "./tickets.js";

export interface PruneResult {
  /** How many keys are gone from the folder. */
  readonly pruned: number;
}

interface Idle {
  readonly paths: Paths;
  readonly ledger: Ledger;
}

const NO_SEALS = { newest: null, original: null, damage: null };

/** SENTINEL-12: the ledger of a key that has nothing to serve or to wait for, and otherwise null. */
function* idleLedger(paths: Paths): Op<Ledger | null> {
  const ledger = yield* readLedger(paths.ledger);
  if (ledger === null || ledger instanceof Damage) return null;
  if ((yield* isOursAt(paths.sentinel)) || (yield* isOursAt(paths.payload))) return null;
  // Even a dead producer's, since it may have passed its ticket on.
  return (yield* runningLeases(ledger, NO_SEALS)).length > 0 ? null : ledger;
}

/** The ledgers of keys for which the original keeps a buffer. Only they record that it was taken or invalidated. */
function* ledgersOfOriginal(folder: string): Op<Set<string>> {
  const ledgers = new Set<string>();
  for (const name of (yield* sys.readdir(folder)).filter(isOriginalPayload)) {
    const payload = yield* readPayload(inside(folder, name));
    if (!(payload instanceof Damage) && isWithinLimit(payload.key)) ledgers.add(slotOf(folder, payload.key).ledger);
  }
  return ledgers;
}

function* idleKeys(folder: string, names: readonly string[]): Op<Idle[]> {
  const idle: Idle[] = [];
  for (const name of names.flatMap((each) => nameOfLedger(each) ?? [])) {
    const paths = pathsOf(folder, name);
    const ledger = yield* idleLedger(paths);
    if (ledger !== null) idle.push({ paths, ledger });
  }
  // The original has other names only for the keys that we hash.
  if (!idle.some(({ paths }) => paths.isHashed)) return idle;
  const inUse = yield* ledgersOfOriginal(folder);
  return idle.filter(({ paths }) => !inUse.has(paths.ledger));
}

/** SENTINEL-2: a pruned key's next ticket starts above the floor, whatever the clock says. */
function* raiseFloor(folder: string, idle: readonly Idle[]): Op<void> {
  const { path, staged } = floorOf(folder);
  const floor = idle.reduce((most, { ledger }) => highest(most, ledger.last), NONE);
  if (floor > (yield* readFloor(path))) {
    yield* stageAt(staged, encodeFloor(floor), yield* likenessIn(yield* sys.stat(folder), path));
    yield* discardingOnError(staged, sys.rename(staged, path));
  }
  // Otherwise a power cut could lose the floor, or bring back the files that a killed invalidation had removed.
  yield* syncFolder(folder);
}

function* removeIfUnchanged({ paths, ledger }: Idle): Op<boolean> {
  const present = yield* idleLedger(paths);
  // SENTINEL-12: judged again under the key's lock, since a producer may have begun.
  if (present === null || !encodeLedger(present).equals(encodeLedger(ledger))) return false;
  for (const path of Object.values(paths.staged)) if (yield* isOursAt(path)) yield* sys.unlink(path, "ENOENT");
  yield* sys.unlink(paths.ledger, "ENOENT");
  // Last, since others may enter once it is gone.
  yield* sys.unlink(paths.lock);
  return true;
}

function* removeAll(folder: string, idle: readonly Idle[]): Op<number> {
  let pruned = 0;
  for (const key of idle) {
    try {
      if (yield* withLockFile(key.paths.lock, () => removeIfUnchanged(key))) pruned++;
    } catch (error) {
      // SENTINEL-14: a link or a stranger's file as one key's lock spares only that key.
      if (!isUntrusted(error)) throw error;
    }
  }
  yield* syncFolder(folder); // SENTINEL-8.
  return pruned;
}

export function* prune(folder: string): Op<PruneResult> {
  const names = yield* sys.readdir(folder, "ENOENT");
  const idle = names === "ENOENT" ? [] : yield* idleKeys(folder, names);
  if (idle.length === 0) return { pruned: 0 };
  yield* removeLinkAt(floorOf(folder).lock);
  yield* withLockFile(floorOf(folder).lock, () => raiseFloor(folder, idle));
  return { pruned: yield* afterCommit(removeAll(folder, idle)) };
}
