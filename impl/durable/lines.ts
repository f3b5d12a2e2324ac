/** For logs of lines. A line that a dead writer left open would swallow the next, so an append closes it first. */
import type { Op } from "../../spec/syscalls.js";
import * as sys from "../sys/calls.js";

export const NEWLINE = 0x0a;

/** What must stand between a log that ends in `tail` and a new line: a line break, or nothing. */
export const breakAfter = (tail: Uint8Array): string => (tail.length === 0 || tail.at(-1) === NEWLINE ? "" : "\n");

/** {@link breakAfter}, for the open log that has `size` bytes. */
export function* breakAtEnd(fd: number, size: number): Op<string> {
  return size === 0 ? "" : breakAfter(yield* sys.read(fd, 1, size - 1));
}
