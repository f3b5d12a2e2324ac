/**
 * POLICY-11: changes several files all or not at all, by a two-phase commit. Each is staged, one durable note commits
 * them, and then each is replaced. A note also holds its file's job, as a redo log does, so that a file which an
 * editor saves before its turn is merged again. `durable/transaction.ts` reads the notes.
 */
import { dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { syncFolder } from "../durable/folders.js";
import { recover } from "../durable/recovery.js";
import { isCommitted, notePath, readNote, type TransactionNote } from "../durable/transaction.js";
import * as sys from "../sys/calls.js";
import { afterCommit, bestEffort, refusal } from "../sys/errors.js";
import { FileChange } from "./change.js";
import type { Job } from "./job.js";
import { isUnparsed } from "./load.js";
import { inLockOrder, lockedAll } from "./sites.js";
import { storeBeside } from "./store/access.js";
import { currentLedger } from "./store/ledger.js";
import { narrowRecords } from "./store/narrow.js";

type Files = TransactionNote["files"];

function writeNote({ path, job }: FileChange, id: string, files: Files): Op<void> {
  const note: TransactionNote = { version: 1, id, files, job };
  return storeBeside(path, notePath(path), `${JSON.stringify(note)}\n`);
}

/** `changes` are those that still have a note, with the first file's first. */
function* rollForward(changes: readonly FileChange[]): Op<void> {
  for (const change of changes) yield* change.apply();
  // The first file's note goes last, and each is synced: without it the others would read as never committed.
  for (const change of changes.toReversed()) {
    const { path, outcome } = change;
    // An editor has left it unreadable. Its job waits, as a transaction of its own, until the file is mended.
    if ("refused" in outcome && isUnparsed(outcome)) yield* writeNote(change, yield* sys.random(), [path]);
    else yield* sys.unlink(notePath(path));
    yield* syncFolder(dirname(path));
  }
}

function* abandon(changes: readonly FileChange[]): Op<void> {
  for (const { path } of changes) {
    yield* bestEffort(sys.unlink(notePath(path), "ENOENT"));
    yield* bestEffort(recover(path));
  }
}

/** Makes `changes`, which are planned and in lock order. The caller holds their locks. */
export function* transact(changes: readonly [FileChange, ...FileChange[]]): Op<void> {
  const [first, ...others] = changes;
  const id = yield* sys.random();
  const files: Files = [first.path, ...others.map(({ path }) => path)];
  try {
    for (const change of changes) yield* change.stage();
    for (const change of others) {
      yield* writeNote(change, id, files);
      // Otherwise a power cut could keep the commit, and leave this file out of it.
      yield* syncFolder(dirname(change.path));
    }
    yield* writeNote(first, id, files); // Commit point.
  } catch (error) {
    yield* abandon(changes);
    throw error;
  }
  // Otherwise a power cut could keep one file's change, and lose the commit.
  yield* afterCommit(syncFolder(dirname(first.path)));
  yield* afterCommit(rollForward(changes));
}

/** Drops a note whose transaction never committed, and returns one whose did. The caller has recovered `path`. */
export function* unfinishedAt(path: string): Op<TransactionNote | null> {
  const note = yield* readNote(path);
  if (note === null || (yield* isCommitted(path))) return note;
  yield* sys.unlink(notePath(path));
  return null;
}

function jobIn({ job }: TransactionNote, path: string): Job {
  const { owner, state, format, rules, warnings } = (job ?? {}) as Partial<Job>;
  const hasNames = [owner, state, format].every((one) => typeof one === "string");
  // Nobody hears the warnings of a job that another run finishes.
  if (hasNames && Array.isArray(rules) && Array.isArray(warnings)) return { ...(job as Job), warnings: [] };
  throw refusal("unsupported", notePath(path), "records an unfinished install, but is damaged: move it away");
}

function* finishLocked(id: string, paths: readonly string[]): Op<void> {
  const changes: FileChange[] = [];
  for (const path of paths) {
    yield* recover(path);
    yield* narrowRecords(path);
    const note = yield* readNote(path);
    if (note?.id !== id || !(yield* isCommitted(path))) continue;
    const ledger = yield* currentLedger(path);
    // Its note must stay, and so must the commit, for somebody who may read the ledger.
    if ("refused" in ledger) return;
    const change = new FileChange(jobIn(note, path), path, ledger);
    yield* change.plan();
    changes.push(change);
  }
  // The audit lines stay in each ledger: a note that somebody else wrote must not choose a folder for us to write in.
  yield* rollForward(changes);
}

/** Finishes a committed transaction whose run has died. The caller holds no lock, since this takes several. */
export function* finish(note: TransactionNote): Op<void> {
  // POLICY-12: a note speaks only for the file beside it, so the list is that of the one which commits.
  const first = yield* readNote(note.files[0]);
  const { id, files } = first?.id === note.id ? first : note;
  const left: string[] = [];
  for (const path of files) {
    if ((yield* readNote(path))?.id === id) left.push(path);
    // Otherwise a power cut could bring back a note that a dead run removed, after the commit is gone.
    else yield* syncFolder(dirname(path), "ENOENT");
  }
  yield* lockedAll(yield* inLockOrder(left), finishLocked(id, left));
}
