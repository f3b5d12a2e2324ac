/**
 * Promises whose reactions wait in the simulated process's own queue. V8 runs its queue only from the top of the
 * event loop, and a suite's search may be called from anywhere, so a suite's code gets these.
 */
import { running } from "./guest.js";

type Handler = ((value: never) => unknown) | null | undefined;
type Settle = (value?: unknown) => void;

export class QueuedPromise {
  #state: "pending" | "fulfilled" | "rejected" = "pending";
  #value: unknown;
  #reactions: (() => void)[] = [];
  #handled = false;

  constructor(executor: (resolve: Settle, reject: Settle) => void) {
    this.#follow(executor);
  }

  #follow(executor: (resolve: Settle, reject: Settle) => void): void {
    let called = false;
    const once =
      (settle: Settle): Settle =>
      (value) => {
        if (!called) {
          called = true;
          settle(value);
        }
      };
    const reject = once((error) => this.#settle("rejected", error));
    try {
      executor(
        once((value) => this.#resolve(value)),
        reject,
      );
    } catch (error) {
      reject(error);
    }
  }

  #resolve(value: unknown): void {
    const then = (value as Partial<PromiseLike<unknown>> | null | undefined)?.then;
    if (typeof then !== "function") return this.#settle("fulfilled", value);
    running().microtasks.push(() => this.#follow((resolve, reject) => void then.call(value, resolve, reject)));
  }

  #settle(state: "fulfilled" | "rejected", value: unknown): void {
    const guest = running();
    this.#state = state;
    this.#value = value;
    guest.microtasks.push(...this.#reactions);
    if (state === "rejected" && !this.#handled) guest.rejections.set(this, value);
  }

  then(onValue?: Handler, onError?: Handler): QueuedPromise {
    const guest = running();
    this.#handled = true;
    guest.rejections.delete(this);
    return new QueuedPromise((resolve, reject) => {
      const react = guest.bound(() => {
        const [handler, pass] = this.#state === "fulfilled" ? [onValue, resolve] : [onError, reject];
        try {
          if (typeof handler === "function") resolve(handler(this.#value as never));
          else pass(this.#value);
        } catch (error) {
          reject(error);
        }
      });
      (this.#state === "pending" ? this.#reactions : guest.microtasks).push(react);
    });
  }

  catch(onError?: Handler): QueuedPromise {
    return this.then(undefined, onError);
  }

  finally(action: () => unknown): QueuedPromise {
    return this.then(
      (value) => QueuedPromise.resolve(action()).then(() => value),
      (error) => QueuedPromise.resolve(action()).then(() => QueuedPromise.reject(error)),
    );
  }

  static resolve(value?: unknown): QueuedPromise {
    return value instanceof QueuedPromise ? value : new QueuedPromise((resolve) => resolve(value));
  }

  static reject(error?: unknown): QueuedPromise {
    return new QueuedPromise((_, reject) => reject(error));
  }

  // The standard combinators work for any class that has `resolve` and `then`.
  static all = Promise.all;
  static allSettled = Promise.allSettled;
  static any = Promise.any;
  static race = Promise.race;
}

export const promiseClass = (): PromiseConstructor =>
  running().identity.inSuite ? (QueuedPromise as unknown as PromiseConstructor) : Promise;

/** A promise of the kind that the running process uses. */
export function newPromise<T>(executor: (resolve: (value: T) => void, reject: Settle) => void): Promise<T> {
  return new (promiseClass())(executor);
}
