/** The record of who put what into a file. Every owner sees the same one, under that file's lock. */
import * as v from "valibot";
import { LANGUAGES } from "../blocks/languages.js";
import { matcherKey } from "../claude-code/hooks.js";
import { FORMATS, jsonSchema, pathSchema } from "../schema.js";
import { canonical, isObject, pathKey, type Json, type JsonObject, type Path } from "../values.js";

/** `added` is false for an entry that was there already. */
const common = { path: pathSchema, added: v.boolean() };

/** A hook as some version of the policy had it. `values` are its handler's other fields. */
const registration = {
  event: v.string(),
  matcher: v.optional(v.string()),
  command: v.string(),
  args: v.optional(v.array(v.string())),
  values: v.optional(v.custom<JsonObject>(isObject)),
};

const claimSchema = v.variant("kind", [
  v.object({
    kind: v.literal("value"),
    ...common,
    policy: v.picklist(["own", "seed", "entry", "block"]),
    value: jsonSchema,
    /** The digest of the value as we left it. */
    left: v.string(),
    /** The text that we overwrote. */
    overwritten: v.optional(v.string()),
    keep: v.optional(v.boolean()),
    /** Short digests of the values that earlier versions of the policy had. */
    former: v.optional(v.array(v.string())),
  }),
  v.object({
    kind: v.literal("item"),
    ...common,
    value: jsonSchema,
    extension: v.optional(v.boolean()),
    /** For an object: what we last wrote if that is not `value`, what earlier versions had, and the text that we changed. */
    base: v.optional(jsonSchema),
    former: v.optional(v.array(jsonSchema)),
    overwritten: v.optional(v.string()),
    /** The operator had a namesake before it came, so a name does not show which is ours. */
    isCrowded: v.optional(v.boolean()),
  }),
  v.object({
    kind: v.literal("hook"),
    ...common,
    id: v.string(),
    ...registration,
    /** The handler's other fields that the policy set. Before version 3, only these names were recorded. */
    fields: v.array(v.string()),
    former: v.optional(v.array(v.object(registration))),
    /** The fields that we changed in a handler of the operator's: the text before, if any, and the value that we left. */
    amended: v.optional(v.array(v.object({ key: v.string(), was: v.nullable(v.string()), left: jsonSchema }))),
  }),
]);

/** A container that we made, with `initial` in it, or one that we found, with the layout to give back in `closing`. */
export interface Scaffold {
  path: Path[number][];
  initial?: Json[] | undefined;
  closing?: string | undefined;
}

// Its inferred type would be too deep for a user's compiler to check in our declarations.
const scaffoldSchema: v.GenericSchema<unknown, Scaffold> = v.object({
  path: pathSchema,
  initial: v.optional(v.array(jsonSchema)),
  closing: v.optional(v.pipe(v.string(), v.regex(/^(?:[ \t]*|unmarked(?:, open)?)$/))),
});

const names = v.optional(v.record(v.string(), v.string()));

const identitySchema = v.object({
  scope: v.optional(v.string()),
  /** The file as the policy named it, which shows whether it has been copied or moved since. */
  file: v.optional(v.string()),
  /** The project's folder, if the policy has one, and the way there from the file's folder. */
  project: v.optional(v.object({ folder: v.string(), fromFile: v.string() })),
  /** The variables that choose files and paths, those that only lead to this file, and digests of the rest. */
  choices: names,
  leading: names,
  variables: names,
  /** The environment variables that chose folders, and were set. */
  environment: names,
});

/** `named` is how the policy spells the target, which may mean another file in the next run. */
const siblingSchema = v.object({
  file: v.string(),
  format: v.picklist(FORMATS),
  language: v.optional(v.picklist(LANGUAGES)),
  named: v.optional(v.string()),
  folderFrom: v.optional(v.string()),
  homeFrom: v.optional(v.string()),
  optional: v.optional(v.boolean()),
  systems: v.optional(v.array(v.string())),
});

const holdingSchema = v.object({
  owner: v.string(),
  /** A holding of version 1 or 2 has none until its install next runs. */
  install: v.optional(identitySchema),
  claims: v.array(claimSchema),
  refused: v.array(v.string()),
  /** The other targets of the owner's policy, so that an upgrade finds one that it no longer lists. */
  siblings: v.optional(v.array(siblingSchema)),
});

export const VERSION = 3;

export const ledgerSchema = v.object({
  // Each version is a subset of the next.
  version: v.picklist([1, 2, VERSION]),
  holdings: v.array(holdingSchema),
  /** With no claims: the files that an install is dropping, until their own records are complete. */
  leaving: v.optional(v.array(holdingSchema)),
  /** If we made the file: the digest of what we last wrote. Once somebody else has saved it, it is theirs. */
  made: v.optional(v.string()),
  scaffolds: v.array(scaffoldSchema),
  /** In the stub: the kept file in which this ledger was staged. */
  next: v.optional(v.pipe(v.string(), v.regex(/^next-\w+$/))),
  /** In the stub: audit lines of committed changes, until they are safe in the log of their state folder. */
  unlogged: v.array(v.object({ state: v.string(), lines: v.array(v.string()) })),
});

/** An entry of the file that an owner's policy asks for. */
export type Claim = v.InferOutput<typeof claimSchema>;
export type ClaimOf<Kind> = Extract<Claim, { kind: Kind }>;
export type Ledger = v.InferOutput<typeof ledgerSchema>;

export type Holding = Ledger["holdings"][number];
export type Identity = v.InferOutput<typeof identitySchema>;
export type Sibling = v.InferOutput<typeof siblingSchema>;

export const EMPTY_LEDGER: Ledger = { version: VERSION, holdings: [], scaffolds: [], unlogged: [] };

export const valueKey = (path: Path): string => pathKey(path);
export const itemKey = (path: Path, value: Json): string => `${pathKey(path)} item ${canonical(value)}`;

/** The value or the array that a claim is on. */
export const placeOf = (claim: Claim): Path => (claim.kind === "hook" ? [...claim.path, claim.event] : claim.path);

/** Equal for two claims on the same entry. */
export function claimKey(claim: Claim): string {
  if (claim.kind === "value") return valueKey(claim.path);
  if (claim.kind === "item") return itemKey(claim.path, claim.value);
  const { path, event, matcher, command, args } = claim;
  return JSON.stringify([pathKey(path), event, matcherKey(event, matcher), command, args]);
}

/** `claim`, without the operator's texts that a removal puts back. */
export function withoutQuotes(claim: Claim): Claim {
  if (claim.kind !== "hook") return { ...claim, overwritten: undefined };
  return { ...claim, amended: claim.amended?.filter(({ was }) => was === null) };
}
