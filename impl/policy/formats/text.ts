/**
 * Marked blocks in any text file. The tree is an object with one list of lines for each block, under the name in its
 * markers. The text around the blocks is no part of it, and keeps its meaning.
 */
import { PART_LIMIT } from "../../../spec/policy/limits.js";
import { frameFor, isFramed, unframed } from "../blocks/frame.js";
import type { Dialect } from "../blocks/languages.js";
import { blocksIn, isMarker, type Marked } from "../blocks/markers.js";
import { findLine, hasSections, isCode, lastHeader } from "../blocks/outline.js";
import { faultAt, placeFor, type Surrounding } from "../blocks/placement.js";
import type { Place } from "../schema.js";
import type { Json } from "../values.js";
import { breaksIn, countIn, lineNumber, newlineAt, SyntaxProblem, tooMany, UnsafeEdit } from "./lines.js";
import { allMembers, isChanged, nodeOf, readMember, valueOf } from "./tree.js";
import type { Document, Member, Node, Span } from "./tree.js";

const LAST_BREAK = /(?:\r\n|\n|\r)$/;
const BOM = "\uFEFF";

export const linesOf = (text: string): string[] =>
  text === "" ? [] : text.replace(LAST_BREAK, "").split(/\r\n|\n|\r/);
const joined = (lines: Json, newline: string): string => (lines as string[]).map((line) => line + newline).join("");
const isAscii = (text: string): boolean => !/[^\0-\x7f]/.test(text);
const spansOf = (blocks: readonly Marked[]): Span[] => blocks.flatMap((one) => ("whole" in one ? [one.whole] : []));

function framed(lines: readonly string[], dialect: Dialect): string[] {
  const [before, after] = frameFor(lines, dialect);
  return [...before, ...lines, ...after];
}

function memberFor(block: Marked, around: Surrounding): Member {
  if ("flaw" in block)
    return readMember(block.name, { kind: "scalar", obstacle: block.flaw }, { obstacle: block.flaw });
  const { whole, inner } = block;
  const all = linesOf(around.text.slice(inner.start, inner.end));
  const lines = isFramed(around.dialect) ? unframed(all) : all;
  const members = lines.map((line) => readMember(undefined, nodeOf(line)));
  const value: Node = { kind: "array", members, span: inner };
  function misplacement(): ReturnType<NonNullable<Member["misplacement"]>> {
    const problem = faultAt(around, whole.start, whole.end);
    // With its frame it was placed well, so the operator has moved it.
    return problem === undefined ? undefined : { problem, mayMove: isFramed(around.dialect) && lines === all };
  }
  return readMember(block.name, value, { span: whole, misplacement });
}

class Writer {
  readonly #path: string;
  readonly #text: string;
  readonly #dialect: Dialect;
  readonly #root: Node;

  constructor(path: string, text: string, dialect: Dialect, root: Node) {
    this.#path = path;
    this.#text = text;
    this.#dialect = dialect;
    this.#root = root;
  }

  /** The header that the keys after a block need again, once the text up to its end has become `result`. */
  #headerAfter({ span, key, removed }: Member, result: string): string {
    const [text, dialect, { start, end }] = [this.#text, this.#dialect, span as Span];
    const next = hasSections(dialect)
      ? findLine(text, dialect, (line) => line.start >= end && isCode(line))
      : undefined;
    const isLeaving = (one: Member): boolean =>
      !!one.removed && !!one.span && !!next && one.span.start <= next.start && next.start < one.span.end;
    if (next?.kind !== "statement" || allMembers(this.#root).some(isLeaving)) return "";
    const header = lastHeader(text.slice(0, end), dialect);
    const isElement = removed && header?.startsWith("[[") && text.slice(start, end).includes(header);
    if (header === lastHeader(result, dialect) && !isElement) return "";
    if (header !== undefined) return header + newlineAt(text, end);
    const problem = `the key on ${lineNumber(text, next.start)} would move into a section of the block ${key}`;
    throw new UnsafeEdit(`${this.#path}: ${problem}. Move the key above the block`);
  }

  /** A block follows one line break of its own. That makes a blank line, or ends a last line that had no break. */
  edited(mayEndOpen: boolean): string {
    const text = this.#text;
    let [result, at] = ["", 0];
    for (const member of allMembers(this.#root).filter(isChanged)) {
      const [span, inner] = [member.span, member.read?.value.span];
      if (!span || !inner) continue;
      result += text.slice(at, member.removed ? span.start : inner.start);
      at = span.end;
      if (!member.removed)
        result +=
          joined(framed(valueOf(member.value) as string[], this.#dialect), newlineAt(text, inner.start)) +
          text.slice(inner.end, span.end);
      const header = this.#headerAfter(member, result);
      const following = /^(?:\r\n|\n|\r)/.exec(text.slice(at, at + 2))?.[0] ?? "";
      if (header !== "" || !member.removed) result += header;
      else if (result === "") at += following.length;
      else {
        const rest = result.replace(LAST_BREAK, "");
        if ((at === text.length ? mayEndOpen : following !== "") || !/[^\r\n]/.test(rest.slice(-1))) result = rest;
      }
    }
    return result + text.slice(at);
  }

  added(text: string, { key = "", value }: Member, place: Place | undefined): string {
    const dialect = this.#dialect;
    const lines = framed(valueOf(value) as string[], dialect);
    const at = placeFor({ text, dialect, blocks: spansOf(blocksIn(text, dialect)) }, joined(lines, "\n"), place);
    if (typeof at === "string") throw new UnsafeEdit(`${this.#path} has no place for the block ${key}: ${at}`);
    const [open, ...close] = dialect.comment;
    const marker = (word: string): string => [open, word, "holdfast", key, ...close].join(" ");
    const newline = newlineAt(text, at);
    const block = joined([marker("BEGIN"), ...lines, marker("END")], newline);
    return at === 0 ? block + (text && newline + text) : text.slice(0, at) + newline + block + text.slice(at);
  }
}

/** `places` are by the names of the blocks. */
export function parseText(
  path: string,
  given: string,
  dialect: Dialect,
  places: Readonly<Record<string, Place | undefined>> = {},
): Document {
  if (given.includes("\0"))
    throw new SyntaxProblem(
      path,
      given,
      given.indexOf("\0"),
      "it has a NUL, as UTF-16 and programs do: save it as UTF-8",
    );
  if (breaksIn(given, PART_LIMIT + 1) > PART_LIMIT) throw tooMany(path, PART_LIMIT, "lines");
  // Each escape in a quoted text takes a place on the stack of the pattern that finds its end.
  if (countIn(given, /\\/g, PART_LIMIT + 1) > PART_LIMIT) throw tooMany(path, PART_LIMIT, "backslashes");
  const hasMark = given.startsWith(BOM);
  const text = given.slice(Number(hasMark));
  const blocks = blocksIn(text, dialect);
  const around = { text, dialect, blocks: spansOf(blocks) };
  // Windows PowerShell reads a file with no byte-order mark in the system's code page.
  const needsMark = dialect.language === "powershell" && !text.startsWith("#!") && isAscii(given);
  const isOpen = /[^\r\n]/.test(text.slice(-1));
  // The ledger remembers what a block hides: that the last line had no break, and that the file had no mark.
  const unmarked = isOpen ? "unmarked, open" : blocks.length === 0 ? "unmarked" : undefined;
  const layout = needsMark ? unmarked : isOpen ? "" : undefined;
  const root = readMember(undefined, { kind: "object", members: blocks.map((one) => memberFor(one, around)), layout });

  function write(): string {
    const { formerLayout } = root.value;
    const writer = new Writer(path, text, dialect, root.value);
    const added = allMembers(root.value).filter(({ read, removed }) => !read && !removed);
    let result = writer.edited(added.length > 0 || (formerLayout !== undefined && formerLayout !== "unmarked"));
    for (const member of added) result = writer.added(result, member, places[member.key ?? ""]);
    if (result !== text && /^# SIG # Begin signature block/m.test(text))
      throw new UnsafeEdit(
        `${path} is signed, and a change would break that: take the signature off, and sign it again afterwards`,
      );
    const mayGo = needsMark || formerLayout?.startsWith("unmarked");
    return (mayGo ? (hasMark || needsMark) && !isAscii(result) : hasMark) ? BOM + result : result;
  }

  return {
    root,
    comments: [],
    cannotHold(line) {
      if (typeof line !== "string") return undefined;
      return isMarker(line)
        ? "a line of the block is itself a marker"
        : line.includes("\0")
          ? "text cannot hold a NUL"
          : undefined;
    },
    spell: ({ value }) => JSON.stringify(valueOf(value)),
    recall: (spelling) => nodeOf(JSON.parse(spelling) as Json),
    write,
  };
}
