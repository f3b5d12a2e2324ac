/** What a reader demands of each stored file. Other programs write most of them too, so that is little. */
import type { Schema } from "../schema.js";

export const RECORD = {
  type: "object",
  properties: {
    schema_version: { enum: ["1.0"] },
    status: { enum: ["claimed", "released", "superseded"] },
    audit_trail: { type: ["array", "null"] },
  },
  required: ["schema_version", "status"],
  anyOf: [
    { properties: { status: { enum: ["released", "superseded"] } } },
    { properties: { actor: { type: "object" } }, required: ["actor"] },
    { properties: { actor_key: { type: "string", pattern: "\\S" } }, required: ["actor_key"] },
  ],
} as const satisfies Schema;

/** One line of the stream. */
export const EVENT = {
  type: "object",
  properties: { subjectId: { type: "string" }, actor: { type: "string", minLength: 1 }, at: { type: "string" } },
  required: ["subjectId", "actor", "at"],
} as const satisfies Schema;

/** The first line of the index. Its checksum vouches for the other fields. */
export const INDEX_HEADER = {
  type: "object",
  properties: { version: { enum: [1] } },
  required: ["version"],
} as const satisfies Schema;

export const TRUST_BUNDLE = {
  type: "object",
  properties: { claims: { type: "array" }, evidence: { type: ["array", "null"] } },
  required: ["claims"],
} as const satisfies Schema;

/** A bundle or checkpoint that names its commit. Only an id counts: a name such as `HEAD` would own every change. */
export const SEALED = {
  type: "object",
  properties: { commit_sha: { type: "string", pattern: "^\\s*[0-9a-fA-F]{4,64}\\s*$" } },
  required: ["commit_sha"],
} as const satisfies Schema;
