/** Traced calls in words. */
import { excerpt, type Row } from "../report/trace.js";
import { lengthOf } from "./inject.js";
import { errnoName } from "./linux.js";
import type { Names } from "./names.js";
import { descriptorInfo, readMemory } from "./proc.js";
import type { Request } from "./request.js";
import type { Ending } from "./subject.js";

const SHOWN_BYTES = 512;
/** From here on, the kernel's own codes for a call that a signal has interrupted. */
const ERESTARTSYS = 512;

/** A row for people, and its outline: the same without the data and the names that may differ in the next run. */
export interface Line {
  readonly row: Row;
  readonly outline: Row;
}

export const errnoOf = (result: number): string => (result <= -ERESTARTSYS ? "EINTR" : errnoName(-result));

export function callText({ label, targets }: Request, names?: Names): string {
  const paths = targets.map(({ path }) => (path === null ? "elsewhere" : (names?.alias(path) ?? path)));
  return `${label} ${paths.join(" → ")}`.trim();
}

/** Equal for two calls only if the second asks just what the first did. */
export function callKey(tid: number, request: Request): string {
  const { effect, fd, offset } = request;
  const advances = effect === "read" || effect === "list";
  return `${callText(request)} ${advances ? (offset ?? descriptorInfo(tid, fd).position) : ""}`;
}

/** The start of the first `length` bytes of a read or a write. */
export function dataText(tid: number, { spans }: Request, length: number): string {
  let left = Math.min(length, SHOWN_BYTES);
  const parts = spans.map(({ address, length: size }) => {
    const count = Math.max(0, Math.min(left, size));
    left -= count;
    return count > 0 ? readMemory(tid, address, count) : Buffer.alloc(0);
  });
  return excerpt(Buffer.concat(parts).toString());
}

export function resultText(tid: number, request: Request, result: number): string {
  if (result < 0) return request.lock && errnoOf(result) === "EAGAIN" ? "held by another" : errnoOf(result);
  if (request.label === "read") return result === 0 ? "end of file" : dataText(tid, request, result);
  if (request.label === "copy") return `${result} bytes`;
  return request.label === "write" && result < lengthOf(request) ? `${result} of ${lengthOf(request)} bytes` : "";
}

export function endingText({ exit, stdout, stderr }: Ending): string {
  const lines = stderr.trim().split("\n");
  const complaint = exit === 0 ? "" : (lines.findLast((line) => /^\w*Error\b/.test(line)) ?? lines.at(-1));
  const printed = stdout.trim() === "" ? "" : `, having printed ${excerpt(stdout)}`;
  return `exits ${exit}${printed}${complaint ? `, with the error ${excerpt(complaint)}` : ""}`;
}
