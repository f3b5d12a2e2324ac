/** What the suites of the protocols with a `waitMs` option observe of a wait. */
import * as sys from "../impl/sys/calls.js";
import type { Op } from "../spec/syscalls.js";
import { tamper } from "./tamper.js";

/** Long enough for a waiter to look more than once, and short enough to keep a search small. */
export const WAIT_MS = 30;

export interface Timed<T> {
  readonly result: T;
  /** Whether it paused, other than to retry a call that Windows refused. */
  readonly slept: boolean;
  readonly reachedCap: boolean;
}

export function* timed<T>(waiter: Op<T>): Op<Timed<T>> {
  const began = yield* sys.monotonic();
  let slept = false;
  const result = yield* tamper(waiter, (call) => void (slept ||= call.name === "sleep" && !call.retry));
  return { result, slept, reachedCap: (yield* sys.monotonic()) - began >= WAIT_MS };
}
