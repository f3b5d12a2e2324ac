/** The part of JSON Schema, draft 7, in which stored files are described. Readers and pages use the same descriptions. */

export type JsonType = "null" | "boolean" | "number" | "string" | "array" | "object";

export interface Schema {
  readonly type?: JsonType | readonly JsonType[];
  readonly enum?: readonly (string | number | null)[];
  readonly pattern?: string;
  readonly minLength?: 1;
  readonly minItems?: number;
  /** One schema for all elements, or one for each place. */
  readonly items?: Schema | readonly Schema[];
  readonly properties?: Readonly<Record<string, Schema>>;
  /** Each of these is among the `properties`. */
  readonly required?: readonly string[];
  readonly anyOf?: readonly Schema[];
}
