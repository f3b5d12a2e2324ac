/** Tells contents apart by SHA-256, reading a file in chunks so that its size does not matter. */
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

/** The digest of what `path` itself holds, or null if nothing is there. */
export function* digestAt(path: string): Op<string | null> {
  const stat = yield* sys.lstat(path, "ENOENT");
  if (stat === "ENOENT") return null;
  if (stat.kind !== "file") return NOT_A_FILE;
  const fd = yield* sys.open(path, "read", "ENOENT");
  return fd === "ENOENT" ? null : yield* closing(fd, path, digestOpenFile(fd, stat.size));
}

/** Whether `found` is the content that `recorded` names. A record may hold only the start of a digest. */
export function isContent(found: string | null, recorded: string | null): boolean {
  return found === null || recorded === null ? found === recorded : found.startsWith(recorded);
}
