/** Tells an operation that never ends from one that is only too long to follow. */
import type { Entry } from "../suite/events.js";

/** The checker follows no operation further than this. */
export const STEP_LIMIT = 10_000;

/** Whether the second half of the calls only repeats calls of the first, with the same replies. */
export function isLooping(calls: Entry<unknown, unknown>["calls"]): boolean {
  const keys = calls.map(({ call, reply }) => JSON.stringify([call, reply]));
  const earlier = new Set(keys.splice(0, keys.length >> 1));
  return keys.every((key) => earlier.has(key));
}
