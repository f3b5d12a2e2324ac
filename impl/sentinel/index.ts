/**
 * Text that a producer prepares ahead of time and a consumer uses once, in the layout of switchroom's prefetch
 * buffer. `dir` is the folder of the buffers, and `key` is any string, such as a session id.
 *
 * @module sentinel
 */
import { TELEMETRY_DEPTH_LIMIT } from "../../spec/sentinel.js";
import type { Op } from "../../spec/syscalls.js";
import { drive } from "../io/async-driver.js";
import { HoldfastError } from "../io/errors.js";
import type { AsyncOptions, Options } from "../io/options.js";
import { driveSync } from "../io/sync-driver.js";
import { isTelemetry, parseToken, type Content } from "./formats.js";
import * as invalidating from "./invalidate.js";
import { slotOf } from "./layout.js";
import * as looking from "./look.js";
import type { Hit, Miss } from "./look.js";
import * as producing from "./produce.js";
import type { PublishResult, Refusal, WriteResult } from "./produce.js";
import * as taking from "./take.js";

export { HoldfastError };
export type { AsyncOptions, Content, Hit, Miss, Options, PublishResult, Refusal, WriteResult };

/** A ticket or token: a bigint, or its decimal digits. A number would have been rounded already. */
export type Token = bigint | string;

/** The context alone, or with the query that fetched it and any JSON object as telemetry. */
export type Prepared = string | (Pick<Content, "context"> & Partial<Content>);

export interface WaitOptions {
  /** After a miss, how long to keep looking while a producer is in progress. The default is 0: look once. */
  readonly waitMs?: number | undefined;
}

export interface PeekOptions extends WaitOptions {
  /** Serve only a buffer with a higher token. The default is the cursor; `0n` shows one that is already taken. */
  readonly after?: Token | undefined;
}

const badInput = (message: string): HoldfastError => new HoldfastError("bad-input", message);

function tokenOf(given: Token, what = "a ticket"): bigint {
  const token = parseToken(typeof given === "bigint" || typeof given === "string" ? String(given).trim() : null);
  if (token === null) throw badInput(`${what} must be a bigint, 0 or more, or a string of its decimal digits`);
  return token;
}

function contentOf(prepared: Prepared): Content {
  const {
    context,
    query = "",
    telemetry = {},
  } = typeof prepared === "string" ? { context: prepared } : { ...prepared };
  if (typeof context !== "string" || typeof query !== "string") throw badInput("context and query must be text");
  if (isTelemetry(telemetry)) return { context, query, telemetry };
  throw badInput(`telemetry must be a JSON object of at most ${TELEMETRY_DEPTH_LIMIT} levels`);
}

function capOf({ waitMs = 0 }: WaitOptions): number {
  if (typeof waitMs !== "number" || Number.isNaN(waitMs)) throw badInput("waitMs must be a number");
  return waitMs;
}

function peekOp(dir: string, key: string, options: PeekOptions): Op<Hit | Miss> {
  const after = options.after === undefined ? undefined : tokenOf(options.after, "after");
  return looking.peek(slotOf(dir, key), after, capOf(options));
}

/** Opens a ticket. Call it before you fetch, so that an invalidation during the fetch can refuse the result. */
export async function begin(dir: string, key: string, options: AsyncOptions = {}): Promise<{ ticket: bigint }> {
  return drive(producing.begin(slotOf(dir, key)), options);
}

/** Like {@link begin}, blocking the thread. */
export function beginSync(dir: string, key: string, options: Options = {}): { ticket: bigint } {
  return driveSync(producing.begin(slotOf(dir, key)), options);
}

/** Replaces the buffer, unless the ticket was invalidated or overtaken. A ticket publishes once. */
export async function publish(
  dir: string,
  key: string,
  ticket: Token,
  prepared: Prepared,
  options: AsyncOptions = {},
): Promise<PublishResult> {
  return drive(producing.publish(slotOf(dir, key), tokenOf(ticket), contentOf(prepared)), options);
}

/** Like {@link publish}, blocking the thread. */
export function publishSync(
  dir: string,
  key: string,
  ticket: Token,
  prepared: Prepared,
  options: Options = {},
): PublishResult {
  return driveSync(producing.publish(slotOf(dir, key), tokenOf(ticket), contentOf(prepared)), options);
}

/** The first half of {@link publish}: replaces the payload. Readers miss until {@link seal}. */
export async function write(
  dir: string,
  key: string,
  ticket: Token,
  prepared: Prepared,
  options: AsyncOptions = {},
): Promise<WriteResult> {
  return drive(producing.write(slotOf(dir, key), tokenOf(ticket), contentOf(prepared)), options);
}

/** Like {@link write}, blocking the thread. */
export function writeSync(
  dir: string,
  key: string,
  ticket: Token,
  prepared: Prepared,
  options: Options = {},
): WriteResult {
  return driveSync(producing.write(slotOf(dir, key), tokenOf(ticket), contentOf(prepared)), options);
}

/** The second half of {@link publish}: writes the sentinel for the payload that this ticket wrote. */
export async function seal(
  dir: string,
  key: string,
  ticket: Token,
  options: AsyncOptions = {},
): Promise<PublishResult> {
  return drive(producing.seal(slotOf(dir, key), tokenOf(ticket)), options);
}

/** Like {@link seal}, blocking the thread. */
export function sealSync(dir: string, key: string, ticket: Token, options: Options = {}): PublishResult {
  return driveSync(producing.seal(slotOf(dir, key), tokenOf(ticket)), options);
}

/** Closes a ticket that has nothing to publish, so that nobody waits for it. False if it was closed already. */
export async function abandon(
  dir: string,
  key: string,
  ticket: Token,
  options: AsyncOptions = {},
): Promise<{ abandoned: boolean }> {
  return drive(producing.abandon(slotOf(dir, key), tokenOf(ticket)), options);
}

/** Like {@link abandon}, blocking the thread. */
export function abandonSync(dir: string, key: string, ticket: Token, options: Options = {}): { abandoned: boolean } {
  return driveSync(producing.abandon(slotOf(dir, key), tokenOf(ticket)), options);
}

/** Returns what {@link take} would, or a buffer newer than `after`, and changes nothing. */
export async function peek(dir: string, key: string, options: PeekOptions & AsyncOptions = {}): Promise<Hit | Miss> {
  return drive(peekOp(dir, key, options), options);
}

/** Like {@link peek}, blocking the thread. */
export function peekSync(dir: string, key: string, options: PeekOptions & Options = {}): Hit | Miss {
  return driveSync(peekOp(dir, key, options), options);
}

/** Returns the buffer and marks it taken, in one step. Of any number of callers, one is served. */
export async function take(dir: string, key: string, options: WaitOptions & AsyncOptions = {}): Promise<Hit | Miss> {
  return drive(taking.take(slotOf(dir, key), capOf(options)), options);
}

/** Like {@link take}, blocking the thread. */
export function takeSync(dir: string, key: string, options: WaitOptions & Options = {}): Hit | Miss {
  return driveSync(taking.take(slotOf(dir, key), capOf(options)), options);
}

/** Whether a sentinel is there. It stays after a take, so this does not say that a read would be served. */
export async function exists(dir: string, key: string, options: AsyncOptions = {}): Promise<boolean> {
  return drive(looking.exists(slotOf(dir, key)), options);
}

/** Like {@link exists}, blocking the thread. */
export function existsSync(dir: string, key: string, options: Options = {}): boolean {
  return driveSync(looking.exists(slotOf(dir, key)), options);
}

/** Withdraws the buffer, closes every ticket, and removes the text from the folder. Any failure is an error. */
export async function invalidate(dir: string, key: string, options: AsyncOptions = {}): Promise<{ invalidated: true }> {
  return drive(invalidating.invalidate(slotOf(dir, key)), options);
}

/** Like {@link invalidate}, blocking the thread. */
export function invalidateSync(dir: string, key: string, options: Options = {}): { invalidated: true } {
  return driveSync(invalidating.invalidate(slotOf(dir, key)), options);
}
