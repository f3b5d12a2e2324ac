/**
 * Makes a model's values comparable by erasing what is unique to one run: labels, actors, counters and times.
 * It knows no model, only that the checker's labels look like `a1` and its actors like `A`.
 */

/** A value's fields by dotted path, each in a word. A field that is null, empty or false has none. */
export type Shape = ReadonlyMap<string, string | undefined>;
type Words = Map<string, string | undefined>;

const LABEL = /(?<![a-z0-9])[a-z]\d(?![a-z0-9])|^[A-Z]$/;
/** Long enough to be a word of the model, such as `corrupt`, and not a start's content, such as `s`. */
const WORD = /^[a-z][a-zA-Z -]{3,23}$/;
const COUNTS = ["one", "two", "three or more"];
/** A field with more numbers than this is a counter or a clock. */
const NUMBER_LIMIT = 3;
const ERASED = "set";

type Leaf = string | number;

/** `words` are final. Other `leaves` can be judged only among all that their field holds. */
function flatten(value: unknown, path: string, words: Words, leaves: Map<string, Leaf>): void {
  if (value === null || value === undefined || value === false) return void words.set(path, undefined);
  words.set(path, value === true ? "yes" : ERASED);
  if (typeof value === "string" || typeof value === "number") leaves.set(path, value);
  if (typeof value !== "object") return;
  const keys = Object.keys(value);
  if (keys.length === 0) words.set(path, undefined);
  else if (Array.isArray(value) || keys.some((key) => LABEL.test(key)))
    words.set(path, COUNTS[Math.min(keys.length, 3) - 1] ?? "");
  else for (const [key, field] of Object.entries(value)) flatten(field, path ? `${path}.${key}` : key, words, leaves);
}

/** The shape of each of `values`, which are JSON texts. */
export function shapesOf(values: Iterable<string>): Map<string, Shape> {
  const held = new Map<string, Set<Leaf>>();
  const flat = [...values].map((json) => {
    const words: Words = new Map();
    const leaves = new Map<string, Leaf>();
    const value: unknown = JSON.parse(json);
    flatten(value, "", words, leaves);
    for (const [path, leaf] of leaves) held.set(path, (held.get(path) ?? new Set()).add(leaf));
    return { json, words, leaves };
  });
  for (const { words, leaves } of flat) {
    for (const [path, leaf] of leaves) {
      const few = (held.get(path)?.size ?? 0) <= NUMBER_LIMIT;
      if (typeof leaf === "string" ? WORD.test(leaf) : few && Math.abs(leaf) < 1000) words.set(path, String(leaf));
    }
  }
  return new Map(flat.map(({ json, words }) => [json, words]));
}

/** The paths of these shapes, as the model lists them. */
export const fieldsOf = (shapes: readonly Shape[]): string[] => [
  ...new Set(shapes.flatMap((shape) => [...shape.keys()])),
];

/** Forgets how long a list is. */
export const uncounted = (word: string | undefined): string | undefined =>
  word !== undefined && COUNTS.includes(word) ? "some" : word;

export const describeField = (path: string, word = "none"): string => (path === "" ? word : `${path}: ${word}`);
