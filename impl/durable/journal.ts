/**
 * The guarded replace of a file together with a record about it, by write-ahead logging. The caller holds the file's
 * lock and has recovered it.
 *
 * The record, `ledger`, is a JSON object of the caller's. The `journal` is the next record, with the digests in its
 * field `change`. It becomes the record if the replace stands. `merged` is the staged content, and `record` is a
 * journal or record that is still being written.
 *
 * A prepared change whose writer has died is dropped, unless it is part of a committed transaction (`transaction.ts`).
 */
import { RECORD_LIMIT_BYTES } from "../../spec/files/limits.js";
import { JOURNAL } from "../../spec/files/schemas.js";
import type { Op } from "../../spec/syscalls.js";
import { dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { afterCommit, bestEffort } from "../sys/errors.js";
import type { Attributes } from "./attributes.js";
import { digestAt } from "./digest.js";
import { syncFolder } from "./folders.js";
import { progressOf, publish, settle, type Guard, type Outcome } from "./guard.js";
import { beside, sha256 } from "./names.js";
import { readRecord, statOwn } from "./own.js";
import { exists, requireWithin, type FileContent } from "./read.js";
import { fits } from "./schema.js";
import { committedNote, isCommitted } from "./transaction.js";
import { discardingOnError, likenessOf, makeAlike, stageAt, unseenLikeness, type Likeness } from "./write.js";

export const JOURNAL_SUFFIXES: readonly string[] = ["journal", "merged", "record"];

export interface Change {
  readonly base: string | null;
  readonly next: string;
}

export interface Prepared {
  readonly path: string;
  readonly change: Change;
  readonly like: Likeness;
}

export interface Committed {
  /** `undone`: an editor saved first, and nothing of ours is left. `forked`: ours counts, but may not be live. */
  readonly outcome: "committed" | "undone" | "forked";
  readonly guard: Guard;
}

export const recordPath = (path: string): string => beside(path, "ledger");
const journalPath = (path: string): string => beside(path, "journal");
const stagedPath = (path: string): string => beside(path, "merged");
const scratchPath = (path: string): string => beside(path, "record");

function* readJournal(path: string): Op<Change | undefined> {
  const isWhole = ({ change: { base, next } }: { change: Change }): boolean =>
    fits(JOURNAL, { change: { base: base && String(base), next: String(next) } });
  const journal = yield* readRecord(journalPath(path), path, RECORD_LIMIT_BYTES, isWhole);
  // A stranger could have put one beside our journal, once our own had been published.
  if (journal) yield* statOwn(stagedPath(path), path);
  return journal?.change;
}

function* cleanUp(path: string): Op<void> {
  if (yield* exists(stagedPath(path))) {
    // Otherwise a power cut could bring back the journal alone, which reads as a committed change.
    yield* syncFolder(dirname(path));
    yield* sys.unlink(stagedPath(path));
  }
  if (yield* exists(scratchPath(path))) yield* sys.unlink(scratchPath(path));
}

/** Makes the journal the record, or drops it. */
function* conclude(path: string, change: Change): Op<Outcome> {
  const outcome = yield* settle(path, stagedPath(path), change);
  if (outcome === "committed") yield* sys.unlink(stagedPath(path), "ENOENT");
  // Otherwise a power cut could keep the outcome, and take back the exchange on which it rests.
  yield* syncFolder(dirname(path));
  if (outcome !== "undone") {
    yield* sys.rename(journalPath(path), recordPath(path));
    return outcome;
  }
  yield* sys.unlink(journalPath(path));
  yield* cleanUp(path);
  return outcome;
}

/** Whether the change is still staged, and the file still holds what it was planned on. */
function* isPublishable(path: string, { base, next }: Change): Op<boolean> {
  return (yield* digestAt(stagedPath(path))) === next && (yield* digestAt(path)) === base;
}

/** The operator may have made the file private since its writer died, and the journal may quote it. */
function* followAccess(path: string): Op<void> {
  yield* makeAlike(stagedPath(path), unseenLikeness(path));
  const { mode } = yield* sys.stat(path);
  // Only its owner may change it, and the next merge by that user does.
  yield* bestEffort(makeAlike(journalPath(path), unseenLikeness(path, { mode: mode | 0o600 })));
}

/** Ends a change that was prepared and not concluded, whoever prepared it. With `forward` false it is never made. */
export function* recoverJournal(path: string, forward = true): Op<void> {
  const change = yield* readJournal(path);
  if (change && forward && (yield* isCommitted(path)) && (yield* isPublishable(path, change))) {
    if (change.base !== null) yield* followAccess(path);
    yield* publish(stagedPath(path), path, change.base);
  }
  if (change) yield* conclude(path, change);
  // Also beside a journal: a power cut can bring that back and keep what its writer staged later.
  yield* cleanUp(path);
}

export interface Foreseen {
  /** The name that holds the record as it will be. If that is the journal, it still has its field `change`. */
  readonly record: string;
  /** The name that holds the content as it will be. */
  readonly source: string;
  readonly interrupted: boolean;
}

/** What {@link recoverJournal} would leave, found without a write. */
export function* foreseeJournal(path: string): Op<Foreseen> {
  const change = yield* readJournal(path);
  if (change === undefined) return { record: recordPath(path), source: path, interrupted: false };
  if ((yield* committedNote(path)) && (yield* isPublishable(path, change))) {
    return { record: journalPath(path), source: stagedPath(path), interrupted: true };
  }
  const progress = yield* progressOf(path, stagedPath(path), change);
  return {
    record: progress === "committed" || progress === "overtaken" ? journalPath(path) : recordPath(path),
    source: progress === "displaced" ? stagedPath(path) : path,
    interrupted: true,
  };
}

/** A record may quote the file, so it is never more readable than the file. */
function stageRecord(path: string, bytes: Uint8Array, attributes: Attributes): Op<void> {
  requireWithin(recordPath(path), bytes.length, RECORD_LIMIT_BYTES);
  return stageAt(scratchPath(path), bytes, { ...attributes, extended: [], mode: (attributes.mode ?? 0o600) | 0o600 });
}

/** Replaces the record alone. The caller syncs the folder if the change must last. */
export function* storeRecord(path: string, bytes: Uint8Array, attributes: Attributes): Op<void> {
  const { attributes: kept } = yield* likenessOf(path, attributes);
  yield* stageRecord(path, bytes, { ...kept, insistOnOwner: false });
  yield* discardingOnError(scratchPath(path), sys.rename(scratchPath(path), recordPath(path)));
}

/**
 * Durably stages `next` and its journal, and leaves the file as it is. `journalOf` gives the next record as a JSON
 * object with the field `change`. To abandon a prepared change, recover the file.
 */
export function* prepare(
  path: string,
  base: FileContent | null,
  next: Uint8Array,
  attributes: Attributes,
  journalOf: (change: Change) => Uint8Array,
): Op<Prepared> {
  const change = { base: base && sha256(base.bytes), next: sha256(next) };
  // `attributes` are for a new file. One that exists keeps its own, as they are at the commit.
  const like = yield* likenessOf(path, base ? {} : attributes);
  try {
    // Otherwise a power cut could bring back the last journal, which would take this staged file for a displaced save.
    yield* syncFolder(dirname(path));
    yield* stageAt(stagedPath(path), next, like);
    yield* stageRecord(path, journalOf(change), like.attributes);
    // Otherwise a power cut could keep the journal without the staged file, which reads as a committed change.
    yield* syncFolder(dirname(path));
    yield* sys.rename(scratchPath(path), journalPath(path));
    // Otherwise a power cut could keep the change and lose its record.
    yield* syncFolder(dirname(path));
  } catch (error) {
    yield* bestEffort(recoverJournal(path, false));
    throw error;
  }
  return { path, change, like };
}

/** Makes a prepared change, unless an editor has saved meanwhile. The caller syncs the folder if the record must last. */
export function* commit({ path, change, like }: Prepared): Op<Committed> {
  let guard: Guard;
  try {
    yield* makeAlike(stagedPath(path), like);
    guard = yield* publish(stagedPath(path), path, change.base);
  } catch (error) {
    yield* bestEffort(recoverJournal(path));
    throw error;
  }
  const outcome = yield* afterCommit(conclude(path, change));
  return { outcome: outcome === "overtaken" ? "forked" : outcome, guard };
}
