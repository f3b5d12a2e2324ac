/** The audit log: one line for each committed change, and no value from the file. */
import { dirname } from "node:path";
import { AUDIT_LIMIT_BYTES } from "../../../spec/policy/limits.js";
import type { Op } from "../../../spec/syscalls.js";
import { giveToFolderOwner, makeFolder, syncFolder } from "../../durable/folders.js";
import { breakAfter, breakAtEnd } from "../../durable/lines.js";
import { inside } from "../../durable/names.js";
import { inOwnFolder, openOwn, readOwn, statOwn } from "../../durable/own.js";
import { requireFile } from "../../durable/read.js";
import { closing } from "../../durable/steps.js";
import { writeAll } from "../../durable/write.js";
import * as sys from "../../sys/calls.js";
import { bestEffort, refusal } from "../../sys/errors.js";
import { dropStaged, replaceOwn } from "./state-folder.js";

export const auditPath = (state: string): string => inside(state, "audit/harness-mutations.jsonl");

/** Microseconds and an offset, as the original writes its times. */
export const timestamp = (ms: number): string => new Date(ms).toISOString().replace("Z", "000+00:00");

const textOf = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join("");

function* appendTo(fd: number, path: string, lines: readonly string[]): Op<void> {
  const stat = yield* sys.fstat(fd);
  requireFile(path, stat);
  if (stat.links > 1 && stat.uid !== (yield* sys.stat(dirname(path))).uid) {
    throw refusal("untrusted", path, "is a second name for a file of somebody else's: remove it");
  }
  if (stat.size === 0 && stat.uid === 0) yield* giveToFolderOwner(fd, path);
  // Before the first line, so that a log with any line in it is sure to have a durable name.
  if (stat.size === 0) yield* syncFolder(dirname(path));
  const bytes = Buffer.from((yield* breakAtEnd(fd, stat.size)) + textOf(lines));
  yield* writeAll(fd, bytes);
  try {
    // POLICY-3: the ledger forgets these lines next.
    yield* sys.fsync(fd);
  } catch (error) {
    // They may now never reach the disk, and the zeros in their place would swallow the next line.
    yield* bestEffort(takeBack(fd, stat.size, bytes.length));
    throw error;
  }
}

function* takeBack(fd: number, from: number, length: number): Op<void> {
  if ((yield* sys.fstat(fd)).size === from + length) yield* sys.ftruncate(fd, from);
}

export function* append(path: string, lines: readonly string[]): Op<void> {
  // Whoever made the folder may have died before its sync.
  if ((yield* statOwn(path)) === null) yield* syncFolder(dirname(dirname(path)));
  const fd = yield* openOwn(path, "append", 0o600);
  yield* closing(fd, path, appendTo(fd, path, lines));
}

/** POLICY-3: adds those of `lines` that a run which died had not yet written. Each line has its own id. */
function* complete(path: string, lines: readonly string[]): Op<void> {
  const found = Buffer.from((yield* readOwn(path, AUDIT_LIMIT_BYTES))?.bytes ?? []);
  const present = new Set(found.toString().split(/\r?\n/));
  const missing = lines.filter((line) => !present.has(line));
  if (missing.length === lines.length) return yield* append(path, lines);
  // If that run's sync failed, its lines can be read and yet never reach the disk. Only a fresh copy is safe.
  yield* replaceOwn(path, Buffer.concat([found, Buffer.from(breakAfter(found) + textOf(missing))]));
}

/** `resumed`: an earlier run may have logged some of `lines`. The caller holds the lock of the state folder. */
export function* log(state: string, lines: readonly string[], resumed: boolean): Op<void> {
  const path = auditPath(state);
  function* write(): Op<boolean> {
    yield* dropStaged(path);
    if (lines.length > 0) yield* (resumed ? complete : append)(path, lines);
    return true;
  }
  if ((yield* inOwnFolder(dirname(path), false, write)) || lines.length === 0) return;
  yield* makeFolder(dirname(path), 0o700);
  if (!(yield* inOwnFolder(dirname(path), false, write))) throw refusal("busy", path, "is being removed: try again");
}
