/**
 * A recursive-descent recogniser for JSON. It builds no values, so it checks a large file in little memory, and it
 * names the line and column of a mistake, which `JSON.parse` does not.
 */
import { HoldfastError, refusal } from "../sys/errors.js";

export const DEPTH_LIMIT = 512;

export interface ScanOptions {
  /** Accept a byte-order mark, comments and trailing commas. */
  readonly lenient?: boolean | undefined;
  readonly uniqueKeys?: boolean | undefined;
  readonly onNumber?: ((spelling: string, offset: number) => void) | undefined;
  /** With `uniqueKeys`: given each key that is spelt with an escape. */
  readonly onEscapedKey?: (key: string, offset: number) => void;
  /** Given where a comment starts, each time that it is passed. */
  readonly onComment?: (start: number) => void;
}

/** Where one member of a container stands: its key, which is empty in an array, and its value. */
export type OnMember = (start: number, keyEnd: number, valueStart: number, end: number) => void;

/** Such as `line 3, column 7`. Editors do not count a byte-order mark as a column. */
export function placeOf(text: string, offset: number): string {
  let line = 1;
  let start = text.startsWith("\uFEFF") ? 1 : 0;
  for (let at = text.indexOf("\n"); at !== -1 && at < offset; at = text.indexOf("\n", start)) {
    line++;
    start = at + 1;
  }
  return `line ${line}, column ${Math.max(offset - start, 0) + 1}`;
}

export function invalidJson(path: string, text: string, offset: number, problem: string): HoldfastError {
  const message = `${path}, ${placeOf(text, offset)}: ${problem}. Nothing was changed.`;
  return new HoldfastError("invalid-json", message, { path });
}

const COMMENT = /\/\/[^\r\n]*|\/\*[^]*?\*\//y;
// eslint-disable-next-line no-control-regex -- These are the characters that a JSON string may not hold.
const PLAIN_RUN = /[^"\\\0-\x1f]*/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})/y;
const LITERAL = /(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null)(?![\w.])/y;
/** The end of a container at least this long is remembered, so that no later look at its parent scans it again. */
const REMEMBERED_LENGTH = 4096;
const [QUOTE, COMMA, SLASH, COLON, BACKSLASH, BRACKET, BRACE] = [0x22, 0x2c, 0x2f, 0x3a, 0x5c, 0x5b, 0x7b];

export class JsonScanner {
  hasTrailingComma = false;
  readonly #path: string;
  readonly #text: string;
  readonly #options: ScanOptions;
  readonly #ends = new Map<number, number>();

  /** `path` names the text in errors. */
  constructor(path: string, text: string, options: ScanOptions = {}) {
    this.#path = path;
    this.#text = text;
    this.#options = options;
  }

  /** Checks the whole text, and returns where its value stands. Null if it has only blanks and comments. */
  document(): { start: number; end: number } | null {
    const start = this.#trivia(this.#options.lenient && this.#text.startsWith("\uFEFF") ? 1 : 0);
    if (start === this.#text.length) return null;
    const end = this.#value(start, 0);
    const rest = this.#trivia(end);
    if (rest < this.#text.length) this.#expected("the end of the file", rest);
    return { start, end };
  }

  /** Reports the members of the container that opens at `start`. */
  members(start: number, onMember: OnMember): void {
    this.#container(start, 1, onMember);
  }

  #fail(problem: string, at: number): never {
    throw invalidJson(this.#path, this.#text, at, `not valid JSON (${problem})`);
  }

  #expected(what: string, at: number): never {
    if (at === this.#text.length) this.#fail(`it ends where ${what} is expected`, at);
    if (this.#text.startsWith("/*", at)) this.#fail("a comment is never closed", at);
    const found = this.#text.codePointAt(at) ?? 0;
    const shown = found > 32 && found < 127 ? this.#text.charAt(at) : undefined;
    this.#fail(`${what} is expected, not ${shown ?? `U+${found.toString(16).toUpperCase().padStart(4, "0")}`}`, at);
  }

  /** Where `pattern` ends if it matches at `at`, and otherwise `at`. */
  #after(pattern: RegExp, at: number): number {
    pattern.lastIndex = at;
    return pattern.test(this.#text) ? pattern.lastIndex : at;
  }

  #trivia(from: number): number {
    const text = this.#text;
    let at = from;
    while (at < text.length) {
      const code = text.charCodeAt(at);
      if (code === 0x20 || code === 0x0a || code === 0x09 || code === 0x0d) {
        at++;
        continue;
      }
      const end = code === SLASH ? this.#after(COMMENT, at) : at;
      if (end === at) break;
      if (!this.#options.lenient) this.#fail("a comment", at);
      this.#options.onComment?.(at);
      at = end;
    }
    return at;
  }

  #string(start: number): number {
    for (let at = start + 1; ;) {
      at = this.#after(PLAIN_RUN, at);
      const code = this.#text.charCodeAt(at);
      if (code === QUOTE) return at + 1;
      const end = code === BACKSLASH ? this.#after(ESCAPE, at) : at;
      if (end === at) {
        if (Number.isNaN(code) || code === 0x0a || code === 0x0d)
          this.#fail("a string is not closed on its line", start);
        this.#fail("a string holds a raw tab or control character, or a backslash that must be doubled", start);
      }
      at = end;
    }
  }

  #value(start: number, depth: number): number {
    const code = this.#text.charCodeAt(start);
    if (code === QUOTE) return this.#string(start);
    if (code === BRACE || code === BRACKET) return this.#ends.get(start) ?? this.#container(start, depth + 1);
    const end = this.#after(LITERAL, start);
    if (end === start) this.#expected("a value", start);
    if (code < COLON) this.#options.onNumber?.(this.#text.slice(start, end), start);
    return end;
  }

  #key(start: number, seen: Set<string> | undefined): number {
    if (this.#text.charCodeAt(start) !== QUOTE) this.#expected("a key in double quotes", start);
    const end = this.#string(start);
    if (!seen) return end;
    const spelling = this.#text.slice(start + 1, end - 1);
    const key = spelling.includes("\\") ? (JSON.parse(`"${spelling}"`) as string) : spelling;
    if (key !== spelling) this.#options.onEscapedKey?.(key, start);
    if (seen.size === seen.add(key).size) {
      const problem = `the key ${JSON.stringify(key)} is repeated, and a value would be lost`;
      throw invalidJson(this.#path, this.#text, start, problem);
    }
    return end;
  }

  #container(open: number, depth: number, onMember?: OnMember): number {
    const [path, text] = [this.#path, this.#text];
    if (depth > DEPTH_LIMIT) {
      throw new HoldfastError("too-large", `${path} is nested more than ${DEPTH_LIMIT} deep`, { path });
    }
    const keyed = text.charCodeAt(open) === BRACE;
    const close = text.charCodeAt(open) + 2;
    const seen = keyed && this.#options.uniqueKeys ? new Set<string>() : undefined;
    let at = this.#trivia(open + 1);
    while (text.charCodeAt(at) !== close) {
      const start = at;
      const keyEnd = keyed ? this.#key(start, seen) : start;
      if (keyed) {
        at = this.#trivia(keyEnd);
        if (text.charCodeAt(at) !== COLON) this.#expected("a colon", at);
        at = this.#trivia(at + 1);
      }
      const end = this.#value(at, depth);
      onMember?.(start, keyEnd, at, end);
      at = this.#trivia(end);
      if (text.charCodeAt(at) === close) break;
      if (text.charCodeAt(at) !== COMMA) this.#expected(`a comma or ${keyed ? "}" : "]"}`, at);
      at = this.#trivia(at + 1);
      if (text.charCodeAt(at) !== close) continue;
      if (!this.#options.lenient) this.#fail("a trailing comma", at);
      this.hasTrailingComma = true;
    }
    if (at - open >= REMEMBERED_LENGTH) this.#ends.set(open, at + 1);
    return at + 1;
  }
}

/** Throws `invalid-json`, or `too-large` for deep nesting, unless `text` is one JSON value. */
export function scanJson(path: string, text: string, options: ScanOptions = {}): void {
  if (new JsonScanner(path, text, options).document() === null) {
    throw invalidJson(path, text, 0, "it is empty, which is not JSON");
  }
}

const UTF8 = new TextDecoder("utf-8", { fatal: true });

/** Decodes UTF-8, dropping a byte-order mark. Null if the bytes are not UTF-8. */
export function decodeText(bytes: Uint8Array): string | null {
  try {
    return UTF8.decode(bytes);
  } catch {
    return null;
  }
}

/** Like {@link decodeText}, for a file that must be JSON. */
export function decodeJson(path: string, bytes: Uint8Array): string {
  const text = decodeText(bytes);
  if (text !== null) return text;
  throw refusal("invalid-json", path, "is not UTF-8 text. Nothing was changed.");
}

/** Parses strict JSON. `path` names the text in errors. */
export function parseJson(path: string, text: string): unknown {
  scanJson(path, text);
  return JSON.parse(text);
}
