/** A unified diff for people to read: only our own words are shown, and a very long line is cut down to its change. */
import { structuredPatch } from "diff";
import { DIFF_LIMIT } from "../../spec/policy/limits.js";
import { breaksIn } from "./formats/lines.js";
import { oneLine } from "./notices.js";

const CONTEXT = 2;
/** Past this many edits the search stops, and all between the first and the last is shown as replaced. */
const EDIT_LIMIT = 2000;
const LINE_LIMIT = 4000;

const linesOf = (text: string | null): string[] => (text ? text.replace(/\r?\n$|\r$/, "").split(/\r\n|\n|\r/) : []);

function commonLength(one: ArrayLike<string>, other: ArrayLike<string>): number {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}

/** Cuts the long lines of a hunk, such as those of a minified file, to what surrounds their first difference. */
function clipped(lines: readonly string[]): string[] {
  const longOf = (sign: string): string =>
    lines.find((line) => line[0] === sign && line.length > LINE_LIMIT)?.slice(1) ?? "";
  const change = Math.max(commonLength(longOf("-"), longOf("+")) - 200, 0);
  return lines.map((line) => {
    if (line.length <= LINE_LIMIT) return line;
    const start = 1 + (line[0] === " " ? 0 : change);
    return `${line[0]}${start > 1 ? "…" : ""}${line.slice(start, start + LINE_LIMIT)}${start + LINE_LIMIT < line.length ? "…" : ""}`;
  });
}

/** How many characters of whole lines two texts share at their start and at their end, less the context. */
function marginsOf(one: string, other: string): [start: number, end: number] {
  let [start, end] = [commonLength(one, other), 0];
  const room = Math.min(one.length, other.length) - start;
  while (end < room && one.at(-1 - end) === other.at(-1 - end)) end++;
  for (let lines = 0; lines <= CONTEXT; lines++) {
    start = start < 2 ? 0 : one.lastIndexOf("\n", start - 2) + 1;
    end = one.length - (one.indexOf("\n", one.length - end) + 1 || one.length);
  }
  return [start, end];
}

/** Null stands for no file. */
export function unifiedDiff(
  file: string,
  before: string | null,
  after: string | null,
  mask: (line: string) => string,
): string {
  const path = oneLine(file);
  const title = `--- ${before === null ? "/dev/null" : path}\n+++ ${after === null ? "/dev/null" : path}\n`;
  // Only the middle of a large file is compared.
  const [first, last] = marginsOf(before ?? "", after ?? "");
  const head = breaksIn(before?.slice(0, first) ?? "");
  const [old = "", next = ""] = [before, after].map((text) => text?.slice(first, text.length - last));
  if (Math.max(old.length, next.length) > DIFF_LIMIT) return `${title}@@ from line ${head + 1}, too long to show @@\n`;
  const [from, to] = [linesOf(old), linesOf(next)];
  const textOf = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join("");
  const patch = structuredPatch("", "", textOf(from), textOf(to), "", "", {
    context: CONTEXT,
    maxEditLength: EDIT_LIMIT,
  });
  const whole = (): string[] => [...from.map((line) => `-${line}`), ...to.map((line) => `+${line}`)];
  const hunks = patch?.hunks ?? [
    { oldStart: 1, oldLines: from.length, newStart: 1, newLines: to.length, lines: whole() },
  ];
  const range = (start: number, count: number): string => `${head + start - (count === 0 ? 1 : 0)},${count}`;
  const body = hunks.map(({ oldStart, oldLines, newStart, newLines, lines }) => {
    const shown = clipped(lines.map((line) => line.charAt(0) + mask(line.slice(1))));
    return `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${textOf(shown)}`;
  });
  return title + body.join("");
}
