/** What a reader demands of each record of an unfinished change. */
import type { Schema } from "../schema.js";

const DIGEST = "^[0-9a-f]{64}$";

export const JOURNAL = {
  type: "object",
  properties: {
    change: {
      type: "object",
      properties: { base: { type: ["string", "null"], pattern: DIGEST }, next: { type: "string", pattern: DIGEST } },
      required: ["base", "next"],
    },
  },
  required: ["change"],
} as const satisfies Schema;

export const TRANSACTION_NOTE = {
  type: "object",
  properties: { version: { enum: [1] }, files: { type: "array", items: { type: "string" }, minItems: 1 } },
  required: ["version", "files"],
} as const satisfies Schema;

/** The text of a symbolic link, which is not JSON. */
export const INTENT = { type: "string", pattern: "^1-([0-9a-f]{26})-([0-9a-f]{26})$" } as const satisfies Schema;
