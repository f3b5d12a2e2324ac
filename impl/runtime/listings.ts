/**
 * FILES-5: a process that keeps writing into a folder does not list it each time for what dead writers left. Only a
 * `readdir` that says `recent` is answered from here, and nothing but a clean-up says so.
 */
import { LISTING_AGE_MS, type Call } from "../../spec/syscalls.js";
import { monotonicMs } from "../sys/builtins.js";
import { perform, type Settings } from "../sys/perform.js";

/** By folder. All were made after `sinceMs`, and they are forgotten together. */
const listings = new Map<string, unknown>();
let sinceMs = -Infinity;

export function recentListing(call: Call<"readdir">, settings: Settings): unknown {
  const nowMs = monotonicMs();
  // A test may have put a clock in place that goes back.
  if (nowMs < sinceMs || nowMs - sinceMs >= LISTING_AGE_MS) {
    listings.clear();
    sinceMs = nowMs;
  }
  const reply = listings.get(call.path) ?? perform(call, settings);
  if (Array.isArray(reply)) listings.set(call.path, reply);
  return reply;
}
