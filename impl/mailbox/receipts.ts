/** A receipt is the consumed note itself, renamed to `<number>` or `<number>.<consumer>` in the receipts folder. */
import { RECEIPTS_KEPT } from "../../spec/mailbox/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { syncFolder, syncOpenFolder } from "../durable/folders.js";
import { inside } from "../durable/names.js";
import { inOwnFolder } from "../durable/own.js";
import * as sys from "../sys/calls.js";
import { NO_NOTE, readNote, underLock, unlessUntrusted, type Held, type ReadResult } from "./held.js";
import type { Box } from "./layout.js";

const DIGITS = 12;
const RECEIPT_NAME = /^\d{12}(\.[\w-]+)?$/;

export type ReceiptResult = ReadResult & {
  /** The name that the consumer gave, if any. */
  readonly consumer: string | null;
};

export interface ReceiptQuery {
  /** Only a receipt for the note with this hash. */
  readonly sha?: string | undefined;
  /** Only a receipt of the consumer with this name. */
  readonly consumer?: string | undefined;
}

const NO_RECEIPT: ReceiptResult = { ...NO_NOTE, consumer: null };

/** Oldest first. Like all that touches receipts, it runs inside {@link inOwnFolder} (MAILBOX-14). */
function* listReceipts(held: Held): Op<string[]> {
  return (yield* sys.readdir(held.receipts)).filter((name) => RECEIPT_NAME.test(name));
}

export function isNewestReceipt(held: Held, { inode }: Stat): Op<boolean> {
  function* compare(): Op<boolean> {
    const newest = (yield* listReceipts(held)).at(-1);
    return newest !== undefined && (yield* sys.lstat(inside(held.receipts, newest))).inode === inode;
  }
  return unlessUntrusted(inOwnFolder(held.receipts, false, compare), false);
}

/** Makes the move of a claim into the receipts durable. It changed two folders, and the new name must not be lost. */
export function* syncReceipt(held: Held): Op<void> {
  yield* syncFolder(held.receipts);
  yield* syncOpenFolder(held.folderFd);
}

export interface NextReceipt {
  readonly path: string;
  /** The receipts that are no longer kept once this one is written. */
  readonly expired: readonly string[];
}

export function* nextReceipt(held: Held, consumer: string | undefined): Op<NextReceipt> {
  const names = yield* listReceipts(held);
  const number = String(parseInt(names.at(-1) ?? "0", 10) + 1).padStart(DIGITS, "0");
  const name = consumer === undefined ? number : `${number}.${Buffer.from(consumer).toString("base64url")}`;
  const expired = names.slice(0, 1 - RECEIPTS_KEPT).map((old) => inside(held.receipts, old));
  return { path: inside(held.receipts, name), expired };
}

function* findReceipt(held: Held, query: ReceiptQuery): Op<ReceiptResult> {
  for (const name of (yield* listReceipts(held)).toReversed()) {
    const consumer = name.length > DIGITS ? Buffer.from(name.slice(DIGITS + 1), "base64url").toString() : null;
    if (query.consumer !== undefined && consumer !== query.consumer) continue;
    const found = yield* readNote(inside(held.receipts, name));
    if (query.sha !== undefined && found.sha !== query.sha) continue;
    // MAILBOX-7: the consumer may have died before its sync, and the note must not come back after this answer.
    yield* syncReceipt(held);
    return { ...found, consumer };
  }
  return NO_RECEIPT;
}

/** MAILBOX-5: the newest receipt that fits `query`. */
export function receipt(box: Box, query: ReceiptQuery = {}): Op<ReceiptResult> {
  return underLock(box, NO_RECEIPT, (held) => inOwnFolder(held.receipts, NO_RECEIPT, () => findReceipt(held, query)));
}
