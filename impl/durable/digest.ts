/** Tells contents apart by SHA-256, reading a file in chunks so that its size does not matter. */
import { WRITER_WAIT_MS } from "../../spec/files/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { builtin } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { sha256 } from "./names.js";
import { closing } from "./steps.js";

export const CHUNK_BYTES = 1024 * 1024;

/** Stands for a folder, a link or a device, none of which can be a content that we read or wrote. */
const NOT_A_FILE = "not a file";

function* digestOpenFile(fd: number, expectedSize: number): Op<string> {
  // One byte more than expected shows a file that has grown, and spares a second read of one that has not.
  let chunk = yield* sys.read(fd, Math.min(expectedSize + 1, CHUNK_BYTES), 0);
  if (chunk.length === expectedSize && expectedSize < CHUNK_BYTES) return sha256(chunk);
  const hash = builtin("node:crypto").createHash("sha256");
  for (let position = 0; chunk.length > 0; chunk = yield* sys.read(fd, CHUNK_BYTES, position)) {
    hash.update(chunk);
    position += chunk.length;
  }
  return hash.digest("hex");
}

function* reading<T>(
  path: string,
  other: (digest: string | null) => T,
  body: (fd: number, size: number) => Op<T>,
): Op<T> {
  const stat = yield* sys.lstat(path, "ENOENT");
  if (stat === "ENOENT" || stat.kind !== "file") return other(stat === "ENOENT" ? null : NOT_A_FILE);
  const fd = yield* sys.openNoFollow(path, "read", 0, "ENOENT", "ELOOP");
  if (typeof fd === "string") return other(fd === "ENOENT" ? null : NOT_A_FILE);
  return yield* closing(fd, path, body(fd, stat.size));
}

/** The digest of what `path` itself holds, or null if nothing is there. */
export const digestAt = (path: string): Op<string | null> => reading(path, (digest) => digest, digestOpenFile);

export interface Rested {
  readonly digest: string | null;
  /** Some program still has the file open for writing, so its content may yet change. */
  readonly isOpen: boolean;
}

function* digestOnceClosed(fd: number, size: number): Op<Rested> {
  let isOpen = (yield* sys.can("exchange")) && (yield* sys.hasWriter(fd));
  for (let waitedMs = 0; isOpen && waitedMs < WRITER_WAIT_MS; waitedMs += waitedMs + 1) {
    yield* sys.pause(waitedMs + 1);
    isOpen = yield* sys.hasWriter(fd);
  }
  return { digest: yield* digestOpenFile(fd, size), isOpen };
}

/** Like {@link digestAt}, after a short wait for a program that has the file open for writing, as a shell's `>>` has. */
export const digestAtRest = (path: string): Op<Rested> =>
  reading(path, (digest): Rested => ({ digest, isOpen: false }), digestOnceClosed);

/** Whether `found` is the content that `recorded` names. A record may hold only the start of a digest. */
export function isContent(found: string | null, recorded: string | null): boolean {
  return found === null || recorded === null ? found === recorded : found.startsWith(recorded);
}
