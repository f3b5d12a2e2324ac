/**
 * Waits for a lock that another process holds, and lets others have their turn.
 *
 * With the addon, waiters stand in a line (`native/line.ts`). Some cannot be seen there: those of the first release,
 * and all on systems without a line. They poll. So a thread that has kept coming straight back for a long time also
 * stays away for longer than their pause.
 */
import type { Failure } from "../../../spec/syscalls.js";
import { IS_WINDOWS, monotonicMs } from "../builtins.js";
import { after, sleepSync } from "../timers.js";
import { descriptors } from "./descriptors.js";
import { tryLock, usesProgram } from "./locks.js";
import { native } from "./native/index.js";
import type { Place } from "./native/line.js";
import { runTool, startTool } from "./tools.js";

const SHORTEST_PAUSE_MS = 0.1;
const LONGEST_PAUSE_MS = 4;
/** The `flock` program waits in the kernel, which wakes it. However it ends, the next try tells the truth. */
const PROGRAM_WAIT_MS = 1000;
const STREAK_LIMIT_MS = 400;
/** Windows' timers tick every 16 ms. */
const ABSENCE_MS = IS_WINDOWS ? 32 : 8;
const REMEMBERED_LIMIT = 256;

/** For a lock's path: from when to when this thread held it with no gap in which a poller would surely find it free. */
const streaks = new Map<string, readonly [start: number, end: number]>();

/** One caller's tries for one lock. */
export class Contender {
  readonly #fd: number;
  readonly #path: string;
  readonly #place: Place | null;
  #streakStart = 0;
  /** Whether the lock was found held. */
  #refused = false;
  #pauseMs = SHORTEST_PAUSE_MS;
  #woken: (() => void) | undefined;

  constructor(fd: number) {
    const calls = native();
    this.#fd = fd;
    this.#path = descriptors.get(fd)?.path ?? "";
    this.#place = calls && new calls.Place(fd, this.#path);
  }

  /** False also when it is not our turn. The last try ignores turns, so that a free lock is never reported busy. */
  tryLock(isLast: boolean): boolean | Failure {
    const [now, streak] = [monotonicMs(), streaks.get(this.#path)];
    this.#streakStart = streak && !this.#refused && now - streak[1] < ABSENCE_MS ? streak[0] : now;
    const streakMs = now - this.#streakStart;
    if (!isLast && (streakMs > STREAK_LIMIT_MS || this.#place?.isOurTurn(streakMs) === false)) {
      // Whoever goes before us ends our streak.
      if (streakMs <= STREAK_LIMIT_MS) streaks.delete(this.#path);
      return false;
    }
    const reply = tryLock(this.#fd);
    if (reply !== true) this.#refused = true;
    return reply;
  }

  /** Uneven, so that pollers do not fall into step. */
  #nextPauseMs(leftMs: number): number {
    this.#pauseMs = Math.min(this.#pauseMs * 2, LONGEST_PAUSE_MS);
    return Math.min(leftMs, this.#pauseMs * (0.5 + Math.random()));
  }

  /** Blocks until another try is worth while, and for at most `leftMs`. */
  waitSync(leftMs: number): void {
    if (this.#refused && usesProgram())
      return void runTool("flock", ["3"], this.#fd, Math.min(leftMs, PROGRAM_WAIT_MS));
    const ms = this.#nextPauseMs(leftMs);
    if (!this.#place?.block(ms)) sleepSync(ms);
  }

  /** Calls `woken` when another try is worth while, unless the returned function is called first. */
  wait(leftMs: number, woken: () => void): () => void {
    if (this.#refused && usesProgram())
      return startTool("flock", ["3"], this.#fd, Math.min(leftMs, PROGRAM_WAIT_MS), woken);
    const cancel = after(this.#nextPauseMs(leftMs), woken);
    this.#place?.watch(() => this.#woken?.());
    this.#woken = woken;
    return () => (cancel(), (this.#woken = undefined));
  }

  leaveLine(): void {
    this.#place?.leave();
  }

  /** Lets go of the lock by calling `close`. */
  release(close: () => void): void {
    if (this.#place) this.#place.release(close);
    else close();
    if (streaks.size >= REMEMBERED_LIMIT) streaks.clear();
    streaks.set(this.#path, [this.#streakStart, monotonicMs()]);
  }
}
