/** The merge rule, and the original writer's spelling of a note. */
import { NOTE_LIMIT_BYTES } from "../../spec/mailbox.js";
import { decodeJson, invalidJson, jsonc, parseJson } from "../files/json-syntax.js";
import { HoldfastError } from "../io/errors.js";

/** JSON that keeps the order of its keys and the spelling of its numbers. A string here is a literal, as written. */
type Value = Fields | Value[] | string;
export type Fields = Map<string, Value>;

const quoted = (text: string): string =>
  JSON.stringify(text).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Builds the value as the text goes by, since a syntax tree of a large note would take a hundred times its size. */
function fieldsOf(source: string, text: string): Fields {
  const top: Value[] = [];
  const open: (Fields | Value[])[] = [top];
  let key = "";
  const add = (value: Value): void => {
    const parent = open.at(-1);
    if (parent instanceof Map) parent.set(key, value);
    else parent?.push(value);
  };
  const begin = (value: Fields | Value[]): void => {
    add(value);
    open.push(value);
  };
  const end = (): void => void open.pop();
  jsonc().visit(text, {
    onObjectBegin: () => begin(new Map()),
    onArrayBegin: () => begin([]),
    onObjectEnd: end,
    onArrayEnd: end,
    onObjectProperty(name, offset) {
      if ((open.at(-1) as Fields).has(name))
        throw invalidJson(source, text, offset, `the key ${quoted(name)} is repeated`);
      key = name;
    },
    onLiteralValue: (value: unknown, offset, length) =>
      add(typeof value === "string" ? quoted(value) : text.slice(offset, offset + length)),
  });
  return top[0] as Fields;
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
  return fieldsOf(source, text);
}

/** What a merge adds: a JSON object, or any other text as guidance. */
export function parsePart(bytes: Uint8Array): Fields {
  const source = "the note to merge";
  const text = decodeJson(source, bytes);
  return text.trimStart().startsWith("{") ? parseNote(source, bytes) : new Map([["guidance", quoted(text)]]);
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
    if (typeof value === "string") return emit(value);
    const [open, close] = Array.isArray(value) ? ["[", "]"] : ["{", "}"];
    const deeper = `${newline}  `;
    const between = `,${deeper}`;
    let isFirst = true;
    emit(open);
    for (const [key, item] of value.entries()) {
      emit(isFirst ? deeper : between);
      if (typeof key === "string") emit(`${quoted(key)}: `);
      walk(item, deeper);
      isFirst = false;
    }
    emit(isFirst ? close : newline + close);
  }
  walk(note, "\n");
  emit("\n");
  return Buffer.from(pieces.join(""));
}

/** MAILBOX-4: answers merge by key, a pause stays, any other key of `part` wins, and the rest of `pending` is kept. */
export function merge(pending: Fields, part: Fields, nowMs: number): Uint8Array {
  const merged = new Map(pending);
  for (const [key, value] of part) {
    const old = merged.get(key);
    const isPaused = key === "pause" && old === "true";
    if (key === "answers" && old instanceof Map && value instanceof Map) merged.set(key, new Map([...old, ...value]));
    else if (key !== "writtenAt" && !isPaused) merged.set(key, value);
  }
  merged.set("writtenAt", String(Math.floor(nowMs / 1000)));
  return spell(merged);
}
