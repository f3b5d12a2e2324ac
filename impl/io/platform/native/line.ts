/**
 * Takes turns for a lock as Go's mutex does: a newcomer may take a free lock, unless somebody has waited for longer
 * than a moment. Then the lock goes to the waiters in order of arrival.
 */
import { monotonicMs } from "../../builtins.js";
import { sleepSync } from "../../timers.js";
import { flock } from "./libc.js";
import { dropTicket, showTicket, ticketBetween, ticketNow } from "./tickets.js";
import { ring, watch, watchBlocking, type BlockingWatch } from "./wake.js";

/** A waiter is passed over for this long. */
const PATIENCE_MS = 2;
/** Handing a lock over costs more than a short turn does, so its holder may come straight back for this long. */
const SLICE_MS = 10;
const CLOSING_MS = 0.1;
/** An earlier waiter may be stopped, so this often we look whether it is leaving the lock free. */
const DEFERENCE_MS = 25;
const STOPPED_LIMIT = 256;

/** For a lock's path, the ticket up to which waiters are passed over: they did not take the lock when it was free. */
const stopped = new Map<string, number>();

/** One caller's place in the line for a lock. */
export class Place {
  readonly #fd: number;
  readonly #path: string;
  readonly #ticket = ticketNow();
  #inLine = false;
  #isFirst = false;
  #woken = false;
  #lookedAt = monotonicMs();
  #suspect: number | undefined;
  #blockingWatch: BlockingWatch | null | undefined;
  #watch: { close(): void } | null | undefined;

  constructor(fd: number, path: string) {
    this.#fd = fd;
    this.#path = path;
  }

  #waiterBefore(ticket: number): number | undefined {
    const before = Math.min(ticket, ticketNow() - PATIENCE_MS * 1000);
    return ticketBetween(this.#fd, stopped.get(this.#path) ?? 0, before);
  }

  /** `streakMs` is how long this thread has been coming straight back to the lock, or 0. */
  isOurTurn(streakMs: number): boolean {
    if (streakMs > 0 && streakMs < SLICE_MS) return true;
    let ahead = this.#waiterBefore(this.#ticket);
    if (ahead !== undefined && monotonicMs() - this.#lookedAt >= DEFERENCE_MS) {
      this.#passIfStopped(ahead);
      ahead = this.#waiterBefore(this.#ticket);
    }
    return (this.#isFirst = ahead === undefined);
  }

  /** The first in line counts as stopped if we find the lock free twice running. Once could be a handover. */
  #passIfStopped(ahead: number): void {
    this.#lookedAt = monotonicMs();
    let first = ahead;
    for (let next; (next = this.#waiterBefore(first)) !== undefined;) first = next;
    const isFree = flock(this.#fd, "try") === undefined && flock(this.#fd, "unlock") === undefined;
    if (stopped.size >= STOPPED_LIMIT) stopped.clear();
    if (isFree && first === this.#suspect) stopped.set(this.#path, first);
    this.#suspect = isFree ? first : undefined;
  }

  /** False where this system has no line. */
  #join(): boolean {
    return (this.#inLine ||= showTicket(this.#fd, this.#ticket));
  }

  /** Blocks until the lock may be free, or for about `ms`. False if the caller should sleep instead. */
  block(ms: number): boolean {
    if (!this.#join() || ms < 1 || this.#blockingWatch === null) return false;
    // The holder may have let go before the watch began, so we try again at once.
    if (!this.#blockingWatch) this.#blockingWatch = watchBlocking(this.#path);
    // A close is reported just before the kernel frees the lock, so the first in line may have tried too early.
    else if (this.#woken && this.#isFirst) {
      sleepSync(CLOSING_MS);
      this.#woken = false;
    } else this.#woken = this.#blockingWatch.wait(ms);
    return true;
  }

  /** Calls `woken` whenever the lock may be free, until we leave. Later calls change nothing. */
  watch(woken: () => void): void {
    if (this.#join() && this.#watch === undefined) this.#watch = watch(this.#path, woken);
  }

  /** The ticket stays good, should we join again. */
  leave(): void {
    if (this.#inLine) dropTicket(this.#fd, this.#ticket);
    this.#blockingWatch?.close();
    this.#watch?.close();
    [this.#inLine, this.#blockingWatch, this.#watch] = [false, undefined, undefined];
  }

  /** Lets go of the lock by calling `close`, and wakes the waiters. */
  release(close: () => void): void {
    const isWanted = this.#waiterBefore(Infinity) !== undefined;
    close();
    if (isWanted) ring(this.#path);
  }
}
