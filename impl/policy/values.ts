/** JSON values, and the paths that lead to them. */
import { sha256 } from "../durable/names.js";

export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export interface JsonObject {
  readonly [key: string]: Json;
}

/** Picks the element of an array that is an object with these fields, as in `{ "name": "acme" }`. */
export type Selector = Readonly<Record<string, string | number | boolean>>;

/** Keys of objects, and indexes or selectors of arrays. */
export type Path = readonly (string | number | Selector)[];

export const isList = (value: unknown): value is readonly Json[] => Array.isArray(value);

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const fieldOf = (value: Json | undefined, key: string): Json | undefined =>
  isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;

const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** One spelling per value: that of Python's `json.dumps` with sorted keys, which the digests are defined by. */
export function canonical(value: Json): string {
  if (typeof value === "string") return JSON.stringify(value).replace(/[\x7f-\uffff]/g, escaped);
  if (typeof value !== "object" || value === null) return String(value);
  if (!isObject(value)) return `[${value.map(canonical).join(", ")}]`;
  const entries = Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1));
  return `{${entries.map(([key, part]) => `${canonical(key)}: ${canonical(part)}`).join(", ")}}`;
}

export const digestOf = (value: Json): string => sha256(canonical(value));

/** Whether two values have one {@link canonical} spelling. Undefined stands for a key that is absent. */
export function equal(one: Json | undefined, other: Json | undefined): boolean {
  if (one === other || Object.is(one, other)) return true;
  if (isList(one))
    return isList(other) && one.length === other.length && one.every((part, at) => equal(part, other[at]));
  if (!isObject(one) || !isObject(other)) return false;
  return (
    Object.keys(one).every((key) => equal(one[key], fieldOf(other, key))) &&
    Object.keys(other).every((key) => other[key] === undefined || Object.hasOwn(one, key))
  );
}

export const same: (one: Json, other: Json) => boolean = equal;

/** Whether `value` is `part`, perhaps with more keys in its objects. */
export function covers(value: Json | undefined, part: Json): boolean {
  if (!isObject(value) || !isObject(part)) return value !== undefined && same(value, part);
  return Object.entries(part).every(([key, inner]) => covers(fieldOf(value, key), inner));
}

const inOrder = (selector: Selector): [string, Json][] =>
  Object.entries(selector).sort(([one], [other]) => (one < other ? -1 : 1));
const selectorName = (selector: Selector): string => `[${inOrder(selector).map(([key, value]) => `${key}=${value}`)}]`;

export const pathKey = (path: Path): string =>
  JSON.stringify(path.map((step) => (typeof step === "object" ? inOrder(step) : step)));
export const pathName = (path: Path): string =>
  path.map((step, at) => (typeof step === "object" ? selectorName(step) : at === 0 ? step : `.${step}`)).join("");
export const surfaceName = (path: Path): string => `settings:${pathName(path)}`;
/** Every path that leads to `path`, from the root's to its own. */
export const prefixesOf = (path: Path): Path[] => [...path.map((_, length) => path.slice(0, length)), path];

export function groupBy<T>(values: Iterable<T>, keyOf: (value: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const value of values) {
    const key = keyOf(value);
    if (!groups.get(key)?.push(value)) groups.set(key, [value]);
  }
  return groups;
}
