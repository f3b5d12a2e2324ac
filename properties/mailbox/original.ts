/** The algorithm of Camus steer notes: no lock, no sync, and a claim that is deleted when all else fails. */
import { hash } from "node:crypto";
import { exists, readFile } from "../../impl/durable/read.js";
import { closing } from "../../impl/durable/steps.js";
import { writeAll } from "../../impl/durable/write.js";
import * as sys from "../../impl/sys/calls.js";
import { bestEffort, HoldfastError } from "../../impl/sys/errors.js";
import type { Note, Result } from "../../model/mailbox.js";
import { NOTE_LIMIT_BYTES } from "../../spec/mailbox.js";
import type { Op } from "../../spec/syscalls.js";
import { briefly, bytesOf, CLAIM, LIVE, noteOf, shaOf } from "./notes.js";
import type { Bound } from "./operations.js";

interface Paths {
  readonly live: string;
  readonly claim: string;
}

function* attempt<T>(op: Op<T>): Op<T | HoldfastError> {
  try {
    return yield* op;
  } catch (error) {
    if (error instanceof HoldfastError) return error;
    throw error;
  }
}

function* readText(path: string): Op<string | null> {
  const file = yield* readFile(path, NOTE_LIMIT_BYTES);
  return file && Buffer.from(file.bytes).toString();
}

function* relink({ live, claim }: Paths): Op<boolean> {
  if (yield* sys.link(claim, live, "EEXIST")) return false;
  yield* sys.unlink(claim);
  return true;
}

function* putBack(paths: Paths): Op<boolean> {
  const linked = yield* attempt(relink(paths));
  if (typeof linked === "boolean") return linked;
  return !(yield* exists(paths.live)) && (yield* attempt(sys.rename(paths.claim, paths.live))) === undefined;
}

function* read(paths: Paths): Op<Result> {
  if ((yield* exists(paths.claim)) && !(yield* putBack(paths))) return { halted: true };
  return { note: noteOf(yield* readText(paths.live)) };
}

function* consume(paths: Paths, expected: string): Op<Result> {
  if (yield* exists(paths.claim)) return { halted: true };
  if (yield* sys.rename(paths.live, paths.claim, "ENOENT")) return { consumed: false };
  const text = yield* attempt(readText(paths.claim));
  const consumed = typeof text === "string" && hash("sha256", text) === expected;
  if (consumed || !(yield* putBack(paths))) yield* bestEffort(sys.unlink(paths.claim));
  if (text instanceof HoldfastError) throw text;
  return { consumed };
}

function* write(paths: Paths, part: Note): Op<Result & { wrote?: Note }> {
  if (yield* exists(paths.claim)) return { posted: false, reason: "stranded" };
  const pending = yield* attempt(readText(paths.live));
  const note = typeof pending === "string" ? `${noteOf(pending)}+${part}` : part;
  const staged = `${paths.live}.writing.${part}`;
  const fd = yield* sys.create(staged, "truncate", 0o666);
  yield* closing(fd, staged, writeAll(fd, bytesOf(note)));
  yield* sys.rename(staged, paths.live);
  return { posted: true, sha: briefly(shaOf(note)), wrote: note };
}

function* clear({ live, claim }: Paths): Op<Result> {
  const outcomes = [yield* attempt(sys.unlink(live, "ENOENT")), yield* attempt(sys.unlink(claim, "ENOENT"))];
  const failure = outcomes.find((outcome) => outcome instanceof HoldfastError);
  if (failure) throw new HoldfastError("unconfirmed", failure.message);
  return { cleared: outcomes.includes(undefined) };
}

export function performOriginal(operation: Bound, root: string): Op<Result> {
  const paths = { live: `${root}/${LIVE}`, claim: `${root}/${CLAIM}` };
  if ("note" in operation) return write(paths, operation.note);
  if ("expect" in operation) return consume(paths, shaOf(operation.expect));
  return operation.op === "clear" ? clear(paths) : read(paths);
}
