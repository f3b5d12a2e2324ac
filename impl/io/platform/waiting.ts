/**
 * Takes a lock fairly, as Go's mutex does: a newcomer may take a free lock, unless somebody has waited for longer than
 * a moment. Then the lock goes to the waiters in order of arrival.
 *
 * Some waiters cannot be seen: those of the first release, and all where `tickets.ts` has no line. They poll. So a
 * thread that has kept coming straight back for a long time also stays away for longer than their pause.
 */
import type { Failure } from "../../../spec/syscalls.js";
import { IS_WINDOWS, monotonicMs } from "../builtins.js";
import { runProgram, runProgramSync } from "../programs.js";
import { after, sleepSync } from "../timers.js";
import { descriptors } from "./descriptors.js";
import { blockingProgram, isFreeNow, tryLock } from "./locks.js";
import { dropTicket, showTicket, ticketBetween, ticketNow } from "./tickets.js";
import { ring, watch, watchBlocking, type BlockingWatch } from "./wake.js";

/** Handing a lock over costs more than a short turn does, so a waiter is passed over for this long. */
const PATIENCE_MS = 2;
/** An earlier waiter may be stopped, so this often we look whether it is leaving the lock free. */
const DEFERENCE_MS = 25;
const SHORTEST_PAUSE_MS = 0.1;
const LONGEST_PAUSE_MS = 4;
/** The `flock` program waits in the kernel, which wakes it. It is started anew this often. */
const PROGRAM_WAIT_MS = 1000;
const STREAK_LIMIT_MS = 400;
/** Windows' timers tick every 16 ms. */
const ABSENCE_MS = IS_WINDOWS ? 32 : 8;
const HISTORY_LIMIT = 256;

/** What this thread knows of a lock from its earlier turns. */
interface History {
  /** Since when it has held the lock with no gap in which a polling waiter would surely have found it free. */
  streakStart: number;
  releasedAt: number;
  /** Tickets up to this one are passed over: their waiters did not take the lock when it was free. */
  stopped: number;
}

const histories = new Map<string, History>();

function historyOf(path: string): History {
  const history = histories.get(path) ?? { streakStart: 0, releasedAt: -Infinity, stopped: 0 };
  if (histories.size >= HISTORY_LIMIT) histories.clear();
  histories.set(path, history);
  return history;
}

/** One caller's tries for a lock that another process may hold. */
export class Contender {
  readonly #fd: number;
  readonly #path: string;
  readonly #history: History;
  readonly #ticket = ticketNow();
  #inLine = false;
  #deferringSince = monotonicMs();
  #suspect: number | undefined;
  /** Whether the lock was found held. */
  #refused = false;
  #pauseMs = SHORTEST_PAUSE_MS;
  #watch: { close(): void } | BlockingWatch | null | undefined;
  #woken: (() => void) | undefined;

  constructor(fd: number) {
    this.#fd = fd;
    this.#path = descriptors.get(fd)?.path ?? "";
    this.#history = historyOf(this.#path);
  }

  /** False also when it is not our turn. The last try ignores turns, so that a free lock is never reported busy. */
  tryLock(isLast: boolean): boolean | Failure {
    const [history, now] = [this.#history, monotonicMs()];
    const cameBack = !this.#refused && now - history.releasedAt < ABSENCE_MS;
    if (cameBack && !isLast && now - history.streakStart > STREAK_LIMIT_MS) return false;
    const ahead = isLast ? undefined : this.#waiterAhead();
    if (ahead !== undefined && (now - this.#deferringSince < DEFERENCE_MS || !this.#passStopped(ahead))) return false;
    const reply = tryLock(this.#fd);
    if (reply !== true) this.#refused = true;
    else if (!cameBack) history.streakStart = now;
    return reply;
  }

  #waiterAhead(): number | undefined {
    return ticketBetween(this.#fd, this.#history.stopped, Math.min(this.#ticket, ticketNow() - PATIENCE_MS * 1000));
  }

  /** The first in line counts as stopped if we find the lock free twice running. Says whether nobody else is ahead. */
  #passStopped(ahead: number): boolean {
    this.#deferringSince = monotonicMs();
    let first = ahead;
    for (let next; (next = ticketBetween(this.#fd, this.#history.stopped, first)) !== undefined;) first = next;
    const isFree = isFreeNow(this.#fd);
    if (isFree && first === this.#suspect) this.#history.stopped = first;
    this.#suspect = isFree ? first : undefined;
    return this.#waiterAhead() === undefined;
  }

  /** Uneven, so that pollers do not fall into step. */
  #nextPauseMs(leftMs: number): number {
    this.#inLine ||= showTicket(this.#fd, this.#ticket);
    this.#pauseMs = Math.min(this.#pauseMs * 2, LONGEST_PAUSE_MS);
    return Math.min(leftMs, this.#pauseMs * (0.5 + Math.random()));
  }

  /** Blocks until another try is worth while, and for at most `leftMs`. */
  waitSync(leftMs: number): void {
    const program = this.#refused && blockingProgram(this.#fd, Math.min(leftMs, PROGRAM_WAIT_MS));
    if (program) return void runProgramSync(program);
    const ms = this.#nextPauseMs(leftMs);
    if (ms < 1) return sleepSync(ms);
    if (this.#inLine && this.#watch === undefined) return void (this.#watch = watchBlocking(this.#path));
    if (!this.#watch || !("wait" in this.#watch)) sleepSync(ms);
    // The close is reported just before the kernel frees the lock.
    else if (this.#watch.wait(ms)) this.#pauseMs = SHORTEST_PAUSE_MS / 2;
  }

  /** Calls `woken` when another try is worth while, unless the returned function is called first. */
  wait(leftMs: number, woken: () => void): () => void {
    const program = this.#refused && blockingProgram(this.#fd, Math.min(leftMs, PROGRAM_WAIT_MS));
    if (program) {
      const stop = new AbortController();
      void runProgram(program, stop.signal).then(() => stop.signal.aborted || woken());
      return () => stop.abort();
    }
    const cancel = after(this.#nextPauseMs(leftMs), woken);
    if (this.#inLine && this.#watch === undefined) this.#watch = watch(this.#path, () => this.#woken?.());
    this.#woken = woken;
    return () => (cancel(), (this.#woken = undefined));
  }

  /** Stops waiting. A contender may begin again, and keeps its place. */
  leaveLine(): void {
    if (this.#inLine) dropTicket(this.#fd, this.#ticket);
    this.#watch?.close();
    [this.#inLine, this.#watch] = [false, undefined];
  }

  /** Lets go of the lock by calling `close`, and tells the waiters. */
  release(close: () => void): void {
    const isWanted = ticketBetween(this.#fd, this.#history.stopped, ticketNow() - PATIENCE_MS * 1000) !== undefined;
    close();
    this.#history.releasedAt = monotonicMs();
    if (isWanted) ring(this.#path);
  }
}
