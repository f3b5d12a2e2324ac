/** Gathers the calls that share one group commit: its leader, and the followers that wait directly behind it. */
import { GROUP_LIMIT, GROUP_LIMIT_BYTES } from "../../spec/files/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { isThenable } from "../runtime/callbacks.js";
import type { Follower, TakeFollowers } from "../runtime/request.js";
import * as sys from "../sys/calls.js";
import { LEAVES_GROUP, type Member } from "./update.js";

export type Update = (current: never) => unknown;

/** One call, as a group sees it. */
export interface Item {
  readonly update: Update;
  /** What the update returned as a follower, before it left its group, and the content that it was given. */
  begun?: { readonly bytes: Uint8Array | null; readonly promise: PromiseLike<unknown> } | undefined;
}

function call(item: Item, current: unknown, bytes: Uint8Array | null): unknown {
  const { begun } = item;
  item.begun = undefined;
  const isSame = begun && (begun.bytes && bytes ? Buffer.compare(begun.bytes, bytes) === 0 : begun.bytes === bytes);
  return isSame ? begun.promise : item.update(current as never);
}

export class Members {
  readonly followers: Follower<Item>[] = [];
  readonly #leader: Item;
  readonly #take: TakeFollowers;
  #closed = false;

  constructor(leader: Item, take: TakeFollowers) {
    this.#leader = leader;
    this.#take = take;
  }

  at(index: number, size: number): Member | undefined {
    if (index === 0) return (current, bytes) => sys.invoke(() => call(this.#leader, current, bytes));
    const known = this.followers[index - 1];
    if (known) return (current, bytes) => known.invoke(() => call(known.item, current, bytes));
    // Each member parses the whole file without a pause, and holds up the event loop and the lock meanwhile.
    const isFull = index >= GROUP_LIMIT || index * size > GROUP_LIMIT_BYTES;
    const [newcomer] = this.#closed || isFull ? [] : this.#take<Item, unknown>(1);
    if (newcomer) this.followers.push(newcomer);
    return newcomer && ((current, bytes) => this.#admit(newcomer, current, bytes));
  }

  /** A promise may be waiting for an earlier member's result, which the group would withhold until its end. */
  *#admit(follower: Follower<Item>, current: unknown, bytes: Uint8Array | null): Op<unknown> {
    const value = yield* follower.invoke(() => {
      const result = call(follower.item, current, bytes);
      if (!isThenable(result)) return result;
      // Its own call reports a rejection, later.
      result.then(undefined, () => undefined);
      follower.item.begun = { bytes, promise: result };
      return LEAVES_GROUP;
    });
    if (value !== LEAVES_GROUP) return value;
    this.#closed = true;
    this.followers.pop();
    follower.giveBack();
    return value;
  }
}
