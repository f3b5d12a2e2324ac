/** Finds the place where a new block runs and changes the meaning of no other line, or says why there is none. */
import { lineNumber } from "../formats/lines.js";
import type { Span } from "../formats/tree.js";
import type { Place } from "../schema.js";
import type { Dialect, Language } from "./languages.js";
import { findLine, goesOn, hasSections, isCode, lastHeader, linesIn, quotedIn, type Line } from "./outline.js";
import { stopIn } from "./stops.js";

/** The lines that must stay first in a file, or that set it up for all that follows. */
const PRELUDES: Partial<Record<Language, RegExp>> = {
  sh: /^set\s+[-+][\w\s+-]*$|^\.\s.*\/husky\.sh"?\s*$/,
  powershell: /^using\s/i,
  cmd: /^@echo off|^setlocal/i,
  javascript: /^["']use strict/,
  python: /^from __future__ |^"""|^'''/,
  yaml: /^---\s*$|^%/,
  xml: /^<[?!](?!--)/,
};

export interface Surrounding {
  readonly text: string;
  readonly dialect: Dialect;
  /** The blocks that it has, with their markers. */
  readonly blocks: readonly Span[];
}

const isIn = (blocks: readonly Span[], at: number): boolean => blocks.some(({ start, end }) => start <= at && at < end);

function startOf({ text, dialect, blocks }: Surrounding): number {
  const { language } = dialect;
  if (language === "markdown") return /^---\r?\n[^]*?\n---[ \t]*(?:\r?\n|$)/.exec(text)?.[0].length ?? 0;
  const prelude = language && PRELUDES[language];
  let [at, isAttached] = [0, text.startsWith("#!")];
  for (const line of linesIn(text, dialect)) {
    if (isIn(blocks, line.start)) break;
    isAttached &&= line.kind !== "blank";
    if (line.kind === "text" || prelude?.test(line.text) || (isAttached && (line.start === 0 || !isCode(line))))
      at = line.end;
    else if (isCode(line)) break;
  }
  return at;
}

/** Before `line`, the comments that introduce it, and any block that it is in. */
function before({ text, dialect, blocks }: Surrounding, line: Line): number {
  let at = 0;
  for (const one of linesIn(text.slice(0, line.start), dialect))
    if (one.kind !== "comment" || isIn(blocks, one.start) || one.text.startsWith("#!")) at = one.end;
  return blocks.find(({ start, end }) => start < line.start && line.start < end)?.start ?? at;
}

/** The block has keys before any header of its own. */
const opensWithKeys = (block: string, dialect: Dialect): boolean =>
  hasSections(dialect) && findLine(block, dialect, isCode)?.kind === "statement";

function offsetOf(around: Surrounding, block: string, place: Place | undefined): number | string {
  const { text, dialect, blocks } = around;
  if (typeof place === "object" && findLine(text, dialect, (line) => isCode(line) && !isIn(blocks, line.start))) {
    const anchor = ("before" in place ? place.before : place.after).trim();
    const fits = (line: Line): boolean =>
      line.kind !== "text" && !isIn(blocks, line.start) && line.text.trimStart().startsWith(anchor);
    const line = findLine(text, dialect, fits);
    return line?.["before" in place ? "start" : "end"] ?? `no line starts with ${JSON.stringify(anchor)}`;
  }
  if (place === "start" || (place === undefined && dialect.isScript && dialect.language === "sh"))
    return startOf(around);
  const isTopLevel = place === undefined && dialect.language !== "yaml" && opensWithKeys(block, dialect);
  const next = isTopLevel ? findLine(text, dialect, ({ kind }) => kind === "header") : stopIn(text, dialect)?.from;
  return next ? before(around, next) : text.length;
}

/** The last command of a script decides its status, unless an earlier failure ends it. */
function hidesStatus({ text, dialect, blocks }: Surrounding, at: number): boolean {
  if (dialect.language !== "sh") return false;
  const head = text.slice(0, at);
  const next = findLine(text, dialect, (line) => line.start >= at && isCode(line));
  if (!findLine(head, dialect, (line) => isCode(line) && !isIn(blocks, line.start) && !PRELUDES.sh?.test(line.text)))
    return false;
  if (next && !isIn(blocks, next.start) && next.text.includes("$?")) return true;
  const isLast = !next || /^\s*exit\s*$/.test(next.text);
  return dialect.isScript && isLast && !/^(?:#!\S+|set)\s+-[a-z]*e|^set -o errexit/m.test(head);
}

/** Why a block that stands at `at` does not run, or changes what the script does. */
export function faultAt(around: Surrounding, at: number, end = at): string | undefined {
  const { text, dialect } = around;
  const stop = stopIn(text.slice(0, at), dialect);
  if (stop) return `it would never run, since the file stops on ${lineNumber(text, stop.line.start)}`;
  const rest = {
    ...around,
    text: text.slice(0, at) + text.slice(end),
    blocks: around.blocks.filter((one) => one.end <= at),
  };
  return hidesStatus(rest, at) ? "it would hide the exit status of the command before it" : undefined;
}

function problemAt(around: Surrounding, at: number, block: string, place: Place | undefined): string | undefined {
  const { text, dialect, blocks } = around;
  const { language } = dialect;
  const quoted = quotedIn(text, language).find((one) => one.isSure && one.start < at && (at < one.end || one.isOpen));
  if (quoted) return `it would be part of the quoted text that starts on ${lineNumber(text, quoted.start)}`;
  if (quotedIn(block, language).some(({ isOpen }) => isOpen)) return "it opens a quoted text, and does not close it";
  const previous = findLine(text, dialect, ({ end }) => end === at);
  if (
    language !== "markdown" &&
    language !== "plain" &&
    goesOn(previous) &&
    (language === "sh" || previous?.text.endsWith("\\"))
  )
    return `it would continue the unfinished ${lineNumber(text, previous?.start ?? 0)}`;
  const next = findLine(text, dialect, (line) => line.start >= at && isCode(line));
  if (next && stopIn(block, dialect)) return `it ends the script, so ${lineNumber(text, next.start)} would never run`;
  if (next && language === "powershell" && /^\s*(?:param\b|\[CmdletBinding)/i.test(next.text))
    return "param must stay first";
  if (hasSections(dialect) && next?.kind === "statement" && lastHeader(block, dialect) !== undefined)
    return `the key on ${lineNumber(text, next.start)} would move into its section`;
  if (place === undefined && language === "gitconfig" && opensWithKeys(block, dialect))
    return 'its first key is in no section: start it with a header, or give it a "place"';
  if (
    place === undefined &&
    language === "xml" &&
    findLine(text, dialect, (line) => /^\s*<\/(?:html|plist)>|^<\?xml/.test(line.text) && !isIn(blocks, line.start))
  )
    return 'it would stand outside the root element: give it a "place"';
  return faultAt(around, at);
}

/** The offset of a line's start, or why `block` can stand nowhere. */
export function placeFor(around: Surrounding, block: string, place: Place | undefined): number | string {
  const at = offsetOf(around, block, place);
  return typeof at === "string" ? at : (problemAt(around, at, block, place) ?? at);
}
