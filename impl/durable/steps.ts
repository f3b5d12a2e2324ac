/** Ways to run an operation's steps. */
import type { Op } from "../../spec/syscalls.js";
import * as sys from "../sys/calls.js";
import { naming } from "../sys/errors.js";

/** Runs `body`, then closes `fd`, which was opened for `path`. */
export function* closing<T>(fd: number, path: string, body: Op<T>): Op<T> {
  try {
    return yield* body;
  } catch (error) {
    throw naming(path, error);
  } finally {
    yield* sys.close(fd);
  }
}

const PAUSE = { firstMs: 20, growth: 1.5, longestMs: 100 };

/** Repeats `attempt` until its result `isFinal`, and once more when `waitMs` have passed. It holds nothing meanwhile. */
export function* polling<T>(
  waitMs: number,
  attempt: (isLast: boolean) => Op<T>,
  isFinal: (result: T) => boolean,
): Op<T> {
  if (waitMs <= 0) return yield* attempt(true);
  const deadline = (yield* sys.monotonic()) + waitMs;
  let isLast = false;
  for (let pauseMs = PAUSE.firstMs; ; pauseMs = Math.min(pauseMs * PAUSE.growth, PAUSE.longestMs)) {
    const result = yield* attempt(isLast);
    if (isFinal(result) || isLast) return result;
    const leftMs = deadline - (yield* sys.monotonic());
    // A timer may fire a little early, so the last pause is a millisecond longer than what is left.
    isLast = leftMs <= pauseMs;
    if (leftMs > 0) yield* sys.sleep(isLast ? Math.ceil(leftMs) + 1 : pauseMs);
  }
}
