/** Text as the original counts it: in code points, and with Python's whitespace, which is not JavaScript's. */
import { HoldfastError } from "../sys/errors.js";

export const CODE_POINTS_PER_TOKEN = 4;

// eslint-disable-next-line no-control-regex -- the four separators are whitespace to Python
const SPACE = /[\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]/;
const FENCE = /^ {0,3}(`{3,}|~{3,})/;

export const isSpaceAt = (text: string, index: number): boolean => SPACE.test(text.charAt(index));

/** Null and undefined count as empty. */
export function textOf(given: unknown): string {
  const text = given ?? "";
  if (typeof text !== "string") throw new HoldfastError("bad-input", "the content must be text");
  return text;
}

/** By index, since a pattern anchored at the end takes quadratic time on long runs of spaces. */
export function trim(text: string): string {
  let start = 0;
  let end = text.length;
  while (isSpaceAt(text, start)) start++;
  while (end > start && isSpaceAt(text, end - 1)) end--;
  return text.slice(start, end);
}

const widthAt = (text: string, index: number): number => ((text.codePointAt(index) ?? 0) > 0xffff ? 2 : 1);

/**
 * A quarter of the number of code points, rounded up.
 *
 * @throws {@link HoldfastError}
 * - `bad-input` if it is given something other than text.
 * @example
 * ```ts
 * estimateTokens("Ship it."); // 2
 * ```
 * @see [The manual](../../docs/briefing.md#the-library) and [the specification](../../docs/spec/briefing.md)
 */
export function estimateTokens(text: string): number {
  const checked = textOf(text);
  let count = 0;
  for (let index = 0; index < checked.length; index += widthAt(checked, index)) count++;
  return Math.ceil(count / CODE_POINTS_PER_TOKEN);
}

/** As much of the start of `text` as `budget` tokens hold. */
export function headOf(text: string, budget: number): string {
  let end = 0;
  for (let left = budget * CODE_POINTS_PER_TOKEN; left > 0 && end < text.length; left--) end += widthAt(text, end);
  return text.slice(0, end);
}

export interface Line {
  readonly text: string;
  readonly start: number;
  /** Whether it is part of a code block, fences included. */
  readonly isCode: boolean;
  /** The fence that is still open after this line. */
  readonly openFence: string | null;
}

function fenceAfter(line: string, open: string | null): string | null {
  const [indented, fence] = FENCE.exec(line) ?? [];
  if (indented === undefined || fence === undefined) return open;
  const rest = line.slice(indented.length);
  if (open !== null) return fence.startsWith(open) && trim(rest) === "" ? null : open;
  // With more backticks on the line, it is inline code.
  return fence.startsWith("`") && rest.includes("`") ? null : fence;
}

/** The lines of a Markdown text, with code fences as CommonMark has them. */
export function* linesOf(markdown: string): Generator<Line> {
  let openFence: string | null = null;
  for (let start = 0; start <= markdown.length;) {
    const newline = markdown.indexOf("\n", start);
    const text = markdown.slice(start, newline === -1 ? undefined : newline);
    const wasOpen = openFence !== null;
    openFence = fenceAfter(text, openFence);
    yield { text, start, isCode: wasOpen || openFence !== null, openFence };
    start += text.length + 1;
  }
}

export const isHeading = ({ text, isCode }: Line): boolean => !isCode && text.startsWith("#");
