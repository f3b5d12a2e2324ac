/** A JSON file as a value, and the way back to bytes in the file's own layout, refusing whatever would be lost. */
import { JSON_LIMIT_BYTES } from "../../spec/files/limits.js";
import { invalidJson, scanJson } from "./json-scanner.js";
import { decodeJson } from "./json-syntax.js";
import { requireJson, tooLarge } from "./json-value.js";

export interface Layout {
  readonly byteOrderMark: boolean;
  readonly indent: string;
  readonly newline: string;
  readonly finalNewline: boolean;
}

export interface JsonDocument {
  readonly value: unknown;
  readonly layout: Layout;
  /** `value` without any layout, taken before the caller can change it in place. */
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

/** Short enough that a double holds it exactly. */
const PLAIN_NUMBER = /^(?!-0)[-\d.]{1,15}$/;

/** FILES-8: `JSON.parse` rounds long numbers and drops all but the last of a repeated key, without a word. */
function requireLossless(path: string, text: string): void {
  scanJson(path, text, {
    uniqueKeys: true,
    onNumber(spelling, offset) {
      if (PLAIN_NUMBER.test(spelling)) return;
      const rewritten = JSON.stringify(Number(spelling));
      if (rewritten !== "null" && exactValue(rewritten) === exactValue(spelling)) return;
      throw invalidJson(path, text, offset, `the number ${spelling.slice(0, 40)} would be rewritten as ${rewritten}`);
    },
  });
}

export function parseDocument(path: string, bytes: Uint8Array): JsonDocument {
  const text = decodeJson(path, bytes);
  requireLossless(path, text);
  const value: unknown = JSON.parse(text);
  return { value, layout: layoutOf(bytes, text), unchanged: JSON.stringify(value) };
}

/** The bytes to write for `value`, or null if `old` holds that value already. */
export function formatDocument(path: string, value: unknown, old: JsonDocument | null): Uint8Array | null {
  const indents = requireJson(path, value, JSON_LIMIT_BYTES);
  const compact = JSON.stringify(value);
  if (compact === old?.unchanged) return null;
  const { byteOrderMark, indent, newline, finalNewline } = old?.layout ?? NEW_FILE_LAYOUT;
  // Indentation grows with depth times length, so a small file can need gigabytes of it.
  if (compact.length + indents * indent.slice(0, 10).length > JSON_LIMIT_BYTES) throw tooLarge(path, JSON_LIMIT_BYTES);
  const json = (indent === "" ? compact : JSON.stringify(value, null, indent)) + (finalNewline ? "\n" : "");
  return Buffer.from((byteOrderMark ? "\uFEFF" : "") + (newline === "\n" ? json : json.replaceAll("\n", newline)));
}
