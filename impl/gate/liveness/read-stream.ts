/** Reads one subject's leases from the index and the part of the stream behind it, and keeps that part short. */
import { dirname } from "node:path";
import { LINE_LIMIT_BYTES, SKEW_LIMIT_SECONDS, UNINDEXED_LIMIT_BYTES } from "../../../spec/gate/terms.js";
import type { Op, Stat } from "../../../spec/syscalls.js";
import { lockPathOf, openLock } from "../../durable/lock.js";
import { beside } from "../../durable/names.js";
import { inOwnFolder, openOwn, requireNoSquatter } from "../../durable/own.js";
import { requireFile } from "../../durable/read.js";
import { closing } from "../../durable/steps.js";
import { discardingOnError, likenessOf, stageAt } from "../../durable/write.js";
import * as sys from "../../sys/calls.js";
import { bestEffort, HoldfastError } from "../../sys/errors.js";
import type { Subject } from "../layout.js";
import { addLines, type Lease, type Summaries } from "./events.js";
import { formatIndex, readHeader, readSummaries, sealOf } from "./stream-index.js";

/** A read of this size goes to the thread pool, so that a long stream does not block the event loop. */
const CHUNK_BYTES = 128 * 1024;

export interface Liveness {
  readonly leases: ReadonlyMap<string, Lease>;
  /** The time by which they are to be judged. */
  readonly now: number;
}

interface Reading {
  readonly subject: Subject;
  readonly fd: number;
  readonly stat: Stat;
  readonly horizon: number;
  /** What share of its limit the unindexed part may reach before the index is renewed. */
  readonly share: number;
}

/** Where a reading starts. With `renew`, it has every subject's summary, and ends by writing the index. */
interface Baseline {
  readonly summaries: Summaries;
  readonly offset: number;
  readonly renew: boolean;
}

const indexPath = ({ stream }: Subject): string => beside(stream, "index");

function* baselineIn(indexFd: number, { subject, fd, stat, horizon, share }: Reading): Op<Baseline | null> {
  yield* requireNoSquatter(indexPath(subject), yield* sys.fstat(indexFd));
  const index = yield* readHeader(indexFd);
  if (index === null || index.seal !== (yield* sealOf(fd, stat.inode, index.offset))) return null;
  // A large index is renewed less often, so that its cost per event does not grow with the number of subjects.
  const limit = Math.max(UNINDEXED_LIMIT_BYTES, (index.ends.at(-1) ?? 0) / 8);
  const renew = stat.size - index.offset > limit * share;
  const summaries = yield* readSummaries(index, renew ? undefined : subject.id);
  const { from = horizon, until = Infinity } = summaries?.get(subject.id) ?? {};
  return summaries && from <= horizon && horizon < until ? { summaries, offset: index.offset, renew } : null;
}

function* findBaseline(reading: Reading): Op<Baseline> {
  const renew = reading.stat.size > UNINDEXED_LIMIT_BYTES * reading.share;
  const start: Baseline = { summaries: new Map(), offset: 0, renew };
  if (!renew) return start;
  const path = indexPath(reading.subject);
  try {
    const fd = yield* openOwn(path, "read", 0);
    return (yield* closing(fd, path, baselineIn(fd, reading))) ?? start;
  } catch (error) {
    // An index that is absent or unreadable costs only time, since the stream has it all.
    if (error instanceof HoldfastError) return start;
    throw error;
  }
}

function* saveIndex({ subject, fd, stat }: Reading, summaries: Summaries, offset: number): Op<void> {
  const bytes = formatIndex(summaries, offset, yield* sealOf(fd, stat.inode, offset));
  const path = indexPath(subject);
  function* replaceIfFree(lock: number): Op<void> {
    // Otherwise a rival is renewing it just now.
    if (!(yield* sys.flock(lock, "try"))) return;
    const staged = beside(subject.stream, "new");
    // It tells whatever the stream does, so it is no more readable.
    yield* stageAt(staged, bytes, yield* likenessOf(subject.stream, {}, stat));
    yield* discardingOnError(staged, sys.rename(staged, path));
  }
  const lock = yield* openLock(lockPathOf(subject.stream), undefined, { path: subject.stream, stat });
  yield* closing(lock, path, replaceIfFree(lock));
}

function* sumUp(reading: Reading): Op<ReadonlyMap<string, Lease>> {
  const { subject, fd, stat, horizon } = reading;
  const { summaries, offset, renew } = yield* findBaseline(reading);
  const only = renew ? undefined : subject.id;
  let wholeLinesEnd = offset;
  let open = Buffer.alloc(0);
  for (let position = offset; position < stat.size;) {
    const chunk = yield* sys.read(fd, Math.min(CHUNK_BYTES, stat.size - position), position);
    if (chunk.length === 0) break;
    const end = chunk.lastIndexOf(0x0a) + 1;
    if (end > 0) {
      addLines(summaries, Buffer.concat([open, chunk.subarray(0, end)]).toString(), horizon, only);
      open = Buffer.alloc(0);
      wholeLinesEnd = position + end;
    }
    open = Buffer.concat([open, chunk.subarray(end)]).subarray(-LINE_LIMIT_BYTES);
    position += chunk.length;
  }
  if (renew && wholeLinesEnd > offset) yield* bestEffort(saveIndex(reading, summaries, wholeLinesEnd));
  // The last line counts without its newline, but stays out of the index, since its writer may not be done.
  addLines(summaries, open.toString(), horizon, subject.id);
  return summaries.get(subject.id)?.leases ?? new Map();
}

function* readOpen(subject: Subject, fd: number, asOf: number | undefined, share: number): Op<Liveness> {
  const stat = yield* sys.fstat(fd);
  requireFile(subject.stream, stat);
  yield* requireNoSquatter(subject.stream, stat);
  // After the size, so that a pause here cannot make new events look as if they came from the future.
  const now = asOf ?? (yield* sys.now());
  return { leases: yield* sumUp({ subject, fd, stat, horizon: now + SKEW_LIMIT_SECONDS * 1000, share }), now };
}

function* read(subject: Subject, asOf: number | undefined, share: number): Op<Liveness> {
  const liveness = yield* inOwnFolder(dirname(subject.stream), null, function* () {
    const fd = yield* openOwn(subject.stream, "read", 0, "ENOENT");
    return fd === "ENOENT" ? null : yield* closing(fd, subject.stream, readOpen(subject, fd, asOf, share));
  });
  return liveness ?? { leases: new Map(), now: asOf ?? (yield* sys.now()) };
}

/** GATE-8: only a missing stream is empty. One that cannot be read is an error. */
export const readLiveness = (subject: Subject, asOf?: number): Op<Liveness> => read(subject, asOf, 1);

/** For a writer that grew the stream from `before` bytes to `after`. Writers renew early, so that readers seldom do. */
export function* tendIndex(subject: Subject, before: number, after: number): Op<void> {
  const stride = UNINDEXED_LIMIT_BYTES / 2;
  if (Math.floor(before / stride) < Math.floor(after / stride)) yield* bestEffort(read(subject, undefined, 1 / 2));
}
