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

/**
 * Fails with `bad-input` at the first part that JSON would drop or alter. An undefined property counts as deleted.
 * Returns how many characters an indent of one would add, so that a caller can refuse a huge text without making it.
 */
export function requireJson(path: string, root: unknown, limit: number): number {
  const keys: (string | number)[] = [];
  let leastLength = 0;
  let indents = 0;
  const refuse = (problem: string): HoldfastError =>
    badInput(`the update of ${path} gave ${problem} at ${JSON.stringify(keys).slice(0, 200)}, which is not JSON`, path);

  function visit(given: unknown, key: string | number): void {
    const value = written(given, key);
    indents += keys.length;
    leastLength += 1 + (typeof value === "string" ? value.length : 0) + (typeof key === "string" ? key.length : 0);
    // One object may stand in many places, so the text can be far larger than the value.
    requireWithin(path, leastLength, limit);
    const isContainer = typeof value === "object" && value !== null;
    const problem = isContainer ? spoiledKind(value) : scalarProblem(value);
    if (problem !== null) throw refuse(problem);
    if (!isContainer) return;
    if (keys.length >= DEPTH_LIMIT) throw refuse(`a cycle, or nesting over ${DEPTH_LIMIT} deep`);
    const isArray = Array.isArray(value);
    for (const inner of isArray ? value.keys() : Object.keys(value)) {
      const part: unknown = (value as Record<string, unknown>)[inner];
      if (part === undefined && !isArray) continue;
      keys.push(inner);
      visit(part, inner);
      keys.pop();
    }
  }

  if (root === undefined) throw badInput(`the update of ${path} returned nothing: return the new value`, path);
  visit(root, "");
  return indents;
}
