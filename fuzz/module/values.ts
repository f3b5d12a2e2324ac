/** What the user's functions return, as data that can be compared, shown and handed to `verify`. */
import { Dirent, Stats } from "node:fs";
import { Stream } from "node:stream";
import { types } from "node:util";
import { copyOf } from "./copies.js";
import { inheritedBy, isTransparent } from "./hidden-state.js";

/** Far deeper than any result, and well within the stack. */
const DEPTH_LIMIT = 500;

const byText = (values: unknown[]): unknown[] =>
  values
    .map((value) => [JSON.stringify(value) ?? "", value] as const)
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .map(([, value]) => value);

function fieldOf(value: object, key: string | symbol): unknown {
  try {
    return Reflect.get(value, key);
  } catch {
    return "<throws>";
  }
}

/** Hears what kind of thing a value is, if not all of its content shows. */
export type OnOpaque = (kind: string) => void;

/** Of what a getter or a method cannot even be asked. */
function opaqueKindOf(value: object): string | undefined {
  if (types.isPromise(value)) return "a promise inside its result";
  if (types.isGeneratorObject(value)) return "a generator that has not been run";
  if (types.isMapIterator(value) || types.isSetIterator(value)) return "an iterator that has not been run";
  if (types.isWeakMap(value) || types.isWeakSet(value)) return "a WeakMap or a WeakSet";
  return value instanceof Stream ? "a stream that has not been read" : undefined;
}

/** Their methods read only what their properties show. */
const isRecordOfNode = (value: object): boolean =>
  value instanceof Stats || value instanceof Dirent || /^(BigInt)?Stats$/.test(value.constructor?.name ?? "");

/** The content of a standard kind of object, which is in no property. */
function contentOf(value: object, inner: (part: unknown) => unknown): object | undefined {
  if (types.isAnyArrayBuffer(value)) return { bytes: Buffer.from(value).toString("latin1") };
  if (ArrayBuffer.isView(value))
    return { bytes: Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("latin1") };
  if (types.isNativeError(value)) return { error: value.name, message: value.message };
  if (types.isRegExp(value) || value instanceof URLSearchParams) return { text: String(value) };
  return types.isBoxedPrimitive(value) ? { boxed: inner(value.valueOf()) } : undefined;
}

/** JSON data that is equal for equal values. The order of keys, and of a Map or Set, makes no difference. */
export function toData(value: unknown, onOpaque?: OnOpaque, above: readonly unknown[] = []): unknown {
  const opaque = (kind: string): string => (onOpaque?.(kind), "<opaque>");
  if (value === undefined) return above.length === 0 ? undefined : "<undefined>";
  if (typeof value === "number") return Number.isFinite(value) ? value : `<${value}>`;
  if (typeof value === "bigint") return `<${value}n>`;
  if (typeof value === "symbol") return `<${String(value)}>`;
  if (typeof value === "function") {
    if (above.length === 0) return opaque("a function");
    return isTransparent(value) ? "<function>" : opaque("a function inside its result");
  }
  if (typeof value !== "object" || value === null) return value;
  if (above.includes(value)) return "<circular>";
  if (above.length > DEPTH_LIMIT) throw new RangeError(`a result is nested more than ${DEPTH_LIMIT} deep`);
  const inner = (part: unknown): unknown => toData(part, onOpaque, [...above, value]);
  const content = contentOf(value, inner);
  if (content) return content;
  const kind = opaqueKindOf(value);
  const { getters, hidden } = kind || isRecordOfNode(value) ? { getters: [], hidden: kind } : inheritedBy(value);
  // That is the class's own word on what its data is, unless it cannot reach what is hidden.
  if (
    "toJSON" in value &&
    typeof value.toJSON === "function" &&
    !(hidden && !getters.length && isTransparent(value.toJSON))
  )
    return inner(value.toJSON());
  if (hidden) return opaque(hidden);
  const isList = Array.isArray(value);
  const own = Reflect.ownKeys(value).filter((key) => !isList || !/^(\d+|length)$/.test(String(key)));
  const fields = [...own, ...getters].map((key) => [String(key), inner(fieldOf(value, key))] as const);
  const record = Object.fromEntries(fields.sort(([one], [other]) => (one < other ? -1 : 1)));
  if (types.isMap(value)) return { ...record, map: byText([...value].map(inner)) };
  if (types.isSet(value)) return { ...record, set: byText([...value].map(inner)) };
  if (!isList) return record;
  return fields.length === 0 ? Array.from(value, inner) : { ...record, list: Array.from(value, inner) };
}

export const textOf = (data: unknown): string => JSON.stringify(data) ?? "undefined";

/** Gives a value's data to the engine, and the value back for it. */
export class Values {
  readonly #byText = new Map<string, unknown>();

  #opaques = 0;
  /** Why the results of some actors say less than they seem to, so that no run can pass. */
  readonly doubts = new Set<string>();

  keep(value: unknown, onOpaque?: OnOpaque): unknown {
    return this.#kept(value, toData(value, onOpaque));
  }

  /**
   * For what an actor returns. If that cannot be compared, the search goes on, since it may still find a violation. A
   * `verify` needs no comparing, as long as it gets the very value of each run.
   */
  keepResult(value: unknown, actor: string, hasVerify: boolean): unknown {
    let kind: string | undefined;
    const data = toData(value, (found) => (kind ??= found));
    if (kind !== undefined && hasVerify) return this.#kept(value, `<opaque ${++this.#opaques}>`);
    if (kind !== undefined)
      this.doubts.add(`${actor} returns ${kind}, which cannot be compared: return plain data, or nothing`);
    return this.#kept(value, data);
  }

  #kept(value: unknown, data: unknown): unknown {
    if (!this.#byText.has(textOf(data))) this.#byText.set(textOf(data), copyOf(value));
    return data;
  }

  valueOf(data: unknown): unknown {
    return copyOf(this.#byText.get(textOf(data)));
  }
}
