/** The policy format. docs/examples/policy/policy.schema.json publishes the same rules. */
import * as v from "valibot";
import { POLICY_DEPTH_LIMIT } from "../../spec/policy/limits.js";
import { HoldfastError } from "../sys/errors.js";
import { LANGUAGES, type Language } from "./blocks/languages.js";
import type { FormatName } from "./formats/index.js";
import { isObject, type Json, type JsonObject, type Path, type Selector } from "./values.js";

export const FORMATS = ["json", "toml", "yaml", "text"] as const;

const SYSTEMS = ["linux", "macos", "windows"] as const;

/** Any system other than macOS and Windows counts as Linux. */
export type System = (typeof SYSTEMS)[number];

/** A part of a policy that may be for some systems only. */
export interface ForSystems {
  readonly systems?: readonly System[] | undefined;
}

export const appliesOn = (system: System, { systems }: ForSystems): boolean => systems?.includes(system) ?? true;

/** One command hook. Further fields go into the handler as they are. */
export interface Hook extends ForSystems {
  /** Stays the same from one version of the policy to the next, so that a changed command is known as this hook. */
  readonly id: string;
  readonly event: string;
  readonly matcher?: string | undefined;
  readonly command: string;
  /** With `args`, the host runs `command` without a shell. */
  readonly args?: readonly string[] | undefined;
  /** In seconds. */
  readonly timeout?: number | undefined;
  readonly if?: string | undefined;
  readonly statusMessage?: string | undefined;
  readonly async?: boolean | undefined;
  readonly asyncRewake?: boolean | undefined;
  readonly shell?: string | undefined;
  /** Register the hook only while its script exists. */
  readonly optional?: boolean | undefined;
  /** Fields that Gemini CLI knows. */
  readonly name?: string | undefined;
  readonly description?: string | undefined;
}

/** A part of the file, and who decides it. */
export type Surface = ForSystems & { readonly path: Path; readonly description?: string | undefined } & (
    | {
        readonly policy: "own" | "seed";
        readonly value: Json;
        /** On removal, leave it while the file has anything else. */
        readonly keep?: boolean | undefined;
      }
    | {
        readonly policy: "entry";
        readonly value: Json;
        readonly keep?: boolean | undefined;
        /** Earlier paths of the entry. It moves from there, with what the operator has added. */
        readonly was?: readonly Path[] | undefined;
      }
    | { readonly policy: "operator" }
    | {
        readonly policy: "own-subset";
        /** Elements that the array must hold. */
        readonly items?: readonly Json[] | undefined;
        /** More `items`: the strings under `key` in a file that the operator keeps, relative to the state folder. */
        readonly extensions?: { readonly file: string; readonly key: string } | undefined;
        /** The items are permissions, so one that the operator deletes stays away. By default, in lists such as `allow`. */
        readonly grants?: boolean | undefined;
        /** Keys that the object must hold, each owned like an `own` surface. */
        readonly entries?: JsonObject | undefined;
        readonly hooks?: readonly Hook[] | undefined;
        /** Where the hooks' scripts used to be. A hook that runs one from there is pointed at the new place. */
        readonly formerFolders?: readonly string[] | undefined;
        /** A hook's script with another of these endings is the same hook, and keeps its ending. */
        readonly suffixes?: readonly string[] | undefined;
        /** The hooks' fields that every assert puts back, though the operator has changed them. */
        readonly reset?: readonly string[] | undefined;
      }
  );

/** Where a new block goes. `before` and `after` name the first line that starts with their text. */
export type Place = "start" | "end" | { readonly before: string } | { readonly after: string };

/** Lines between two marker comments in a text file. */
export interface Block extends ForSystems {
  readonly policy: "block";
  /** Named in the markers, so keep it from version to version. */
  readonly id: string;
  readonly text: string;
  /** By default, the last place where it runs and changes no meaning. */
  readonly place?: Place | undefined;
  readonly description?: string | undefined;
}

/** One file of an install. */
export interface Target extends ForSystems {
  /** A relative path starts at the working folder. */
  readonly file: string;
  readonly description?: string | undefined;
  /** An environment variable that names the file's folder when it is set, such as `CODEX_HOME`. */
  readonly folderFrom?: string | undefined;
  /** An environment variable that stands for the home folder when it is set, such as `GEMINI_CLI_HOME`. */
  readonly homeFrom?: string | undefined;
  /** If the file cannot be merged, skip it with a warning, and install the others. */
  readonly optional?: boolean | undefined;
  /** The mode of the file if it has to be made, such as `"644"`. */
  readonly mode?: string | undefined;
  /** For blocks: the file's language, where its name and its first line do not show it. */
  readonly language?: Language | undefined;
  /** Skip the file unless its folder exists, or it does: that is how an installed host shows. */
  readonly when?: "always" | "folder-exists" | "file-exists" | undefined;
  /** By default `"text"` for blocks, and otherwise what the extension says, or `"json"`. */
  readonly format?: FormatName | undefined;
  readonly runtime?: "claude-code" | "json" | undefined;
  /** For blocks: what opens a comment, or what opens and closes one. By default it goes by the file's name. */
  readonly comment?: string | readonly [open: string, close: string] | undefined;
  /** The shell that reads the blocks, or runs the commands, so that variables are quoted for it. */
  readonly shell?: "sh" | "fish" | "powershell" | "cmd" | "none" | undefined;
  readonly surfaces: readonly (Surface | Block)[];
}

/** A policy for one file, which the caller names. */
export interface Policy {
  readonly $schema?: string | undefined;
  readonly version?: 1 | undefined;
  /** The tool's name. Entries are recorded under it. */
  readonly owner: string;
  /** Tells apart installs of one owner that their project and their variables do not. */
  readonly scope?: string | undefined;
  readonly description?: string | undefined;
  /** By default `"claude-code"` if a surface is one that only Claude Code has, and otherwise `"json"`. */
  readonly runtime?: "claude-code" | "json" | undefined;
  /** Defines names for `{{name}}` besides the built-in ones, and makes any other an error. */
  readonly variables?: Readonly<Record<string, string>> | undefined;
  readonly surfaces: readonly Surface[];
  /** Each flag's type, or the words that it may be. */
  readonly flags?: Readonly<Record<string, "boolean" | readonly string[]>> | undefined;
}

/** A policy for several files, which change together or not at all. */
export interface Installer extends Omit<Policy, "surfaces" | "runtime"> {
  readonly targets: readonly Target[];
}

/** Either kind, as it was checked. */
export type CheckedPolicy = Omit<Policy, "surfaces"> & {
  readonly surfaces?: Target["surfaces"] | undefined;
  readonly targets?: Installer["targets"] | undefined;
};

const word = v.pipe(v.string(), v.regex(/\S/, "it must not be blank"));
const text = v.optional(v.string());
const truth = v.optional(v.boolean());
const index = v.pipe(v.number(), v.integer(), v.minValue(0));
const isSelector = (value: unknown): boolean =>
  isObject(value) && Object.keys(value).length > 0 && Object.values(value).every((part) => typeof part !== "object");
const step = v.union(
  [v.string(), index, v.custom<Selector>(isSelector)],
  'it must be a key, an index, or a selector such as { "name": "acme" }',
);
export const pathSchema: v.GenericSchema<unknown, Path[number][]> = v.pipe(
  v.array(step),
  v.maxLength(POLICY_DEPTH_LIMIT),
);
export const jsonSchema: v.GenericSchema<unknown, Json> = v.custom<Json>(
  (value) => value !== undefined,
  "a value is missing",
);

const systems = v.optional(v.pipe(v.array(v.picklist(SYSTEMS)), v.nonEmpty()));
const words = v.optional(v.array(word));

const hookSchema = v.looseObject({
  systems,
  id: word,
  event: word,
  matcher: text,
  command: word,
  args: v.optional(v.array(v.string())),
  timeout: v.optional(v.pipe(v.number(), v.gtValue(0))),
  if: text,
  statusMessage: text,
  async: truth,
  asyncRewake: truth,
  shell: text,
  optional: truth,
  name: text,
  description: text,
});

const common = { path: pathSchema, description: text, systems };
const surfaceSchema = v.variant("policy", [
  v.strictObject({ ...common, policy: v.literal("own"), value: jsonSchema, keep: truth }),
  v.strictObject({
    ...common,
    policy: v.literal("own-subset"),
    items: v.optional(v.array(jsonSchema)),
    extensions: v.optional(v.strictObject({ file: word, key: v.string() })),
    entries: v.optional(v.custom<JsonObject>(isObject, "it must be an object")),
    hooks: v.optional(v.array(hookSchema)),
    grants: truth,
    formerFolders: words,
    suffixes: words,
    reset: words,
  }),
  v.strictObject({ ...common, policy: v.literal("seed"), value: jsonSchema, keep: truth }),
  v.strictObject({
    ...common,
    policy: v.literal("entry"),
    value: jsonSchema,
    keep: truth,
    was: v.optional(v.array(pathSchema)),
  }),
  v.strictObject({
    policy: v.literal("block"),
    id: v.pipe(
      v.string(),
      v.regex(/^[\w.@+-]*\w$/, "it must be letters, digits and . @ + - _, and end in a letter or digit"),
    ),
    text: v.string(),
    place: v.optional(
      v.union(
        [v.picklist(["start", "end"]), v.strictObject({ before: word }), v.strictObject({ after: word })],
        'it must be "start", "end", { "before": "a line" } or { "after": "a line" }',
      ),
    ),
    systems,
    description: text,
  }),
  v.strictObject({ ...common, policy: v.literal("operator") }),
]);

const runtime = v.optional(v.picklist(["claude-code", "json"]));
const opener = v.pipe(v.string(), v.regex(/^(?:[^\w\s]\S{0,15}|rem|dnl)$/i, "it must be a sign such as # or //"));
const closer = v.pipe(v.string(), v.regex(/^[^\w\s]{1,8}$/, "it must be a sign such as -->"));
const MODE = 'it must be three octal digits in quotes, such as "644", that let the owner read and write';
const targetSchema = v.strictObject({
  file: word,
  description: text,
  folderFrom: v.optional(word),
  homeFrom: v.optional(word),
  optional: truth,
  systems,
  mode: v.optional(v.pipe(v.string(MODE), v.regex(/^0?[67][0-7]{2}$/, MODE))),
  language: v.optional(v.picklist(LANGUAGES)),
  when: v.optional(v.picklist(["always", "folder-exists", "file-exists"])),
  format: v.optional(v.picklist(FORMATS)),
  runtime,
  comment: v.optional(v.union([opener, v.strictTuple([opener, closer])])),
  shell: v.optional(v.picklist(["sh", "fish", "powershell", "cmd", "none"])),
  surfaces: v.array(surfaceSchema),
});

export const policySchema: v.GenericSchema<unknown, CheckedPolicy> = v.strictObject({
  $schema: text,
  version: v.optional(v.literal(1)),
  owner: word,
  scope: v.optional(word),
  description: text,
  runtime,
  variables: v.optional(v.record(v.pipe(v.string(), v.regex(/^\w+$/)), v.string())),
  surfaces: v.optional(v.array(surfaceSchema)),
  targets: v.optional(v.array(targetSchema)),
  flags: v.optional(v.record(word, v.union([v.literal("boolean"), v.pipe(v.array(word), v.nonEmpty())]))),
});

export const badPolicy = (source: string, problem: string): HoldfastError =>
  new HoldfastError("bad-input", `${source} is not a valid policy: ${problem}`);

function requireJson(source: string, value: unknown, depth: number): void {
  if (depth > POLICY_DEPTH_LIMIT) throw badPolicy(source, `it is nested more than ${POLICY_DEPTH_LIMIT} deep`);
  if (typeof value === "number" && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
    throw badPolicy(source, `the number ${value} cannot be written exactly`);
  }
  if (value === null || ["string", "number", "boolean"].includes(typeof value)) return;
  const isPlain = isObject(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));
  if (!isPlain && !Array.isArray(value)) throw badPolicy(source, `it holds ${String(value)}, which is not JSON`);
  const parts = Array.isArray(value) ? value : Object.values(value as object).filter((part) => part !== undefined);
  for (const part of parts) requireJson(source, part, depth + 1);
}

function problemOf(surface: Surface | Block): string | undefined {
  if (surface.policy === "operator" || surface.policy === "block") return undefined;
  if (surface.policy !== "own-subset") {
    const paths = [surface.path, ...((surface.policy === "entry" && surface.was) || [])];
    const [last, { value }] = [surface.path.at(-1), surface];
    if (paths.some((path) => path.length === 0)) return "the path is empty";
    const fits =
      !isObject(last) ||
      (isObject(value) && Object.entries(last).every(([key, part]) => (value[key] ?? part) === part));
    return fits ? undefined : "its value must be an object that the selector at the end of its path selects";
  }
  const { items, entries, hooks, extensions } = surface;
  if ([items, entries, hooks].filter(Boolean).length !== 1) return "it needs exactly one of items, entries and hooks";
  if (extensions && !items) return "extensions go with items";
  if (surface.grants !== undefined && !items) return "grants goes with items";
  const stray = (["formerFolders", "suffixes", "reset"] as const).find((field) => surface[field] && !hooks);
  if (stray) return `${stray} go with hooks`;
  const repeated = SYSTEMS.flatMap((system) => {
    const ids = new Set<string>();
    return hooks?.filter((hook) => appliesOn(system, hook) && ids.size === ids.add(hook.id).size) ?? [];
  })[0];
  return repeated && `two hooks have the id ${JSON.stringify(repeated.id)}`;
}

/** `source` names the policy in errors. */
export function checkPolicy(source: string, given: unknown): CheckedPolicy {
  requireJson(source, given, 0);
  // The copy drops properties that are undefined, and is ours whatever the caller does next.
  const checked = v.safeParse(policySchema, JSON.parse(JSON.stringify(given)), { abortEarly: true });
  if (!checked.success) {
    const [issue] = checked.issues;
    const known = issue.expected === "never" ? "no such field" : issue.received === "undefined" && "it is missing";
    throw badPolicy(source, `${v.getDotPath(issue) ?? "the top level"}: ${known || issue.message}`);
  }
  const { surfaces, targets } = checked.output;
  if (!surfaces && !targets) throw badPolicy(source, "surfaces: it is missing, and so is targets");
  if (targets && (surfaces ?? checked.output.runtime))
    throw badPolicy(source, "with targets, surfaces and runtime go into each target");
  for (const [at, target] of (targets ?? [{ surfaces: surfaces ?? [], format: undefined }]).entries()) {
    for (const [place, surface] of target.surfaces.entries()) {
      const isText = (target.format ?? (target.surfaces[0]?.policy === "block" && "text")) === "text";
      const misfit =
        isText === (surface.policy === "block")
          ? undefined
          : 'blocks go with the format "text", and other surfaces do not';
      const problem = misfit ?? problemOf(surface);
      if (problem) throw badPolicy(source, `${targets ? `targets.${at}.` : ""}surfaces.${place}: ${problem}`);
    }
  }
  return checked.output;
}
