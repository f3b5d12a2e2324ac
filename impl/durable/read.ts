/** Reads regular files, up to a limit. */
import type { Kind, Op, Stat } from "../../spec/syscalls.js";
import * as sys from "../sys/calls.js";
import { HoldfastError, refusal } from "../sys/errors.js";
import { closing } from "./steps.js";

export interface FileContent {
  readonly bytes: Uint8Array;
  readonly stat: Stat;
}

const KIND_NAMES: Readonly<Record<Exclude<Kind, "file">, string>> = {
  folder: "a folder",
  symlink: "a symbolic link",
  other: "a FIFO, socket or device",
};

export function requireFile(path: string, { kind }: Stat): void {
  if (kind === "file") return;
  throw refusal("not-a-file", path, `is ${KIND_NAMES[kind]}, not a regular file: move it away`);
}

export function requireWithin(path: string, size: number, limit: number): void {
  if (size <= limit) return;
  throw new HoldfastError("too-large", `${path}: ${size} bytes is over the limit of ${limit}`, { path });
}

/** Reads the whole of an open regular file of at most `limit` bytes. */
export function* readOpenFile(fd: number, path: string, limit: number): Op<FileContent> {
  const stat = yield* sys.fstat(fd);
  requireFile(path, stat);
  const chunks: Uint8Array[] = [];
  for (let size = 0; ;) {
    requireWithin(path, Math.max(size, stat.size), limit);
    // One byte more than expected shows a file that has grown, and spares a second read of one that has not.
    const length = size > stat.size ? size : stat.size - size + 1;
    const chunk = yield* sys.read(fd, length, size);
    chunks.push(chunk);
    size += chunk.length;
    if (chunk.length === 0 || size === stat.size) {
      return { bytes: chunks.length === 1 ? chunk : Buffer.concat(chunks), stat };
    }
  }
}

/**
 * Reads a regular file of at most `limit` bytes. Only ENOENT gives null: any other failure is an error.
 *
 * @throws `HoldfastError`
 * - `too-large`, `not-a-file`, `unsupported` or `io`.
 * @example
 * ```ts
 * const file = yield* readFile(`${root}/count`, 1024);
 * ```
 * @see [Writing a suite](../../docs/suites.md)
 */
export function* readFile(path: string, limit: number): Op<FileContent | null> {
  const fd = yield* sys.open(path, "read", "ENOENT");
  return fd === "ENOENT" ? null : yield* closing(fd, path, readOpenFile(fd, path, limit));
}

export function* exists(path: string): Op<boolean> {
  return (yield* sys.lstat(path, "ENOENT")) !== "ENOENT";
}
