/** The audit log: one line for each committed change, and no value from the file. */
import { dirname } from "node:path";
import { AUDIT_LIMIT_BYTES } from "../../../spec/policy/limits.js";
import type { Op } from "../../../spec/syscalls.js";
import { setOwner } from "../../durable/attributes.js";
import { makeFolder, syncFolder } from "../../durable/folders.js";
import { inside } from "../../durable/names.js";
import { exists, readFile, requireFile } from "../../durable/read.js";
import { closing } from "../../durable/steps.js";
import { writeAtomic } from "../../durable/write-atomic.js";
import { writeAll } from "../../durable/write.js";
import * as sys from "../../sys/calls.js";
import { newFileAttributes } from "./access.js";

const NEWLINE = 0x0a;

export const auditPath = (state: string): string => inside(state, "audit/harness-mutations.jsonl");

/** Microseconds and an offset, as the original writes its times. */
export const timestamp = (ms: number): string => new Date(ms).toISOString().replace("Z", "000+00:00");

/** The fragment of a line that a dead writer left must not swallow the first of ours. */
const after = (last: number | undefined, lines: readonly string[]): Buffer =>
  Buffer.from((last === undefined || last === NEWLINE ? "" : "\n") + lines.map((line) => `${line}\n`).join(""));

function* appendTo(fd: number, path: string, lines: readonly string[]): Op<void> {
  const stat = yield* sys.fstat(fd);
  requireFile(path, stat);
  if (stat.size === 0 && stat.uid === 0) yield* setOwner(fd, stat, yield* newFileAttributes(path));
  // Before the first line, so that a log with any line in it is sure to have a durable name.
  if (stat.size === 0) yield* syncFolder(dirname(path));
  const [last] = stat.size === 0 ? [] : yield* sys.read(fd, 1, stat.size - 1);
  yield* writeAll(fd, after(last, lines));
  // POLICY-3: the ledger forgets these lines next.
  yield* sys.fsync(fd);
}

/** Appends lines that are known not to be in the log. The caller holds the lock of the state folder. */
export function* appendLines(state: string, lines: readonly string[]): Op<void> {
  const path = auditPath(state);
  if (!(yield* exists(path))) yield* makeFolder(dirname(path), 0o700);
  const fd = yield* sys.create(path, "append", 0o600);
  yield* closing(fd, path, appendTo(fd, path, lines));
}

/** Adds those of `lines` that a run which died had not yet written. Each line has its own id. */
export function* completeLines(state: string, lines: readonly string[]): Op<void> {
  const path = auditPath(state);
  const log = Buffer.from((yield* readFile(path, AUDIT_LIMIT_BYTES))?.bytes ?? []);
  const present = new Set(log.toString().split(/\r?\n/));
  const missing = lines.filter((line) => !present.has(line));
  if (missing.length === lines.length) return yield* appendLines(state, lines);
  // If that run's sync failed, its lines can be read and yet never reach the disk. Only a fresh copy is safe.
  yield* writeAtomic(path, Buffer.concat([log, after(log.at(-1), missing)]));
}
