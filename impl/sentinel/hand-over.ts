/**
 * A ticket names the process that began it, so that waiters can tell when it has died. But a process may also begin,
 * pass the ticket on, and end. So one that exits with status 0 takes its name off the tickets that it leaves open.
 */
import type { Op } from "../../spec/syscalls.js";
import { driveSync } from "../runtime/entry.js";
import { monotonicMs, shared } from "../sys/builtins.js";
import { processName } from "../sys/processes.js";
import { Damage, readLedger, type Lease } from "./formats.js";
import { record, syncChanges, withKey } from "./held.js";
import type { Slot } from "./layout.js";
import { locate } from "./locate.js";
import { readSeals } from "./look.js";
import { runningLeases } from "./tickets.js";

const LOCK_WAIT_MS = 1000;
const FEWEST_KEPT = 64;

/** By ledger: the keys on which this thread has begun, until their last lease ends. */
const begun = shared("sentinel-begun", () => ({
  keys: new Map<string, { untilMs: number; handOver(): void }>(),
  cleanUpAt: FEWEST_KEPT,
}));

export function* handOver(named: Slot, producer: string): Op<void> {
  const slot = yield* locate(named);
  // Without the lock first, since taking it would make a folder that has been removed.
  const seen = yield* readLedger(slot.ledger);
  if (seen === null || seen instanceof Damage) return;
  const running = yield* runningLeases(seen, yield* readSeals(slot));
  if (!running.some((lease) => lease[2] === producer)) return;
  yield* withKey(slot, function* (held) {
    const unnamed = (lease: Lease): Lease => (lease[2] === producer ? [lease[0], lease[1]] : lease);
    const leases = Object.entries(held.ledger.leases).map(([ticket, lease]) => [ticket, unnamed(lease)] as const);
    yield* record(held, { ...held.ledger, leases: Object.fromEntries(leases) });
    yield* syncChanges(held);
  });
}

function atExit(status: number): void {
  for (const key of status === 0 ? begun.keys.values() : []) {
    try {
      if (key.untilMs > monotonicMs()) key.handOver();
    } catch {
      // Waiters then take the producer for dead, and its ticket can publish all the same.
    }
  }
}

/** The name to put on a ticket that this process is about to begin, if this system can name a process. */
export function producerFor(slot: Slot, leaseMs: number): string | undefined {
  const producer = processName(process.pid);
  if (producer === undefined) return undefined;
  const { keys } = begun;
  if (keys.size === 0) process.once("exit", atExit);
  const nowMs = monotonicMs();
  if (keys.size >= begun.cleanUpAt) {
    for (const [ledger, { untilMs }] of keys) if (untilMs <= nowMs) keys.delete(ledger);
    begun.cleanUpAt = Math.max(FEWEST_KEPT, 2 * keys.size);
  }
  keys.set(slot.ledger, {
    untilMs: Math.max(keys.get(slot.ledger)?.untilMs ?? 0, nowMs + leaseMs),
    handOver: () => driveSync(handOver(slot, producer), { timeoutMs: LOCK_WAIT_MS }),
  });
  return producer;
}
