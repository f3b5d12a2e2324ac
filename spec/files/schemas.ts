/** What a reader demands of each record of an unfinished change. */
import type { Schema } from "../schema.js";

const DIGEST = "^[0-9a-f]{64}$";

const DIGESTS = {
  type: "object",
  properties: { base: { type: ["string", "null"], pattern: DIGEST }, next: { type: "string", pattern: DIGEST } },
  required: ["base", "next"],
} as const satisfies Schema;

/** Earlier releases wrote `change`, and staged beside the file alone. They refuse `replace`, which they would misread. */
export const JOURNAL = {
  type: "object",
  anyOf: [
    { properties: { replace: DIGESTS }, required: ["replace"] },
    { properties: { change: DIGESTS }, required: ["change"] },
  ],
} as const satisfies Schema;

export const TRANSACTION_NOTE = {
  type: "object",
  properties: { version: { enum: [1] }, files: { type: "array", items: { type: "string" }, minItems: 1 } },
  required: ["version", "files"],
} as const satisfies Schema;

/** The text of a symbolic link, which is not JSON. */
export const INTENT = { type: "string", pattern: "^1-([0-9a-f]{26})-([0-9a-f]{26})$" } as const satisfies Schema;
