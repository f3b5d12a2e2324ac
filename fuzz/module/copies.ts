/** Copies of what the user's functions return. */
import { types } from "node:util";

/** Also in the realm of a test runner. */
function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value) as object | null;
  return prototype !== null && Object.getPrototypeOf(prototype) === null && Object.hasOwn(prototype, "hasOwnProperty");
}

/** A copy, in this realm, that `verify` may sort or empty. Unlike `structuredClone`, it keeps Buffers, classes and functions. */
export function copyOf<T>(value: T, copies = new Map<unknown, unknown>()): T {
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value) as T;
  if (Buffer.isBuffer(value)) return Buffer.from(value) as T;
  if (types.isMap(value)) return new Map([...value].map((pair) => copyOf(pair, copies))) as T;
  if (types.isSet(value)) return new Set([...value].map((item) => copyOf(item, copies))) as T;
  // An instance of a class may have private fields, which no copy would have.
  if (!Array.isArray(value) && !isPlain(value)) return value;
  const copy = Array.isArray(value) ? new Array<unknown>(value.length) : {};
  copies.set(value, copy);
  for (const [key, part] of Object.entries(value)) {
    Object.defineProperty(copy, key, {
      value: copyOf(part, copies),
      enumerable: true,
      writable: true,
      configurable: true,
    });
  }
  return copy as T;
}
