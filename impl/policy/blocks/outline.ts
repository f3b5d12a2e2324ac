/** As much of a text's structure as placing a block takes: what is only quoted, and the sections. */
import type { Span } from "../formats/tree.js";
import type { Dialect, Language } from "./languages.js";

const END = "(?![^])";
const DOUBLE = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"`;
const ONE_LINE = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\n]*'|#.*`;
const TRIPLE = String.raw`(?<sure>(?<fence>"""|''')[^]*?(?:\k<fence>|(?<open>${END})))|${ONE_LINE}`;

/**
 * The group `sure` is text that is certainly quoted, and `open` that it never ends. Quotes of the group `likely` may
 * have been paired wrongly, since no shell is parsed here.
 */
const QUOTED: Partial<Record<Language, string>> = {
  markdown: String.raw`(?<sure>^[ \t]*(?<fence>${"`"}{3,}(?!.*${"`"})|~{3,})[^]*?(?:^[ \t]*\k<fence>[${"`"}~]*[ \t]*$|(?<open>${END})))`,
  sh: String.raw`(?<![^\s;&|(])#.*|\\[^]|<<<|\$'[^'\\]*(?:\\[^][^'\\]*)*'|(?<likely>'[^']*'|${DOUBLE})|(?<sure><<-?[ \t]*["'\\]?(?<fence>[A-Za-z_][\w.-]*)(?![\w.-]|[ \t]*\)\)).*[^]*?(?:^\t*\k<fence>$|(?<open>${END})))`,
  fish: String.raw`(?<!\S)#.*|\\[^]|(?<likely>'[^'\\]*(?:\\[^][^'\\]*)*'|${DOUBLE})`,
  powershell: String.raw`(?<sure>(?:@(?<fence>["'])$[^]*?(?:^\k<fence>@|(?<open>${END})))|<#[^]*?#>)|#.*|(?<likely>'[^']*'|"[^"]*")`,
  javascript: String.raw`//.*|(?<likely>/\*[^]*?(?:\*/|${END})|${"`[^`]*`"})|"[^"\n]*"|'[^'\n]*'`,
  lua: String.raw`(?<likely>\[(?<fence>=*)\[[^]*?(?:\]\k<fence>\]|${END}))`,
  yaml: String.raw`(?<sure>^(?<fence> *)[^#\s].*[|>][+-]?[ \t]*(?:\r?\n(?:\k<fence> .*|[ \t]*$))+)`,
  python: TRIPLE,
  toml: TRIPLE,
};

const HEADERS: Partial<Record<Language, RegExp>> = {
  gitconfig: /^\s*\[.*\]/,
  ini: /^\s*\[.*\]/,
  toml: /^\s*\[(?:[^,\]]|".*")*\]\]?\s*(?:#.*)?$/,
  ssh: /^\s*(?:Host|Match)[\s=]/i,
  yaml: /^[^\s#-]/,
};

export interface Quoted extends Span {
  readonly isSure: boolean;
  /** It runs to the end of the text, and would take in whatever is added there. */
  readonly isOpen: boolean;
}

/** The stretches of several lines that the language takes for text. */
export function quotedIn(text: string, language: Language | undefined): Quoted[] {
  const pattern = language && QUOTED[language];
  const found: Quoted[] = [];
  for (const { 0: match, index, groups = {} } of pattern ? text.matchAll(new RegExp(pattern, "gm")) : []) {
    const isOpen = groups.open !== undefined;
    if (!isOpen && !(groups.sure ?? groups.likely)?.includes("\n")) continue;
    found.push({ start: index, end: index + match.length, isSure: groups.sure !== undefined, isOpen });
  }
  return found;
}

export interface Line extends Span {
  /** Without its line break. */
  readonly text: string;
  /** `text` lines start inside something quoted. */
  readonly kind: "blank" | "comment" | "header" | "statement" | "text";
  /** How many of its characters are the end of that. */
  readonly quoted: number;
}

export function* linesIn(text: string, { language, comment: [opener] }: Dialect): Generator<Line> {
  const quoted = quotedIn(text, language);
  const header = language && HEADERS[language];
  const openers = language === "gitconfig" || language === "ini" ? ["#", ";"] : [opener];
  let next = 0;
  for (const { 0: whole, 1: line = "", index: start } of text.matchAll(/(?!$)([^\r\n]*)(?:\r\n|\n|\r|$)/g)) {
    while ((quoted[next]?.end ?? Infinity) <= start) next++;
    const bare = line.trimStart();
    let kind: Line["kind"] = header?.test(line) ? "header" : "statement";
    if ((quoted[next]?.start ?? Infinity) < start) kind = "text";
    else if (bare === "") kind = "blank";
    else if (openers.some((one) => bare.startsWith(one))) kind = "comment";
    yield {
      start,
      end: start + whole.length,
      text: line,
      kind,
      quoted: kind === "text" ? (quoted[next] as Quoted).end - start : 0,
    };
  }
}

export const hasSections = ({ language }: Dialect): boolean => language !== undefined && language in HEADERS;
export const isCode = ({ kind }: Line): boolean => kind === "statement" || kind === "header";
/** Whether the next line is part of this one. */
export const goesOn = (line: Line | undefined): boolean =>
  line?.kind === "statement" && /(?:\\|&&|\|)$/.test(line.text);

export function findLine(text: string, dialect: Dialect, fits: (line: Line) => boolean): Line | undefined {
  for (const line of linesIn(text, dialect)) if (fits(line)) return line;
  return undefined;
}

/** The header that is in force at the end of `text`. */
export function lastHeader(text: string, dialect: Dialect): string | undefined {
  let header: string | undefined;
  for (const line of linesIn(text, dialect)) if (line.kind === "header") header = line.text;
  return header;
}
