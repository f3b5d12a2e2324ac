/** Which tickets may still publish, and which of those are worth waiting for. */
import type { Op } from "../../spec/syscalls.js";
import * as sys from "../sys/calls.js";
import { hasDied } from "../sys/processes.js";
import { highest, NONE, type Lease, type Ledger } from "./formats.js";
import type { Seals } from "./look.js";

/** The original may have overtaken some tickets without telling the ledger. */
export function usableTickets({ open, written, cursor }: Ledger, { newest }: Seals): bigint[] {
  const floor = highest(newest?.token ?? NONE, cursor);
  return [written, ...open].filter((ticket) => ticket > floor);
}

export function* runningLeases(ledger: Ledger, seals: Seals): Op<Lease[]> {
  const leases = usableTickets(ledger, seals)
    .map((ticket) => ledger.leases[String(ticket)])
    .filter((lease) => lease !== undefined);
  if (leases.length === 0) return [];
  const now = yield* sys.now();
  // In both directions, or a clock that is set back would keep a dead producer's lease running.
  return leases.filter(([beganMs, lengthMs]) => Math.abs(now - beganMs) < lengthMs);
}

/** SENTINEL-7: whether a producer is in progress. This decides only who waits, and never who may publish. */
export function* isInProgress(ledger: Ledger, seals: Seals): Op<boolean> {
  return (yield* runningLeases(ledger, seals)).some(([, , producer]) => producer === undefined || !hasDied(producer));
}
