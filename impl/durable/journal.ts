/**
 * The guarded replace of a file together with a record about it, by write-ahead logging. The caller holds the file's
 * lock and has recovered it.
 *
 * The record, `ledger`, is a JSON object of the caller's. The `journal` is the next record, with the digests in its
 * field `replace`. It becomes the record if the replace stands. `record` is a journal or record that is still being written.
 *
 * POLICY-16: the content is staged as `merged` in the kept folder, and exchanged from there. Only for a rename is it
 * first *exposed*, as `merged` beside the file: a rename out of another folder would not show whether it had happened.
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
import { progressOf, publishByExchange, publishByRename, settle, type Guard, type Outcome } from "./guard.js";
import { listKept } from "./leftovers.js";
import { beside, keptFolder, keptPath, sha256 } from "./names.js";
import { inOwnFolder, readRecord, statOwn } from "./own.js";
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
const stagedPath = (path: string): string => keptPath(path, "merged");
const exposedPath = (path: string): string => beside(path, "merged");
const scratchPath = (path: string): string => beside(path, "record");

function* readJournal(path: string): Op<Change | undefined> {
  type Journal = Partial<Record<"replace" | "change", Change>>;
  const journal = yield* readRecord<Journal>(journalPath(path), path, RECORD_LIMIT_BYTES, (one) => fits(JOURNAL, one));
  return journal?.replace ?? journal?.change;
}

/**
 * Makes the name beside the file the only one of the staged content, durably. Otherwise a power cut could keep its name
 * in the kept folder as well (DISK-5), which after the commit would read as a change that was never made. The folder
 * beside the file needs no sync: a rename never survives as the loss of the old name alone, and two names are found only
 * after a power cut, which has made both durable.
 */
function* finishExposing(path: string): Op<void> {
  yield* sys.unlink(stagedPath(path), "ENOENT");
  yield* syncFolder(keptFolder(path), "ENOENT");
}

/** Where the staged content is, or was. */
function* findStaged(path: string): Op<string> {
  // A stranger could have put one beside our journal, and is refused.
  return (yield* statOwn(exposedPath(path), path)) ? exposedPath(path) : stagedPath(path);
}

/** Runs `body` with the kept folder pinned, if there is one. The journal of an earlier release needs none. */
function* inKept<T>(path: string, body: () => Op<T>): Op<T> {
  const boxed = yield* inOwnFolder(keptFolder(path), null, function* () {
    return { value: yield* body() };
  });
  return boxed ? boxed.value : yield* body();
}

/** The commit point. Returns the name that the content left from. */
function* publish(path: string, staged: string, base: string | null): Op<{ staged: string; guard: Guard }> {
  if (yield* publishByExchange(staged, path, base)) return { staged, guard: "exchange" };
  if (staged !== exposedPath(path)) {
    yield* sys.rename(staged, exposedPath(path));
    yield* finishExposing(path);
  }
  return { staged: exposedPath(path), guard: yield* publishByRename(exposedPath(path), path, base) };
}

/** Makes the journal the record, or drops it. */
function* conclude(path: string, staged: string, change: Change): Op<Outcome> {
  const isKept = staged === stagedPath(path);
  // A conflict stays in the folder where it was staged.
  const outcome = yield* settle(path, staged, change, isKept ? keptPath(path, "") : beside(path, ""));
  if (outcome === "committed") yield* sys.unlink(staged, "ENOENT");
  // POLICY-5: otherwise a power cut could keep the outcome, and take back the exchange on which it rests.
  yield* syncFolder(dirname(path));
  // Otherwise it could give a conflict its staged name back, under which it would be removed.
  if (isKept) yield* syncFolder(keptFolder(path), "ENOENT");
  if (outcome !== "undone") {
    yield* sys.rename(journalPath(path), recordPath(path));
    return outcome;
  }
  yield* sys.unlink(journalPath(path));
  yield* dropStaged(path, staged);
  return outcome;
}

function* dropStaged(path: string, staged: string): Op<void> {
  // Otherwise a power cut could bring back the journal alone, which reads as a committed change.
  yield* syncFolder(dirname(path));
  yield* sys.unlink(staged, "ENOENT");
}

/** Whether the change is still staged, and the file still holds what it was planned on. */
function* isPublishable(path: string, staged: string, { base, next }: Change): Op<boolean> {
  return (yield* digestAt(staged)) === next && (yield* digestAt(path)) === base;
}

/** The operator may have made the file private since its writer died, and the journal may quote it. */
function* followAccess(path: string, staged: string): Op<void> {
  yield* makeAlike(staged, unseenLikeness(path));
  const { mode } = yield* sys.stat(path);
  // Only its owner may change it, and the next merge by that user does.
  yield* bestEffort(makeAlike(journalPath(path), unseenLikeness(path, { mode: mode | 0o600 })));
}

function* finishChange(path: string, change: Change, forward: boolean): Op<void> {
  let staged = yield* findStaged(path);
  if (staged === exposedPath(path)) yield* finishExposing(path);
  if (forward && (yield* isCommitted(path)) && (yield* isPublishable(path, staged, change))) {
    if (change.base !== null) yield* followAccess(path, staged);
    ({ staged } = yield* publish(path, staged, change.base));
  }
  yield* conclude(path, staged, change);
}

/** Removes content from the kept folder, where the caller has seen that there is no journal. Returns the names it saw. */
export const dropUnjournalled = (path: string): Op<readonly string[]> =>
  listKept(path, function* (names) {
    if (names.includes("merged")) yield* dropStaged(path, stagedPath(path));
  });

/**
 * POLICY-8: ends a change that was prepared and not concluded, by anybody. With `forward` false it is never made.
 * Returns the names in the kept folder.
 */
export function* recoverJournal(path: string, forward = true): Op<readonly string[]> {
  const change = yield* readJournal(path);
  if (change) yield* inKept(path, () => finishChange(path, change, forward));
  // Also beside a journal: a power cut can bring that back and keep what its writer staged later.
  if (yield* exists(exposedPath(path))) yield* dropStaged(path, exposedPath(path));
  const kept = yield* dropUnjournalled(path);
  if (yield* exists(scratchPath(path))) yield* sys.unlink(scratchPath(path));
  return kept;
}

export interface Foreseen {
  /** The name that holds the record as it will be. If that is the journal, it still has the digests. */
  readonly record: string;
  /** The name that holds the content as it will be. */
  readonly source: string;
  readonly interrupted: boolean;
}

function* foreseeChange(path: string, change: Change): Op<Foreseen> {
  const staged = yield* findStaged(path);
  if ((yield* committedNote(path)) && (yield* isPublishable(path, staged, change))) {
    return { record: journalPath(path), source: staged, interrupted: true };
  }
  const progress = yield* progressOf(path, staged, change);
  return {
    record: progress === "committed" || progress === "overtaken" ? journalPath(path) : recordPath(path),
    source: progress === "displaced" ? staged : path,
    interrupted: true,
  };
}

/** What {@link recoverJournal} would leave, found without a write. */
export function* foreseeJournal(path: string): Op<Foreseen> {
  const change = yield* readJournal(path);
  if (change === undefined) return { record: recordPath(path), source: path, interrupted: false };
  return yield* inKept(path, () => foreseeChange(path, change));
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

/** What the caller of {@link prepare} does for it. */
export interface Keeper {
  /** Runs `staging` in the kept folder, which it has made, and then syncs that. */
  keep(staging: Op<void>): Op<void>;
  /** The next record, as a JSON object with `fields` in it. */
  recordWith(fields: object): Uint8Array;
}

/** Durably stages `next` and its journal, and leaves the file as it is. To abandon a prepared change, recover the file. */
export function* prepare(
  path: string,
  base: FileContent | null,
  next: Uint8Array,
  attributes: Attributes,
  keeper: Keeper,
): Op<Prepared> {
  const change = { base: base && sha256(base.bytes), next: sha256(next) };
  // `attributes` are for a new file. One that exists keeps its own, as they are at the commit.
  const like = yield* likenessOf(path, base ? {} : attributes);
  try {
    // Otherwise a power cut could bring back the last journal, which would take this staged file for a displaced save.
    yield* syncFolder(dirname(path));
    // It comes first, since a journal without the staged file reads as a committed change.
    yield* keeper.keep(stageAt(stagedPath(path), next, like));
    yield* stageRecord(path, keeper.recordWith({ replace: change }), like.attributes);
    yield* sys.rename(scratchPath(path), journalPath(path));
    // POLICY-3, POLICY-5: otherwise a power cut could keep the change and lose its record.
    yield* syncFolder(dirname(path));
  } catch (error) {
    yield* bestEffort(recoverJournal(path, false));
    throw error;
  }
  return { path, change, like };
}

function* commitInKept({ path, change, like }: Prepared): Op<Committed> {
  let published: { staged: string; guard: Guard };
  try {
    yield* makeAlike(stagedPath(path), like);
    published = yield* publish(path, stagedPath(path), change.base);
  } catch (error) {
    yield* bestEffort(recoverJournal(path));
    throw error;
  }
  const outcome = yield* afterCommit(conclude(path, published.staged, change));
  return { outcome: outcome === "overtaken" ? "forked" : outcome, guard: published.guard };
}

/** Makes a prepared change, unless an editor has saved meanwhile. The caller syncs the folder if the record must last. */
export const commit = (prepared: Prepared): Op<Committed> => inKept(prepared.path, () => commitInKept(prepared));
