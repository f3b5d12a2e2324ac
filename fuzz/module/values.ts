/** What the user's functions return, as data that can be compared, shown and handed to `verify`. */
import { Stream } from "node:stream";
import { types } from "node:util";

/** Far deeper than any result, and well within the stack. */
const DEPTH_LIMIT = 500;

const byText = (values: unknown[]): unknown[] =>
  values
    .map((value) => [JSON.stringify(value) ?? "", value] as const)
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .map(([, value]) => value);

/** What an instance with only private fields shows through the getters of its classes. */
function gettersOf(value: object): string[] {
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype === null || Object.getPrototypeOf(prototype) === null) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(prototype)).filter(([, { get }]) => get);
  return [...own.map(([name]) => name), ...gettersOf(prototype)];
}

function fieldOf(value: object, key: string): unknown {
  try {
    return Reflect.get(value, key);
  } catch {
    return "<throws>";
  }
}

/** Hears what kind of thing a value is, if nothing of its content shows. */
export type OnOpaque = (kind: string) => void;

/** JSON data that is equal for equal values. The order of keys, and of a Map or Set, makes no difference. */
export function toData(value: unknown, onOpaque?: OnOpaque, above: readonly unknown[] = []): unknown {
  if (value === undefined) return above.length === 0 ? undefined : "<undefined>";
  if (typeof value === "number") return Number.isFinite(value) ? value : `<${value}>`;
  if (typeof value === "bigint") return `<${value}n>`;
  if (typeof value === "function" && above.length === 0) onOpaque?.("a function");
  if (typeof value === "function" || typeof value === "symbol") return `<${typeof value}>`;
  if (typeof value !== "object" || value === null) return value;
  if (above.includes(value)) return "<circular>";
  if (above.length > DEPTH_LIMIT) throw new RangeError(`a result is nested more than ${DEPTH_LIMIT} deep`);
  const inner = (part: unknown): unknown => toData(part, onOpaque, [...above, value]);
  if (Array.isArray(value)) return Array.from(value, inner);
  if (types.isAnyArrayBuffer(value)) return { bytes: Buffer.from(value).toString("latin1") };
  if (ArrayBuffer.isView(value))
    return { bytes: Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("latin1") };
  if (types.isMap(value)) return { map: byText([...value].map(inner)) };
  if (types.isSet(value)) return { set: byText([...value].map(inner)) };
  if (types.isNativeError(value)) return { error: value.name, message: value.message };
  if ("toJSON" in value && typeof value.toJSON === "function") return inner(value.toJSON());
  const prototype = Object.getPrototypeOf(value) as object | null;
  const isInstance = prototype !== null && Object.getPrototypeOf(prototype) !== null;
  const keys = Object.keys(value).length > 0 ? Object.keys(value) : gettersOf(value);
  if (types.isPromise(value)) onOpaque?.("a promise inside its result");
  else if (types.isGeneratorObject(value)) onOpaque?.("a generator that has not been run");
  else if (value instanceof Stream) onOpaque?.("a stream that has not been read");
  else if (isInstance && keys.length === 0) onOpaque?.("an object whose fields are all private");
  return Object.fromEntries(keys.sort().map((key) => [key, inner(fieldOf(value, key))]));
}

/** A copy that `verify` may sort or empty. Unlike `structuredClone`, it keeps Buffers, classes and functions. */
export function copyOf<T>(value: T, copies = new Map<unknown, unknown>()): T {
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value) as T;
  if (Buffer.isBuffer(value)) return Buffer.from(value) as T;
  if (types.isMap(value)) return new Map([...value].map((pair) => copyOf(pair, copies))) as T;
  if (types.isSet(value)) return new Set([...value].map((item) => copyOf(item, copies))) as T;
  // An instance of a class may have private fields, which no copy would have.
  if (!Array.isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) return value;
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

export const textOf = (data: unknown): string => JSON.stringify(data) ?? "undefined";

/** Gives a value's data to the engine, and the value back for it. */
export class Values {
  readonly #byText = new Map<string, unknown>();

  keep(value: unknown, onOpaque?: OnOpaque): unknown {
    const data = toData(value, onOpaque);
    if (!this.#byText.has(textOf(data))) this.#byText.set(textOf(data), copyOf(value));
    return data;
  }

  valueOf(data: unknown): unknown {
    return copyOf(this.#byText.get(textOf(data)));
  }
}
