/**
 * One pending note per id, read and then consumed, in the layout of Camus steer notes. `home` is the folder that
 * holds `steer/`.
 *
 * @module mailbox
 */
import { CONSUMER_LIMIT_BYTES } from "../../spec/mailbox.js";
import type { Op } from "../../spec/syscalls.js";
import { drive } from "../io/async-driver.js";
import { HoldfastError } from "../io/errors.js";
import type { AsyncOptions, Options } from "../io/options.js";
import { driveSync } from "../io/sync-driver.js";
import * as clearing from "./clear.js";
import type { ClearResult } from "./clear.js";
import * as consuming from "./consume.js";
import type { ConsumeResult } from "./consume.js";
import { boxOf } from "./layout.js";
import * as posting from "./post.js";
import type { PostResult } from "./post.js";
import * as reading from "./read.js";
import type { Note, ReadResult } from "./read.js";
import * as receipts from "./receipts.js";
import type { ReceiptQuery, ReceiptResult } from "./receipts.js";

export { HoldfastError };
export type {
  AsyncOptions,
  ClearResult,
  ConsumeResult,
  Note,
  Options,
  PostResult,
  ReadResult,
  ReceiptQuery,
  ReceiptResult,
};

export interface PostOptions {
  /** What to do if a note is pending. The default is `"refuse"`. A merge writes a JSON note even if none is. */
  readonly ifPending?: "refuse" | "replace" | "merge" | undefined;
}

export interface ConsumeOptions {
  /** Goes on the receipt, so that one of several consumers can learn after a crash that it was the one that won. */
  readonly consumer?: string | undefined;
}

const badInput = (message: string): HoldfastError => new HoldfastError("bad-input", message);

function hashOf(sha: string): string {
  if (typeof sha !== "string" || sha.trim() === "") throw badInput("the hash is missing: give the one that read gave");
  return sha.trim().toLowerCase();
}

function postOp(
  home: string,
  id: string,
  note: string | Uint8Array,
  { ifPending = "refuse" }: PostOptions,
): Op<PostResult> {
  if (typeof note !== "string" && !(note instanceof Uint8Array)) throw badInput("a note must be text or bytes");
  if (!["refuse", "replace", "merge"].includes(ifPending))
    throw badInput('ifPending must be "refuse", "replace" or "merge"');
  return posting.post(boxOf(home, id), Buffer.from(note), ifPending);
}

function consumeOp(home: string, id: string, sha: string, { consumer }: ConsumeOptions): Op<ConsumeResult> {
  const size = typeof consumer === "string" ? Buffer.byteLength(consumer) : 0;
  if (consumer !== undefined && (size === 0 || size > CONSUMER_LIMIT_BYTES)) {
    throw badInput(`a consumer's name must have 1 to ${CONSUMER_LIMIT_BYTES} bytes`);
  }
  return consuming.consume(boxOf(home, id), hashOf(sha), consumer);
}

function receiptOp(home: string, id: string, { sha, consumer }: ReceiptQuery): Op<ReceiptResult> {
  return receipts.receipt(boxOf(home, id), { sha: sha === undefined ? sha : hashOf(sha), consumer });
}

/** Leaves a note, byte for byte unless it is merged. Once posted, it survives a power cut. */
export async function post(
  home: string,
  id: string,
  note: string | Uint8Array,
  options: PostOptions & AsyncOptions = {},
): Promise<PostResult> {
  return drive(postOp(home, id, note, options), options);
}

/** Like {@link post}, blocking the thread. */
export function postSync(
  home: string,
  id: string,
  note: string | Uint8Array,
  options: PostOptions & Options = {},
): PostResult {
  return driveSync(postOp(home, id, note, options), options);
}

/** Returns the pending note and its hash, and leaves it pending. */
export async function read(home: string, id: string, options: AsyncOptions = {}): Promise<ReadResult> {
  return drive(reading.read(boxOf(home, id)), options);
}

/** Like {@link read}, blocking the thread. */
export function readSync(home: string, id: string, options: Options = {}): ReadResult {
  return driveSync(reading.read(boxOf(home, id)), options);
}

/** Removes the pending note if its hash is `sha`, and leaves a receipt. Of any number of callers, one wins. */
export async function consume(
  home: string,
  id: string,
  sha: string,
  options: ConsumeOptions & AsyncOptions = {},
): Promise<ConsumeResult> {
  return drive(consumeOp(home, id, sha, options), options);
}

/** Like {@link consume}, blocking the thread. */
export function consumeSync(
  home: string,
  id: string,
  sha: string,
  options: ConsumeOptions & Options = {},
): ConsumeResult {
  return driveSync(consumeOp(home, id, sha, options), options);
}

/** Discards whatever is pending. */
export async function clear(home: string, id: string, options: AsyncOptions = {}): Promise<ClearResult> {
  return drive(clearing.clear(boxOf(home, id)), options);
}

/** Like {@link clear}, blocking the thread. */
export function clearSync(home: string, id: string, options: Options = {}): ClearResult {
  return driveSync(clearing.clear(boxOf(home, id)), options);
}

/** Returns the note that was consumed last, so that a consumer that died can learn that it won and get it back. */
export async function receipt(
  home: string,
  id: string,
  options: ReceiptQuery & AsyncOptions = {},
): Promise<ReceiptResult> {
  return drive(receiptOp(home, id, options), options);
}

/** Like {@link receipt}, blocking the thread. */
export function receiptSync(home: string, id: string, options: ReceiptQuery & Options = {}): ReceiptResult {
  return driveSync(receiptOp(home, id, options), options);
}
