/**
 * An operation stopped before one of its calls. A generator cannot be copied, so a thread that is advanced a second
 * time, with another reply, runs its operation again from the start on the replies that led here.
 */
import { HoldfastError } from "../../impl/io/errors.js";
import { Failure, type Call, type Op } from "../../spec/syscalls.js";
import { toContent } from "../disk/disk.js";
import type { OperationError } from "./events.js";
import { remembered } from "./remembered.js";

export type Ending =
  | { readonly result: unknown }
  | { readonly error: OperationError }
  /** It threw something that is not one of our errors. */
  | { readonly crash: string };

export interface Origin {
  readonly begin: () => Op<unknown>;
  /** Makes this operation's random numbers its own. */
  readonly salt: number;
  /** Keep every thread, so that equal replies lead to the same one. The search needs that; a single run does not. */
  readonly remember: boolean;
}

/** A running generator, with the calls that concern no other actor answered on the spot. */
class Runner {
  readonly #op: Op<unknown>;
  readonly #salt: number;
  #draws = 0;

  constructor({ begin, salt }: Origin) {
    // Delegating puts off `begin`, so that even an exception from it is caught in `resume`.
    this.#op = (function* (): Op<unknown> {
      return yield* begin();
    })();
    this.#salt = salt;
  }

  resume(reply: unknown): Call | Ending {
    try {
      for (let state = this.#op.next(reply); ;) {
        if (state.done) return { result: state.value };
        const call = state.value;
        if (call.name === "durable") state = this.#op.next(true);
        else if (call.name === "random") state = this.#op.next(hex(this.#salt) + hex(this.#draws++));
        else if (call.name === "invoke") state = this.#invoke(call.callback);
        else
          return typeof call.name === "string" ? call : { crash: "it yielded something that is no call: use yield*" };
      }
    } catch (error) {
      if (!(error instanceof HoldfastError)) return { crash: `it threw ${String(error)}` };
      return { error: { code: error.code as string, message: error.message, applied: error.applied } };
    }
  }

  #invoke(callback: () => unknown): IteratorResult<Call, unknown> {
    let value: unknown;
    try {
      value = callback();
    } catch (error) {
      return this.#op.throw(error);
    }
    return this.#op.next(value);
  }
}

const hex = (number: number): string => number.toString(16).padStart(8, "0");

const replyKeys = new WeakMap<object, string>();

function keyOf(reply: unknown): unknown {
  if (reply instanceof Failure) return reply.errno;
  if (typeof reply !== "object" || reply === null) return typeof reply === "string" ? `s${reply}` : reply;
  return remembered(replyKeys, reply, () =>
    reply instanceof Uint8Array ? `b${toContent(reply)}` : `j${JSON.stringify(reply)}`,
  );
}

let threadCount = 0;

export class Thread {
  readonly id = threadCount++;
  /** How many calls have been answered. */
  readonly step: number;
  readonly next: Call | Ending;
  readonly #origin: Origin;
  readonly #parent: Thread | undefined;
  readonly #reply: unknown;
  #runner: Runner | undefined;
  #children: Map<unknown, Thread> | undefined;

  private constructor(origin: Origin, runner: Runner, parent: Thread | undefined, reply: unknown) {
    this.step = parent ? parent.step + 1 : 0;
    this.next = runner.resume(reply);
    this.#origin = origin;
    this.#parent = parent;
    this.#reply = reply;
    this.#runner = runner;
  }

  static begin(origin: Origin): Thread {
    return new Thread(origin, new Runner(origin), undefined, undefined);
  }

  advance(reply: unknown): Thread {
    if (!this.#origin.remember) return this.#child(reply);
    return remembered((this.#children ??= new Map()), keyOf(reply), () => this.#child(reply));
  }

  #child(reply: unknown): Thread {
    const runner = this.#runner ?? this.#rerun();
    this.#runner = undefined;
    return new Thread(this.#origin, runner, this, reply);
  }

  #rerun(): Runner {
    const runner = this.#parent ? this.#parent.#rerun() : new Runner(this.#origin);
    runner.resume(this.#reply);
    return runner;
  }
}
