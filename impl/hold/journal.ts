/**
 * The journal, which is the content of our lock file: one line of ours that names a change, then the output of the
 * `git update-ref --stdin` that makes it. Git writes there itself, so the account is right whoever dies.
 */
import { CHANGE } from "../../spec/hold/schemas.js";
import type { Op } from "../../spec/syscalls.js";
import { fits } from "../durable/schema.js";
import { writeAll } from "../durable/write.js";
import * as sys from "../sys/calls.js";
import { HoldfastError } from "../sys/errors.js";
import { textOf } from "./git.js";
import { isRefName } from "./layout.js";
import { valueIn } from "./mark.js";

const VERSION = 1;
const CHUNK_BYTES = 64 * 1024;
const MILESTONE = /(start|prepare|commit): ok\n|fatal: /g;
const LONGEST_MILESTONE = "prepare: ok\n".length;

/** Our lock on a repository, while it is held. */
export interface Lock {
  readonly repo: string;
  readonly path: string;
  readonly fd: number;
}

export interface Change {
  readonly ref: string;
  /** The new object id, or null to delete the ref. */
  readonly to: string | null;
}

export interface Journal {
  /** Null if its line is torn, in which case no git was started. */
  readonly change: Change | null;
  /** Git had taken all its locks, so the change may have been made. */
  readonly prepared: boolean;
  /** Git began and did not commit. */
  readonly unfinished: boolean;
  /** The last word was a `fatal:` message, after which a git that is not killed removes its locks. */
  readonly gaveUp: boolean;
  /** The start of the rest of what git and its hooks said. */
  readonly said: string;
}

function changeIn(line: Uint8Array, path: string): Change | null {
  const fields = (valueIn(line) ?? {}) as Record<string, unknown>;
  const { version } = fields;
  if (typeof version === "number" && version > VERSION) {
    throw new HoldfastError("unsupported", `${path} holds an unfinished change of a later release: use that`, { path });
  }
  return fits(CHANGE, fields) && isRefName(fields.ref) ? { ref: fields.ref, to: fields.to } : null;
}

/** Git's milestones from `start` on. A hook may say any amount between them, so it is read in chunks. */
function* milestonesIn(fd: number, first: Uint8Array, start: number): Op<Set<string>> {
  const reached = new Set<string>();
  for (let chunk = first, at = 0, text = ""; ; chunk = yield* sys.read(fd, CHUNK_BYTES, (at += CHUNK_BYTES))) {
    text = text.slice(-LONGEST_MILESTONE) + textOf(chunk.subarray(at === 0 ? start : 0));
    for (const [, word = "fatal"] of text.matchAll(MILESTONE)) {
      // A git that went on had not given up: that was a hook speaking.
      reached.delete("fatal");
      reached.add(word);
    }
    if (chunk.length < CHUNK_BYTES) return reached;
  }
}

/** Null if no change is in progress. */
export function* readJournal({ fd, path }: Lock): Op<Journal | null> {
  const bytes = yield* sys.read(fd, CHUNK_BYTES, 0);
  if (bytes.length === 0) return null;
  const end = bytes.indexOf(0x0a) + 1;
  const change = changeIn(bytes.subarray(0, end), path);
  const reached = yield* milestonesIn(fd, bytes, end);
  return {
    change,
    prepared: reached.has("prepare"),
    unfinished: reached.has("start") && !reached.has("commit"),
    gaveUp: reached.has("fatal"),
    said: textOf(bytes.subarray(end)).replace(/(start|prepare|commit): ok\n/g, ""),
  };
}

export function* openJournal({ fd }: Lock, change: Change): Op<void> {
  yield* writeAll(fd, Buffer.from(`${JSON.stringify({ version: VERSION, ...change })}\n`));
  // HOLD-7: git's lines sync only themselves, so a power cut could keep its lock and lose which change that is for.
  yield* sys.fsync(fd);
}

export const closeJournal = ({ fd }: Lock): Op<void> => sys.ftruncate(fd, 0);
