/** Finds the regular file that a path stands for, and reads it. */
import type { Kind, Op, Stat } from "../../spec/syscalls.js";
import { dirname, isAbsolute } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { HoldfastError, refusal } from "../sys/errors.js";
import { inside } from "./names.js";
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
 * @throws A `HoldfastError` with the code `too-large`, `not-a-file` or `io`.
 * @example
 * ```ts
 * const file = yield* readFile(`${root}/count`, 1024);
 * ```
 * @see [The tutorial](../../docs/tutorial.md#a-protocol-with-a-model)
 */
export function* readFile(path: string, limit: number): Op<FileContent | null> {
  const fd = yield* sys.open(path, "read", "ENOENT");
  return fd === "ENOENT" ? null : yield* closing(fd, path, readOpenFile(fd, path, limit));
}

export function* exists(path: string): Op<boolean> {
  return (yield* sys.lstat(path, "ENOENT")) !== "ENOENT";
}

/** Reads a JSON record of our own, or gives null if there is none. `isWhole` may throw on a wrong shape. */
export function* readRecord<T>(path: string, limit: number, isWhole: (record: T) => boolean): Op<T | null> {
  const file = (yield* exists(path)) ? yield* readFile(path, limit) : null;
  try {
    const record = file && (JSON.parse(Buffer.from(file.bytes).toString()) as T);
    if (file === null || isWhole(record as T)) return record;
  } catch {
    // Reported below, like any other record that cannot be used.
  }
  const problem = "records an unfinished change, but is damaged or from a later release: upgrade, or move it away";
  throw refusal("unsupported", path, problem);
}

/** Linux gives up after as many. */
const LINK_LIMIT = 40;

export interface Target {
  /** The path with symbolic links in its last component followed. */
  readonly path: string;
  /** Null if nothing is there yet. */
  readonly stat: Stat | null;
}

/** Finds the file that `path` stands for, so that a link stays a link and all its names share one lock. */
export function* resolveTarget(path: string): Op<Target> {
  let current = path;
  for (let links = 0; links <= LINK_LIMIT; links++) {
    const stat = yield* sys.lstat(current, "ENOENT");
    if (stat === "ENOENT") {
      if (links === 0) return { path, stat: null };
      throw refusal("not-a-file", path, `is a dangling symbolic link: ${current} does not exist`);
    }
    if (stat.kind !== "symlink") return { path: current, stat };
    const text = yield* sys.readlink(current);
    current = isAbsolute(text) ? text : inside(dirname(current), text);
  }
  throw refusal("not-a-file", path, "is a loop of symbolic links");
}
