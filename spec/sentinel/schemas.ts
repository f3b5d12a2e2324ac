/** What a reader demands of each stored file. */
import type { Schema } from "../schema.js";

/** Ours may be longer than the original's, so that there is always a next one. */
export const TOKEN = { type: "string", pattern: "^[0-9]{1,40}$" } as const satisfies Schema;
const TOKEN_OR_NONE = { type: ["string", "null"], pattern: TOKEN.pattern } as const satisfies Schema;

/** Its reader takes each number for a string of the number's spelling, so that no token is rounded. */
export const SENTINEL = {
  type: "object",
  properties: { schema: { enum: [1, "1", null] }, token: { type: ["number", "string"], pattern: TOKEN.pattern } },
  required: ["token"],
  anyOf: [
    { properties: { holdfast: {} }, required: ["holdfast"] },
    { properties: { token: { pattern: "^[0-9]{1,30}$" } } },
  ],
} as const satisfies Schema;

export const PAYLOAD = {
  type: "object",
  properties: {
    schema: { enum: [1, null] },
    context: { type: "string" },
    query: { type: ["string", "null"] },
    telemetry: { type: ["object", "null"] },
    token: TOKEN,
  },
  required: ["context"],
} as const satisfies Schema;

export const LEDGER = {
  type: "object",
  properties: {
    version: { enum: [1] },
    last: TOKEN_OR_NONE,
    open: { type: "array", items: TOKEN },
    written: TOKEN_OR_NONE,
    fence: TOKEN_OR_NONE,
    revoked: TOKEN_OR_NONE,
    cursor: TOKEN_OR_NONE,
  },
  required: ["version", "last", "open", "written", "fence", "revoked", "cursor"],
} as const satisfies Schema;

/** One value of the ledger's `leases`. */
export const LEASE = {
  type: "array",
  items: [{ type: "number" }, { type: "number" }, { type: "string" }],
  minItems: 2,
} as const satisfies Schema;

export const FLOOR = { type: "object", properties: { floor: TOKEN }, required: ["floor"] } as const satisfies Schema;
