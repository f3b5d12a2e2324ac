/** What is stored beside a file: its ledger, and copies of what a change took from the operator. */
import { dirname } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { keptAttributes } from "../../durable/attributes.js";
import { syncFolder } from "../../durable/folders.js";
import { recordPath, storeRecord } from "../../durable/journal.js";
import { beside } from "../../durable/names.js";
import type { FileContent } from "../../durable/read.js";
import { foresee } from "../../durable/recovery.js";
import { committedNote } from "../../durable/transaction.js";
import { discardingOnError, stageAt } from "../../durable/write.js";
import * as sys from "../../sys/calls.js";
import { HoldfastError } from "../../sys/errors.js";
import type { Rejection } from "../load.js";
import { attributesFor } from "./access.js";
import { ledgerBytes, readLedger, type Ledger } from "./ledger.js";

/** A record that we may not read belongs to somebody who has not shared the file with us. */
export function* unlessShutOut<T>(reading: Op<T>): Op<T | Rejection> {
  try {
    return yield* reading;
  } catch (error) {
    if (!(error instanceof HoldfastError) || error.errno !== "EACCES") throw error;
    return {
      refused: "unreadable",
      error: `${error.message}. To share the file, give its .holdfast files its own mode and group`,
    };
  }
}

export const currentLedger = (path: string): Op<Ledger | Rejection> => unlessShutOut(readLedger(recordPath(path)));

export interface Foreseen {
  readonly ledger: Ledger;
  /** The name that holds the file's content. */
  readonly source: string;
  readonly interrupted: boolean;
}

function* foreseeing(path: string): Op<Foreseen> {
  const { record, source, interrupted } = yield* foresee(path);
  return {
    ledger: yield* readLedger(record),
    source,
    interrupted: interrupted || (yield* committedNote(path)) !== null,
  };
}

/** What recovery would leave, found without a write. */
export const foreseeLedger = (path: string): Op<Foreseen | Rejection> => unlessShutOut(foreseeing(path));

/** Replaces the ledger alone. The caller holds the file's lock, and syncs the folder if the change must last. */
export function* storeLedger(path: string, ledger: Ledger, base: FileContent | null): Op<void> {
  const isEmpty = ledger.holdings.length + ledger.unlogged.length === 0 && !ledger.made;
  if (isEmpty) return void (yield* sys.unlink(recordPath(path), "ENOENT"));
  yield* storeRecord(path, ledgerBytes(ledger), yield* attributesFor(path, base));
}

/** Writes `text` as `file`, beside `path` and no more readable than it. Recovery removes the staged name. */
export function* storeBeside(path: string, base: FileContent | null, file: string, text: string): Op<void> {
  const staged = beside(path, "record");
  yield* stageAt(
    staged,
    Buffer.from(text),
    yield* keptAttributes(path, base?.stat ?? null, yield* attributesFor(path, base)),
  );
  yield* discardingOnError(staged, sys.rename(staged, file));
}

/** Otherwise a power cut could keep the change, and lose the only copy of what it took. */
export function* storeCopies(path: string, base: FileContent | null, copies: ReadonlyMap<string, string>): Op<void> {
  for (const [file, text] of copies) yield* storeBeside(path, base, file, text);
  if (copies.size > 0) yield* syncFolder(dirname(path));
}
