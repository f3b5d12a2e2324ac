/** The policy format. docs/examples/policy/policy.schema.json publishes the same rules. */
import * as v from "valibot";
import { POLICY_DEPTH_LIMIT } from "../../spec/policy/limits.js";
import { HoldfastError } from "../io/errors.js";
import { isObject, type Json, type JsonObject, type Path } from "./values.js";

/** One Claude Code command hook. */
export interface Hook {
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
}

/** A part of the file, and who decides it. */
export type Surface = { readonly path: Path; readonly description?: string | undefined } & (
  | { readonly policy: "own" | "seed"; readonly value: Json }
  | { readonly policy: "operator" }
  | {
      readonly policy: "own-subset";
      /** Elements that the array must hold. */
      readonly items?: readonly Json[] | undefined;
      /** More `items`: the strings under `key` in a file that the operator keeps, relative to the state folder. */
      readonly extensions?: { readonly file: string; readonly key: string } | undefined;
      /** Keys that the object must hold, each owned like an `own` surface. */
      readonly entries?: JsonObject | undefined;
      readonly hooks?: readonly Hook[] | undefined;
      /** Where the hooks' scripts used to be. A hook that runs one from there is pointed at the new place. */
      readonly formerFolders?: readonly string[] | undefined;
    }
);

export interface Policy {
  readonly $schema?: string | undefined;
  readonly version?: 1 | undefined;
  /** The tool's name. Entries are recorded under it. */
  readonly owner: string;
  readonly description?: string | undefined;
  /** By default `"claude-code"` if a surface is one that only Claude Code has, and otherwise `"json"`. */
  readonly runtime?: "claude-code" | "json" | undefined;
  /** Turns on `{{name}}` in strings, and defines names besides `home`, `here` and `state`. */
  readonly variables?: Readonly<Record<string, string>> | undefined;
  readonly surfaces: readonly Surface[];
  /** Each flag's type, or the words that it may be. */
  readonly flags?: Readonly<Record<string, "boolean" | readonly string[]>> | undefined;
}

const word = v.pipe(v.string(), v.regex(/\S/, "it must not be blank"));
const text = v.optional(v.string());
const truth = v.optional(v.boolean());
const index = v.pipe(v.number(), v.integer(), v.minValue(0));
export const pathSchema = v.pipe(v.array(v.union([v.string(), index])), v.maxLength(POLICY_DEPTH_LIMIT));
export const jsonSchema = v.custom<Json>((value) => value !== undefined, "a value is missing");

const hookSchema = v.strictObject({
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
});

const common = { path: pathSchema, description: text };
const surfaceSchema = v.variant("policy", [
  v.strictObject({ ...common, policy: v.literal("own"), value: jsonSchema }),
  v.strictObject({
    ...common,
    policy: v.literal("own-subset"),
    items: v.optional(v.array(jsonSchema)),
    extensions: v.optional(v.strictObject({ file: word, key: v.string() })),
    entries: v.optional(v.custom<JsonObject>(isObject, "it must be an object")),
    hooks: v.optional(v.array(hookSchema)),
    formerFolders: v.optional(v.array(word)),
  }),
  v.strictObject({ ...common, policy: v.literal("seed"), value: jsonSchema }),
  v.strictObject({ ...common, policy: v.literal("operator") }),
]);

const policySchema = v.strictObject({
  $schema: text,
  version: v.optional(v.literal(1)),
  owner: word,
  description: text,
  runtime: v.optional(v.picklist(["claude-code", "json"])),
  variables: v.optional(v.record(v.pipe(v.string(), v.regex(/^\w+$/)), v.string())),
  surfaces: v.array(surfaceSchema),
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

function problemOf(surface: Surface): string | undefined {
  if (surface.policy === "operator") return undefined;
  if (surface.policy !== "own-subset") return surface.path.length === 0 ? "the path is empty" : undefined;
  const { items, entries, hooks, extensions, formerFolders } = surface;
  if ([items, entries, hooks].filter(Boolean).length !== 1) return "it needs exactly one of items, entries and hooks";
  if (extensions && !items) return "extensions go with items";
  if (formerFolders && !hooks) return "formerFolders go with hooks";
  const ids = new Set<string>();
  const repeated = hooks?.find(({ id }) => ids.size === ids.add(id).size);
  return repeated && `two hooks have the id ${JSON.stringify(repeated.id)}`;
}

/** `source` names the policy in errors. */
export function checkPolicy(source: string, given: unknown): Policy {
  requireJson(source, given, 0);
  // The copy drops properties that are undefined, and is ours whatever the caller does next.
  const checked = v.safeParse(policySchema, JSON.parse(JSON.stringify(given)), { abortEarly: true });
  if (!checked.success) {
    const [issue] = checked.issues;
    const known = issue.expected === "never" ? "no such field" : issue.received === "undefined" && "it is missing";
    throw badPolicy(source, `${v.getDotPath(issue) ?? "the top level"}: ${known || issue.message}`);
  }
  for (const [place, surface] of checked.output.surfaces.entries()) {
    const problem = problemOf(surface);
    if (problem) throw badPolicy(source, `surfaces.${place}: ${problem}`);
  }
  return checked.output;
}
