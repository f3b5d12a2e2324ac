/** What an operation gave, as text that can be compared and shown. */
import { toText, type Snapshot } from "../disk/disk.js";

/** The content of every name. */
export type Contents = ReadonlyMap<string, string>;

export interface Answered {
  /** Two answers are equal when their texts are, and both or neither are failures. Of an error, this is its code. */
  readonly text: string;
  /** How it failed, in words that go on from "it". */
  readonly failure?: string | undefined;
  /** The result itself, for a model. An error is `{ error: code, message }`. */
  readonly data?: unknown;
  /** For a look at the files, which has no text. */
  readonly files?: Contents | undefined;
}

const FOLDER = "<folder>";
const SHOWN_CHARACTERS = 200;
const CONTEXT = 16;
const SHOWN_ALTERNATIVES = 4;
const EMPTY_FILE_HINT = ". If an empty file means nothing here, as with a lock file, make it in setup";

/** Bytes that are not UTF-8 would all read alike, so such a file is compared byte by byte. */
export function contentsOf(snapshot: Snapshot): Contents {
  const shown = (content: string): string => (toText(content).includes("\uFFFD") ? content : toText(content));
  return new Map(
    [...snapshot].map(([path, entry]) => [
      path,
      entry.kind === "file" ? shown(entry.content) : entry.kind === "folder" ? FOLDER : `<link to ${entry.text}>`,
    ]),
  );
}

/** A folder that holds something shows by that. Its own name would only tell that it was made a moment earlier. */
export function tellingNames(files: Contents): string[] {
  const parents = new Set([...files.keys()].map((name) => name.replace(/\/?[^/]*$/, "")));
  return [...files].flatMap(([name, content]) => (content === FOLDER && parents.has(name) ? [] : name));
}

export const onlyNames = (files: Contents, isKept: (name: string) => boolean): Contents =>
  new Map([...files].filter(([name]) => isKept(name)));

export const keyOf = ({ text, failure, files }: Answered): string =>
  `${failure === undefined ? "=" : "!"}${files ? JSON.stringify([...files].sort()) : text}`;

const clipped = (text: string): string =>
  text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;

/** Long texts often begin alike, and a reader needs to see where they part. */
function fromDifference(text: string, others: readonly Answered[]): string {
  let same = 0;
  while (same < text.length && others.every((other) => other.text[same] === text[same])) same++;
  return others.length > 0 && same > 2 * CONTEXT ? `…${text.slice(same - CONTEXT)}` : text;
}

/** Of a folder, only the names in which it differs from one of `others`. */
export function shown({ text, failure, files }: Answered, others: readonly Answered[]): string {
  if (failure !== undefined) return `an error (it ${clipped(failure)})`;
  if (files === undefined) return clipped(fromDifference(text, others)) || "nothing";
  const names = new Set([files, ...others.map((other) => other.files ?? [])].flatMap((one) => [...one.keys()]));
  const described = ([...names] as string[])
    .filter((name) => others.some((other) => other.files?.get(name) !== files.get(name)))
    .sort()
    .map((name) => (files.has(name) ? `${name} = ${clipped(JSON.stringify(files.get(name)))}` : `no ${name}`));
  return `{${described.join(", ")}}`;
}

/** Whether only files that are empty wherever they exist tell `files` from one of `expected`. */
function differsInEmptyFiles({ files }: Answered, expected: readonly Answered[]): boolean {
  const isSpare = (name: string): boolean => !files?.get(name) && expected.every((one) => !one.files?.get(name));
  const isAlike = (other: Contents): boolean =>
    [...other.keys(), ...(files?.keys() ?? [])].every((name) => files?.get(name) === other.get(name) || isSpare(name));
  return files !== undefined && expected.some((one) => one.files && isAlike(one.files));
}

/** Completes the sentence "At the end, …". `source` is what gives the `expected` answers. */
export function mismatchWords(label: string, given: Answered, expected: readonly Answered[], source: string): string {
  const texts = [...new Set(expected.map((one) => shown(one, one.files ? [given] : [given, ...expected])))];
  const more = texts.length - SHOWN_ALTERNATIVES;
  const allowed =
    texts.slice(0, SHOWN_ALTERNATIVES).join(" or ") +
    (more > 0 ? ` or ${more === 1 ? "one" : `one of ${more}`} more` : "");
  const seen = given.files
    ? `the folder has ${shown(given, expected)}`
    : `${label} ${given.failure === undefined ? `gives ${shown(given, expected)}` : clipped(given.failure)}`;
  const hint = differsInEmptyFiles(given, expected) ? EMPTY_FILE_HINT : "";
  return `${seen}, where ${source} ${given.files ? "leaves" : "gives"} ${allowed || "no answer"}${hint}`;
}
