/** A JSON file as a value, and the way back to bytes in the file's own layout, refusing whatever would be lost. */
import { JSON_LIMIT_BYTES } from "../../spec/files/limits.js";
import { decodeJson, invalidJson, scanJson } from "../durable/json.js";
import { requireWithin } from "../durable/read.js";
import { haveSameTokens, keysIfCanonical } from "./json-tokens.js";
import { requireJson } from "./json-value.js";

export interface Layout {
  /** A byte-order mark, or nothing. */
  readonly start: string;
  readonly indent: string;
  readonly newline: string;
  /** A final line feed, or nothing. */
  readonly end: string;
}

export interface JsonDocument {
  readonly value: unknown;
  readonly layout: Layout;
  /** `value` as we would spell it, in any layout. The caller may change `value` in place. */
  readonly unchanged: string;
}

const NEW_FILE_LAYOUT: Layout = { start: "", indent: "  ", newline: "\n", end: "\n" };

function layoutOf(bytes: Uint8Array, text: string): Layout {
  const body = text.trim();
  const showsNoLayout = body.length <= 2 || !"[{".includes(body.charAt(0));
  return {
    start: bytes[0] === 0xef ? "\uFEFF" : "",
    indent: /\n([ \t]+)[^ \t\r\n]/.exec(body)?.[1] ?? (showsNoLayout || body.includes("\n") ? "  " : ""),
    newline: text.includes("\r\n") ? "\r\n" : "\n",
    end: text.endsWith("\n") ? "\n" : "",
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
function parseLosslessly(path: string, text: string): unknown {
  const escaped: { readonly key: string; readonly offset: number }[] = [];
  scanJson(path, text, {
    uniqueKeys: true,
    onEscapedKey: (key, offset) => escaped.push({ key, offset }),
    onNumber(spelling, offset) {
      if (PLAIN_NUMBER.test(spelling)) return;
      const rewritten = JSON.stringify(Number(spelling));
      if (rewritten !== "null" && exactValue(rewritten) === exactValue(spelling)) return;
      throw invalidJson(path, text, offset, `the number ${spelling.slice(0, 40)} would be rewritten as ${rewritten}`);
    },
  });
  const value: unknown = JSON.parse(text);
  // Node 24 and 26 can take a key with an escape for one with a backslash, which they have parsed before.
  const counts = escaped.length > 0 ? countKeys(value, new Map()) : new Map<string, number>();
  const misread = escaped.find(({ key }) => counts.set(key, (counts.get(key) ?? 0) - 1).get(key) === -1);
  if (misread === undefined) return value;
  throw invalidJson(
    path,
    text,
    misread.offset,
    `this Node's JSON.parse misreads the key ${JSON.stringify(misread.key)}`,
  );
}

function countKeys(value: unknown, counts: Map<string, number>): Map<string, number> {
  for (const [key, part] of typeof value === "object" && value !== null ? Object.entries(value) : []) {
    if (!Array.isArray(value)) counts.set(key, (counts.get(key) ?? 0) + 1);
    countKeys(part, counts);
  }
  return counts;
}

function keysIn(value: unknown): number {
  if (typeof value !== "object" || value === null) return 0;
  let count = 0;
  if (Array.isArray(value)) for (const part of value) count += keysIn(part);
  else for (const key of Object.keys(value)) count += 1 + keysIn((value as Record<string, unknown>)[key]);
  return count;
}

/** Undefined unless the text is valid, and is what we would write for its value but for the layout. */
function parseIfCanonical(text: string): unknown {
  const keys = keysIfCanonical(text);
  try {
    const value: unknown = keys === null ? undefined : JSON.parse(text);
    // FILES-8: a repeated key leaves the value with fewer than the text has.
    return keysIn(value) === keys ? value : undefined;
  } catch {
    return undefined;
  }
}

export function parseDocument(path: string, bytes: Uint8Array): JsonDocument {
  const text = decodeJson(path, bytes);
  const layout = layoutOf(bytes, text);
  const canonical = parseIfCanonical(text);
  if (canonical !== undefined) return { value: canonical, layout, unchanged: text };
  const value = parseLosslessly(path, text);
  return { value, layout, unchanged: JSON.stringify(value) };
}

/** The bytes to write for `value`, or null if `old` holds that value already. */
export function formatDocument(path: string, value: unknown, old: JsonDocument | null): Uint8Array | null {
  const { leastLength, indents } = requireJson(path, value, JSON_LIMIT_BYTES); // FILES-8.
  const { start, indent, newline, end } = old?.layout ?? NEW_FILE_LAYOUT;
  // Indentation grows with depth times length, so a small file can need gigabytes of it.
  const leastIndented = leastLength + indents * Math.min(indent.length, 10);
  const json = JSON.stringify(value, null, leastIndented > JSON_LIMIT_BYTES ? "" : indent) + end;
  if (old && haveSameTokens(json, old.unchanged)) return null;
  requireWithin(path, leastIndented, JSON_LIMIT_BYTES);
  return Buffer.from(start + (newline === "\n" ? json : json.replaceAll("\n", newline)));
}
