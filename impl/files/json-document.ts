/** A JSON file as a value, and the way back to bytes in the file's own layout, refusing whatever would be lost. */
import { HoldfastError } from "../io/errors.js";
import { decodeJson, DEPTH_LIMIT, invalidJson, jsonc, parseJson } from "./json-syntax.js";

export interface Layout {
  readonly byteOrderMark: boolean;
  readonly indent: string;
  readonly newline: string;
  readonly finalNewline: boolean;
}

export interface JsonDocument {
  readonly value: unknown;
  readonly layout: Layout;
  /** `value` as it would be written, taken before the caller can change it in place. */
  readonly unchanged: string;
}

export const NEW_FILE_LAYOUT: Layout = { byteOrderMark: false, indent: "  ", newline: "\n", finalNewline: true };

function layoutOf(bytes: Uint8Array, text: string): Layout {
  const body = text.trim();
  const showsNoLayout = body.length <= 2 || !"[{".includes(body.charAt(0));
  return {
    byteOrderMark: bytes[0] === 0xef,
    indent: /\n([ \t]+)[^ \t\r\n]/.exec(body)?.[1] ?? (showsNoLayout || body.includes("\n") ? "  " : ""),
    newline: text.includes("\r\n") ? "\r\n" : "\n",
    finalNewline: text.endsWith("\n"),
  };
}

/** A number's exact value in one spelling, so that `1.10` and `11e-1` are equal and `-0` and `0` are not. */
function exactValue(spelling: string): string {
  const [, sign, whole, fraction = "", exponent = "0"] = /^(-?)(\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(spelling) ?? [];
  const digits = `${whole}${fraction}`.replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  if (end === 0) return `${sign}0`;
  return `${sign}${digits.slice(0, end)}e${Number(exponent) - fraction.length + digits.length - end}`;
}

/** FILES-8: `JSON.parse` rounds long numbers and drops all but the last of a repeated key, without a word. */
function requireLossless(path: string, text: string): void {
  const keys: Set<string>[] = [];
  jsonc().visit(text, {
    onObjectBegin: () => void keys.push(new Set()),
    onObjectEnd: () => void keys.pop(),
    onObjectProperty(key, offset) {
      if (keys.at(-1)?.has(key)) {
        throw invalidJson(path, text, offset, `the key ${JSON.stringify(key)} is repeated, and a value would be lost`);
      }
      keys.at(-1)?.add(key);
    },
    onLiteralValue(value: unknown, offset, length) {
      if (typeof value !== "number") return;
      const spelling = text.slice(offset, offset + length);
      const rewritten = JSON.stringify(value);
      if (rewritten !== "null" && exactValue(rewritten) === exactValue(spelling)) return;
      throw invalidJson(path, text, offset, `the number ${spelling.slice(0, 40)} would be rewritten as ${rewritten}`);
    },
  });
}

function inLayout(value: unknown, { indent, newline, finalNewline }: Layout): string {
  const json = JSON.stringify(value, null, indent) + (finalNewline ? "\n" : "");
  return newline === "\n" ? json : json.replaceAll("\n", newline);
}

export function parseDocument(path: string, bytes: Uint8Array): JsonDocument {
  const text = decodeJson(path, bytes);
  const value = parseJson(path, text);
  const layout = layoutOf(bytes, text);
  const unchanged = inLayout(value, layout);
  if (unchanged !== text) requireLossless(path, text);
  return { value, layout, unchanged };
}

/** Names the first part of `value` that JSON would drop or alter, if any. An undefined property counts as deleted. */
function unwritablePart(value: unknown, depth: number): string | null {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return null;
  if (typeof value === "number") return Number.isFinite(value) ? null : String(value);
  if (typeof value !== "object") return value === undefined ? "undefined" : `a ${typeof value}`;
  if (value instanceof Map || value instanceof Set) return `a ${value.constructor.name}`;
  if (depth >= DEPTH_LIMIT) return `a cycle, or nesting over ${DEPTH_LIMIT} deep`;
  if ("toJSON" in value && typeof value.toJSON === "function") return unwritablePart(value.toJSON(), depth + 1);
  for (const part of Array.isArray(value) ? value : Object.values(value).filter((part) => part !== undefined)) {
    const found = unwritablePart(part, depth + 1);
    if (found !== null) return found;
  }
  return null;
}

/** The bytes to write for `value`, or null if `old` holds that value already. */
export function formatDocument(path: string, value: unknown, old: JsonDocument | null): Uint8Array | null {
  const part = unwritablePart(value, 0);
  if (part !== null) {
    const problem = value === undefined ? "returned nothing: return the new value" : `gave ${part}, which is not JSON`;
    throw new HoldfastError("bad-input", `the update of ${path} ${problem}`, { path });
  }
  const layout = old?.layout ?? NEW_FILE_LAYOUT;
  const text = inLayout(value, layout);
  return text === old?.unchanged ? null : Buffer.from(layout.byteOrderMark ? `\uFEFF${text}` : text);
}
