/** The merge rule, and the original writer's spelling of a note. */
import { NOTE_LIMIT_BYTES } from "../../spec/mailbox/limits.js";
import { decodeJson, invalidJson, JsonScanner } from "../durable/json.js";
import { HoldfastError } from "../sys/errors.js";

/** A value where it stands in a checked text. Parsing it would lose the order of keys and the digits of numbers. */
interface Span {
  readonly scanner: JsonScanner;
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

/** A string here is a literal, as it will be written. */
type Value = Span | Fields | string;
export type Fields = Map<string, Value>;
type OnMember = (key: string | null, value: Value) => void;

const quoted = (text: string): string =>
  JSON.stringify(text).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

function openingOf(value: Value): string {
  if (value instanceof Map) return "{";
  return typeof value === "string" ? "" : value.text.charAt(value.start);
}

function literalOf(value: string | Span): string {
  if (typeof value === "string") return value;
  const spelling = value.text.slice(value.start, value.end);
  return spelling.startsWith('"') ? quoted(JSON.parse(spelling) as string) : spelling;
}

/** The key is null in an array. */
function eachMember(container: Span | Fields, onMember: OnMember): void {
  if (container instanceof Map) return container.forEach((value, key) => onMember(key, value));
  const { scanner, text } = container;
  scanner.members(container.start, (keyStart, keyEnd, start, end) => {
    const key = keyEnd === keyStart ? null : (JSON.parse(text.slice(keyStart, keyEnd)) as string);
    onMember(key, { scanner, text, start, end });
  });
}

/** The members of these objects together. Of two with one key, the later wins and the earlier gives the place. */
function fieldsOf(...objects: Value[]): Fields {
  const fields: Fields = new Map();
  for (const object of objects) eachMember(object as Span | Fields, (key, value) => fields.set(key as string, value));
  return fields;
}

/** `source` names the note in errors. */
export function parseNote(source: string, bytes: Uint8Array): Fields {
  const text = decodeJson(source, bytes);
  const scanner = new JsonScanner(source, text, { uniqueKeys: true });
  const place = text.trimStart().startsWith("{") ? scanner.document() : null;
  if (place !== null) return fieldsOf({ scanner, text, ...place });
  const problem = "this is not a JSON object, so nothing can be merged into it: consume or replace it";
  throw invalidJson(source, text, 0, problem);
}

const guidanceOf = (text: string): Fields => new Map([["guidance", quoted(text)]]);

/** What a merge adds: a JSON object, or any other text as guidance. */
export function parsePart(bytes: Uint8Array): Fields {
  const source = "the note to merge";
  const text = decodeJson(source, bytes);
  return text.trimStart().startsWith("{") ? parseNote(source, bytes) : guidanceOf(text);
}

/** Stops at the limit, since indenting can make a deep note a thousand times larger. */
function spell(note: Fields): Uint8Array {
  const pieces: string[] = [];
  let size = 0;
  function emit(piece: string): void {
    if ((size += piece.length) > NOTE_LIMIT_BYTES) {
      throw new HoldfastError("too-large", `the merged note would be over the limit of ${NOTE_LIMIT_BYTES} bytes`);
    }
    pieces.push(piece);
  }
  function walk(value: Value, newline: string): void {
    const open = openingOf(value);
    if (open !== "{" && open !== "[") return emit(literalOf(value as string | Span));
    const deeper = `${newline}  `;
    const between = `,${deeper}`;
    let count = 0;
    emit(open);
    eachMember(value as Span | Fields, (key, member) => {
      emit(count++ === 0 ? deeper : between);
      if (key !== null) emit(`${quoted(key)}: `);
      walk(member, deeper);
    });
    emit((count === 0 ? "" : newline) + (open === "{" ? "}" : "]"));
  }
  walk(note, "\n");
  emit("\n");
  return Buffer.from(pieces.join(""));
}

/** MAILBOX-4: answers merge by key, a pause stays, any other key of `part` wins, and the rest of `pending` is kept. */
export function merge(pending: Fields, part: Fields, nowMs: number): Uint8Array {
  const merged = new Map(pending);
  for (const [key, value] of part) {
    const old = merged.get(key) ?? "null";
    // Only `true` begins with this letter.
    const isPaused = key === "pause" && openingOf(old) === "t";
    if (key === "answers" && openingOf(old) === "{" && openingOf(value) === "{") merged.set(key, fieldsOf(old, value));
    else if (key !== "writtenAt" && !isPaused) merged.set(key, value);
  }
  merged.set("writtenAt", String(Math.floor(nowMs / 1000)));
  return spell(merged);
}

function isJsonObject(text: string): boolean {
  try {
    JSON.parse(text);
    return text.trimStart().startsWith("{");
  } catch {
    return false;
  }
}

/** The original discards a note that is not a JSON object, so any other text becomes the guidance of one. */
export function asJsonNote(bytes: Uint8Array, nowMs: number): Uint8Array {
  const text = decodeJson("the note", bytes).replace(/^\ufeff/, "");
  return isJsonObject(text) ? Buffer.from(text) : merge(new Map(), guidanceOf(text), nowMs);
}
