/**
 * No operation may succeed after one of its syncs has failed. A power cut would show the same fault, but only in a run
 * with two or three faults in the right places.
 */
import { Failure, type Call, type Op } from "../spec/syscalls.js";

/** Is told of each call, and says whether the operation is in a clean-up, whose failure changes no result. */
export type CleanUpWatch = (call: Call) => boolean;

/** An operation that ignores a failed sync gives a result that no model allows. */
export function* mindingSyncs<T>(op: Op<T>, isCleanUp?: CleanUpWatch): Op<T> {
  let hasFailed = false;
  let state = op.next();
  while (!state.done) {
    const call = state.value;
    const isExcused = isCleanUp?.(call) ?? false;
    let reply: unknown;
    try {
      reply = yield call;
    } catch (error) {
      state = op.throw(error);
      continue;
    }
    hasFailed ||= call.name === "fsync" && reply instanceof Failure && reply.errno !== "EINVAL" && !isExcused;
    state = op.next(reply);
  }
  return hasFailed ? ({ ignoredFailedSync: true } as T) : state.value;
}

export const ignoredFailedSync = (result: unknown): boolean => Object.hasOwn(result as object, "ignoredFailedSync");
