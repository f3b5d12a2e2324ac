/** Checks the arguments of each public function, and gives its work. The calls on one key take turns. */
import { LEASE_MS, PAYLOAD_LIMIT_BYTES, TELEMETRY_DEPTH_LIMIT } from "../../spec/sentinel/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { absolute } from "../durable/names.js";
import { requireWithin } from "../durable/read.js";
import type { Request } from "../runtime/request.js";
import { badInput } from "../sys/errors.js";
import { isTelemetry, parseToken, type Content } from "./formats.js";
import { invalidate } from "./invalidate.js";
import { floorOf, slotOf, type Slot } from "./layout.js";
import { exists, peek, type Hit, type Miss } from "./look.js";
import { abandon, begin, publish, seal, write, type PublishResult, type WriteResult } from "./produce.js";
import { prune, type PruneResult } from "./prune.js";
import { take } from "./take.js";

/** A ticket or token: a bigint, or its decimal digits. A number would have been rounded already. */
export type Token = bigint | string;

/** The context alone, or with the query that fetched it and any JSON object as telemetry. */
export type Prepared = string | (Pick<Content, "context"> & Partial<Content>);

export interface BeginOptions {
  /** For how long waiters count this producer as in progress, unless it dies. The default is 30,000. */
  readonly leaseMs?: number | undefined;
}

export interface WaitOptions {
  /** After a miss, how long to keep looking while a producer is in progress. The default is 0: look once. */
  readonly waitMs?: number | undefined;
}

export interface PeekOptions extends WaitOptions {
  /** Serve only a buffer with a higher token. The default is the cursor; `0n` shows one that is already taken. */
  readonly after?: Token | undefined;
}

export const OPTION_TYPES = { begin: { leaseMs: "duration" }, wait: { waitMs: "number" } } as const;

function tokenOf(given: Token, what = "a ticket"): bigint {
  const token = parseToken(typeof given === "bigint" || typeof given === "string" ? String(given).trim() : null);
  if (token === null) throw badInput(`${what} must be a bigint, 0 or more, or a string of its decimal digits`);
  return token;
}

const kindOf = (value: unknown): string => Object.prototype.toString.call(value).slice("[object ".length, -1);

function refusingLoss(key: string, value: unknown): unknown {
  if (!["Promise", "Map", "Set"].includes(kindOf(value))) return value;
  throw badInput(`telemetry has a ${kindOf(value)} at ${JSON.stringify(key)}, which would be stored as {}`);
}

/** A copy, since the caller may change the object before its turn comes. */
function telemetryOf(given: unknown): Content["telemetry"] {
  if (kindOf(given) === "Object" && isTelemetry(given)) {
    const copy: unknown = JSON.parse(JSON.stringify(given, refusingLoss));
    if (isTelemetry(copy)) return copy;
  }
  throw badInput(`telemetry must be a JSON object of at most ${TELEMETRY_DEPTH_LIMIT} levels`);
}

function contentOf(prepared: Prepared): Content {
  const {
    context,
    query = "",
    telemetry = {},
  } = typeof prepared === "string" ? { context: prepared } : { ...prepared };
  if (typeof context !== "string" || typeof query !== "string") throw badInput("context and query must be text");
  // Each character takes a byte or more, so this refuses a huge text before anything is copied.
  requireWithin("the payload", context.length + query.length, PAYLOAD_LIMIT_BYTES);
  return { context, query, telemetry: telemetryOf(telemetry) };
}

function changing<T>(dir: string, key: string, work: (slot: Slot) => Op<T>): Request<T> {
  const slot = slotOf(dir, key);
  return { file: slot.lock, op: work(slot) };
}

/** For work that starts without the lock. It still comes after this process's earlier calls on the key. */
function looking<T>(dir: string, key: string, work: (slot: Slot) => Op<T>): Request<T> {
  return { ...changing(dir, key, work), lockFree: true };
}

/** `producerOf` names the process whose death is to end the lease. */
export function beginRequest(
  dir: string,
  key: string,
  { leaseMs = LEASE_MS }: BeginOptions,
  producerOf?: (slot: Slot, leaseMs: number) => string | undefined,
): Request<{ ticket: bigint }> {
  return changing(dir, key, (slot) => begin(slot, leaseMs, producerOf?.(slot, leaseMs)));
}

export function publishRequest(dir: string, key: string, ticket: Token, prepared: Prepared): Request<PublishResult> {
  return changing(dir, key, (slot) => publish(slot, tokenOf(ticket), contentOf(prepared)));
}

export function writeRequest(dir: string, key: string, ticket: Token, prepared: Prepared): Request<WriteResult> {
  return changing(dir, key, (slot) => write(slot, tokenOf(ticket), contentOf(prepared)));
}

export function sealRequest(dir: string, key: string, ticket: Token): Request<PublishResult> {
  return changing(dir, key, (slot) => seal(slot, tokenOf(ticket)));
}

export function abandonRequest(dir: string, key: string, ticket: Token): Request<{ abandoned: boolean }> {
  return changing(dir, key, (slot) => abandon(slot, tokenOf(ticket)));
}

export function takeRequest(dir: string, key: string, { waitMs = 0 }: WaitOptions): Request<Hit | Miss> {
  return changing(dir, key, (slot) => take(slot, waitMs));
}

export const existsRequest = (dir: string, key: string): Request<boolean> => looking(dir, key, exists);

export function invalidateRequest(dir: string, key: string): Request<{ invalidated: true }> {
  return changing(dir, key, invalidate);
}

export function peekRequest(dir: string, key: string, { after, waitMs = 0 }: PeekOptions): Request<Hit | Miss> {
  return looking(dir, key, (slot) => peek(slot, after === undefined ? after : tokenOf(after, "after"), waitMs));
}

export function pruneRequest(dir: string): Request<PruneResult> {
  const folder = absolute(dir);
  return { file: floorOf(folder).lock, op: prune(folder) };
}
