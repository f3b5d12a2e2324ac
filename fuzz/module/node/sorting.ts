/** Sorts what Node offers by the inventory, and makes what stands in for all that is refused. */
import { remembered } from "../../base/remembered.js";
import { running } from "../guest.js";
import { PURE, REFUSED, REST } from "./inventory.js";

export type Members = Readonly<Record<string, unknown>>;

const words = new Map<string, ReadonlySet<string>>();
const lists = (list: string | undefined, name: string): boolean =>
  list !== undefined && remembered(words, list, () => new Set(list.split(/\s+/))).has(name);

export const isPure = (holder: string, name: string): boolean => lists(PURE[holder], name);

/** What code does that uses this member, if the inventory refuses it. */
export function reasonFor(holder: string, name: string): string | undefined {
  const refusing = (word: string): string | undefined =>
    Object.keys(REFUSED).find((reason) => lists(REFUSED[reason]?.[holder], word));
  return refusing(name) ?? refusing(REST);
}

/** Nothing in it can be called. */
export function isData(value: unknown, above: readonly unknown[] = []): boolean {
  if (typeof value !== "object" || value === null || above.includes(value)) return typeof value !== "function";
  const prototype = Object.getPrototypeOf(value) as unknown;
  if (prototype !== null && prototype !== Object.prototype && !Array.isArray(value)) return false;
  return Object.getOwnPropertyNames(value).every((name) => isData(Reflect.get(value, name), [...above, value]));
}

/** It can be imported, tested for, extended and passed around. To call it, or any method of it, ends the check. */
export function refusal(real: unknown, cause: string): unknown {
  if (isData(real)) return real;
  const target = real as object;
  const refuse = (): never => running().unseen(cause);
  // A proxy of the real thing would have to give away what is frozen in it.
  return new Proxy(typeof real === "function" ? function () {} : {}, {
    apply: refuse,
    construct: refuse,
    set: typeof real === "function" ? () => true : refuse,
    has: (_, name) => name in target,
    get(_, name) {
      const value = Reflect.get(target, name) as unknown;
      const isCommon = name === "prototype" || name in (typeof real === "function" ? Function : Object).prototype;
      return isCommon ? value : refusal(value, cause);
    },
  });
}

export function refusalOf(holder: string, name: string, real: unknown): unknown {
  const whole = `${holder}.${name}`.replace(/^globalThis\./, "");
  const reason = reasonFor(holder, name);
  return refusal(
    real,
    reason ? `${reason} (${whole})` : `uses ${whole}, a part of Node that the checker does not know`,
  );
}
