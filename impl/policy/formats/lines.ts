/** Lines of a text, and splices in it. */
import { PARSED_LIMIT_MARKS } from "../../../spec/policy/limits.js";
import { placeOf } from "../../durable/json.js";
import { HoldfastError } from "../../sys/errors.js";
import type { Span } from "./tree.js";

export interface Splice extends Span {
  readonly text: string;
}

/** A text that its format cannot read. The message has the file, the line and the cause. */
export class SyntaxProblem extends Error {
  constructor(path: string, text: string, offset: number, problem: string) {
    super(`${path}, ${placeOf(text, offset)}: ${problem}. Nothing was changed.`);
  }
}

export const tooMany = (path: string, limit: number, parts: string): HoldfastError =>
  new HoldfastError("too-large", `${path} has, or would have, more than ${limit} ${parts}`, { path });

export const tooDense = (path: string): HoldfastError =>
  tooMany(path, PARSED_LIMIT_MARKS, "keys, elements and comments");

/** How often the global `pattern` occurs in `text`, or `limit` if that is fewer. */
export function countIn(text: string, pattern: RegExp, limit: number): number {
  let count = 0;
  while (count < limit && pattern.test(text)) count++;
  return count;
}

export const breaksIn = (text: string, limit = Infinity): number => countIn(text, /\r\n|\n|\r/g, limit);

/** The changes to a tree could not be written without changing something else. */
export class UnsafeEdit extends Error {}

/** The line break that comes last before `at`, or else the first after it: new lines end like their neighbours. */
export function newlineAt(text: string, at: number): string {
  let end = at;
  while (end > 0 && text[end - 1] !== "\n" && text[end - 1] !== "\r") end--;
  return (end > 0 ? /\r?\n$|\r$/.exec(text.slice(Math.max(end - 2, 0), end)) : /\r\n|\n|\r/.exec(text))?.[0] ?? "\n";
}

export const lineStart = (text: string, at: number): number => (at === 0 ? 0 : text.lastIndexOf("\n", at - 1) + 1);

/** Just after the line break that follows `at`. */
export const lineEnd = (text: string, at: number): number => text.indexOf("\n", at) + 1 || text.length;

/** From `at` to the end of its line, without the line break. */
export const restOfLine = (text: string, at: number): string => text.slice(at, lineEnd(text, at)).replace(/\r?\n$/, "");

/** The line break of the line that `at` is in. */
export const newlineOfLine = (text: string, at: number): string => newlineAt(text, lineEnd(text, at));

export const lineNumber = (text: string, at: number): string => placeOf(text, at).replace(/,.*/, "");

/** The part `within` of `text`, with `splices` made. Those that start at one place keep their order. */
export function spliced(
  text: string,
  splices: readonly Splice[],
  within: Span = { start: 0, end: text.length },
): string {
  let result = "";
  let at = within.start;
  for (const splice of splices.toSorted((one, other) => one.start - other.start)) {
    result += text.slice(at, Math.max(at, splice.start)) + splice.text;
    at = Math.max(at, splice.end);
  }
  return result + text.slice(at, Math.max(at, within.end));
}

/** A text as whole lines: `body` has no byte-order mark and ends in a line break. `dress` undoes both. */
export function asLines(text: string): { body: string; newline: string; dress(body: string): string } {
  const mark = text.startsWith("\uFEFF") ? "\uFEFF" : "";
  const bare = text.slice(mark.length);
  const newline = newlineAt(bare, bare.length);
  const unended = bare !== "" && !bare.endsWith("\n");
  return {
    body: unended ? bare + newline : bare,
    newline,
    dress: (body) => mark + (unended ? body.replace(/\r?\n$/, "") : body),
  };
}
