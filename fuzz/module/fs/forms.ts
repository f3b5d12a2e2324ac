/** Runs a function's {@link FsWork} in each of Node's three forms: blocking, with a callback, and with a promise. */
import type { PendingCall } from "../../suite/events.js";
import { running } from "../guest.js";
import { newPromise } from "../promises.js";
import type { Source } from "../sources.js";
import { wrongType } from "./arguments.js";
import type { FsWork } from "./system.js";

export type Form = "sync" | "callback" | "promise";

type Done<T> = (error: unknown, value?: T) => void;

export const located = (call: object, source: Source | undefined): PendingCall =>
  (source ? { ...call, source: source.text, stack: () => source.stack } : call) as PendingCall;

export function blocking<T>(work: FsWork<T>): T {
  const guest = running();
  guest.guard();
  guest.clock.yieldIfSpinning();
  let source: Source | undefined;
  for (let state = work.next(); ;) {
    if (state.done) return state.value;
    if ("then" in state.value) return wrongType("result", "no promise", state.value);
    source ??= guest.source();
    state = work.next(guest.call(located(state.value, source)));
  }
}

/** Each call is made when the one before has completed. A wrong argument is thrown at once, as by Node. */
function start<T>(work: FsWork<T>, done: Done<T>): void {
  const guest = running();
  guest.clock.yieldIfSpinning();
  const source = guest.source();
  const finish = guest.bound(done, source);
  const proceed = (resume: () => ReturnType<FsWork<T>["next"]>, first = false): void => {
    let end: () => void;
    try {
      const state = resume();
      if (!state.done) {
        const answered = (reply: unknown): void => proceed(() => work.next(reply));
        if (!("then" in state.value)) return guest.start(located(state.value, source), answered);
        return void state.value.then(answered, (error: unknown) => proceed(() => work.throw(error)));
      }
      end = () => finish(null, state.value);
    } catch (error) {
      if (first && (error instanceof TypeError || error instanceof RangeError)) throw error;
      end = () => finish(error);
    }
    if (first) guest.soon(end);
    else end();
  };
  proceed(() => work.next(), true);
}

/** The callback is the last argument. `results` gives what it gets after the error. */
export function withCallback<T>(
  args: readonly unknown[],
  begin: (...args: unknown[]) => FsWork<T>,
  results: (value: T) => unknown[] = (value) => (value === undefined ? [] : [value]),
): void {
  const last = args.findLastIndex((argument) => typeof argument === "function");
  const callback = args[last];
  if (typeof callback !== "function") return wrongType("cb", "of type function", args.at(-1));
  start(begin(...args.slice(0, last)), (error, value) => {
    if (error) callback(error);
    else callback(null, ...results(value as T));
  });
}

export function promised<T>(begin: () => FsWork<T>): Promise<T> {
  return newPromise((resolve, reject) =>
    start(begin(), (error, value) => (error ? reject(error) : resolve(value as T))),
  );
}
