/** The one recovery: whoever takes a file's lock finishes or undoes whatever a dead holder left, in either stored form. */
import type { Op } from "../../spec/syscalls.js";
import * as sys from "../sys/calls.js";
import { dropUnjournalled, foreseeJournal, JOURNAL_SUFFIXES, recoverJournal, type Foreseen } from "./journal.js";
import { conflictsAmong, listSuffixesIfFew } from "./leftovers.js";
import { lockPathOf } from "./lock.js";
import { beside } from "./names.js";
import { exists } from "./read.js";
import { displacedSave, INTENT_SUFFIXES, recoverIntent } from "./replace.js";
import { finishOthers } from "./transaction.js";

export interface Recovered {
  /** The conflict files of the file. */
  readonly conflicts: string[];
}

/** `found` is what one listing showed, or null if each name must be looked for. */
function* recoverAmong(path: string, found: readonly string[] | null): Op<Recovered> {
  const mayHold = (suffixes: readonly string[]): boolean => found?.some((one) => suffixes.includes(one)) ?? true;
  const [intent, journal] = [mayHold(INTENT_SUFFIXES), mayHold(JOURNAL_SUFFIXES)];
  // The intent goes first: a folder that has both was left by an update that came after the journal.
  if (intent) yield* recoverIntent(path);
  const kept = journal ? yield* recoverJournal(path) : mayHold(["kept"]) ? yield* dropUnjournalled(path) : [];
  const isStale = found !== null && (intent || journal);
  return { conflicts: yield* conflictsAmong(path, isStale ? yield* listSuffixesIfFew(path) : found, kept) };
}

/** Every change has one of these from before its last look at the file until its end. */
const CHANGE_SUFFIXES = ["new", "intent", "journal"];

/** Whether a holder of the lock is changing `path`, or has died in doing so. */
export function* isChanging(path: string): Op<boolean> {
  if (!(yield* exists(lockPathOf(path)))) return false;
  // EPERM: Windows is just removing it.
  for (const suffix of CHANGE_SUFFIXES)
    if ((yield* sys.lstat(beside(path, suffix), "ENOENT", "EPERM")) !== "ENOENT") return true;
  return false;
}

/** FILES-7, POLICY-8: call it after taking the lock of `path` and before reading it. */
export function* recover(path: string): Op<Recovered> {
  return yield* recoverAmong(path, yield* listSuffixesIfFew(path));
}

/** Like {@link recover}, and also for the other files of a committed transaction, as far as their locks are free. */
export function* recoverAll(path: string): Op<Recovered> {
  const found = yield* listSuffixesIfFew(path);
  const recovered = yield* recoverAmong(path, found);
  if (found?.includes("install") ?? true) yield* finishOthers(path, recover);
  return recovered;
}

/** What {@link recover} would leave, found without a write. */
export function* foresee(path: string): Op<Foreseen> {
  const foreseen = yield* foreseeJournal(path);
  const save = yield* displacedSave(path);
  return save === null ? foreseen : { ...foreseen, source: save, interrupted: true };
}
