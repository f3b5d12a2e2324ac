/** Checks a value before it is written: JSON must keep all of it, and its text must be within the limit. */
import { DEPTH_LIMIT } from "../durable/json.js";
import { requireWithin } from "../durable/read.js";
import { badInput, type HoldfastError } from "../sys/errors.js";

const INVALID_DATE = Symbol();

const tagOf = (value: object): string => ({}).toString.call(value).slice(8, -1);
const withArticle = (name: string): string => `${/^[aeio]/i.test(name) ? "an" : "a"} ${name}`;

/** Names an object that `JSON.stringify` would write as `{}` or otherwise spoil. Null for any other. */
function spoiledKind(value: object): string | null {
  if (typeof (value as { then?: unknown }).then === "function") return "a promise (is an await missing?)";
  const tag = tagOf(value);
  if (tag === "Object" || tag === "Array") return null;
  return tag === "Error" || Symbol.iterator in value || Object.keys(value).length === 0 ? withArticle(tag) : null;
}

/** What `JSON.stringify` writes in the place of `value`. */
function written(value: unknown, key: string | number): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Number || value instanceof String || value instanceof Boolean) return value.valueOf();
  if (!("toJSON" in value) || typeof value.toJSON !== "function") return value;
  const replacement: unknown = value.toJSON(String(key));
  return replacement === null && tagOf(value) === "Date" ? INVALID_DATE : replacement;
}

function scalarProblem(value: unknown): string | null {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return null;
  if (typeof value === "number") return Number.isFinite(value) ? null : String(value);
  return value === undefined ? "undefined" : value === INVALID_DATE ? "an invalid Date" : withArticle(typeof value);
}

/** Lets a caller refuse a huge text without making it. */
export interface Extent {
  /** The text has at least this many characters, without any layout. */
  leastLength: number;
  /** How many an indent of one would add. */
  indents: number;
}

/** Nearly all containers are of these two kinds, which need none of the slow questions. */
function isPlain(value: object): boolean {
  const { toJSON, then } = value as { toJSON?: unknown; then?: unknown };
  if (typeof toJSON === "function" || typeof then === "function") return false;
  return Array.isArray(value) || (Object.getPrototypeOf(value) === Object.prototype && !(Symbol.toStringTag in value));
}

/** Fails with `bad-input` at the first part that JSON would drop or alter. An undefined property counts as deleted. */
export function requireJson(path: string, root: unknown, limit: number): Extent {
  const keys: (string | number)[] = [];
  const extent = { leastLength: 0, indents: 0 };
  function refuse(problem: string, depth: number): HoldfastError {
    const place = JSON.stringify(keys.slice(0, depth)).slice(0, 200);
    return badInput(`the update of ${path} gave ${problem} at ${place}, which is not JSON`, path);
  }

  function visit(given: unknown, key: string | number, depth: number): void {
    const isUsual = typeof given === "object" && given !== null && isPlain(given);
    const value = isUsual ? given : written(given, key);
    extent.indents += depth;
    extent.leastLength +=
      1 + (typeof value === "string" ? value.length : 0) + (typeof key === "string" ? key.length : 0);
    // One object may stand in many places, so the text can be far larger than the value.
    if (extent.leastLength > limit) requireWithin(path, extent.leastLength, limit);
    const isContainer = typeof value === "object" && value !== null;
    const problem = isUsual ? null : isContainer ? spoiledKind(value) : scalarProblem(value);
    if (problem !== null) throw refuse(problem, depth);
    if (!isContainer) return;
    if (depth >= DEPTH_LIMIT) throw refuse(`a cycle, or nesting over ${DEPTH_LIMIT} deep`, depth);
    if (Array.isArray(value)) {
      for (let index = 0; index < value.length; index++) visit(value[index], (keys[depth] = index), depth + 1);
      return;
    }
    for (const name of Object.keys(value)) {
      const part: unknown = (value as Record<string, unknown>)[name];
      if (part !== undefined) visit(part, (keys[depth] = name), depth + 1);
    }
  }

  if (root === undefined) throw badInput(`the update of ${path} returned nothing: return the new value`, path);
  visit(root, "", 0);
  return extent;
}
