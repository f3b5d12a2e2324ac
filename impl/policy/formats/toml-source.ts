/** Gets a TOML text through its parser within our limits, and describes what comes out. */
import { PARSED_LIMIT_MARKS } from "../../../spec/policy/limits.js";
import { tomlLibrary } from "./libraries.js";
import { SyntaxProblem, tooDense } from "./lines.js";

// The parser's own declarations import ESLint's, which a project with a vendored copy need not have.
interface Ranged {
  range: [start: number, end: number];
}
export type TomlKey = Ranged & ({ type: "TOMLBare"; name: string } | { type: "TOMLQuoted"; value: string });
export type TomlScalar = Ranged & { type: "TOMLValue"; kind: string; value: unknown };
export type TomlValue =
  | TomlScalar
  | (Ranged & ({ type: "TOMLArray"; elements: TomlValue[] } | { type: "TOMLInlineTable"; body: TomlPair[] }));
export type TomlPair = Ranged & { type: "TOMLKeyValue"; key: Ranged & { keys: TomlKey[] }; value: TomlValue };
export type TomlSection = Ranged & { type: "TOMLTable"; kind: string; key: TomlPair["key"]; body: TomlPair[] };

export interface TomlProgram {
  body: [Ranged & { body: (TomlPair | TomlSection)[] }];
  comments: Ranged[];
}

interface TomlLibrary {
  parseTOML(text: string, options: { tomlVersion: "1.1" }): TomlProgram;
  ParseError: new () => Error & { index: number };
}

/** The parser passes a string's characters as arguments, and runs out of stack at about four times as many. */
const LONG = 16_384;
const STRING_OR_MARK =
  /#.*|"""(?:[^"\\]+|\\[^]|"(?!""))*(?:"{3,5})?|'''[^]*?(?:'{3,5}|$)|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|'[^'\n]*'?|[,=.[{]/g;
/** A part of a string that can be read on its own: it cuts no escape, no line break and no run of quotes. */
const PIECE = /(?:\\[ \t]*\r?\n\s*|\\[uUx][\da-fA-F]{0,8}|\\[^]|\r\n|"+|'+|[^]){1,4096}/gu;

function programOf(path: string, text: string, source: string, offset = 0): TomlProgram {
  const { parseTOML, ParseError } = tomlLibrary() as TomlLibrary;
  try {
    // What 1.1 adds is read, and never written.
    return parseTOML(source, { tomlVersion: "1.1" });
  } catch (error) {
    if (error instanceof RangeError)
      throw new SyntaxProblem(path, text, 0, "it is nested too deep, or a number is too long");
    if (!(error instanceof ParseError)) throw error;
    throw new SyntaxProblem(path, text, offset + error.index, `not valid TOML (${error.message})`);
  }
}

function longString(path: string, text: string, spelling: string, start: number): string {
  const [quote = ""] = /^(?:"""|'''|["'])/.exec(spelling) ?? [];
  if (!spelling.endsWith(quote))
    throw new SyntaxProblem(path, text, start, "not valid TOML (a string is never closed)");
  const body = spelling.slice(quote.length, -quote.length);
  const pieces = [...body.matchAll(PIECE)].map(({ 0: piece, index }) => {
    // A letter at each end keeps the rules for a string's own ends from applying there.
    const lead = index === 0 ? "" : "x";
    const {
      body: [top],
    } = programOf(path, text, `k=${quote}${lead}${piece}x${quote}`, start + index - 2 - lead.length);
    return (((top.body[0] as TomlPair).value as TomlScalar).value as string).slice(lead.length, -1);
  });
  return pieces.join("");
}

/** Any part of the parser's tree. */
type Part = Ranged & Partial<Record<"key" | "value" | "keys" | "elements" | "body", unknown>>;

const isPart = (value: unknown): value is Part => typeof value === "object" && value !== null && "range" in value;

/** Puts each of `strings` back where a blank one stands for it. */
function restore(node: Part, strings: ReadonlyMap<number, { value: string; end: number }>): void {
  const children = [node.key, node.value, node.keys, node.elements, node.body].flat().filter(isPart);
  for (const child of children) restore(child, strings);
  const long = children.length === 0 ? strings.get(node.range[0]) : undefined;
  if (long) node.value = long.value;
  node.range = [node.range[0], Math.max(node.range[1], long?.end ?? 0, children.at(-1)?.range[1] ?? 0)];
}

export function readToml(path: string, text: string): TomlProgram {
  const long: RegExpExecArray[] = [];
  let marks = 0;
  for (const match of text.matchAll(STRING_OR_MARK)) {
    const isString = /^["']/.test(match[0]);
    if (!isString && ++marks > PARSED_LIMIT_MARKS) throw tooDense(path);
    if (isString && match[0].length > LONG) long.push(match);
  }
  const strings = new Map<number, { value: string; end: number }>();
  let [source, at] = ["", 0];
  for (const { 0: spelling, index } of long) {
    // Each stands under another text, since two keys must not become one.
    source += text.slice(at, index) + `"\\u0000${index}"`.padEnd(spelling.length);
    at = index + spelling.length;
    strings.set(index, { value: longString(path, text, spelling, index), end: at });
  }
  const program = programOf(path, text, source + text.slice(at));
  if (strings.size > 0) restore(program.body[0], strings);
  return program;
}
