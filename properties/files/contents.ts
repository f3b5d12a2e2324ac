/** How the model's contents are written: as a JSON list of their entries. */
import { UNUSABLE, type Content } from "../../model/files.js";

export const FILE = "state/data.json";
export const LOG = "state/log";
export const own = (suffix: string): string => `state/.holdfast.data.json.${suffix}`;
/** Where an editor writes a save before it renames it. */
export const DRAFT = "state/draft-";
export const CONFLICT = /[./]conflict-\d+$/;
export const PRIVATE_MODE = 0o640;
export const TORN: Content = "torn";
export const UNUSABLE_TEXTS = { syntax: '["s",]', number: '["s",9007199254740993]', key: '[{"s":1,"s":2}]' };

/** Entries that stand for long, non-ASCII texts. Two contents that begin with one share all of it as a prefix. */
const FILLERS = new Map([
  ["long", "é漢😀".repeat(500)],
  // Past 64 KiB, where a driver uses the thread pool, and past 1 MiB, where a digest is made in parts.
  ["huge", "é漢😀".repeat(120_000)],
]);
const NAMES = new Map([...FILLERS].map(([name, text]) => [text, name]));

export const contentOfList = (list: readonly string[]): Content =>
  list.map((entry) => NAMES.get(entry) ?? entry).join("+");

export const textOf = (content: Content): string =>
  JSON.stringify(content.split("+").map((entry) => FILLERS.get(entry) ?? entry));

export function contentOf(text: string): Content {
  if (Object.values(UNUSABLE_TEXTS).includes(text)) return UNUSABLE;
  try {
    return contentOfList(JSON.parse(text) as string[]);
  } catch {
    return TORN;
  }
}

/** Whether `text` is a content, or the start of one that is being written. */
export const isPartOfContent = (text: string): boolean => /^\[\s*(?=")("[^"]*"\s*,?\s*)*("[^"]*|\]\s*)?$/.test(text);
