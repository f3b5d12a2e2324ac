/** The payload, the sentinel and the ledger as bytes. */
import { PAYLOAD_LIMIT_BYTES, TELEMETRY_DEPTH_LIMIT } from "../../spec/sentinel/limits.js";
import { FLOOR, LEASE, LEDGER, PAYLOAD, SENTINEL, TOKEN } from "../../spec/sentinel/schemas.js";
import type { Op } from "../../spec/syscalls.js";
import { isUntrusted, readOwn, statOwn } from "../durable/own.js";
import { exists, requireWithin } from "../durable/read.js";
import { fits, isObject, misfitIn } from "../durable/schema.js";
import { HoldfastError, isDenied } from "../sys/errors.js";

const SMALL_FILE_LIMIT_BYTES = 64 * 1024;
const STRING_OR_NUMBER = /("(?:[^"\\]|\\.)*")|-?\d[\d.eE+-]*/g;

/** Below every token. */
export const NONE = -1n;

/** What a producer hands over. */
export interface Content {
  readonly context: string;
  /** What the producer searched for, so that the consumer can judge whether it is still of use. */
  readonly query: string;
  readonly telemetry: Readonly<Record<string, unknown>>;
}

export interface Payload {
  readonly content: Content;
  /** The original's payloads carry none. */
  readonly token: bigint | null;
  readonly key: unknown;
}

export interface Sentinel {
  readonly token: bigint;
  readonly isOurs: boolean;
}

/** When a ticket began, by the wall clock, for how long it counts as in progress, and whose death ends that sooner. */
export type Lease = readonly [beganMs: number, lengthMs: number, producer?: string];

export interface Ledger {
  /** The highest ticket or token so far. */
  readonly last: bigint;
  /** Tickets that may still write, in rising order. */
  readonly open: readonly bigint[];
  /** The ticket that was spent last, and may seal. */
  readonly written: bigint;
  /** Our tickets and tokens up to this one are invalidated. */
  readonly fence: bigint;
  /** The original's token that was invalidated last. Its tokens may fall, so the fence cannot judge them. */
  readonly revoked: bigint;
  /** The token that was taken last. */
  readonly cursor: bigint;
  /** By ticket. One without a lease may still publish, and nobody waits for it. */
  readonly leases: Readonly<Record<string, Lease>>;
}

export const EMPTY_LEDGER: Ledger = {
  last: NONE,
  open: [],
  written: NONE,
  fence: NONE,
  revoked: NONE,
  cursor: NONE,
  leases: {},
};

/** A file that is there and cannot be used. */
export class Damage {
  readonly detail: string;
  /** A later release wrote it, so it must not be repaired. */
  readonly isNewer: boolean;

  constructor(path: string, problem: string, isNewer = false) {
    this.detail = `${path} ${problem}`;
    this.isNewer = isNewer;
  }
}

type Fields = Readonly<Record<string, unknown>>;

const nestsWithin = (value: unknown, levels: number): boolean =>
  typeof value !== "object" ||
  value === null ||
  (levels > 0 && Object.values(value).every((inner) => nestsWithin(inner, levels - 1)));

export const isTelemetry = (value: unknown): value is Fields =>
  isObject(value) && nestsWithin(value, TELEMETRY_DEPTH_LIMIT);

export const parseToken = (text: unknown): bigint | null => (fits(TOKEN, text) ? BigInt(text) : null);

export const highest = (...tokens: bigint[]): bigint => tokens.reduce((one, other) => (one > other ? one : other));

/** Gives every number as its digits, since `JSON.parse` would round a token. */
function parseExactly(text: string): unknown {
  JSON.parse(text);
  return JSON.parse(text.replace(STRING_OR_NUMBER, (match, string?: string) => string ?? `"${match}"`));
}

/** Whether something stands at `path` that is not a stranger's. */
export function* isOursAt(path: string): Op<boolean> {
  try {
    return (yield* statOwn(path)) !== null;
  } catch (error) {
    if (isUntrusted(error)) return false;
    throw error;
  }
}

function* readFields(path: string, limit: number, parse: (text: string) => unknown): Op<Fields | Damage | null> {
  let bytes: Uint8Array | undefined;
  try {
    bytes = (yield* readOwn(path, limit))?.bytes;
  } catch (error) {
    const code = error instanceof HoldfastError && error.code;
    if (code === "too-large") return new Damage(path, `is over the limit of ${limit} bytes`);
    if (code === "not-a-file") return new Damage(path, "is not a regular file");
    // SENTINEL-14. A stranger's file may be closed to us.
    if (code === "untrusted" || (isDenied(error) && !(yield* isOursAt(path)) && (yield* exists(path)))) {
      return new Damage(path, "is a symbolic link, or belongs to a user who has no say here");
    }
    throw error;
  }
  if (bytes === undefined) return null;
  try {
    const value = parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
    return isObject(value) ? value : new Damage(path, "is not a JSON object");
  } catch (error) {
    return new Damage(path, error instanceof SyntaxError ? "is not JSON" : "is not UTF-8");
  }
}

export function* readSentinel(path: string): Op<Sentinel | Damage | null> {
  const fields = yield* readFields(path, SMALL_FILE_LIMIT_BYTES, parseExactly);
  if (fields === null || fields instanceof Damage) return fields;
  if (fits(SENTINEL, fields)) return { token: BigInt(fields.token), isOurs: "holdfast" in fields };
  const isOtherSchema = misfitIn(SENTINEL, fields) === "schema";
  return new Damage(path, isOtherSchema ? "has a schema other than 1" : "has no token that is a whole number");
}

export const encodeSentinel = (token: bigint): Uint8Array => Buffer.from(`{"schema":1,"token":${token},"holdfast":1}`);

export function* readPayload(path: string): Op<Payload | Damage> {
  const fields = yield* readFields(path, PAYLOAD_LIMIT_BYTES, JSON.parse);
  if (fields === null || fields instanceof Damage) return fields ?? new Damage(path, "is missing");
  if (fits(PAYLOAD, fields) && nestsWithin(fields.telemetry, TELEMETRY_DEPTH_LIMIT)) {
    const content = { context: fields.context, query: fields.query ?? "", telemetry: fields.telemetry ?? {} };
    return { content, token: parseToken(fields.token), key: fields["session_id"] };
  }
  const misfit = misfitIn(PAYLOAD, fields);
  if (misfit === "schema") return new Damage(path, "has a schema other than 1");
  if (misfit === "context") return new Damage(path, "has no context that is text");
  return new Damage(path, "has a malformed query, telemetry or token");
}

export function encodePayload(key: string, token: bigint, content: Content, nowMs: number): Uint8Array {
  const written_at = new Date(nowMs).toISOString().replace(/\.\d+Z$/, "Z");
  const text = JSON.stringify({ schema: 1, session_id: key, ...content, written_at, token: String(token) });
  requireWithin("the payload", Buffer.byteLength(text), PAYLOAD_LIMIT_BYTES);
  return Buffer.from(text);
}

const isLease = (entry: [string, unknown]): entry is [string, Lease] => fits(LEASE, entry[1]);

export function* readLedger(path: string): Op<Ledger | Damage | null> {
  const fields = yield* readFields(path, SMALL_FILE_LIMIT_BYTES, JSON.parse);
  if (fields === null || fields instanceof Damage) return fields;
  const { version } = fields;
  if (typeof version === "number" && version > 1) return new Damage(path, "was written by a later holdfast", true);
  if (!fits(LEDGER, fields)) return new Damage(path, "is not a ledger");
  return {
    last: BigInt(fields.last ?? NONE),
    open: fields.open.map(BigInt),
    written: BigInt(fields.written ?? NONE),
    fence: BigInt(fields.fence ?? NONE),
    revoked: BigInt(fields.revoked ?? NONE),
    cursor: BigInt(fields.cursor ?? NONE),
    leases: Object.fromEntries(Object.entries(fields["leases"] ?? {}).filter(isLease)),
  };
}

export function encodeLedger(ledger: Ledger): Buffer {
  const spell = (_: string, value: unknown): unknown =>
    typeof value !== "bigint" ? value : value === NONE ? null : String(value);
  const tickets = new Set([ledger.written, ...ledger.open].map(String));
  const leases = Object.fromEntries(Object.entries(ledger.leases).filter(([ticket]) => tickets.has(ticket)));
  return Buffer.from(`${JSON.stringify({ version: 1, ...ledger, leases }, spell)}\n`);
}

/** The highest ticket or token of any key that was pruned from a folder. */
export function* readFloor(path: string): Op<bigint> {
  const fields = yield* readFields(path, SMALL_FILE_LIMIT_BYTES, JSON.parse);
  return fits(FLOOR, fields) ? BigInt(fields.floor) : NONE;
}

export const encodeFloor = (floor: bigint): Uint8Array => Buffer.from(`{"floor":"${floor}"}\n`);
