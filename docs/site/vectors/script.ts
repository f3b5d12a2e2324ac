/** What each protocol tells the generator of vectors. It lists folders and operations, and never an answer. */
import type { Program } from "../../../spec/syscalls.js";
import type { Changes, Files } from "./folder.js";

export type Args = Readonly<Record<string, unknown>>;
export type Answer = Readonly<Record<string, unknown>>;

/** An operation, its arguments, and how long after the epoch it runs. */
export type Step = readonly [operation: string, args?: Args, laterMs?: number];

export interface Scene {
  readonly name: string;
  /** The scene whose folder this one starts from. The default is an empty folder. */
  readonly from?: string;
  /** What holdfast does to the folder. */
  readonly steps?: readonly Step[];
  /** What somebody else then does to it. */
  readonly edits?: Changes | ((files: Files) => Changes);
  /** Each runs on a fresh copy of the folder, and becomes a case. */
  readonly probes: readonly Step[];
}

/** Each folder that a kill of `step` can leave gets the probes. */
export interface Kill {
  readonly from: string;
  readonly step: Step;
  /** Only the kills just before a name is moved or removed, for a step that has very many. */
  readonly isCoarse?: true;
  readonly probes: readonly Step[];
}

export interface Script {
  /** Whether the operations are verbs of the command, with its arguments and its output. */
  readonly isCommand: boolean;
  /** Arguments that every operation gets. */
  readonly common: Args;
  /** Each calls a public function, and returns what `--json` would print. */
  readonly operations: Readonly<Record<string, (args: never) => object | Promise<object>>>;
  /** Whether the command exits with 1 for this answer, which is no error. */
  isRefusal(operation: string, answer: Answer): boolean;
  /** Leaves out the sentences for people, and whatever else a port may say in another way. */
  essence(answer: Answer): Answer;
  /** Patterns for the paths that are compared as JSON, and for those that are not compared. */
  readonly json: readonly string[];
  readonly ignored: readonly string[];
  readonly ids: readonly string[];
  namesOf(id: string): Answer;
  readonly scenes: readonly Scene[];
  readonly kills: readonly Kill[];
  /** Takes out of a folder what differs from process to process. */
  tidy?(files: Files): Files;
  /** The folders that a kill of `program` could leave, if it starts among `files`. */
  killing?(program: Program, files: Files): Promise<Files[]>;
}

/** For functions that have no command, refuse nothing, and make no name of an id. */
export const PLAIN = {
  isCommand: false,
  isRefusal: () => false,
  essence: (answer) => answer,
  json: [],
  ignored: [],
  ids: [],
  namesOf: () => ({}),
} satisfies Partial<Script>;

/** `answer` without these fields, at any depth. */
export const without = (answer: Answer, ...fields: string[]): Answer =>
  JSON.parse(JSON.stringify(answer), (key, value: unknown) => (fields.includes(key) ? undefined : value)) as Answer;

export function textAt(files: Files, path: string): string {
  const text = files[path];
  if (typeof text !== "string") throw new Error(`no text at ${path}, among ${Object.keys(files).join(", ")}`);
  return text;
}

/** An edit that gives the JSON object at `path` these fields. An undefined one is removed. */
export const withFields =
  (path: string, fields: Args) =>
  (files: Files): Changes => ({ [path]: JSON.stringify({ ...JSON.parse(textAt(files, path)), ...fields }) });

/** Scenes that differ from `from` by one edit each. */
export const variations = (
  from: string,
  probes: readonly Step[],
  edits: Readonly<Record<string, NonNullable<Scene["edits"]>>>,
): Scene[] => Object.entries(edits).map(([name, one]) => ({ name, from, edits: one, probes }));
