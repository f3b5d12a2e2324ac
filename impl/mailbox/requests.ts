/** Checks the arguments of each public function, and gives its work. All calls on one home take turns. */
import { CONSUMER_LIMIT_BYTES, NOTE_LIMIT_BYTES } from "../../spec/mailbox/limits.js";
import { requireWithin } from "../durable/read.js";
import { requireType } from "../runtime/entry.js";
import type { Request } from "../runtime/request.js";
import { badInput } from "../sys/errors.js";
import { consume, type ConsumeResult } from "./consume.js";
import { clear, prune, type ClearResult, type PruneOptions, type PruneResult } from "./discard.js";
import type { ReadResult } from "./held.js";
import { boxOf, checkedId, folderOf } from "./layout.js";
import { post, type PostResult } from "./post.js";
import { list, read, type ListResult } from "./read.js";
import { receipt, type ReceiptQuery, type ReceiptResult } from "./receipts.js";

export interface PostOptions {
  /** What to do if a note is pending. The default is `"refuse"`. A merge writes a JSON note even if none is. */
  readonly ifPending?: "refuse" | "replace" | "merge" | undefined;
}

export interface ReadOptions {
  /** If no note is pending, how long to wait for one. The default is 0: look once. */
  readonly waitMs?: number | undefined;
}

export interface ConsumeOptions {
  /** Goes on the receipt, so that one of several consumers can learn after a crash that it was the one that won. */
  readonly consumer?: string | undefined;
}

export const OPTION_TYPES = {
  post: { ifPending: ["refuse", "replace", "merge"] },
  read: { waitMs: "duration" },
  consume: { consumer: "string" },
  receipt: { sha: "string", consumer: "string" },
  prune: { id: "string", olderThanMs: "duration" },
} as const;

function hashOf(sha: string): string {
  if (typeof sha !== "string" || sha.trim() === "") throw badInput("the hash is missing: give the one that read gave");
  return sha.trim().toLowerCase();
}

export function postRequest(
  home: string,
  id: string,
  note: string | Uint8Array,
  options: PostOptions,
): Request<PostResult> {
  // Not `instanceof`, which fails for bytes from another realm, as under Jest.
  const isBytes = ArrayBuffer.isView(note) && note.BYTES_PER_ELEMENT === 1;
  if (!isBytes) requireType("a note that is not bytes", note, "string");
  requireWithin("the note", note.length, NOTE_LIMIT_BYTES);
  const box = boxOf(home, id);
  // A copy, since the caller may change the bytes before their turn comes.
  return { file: box.folder, op: post(box, Buffer.from(note), options.ifPending ?? "refuse") };
}

export function readRequest(home: string, id: string, { waitMs }: ReadOptions): Request<ReadResult> {
  const box = boxOf(home, id);
  return { file: box.folder, op: read(box, waitMs) };
}

export function consumeRequest(
  home: string,
  id: string,
  sha: string,
  { consumer }: ConsumeOptions,
): Request<ConsumeResult> {
  if (consumer === "" || Buffer.byteLength(consumer ?? "") > CONSUMER_LIMIT_BYTES || /\p{Cs}/u.test(consumer ?? "")) {
    throw badInput(`a consumer's name must have 1 to ${CONSUMER_LIMIT_BYTES} bytes of well-formed text`);
  }
  const box = boxOf(home, id);
  return { file: box.folder, op: consume(box, hashOf(sha), consumer) };
}

export function clearRequest(home: string, id: string): Request<ClearResult> {
  const box = boxOf(home, id);
  return { file: box.folder, op: clear(box) };
}

export function receiptRequest(home: string, id: string, { sha, consumer }: ReceiptQuery): Request<ReceiptResult> {
  const box = boxOf(home, id);
  return { file: box.folder, op: receipt(box, { sha: sha === undefined ? sha : hashOf(sha), consumer }) };
}

export function listRequest(home: string): Request<ListResult> {
  const folder = folderOf(home);
  return { file: folder, op: list(folder) };
}

export function pruneRequest(home: string, { id, olderThanMs }: PruneOptions): Request<PruneResult> {
  const folder = folderOf(home);
  return { file: folder, op: prune(folder, { id: id === undefined ? id : checkedId(id), olderThanMs }) };
}
