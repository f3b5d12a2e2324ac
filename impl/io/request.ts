/** What a public function hands to the entry, and how an operation's steps and failures are followed. */
import type { Call, Op } from "../../spec/syscalls.js";
import { commits, HoldfastError, unconfirmed } from "./errors.js";

/** A later call that an operation has taken over, to commit it together with its own. */
export interface Follower<Item = unknown, Result = unknown> {
  readonly item: Item;
  /** As `sys.invoke`, in the follower's own context. It fails with `aborted` if the follower's signal has fired. */
  invoke<T>(callback: () => T | Promise<T>): Op<T>;
  /** The caller hears of it when the whole operation ends. A follower that gets neither fails as the operation does. */
  resolve(result: Result): void;
  reject(error: unknown): void;
  /** Leaves it first in the queue, to run as a call of its own. Only until more followers are taken. */
  giveBack(): void;
}

/** Takes up to `limit` of the calls that wait directly behind this one and have the same `batch.kind`. */
export type TakeFollowers = <Item, Result>(limit?: number) => Follower<Item, Result>[];

export interface Request<T> {
  /** The work. A function is called when the turn comes. */
  readonly op: Op<T> | ((takeFollowers: TakeFollowers) => Op<T>);
  /** An absolute path. The calls of this process that name one file, by any spelling, run in the order made. */
  readonly file?: string | undefined;
  /** The operation takes no lock, so `timeoutMs` does not limit the wait for its turn. */
  readonly lockFree?: boolean | undefined;
  /** The user's callback, if there is one. A Sync form refuses an `async` function before anything is done. */
  readonly callback?: unknown;
  /** The operation waits for the user's code in any case, so a later Sync call cannot finish it first. */
  readonly awaits?: "section" | "stream" | undefined;
  /** Lets an earlier call of the same kind, on the same file and with the same durability, do this one's work. */
  readonly batch?: { readonly kind: string; readonly item: unknown } | undefined;
  /** The driver ignores a signal that fires after the start, because the operation watches it itself. */
  readonly ownsSignal?: boolean | undefined;
}

/** Steps an operation, and keeps what is needed to say truly how it failed. */
export class Progress<T> {
  committed = false;
  readonly #op: Op<T>;
  readonly #usersOwn: unknown[] = [];

  constructor({ op }: Request<T>, takeFollowers: TakeFollowers) {
    this.#op = typeof op === "function" ? op(takeFollowers) : op;
  }

  /** An exception is thrown inside the operation, so that it closes what it holds. */
  step(reply: unknown, thrown = false): IteratorResult<Call, T> {
    const before = commits.count;
    try {
      return thrown ? this.#op.throw(reply) : this.#op.next(reply);
    } finally {
      if (commits.count !== before) this.committed = true;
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
