/**
 * One execution of a simulated process, the guest: its event loop, its pending calls and its end.
 *
 * JavaScript cannot be suspended inside a synchronous call, so a guest never waits. It runs from its start in one
 * go, and asks its {@link Answers} how each step turns out. When they have no more to say, it is stopped.
 */
import { AsyncResource } from "node:async_hooks";
import { inspect } from "node:util";
import { promiseHooks } from "node:v8";
import { Failure } from "../../spec/syscalls.js";
import { SIGNAL, type Answer, type Ending } from "../engine/front-end.js";
import type { Mark, PendingCall } from "../suite/events.js";
import { Clock } from "./clock.js";
import { Signals } from "./signals.js";
import { currentSource, type Source } from "./sources.js";

export interface Answers {
  /** Undefined stops the guest. */
  next(calls: readonly PendingCall[], guest: Guest): Answer | undefined;
  /** Whether each call should say where it comes from. */
  readonly tracing: boolean;
  /** The next of a row of notes, which every execution that gets the same answers finds again. */
  note?(): Note;
}

/** For what is costly to find out, and the same in a replay. */
export interface Note {
  text?: string;
}

/** What sets one process apart from another. */
export interface Identity {
  /** The folder of the run. */
  readonly root: string;
  /** The folder of the package under test, if it is an installed one. Its files then count as the user's own. */
  readonly home?: string | undefined;
  readonly pid: number;
  readonly seed: number;
  readonly platform: NodeJS.Platform;
  /** The commands of the other processes, by pid. */
  readonly peers: ReadonlyMap<number, string>;
  /** For a suite's operation: its promises are ours, reading the wall clock is a step, and no timer is late. */
  readonly inSuite: boolean;
  /** Shared by all processes of a check, and set once any of them has taken a permission from a file's owner. */
  readonly modes: { restricted: boolean };
  /** Changes to the environment. Undefined removes a variable. */
  readonly env: Readonly<Record<string, string | undefined>>;
}

interface Pending {
  readonly call: PendingCall;
  readonly resume: (reply: unknown) => void;
}

/** Unwinds a stopped guest. It is no Error, since its stack would be wasted. */
const STOPPED = { message: "the simulated process has stopped" };
/** So many throws are a loop that catches them, in code that has no guards. It is let run to its end instead. */
const THROW_LIMIT = 1000;
/** Rounds of loops, or callbacks, between two steps. */
const GUARD_LIMIT = 1_000_000_000;
const CALLBACK_LIMIT = 1_000_000;
/** How often `setImmediate` may overtake a pending call before that call must have its turn. */
const OVERTAKING_LIMIT = 3;
/** The same for a timer, which is often a deadline that a few turns of the event loop must not reach. */
const TIMER_OVERTAKING_LIMIT = 50;
/** How many timers may still fire after the user's function has returned. */
const LINGERING_LIMIT = 20;
/** An interval may hold a write that was put off. It keeps the process only for so many of those timers. */
const LINGERING_INTERVALS = 1;

/** The end of a process that has nothing left to do, though the user's function has not returned. */
export const UNSETTLED = {
  code: "unsettled",
  message: "waits for a promise that no file call or timer will settle",
  applied: "maybe",
} as const;

/** Empties the queue of promise reactions. It does nothing when it is called from one of them. */
export const drainMicrotasks = (process as unknown as { _tickCallback(): void })._tickCallback;
const nativeThen = Promise.prototype.then;

let current: Guest | undefined;

export const currentGuest = (): Guest | undefined => current;

/** Code that outlives its guest, through some callback that we cannot see, must never reach the real system. */
export function running(): Guest {
  if (current === undefined) throw new Error("the simulated process that this code belongs to has ended");
  return current;
}

/** State that each guest has of its own, made on first use. */
export function perGuest<T>(make: (guest: Guest) => T): () => T {
  const key = {};
  return () => {
    const guest = running();
    if (!guest.state.has(key)) guest.state.set(key, make(guest));
    return guest.state.get(key) as T;
  };
}

export class Guest {
  readonly identity: Identity;
  readonly clock: Clock;
  readonly signals = new Signals(this);
  /** Left by its operations, if it has several. */
  marks: readonly Mark[] = [];
  /** The operation that is running, counted through all that its process has in the scenario. */
  part: () => number | undefined = () => undefined;
  /** `newest`: of its pending calls, it prefers to go on with the work that it did last. */
  overlap: "oldest" | "newest" | undefined;
  readonly state = new Map<object, unknown>();
  readonly ticks: (() => void)[] = [];
  readonly microtasks: (() => void)[] = [];
  readonly immediates = new Set<() => void>();
  /** Rejected promises of our own kind that nothing handles yet. */
  readonly rejections = new Map<object, unknown>();
  /** Undo what the guest did to the real process. */
  readonly cleanUps: (() => void)[] = [];
  /** Set once the guest has an AsyncLocalStorage, whose stores callbacks must then carry. */
  hasContexts = false;
  /** The end of what it has written to its standard error. */
  errorOutput = "";
  /** Tells the guest's `process` of an event, and returns whether anything listened. */
  emit: (event: string, ...args: unknown[]) => boolean = () => false;

  readonly #answers: Answers;
  readonly #pending: Pending[] = [];
  readonly #completed: (() => void)[] = [];
  #returned: Ending | undefined;
  #ending: Ending | undefined;
  #stopped = false;
  #exiting = false;
  #throws = 0;
  #guards = 0;
  #callbacks = 0;
  #overtakings = 0;
  #lingerings = 0;
  #cause: Source | undefined;

  constructor(identity: Identity, now: number, answers: Answers) {
    this.identity = identity;
    this.clock = new Clock(this, now);
    this.#answers = answers;
  }

  /** Runs `main`, which must call {@link perform}, and then the event loop. Undefined if the answers ran out. */
  run(main: () => void): Ending | undefined {
    // What the real process has queued is not the guest's.
    if (!this.identity.inSuite) drainMicrotasks();
    if (this.#answers.tracing) this.cleanUps.push(this.#followPromises());
    current = this as Guest;
    try {
      this.#task(main);
      while (!this.#stopped) this.#turn();
      this.#discardReactions();
      const [ending, output] = [this.#ending, this.errorOutput.trim()];
      return ending && "error" in ending && output ? { error: { ...ending.error, output } } : ending;
    } finally {
      current = undefined;
      for (const cleanUp of this.cleanUps.reverse()) cleanUp();
    }
  }

  /** Runs the checker's own work in the middle of the guest's, with the real system. */
  aside<T>(action: () => T): T {
    current = undefined;
    try {
      return action();
    } finally {
      current = this as Guest;
    }
  }

  note(): Note {
    return this.#answers.note?.() ?? {};
  }

  get stopped(): boolean {
    return this.#stopped;
  }

  /** How the user's function has ended, once it has. */
  get returned(): Ending | undefined {
    return this.#returned;
  }

  /** The user's function has ended. The process lives on while it has work. */
  #returns(ending: Ending): void {
    if (!this.#stopped) this.#returned ??= ending;
  }

  /** Calls the user's function, and takes what it returns or throws as the end of the process. */
  perform(action: () => unknown, toResult: (value: unknown) => unknown, afterwards?: () => void): void {
    settle(action, toResult, (ending) => {
      this.#returns(ending);
      afterwards?.();
    });
  }

  /** Where the call that the guest is making comes from, if its answers want to know. */
  source(): Source | undefined {
    return this.#answers.tracing ? this.#locate() : undefined;
  }

  #locate(): Source | undefined {
    return this.#stopped ? undefined : this.aside(() => currentSource(this.#cause, this.identity.home));
  }

  /** Carries the user's line along promises, for a library that makes its first call only after an `await`. */
  #followPromises(): () => void {
    const sources = new WeakMap<object, Source | undefined>();
    return promiseHooks.createHook({
      init: (promise) => void (current === this && sources.set(promise, this.#locate())),
      before: (promise) => void (this.#cause = sources.get(promise) ?? this.#cause),
    }) as () => void;
  }

  /** Makes a synchronous call. Meanwhile the thread pool may make the pending ones. */
  call(call: PendingCall): unknown {
    for (;;) {
      const answer = this.#ask([this.#tagged(call), ...this.#pending.map((pending) => pending.call)]);
      if (answer === undefined) return this.#unwind();
      if (answer.index === 0) return answer.reply;
      if (answer.index !== SIGNAL) this.#complete(answer.index - 1, answer.reply);
    }
  }

  /** Makes an asynchronous call. */
  start(call: PendingCall, resume: (reply: unknown) => void): void {
    const pending = { call: this.#tagged(call), resume: this.overlap ? this.bound(resume) : resume };
    // A suite makes the first of them, and it is the newest that shows whether a driver waited for the one before.
    if (this.identity.inSuite || this.overlap === "newest") this.#pending.unshift(pending);
    else this.#pending.push(pending);
  }

  #tagged(call: PendingCall): PendingCall {
    return this.overlap ? { ...call, part: this.part() } : call;
  }

  /** Runs `callback` from the event loop, before the next step. */
  soon(callback: () => void): void {
    this.#completed.push(callback);
  }

  /** `callback` as it must run later: in the asynchronous context of now, and with `source` as its cause. */
  bound<Args extends unknown[]>(callback: (...args: Args) => void, source = this.source()): (...args: Args) => void {
    const scope = this.hasContexts ? new AsyncResource("holdfast") : undefined;
    return (...args) => {
      this.#cause = source;
      if (scope) scope.runInAsyncScope(callback, undefined, ...args);
      else callback(...args);
    };
  }

  guard(): void {
    if (this.#stopped) this.#unwind();
    else if (++this.#guards > GUARD_LIMIT) this.stop({ crash: "it is in an endless loop that makes no call" });
  }

  /** The guest did something that the checker cannot follow. Catching the throw does not take that back. */
  unseen(cause: string): never {
    const where = this.#locate()?.text;
    const advice =
      'which cannot be simulated: replace it with "stubs", or check real processes with `holdfast-check exec`';
    return this.stop({ inconclusive: `the code ${cause}${where ? ` (${where})` : ""}, ${advice}` });
  }

  stop(ending: Ending): never {
    this.#halt(ending);
    throw STOPPED;
  }

  /** As `process.exit`. `otherwise` is the end of a process whose function has not returned. */
  exit(status: number, otherwise: Ending): never {
    if (!this.#exiting && !this.#stopped) {
      this.#exiting = true;
      try {
        this.emit("exit", status);
      } catch {
        // The process ends all the same.
      }
    }
    return this.stop(this.#returned ?? this.signals.interruption ?? otherwise);
  }

  /** An exception or rejection that nothing caught. */
  uncaught(error: unknown, event: "uncaughtException" | "unhandledRejection", promise?: unknown): void {
    if (this.#stopped) return;
    try {
      if (event === "unhandledRejection" && this.emit(event, error, promise)) return;
      if (!this.emit("uncaughtException", error, event)) this.exit(1, failure(error));
    } catch (thrown) {
      this.#halt(this.#returned ?? failure(thrown));
    }
  }

  /** Runs a callback of the guest's, as the event loop does. */
  attempt(callback: () => void): void {
    if (this.#stopped) return;
    try {
      if (++this.#callbacks > CALLBACK_LIMIT) this.stop({ crash: "it is in an endless loop that makes no call" });
      callback();
    } catch (error) {
      this.uncaught(error, "uncaughtException");
    }
  }

  #halt(ending: Ending | undefined): void {
    if (!this.#stopped) this.#ending = ending;
    this.#stopped = true;
    // A handler that retries would otherwise keep the queue of the real process full for ever.
    if (!this.identity.inSuite) Promise.prototype.then = () => new Promise<never>(() => undefined);
  }

  #discardReactions(): void {
    if (this.identity.inSuite) return;
    try {
      drainMicrotasks();
    } finally {
      Promise.prototype.then = nativeThen;
    }
  }

  #unwind(): Failure | undefined {
    if (++this.#throws <= THROW_LIMIT) throw STOPPED;
    // Whichever of the two the loop waits for, it gets it. Nothing that follows is recorded.
    return this.#throws % 7 < 4 ? undefined : new Failure("ENOENT");
  }

  #ask(calls: readonly PendingCall[]): Answer | undefined {
    const pretence = this.#stopped ? [] : this.clock.rounds.pretend(calls);
    // It may still have open what it only pretended to open.
    for (const turn of "index" in pretence ? [] : pretence) this.#answerTo(turn.calls);
    const answer = "index" in pretence ? pretence : this.#answerTo(calls);
    if (answer) this.clock.stepped(calls, answer);
    this.#guards = this.#callbacks = 0;
    return answer;
  }

  #answerTo(calls: readonly PendingCall[]): Answer | undefined {
    const answer = this.#stopped ? undefined : this.#answers.next(calls, this);
    if (answer === undefined) this.#halt(undefined);
    else if (answer.index === SIGNAL) this.signals.arrives(answer.reply as NodeJS.Signals);
    return answer;
  }

  #complete(index: number, reply: unknown): void {
    const [pending] = this.#pending.splice(index, 1);
    this.#overtakings = 0;
    this.#completed.push(() => pending?.resume(reply));
  }

  #task(callback: () => void): void {
    this.attempt(callback);
    do {
      for (const tick of drained(this.ticks)) this.attempt(tick);
      for (const microtask of drained(this.microtasks)) this.attempt(microtask);
      if (!this.identity.inSuite) drainMicrotasks();
    } while (this.ticks.length + this.microtasks.length > 0 && !this.#stopped);
    for (const [promise, error] of this.rejections) this.uncaught(error, "unhandledRejection", promise);
    this.rejections.clear();
  }

  #runImmediates(): void {
    for (const immediate of [...this.immediates]) if (this.immediates.delete(immediate)) this.#task(immediate);
  }

  #turn(): void {
    const completed = this.#completed.shift();
    if (completed) return this.#task(completed);
    const count = this.#pending.length;
    const lingers = this.#returned === undefined || this.#lingerings < LINGERING_LIMIT;
    const alive = count > 0 || (lingers && this.clock.keepsAlive(this.#lingerings < LINGERING_INTERVALS));
    const timer = alive ? this.clock.nextTimer() : undefined;
    const mayOvertake = this.immediates.size > 0 && this.#overtakings < OVERTAKING_LIMIT;
    if (
      this.immediates.size > 0 &&
      count === 0 &&
      (this.#overtakings < TIMER_OVERTAKING_LIMIT || timer === undefined)
    ) {
      this.#overtakings++;
      return this.#runImmediates();
    }
    if (!alive) return this.#task(() => this.#finish());

    const calls = this.#pending.map(({ call }) => call);
    if (mayOvertake) calls.push({ name: "sleep", ms: 0, until: this.clock.now, text: "setImmediate" });
    if (timer) calls.push(timer.call);
    const answer = this.#ask(calls);
    if (answer === undefined || answer.index === SIGNAL) return;
    if (answer.index < count) return this.#complete(answer.index, answer.reply);
    if (answer.index === count && mayOvertake) {
      this.#overtakings++;
      return this.#runImmediates();
    }
    this.#overtakings = 0;
    if (this.#returned) this.#lingerings++;
    if (timer) this.#task(timer.fire);
  }

  #finish(): void {
    if (this.#returned === undefined) {
      if (this.identity.inSuite) this.unseen(UNSETTLED.message);
      this.exit(0, { error: UNSETTLED });
    }
    // A listener may start more work, and then the event comes again.
    const listened = this.#lingerings++ < LINGERING_LIMIT && this.emit("beforeExit", 0);
    const work = this.#pending.length + this.#completed.length + this.microtasks.length + this.immediates.size;
    if (!listened || (work === 0 && !this.clock.keepsAlive(false))) this.exit(0, this.#returned);
  }
}

/** Includes what is added on the way. */
function* drained<T>(queue: T[]): Generator<T> {
  while (queue.length > 0) yield* queue.splice(0);
}

/** Calls `action`, and then `done` with what came of it: at once, unless it gives a promise. */
export function settle(
  action: () => unknown,
  toResult: (value: unknown) => unknown,
  done: (ending: Ending) => void,
): void {
  const fail = (error: unknown): void => done(failure(error));
  let ending: Ending;
  try {
    const value = action() as Partial<PromiseLike<unknown>> | undefined;
    if (typeof value?.then === "function") return void value.then((given) => done({ result: toResult(given) }), fail);
    ending = { result: toResult(value) };
  } catch (error) {
    return fail(error);
  }
  done(ending);
}

/** The end of a process whose function threw `error`. */
export function failure(error: unknown): Ending {
  const { code, name, message, applied } = Object(error) as Record<string, unknown>;
  return {
    error: {
      code: String(code ?? name ?? "thrown"),
      message: String(message ?? (typeof error === "object" ? inspect(error, { breakLength: Infinity }) : error)),
      applied: applied === "no" ? "no" : "maybe",
    },
  };
}
