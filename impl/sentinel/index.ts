/**
 * Lets a producer prepare text ahead of time, for a consumer that uses it once. `dir` is the folder of the buffers,
 * and `key` is any string, such as a session id. The files are those of switchroom's prefetch buffer.
 *
 * @module sentinel
 */
import { enter, enterSync, type AsyncOptions, type Options } from "../runtime/entry.js";
import { HoldfastError } from "../sys/errors.js";
import type { Content } from "./formats.js";
import { producerFor } from "./hand-over.js";
import type { Hit, Miss } from "./look.js";
import type { PublishResult, Refusal, WriteResult } from "./produce.js";
import type { PruneResult } from "./prune.js";
import {
  abandonRequest,
  beginRequest,
  existsRequest,
  invalidateRequest,
  OPTION_TYPES,
  peekRequest,
  pruneRequest,
  publishRequest,
  sealRequest,
  takeRequest,
  writeRequest,
  type BeginOptions,
  type PeekOptions,
  type Prepared,
  type Token,
  type WaitOptions,
} from "./requests.js";

export { HoldfastError };
export type { AsyncOptions, BeginOptions, Options, PeekOptions, Prepared, Token, WaitOptions };
export type { Content, Hit, Miss, PruneResult, PublishResult, Refusal, WriteResult };

/**
 * Opens a ticket. Call it before you fetch, so that an invalidation during the fetch can refuse the result.
 *
 * @throws {@link HoldfastError}
 * - `bad-input`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```ts
 * const { ticket } = await begin(dir, sessionId);
 * ```
 * @see [The manual](../../docs/sentinel.md#tickets-and-tokens) and [the specification](../../docs/spec/sentinel.md)
 */
export function begin(
  dir: string,
  key: string,
  options: BeginOptions & AsyncOptions = {},
): Promise<{ ticket: bigint }> {
  return enter(options, OPTION_TYPES.begin, () => beginRequest(dir, key, options, producerFor));
}

/** Like {@link begin}, blocking the thread. */
export function beginSync(dir: string, key: string, options: BeginOptions & Options = {}): { ticket: bigint } {
  return enterSync(options, OPTION_TYPES.begin, () => beginRequest(dir, key, options, producerFor));
}

/**
 * Replaces the buffer, unless the ticket was invalidated or overtaken. A ticket publishes once.
 *
 * @throws {@link HoldfastError}
 * - `too-large` if the payload is past its limit.
 * - `not-a-file` if a folder is in its place.
 * - `bad-input`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```ts
 * const { published } = await publish(dir, sessionId, ticket, { context, query });
 * ```
 * @see [The manual](../../docs/sentinel.md#tickets-and-tokens) and [the specification](../../docs/spec/sentinel.md)
 */
export function publish(
  dir: string,
  key: string,
  ticket: Token,
  prepared: Prepared,
  options: AsyncOptions = {},
): Promise<PublishResult> {
  return enter(options, {}, () => publishRequest(dir, key, ticket, prepared));
}

/** Like {@link publish}, blocking the thread. */
export function publishSync(
  dir: string,
  key: string,
  ticket: Token,
  prepared: Prepared,
  options: Options = {},
): PublishResult {
  return enterSync(options, {}, () => publishRequest(dir, key, ticket, prepared));
}

/**
 * The first half of {@link publish}: replaces the payload. Readers miss until {@link seal}.
 *
 * @throws {@link HoldfastError}
 * - `too-large` if the payload is past its limit.
 * - `not-a-file` if a folder is in its place.
 * - `bad-input`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```ts
 * const { written } = await write(dir, sessionId, ticket, context);
 * ```
 * @see [The manual](../../docs/sentinel.md) and [the specification](../../docs/spec/sentinel.md)
 */
export function write(
  dir: string,
  key: string,
  ticket: Token,
  prepared: Prepared,
  options: AsyncOptions = {},
): Promise<WriteResult> {
  return enter(options, {}, () => writeRequest(dir, key, ticket, prepared));
}

/** Like {@link write}, blocking the thread. */
export function writeSync(
  dir: string,
  key: string,
  ticket: Token,
  prepared: Prepared,
  options: Options = {},
): WriteResult {
  return enterSync(options, {}, () => writeRequest(dir, key, ticket, prepared));
}

/**
 * The second half of {@link publish}: writes the sentinel for the payload that this ticket wrote.
 *
 * @throws {@link HoldfastError}
 * - `bad-input`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```ts
 * const { published } = await seal(dir, sessionId, ticket);
 * ```
 * @see [The manual](../../docs/sentinel.md) and [the specification](../../docs/spec/sentinel.md)
 */
export function seal(dir: string, key: string, ticket: Token, options: AsyncOptions = {}): Promise<PublishResult> {
  return enter(options, {}, () => sealRequest(dir, key, ticket));
}

/** Like {@link seal}, blocking the thread. */
export function sealSync(dir: string, key: string, ticket: Token, options: Options = {}): PublishResult {
  return enterSync(options, {}, () => sealRequest(dir, key, ticket));
}

/**
 * Closes a ticket that has nothing to publish, so that nobody waits for it. False if it was closed already.
 *
 * @throws {@link HoldfastError}
 * - `bad-input`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```ts
 * if (context === "") await abandon(dir, sessionId, ticket);
 * ```
 * @see [The manual](../../docs/sentinel.md#waiting) and [the specification](../../docs/spec/sentinel.md)
 */
export function abandon(
  dir: string,
  key: string,
  ticket: Token,
  options: AsyncOptions = {},
): Promise<{ abandoned: boolean }> {
  return enter(options, {}, () => abandonRequest(dir, key, ticket));
}

/** Like {@link abandon}, blocking the thread. */
export function abandonSync(dir: string, key: string, ticket: Token, options: Options = {}): { abandoned: boolean } {
  return enterSync(options, {}, () => abandonRequest(dir, key, ticket));
}

/**
 * Returns what {@link take} would, or a buffer newer than `after`, and changes nothing.
 *
 * @throws {@link HoldfastError}
 * - `busy` only if so many calls of the process wait that no descriptor is left.
 * - `bad-input`, `aborted`, `unsupported` or `io`.
 *
 * A damaged buffer is a miss.
 * @example
 * ```ts
 * const { context } = await peek(dir, sessionId, { after: 0n });
 * ```
 * @see [The manual](../../docs/sentinel.md#waiting) and [the specification](../../docs/spec/sentinel.md)
 */
export function peek(dir: string, key: string, options: PeekOptions & AsyncOptions = {}): Promise<Hit | Miss> {
  return enter(options, OPTION_TYPES.wait, () => peekRequest(dir, key, options));
}

/**
 * Like {@link peek}, blocking the thread.
 *
 * @throws {@link HoldfastError}
 * - `bad-input`, `unsupported` or `io`.
 *
 * A damaged buffer is a miss.
 */
export function peekSync(dir: string, key: string, options: PeekOptions & Options = {}): Hit | Miss {
  return enterSync(options, OPTION_TYPES.wait, () => peekRequest(dir, key, options));
}

/**
 * Returns the buffer and marks it taken, in one step. Of any number of callers, one is served.
 *
 * @throws {@link HoldfastError}
 * - `bad-input`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```ts
 * const { context } = await take(dir, sessionId, { waitMs: 400 });
 * ```
 * @see [The manual](../../docs/sentinel.md#delivery) and [the specification](../../docs/spec/sentinel.md)
 */
export function take(dir: string, key: string, options: WaitOptions & AsyncOptions = {}): Promise<Hit | Miss> {
  return enter(options, OPTION_TYPES.wait, () => takeRequest(dir, key, options));
}

/** Like {@link take}, blocking the thread. */
export function takeSync(dir: string, key: string, options: WaitOptions & Options = {}): Hit | Miss {
  return enterSync(options, OPTION_TYPES.wait, () => takeRequest(dir, key, options));
}

/**
 * Whether a sentinel is there. It stays after a take, so this does not say that a read would be served.
 *
 * @throws {@link HoldfastError}
 * - `busy` only if so many calls of the process wait that no descriptor is left.
 * - `bad-input`, `aborted`, `unsupported` or `io`.
 * @example
 * ```ts
 * const wasPublished = await exists(dir, sessionId);
 * ```
 * @see [The manual](../../docs/sentinel.md) and [the specification](../../docs/spec/sentinel.md)
 */
export function exists(dir: string, key: string, options: AsyncOptions = {}): Promise<boolean> {
  return enter(options, {}, () => existsRequest(dir, key));
}

/**
 * Like {@link exists}, blocking the thread.
 *
 * @throws {@link HoldfastError}
 * - `bad-input`, `unsupported` or `io`.
 */
export function existsSync(dir: string, key: string, options: Options = {}): boolean {
  return enterSync(options, {}, () => existsRequest(dir, key));
}

/**
 * Withdraws the buffer, closes every ticket, and removes the text from the folder. Any failure is an error.
 *
 * @throws {@link HoldfastError}
 * - `bad-input`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```ts
 * await invalidate(dir, sessionId);
 * ```
 * @see [The manual](../../docs/sentinel.md) and [the specification](../../docs/spec/sentinel.md)
 */
export function invalidate(dir: string, key: string, options: AsyncOptions = {}): Promise<{ invalidated: true }> {
  return enter(options, {}, () => invalidateRequest(dir, key));
}

/** Like {@link invalidate}, blocking the thread. */
export function invalidateSync(dir: string, key: string, options: Options = {}): { invalidated: true } {
  return enterSync(options, {}, () => invalidateRequest(dir, key));
}

/**
 * Removes what is left of the keys that have no buffer and no producer in progress, such as invalidated ones.
 *
 * @throws {@link HoldfastError}
 * - `bad-input`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```ts
 * const { pruned } = await prune(dir);
 * ```
 * @see [The manual](../../docs/sentinel.md#removing-old-keys) and [the specification](../../docs/spec/sentinel.md)
 */
export function prune(dir: string, options: AsyncOptions = {}): Promise<PruneResult> {
  return enter(options, {}, () => pruneRequest(dir));
}

/** Like {@link prune}, blocking the thread. */
export function pruneSync(dir: string, options: Options = {}): PruneResult {
  return enterSync(options, {}, () => pruneRequest(dir));
}
