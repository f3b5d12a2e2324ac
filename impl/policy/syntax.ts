/** Reads JSON with comments and trailing commas into a tree that holds every character of the text. */
import { DEPTH_LIMIT, decodeJson, invalidJson } from "../files/json-syntax.js";
import { HoldfastError } from "../io/errors.js";

export interface Scalar {
  readonly kind: "scalar";
  readonly text: string;
}

export interface Container {
  readonly kind: "object" | "array";
  /** Comments on the line of the opening bracket. */
  readonly opening: string;
  /** Removed members stay in the list, since comments beside them must stay in the text. */
  readonly members: Member[];
  /** How many members are not removed. */
  size: number;
  readonly trailingComma: boolean;
  /** What stands before the closing bracket. */
  closing: string;
}

export type Node = Scalar | Container;

/** Its text is `before`, `head`, the value, `after`, a comma if one is due, and `trail`. */
export interface Member {
  readonly before: string;
  readonly key: string | undefined;
  /** The key as it is spelled, and the colon. */
  readonly head: string;
  value: Node;
  after: string;
  /** Comments on the line where the member ends. */
  trail: string;
  /** The indentation of its line, or null if it does not begin a line. */
  readonly indent: string | null;
  removed: boolean;
}

export interface Style {
  readonly newline: string;
  /** One level of indentation. */
  readonly unit: string;
  readonly colon: string;
}

/** What strict JSON does not allow. */
export type Liberty = "a byte-order mark" | "comments" | "a trailing comma";

export interface Document {
  readonly root: Member;
  readonly style: Style;
  readonly liberties: ReadonlySet<Liberty>;
}

const BLANK = /[ \t\r\n]*/y;
const COMMENT = /\/\/[^\r\n]*|\/\*[^]*?\*\//y;
const SAME_LINE_COMMENT = new RegExp(`[ \\t]*(?:${COMMENT.source})`, "y");
const STRING = /"[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"/y;
const LITERAL = /(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null)(?![\w.])/y;

function indentAfter(before: string): string | null {
  const start = Math.max(before.lastIndexOf("\n"), before.lastIndexOf("\r")) + 1;
  return start === 0 ? null : (/^[ \t]*/.exec(before.slice(start))?.[0] ?? "");
}

class Parser {
  readonly #path: string;
  readonly #text: string;
  readonly #uniqueKeys: boolean;
  readonly #liberties = new Set<Liberty>();
  #at = 0;
  #unit: string | undefined;
  #colon: string | undefined;

  constructor(path: string, text: string, uniqueKeys: boolean) {
    this.#path = path;
    this.#text = text;
    this.#uniqueKeys = uniqueKeys;
  }

  document(): Document {
    const mark = this.#accept("\uFEFF") ? "\uFEFF" : "";
    if (mark) this.#liberties.add("a byte-order mark");
    const before = mark + this.#trivia();
    if (this.#at === this.#text.length) this.#fail("it holds no value; for no settings, write {}");
    const value = this.#value(0, "");
    const after = this.#trivia();
    if (this.#at < this.#text.length) this.#expected("the end of the file");
    const newline = /\r\n|\n|\r/.exec(this.#text)?.[0] ?? "\n";
    return {
      root: { before, key: undefined, head: "", value, after, trail: "", indent: "", removed: false },
      style: { newline, unit: this.#unit ?? "  ", colon: this.#colon ?? ": " },
      liberties: this.#liberties,
    };
  }

  #fail(problem: string, at = this.#at): never {
    // Editors do not count a byte-order mark as a column.
    const mark = this.#liberties.has("a byte-order mark") ? 1 : 0;
    throw invalidJson(this.#path, this.#text.slice(mark), at - mark, `not valid JSON (${problem})`);
  }

  #expected(what: string): never {
    if (this.#at === this.#text.length) this.#fail(`it ends where ${what} is expected`);
    if (this.#text.startsWith("/*", this.#at)) this.#fail("a comment is never closed");
    const found = this.#text.codePointAt(this.#at) ?? 0;
    const shown = found > 32 && found < 127 ? this.#text.charAt(this.#at) : undefined;
    this.#fail(`${what} is expected, not ${shown ?? `U+${found.toString(16).toUpperCase().padStart(4, "0")}`}`);
  }

  #take(pattern: RegExp): string {
    const start = (pattern.lastIndex = this.#at);
    if (pattern.test(this.#text)) this.#at = pattern.lastIndex;
    return this.#text.slice(start, this.#at);
  }

  #accept(character: string): boolean {
    return this.#text[this.#at] === character && ++this.#at > 0;
  }

  #trivia(): string {
    const start = this.#at;
    for (this.#take(BLANK); this.#take(COMMENT); this.#take(BLANK)) this.#liberties.add("comments");
    return this.#text.slice(start, this.#at);
  }

  #sameLineComments(): string {
    const start = this.#at;
    while (this.#take(SAME_LINE_COMMENT)) this.#liberties.add("comments");
    return this.#text.slice(start, this.#at);
  }

  #string(): string {
    const start = this.#at;
    const text = this.#take(STRING) || this.#fail("a string is not closed on its line");
    try {
      return JSON.parse(text) as string;
    } catch {
      this.#fail("a string holds a raw tab or control character, or a backslash that must be doubled", start);
    }
  }

  #value(depth: number, indent: string): Node {
    const start = this.#at;
    if (this.#accept("{")) return this.#container("object", depth + 1, indent);
    if (this.#accept("[")) return this.#container("array", depth + 1, indent);
    if (this.#text[start] === '"') this.#string();
    else if (!this.#take(LITERAL)) this.#expected("a value");
    return { kind: "scalar", text: this.#text.slice(start, this.#at) };
  }

  #key(seen: Set<string> | undefined): string {
    const start = this.#at;
    if (this.#text[start] !== '"') this.#expected("a key in double quotes");
    const key = this.#string();
    if (seen && seen.size === seen.add(key).size) this.#fail(`the key ${JSON.stringify(key)} is repeated`, start);
    const colon = this.#trivia() + (this.#accept(":") ? ":" : this.#expected("a colon")) + this.#trivia();
    if (/^ ?: ?$/.test(colon)) this.#colon ??= colon;
    return key;
  }

  #container(kind: Container["kind"], depth: number, outer: string): Container {
    const path = this.#path;
    if (depth > DEPTH_LIMIT) {
      throw new HoldfastError("too-large", `${path} is nested more than ${DEPTH_LIMIT} deep`, { path });
    }
    const bracket = kind === "object" ? "}" : "]";
    const seen = this.#uniqueKeys ? new Set<string>() : undefined;
    const opening = this.#sameLineComments();
    const members: Member[] = [];
    let comma = false;
    let before = this.#trivia();
    while (!this.#accept(bracket)) {
      if (members.length > 0 && !comma) this.#expected(`a comma or ${bracket}`);
      const indent = indentAfter(before);
      if (indent?.startsWith(outer)) this.#unit ??= indent.slice(outer.length);
      const start = this.#at;
      const key = kind === "object" ? this.#key(seen) : undefined;
      const head = this.#text.slice(start, this.#at);
      const value = this.#value(depth, indent ?? outer);
      const end = this.#at;
      const after = this.#trivia();
      comma = this.#accept(",");
      if (!comma) this.#at = end;
      const trail = this.#sameLineComments();
      members.push({ before, key, head, value, after: comma ? after : "", trail, indent, removed: false });
      before = this.#trivia();
    }
    if (comma) this.#liberties.add("a trailing comma");
    return { kind, opening, members, size: members.length, trailingComma: comma, closing: before };
  }
}

/** `path` names the text in errors, which give a line and column. */
export function parse(path: string, text: string, { uniqueKeys = false } = {}): Document {
  return new Parser(path, text, uniqueKeys).document();
}

/** The text of a file, with its byte-order mark if it has one. */
export function decode(path: string, bytes: Uint8Array): string {
  const mark = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? "\uFEFF" : "";
  return mark + decodeJson(path, bytes);
}

/** Whether text that follows `trivia` on the same line would become part of a comment. */
export function endsInLineComment(trivia: string): boolean {
  const last = trivia.includes("//") ? trivia.match(new RegExp(COMMENT.source, "g"))?.at(-1) : undefined;
  return last !== undefined && last.startsWith("//") && trivia.endsWith(last);
}
