/**
 * The index: the summaries of every subject, up to some offset of the stream. It is only a cache, so one that is
 * damaged, of another version or about another stream is ignored.
 *
 * The first line is a header. Each later line is a bucket of subjects, so one subject costs one small read.
 */
import { INDEX_HEADER } from "../../../spec/gate/schemas.js";
import type { Op } from "../../../spec/syscalls.js";
import { sha256 } from "../../durable/names.js";
import { fits } from "../../durable/schema.js";
import * as sys from "../../sys/calls.js";
import type { Lease, Summaries } from "./events.js";

const VERSION = INDEX_HEADER.properties.version.enum[0];
const BUCKETS = 256;
const HEADER_LIMIT_BYTES = 4096;
const SEALED_BYTES = 1024;
const SUM_LENGTH = 16;

export interface Header {
  readonly version: number;
  /** How much of the stream is summed up. It ends with a whole line. */
  readonly offset: number;
  readonly seal: string;
  /** Where each bucket ends, counted from the end of the header. */
  readonly ends: readonly number[];
}

export interface OpenIndex extends Header {
  readonly fd: number;
  readonly bucketsAt: number;
}

type Entry = [subject: string, from: number, until: number, leases: [string, Lease][]];

const sumOf = (json: string): string => sha256(json).slice(0, SUM_LENGTH);
const bucketOf = (subject: string): number => parseInt(sha256(subject).slice(0, 2), 16);

function lineOf(value: unknown): Buffer {
  const json = JSON.stringify(value);
  return Buffer.from(`${sumOf(json)} ${json}\n`);
}

function valueOf<T>(line: Uint8Array): T | null {
  const text = Buffer.from(line).toString();
  const json = text.slice(SUM_LENGTH + 1, -1);
  return text.startsWith(sumOf(json)) ? (JSON.parse(json) as T) : null;
}

/** Changes when the stream is replaced, or when either end of its first `offset` bytes is. */
export function* sealOf(stream: number, inode: string, offset: number): Op<string> {
  const length = Math.min(offset, SEALED_BYTES);
  const ends = [yield* sys.read(stream, length, 0), yield* sys.read(stream, length, offset - length)];
  return sha256(Buffer.concat([Buffer.from(inode), ...ends]));
}

export function* readHeader(fd: number): Op<OpenIndex | null> {
  const start = yield* sys.read(fd, HEADER_LIMIT_BYTES, 0);
  const bucketsAt = start.indexOf(0x0a) + 1;
  const header = valueOf<Header>(start.subarray(0, bucketsAt));
  return fits(INDEX_HEADER, header) ? { ...header, fd, bucketsAt } : null;
}

/** The summaries of all subjects, or of at least `only`. Null if a bucket is damaged. */
export function* readSummaries({ fd, bucketsAt, ends }: OpenIndex, only?: string): Op<Summaries | null> {
  const [first, last] = only === undefined ? [0, BUCKETS - 1] : [bucketOf(only), bucketOf(only)];
  const startOf = (bucket: number): number => ends[bucket - 1] ?? 0;
  const base = startOf(first);
  const bytes = yield* sys.read(fd, startOf(last + 1) - base, bucketsAt + base);
  const summaries: Summaries = new Map();
  for (let bucket = first; bucket <= last; bucket++) {
    if (startOf(bucket) === startOf(bucket + 1)) continue;
    const entries = valueOf<Entry[]>(bytes.subarray(startOf(bucket) - base, startOf(bucket + 1) - base));
    if (entries === null) return null;
    for (const [subject, from, until, leases] of entries)
      summaries.set(subject, { from, until, leases: new Map(leases) });
  }
  return summaries;
}

export function formatIndex(summaries: Summaries, offset: number, seal: string): Uint8Array {
  const buckets = Array.from({ length: BUCKETS }, (): Entry[] => []);
  for (const [subject, { from, until, leases }] of summaries) {
    buckets[bucketOf(subject)]?.push([subject, from, until, [...leases]]);
  }
  const lines = buckets.map((entries) => (entries.length === 0 ? Buffer.alloc(0) : lineOf(entries)));
  let end = 0;
  const header: Header = { version: VERSION, offset, seal, ends: lines.map(({ length }) => (end += length)) };
  return Buffer.concat([lineOf(header), ...lines]);
}
