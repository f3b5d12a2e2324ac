/** What a public function hands to the entry. */
import type { Op } from "../../spec/syscalls.js";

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
  /** The operation takes no lock, so it may go ahead of calls that wait for a handle's. */
  readonly lockFree?: boolean | undefined;
  /** It waits for its turn without a deadline, since the calls ahead of it are expected to take minutes. */
  readonly isPatient?: boolean | undefined;
  /** The user's callback, if there is one. A Sync form refuses an `async` function before anything is done. */
  readonly callback?: unknown;
  /** The operation waits for the user's code in any case, so a later Sync call cannot finish it first. */
  readonly awaits?: "section" | "stream" | undefined;
  /** Runs at the moment of the call, before its turn. The operation begins once this has settled. */
  readonly opening?: (() => Promise<unknown>) | undefined;
  /** Lets an earlier call of the same kind, on the same file and with the same durability, do this one's work. */
  readonly batch?: { readonly kind: string; readonly item: unknown } | undefined;
  /** The driver ignores a signal that fires after the start, because the operation watches it itself. */
  readonly ownsSignal?: boolean | undefined;
}

export const operationOf = <T>({ op }: Request<T>, take: TakeFollowers): Op<T> =>
  typeof op === "function" ? op(take) : op;
