/**
 * The plain driver: it runs one operation to its end, blocking the thread, and knows of no other operation. That is
 * all that a protocol's promises need. `runtime/` adds what many calls in one process need, on top of this.
 */
import type { Call, Failure, Op } from "../../spec/syscalls.js";
import { commits, HoldfastError, unconfirmed } from "./errors.js";
import { perform, type Settings } from "./perform.js";
import { finish, type Work } from "./programs.js";
import { Contender } from "./waiting.js";

export const DEFAULTS: Settings = { durable: true, timeoutMs: 10_000 };

/** Steps an operation, and keeps what is needed to say truly how it failed. */
export class Progress<T> {
  #commits = 0;
  readonly #op: Op<T>;
  readonly #usersOwn: unknown[] = [];

  constructor(op: Op<T>) {
    this.#op = op;
  }

  get committed(): boolean {
    return this.#commits > 0;
  }

  /** An exception is thrown inside the operation, so that it closes what it holds. */
  step(reply: unknown, thrown = false): IteratorResult<Call, T> {
    const before = commits.count;
    try {
      return thrown ? this.#op.throw(reply) : this.#op.next(reply);
    } finally {
      this.#commits += commits.count - before;
    }
  }

  /** Notes an exception from the user's callback, which must reach the caller unchanged. */
  passThrough(error: unknown): void {
    this.#usersOwn.push(error);
  }

  /** What the caller gets for `error`. */
  failure(error: unknown): unknown {
    if (error instanceof HoldfastError || this.#usersOwn.includes(error)) return error;
    const reason = error instanceof Error ? error.message : String(error);
    const failure = new HoldfastError("io", `the operation failed: ${reason}`, { cause: error });
    return this.committed ? unconfirmed(failure) : failure;
  }
}

/** Runs `op` to its end, with the replies that `answer` gives. */
export function runWith<T>(op: Op<T>, answer: (call: Call) => unknown): T {
  const progress = new Progress(op);
  try {
    for (let state = progress.step(undefined); ;) {
      if (state.done) return state.value;
      let [reply, thrown]: [unknown, boolean] = [undefined, false];
      try {
        reply = answer(state.value);
      } catch (error) {
        [reply, thrown] = [error, true];
        if (state.value.name === "invoke") progress.passThrough(error);
      }
      state = progress.step(reply, thrown);
    }
  } catch (error) {
    throw progress.failure(error);
  }
}

function* waitForLock(fd: number, timeoutMs: number): Work<boolean | Failure> {
  const contender = new Contender(fd, timeoutMs);
  try {
    for (;;) {
      const { leftMs } = contender;
      const reply = yield* contender.tryLock(leftMs === 0);
      if (reply !== false || !(yield* contender.pause(leftMs))) return reply;
    }
  } finally {
    contender.leaveLine();
  }
}

/** For a program that does one thing at a time, such as a command. */
export function drivePlainly<T>(op: Op<T>, settings = DEFAULTS): T {
  return runWith(op, (call) =>
    call.name === "flock" && call.wait ? finish(waitForLock(call.fd, settings.timeoutMs)) : perform(call, settings),
  );
}
