/**
 * The records of a change to several files, a two-phase commit with presumed abort. Each file gets a note beside it
 * that lists them all. The first file's note is written last and removed last, so it alone says that the change is
 * committed. `holdfast/policy` writes the notes, and whoever takes the lock of one of the files reads them.
 */
import { TRANSACTION_NOTE } from "../../spec/files/schemas.js";
import type { Op } from "../../spec/syscalls.js";
import { dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { bestEffort } from "../sys/errors.js";
import { syncFolder } from "./folders.js";
import { lockPathOf } from "./lock.js";
import { beside } from "./names.js";
import { openOwn, readRecord } from "./own.js";
import { fits } from "./schema.js";
import { closing } from "./steps.js";

export const NOTE_LIMIT_BYTES = 64 * 1024 * 1024;

export interface TransactionNote {
  readonly version: 1;
  readonly id: string;
  /** In the order of their locks. */
  readonly files: readonly [string, ...string[]];
  /** What is to be done to this file, for the case that an editor saves it before its turn. */
  readonly job: unknown;
}

export const notePath = (path: string): string => beside(path, "install");

export const readNote = (path: string): Op<TransactionNote | null> =>
  readRecord<TransactionNote>(notePath(path), path, NOTE_LIMIT_BYTES, (note) => fits(TRANSACTION_NOTE, note));

/** The note beside `path`, if its change is committed. */
export function* committedNote(path: string): Op<TransactionNote | null> {
  const note = yield* readNote(path);
  return note && (yield* readNote(note.files[0]))?.id === note.id ? note : null;
}

/** Whether a committed change includes `path`, so that what is staged for it must be published. */
export function* isCommitted(path: string): Op<boolean> {
  const note = yield* committedNote(path);
  // Its writer may have died before its own sync. A power cut must not keep one file's change and lose the commit.
  if (note) yield* syncFolder(dirname(note.files[0]));
  return note !== null;
}

function* recoverIfFree(fd: number, path: string, recover: (path: string) => Op<unknown>): Op<void> {
  if (yield* sys.flock(fd, "try")) yield* recover(path);
}

function* finishOne(path: string, id: string, recover: (path: string) => Op<unknown>): Op<void> {
  if ((yield* readNote(path))?.id !== id) return;
  const fd = yield* openOwn(lockPathOf(path), "read", 0);
  yield* closing(fd, path, recoverIfFree(fd, path, recover));
}

/**
 * Publishes what a committed change has staged for its other files. The caller holds the lock of `path`, so it waits
 * for no other: whoever holds that one recovers its file.
 */
export function* finishOthers(path: string, recover: (path: string) => Op<unknown>): Op<void> {
  const note = yield* committedNote(path);
  for (const other of note?.files ?? []) {
    if (note && other !== path) yield* bestEffort(finishOne(other, note.id, recover));
  }
}
