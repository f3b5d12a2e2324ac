/** A guest's time: its timers, its blocking sleeps, and the polling that would otherwise never let time pass. */
import { Failure } from "../../spec/syscalls.js";
import type { Answer } from "../engine/front-end.js";
import type { PendingCall } from "../suite/events.js";
import { changesDisk } from "../suite/faults.js";
import type { Guest } from "./guest.js";
import { PATIENCE_MS, Rounds } from "./rounds.js";

/** A process's first timers may fire while others are still at work, if they are short. The rest wait for quiet. */
export const EARLY = { timers: 2, ms: 250 };
/** The same call with the same reply, this often and with nothing changed between, is polling. */
const POLLING_REPEATS = 4;
/** A loop with no sleep in it may be plain work. It lets rivals go first every so often, and is a poller only late. */
const SPIN = { yieldsEvery: 6, pollsFrom: 1000 };
/** More than any count of retries, and longer than any deadline. */
const HANG = { repeats: 1100, ms: PATIENCE_MS };
const HOUR_MS = 3_600_000;
const LONGEST_POLL_MS = 13 * HOUR_MS;
/** Reading the clock this often with no step between is a busy wait. */
const BUSY_READS = 2000;

export interface Timer {
  until: number;
  readonly ms: number;
  readonly repeats: boolean;
  readonly callback: () => void;
  readonly source: string | undefined;
  referenced: boolean;
}

/** Equal for two steps that tell a poller the same. Undefined for one that is not worth counting. */
function pollKey(call: PendingCall, reply: unknown): string | undefined {
  const subject = "to" in call ? call.to : "path" in call ? call.path : "";
  if (reply instanceof Failure) return `refused ${call.name} ${subject} ${reply.errno}`;
  if (call.name === "flock" && reply === false) return "refused flock";
  if (call.name === "open" || (call.name as string) === "alive") return `${call.name} ${subject}`;
  const looks = call.name === "stat" || call.name === "lstat" || call.name === "readdir" || call.name === "readlink";
  return looks ? `${call.name} ${subject} ${JSON.stringify(reply)}` : undefined;
}

/**
 * All pollers wake at the same moments, each eight times as far from the hour as the last. So a wait for a stale lock takes
 * a few rounds and not thousands, and the waiters find it stale together, which is when they race.
 */
function nextPoll(earliest: number, began: number): number {
  const start = began - (began % HOUR_MS);
  const since = Math.max(earliest - start, 1);
  const late =
    since > LONGEST_POLL_MS
      ? Math.ceil(since / LONGEST_POLL_MS) * LONGEST_POLL_MS
      : Math.min(8 ** Math.ceil(Math.log2(since) / 3), LONGEST_POLL_MS);
  return start + late;
}

/**
 * To wake early and try a lock again is much the same as to have come later, and multiplies the states. For a kernel
 * lock it is just the same. A lock file keeps one early timer, since a second try may go another way than the first.
 */
function earlyTimersAfter(call: PendingCall, reply: unknown): number {
  const errno = reply instanceof Failure ? reply.errno : undefined;
  if (call.name === "flock" ? reply === false : call.name === "open" && errno === "EBUSY") return 0;
  return errno === "EEXIST" || errno === "ENOTEMPTY" ? 1 : EARLY.timers;
}

export class Clock {
  readonly rounds = new Rounds();
  #now: number;
  readonly #began: number;
  #wasConsulted = false;
  readonly #guest: Guest;
  readonly #timers = new Set<Timer>();
  readonly #repeats = new Map<string, number>();
  /** The most repeats of any step since the last sleep began. */
  #polls = 0;
  #spins = 0;
  #earlyTimers = EARLY.timers;
  #fired = 0;
  #reads = 0;

  constructor(guest: Guest, now: number) {
    this.#guest = guest;
    this.#now = this.#began = now;
  }

  /** In Unix milliseconds, as of the last step. */
  get now(): number {
    this.#wasConsulted = true;
    return this.#now;
  }

  get began(): number {
    this.#wasConsulted = true;
    return this.#began;
  }

  /** Whether what the guest has done since this was last asked could depend on the time. */
  mattered(): boolean {
    const was = this.#wasConsulted;
    this.#wasConsulted = false;
    return was;
  }

  stepped(calls: readonly PendingCall[], answer: Answer): void {
    const [call, { reply, now }] = [calls[answer.index], answer];
    this.#now = now;
    this.#reads = 0;
    if (this.#guest.identity.inSuite) return;
    this.rounds.note({ calls, answer });
    if (call?.name === "sleep") this.#wasConsulted = true;
    if (call === undefined || call.name === "sleep") return;
    this.#earlyTimers = Math.min(this.#earlyTimers, earlyTimersAfter(call, reply));
    if (changesDisk(call) && !(reply instanceof Failure)) {
      // Work was done. But some take a lock by writing a file and linking it, and only the link is refused.
      for (const key of this.#repeats.keys())
        if (call.name === "link" || !key.startsWith("refused link")) this.#repeats.delete(key);
      if (this.#repeats.size === 0) this.#polls = this.#spins = 0;
      return;
    }
    const key = pollKey(call, reply);
    if (key === undefined) return;
    const repeats = (this.#repeats.get(key) ?? 0) + 1;
    this.#repeats.set(key, repeats);
    this.#polls = Math.max(this.#polls, repeats);
    if (repeats > 1) this.#spins++;
  }

  /** The time, for code that may be reading it in a loop until it has passed. */
  read(): number {
    if (++this.#reads >= BUSY_READS) this.sleep(Math.max(1, Math.ceil((this.now - this.began) / 4)));
    // A stopped guest gets no more steps, and must still leave its loop.
    return this.#guest.stopped ? (this.#now += 1000) : this.now;
  }

  /** Called before each file call. A loop that polls and never sleeps would keep every rival from its turn. */
  yieldIfSpinning(): void {
    if (this.#spins >= SPIN.yieldsEvery && this.#polls >= SPIN.yieldsEvery) this.sleep(1, true);
  }

  /** Blocks the process. */
  sleep(ms: number, spinning = false): void {
    const source = this.#guest.source()?.text;
    const until = this.#due(Math.ceil(ms), spinning ? SPIN.pollsFrom : POLLING_REPEATS);
    const call = this.#callOf(until, until - this.now, source);
    this.#fired++;
    this.#guest.call(spinning ? { ...call, idle: true } : call);
  }

  set(callback: () => void, ms: number, repeats: boolean): Timer {
    const source = this.#guest.source();
    const bound = this.#guest.bound(callback, source);
    const timer = { until: 0, ms, repeats, callback: bound, source: source?.text, referenced: true };
    this.restart(timer);
    return timer;
  }

  restart(timer: Timer): void {
    timer.until = this.#due(timer.ms);
    this.#timers.delete(timer);
    this.#timers.add(timer);
  }

  clear(timer: Timer): void {
    this.#timers.delete(timer);
  }

  /** Whether a timer keeps the process from ending. */
  keepsAlive(countIntervals: boolean): boolean {
    return [...this.#timers].some(({ referenced, repeats }) => referenced && (countIntervals || !repeats));
  }

  nextTimer(): { readonly call: PendingCall; readonly fire: () => void } | undefined {
    let first: Timer | undefined;
    for (const timer of this.#timers) if (first === undefined || timer.until < first.until) first = timer;
    if (first === undefined) return undefined;
    const timer = first;
    const fire = (): void => {
      this.#fired++;
      if (timer.repeats) this.restart(timer);
      else this.clear(timer);
      timer.callback();
    };
    return { call: this.#callOf(timer.until, Math.max(timer.until - this.now, 0), timer.source), fire };
  }

  #callOf(until: number, ms: number, source: string | undefined): PendingCall {
    const early = this.#fired < this.#earlyTimers && ms <= EARLY.ms;
    return { name: "sleep", ms, until, idle: !early, ...(source !== undefined && { source }) };
  }

  /** When a sleep of `ms` ends. A timer may always be late, and only a poller's is made so. */
  #due(ms: number, pollsFrom = POLLING_REPEATS): number {
    const { refusals } = this.rounds;
    const polls = Math.max(this.#polls, refusals);
    this.#polls = this.#spins = 0;
    if (polls < pollsFrom && refusals < POLLING_REPEATS - 1) return this.now + ms;
    if (polls > HANG.repeats && this.now - this.began > HANG.ms) {
      this.#guest.stop({
        crash: `it has polled ${HANG.repeats} times, and for over a day, for something that never changes`,
      });
    }
    return nextPoll(this.now + ms, this.began);
  }
}
