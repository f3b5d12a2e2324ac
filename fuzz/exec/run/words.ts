/** Traced calls in words. */
import { StringDecoder } from "node:string_decoder";
import { excerpt } from "../../report/trace.js";
import type { Names } from "../stage/names.js";
import type { CommandEnding } from "../stage/subject.js";
import { lengthOf } from "../tracing/inject.js";
import { errnoName } from "../tracing/linux.js";
import { readMemory } from "../tracing/proc.js";
import type { Request } from "../tracing/request.js";

const SHOWN_BYTES = 512;
/** From here on, the kernel's own codes for a call that a signal has interrupted. */
const ERESTARTSYS = 512;

export const errnoOf = (result: number): string => (result <= -ERESTARTSYS ? "EINTR" : errnoName(-result));

export function callText({ label, targets }: Request, names?: Names): string {
  const paths = targets.map(({ path }) => (path === null ? "elsewhere" : (names?.alias(path) ?? path)));
  return `${label} ${paths.join(" → ")}`.trim();
}

/** Equal for two calls only if the second asks just what the first did. */
export function callKey(request: Request): string {
  const { extent, lock } = request;
  return `${callText(request)} ${lock ? `${lock.from}-${lock.to}` : (extent?.from ?? "")}`;
}

/** The start of the first `length` bytes of a read or a write. */
export function dataOf(tid: number, { spans }: Request, length: number): Buffer {
  let left = Math.min(length, SHOWN_BYTES);
  const parts = spans.map(({ address, length: size }) => {
    const count = Math.max(0, Math.min(left, size));
    left -= count;
    return count > 0 ? readMemory(tid, address, count) : Buffer.alloc(0);
  });
  return Buffer.concat(parts);
}

/** Text is quoted. Other data says nothing to a reader, so only its place is given. */
export function dataText(data: Buffer, { extent }: Request, length: number): string {
  // The decoder holds back a character that the end of `data` has cut in two.
  const text = length > data.length ? new StringDecoder().write(data) : data.toString();
  const isBinary = /\ufffd|[^\P{Cc}\s]/u.test(text);
  return isBinary ? `${length} ${length === 1 ? "byte" : "bytes"} at offset ${extent?.from ?? 0}` : excerpt(text);
}

/** `data` is what a read gave. */
export function resultText(request: Request, result: number, data: Buffer): string {
  if (result < 0) return request.lock && errnoOf(result) === "EAGAIN" ? "held by another" : errnoOf(result);
  if (request.label === "read") return result === 0 ? "end of file" : dataText(data, request, result);
  if (request.label === "copy") return `${result} bytes`;
  return request.label === "write" && result < lengthOf(request) ? `${result} of ${lengthOf(request)} bytes` : "";
}

export function endingText({ exit, stdout, stderr }: CommandEnding): string {
  const lines = stderr.trim().split("\n");
  const complaint = exit === 0 ? "" : (lines.findLast((line) => /^\w*Error\b/.test(line)) ?? lines.at(-1));
  const printed = stdout.trim() === "" ? "" : `, having printed ${excerpt(stdout)}`;
  return `exits ${exit}${printed}${complaint ? `, with the error ${excerpt(complaint)}` : ""}`;
}

const PRINTED_LIMIT = 4000;

/** How a command ended, with all that it printed, up to a limit. */
export function complaintOf({ exit, stdout, stderr }: CommandEnding): string {
  const printed = [stdout.trim(), stderr.trim()].filter(Boolean).join("\n");
  const half = PRINTED_LIMIT / 2;
  const shown = printed.length > PRINTED_LIMIT ? `${printed.slice(0, half)} … ${printed.slice(-half)}` : printed;
  return `exited ${exit}${shown && `: ${shown}`}`;
}
