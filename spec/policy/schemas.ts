/** What a reader demands of a job. The policy, the ledger and the manifest have their schemas in `impl/policy/`. */
import type { Schema } from "../schema.js";

export const JOB = {
  type: "object",
  properties: {
    owner: { type: "string" },
    state: { type: "string" },
    format: { type: "string" },
    rules: { type: "array" },
    warnings: { type: "array" },
  },
  required: ["owner", "state", "format", "rules", "warnings"],
} as const satisfies Schema;
