/**
 * Lets a person leave a note for a running job, which reads it and then consumes it by its hash. Each id holds one
 * pending note. `home` is the folder that holds `steer/`, where the notes are kept as Camus keeps its steer notes.
 *
 * @module mailbox
 */
import { enter, enterSync, type AsyncOptions, type Options } from "../runtime/entry.js";
import { HoldfastError } from "../sys/errors.js";
import type { ConsumeResult } from "./consume.js";
import type { ClearResult, PruneOptions, PruneResult } from "./discard.js";
import type { Note, ReadResult } from "./held.js";
import type { PostResult } from "./post.js";
import type { ListResult } from "./read.js";
import type { ReceiptQuery, ReceiptResult } from "./receipts.js";
import {
  clearRequest,
  consumeRequest,
  listRequest,
  OPTION_TYPES,
  postRequest,
  pruneRequest,
  readRequest,
  receiptRequest,
  type ConsumeOptions,
  type PostOptions,
  type ReadOptions,
} from "./requests.js";

export { HoldfastError };
export type { AsyncOptions, ConsumeOptions, Options, PostOptions, PruneOptions, ReadOptions, ReceiptQuery };
export type { ClearResult, ConsumeResult, ListResult, Note, PostResult, PruneResult, ReadResult, ReceiptResult };

/**
 * Leaves a note, byte for byte unless it is merged. Once posted, it survives a power cut.
 *
 * @throws {@link HoldfastError}
 * - `invalid-json` if a merge would lose something.
 * - `not-a-file` if something else stands in a note's place.
 * - `bad-input`, `too-large`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```ts
 * const { posted } = await post("state", "job1", "use the cache");
 * ```
 * @see [The manual](../../docs/mailbox.md#posting-onto-a-pending-note) and [the specification](../../docs/spec/mailbox.md)
 */
export function post(
  home: string,
  id: string,
  note: string | Uint8Array,
  options: PostOptions & AsyncOptions = {},
): Promise<PostResult> {
  return enter(options, OPTION_TYPES.post, () => postRequest(home, id, note, options));
}

/** Like {@link post}, blocking the thread. */
export function postSync(
  home: string,
  id: string,
  note: string | Uint8Array,
  options: PostOptions & Options = {},
): PostResult {
  return enterSync(options, OPTION_TYPES.post, () => postRequest(home, id, note, options));
}

/**
 * Returns the pending note and its hash, and leaves the note there. With `waitMs`, it waits for one to arrive.
 *
 * @throws {@link HoldfastError}
 * - `not-a-file` if something else stands in a note's place.
 * - `unconfirmed` if it fails while it puts back a note that a dead consumer had claimed.
 * - `bad-input`, `too-large`, `untrusted`, `busy`, `aborted`, `unsupported` or `io`.
 * @example
 * ```ts
 * const { note, sha } = await read("state", "job1", { waitMs: 5000 });
 * ```
 * @see [The manual](../../docs/mailbox.md#waiting-and-listing) and [the specification](../../docs/spec/mailbox.md)
 */
export function read(home: string, id: string, options: ReadOptions & AsyncOptions = {}): Promise<ReadResult> {
  return enter(options, OPTION_TYPES.read, () => readRequest(home, id, options));
}

/** Like {@link read}, blocking the thread. */
export function readSync(home: string, id: string, options: ReadOptions & Options = {}): ReadResult {
  return enterSync(options, OPTION_TYPES.read, () => readRequest(home, id, options));
}

/**
 * Removes the pending note if it still has the hash that {@link read} gave. Of any number of callers, one succeeds.
 *
 * @throws {@link HoldfastError}
 * - `not-a-file` if something else stands in a note's place.
 * - `bad-input`, `too-large`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```ts
 * if ((await consume("state", "job1", sha)).consumed) apply(note);
 * ```
 * @see [The manual](../../docs/mailbox.md) and [the specification](../../docs/spec/mailbox.md)
 */
export function consume(
  home: string,
  id: string,
  sha: string,
  options: ConsumeOptions & AsyncOptions = {},
): Promise<ConsumeResult> {
  return enter(options, OPTION_TYPES.consume, () => consumeRequest(home, id, sha, options));
}

/** Like {@link consume}, blocking the thread. */
export function consumeSync(
  home: string,
  id: string,
  sha: string,
  options: ConsumeOptions & Options = {},
): ConsumeResult {
  return enterSync(options, OPTION_TYPES.consume, () => consumeRequest(home, id, sha, options));
}

/**
 * Discards whatever is pending, and leaves no receipt for it.
 *
 * @throws {@link HoldfastError}
 * - `not-a-file` if something else stands in a note's place.
 * - `bad-input`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```ts
 * const { cleared } = await clear("state", "job1");
 * ```
 * @see [The manual](../../docs/mailbox.md) and [the specification](../../docs/spec/mailbox.md)
 */
export function clear(home: string, id: string, options: AsyncOptions = {}): Promise<ClearResult> {
  return enter(options, {}, () => clearRequest(home, id));
}

/** Like {@link clear}, blocking the thread. */
export function clearSync(home: string, id: string, options: Options = {}): ClearResult {
  return enterSync(options, {}, () => clearRequest(home, id));
}

/**
 * Returns the note that was consumed last, so that a consumer that died can learn that it won and get it back.
 *
 * @throws {@link HoldfastError}
 * - `not-a-file` if something else stands in a note's place.
 * - `bad-input`, `too-large`, `untrusted`, `busy`, `aborted`, `unsupported` or `io`.
 * @example
 * ```ts
 * const { note } = await receipt("state", "job1", { consumer: "runner-1" });
 * ```
 * @see [The manual](../../docs/mailbox.md#when-the-job-dies) and [the specification](../../docs/spec/mailbox.md)
 */
export function receipt(home: string, id: string, options: ReceiptQuery & AsyncOptions = {}): Promise<ReceiptResult> {
  return enter(options, OPTION_TYPES.receipt, () => receiptRequest(home, id, options));
}

/** Like {@link receipt}, blocking the thread. */
export function receiptSync(home: string, id: string, options: ReceiptQuery & Options = {}): ReceiptResult {
  return enterSync(options, OPTION_TYPES.receipt, () => receiptRequest(home, id, options));
}

/**
 * Returns the ids that have a pending note.
 *
 * @throws {@link HoldfastError}
 * - `not-a-file` if something else takes a claim's place meanwhile.
 * - `bad-input`, `untrusted`, `busy`, `aborted`, `unsupported` or `io`.
 * @example
 * ```ts
 * const { ids } = await list("state");
 * ```
 * @see [The manual](../../docs/mailbox.md#waiting-and-listing) and [the specification](../../docs/spec/mailbox.md)
 */
export function list(home: string, options: AsyncOptions = {}): Promise<ListResult> {
  return enter(options, {}, () => listRequest(home));
}

/** Like {@link list}, blocking the thread. */
export function listSync(home: string, options: Options = {}): ListResult {
  return enterSync(options, {}, () => listRequest(home));
}

/**
 * Deletes the receipts of the ids that have no pending note, and the files of posts that were killed. Without
 * an `id` or an age, it spares the ids that were consumed from in the last seven days.
 *
 * @throws {@link HoldfastError}
 * - `not-a-file` if something else takes a claim's place meanwhile.
 * - `bad-input`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```ts
 * const { pruned } = await prune("state", { id: "job1" });
 * ```
 * @see [The manual](../../docs/mailbox.md#removing-old-receipts) and [the specification](../../docs/spec/mailbox.md)
 */
export function prune(home: string, options: PruneOptions & AsyncOptions = {}): Promise<PruneResult> {
  return enter(options, OPTION_TYPES.prune, () => pruneRequest(home, options));
}

/** Like {@link prune}, blocking the thread. */
export function pruneSync(home: string, options: PruneOptions & Options = {}): PruneResult {
  return enterSync(options, OPTION_TYPES.prune, () => pruneRequest(home, options));
}
