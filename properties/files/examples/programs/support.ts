/** What the programs share. Each runs in a simulated process, so it is given the library and must not import it. */
import assert from "node:assert/strict";
import type * as Library from "../../../../impl/files/index.js";
import type { Bench } from "../../../examples/bench.js";

export type Files = typeof Library;
export type { Bench };

export const OWN_ERROR = new Error("the caller's own");

export function throwing(): never {
  throw OWN_ERROR;
}

export const adding =
  (label: string) =>
  (text = ""): string =>
    text + label;

/** The bundler turns `async` functions into plain ones, so this gives one its mark back. */
export const marked = <T extends object>(callback: T): T =>
  Object.defineProperty(callback, Symbol.toStringTag, { value: "AsyncFunction" });

export const delay = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** `ok`, `own` for {@link OWN_ERROR}, or an error's code. */
export async function endOf(call: Promise<unknown> | (() => unknown)): Promise<string> {
  try {
    await (typeof call === "function" ? call() : call);
    return "ok";
  } catch (error) {
    if (error === OWN_ERROR) return "own";
    return (error as Error).name === "HoldfastError" ? (error as Library.HoldfastError).code : String(error);
  }
}

export async function ends(call: Promise<unknown> | (() => unknown), expected: string): Promise<void> {
  assert.equal(await endOf(call), expected);
}

export async function allEnd(calls: readonly Promise<unknown>[], ...expected: string[]): Promise<void> {
  assert.deepEqual(await Promise.all(calls.map(endOf)), expected);
}

/** Whether `call` is still under way once everything else has come to rest. */
export function isPending(call: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, 1, true);
    void endOf(call).then(() => (clearTimeout(timer), resolve(false)));
  });
}

/** Expects `call` to end as `expected`, so many milliseconds from now. */
export async function endsAfter(bench: Bench, ms: number, expected: string, call: () => unknown): Promise<void> {
  const began = bench.elapsed;
  await ends(call, expected);
  const tookMs = bench.elapsed - began;
  assert.ok(tookMs >= ms && tookMs <= ms + 5, `it ended as ${expected} after ${tookMs} ms, and not ${ms}`);
}
