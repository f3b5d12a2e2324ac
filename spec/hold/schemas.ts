/** What a reader demands of each stored file. */
import type { Schema } from "../schema.js";

export const MARK = {
  type: "object",
  properties: { tool_use_id: { type: "string" }, tool: { type: "string" }, reason: { type: "string" } },
  required: ["tool_use_id", "tool", "reason"],
} as const satisfies Schema;

/** The first line of the journal. */
export const CHANGE = {
  type: "object",
  properties: { ref: { type: "string" }, to: { type: ["string", "null"] } },
  required: ["ref", "to"],
} as const satisfies Schema;
