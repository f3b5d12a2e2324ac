/** Finds the blocks of a text by their markers. Text that only quotes a marker is the operator's. */
import { lineNumber } from "../formats/lines.js";
import type { Span } from "../formats/tree.js";
import { groupBy } from "../values.js";
import type { Dialect } from "./languages.js";
import { quotedIn } from "./outline.js";

/** Any comment syntax will do, and so will the indentation or trailing blanks that a formatter may add. */
const MARKER =
  /^\uFEFF?([ \t]*)([^\w\s]\S{0,15}?|rem|dnl)[ \t]*(BEGIN|END)[ \t]+holdfast[ \t]+([^\s:]+:[\w.@%+-]*\w)(?:[ \t]*[^\w\s]{1,8})?[ \t]*$(?:\r\n|\n|\r)?/gim;

/** The name in a block's markers. */
export const blockName = (owner: string, id: string): string =>
  `${owner.replace(/[^\w.@/]|-(?=-)/gu, (odd, at: number) => (odd === "-" && owner[at + 1] !== "-" ? odd : `%${odd.codePointAt(0)?.toString(16)}`))}:${id}`;

export const isMarker = (line: string): boolean => line.search(MARKER) !== -1;

interface Marker extends Span {
  readonly opens: boolean;
  readonly name: string;
}

function isComment(indent: string, opener: string, { language, comment: [own] }: Dialect): boolean {
  if (opener === own && language !== "markdown") return true;
  // There, four blanks make a line code, and most signs make it prose.
  if (language === "markdown") return !/\t| {4}/.test(indent) && (opener === own || opener === "<!--");
  return !/^["'`>]/.test(opener);
}

function markersIn(text: string, dialect: Dialect): Marker[] {
  const all: Marker[] = [];
  for (const { 0: line, 1: indent = "", 2: opener = "", 3: word = "", 4: name = "", index } of text.matchAll(MARKER)) {
    if (isComment(indent, opener, dialect))
      all.push({ opens: word.toUpperCase() === "BEGIN", name, start: index, end: index + line.length });
  }
  const quoted = new Set<Marker>();
  let next = 0;
  for (const { start, end, isSure, isOpen } of all.length > 0 ? quotedIn(text, dialect.language) : []) {
    while ((all[next]?.start ?? Infinity) <= start) next++;
    const from = next;
    while ((all[next]?.start ?? Infinity) < end) next++;
    // A quote that is never closed, or that cuts a block in two, is a slip and no quotation.
    const isWhole = all[from]?.opens === true && all[next - 1]?.opens === false;
    if (!isOpen && (isSure || isWhole)) for (const marker of all.slice(from, next)) quoted.add(marker);
  }
  return all.filter((marker) => !quoted.has(marker));
}

/** Why the markers of one block, at these places among `all`, do not enclose it. */
function flawOf(text: string, all: readonly Marker[], places: readonly number[]): string | undefined {
  const own = places.map((place) => all[place] as Marker);
  const line = ({ start }: Marker): string => lineNumber(text, start);
  const [begins, ends] = [own.filter(({ opens }) => opens), own.filter(({ opens }) => !opens)];
  const [first, twin] = begins.length > 1 ? begins : ends;
  if (first && twin)
    return `its ${twin.opens ? "BEGIN" : "END"} marker on ${line(first)} is doubled on ${line(twin)}: keep one block`;
  const [begin, end] = [begins[0], ends[0]];
  if (!begin) return `its END marker on ${line(end as Marker)} has no BEGIN marker: put that back, or delete the block`;
  if (!end) return `its BEGIN marker on ${line(begin)} has no END marker: put that back, or delete the block`;
  if (end.start < begin.start) return `its END marker on ${line(end)} comes before its BEGIN marker on ${line(begin)}`;
  const inside = all[(places[0] as number) + 1] as Marker;
  return inside === end
    ? undefined
    : `a marker of another block stands inside it, on ${line(inside)}: move that block out`;
}

/** A block with its markers and without them, or why its markers are of no use. */
export type Marked = { readonly name: string } & (
  { readonly whole: Span; readonly inner: Span } | { readonly flaw: string }
);

export function blocksIn(text: string, dialect: Dialect): Marked[] {
  const markers = markersIn(text, dialect);
  return [...groupBy(markers.keys(), (place) => (markers[place] as Marker).name)].map(([name, own]) => {
    const flaw = flawOf(text, markers, own);
    if (flaw) return { name, flaw };
    const [begin, end] = own.map((place) => markers[place]) as [Marker, Marker];
    return { name, whole: { start: begin.start, end: end.end }, inner: { start: begin.end, end: end.start } };
  });
}
