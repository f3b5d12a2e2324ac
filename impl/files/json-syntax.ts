/** Strict JSON read with care: errors give a line and column, and nesting is bounded before anything recurses. */
import { createRequire } from "node:module";
import type * as Jsonc from "jsonc-parser";
import { HoldfastError } from "../io/errors.js";

export const DEPTH_LIMIT = 512;

/** Loaded on first use, since the common paths never need it. */
export const jsonc = (): typeof Jsonc => createRequire(import.meta.url)("jsonc-parser") as typeof Jsonc;

export function invalidJson(path: string, text: string, offset: number, problem: string): HoldfastError {
  const lines = text.slice(0, offset).split("\n");
  const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
  return new HoldfastError("invalid-json", `${path}, ${place}: ${problem}. Nothing was changed.`, { path });
}

/** Decodes UTF-8, dropping a byte-order mark. */
export function decodeJson(path: string, bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new HoldfastError("invalid-json", `${path} is not UTF-8 text. Nothing was changed.`, { path });
  }
}

function requireShallow(path: string, text: string): void {
  let depth = 0;
  let inString = false;
  for (let offset = 0; offset < text.length; offset++) {
    const character = text[offset];
    if (character === '"') inString = !inString;
    else if (inString) offset += character === "\\" ? 1 : 0;
    else if (character === "]" || character === "}") depth = Math.max(depth - 1, 0);
    else if ((character === "[" || character === "{") && ++depth > DEPTH_LIMIT) {
      throw new HoldfastError("too-large", `${path} is nested more than ${DEPTH_LIMIT} deep`, { path });
    }
  }
}

/** "CommaExpected" becomes "comma expected". */
const inWords = (code: string): string => code.replace(/\B[A-Z]/g, " $&").toLowerCase();

/** Parses strict JSON. `path` names the text in errors. */
export function parseJson(path: string, text: string): unknown {
  requireShallow(path, text);
  try {
    return JSON.parse(text);
  } catch (cause) {
    if (text.trim() === "") throw invalidJson(path, text, 0, "it is empty, which is not JSON");
    const onError = (code: Jsonc.ParseErrorCode, offset: number): never => {
      const name = jsonc().printParseErrorCode(code);
      const problem = name === "InvalidCommentToken" ? "a comment" : inWords(name);
      const trailingComma = text.slice(0, offset).trimEnd().endsWith(",") && /[\]}]/.test(text.charAt(offset));
      throw invalidJson(path, text, offset, `not valid JSON (${trailingComma ? "a trailing comma" : problem})`);
    };
    jsonc().visit(text, { onError }, { disallowComments: true });
    throw invalidJson(path, text, 0, `not valid JSON (${(cause as Error).message})`);
  }
}
