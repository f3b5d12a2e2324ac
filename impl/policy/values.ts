/** JSON values, and the paths that lead to them. */
import { sha256 } from "../files/names.js";

export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export interface JsonObject {
  readonly [key: string]: Json;
}

/** Keys of objects, and indexes of arrays. */
export type Path = readonly (string | number)[];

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
export const same = (one: Json, other: Json): boolean => canonical(one) === canonical(other);

/** Whether `value` is `part`, perhaps with more keys in its objects. */
export function covers(value: Json | undefined, part: Json): boolean {
  if (!isObject(value) || !isObject(part)) return value !== undefined && same(value, part);
  return Object.entries(part).every(([key, inner]) => covers(fieldOf(value, key), inner));
}

export const pathKey = (path: Path): string => JSON.stringify(path);
export const pathName = (path: Path): string => path.join(".");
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
