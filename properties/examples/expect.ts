/** What a worked example can expect of an operation, and of the files that it leaves. */
import { inspect } from "node:util";
import { readFile } from "../../impl/durable/read.js";
import * as sys from "../../impl/sys/calls.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import type { Op } from "../../spec/syscalls.js";
import { tamper } from "../tamper.js";
import { amending, answering, fits, type Pattern } from "./arrange.js";
import { Unexpected } from "./unexpected.js";

const READ_LIMIT_BYTES = 1024 * 1024;

export { Unexpected };

const shown = (value: unknown): string => inspect(value, { depth: 4, breakLength: Infinity, maxStringLength: 300 });

/** An expected object names only the fields that matter, and a regular expression stands for a text. */
function matches(actual: unknown, expected: unknown): boolean {
  if (expected instanceof RegExp) return typeof actual === "string" && expected.test(actual);
  if (typeof expected !== "object" || expected === null) return actual === expected;
  if (typeof actual !== "object" || actual === null) return false;
  if (Array.isArray(expected) && Reflect.get(actual, "length") !== expected.length) return false;
  return Object.entries(expected).every(([key, value]) => matches(Reflect.get(actual, key), value));
}

export function expect<T>(what: string, actual: T, expected: unknown): T {
  if (matches(actual, expected)) return actual;
  throw new Unexpected(`${what} is ${shown(actual)}, and should be ${shown(expected)}`);
}

export function* gives<T>(op: Op<T>, expected: unknown): Op<T> {
  return expect("the result", yield* op, expected);
}

export function* fails(op: Op<unknown>, code: string, saying = /./): Op<void> {
  let result: unknown;
  try {
    result = yield* op;
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    return void expect("the error", { code: error.code, message: error.message }, { code, message: saying });
  }
  throw new Unexpected(`the result is ${shown(result)}, and should be the error ${code}`);
}

/** Expects these calls in this order, with any others in between. */
export function* makes<T>(op: Op<T>, ...calls: Pattern[]): Op<T> {
  let next = 0;
  const result = yield* tamper(op, (call, pathOf) => {
    if (next < calls.length && fits(calls[next] as Pattern, call, pathOf)) next++;
    return undefined;
  });
  if (next === calls.length) return result;
  throw new Unexpected(`there is no "${calls[next]}"${next > 0 ? ` after "${calls[next - 1]}"` : ""}`);
}

/** Expects so many calls that fit. */
export function* makesExactly<T>(count: number, pattern: Pattern, op: Op<T>): Op<T> {
  let made = 0;
  const result = yield* tamper(op, (call, pathOf) => void (made += Number(fits(pattern, call, pathOf))));
  expect(`the number of calls like "${pattern}"`, made, count);
  return result;
}

export const avoids = <T>(pattern: Pattern, op: Op<T>): Op<T> => makesExactly(0, pattern, op);

/** Null if there is no such file. */
export function* textAt(path: string): Op<string | null> {
  const file = yield* readFile(path, READ_LIMIT_BYTES);
  return file && Buffer.from(file.bytes).toString();
}

export function* holds(path: string, text: string | RegExp | null): Op<void> {
  expect(path, yield* textAt(path), text);
}

export function* lists(folder: string, names: readonly (string | RegExp)[]): Op<void> {
  expect(folder, yield* sys.readdir(folder), names);
}

export function* hasMode(path: string, mode: number): Op<void> {
  expect(`the mode of ${path}`, (yield* sys.stat(path)).mode.toString(8), mode.toString(8));
}

/** Under `sudo` in a user's `folder`, expects the new file at `path` to become that user's. Only root can tell. */
export function givesAway<T>(op: Op<T>, folder: string, path: string): Op<T> {
  if (process.geteuid?.() !== 0) return op;
  const asked = makes(amending(op, `stat ${folder}`, { uid: 12_345 }), `fchown ${path}`);
  return answering(asked, "fchown", undefined, Infinity);
}
