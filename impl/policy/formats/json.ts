/** JSON, with the comments and trailing commas that editors allow. Only the containers on a policy's paths are read. */
import { PART_LIMIT } from "../../../spec/policy/limits.js";
import { JsonScanner } from "../../durable/json.js";
import type { Json } from "../values.js";
import { BracketWriter, layoutOf, type Brackets, type Written } from "./brackets.js";
import { newlineAt, tooMany } from "./lines.js";
import {
  allMembers,
  foreign,
  foreignText,
  isEmpty,
  membersOf,
  readMember,
  type Document,
  type Member,
  type Node,
  type Span,
} from "./tree.js";

function scalarOf(spelling: string): Json {
  const value = JSON.parse(spelling) as Json;
  const isRounded = typeof value === "number" && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER);
  return isRounded ? foreign(spelling) : value;
}

const tooManyValues = (path: string): Error => tooMany(path, PART_LIMIT, "values in the parts that the policy reaches");

/** What the nodes of one file share. */
interface Source {
  readonly path: string;
  readonly text: string;
  readonly scanner: JsonScanner;
  /** How many members have been read. */
  count: number;
}

const sizeOf = ({ members = [] }: Node): number =>
  members.reduce((sum, { removed, value }) => (removed ? sum : sum + 1 + sizeOf(value)), 0);

/** A class, since a large file may have a great many, and most of them are never looked at. */
class JsonNode implements Node {
  readonly kind: Node["kind"];
  readonly span: Span;
  readonly #source: Source;

  constructor(source: Source, span: Span) {
    const { text } = source;
    this.kind = text[span.start] === "{" ? "object" : text[span.start] === "[" ? "array" : "scalar";
    this.span = span;
    this.#source = source;
  }

  get scalar(): Json {
    return this.kind === "scalar" ? scalarOf(this.#source.text.slice(this.span.start, this.span.end)) : null;
  }

  get layout(): string | undefined {
    return layoutOf(this.#source.text, this.span);
  }

  load(): Member[] {
    const members: Member[] = [];
    if (this.kind === "scalar") return members;
    const source = this.#source;
    source.scanner.members(this.span.start, (start, keyEnd, valueStart, end) => {
      if (++source.count > PART_LIMIT) throw tooManyValues(source.path);
      const key = keyEnd > start ? (JSON.parse(source.text.slice(start, keyEnd)) as string) : undefined;
      const value = new JsonNode(source, { start: valueStart, end });
      members.push({ key, value, read: { key, value }, span: { start, end }, keySpan: { start, end: keyEnd } });
    });
    return members;
  }
}

/** The indentation and the colon of the first members that show them, a few levels down at most. */
function styleOf(text: string, root: Node): { unit: string; colon: string } {
  let unit: string | undefined;
  let colon: string | undefined;
  const look = (node: Node, outer: string, depth: number): void => {
    for (const { span, keySpan, key, read } of depth > 4 ? [] : allMembers(node).slice(0, 8)) {
      if (!span || !read) continue;
      const indent = /[\r\n]([ \t]*)$/.exec(text.slice(Math.max(span.start - 64, 0), span.start))?.[1];
      if (indent?.startsWith(outer)) unit ??= indent.slice(outer.length);
      if (key !== undefined) colon ??= /^ ?: ?$/.exec(text.slice(keySpan?.end, read.value.span?.start))?.[0];
      if (unit !== undefined && colon !== undefined) return;
      if (span.end - span.start < 65_536) look(read.value, indent ?? outer, depth + 1);
    }
  };
  look(root, "", 0);
  return { unit: unit ?? "  ", colon: colon ?? ": " };
}

/** How far from new text we look for a list to follow, and how wide one may be on one line. */
const [REACH, WIDTH] = [16_384, 80];

interface Style {
  readonly unit: string;
  readonly colon: string;
  readonly newline: string;
  /** What stands inside the brackets of a short list of scalars, if the file has those on one line. */
  readonly padding?: string | undefined;
}

function paddingNear(text: string, at: number): string | undefined {
  const listsIn = (from: number, to: number): RegExpExecArray[] => [
    ...text.slice(from, to).matchAll(/: ?\[(\s*)["\d-]/g),
  ];
  const padding = (listsIn(Math.max(at - REACH, 0), at).at(-1) ?? listsIn(at, at + REACH)[0])?.[1];
  return padding === "" || padding === " " ? padding : undefined;
}

function styleNear(text: string, models: readonly Written[], style: Style): Style {
  const indentOf = (model: Written | undefined): string | undefined =>
    model ? /[\r\n]([ \t]*)$/.exec(text.slice(Math.max(model.span.start - 256, 0), model.span.start))?.[1] : "";
  const step = (outer?: string, inner?: string): string | undefined =>
    outer !== undefined && inner?.startsWith(outer) && inner !== outer ? inner.slice(outer.length) : undefined;
  const units = models.map((model, depth) => {
    const start = model.read?.value.span?.start ?? 0;
    const inner = /^[[{][ \t]*[\r\n]+([ \t]*)[^\s\]}]/.exec(text.slice(start, start + 256))?.[1];
    return step(indentOf(model), inner) ?? step(indentOf(models[depth + 1]), indentOf(model));
  });
  const keyed = models.find(({ key }) => key !== undefined);
  const { end } = (models[0] as Written).span;
  return {
    unit: units.find(Boolean) ?? style.unit,
    colon: (keyed && /^ ?: ?$/.exec(text.slice(keyed.keySpan?.end, keyed.read?.value.span?.start))?.[0]) ?? style.colon,
    newline: /\r\n|\n|\r/.exec(text.slice(end, end + REACH))?.[0] ?? style.newline,
    padding: paddingNear(text, end),
  };
}

function syntaxIn(text: string, style: Style): Brackets {
  const { unit, colon, newline, padding } = style;
  const gap = colon.endsWith(" ") ? " " : "";
  const printMember = ({ key, value }: Member, indent: string | null): string =>
    (key === undefined ? "" : JSON.stringify(key) + colon) + print(value, indent);
  const print = (node: Node, indent: string | null): string => {
    if (node.spelling !== undefined) return node.spelling;
    if (node.kind === "scalar") return foreignText(node.scalar) ?? JSON.stringify(node.scalar);
    const [open, close] = node.kind === "object" ? "{}" : "[]";
    const members = membersOf(node);
    const parts = members.map((member) => printMember(member, indent === null ? null : indent + unit));
    const line = parts.join(`,${gap}`);
    if (indent === null || parts.length === 0) return `${open}${line}${close}`;
    const isShort =
      node.kind === "array" && line.length <= WIDTH && members.every(({ value }) => value.kind === "scalar");
    if (isShort && padding !== undefined) return `[${padding}${line}${padding}]`;
    return `${open}${parts.map((part) => newline + indent + unit + part).join(",")}${newline}${indent}${close}`;
  };
  const comment = String.raw`//[^\r\n]*|/\*[^]*?\*/`;
  const near = (models: readonly Written[]): Brackets => syntaxIn(text, styleNear(text, models, style));
  return { text, newline, comment, gap, unit, key: JSON.stringify, print, printMember, near };
}

const syntaxOf = (text: string, root: Node): Brackets =>
  syntaxIn(text, { ...styleOf(text, root), newline: newlineAt(text.slice(0, 65_536), 0) });

function write(text: string, root: Member, read: Node): string {
  const syntax = syntaxOf(text, read);
  const { span } = read;
  if (span === undefined) {
    if (root.removed || isEmpty(root.value)) return text;
    const value = syntax.print(root.value, "");
    return /^\uFEFF?$|[\r\n]$/.test(text) ? text + value + syntax.newline : text + syntax.newline + value;
  }
  const [before, after] = [text.slice(0, span.start), text.slice(span.end)];
  if (!root.removed) return before + new BracketWriter(syntax).edited(root.value, "") + after;
  return after === "" ? before.replace(/\r?\n$|\r$/, "") : before + after.replace(/^\r?\n|^\r/, "");
}

/** `path` names the text in errors, which give a line and column. */
export function parseJson(path: string, text: string, { uniqueKeys = false } = {}): Document {
  const comments: number[] = [];
  function onComment(start: number): void {
    if (start > (comments.at(-1) ?? -1) && comments.push(start) > PART_LIMIT)
      throw tooMany(path, PART_LIMIT, "comments");
  }
  const scanner = new JsonScanner(path, text, { lenient: true, uniqueKeys, onComment });
  const span = scanner.document();
  const read: Node = span ? new JsonNode({ path, text, scanner, count: 0 }, span) : { kind: "scalar", vacant: true };
  const root = readMember(undefined, read);
  const liberties = [
    ...(text.startsWith("\uFEFF") ? ["a byte-order mark"] : []),
    ...(comments.length > 0 ? ["comments"] : []),
    ...(scanner.hasTrailingComma ? ["a trailing comma"] : []),
  ];
  return {
    root,
    comments,
    liberties,
    spell({ value }) {
      const syntax = syntaxOf(text, read);
      return value.span ? new BracketWriter(syntax).edited(value, null) : syntax.print(value, null);
    },
    recall(spelling) {
      const { value } = parseJson(`a value that the ledger of ${path} records`, spelling).root;
      return { kind: value.kind, scalar: value.scalar ?? null, load: () => allMembers(value), spelling };
    },
    write() {
      // Otherwise the next run could not read what this one has added.
      if (sizeOf(root.value) > PART_LIMIT) throw tooManyValues(path);
      return write(text, root, read);
    },
  };
}
