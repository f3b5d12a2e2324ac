/**
 * The fields that suites, modules and exec have in common, and how a mistake in any of their options is told. A field
 * has one name, one set of values and one default in all three.
 */
import { inspect } from "node:util";
import * as v from "valibot";
import { UsageError } from "../base/errors.js";
import type { DiskProfile } from "../disk/profiles.js";
import { faultKindOf, type FaultKind } from "./scenario.js";

/** Of a module or an exec scenario. */
export const ACTOR_LIMIT = 16;
const FAULT_LIMIT = 8;

export type Field<Output> = v.GenericSchema<unknown, Output>;

export const flag = v.boolean("must be true or false");
export const text = v.string("must be text");

export function wholeNumber(least: number, most = Infinity): Field<number> {
  const message = `must be a whole number from ${least}${most === Infinity ? "" : ` to ${most}`}`;
  const fits = (given: number): boolean => Math.floor(given) === given && given >= least && given <= most;
  return v.pipe(v.number(message), v.check(fits, message));
}

export function seconds(least = 0, most = Infinity): Field<number> {
  const message = `must be a number of seconds${most === Infinity ? "" : ` from ${least} to ${most}`}`;
  return v.pipe(v.number(message), v.minValue(least, message), v.maxValue(most, message));
}

/** `read` gives the one spelling of a name as somebody typed it. */
export function oneOf<Name extends string>(
  names: readonly Name[],
  read: (given: string) => string | undefined = (given) => given,
): Field<Name> {
  const find = (given: unknown): Name | undefined =>
    typeof given === "string" ? names.find((name) => name === read(given)) : undefined;
  const complaint = ({ input }: { input: unknown }): string =>
    `is ${typeof input === "string" ? JSON.stringify(input) : inspect(input)}, and must be one of ${names.join(", ")}`;
  return v.pipe(
    v.custom((given) => find(given) !== undefined, complaint),
    v.transform((given) => find(given) as Name),
  );
}

export const faultsOf = <Kind extends FaultKind>(kinds: readonly Kind[]): Field<Kind[]> =>
  v.pipe(
    v.array(oneOf(kinds, faultKindOf), 'must be a list, such as ["kill"] or []'),
    v.transform((given) => [...new Set(given)]),
  );

export const listOf = <Item>(item: Field<Item>, what: string): Field<Item[]> =>
  v.pipe(
    v.array(item, `must be a list of ${what}`),
    v.minLength(1, "must not be empty"),
    v.maxLength(ACTOR_LIMIT, `may list at most ${ACTOR_LIMIT}`),
  );

type Fields<Entries extends v.ObjectEntries> = Field<v.InferOutput<v.ObjectSchema<Entries, undefined>>>;

const anObject = v.custom<Record<string, unknown>>(
  (given) => typeof given === "object" && given !== null && !Array.isArray(given),
  "must be an object",
);

/** Other fields are passed over. */
export const fields = <Entries extends v.ObjectEntries>(entries: Entries): Fields<Entries> =>
  v.pipe(anObject, v.object(entries, "is missing") as never) as Fields<Entries>;

/** Any other field is a mistake. A misspelt one is named before the one that it leaves missing. */
export function onlyFields<Entries extends v.ObjectEntries>(entries: Entries): Fields<Entries> {
  const known = Object.keys(entries);
  const named = v.record(v.picklist(known, `is not known. The fields are ${known.join(", ")}`), v.unknown());
  return v.pipe(anObject, named, v.object(entries, "is missing") as never) as Fields<Entries>;
}

/** What may go wrong in a run of code that has no suite. A front end names the faults and disks that it has. */
export function conditionFields<Kind extends FaultKind, Disk extends DiskProfile>(
  kinds: readonly Kind[],
  disks: readonly Disk[],
): {
  faults: v.OptionalSchema<Field<Kind[]>, never[]>;
  faultLimit: v.OptionalSchema<Field<number>, 1>;
  disk: v.OptionalSchema<Field<Disk>, "weakest">;
} {
  return {
    faults: v.optional(faultsOf(kinds), []),
    faultLimit: v.optional(wholeNumber(0, FAULT_LIMIT), 1),
    disk: v.optional(
      oneOf(disks, (given) => given.trim().toLowerCase()),
      "weakest",
    ),
  };
}

export const durable = v.optional(flag, true);

/** `owner` is a file's path, or words such as "the options". */
export const badField = (owner: string, field: string, complaint: string): UsageError =>
  new UsageError(`${owner}: "${field}" ${complaint}`);

/** Throws a usage error that names the first field that does not fit. */
export function parse<Output>(schema: Field<Output>, given: unknown, owner: string): Output {
  const parsed = v.safeParse(schema, given, { abortEarly: true });
  if (parsed.success) return parsed.output;
  const [{ message, path = [] }] = parsed.issues;
  const field = path.map(({ key }) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
  throw field === "" ? new UsageError(`${owner}: it ${message}`) : badField(owner, field.slice(1), message);
}
