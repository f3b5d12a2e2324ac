/** The record of who put what into a file. It lies beside that file, so every owner sees it under the same lock. */
import * as v from "valibot";
import { RECORD_LIMIT_BYTES } from "../../../spec/policy/limits.js";
import type { Op, Stat } from "../../../spec/syscalls.js";
import { recordPath, storeRecord } from "../../durable/journal.js";
import { decodeJson, parseJson } from "../../durable/json.js";
import { readOwn, statOwn } from "../../durable/own.js";
import { foresee } from "../../durable/recovery.js";
import { committedNote } from "../../durable/transaction.js";
import * as sys from "../../sys/calls.js";
import { HoldfastError } from "../../sys/errors.js";
import { LANGUAGES } from "../blocks/languages.js";
import { matcherKey } from "../claude-code/hooks.js";
import type { Rejection } from "../load.js";
import { FORMATS, jsonSchema, pathSchema } from "../schema.js";
import { canonical, fieldOf, isObject, pathKey, type Json, type JsonObject, type Path } from "../values.js";
import { attributesFor, unlessShutOut } from "./access.js";
import { readKept } from "./kept.js";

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

const VERSION = 3;

const ledgerSchema = v.object({
  // Each version is a subset of the next.
  version: v.picklist([1, 2, VERSION]),
  holdings: v.array(holdingSchema),
  /** With no claims: the files that an install is dropping, until their own records are complete. */
  leaving: v.optional(v.array(holdingSchema)),
  /** If we made the file: the digest of what we last wrote. Once somebody else has saved it, it is theirs. */
  made: v.optional(v.string()),
  scaffolds: v.array(scaffoldSchema),
  /** POLICY-16: the kept file that holds the operator's overwritten texts. On the disk, a claim has only their numbers. */
  quotes: v.optional(v.pipe(v.string(), v.regex(/^quotes-\w+$/))),
  /** Audit lines of committed changes, until they are safe in the log of their state folder. */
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

type Replacing = (text: string) => string | undefined;

/** `claim`, with each text of the operator's replaced. One that has no replacement is forgotten. */
function requotedClaim(claim: Claim, replace: Replacing): Claim {
  if (claim.kind !== "hook")
    return claim.overwritten === undefined ? claim : { ...claim, overwritten: replace(claim.overwritten) };
  const amended = claim.amended?.flatMap((one) => {
    const was = one.was === null ? null : replace(one.was);
    return was === undefined ? [] : [{ ...one, was }];
  });
  return amended ? { ...claim, amended } : claim;
}

export const withoutQuotes = (claim: Claim): Claim => requotedClaim(claim, () => undefined);

const requoted = (ledger: Ledger, replace: Replacing): Ledger => ({
  ...ledger,
  holdings: ledger.holdings.map((one) => ({
    ...one,
    claims: one.claims.map((claim) => requotedClaim(claim, replace)),
  })),
});

/** The texts that belong in the file which `quotes` names. */
export function quotesIn(ledger: Ledger): string[] {
  const texts: string[] = [];
  requoted(ledger, (text) => void texts.push(text));
  return texts;
}

export function ledgerBytes(ledger: Ledger, more: object = {}): Uint8Array {
  let count = 0;
  const stored = ledger.quotes ? requoted(ledger, () => String(count++)) : ledger;
  return Buffer.from(`${JSON.stringify({ ...stored, ...more })}\n`);
}

/** A clone has the ledger and not the texts, and then there is nothing to put back. */
function* withQuotes(ledger: Ledger, served: string): Op<Ledger> {
  if (ledger.quotes === undefined) return ledger;
  const texts = yield* readKept(served, ledger.quotes);
  return requoted({ ...ledger, quotes: texts ? ledger.quotes : undefined }, (number) => texts?.[Number(number)]);
}

function parseLedger(path: string, bytes: Uint8Array): Ledger {
  let stored: Json = null;
  try {
    stored = parseJson(path, decodeJson(path, bytes)) as Json;
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
  }
  const checked = v.safeParse(ledgerSchema, stored, { abortEarly: true });
  if (checked.success) return { ...checked.output, version: VERSION };
  if (Number(fieldOf(stored, "version")) > VERSION) {
    throw new HoldfastError("unsupported", `${path} is from a later release of holdfast: upgrade, or move it away`, {
      path,
    });
  }
  const advice = "Move it away, then assert with --claim to record your entries again";
  throw new HoldfastError("invalid-json", `${path}, the record of who owns what, is damaged. ${advice}`, { path });
}

export interface Stored {
  readonly ledger: Ledger;
  /** Of the file that holds it, which says who may have written it. */
  readonly stat?: Stat;
}

/** Reads the ledger of `served`, or the journal that is to become it. */
export function* readLedger(path: string, served: string): Op<Stored> {
  // A stranger's is refused as that, even if we may not read it.
  const file = (yield* statOwn(path, served)) && (yield* readOwn(path, RECORD_LIMIT_BYTES, served));
  if (!file) return { ledger: EMPTY_LEDGER };
  return { ledger: yield* withQuotes(parseLedger(path, file.bytes), served), stat: file.stat };
}

export function* currentLedger(path: string): Op<Ledger | Rejection> {
  const found = yield* unlessShutOut(readLedger(recordPath(path), path));
  return "refused" in found ? found : found.ledger;
}

export interface Foreseen extends Stored {
  /** The name that holds the file's content. */
  readonly source: string;
  readonly interrupted: boolean;
}

function* foreseeing(path: string): Op<Foreseen> {
  const { record, source, interrupted } = yield* foresee(path);
  return {
    ...(yield* readLedger(record, path)),
    source,
    interrupted: interrupted || (yield* committedNote(path)) !== null,
  };
}

/** What recovery would leave, found without a write. */
export const foreseeLedger = (path: string): Op<Foreseen | Rejection> => unlessShutOut(foreseeing(path));

/** Replaces the ledger alone. The caller holds the file's lock, and syncs the folder if the change must last. */
export function* storeLedger(path: string, ledger: Ledger): Op<void> {
  const isEmpty = ledger.holdings.length + ledger.unlogged.length === 0 && !ledger.made && !ledger.leaving;
  if (isEmpty) return void (yield* sys.unlink(recordPath(path), "ENOENT"));
  yield* storeRecord(path, ledgerBytes(ledger), yield* attributesFor(path));
}
