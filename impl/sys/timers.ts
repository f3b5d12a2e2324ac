/** Waiting for a time or for an abort. */
import { builtin } from "./builtins.js";

// Taken now, so that a user's test that fakes the timers later does not stop our calls.
const { setImmediate, setTimeout, clearTimeout } = builtin("node:timers");

/** One that faked them earlier has left its own in that module: Sinon's carry their clock, and `node:test` binds its own. */
const ARE_FAKED = [setImmediate, setTimeout, clearTimeout].some((one) => "clock" in one || /^bound /.test(one.name));

interface WithWaitAsync {
  waitAsync(cell: Int32Array, index: number, value: number, ms: number): { value: string | Promise<string> };
}

const newCell = (): Int32Array => new Int32Array(new SharedArrayBuffer(4));

/** A timer that nobody fakes. The wait alone would let the process end, so a port keeps it alive. */
function afterWaiting(ms: number, callback: () => void): () => void {
  const [cell, { port1: port }] = [newCell(), new (builtin("node:worker_threads").MessageChannel)()];
  let isWanted = true;
  port.on("message", () => undefined);
  const { value } = (Atomics as unknown as WithWaitAsync).waitAsync(cell, 0, 0, Math.max(ms, 1));
  void Promise.resolve(value).then(() => (port.close(), isWanted && callback()));
  return () => void ((isWanted = false), Atomics.notify(cell, 0));
}

/** Node's timers fire at once when given more than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Calls `callback` after `ms`, which may be infinite, unless the returned function is called first. */
export function after(ms: number, callback: () => void): () => void {
  if (ARE_FAKED) return afterWaiting(ms, callback);
  const lap = (): void => void (cancel = after(ms - LONGEST_TIMER_MS, callback));
  const timer = setTimeout(ms > LONGEST_TIMER_MS ? lap : callback, Math.min(Math.max(ms, 0), LONGEST_TIMER_MS));
  let cancel = (): void => clearTimeout(timer);
  return () => cancel();
}

/** Calls `callback` once the event loop has had a turn. */
export const soon = (callback: () => void): void => void (ARE_FAKED ? after(0, callback) : setImmediate(callback));

export function sleepSync(ms: number): void {
  Atomics.wait(newCell(), 0, 0, ms);
}

const watchers = new WeakMap<AbortSignal, { all: Set<() => void>; fire: () => void }>();

/**
 * Calls `listener` when `signal` fires, until the returned function is called. However many calls wait on a signal, it
 * gets one listener, since Node warns of a leak at the eleventh.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal) return () => undefined;
  const all = watchers.get(signal)?.all ?? new Set();
  const fire = watchers.get(signal)?.fire ?? (() => [...all].forEach((each) => all.has(each) && each()));
  watchers.set(signal, { all, fire });
  if (all.size === 0) signal.addEventListener("abort", fire);
  all.add(listener);
  return () => {
    if (all.delete(listener) && all.size === 0) signal.removeEventListener("abort", fire);
  };
}
