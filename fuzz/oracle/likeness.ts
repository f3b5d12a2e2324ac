/**
 * Compares answers that hold the time or a random value, where no serial run can have just the same. The serial run is
 * made twice, at two times and with two seeds, and the words in which those two differ are not compared.
 */
import { shapeOf } from "../scenario/signs.js";
import type { Answered, Contents } from "./answers.js";

/** A date, a number or an id in any common spelling is one word, or else always the same number of them. */
const wordsOf = (text: string): string[] => text.match(/[\s"',:{}[\]\\]|[^\s"',:{}[\]\\]+/g) ?? [];

/** Only the names that are shaped like one of `like`, so that a leftover temporary file is no difference. */
function textOf({ text, files }: Answered, like: Contents | undefined): string {
  if (files === undefined) return text;
  const shapes = new Set([...(like?.keys() ?? [])].map(shapeOf));
  const entries = [...files].map(([name, content]) => [shapeOf(name), content] as const);
  return JSON.stringify(entries.filter(([shape]) => shapes.has(shape)).sort());
}

function without(words: readonly string[], taken: readonly string[]): string[] {
  const counts = new Map<string, number>();
  for (const word of taken) counts.set(word, (counts.get(word) ?? 0) + 1);
  return words.filter((word) => {
    const count = counts.get(word) ?? 0;
    counts.set(word, count - 1);
    return count <= 0;
  });
}

/**
 * `alike`: each word on which `one` and `other` agree is in its place in `given`. `unclear`: those words are all there but
 * in another order, as when they are sorted by a random id, or else there are no such words.
 */
export function compare(given: Answered, one: Answered, other: Answered): "alike" | "unclear" | "different" {
  const [words, first, second] = [given, one, other].map((answered) => wordsOf(textOf(answered, one.files))) as [
    string[],
    string[],
    string[],
  ];
  const varying = without(first, second);
  if (varying.length === 0 || words.length !== first.length) return "different";
  if ((given.failure === undefined) !== (one.failure === undefined)) return "different";
  const stable = without(first, varying);
  if (without(stable, words).length > 0) return "different";
  const isInPlace = first.every((word, at) => word !== second[at] || word === words[at]);
  return isInPlace && stable.some((word) => /\w/.test(word)) ? "alike" : "unclear";
}
