/** Holds a parsed file to its schema. A validator from a library would take longer to load than a hook takes to run. */
import type { JsonType, Schema } from "../../spec/schema.js";

type Fields = Record<string, unknown>;

type ObjectFitting<S> = S extends { properties: infer P; required: readonly (infer R)[] }
  ? { [K in keyof P & R]: Fitting<P[K]> } & { [K in Exclude<keyof P, R>]?: Fitting<P[K]> } & Fields
  : Fields;

interface Types<S> {
  null: null;
  boolean: boolean;
  number: number;
  string: string;
  array: (S extends { items: infer Item } ? Fitting<Item> : unknown)[];
  object: ObjectFitting<S>;
}

/** The type of the values that fit a schema. */
export type Fitting<S> = S extends { enum: readonly (infer Value)[] }
  ? Value
  : S extends { type: infer T }
    ? Types<S>[(T extends readonly (infer One)[] ? One : T) & JsonType]
    : unknown;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function hasType(value: unknown, type: JsonType): boolean {
  if (value === null) return type === "null";
  if (Array.isArray(value)) return type === "array";
  // `JSON.parse` reads 1e999 as infinity.
  return type === "number" ? Number.isFinite(value) : typeof value === type;
}

function elementsFit({ items = {}, minItems = 0 }: Schema, list: readonly unknown[]): boolean {
  const schemaAt = (index: number): Schema => ("length" in items ? (items[index] ?? {}) : items);
  return list.length >= minItems && list.every((item, index) => fits(schemaAt(index), item));
}

/** The first of the schema's properties that `fields` lacks and needs, or has in another form. */
export function misfitIn({ properties = {}, required }: Schema, fields: Readonly<Fields>): string | undefined {
  for (const name in properties) {
    const value = fields[name];
    if (value === undefined ? required?.includes(name) : !fits(properties[name] as Schema, value)) return name;
  }
  return undefined;
}

export function fits<S extends Schema>(schema: S, value: unknown): value is Fitting<S> {
  const { type, pattern, minLength = 0, anyOf } = schema;
  if (typeof type === "string" ? !hasType(value, type) : type?.every((one) => !hasType(value, one))) return false;
  if (schema.enum?.every((one) => one !== value) || anyOf?.every((one) => !fits(one, value))) return false;
  if (typeof value === "string") return value.length >= minLength && (!pattern || new RegExp(pattern).test(value));
  if (Array.isArray(value)) return elementsFit(schema, value);
  return !isObject(value) || misfitIn(schema, value) === undefined;
}
