/** The front end for generators, which yield one call at a time. */
import { HoldfastError } from "../../impl/sys/errors.js";
import type { BackEnd } from "../../spec/back-ends.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { Inconclusive, UsageError } from "../base/errors.js";
import type { Ending, Process } from "./front-end.js";

const hex = (number: number): string => number.toString(16).padStart(8, "0");

/**
 * A system error that is no `HoldfastError` comes from a call that went to `node:fs` and not through `sys`. The
 * checker cannot say what such a call should do.
 */
export const strayCall = (message: string): Inconclusive =>
  new Inconclusive(`the code calls node:fs itself, which failed (${message}): only calls through sys can be simulated`);

function endingOf(error: unknown): Ending {
  if (error instanceof Inconclusive) return { inconclusive: error.message };
  const { message, syscall } = Object(error) as NodeJS.ErrnoException;
  if (syscall !== undefined) return endingOf(strayCall(message));
  if (!(error instanceof HoldfastError)) return { crash: `it threw ${String(error)}` };
  return { error: { code: error.code as string, message: error.message, applied: error.applied } };
}

function requireGenerator(op: unknown): void {
  if (Symbol.iterator in Object(op) && "next" in Object(op)) return;
  // Nobody will wait for this promise, and its rejection must not end the process.
  if (op instanceof Promise) op.catch(() => undefined);
  throw new UsageError(
    "a suite's perform and setup must be generators (function*), and not async or plain functions. " +
      "To check code that calls node:fs itself, use checkModule.",
  );
}

/** Calls that concern no other actor are answered on the spot, and so are no steps. */
export class GeneratorProcess implements Process {
  next: Process["next"];
  readonly #op!: Op<unknown>;
  readonly #salt: number;
  readonly #backEnd: BackEnd;
  #draws = 0;

  constructor(begin: () => Op<unknown>, salt: number, backEnd: BackEnd) {
    this.#backEnd = backEnd;
    this.#salt = salt;
    try {
      this.#op = begin();
    } catch (error) {
      this.next = endingOf(error);
      return;
    }
    requireGenerator(this.#op);
    this.next = this.#resume(undefined);
  }

  answer(_index: number, reply: unknown): void {
    this.next = this.#resume(reply);
  }

  #resume(reply: unknown): Process["next"] {
    try {
      for (let state = this.#op.next(reply); ;) {
        if (state.done) return { result: state.value };
        const call = state.value;
        if (call.name === "durable") state = this.#op.next(true);
        else if (call.name === "user") state = this.#op.next(process.geteuid?.() ?? 0);
        else if (call.name === "can") state = this.#op.next(this.#backEnd.can[call.capability]);
        else if (call.name === "random") state = this.#op.next(hex(this.#salt) + hex(this.#draws++));
        else if (call.name === "invoke") state = this.#invoke(call.callback);
        else if (typeof call.name === "string") return [call];
        else return { crash: "it yielded something that is no call: use yield*" };
      }
    } catch (error) {
      return endingOf(error);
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
