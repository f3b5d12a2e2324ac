/** Reading a key. It takes no lock, so a stopped producer cannot hold a reader past its cap. */
import type { Op } from "../../spec/syscalls.js";
import { polling } from "../durable/steps.js";
import {
  Damage,
  EMPTY_LEDGER,
  encodeLedger,
  isOursAt,
  NONE,
  readLedger,
  readPayload,
  readSentinel,
  type Content,
  type Ledger,
  type Sentinel,
} from "./formats.js";
import type { Pair, Slot } from "./layout.js";
import { locate } from "./locate.js";
import { isInProgress } from "./tickets.js";

export interface Hit extends Content {
  readonly token: bigint;
}

export interface Miss {
  readonly context: null;
  readonly token: null;
  readonly reason: "absent" | "not-newer" | "invalidated" | "unsealed" | "other-key" | "damaged";
  /** For `damaged`: which file, and what is wrong with it. */
  readonly detail?: string;
  /** Whether a producer has begun, and has not yet published, been overtaken, given up, died or outlasted its lease. */
  readonly inProgress: boolean;
}

/** A sentinel, and the files that it is one of. */
export type Seal = Sentinel & { readonly pair: Pair };

export interface Seals {
  readonly newest: Seal | null;
  /** The one that the original wrote, if any. */
  readonly original: Seal | null;
  readonly damage: Damage | null;
}

/** Whether the files under a name that several keys share are the original's buffer for `key`. */
export function* belongsTo(key: string, shared: Pair): Op<boolean> {
  const payload = yield* readPayload(shared.payload);
  return !(payload instanceof Damage) && payload.token === null && payload.key === key;
}

function* readSharedSeal({ key, shared }: Slot): Op<Seal | null> {
  let newest: Seal | null = null;
  for (const pair of shared) {
    const sentinel = yield* readSentinel(pair.sentinel);
    if (sentinel === null || sentinel instanceof Damage || sentinel.isOurs) continue;
    if (sentinel.token > (newest?.token ?? NONE) && (yield* belongsTo(key, pair))) newest = { ...sentinel, pair };
  }
  return newest;
}

export function* readSeals(slot: Slot): Op<Seals> {
  const sentinel = yield* readSentinel(slot.sentinel);
  const own = sentinel === null || sentinel instanceof Damage ? null : { ...sentinel, pair: slot };
  const shared = yield* readSharedSeal(slot);
  return {
    newest: own && shared && shared.token > own.token ? shared : (own ?? shared),
    original: shared ?? (own?.isOurs === false ? own : null),
    damage: sentinel instanceof Damage ? sentinel : null,
  };
}

function miss(why: Miss["reason"] | Damage, inProgress: boolean): Miss {
  const cause = why instanceof Damage ? ({ reason: "damaged", detail: why.detail } as const) : { reason: why };
  return { context: null, token: null, ...cause, inProgress };
}

function* serve(key: string, ledger: Ledger, seal: Seal, after: bigint): Op<Hit | Miss["reason"] | Damage> {
  const { token, isOurs, pair } = seal;
  // SENTINEL-4: an invalidation that was killed has left the files, so only the ledger tells.
  if (isOurs ? token <= ledger.fence : token === ledger.revoked) return "invalidated";
  if (token <= after) return "not-newer";
  const payload = yield* readPayload(pair.payload);
  if (payload instanceof Damage) return payload; // A miss, and no error (SENTINEL-10).
  // SENTINEL-1: the payload may have been replaced since the sentinel was written, or since we read it.
  if (payload.token !== (isOurs ? token : null)) return "unsealed";
  // SENTINEL-13: the original gives several keys one name.
  return (payload.key ?? key) === key ? { ...payload.content, token } : "other-key";
}

/** SENTINEL-6: the buffer, if it is newer than `after`, given a ledger and sentinels that were read in that order. */
export function* judge(slot: Slot, ledger: Ledger, seals: Seals, after = ledger.cursor): Op<Hit | Miss> {
  const found = seals.newest ? yield* serve(slot.key, ledger, seals.newest, after) : (seals.damage ?? "absent");
  if (typeof found === "object" && "token" in found) return found;
  return miss(found, yield* isInProgress(ledger, seals));
}

function* currentLedger(slot: Slot): Op<Ledger | Damage> {
  return (yield* readLedger(slot.ledger)) ?? EMPTY_LEDGER;
}

export function* look(named: Slot, after?: bigint): Op<Hit | Miss> {
  const slot = yield* locate(named);
  let ledger = yield* currentLedger(slot);
  while (!(ledger instanceof Damage)) {
    const found = yield* judge(slot, ledger, yield* readSeals(slot), after);
    if (found.context !== null) return found;
    // SENTINEL-7: if a producer began while we read, its payload caused this miss, and it is worth waiting for.
    const before = encodeLedger(ledger);
    ledger = yield* currentLedger(slot);
    if (!(ledger instanceof Damage) && before.equals(encodeLedger(ledger))) return found;
  }
  // Without the ledger we cannot tell whether the buffer was taken or invalidated.
  return miss(ledger, false);
}

/** SENTINEL-7: repeats `attempt` while it misses and a producer is in progress, and once more at the cap. */
export const waiting = (capMs: number, attempt: () => Op<Hit | Miss>): Op<Hit | Miss> =>
  polling(capMs, attempt, (found) => found.context !== null || !found.inProgress);

export const peek = (slot: Slot, after: bigint | undefined, capMs: number): Op<Hit | Miss> =>
  waiting(capMs, () => look(slot, after));

export function* exists(named: Slot): Op<boolean> {
  const slot = yield* locate(named);
  return (yield* isOursAt(slot.sentinel)) || (yield* readSharedSeal(slot)) !== null;
}
