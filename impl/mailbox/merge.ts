/** The merge rule, and the original writer's spelling of a note. */
import type { Node } from "jsonc-parser";
import { decodeJson, invalidJson, jsonc, parseJson } from "../files/json-syntax.js";

/** JSON with the order of its keys and the spelling of its numbers kept, which plain objects would lose. */
type Value = Fields | Value[] | { readonly literal: string };
export type Fields = Map<string, Value>;

const quoted = (text: string): string =>
  JSON.stringify(text).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

function valueOf(node: Node, text: string, source: string): Value {
  const children = node.children ?? [];
  if (node.type === "array") return children.map((child) => valueOf(child, text, source));
  if (node.type === "string") return { literal: quoted(node.value as string) };
  if (node.type !== "object") return { literal: text.slice(node.offset, node.offset + node.length) };
  const fields: Fields = new Map();
  for (const property of children) {
    const [key, value] = property.children as [Node, Node];
    if (fields.has(key.value)) throw invalidJson(source, text, key.offset, `the key ${quoted(key.value)} is repeated`);
    fields.set(key.value, valueOf(value, text, source));
  }
  return fields;
}

/** `source` names the note in errors. */
export function parseNote(source: string, bytes: Uint8Array): Fields {
  const text = decodeJson(source, bytes);
  if (!text.trimStart().startsWith("{")) {
    throw invalidJson(
      source,
      text,
      0,
      "this is not a JSON object, so nothing can be merged into it: consume or replace it",
    );
  }
  parseJson(source, text);
  return valueOf(jsonc().parseTree(text) as Node, text, source) as Fields;
}

/** What a merge adds: a JSON object, or any other text as guidance. */
export function parsePart(bytes: Uint8Array): Fields {
  const source = "the note to merge";
  const text = decodeJson(source, bytes);
  return text.trimStart().startsWith("{")
    ? parseNote(source, bytes)
    : new Map([["guidance", { literal: quoted(text) }]]);
}

function spell(value: Value, indent: string): string {
  if ("literal" in value) return value.literal;
  const deeper = `${indent}  `;
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const lines = Array.isArray(value)
    ? value.map((item) => deeper + spell(item, deeper))
    : [...value].map(([key, item]) => `${deeper}${quoted(key)}: ${spell(item, deeper)}`);
  return lines.length === 0 ? `${open}${close}` : `${open}\n${lines.join(",\n")}\n${indent}${close}`;
}

/** MAILBOX-4: answers merge by key, a pause stays, any other key of `part` wins, and the rest of `pending` is kept. */
export function merge(pending: Fields, part: Fields, nowMs: number): Uint8Array {
  const merged = new Map(pending);
  for (const [key, value] of part) {
    const old = merged.get(key);
    const isPaused = key === "pause" && old !== undefined && "literal" in old && old.literal === "true";
    if (key === "answers" && old instanceof Map && value instanceof Map) merged.set(key, new Map([...old, ...value]));
    else if (key !== "writtenAt" && !isPaused) merged.set(key, value);
  }
  merged.set("writtenAt", { literal: String(Math.floor(nowMs / 1000)) });
  return Buffer.from(`${spell(merged, "")}\n`);
}
