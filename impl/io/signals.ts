import { shared } from "./shared.js";

const watchers = shared("signals", () => new WeakMap<AbortSignal, { all: Set<() => void>; fire: () => void }>());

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
