/** A mark and its bytes. */
import { MARK_LIMIT_BYTES } from "../../spec/hold/limits.js";
import { MARK } from "../../spec/hold/schemas.js";
import { requireWithin } from "../durable/read.js";
import { fits } from "../durable/schema.js";
import { badInput } from "../sys/errors.js";

/** The fields are named as in the blob. Only the id is matched on: the other two are for the operator. */
export interface Mark {
  readonly tool_use_id: string;
  readonly tool: string;
  readonly reason: string;
}

export function requireCallId(id: string): string {
  if (typeof id !== "string" || id === "")
    throw badInput(`a call's id must be non-empty text, not ${JSON.stringify(id)}`);
  return id;
}

function markOf(value: unknown): Mark | null {
  const { tool_use_id, tool, reason } = (value ?? {}) as Record<string, unknown>;
  const mark = { tool_use_id, tool, reason };
  return fits(MARK, mark) ? mark : null;
}

export function encodeMark(given: Mark): Uint8Array {
  const mark = markOf(given);
  if (mark === null) throw badInput("a mark needs tool_use_id, tool and reason, each as text");
  requireCallId(mark.tool_use_id);
  // The original's parser would refuse the whole mark.
  if (Object.values(mark).some((text: string) => /\p{Cs}/u.test(text))) {
    throw badInput("a mark cannot hold half of a surrogate pair");
  }
  const bytes = Buffer.from(JSON.stringify(mark));
  requireWithin("the mark", bytes.length, MARK_LIMIT_BYTES);
  return bytes;
}

/** The JSON value in `bytes`, or undefined if there is none. */
export function valueIn(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch {
    return undefined;
  }
}

export const decodeMark = (bytes: Uint8Array): Mark | null => markOf(valueIn(bytes));
