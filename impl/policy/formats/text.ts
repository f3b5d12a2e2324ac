/**
 * Marked blocks in any text file. The tree is an object with one list of lines for each block, under the name in its
 * markers. The text around the blocks is no part of it.
 */
import { basename } from "node:path";
import type { Json } from "../values.js";
import { lineNumber, newlineOf } from "./lines.js";
import { allMembers, isChanged, nodeOf, readMember, valueOf, type Document, type Member, type Node } from "./tree.js";

/** What opens a comment, and what closes it if the end of the line does not. */
export type CommentSyntax = readonly [open: string, close?: string];

const COMMENTS: readonly (readonly [RegExp, CommentSyntax])[] = [
  [/\.(?:md|mdc|markdown|html?|xml|plist)$/, ["<!--", "-->"]],
  [/\.(?:[cm]?[jt]sx?|jsonc?|json5|go|rs|java|kt|swift|c|h|cpp|cs|scss|gradle|kdl)$/, ["//"]],
  [/\.css$/, ["/*", "*/"]],
  [/\.(?:lua|sql|hs)$/, ["--"]],
  [/\.(?:el|lisp|clj|ini)$|^\.emacs$/, [";"]],
  [/\.vim$|^[._]?(?:g|idea)?vimrc$/, ['"']],
  [/\.(?:bat|cmd)$/, ["REM"]],
  [/^\.x(?:resources|defaults)$/, ["!"]],
];

export const commentSyntaxOf = (path: string): CommentSyntax =>
  COMMENTS.find(([pattern]) => pattern.test(basename(path).toLowerCase()))?.[1] ?? ["#"];

/** Any comment syntax will do, and so will the indentation or trailing blanks that a formatter may add. */
const MARKER =
  /^\uFEFF?[ \t]*(?:[^\w\s]\S{0,15}?|rem|dnl)[ \t]*(BEGIN|END)[ \t]+holdfast[ \t]+([^\s:]+:[\w.@%+-]*\w)(?:[ \t]*[^\w\s]{1,8})?[ \t]*$(?:\r\n|\n|\r)?/gim;

/** The name in a block's markers. */
export const blockName = (owner: string, id: string): string =>
  `${owner.replace(/[^\w.@/]|-(?=-)/gu, (odd, at: number) => (odd === "-" && owner[at + 1] !== "-" ? odd : `%${odd.codePointAt(0)?.toString(16)}`))}:${id}`;

export const linesOf = (text: string): string[] =>
  text === "" ? [] : text.replace(/(?:\r\n|\n|\r)$/, "").split(/\r\n|\n|\r/);
export const isMarker = (line: string): boolean => line.search(MARKER) !== -1;

interface Marker {
  readonly opens: boolean;
  readonly name: string;
  readonly start: number;
  readonly end: number;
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

export function parseText(_path: string, given: string, [open, close]: CommentSyntax = ["#"]): Document {
  const mark = given.startsWith("\uFEFF") ? "\uFEFF" : "";
  const text = given.slice(mark.length);
  const newline = newlineOf(text);
  const markers = [...text.matchAll(MARKER)].map(({ 0: line, 1: word = "", 2: name = "", index }) => ({
    ...{ opens: word.toUpperCase() === "BEGIN", name },
    ...{ start: index, end: index + line.length },
  }));
  const places = new Map<string, number[]>();
  for (const [place, { name }] of markers.entries()) if (!places.get(name)?.push(place)) places.set(name, [place]);

  const members = [...places].map(([name, own]): Member => {
    const obstacle = flawOf(text, markers, own);
    if (obstacle) return readMember(name, { kind: "scalar", obstacle }, { obstacle });
    const [begin, end] = own.map((place) => markers[place]) as [Marker, Marker];
    const lines = linesOf(text.slice(begin.end, end.start)).map((line) => readMember(undefined, nodeOf(line)));
    const value: Node = { kind: "array", members: lines, span: { start: begin.end, end: end.start } };
    return readMember(name, value, { span: { start: begin.start, end: end.end } });
  });
  // The ledger remembers that the last line had no break, since a block after it hides that.
  const root = readMember(undefined, {
    kind: "object",
    members,
    layout: /[^\r\n]/.test(text.slice(-1)) ? "" : undefined,
  });
  const joined = (lines: Json): string => (lines as string[]).map((line) => line + newline).join("");
  const marker = (word: string, name = ""): string =>
    [open, word, "holdfast", name, ...(close ? [close] : [])].join(" ");

  /** A block follows one line break of its own. That makes a blank line, or ends a last line that had no break. */
  function write(): string {
    let [result, at] = ["", 0];
    const added = allMembers(root.value).filter(({ read, removed }) => !read && !removed);
    const mayEndOpen = added.length > 0 || root.value.formerLayout !== undefined;
    for (const member of allMembers(root.value).filter(isChanged)) {
      const [span, inner] = [member.span, member.read?.value.span];
      if (!span || !inner) continue;
      result += text.slice(at, member.removed ? span.start : inner.start);
      at = member.removed ? span.end : inner.end;
      const isSetOff = at === text.length ? mayEndOpen : text.startsWith(newline, at);
      if (!member.removed) result += joined(valueOf(member.value));
      else if (result === "") at += text.startsWith(newline, at) ? newline.length : 0;
      else if (result.endsWith(newline)) {
        const rest = result.slice(0, -newline.length);
        if (isSetOff || !/[^\r\n]/.test(rest.slice(-1))) result = rest;
      }
    }
    result += text.slice(at);
    for (const { key, value } of added) {
      result +=
        (result && newline) + joined([marker("BEGIN", key), ...(valueOf(value) as string[]), marker("END", key)]);
    }
    return mark + result;
  }

  return {
    root,
    comments: [],
    cannotHold: (line) =>
      typeof line === "string" && isMarker(line) ? "a line of the block is itself a marker" : undefined,
    spell: ({ value }) => JSON.stringify(valueOf(value)),
    recall: (spelling) => nodeOf(JSON.parse(spelling) as Json),
    write,
  };
}
