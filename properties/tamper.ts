/** Makes broken variants out of the shipped code, by changing its calls on their way to the driver. */
import { HoldfastError, unconfirmed } from "../impl/sys/errors.js";
import { Failure, type Call, type Op } from "../spec/syscalls.js";

/** The path with which a descriptor was opened. */
export type PathOf = (fd: number) => string;

/** Given each call, makes other calls in its place and returns the reply, or returns undefined to let it pass. */
export type Tampering = (call: Call, pathOf: PathOf) => Op<unknown> | undefined;

export function* tamper<T>(op: Op<T>, tampering: Tampering): Op<T> {
  const paths = new Map<unknown, string>();
  let state = op.next();
  while (!state.done) {
    const call = state.value;
    let reply: unknown;
    try {
      reply = yield* tampering(call, (fd) => paths.get(fd) ?? "") ?? instead(call);
    } catch (error) {
      state = op.throw(error);
      continue;
    }
    if (call.name === "open") paths.set(reply, call.path);
    state = op.next(reply);
  }
  return state.value;
}

/** Makes `call`, and gives its reply. */
export function* instead(call: Call): Op<unknown> {
  return yield call;
}

/** Makes no call, and gives `reply`. */
// eslint-disable-next-line require-yield -- an operation of no steps
export function* pretend(reply?: unknown): Op<unknown> {
  return reply;
}

export const withoutLocks: Tampering = (call) => (call.name === "flock" && call.wait ? pretend(true) : undefined);

/** Skips the sync of each file or folder whose path matches. */
export const withoutSyncOf =
  (pattern: RegExp): Tampering =>
  (call, pathOf) =>
    call.name === "fsync" && pattern.test(pathOf(call.fd)) ? pretend() : undefined;

/** Takes a short write for a whole one. */
export const trustingWrites: Tampering = (call) => {
  if (call.name !== "write") return undefined;
  return (function* (): Op<unknown> {
    const reply = yield call;
    return typeof reply === "number" ? call.bytes.length : reply;
  })();
};

/** Runs `other` before the first call of `op` for which it `isTime`. To a model, both are then one operation. */
export function* interrupted<T>(op: Op<T>, isTime: (call: Call) => boolean, other: Op<unknown>): Op<T> {
  let hasRun = false;
  function* afterOther(call: Call): Op<unknown> {
    hasRun = true;
    try {
      yield* other;
    } catch (error) {
      if (call.name === "invoke") throw error;
      return new Failure("EIO");
    }
    return yield call;
  }
  try {
    return yield* tamper(op, (call) => (!hasRun && isTime(call) ? afterOther(call) : undefined));
  } catch (error) {
    throw hasRun && error instanceof HoldfastError && error.applied === "no" ? unconfirmed(error) : error;
  }
}

/** Runs `op` up to the first call that `stops` it, and ends it there as a kill would. False if it ends by itself. */
export function* killedBefore(op: Op<unknown>, stops: (call: Call, pathOf: PathOf) => boolean): Op<boolean> {
  const open = new Map<number, string>();
  let state = op.next();
  while (!state.done && !stops(state.value, (fd) => open.get(fd) ?? "")) {
    const call = state.value;
    const reply = yield call;
    if (call.name === "open" && typeof reply === "number") open.set(reply, call.path);
    if (call.name === "close") open.delete(call.fd);
    state = op.next(reply);
  }
  for (const fd of open.keys()) yield { name: "close", fd };
  return !state.done;
}
