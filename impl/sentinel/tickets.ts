/** Which tickets may still publish, and which of those are worth waiting for. */
import { LEASE_MS } from "../../spec/sentinel/limits.js";
import type { Op } from "../../spec/syscalls.js";
import * as sys from "../sys/calls.js";
import { hasDied } from "../sys/processes.js";
import { highest, NONE, type Lease, type Ledger } from "./formats.js";
import type { Seals } from "./look.js";

export const NS_PER_MS = 1_000_000n;

/** The original may have overtaken some tickets without telling the ledger. */
export function usableTickets({ open, written, cursor }: Ledger, { newest }: Seals): bigint[] {
  const floor = highest(newest?.token ?? NONE, cursor);
  return [written, ...open].filter((ticket) => ticket > floor);
}

/** The first release records no lease, but a ticket tells when it began. */
const leaseOf = ({ leases }: Ledger, ticket: bigint): Lease =>
  leases[String(ticket)] ?? [Number(ticket / NS_PER_MS), LEASE_MS];

export function* runningLeases(ledger: Ledger, seals: Seals): Op<Lease[]> {
  const leases = usableTickets(ledger, seals).map((ticket) => leaseOf(ledger, ticket));
  if (leases.length === 0) return [];
  const now = yield* sys.now();
  // In both directions, or a clock that is set back would keep a dead producer's lease running.
  return leases.filter(([beganMs, lengthMs]) => Math.abs(now - beganMs) < lengthMs);
}

/** SENTINEL-7: whether a producer is in progress. This decides only who waits, and never who may publish. */
export function* isInProgress(ledger: Ledger, seals: Seals): Op<boolean> {
  return (yield* runningLeases(ledger, seals)).some(([, , producer]) => producer === undefined || !hasDied(producer));
}
