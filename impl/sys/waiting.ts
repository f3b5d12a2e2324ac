/**
 * Waits for a lock that another process holds, and lets others have their turn. A waiter polls, since a blocking
 * `flock` has no deadline and cannot be aborted. Two rules keep a holder that comes straight back from starving it.
 *
 * - With the addon on 64-bit Linux, waiters stand in a line. A newcomer may take a free lock, as with Go's mutex,
 *   unless somebody has waited for longer than a moment. Then it goes to the waiters in order of arrival.
 * - Other waiters cannot be seen. For them, a thread that has long kept coming straight back stays away for a while.
 *
 * The rules decide only whose turn it is to try. `flock` alone excludes, so a program that knows neither is safe.
 */
import type { Failure } from "../../spec/syscalls.js";
import { bind, flock } from "./addon.js";
import { IS_LINUX, IS_WINDOWS, monotonicMs } from "./builtins.js";
import { descriptors, pathOf } from "./descriptors.js";
import { isLocked, tryLock, usesProgram } from "./locks.js";
import { tool, type Work } from "./programs.js";

const REMEMBERED_LIMIT = 256;

function remember<T>(byPath: Map<string, T>, path: string, value: T): void {
  if (byPath.size >= REMEMBERED_LIMIT) byPath.clear();
  byPath.set(path, value);
}

const HAS_LINE = IS_LINUX && /64$/.test(process.arch) && process.arch !== "ppc64";
const [F_OFD_GETLK, F_OFD_SETLK] = [36, 37];
const [SHARED, EXCLUSIVE, UNLOCKED] = [0, 1, 2];
/** Far beyond any byte that another program would lock. */
const FIRST_BYTE = 2n ** 62n;
/** A waiter is passed over for this long. */
const PATIENCE_MS = 2;
/** An earlier waiter may be stopped, so this often we look whether it is leaving the lock free. */
const DEFERENCE_MS = 25;

const fcntl = bind("int fcntl(int, int, void *)");
/** A `struct flock`: type and whence, start, length, pid. */
const range = new BigInt64Array(4);
/** For a lock's path, the arrival up to which waiters are passed over: they did not take the lock when it was free. */
const stopped = new Map<string, number>();

/** Microseconds on the clock that all processes of a host share. */
const arrivalNow = (): number => Number(process.hrtime.bigint() / 1000n);

/**
 * One caller's place in the line, which the kernel keeps. A waiter shows the time of its arrival by holding a shared
 * lock on that byte of the file. Such locks (open file description locks) do not interact with `flock`, need no byte
 * to exist, and go when their holder does.
 */
class Place {
  readonly #fd: number;
  readonly #path: string;
  readonly #arrival = arrivalNow();
  #inLine = false;
  #lookedAt = monotonicMs();
  #suspect: number | undefined;

  constructor(fd: number, path: string) {
    this.#fd = fd;
    this.#path = path;
  }

  #onBytes(command: number, type: number, from: number, count: number): boolean {
    if (!HAS_LINE || count <= 0) return false;
    range.set([BigInt(type), FIRST_BYTE + BigInt(from), BigInt(count), 0n]);
    return fcntl(this.#fd, command, range) === 0;
  }

  /** The arrival of some waiter that came before this time and has run out of patience. */
  #waiterBefore(arrival: number): number | undefined {
    const first = (stopped.get(this.#path) ?? 0) + 1;
    const end = Math.min(arrival, arrivalNow() - PATIENCE_MS * 1000);
    if (!this.#onBytes(F_OFD_GETLK, EXCLUSIVE, first, end - first)) return undefined;
    const [type = 0n, start = 0n, length] = range;
    // Another program's lock on the whole file covers our bytes too.
    return Number(type & 0xffffn) === SHARED && length === 1n ? Number(start - FIRST_BYTE) : undefined;
  }

  /** The first in line counts as stopped if we find the lock free twice running. Once could be a handover. */
  #passIfStopped(ahead: number): void {
    this.#lookedAt = monotonicMs();
    let first = ahead;
    for (let next; (next = this.#waiterBefore(first)) !== undefined;) first = next;
    const isFree = flock(this.#fd, "try") === undefined && flock(this.#fd, "unlock") === undefined;
    if (isFree && first === this.#suspect) remember(stopped, this.#path, first);
    this.#suspect = isFree ? first : undefined;
  }

  isFirst(): boolean {
    const ahead = this.#waiterBefore(this.#arrival);
    if (ahead === undefined) return true;
    if (monotonicMs() - this.#lookedAt < DEFERENCE_MS) return false;
    this.#passIfStopped(ahead);
    return this.#waiterBefore(this.#arrival) === undefined;
  }

  join(): void {
    this.#inLine ||= this.#onBytes(F_OFD_SETLK, SHARED, this.#arrival, 1);
  }

  /** The place stays good, should we join again. */
  leave(): void {
    if (this.#inLine) this.#onBytes(F_OFD_SETLK, UNLOCKED, this.#arrival, 1);
    this.#inLine = false;
  }
}

/** A pause is this share of the time waited so far, so a handover is quick and a long wait is cheap. */
const PAUSE = { share: 1 / 25, shortestMs: 0.5, longestMs: 4 };
/** The `flock` program waits in the kernel, which wakes it. However it ends, the next try tells the truth. */
const PROGRAM_WAIT_MS = 1000;
/** Handing a lock over costs more than a short turn does, so its holder may come straight back for this long. */
const SLICE_MS = 10;
const STREAK_LIMIT_MS = 400;
/** How long past its deadline a contender waits for those who only look at the lock to finish. */
const GRACE_MS = 1000;
/** Windows' timers tick every 16 ms. */
const ABSENCE_MS = IS_WINDOWS ? 32 : 8;

/** For a lock's path: from when to when this thread held it with no gap in which a poller would surely find it free. */
const streaks = new Map<string, readonly [start: number, end: number]>();

/** One caller's tries for one lock. */
export class Contender {
  readonly #fd: number;
  readonly #path: string;
  readonly #place: Place;
  readonly #began = monotonicMs();
  readonly #timeoutMs: number;
  /** Whether the lock was found held. */
  #refused = false;

  constructor(fd: number, timeoutMs: number) {
    this.#fd = fd;
    this.#timeoutMs = timeoutMs;
    this.#path = pathOf(fd);
    this.#place = new Place(fd, this.#path);
  }

  get leftMs(): number {
    return Math.max(0, this.#began + this.#timeoutMs - monotonicMs());
  }

  #isOurTurn(streakMs: number): boolean {
    if (streakMs > STREAK_LIMIT_MS) return false;
    if ((streakMs > 0 && streakMs < SLICE_MS) || this.#place.isFirst()) return true;
    // Whoever goes before us ends our streak.
    streaks.delete(this.#path);
    return false;
  }

  /** False also when it is not our turn. The last try `insists`, so that a free lock is never reported busy. */
  *tryLock(insists: boolean): Work<boolean | Failure> {
    const [now, streak] = [monotonicMs(), streaks.get(this.#path)];
    const start = streak && !this.#refused && now - streak[1] < ABSENCE_MS ? streak[0] : now;
    if (!insists && !this.#isOurTurn(now - start)) return false;
    const [reply, descriptor] = [yield* tryLock(this.#fd), descriptors.get(this.#fd)];
    if (reply !== true) this.#refused = true;
    else if (descriptor) descriptor.onClose = () => remember(streaks, this.#path, [start, monotonicMs()]);
    return reply;
  }

  /** Uneven, so that pollers do not fall into step. */
  #pauseMs(leftMs: number): number {
    const ms = Math.min(Math.max((monotonicMs() - this.#began) * PAUSE.share, PAUSE.shortestMs), PAUSE.longestMs);
    return Math.min(leftMs, ms * (0.5 + Math.random()));
  }

  /** Waits until another try is worth while. `leftMs` is what was left at the last one. False if it is time to give up. */
  *pause(leftMs: number): Work<boolean> {
    if (leftMs === 0) {
      const isOverdue = monotonicMs() > this.#began + this.#timeoutMs + GRACE_MS;
      if (isOverdue || (yield* isLocked(this.#fd)) !== false) return false;
      yield this.#pauseMs(Infinity);
    } else if (this.#refused && usesProgram()) {
      const timeoutMs = Math.ceil(Math.min(leftMs, PROGRAM_WAIT_MS));
      yield* tool("flock", ["3"], this.#fd, { locks: this.#fd, timeoutMs });
    } else {
      this.#place.join();
      yield this.#pauseMs(leftMs);
    }
    return true;
  }

  leaveLine(): void {
    this.#place.leave();
  }
}
