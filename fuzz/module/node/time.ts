/** `Date`, `performance` and the timers, on the checker's clock. */
import { promisify } from "node:util";
import type { Timer } from "../clock.js";
import { requireLive, wrongType, type Options } from "../fs/arguments.js";
import { currentGuest, perGuest, running } from "../guest.js";
import { newPromise } from "../promises.js";

const RealDate = Date;
/** Taken now, since a polyfill may put the simulated one in its place. */
const realNow = Date.now;
const { wait } = Atomics;
const DELAY_LIMIT_MS = 2 ** 31 - 1;

type Callback = (...args: unknown[]) => void;

/** A suite's model may depend on when the clock was read, so there it is a step. */
export function wallClock(): number {
  const guest = currentGuest();
  if (guest === undefined) return realNow();
  return guest.identity.inSuite ? (guest.call({ name: "now" }) as number) : guest.clock.read();
}

export const SimulatedDate = new Proxy(RealDate, {
  apply: () => new RealDate(wallClock()).toString(),
  construct: (target, args, kind) => Reflect.construct(target, args.length > 0 ? args : [wallClock()], kind) as object,
  // For a module the real `now` is rerouted, or is what the module has put there.
  get: (target, name) =>
    name === "now" && currentGuest()?.identity.inSuite !== false ? wallClock : (Reflect.get(target, name) as unknown),
});

/** Milliseconds since the process began. */
export const elapsed = (): number => running().clock.read() - running().clock.began;

/** Nanoseconds since the machine started, which differ at each reading, as code that makes ids of them expects. */
const readings = perGuest(() => ({ count: 0 }));
const nanoseconds = (): bigint =>
  BigInt(Math.round(running().clock.read() % 1e10)) * 1_000_000n +
  BigInt(running().identity.pid * 100 + readings().count++);

export const hrtime = Object.assign(
  ([seconds, rest]: [number, number] = [0, 0]): [number, number] => {
    const since = nanoseconds() - BigInt(seconds) * 1_000_000_000n - BigInt(rest);
    return [Number(since / 1_000_000_000n), Number(since % 1_000_000_000n)];
  },
  { bigint: nanoseconds },
);

/** No other thread exists that could wake a waiter. */
export function atomicsWait(array: Int32Array, index: number, value: number, ms = Infinity): string {
  if (wait(array, index, value, 0) === "not-equal") return "not-equal";
  if (ms === Infinity) running().unseen("waits for another thread");
  if (ms > 0) running().clock.sleep(ms);
  return "timed-out";
}

function callbackOf(value: unknown, args: unknown[], self: () => unknown): () => void {
  if (typeof value !== "function") return wrongType("callback", "of type function", value);
  return () => void value.apply(self(), args);
}

const numbered = perGuest(() => [] as Timeout[]);

class Timeout {
  readonly #timer: Timer;
  #cleared = false;

  constructor(callback: unknown, delay: unknown, args: unknown[], repeats: boolean) {
    const ms = Number(delay) >= 1 && Number(delay) <= DELAY_LIMIT_MS ? Math.trunc(Number(delay)) : 1;
    this.#timer = running().clock.set(
      callbackOf(callback, args, () => this),
      ms,
      repeats,
    );
  }

  ref(): this {
    this.#timer.referenced = true;
    return this;
  }
  unref(): this {
    this.#timer.referenced = false;
    return this;
  }
  hasRef(): boolean {
    return this.#timer.referenced;
  }
  refresh(): this {
    if (!this.#cleared) running().clock.restart(this.#timer);
    return this;
  }
  close(): this {
    this.#cleared = true;
    running().clock.clear(this.#timer);
    return this;
  }
  [Symbol.dispose](): void {
    this.close();
  }
  [Symbol.toPrimitive](): number {
    return numbered().indexOf(this) + 1 || numbered().push(this);
  }
}

function clear(timeout: unknown): void {
  (timeout instanceof Timeout ? timeout : numbered()[Number(timeout) - 1])?.close();
}

class Immediate {
  readonly #run: () => void;

  constructor(callback: unknown, args: unknown[]) {
    this.#run = running().bound(callbackOf(callback, args, () => this));
    running().immediates.add(this.#run);
  }

  ref(): this {
    return this;
  }
  unref(): this {
    return this;
  }
  hasRef(): boolean {
    return true;
  }
  close(): void {
    running().immediates.delete(this.#run);
  }
  [Symbol.dispose](): void {
    this.close();
  }
}

function abortable(
  options: Options,
  begin: (done: () => void) => Timeout | Immediate,
  value: unknown,
): Promise<unknown> {
  return newPromise((resolve, reject) => {
    requireLive(options);
    const abort = (): void => {
      timer.close();
      try {
        requireLive(options);
      } catch (error) {
        reject(error);
      }
    };
    const timer = begin(() => {
      options.signal?.removeEventListener("abort", abort);
      resolve(value);
    });
    if (options["ref"] === false) timer.unref();
    options.signal?.addEventListener("abort", abort, { once: true });
  });
}

export const TIMER_PROMISES = {
  setTimeout: (ms?: number, value?: unknown, options: Options = {}) =>
    abortable(options, (done) => new Timeout(done, ms, [], false), value),
  setImmediate: (value?: unknown, options: Options = {}) =>
    abortable(options, (done) => new Immediate(done, []), value),
  async *setInterval(ms?: number, value?: unknown, options?: Options): AsyncGenerator {
    for (;;) yield await TIMER_PROMISES.setTimeout(ms, value, options);
  },
};

export const SCHEDULER = {
  wait: (ms: number, options?: Options) => TIMER_PROMISES.setTimeout(ms, undefined, options),
  yield: () => TIMER_PROMISES.setImmediate(),
};

export const TIMERS = {
  setTimeout: Object.assign(
    (callback: Callback, ms?: number, ...args: unknown[]) => new Timeout(callback, ms, args, false),
    {
      [promisify.custom]: TIMER_PROMISES.setTimeout,
    },
  ),
  setImmediate: Object.assign((callback: Callback, ...args: unknown[]) => new Immediate(callback, args), {
    [promisify.custom]: TIMER_PROMISES.setImmediate,
  }),
  setInterval: (callback: Callback, ms?: number, ...args: unknown[]) => new Timeout(callback, ms, args, true),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: (immediate: unknown) => (immediate instanceof Immediate ? immediate.close() : undefined),
};

export function signalTimeout(ms: number): AbortSignal {
  const controller = new AbortController();
  const abort = (): void =>
    controller.abort(new DOMException("The operation was aborted due to timeout", "TimeoutError"));
  new Timeout(abort, ms, [], false).unref();
  return controller.signal;
}

export function nextTick(callback: Callback, ...args: unknown[]): void {
  running().ticks.push(running().bound(callbackOf(callback, args, () => undefined)));
}

export function queueMicrotask(callback: Callback): void {
  const guest = running();
  if (guest.identity.inSuite) guest.microtasks.push(guest.bound(callback));
  else void Promise.resolve().then(() => guest.attempt(callback));
}
