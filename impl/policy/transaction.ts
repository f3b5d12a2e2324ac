/**
 * POLICY-11: changes several files all or not at all, by a two-phase commit. Each is staged, one durable note commits
 * them, and then each is replaced. A note also names its file's job, as a redo log does, so that a file which an
 * editor saves before its turn is merged again. `durable/transaction.ts` reads the notes.
 */
import { dirname } from "node:path";
import { JOB } from "../../spec/policy/schemas.js";
import type { Op } from "../../spec/syscalls.js";
import { syncFolder } from "../durable/folders.js";
import { keptFolder, keptPath } from "../durable/names.js";
import { inOwnFolder, readRecord } from "../durable/own.js";
import { recover } from "../durable/recovery.js";
import { fits } from "../durable/schema.js";
import { isCommitted, NOTE_LIMIT_BYTES, notePath, readNote, type TransactionNote } from "../durable/transaction.js";
import * as sys from "../sys/calls.js";
import { afterCommit, bestEffort, refusal } from "../sys/errors.js";
import { FileChange } from "./change.js";
import type { Job } from "./job.js";
import { isUnparsed } from "./load.js";
import { inLockOrder, lockedAll } from "./sites.js";
import { storeBeside, unlessShutOut } from "./store/access.js";
import { narrowRecords } from "./store/narrow.js";
import { currentLedger } from "./store/stub.js";

type Files = TransactionNote["files"];

/** POLICY-16: a job has the policy's values, so it lies in the kept folder. */
const jobName = (id: string): string => `job-${id}`;

function writeNote(path: string, note: TransactionNote): Op<void> {
  return storeBeside(path, notePath(path), `${JSON.stringify(note)}\n`);
}

/** `changes` are those that still have a note, with the first file's first. */
function* rollForward(changes: readonly FileChange[]): Op<void> {
  for (const change of changes) yield* change.apply();
  // The first file's note goes last, and each is synced: without it the others would read as never committed.
  for (const change of changes.toReversed()) {
    const { path, outcome } = change;
    // An editor has left it unreadable. Its job waits, as a transaction of its own, until the file is mended.
    const note = "refused" in outcome && isUnparsed(outcome) ? yield* readNote(path) : null;
    yield* note ? writeNote(path, { ...note, id: yield* sys.random(), files: [path] }) : sys.unlink(notePath(path));
    yield* syncFolder(dirname(path));
  }
}

/** If a step fails, the next merge may yet need what is kept. */
function* abandon(change: FileChange): Op<void> {
  yield* sys.unlink(notePath(change.path), "ENOENT");
  yield* recover(change.path);
  yield* change.tidy();
}

/** Makes `changes`, which are planned and in lock order. The caller holds their locks. */
export function* transact(changes: readonly [FileChange, ...FileChange[]]): Op<void> {
  const [first, ...others] = changes;
  const id = yield* sys.random();
  const files: Files = [first.path, ...others.map(({ path }) => path)];
  const note: TransactionNote = { version: 1, id, files, job: jobName(id) };
  try {
    for (const change of changes) yield* change.stage([keptPath(change.path, jobName(id)), JSON.stringify(change.job)]);
    for (const change of others) {
      yield* writeNote(change.path, note);
      // Otherwise a power cut could keep the commit, and leave this file out of it.
      yield* syncFolder(dirname(change.path));
    }
    yield* writeNote(first.path, note); // Commit point (POLICY-11).
  } catch (error) {
    for (const change of changes) yield* bestEffort(abandon(change));
    throw error;
  }
  // POLICY-11: otherwise a power cut could keep one file's change, and lose the commit.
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

/** A note of the release 0.1.0 holds the job itself. */
function* jobIn({ job: given }: TransactionNote, path: string): Op<Job> {
  const reading = (): Op<unknown> => readRecord(keptPath(path, String(given)), path, NOTE_LIMIT_BYTES, () => true);
  const isName = typeof given === "string" && /^job-\w+$/.test(given);
  const job = isName ? yield* inOwnFolder(keptFolder(path), null, reading) : given;
  // Nobody hears the warnings of a job that another run finishes.
  if (fits(JOB, job)) return { ...(job as unknown as Job), warnings: [] };
  throw refusal("unsupported", notePath(path), "records an unfinished install, but is damaged: move it away");
}

function* finishLocked(id: string, paths: readonly string[]): Op<void> {
  const changes: FileChange[] = [];
  for (const path of paths) {
    yield* recover(path);
    yield* narrowRecords(path);
    const note = yield* readNote(path);
    if (note?.id !== id || !(yield* isCommitted(path))) continue;
    const [ledger, job] = [yield* currentLedger(path), yield* unlessShutOut(jobIn(note, path))];
    // Its note must stay, and so must the commit, for somebody who may read the ledger.
    if ("refused" in ledger || "refused" in job) return;
    const change = new FileChange(job, path, ledger);
    yield* change.plan();
    changes.push(change);
  }
  // The audit lines stay in each ledger: a note that somebody else wrote must not choose a folder for us to write in.
  yield* rollForward(changes);
  for (const change of changes) yield* change.tidy();
}

/** POLICY-11: finishes a committed transaction whose run has died. Hold no lock, since this takes several. */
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
