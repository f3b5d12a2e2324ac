/** Readings of the real machine, such as its free memory, which must not move between replays. */
import { running } from "../guest.js";
import type { Members } from "./sorting.js";

/** These functions of `holder`, each of which for ever gives its first reading. */
export function frozen(holder: object, ...names: string[]): Members {
  const gauge = (read: (() => unknown) | undefined) => {
    let first: unknown;
    return () => structuredClone((first ??= running().aside(() => read?.call(holder))));
  };
  return Object.fromEntries(names.map((name) => [name, gauge(Reflect.get(holder, name) as never)]));
}
