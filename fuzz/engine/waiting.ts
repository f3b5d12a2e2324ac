/** Which calls can be answered now. A call that only waits is put off for as long as anything else can happen. */
import type { Disk } from "../disk/disk.js";
import type { PendingCall } from "../suite/events.js";

/** Ranks the calls of all actors. Only those of the lowest rank can be answered. */
export const AT_ONCE = -Infinity;
/** After every timer: a waiter's deadline passes only when nobody can release the lock. */
const AFTER_TIMERS = Number.MAX_VALUE;
/** Whoever retries a call may hold the lock that others wait for, and so goes before them. */
const BEFORE_WAITERS = AFTER_TIMERS / 2;
/** A short pause between tries goes before a long one, or else a whole run of long ones could pass during it. */
const [LONG_PAUSE_MS, SHORT_PAUSES] = [50, BEFORE_WAITERS / 2];
/** A pause outlasts every deadline. */
export const AFTER_ALL = Infinity;

export function rankOf(call: PendingCall, actor: number, disk: Disk, now: number): number {
  if (call.name === "flock") return call.wait && disk.isLocked(actor, call.fd) ? AFTER_TIMERS : AT_ONCE;
  if (call.name === "sleep" && call.retry) return call.ms < LONG_PAUSE_MS ? SHORT_PAUSES : BEFORE_WAITERS;
  if (!call.idle) return AT_ONCE;
  return call.until === undefined ? AFTER_TIMERS : call.until <= now ? AT_ONCE : call.until;
}

export function lowestRank(calls: readonly PendingCall[], actor: number, disk: Disk, now: number): number {
  let lowest = calls.length === 0 ? AT_ONCE : AFTER_TIMERS;
  for (const call of calls) lowest = Math.min(lowest, rankOf(call, actor, disk, now));
  return lowest;
}

/** The places in `calls` of those that an actor may be answered next. A move's `pick` counts through these. */
export function answerable(calls: readonly PendingCall[], actor: number, disk: Disk, now: number): number[] {
  const lowest = lowestRank(calls, actor, disk, now);
  return calls.flatMap((call, index) => (rankOf(call, actor, disk, now) === lowest ? [index] : []));
}
