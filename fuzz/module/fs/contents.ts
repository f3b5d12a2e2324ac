/** The `node:fs` functions that open, read and write files, each as the system calls that Node makes for it. */
import { constants } from "node:fs";
import { Failure } from "../../../spec/syscalls.js";
import { canRead, canWrite, has, type DiskStat } from "../../disk/disk-call.js";
import { running } from "../guest.js";
import { bytesOf, fdOf, integerOf, modeOf, openFlagsOf, optionsOf, pathOf, positionOf } from "./arguments.js";
import { refuse, requireLive, viewOf, type Options } from "./arguments.js";
import type { Form } from "./forms.js";
import { atOnce, attempt, make, openCall, statOf, systemError, type FsWork } from "./system.js";
import { nodeHas } from "./traits.js";

const { O_CREAT, O_EXCL, O_RDWR } = constants;
/** Node reads and writes a large file in pieces of this size, when it does so asynchronously. */
const PIECE_BYTES = 512 * 1024;
const UNKNOWN_SIZE_PIECE_BYTES = 64 * 1024;
const SYNC_PIECE_BYTES = 8 * 1024;

/** The disk lets everybody do everything, so once a guest has taken a permission away, we must look. */
function* isForbidden(path: string, flags: number): FsWork<boolean> {
  if (!running().identity.modes.restricted || process.getuid?.() === 0 || has(flags, O_CREAT | O_EXCL)) return false;
  const stat = yield* statOf(path, true);
  const needed = (canRead(flags) ? 0o400 : 0) | (canWrite(flags) ? 0o200 : 0);
  return !(stat instanceof Failure) && !has(stat.mode, needed);
}

/** Notes a mode that {@link isForbidden} must look out for. */
export function noted(mode: number): number {
  if (!has(mode, 0o600)) running().identity.modes.restricted = true;
  return mode;
}

export function* open(given: unknown, flagName?: unknown, givenMode?: unknown): FsWork<number> {
  const [path, flags, mode] = [pathOf(given), openFlagsOf(flagName, "r"), modeOf(givenMode, 0o666)];
  if (yield* isForbidden(path, flags)) throw systemError("EACCES", "open", path);
  return yield* make<number>(openCall(path, flags, has(flags, O_CREAT) ? noted(mode) : mode));
}

export const close = (fd: unknown): FsWork<undefined> => make({ name: "close", fd: fdOf(fd) });
export const fsync = (fd: unknown): FsWork<undefined> => make({ name: "fsync", fd: fdOf(fd) });
export const fdatasync = (fd: unknown): FsWork<undefined> =>
  make({ name: "fsync", fd: fdOf(fd), dataOnly: true }, "fdatasync");

/** Runs `use` on a descriptor that the caller gave, or on one that is opened for it. */
export function* withFile<T>(file: unknown, flags: unknown, mode: unknown, use: (fd: number) => FsWork<T>): FsWork<T> {
  const given = typeof file === "number" ? file : (file as { fd?: unknown } | null | undefined)?.fd;
  if (Number.isInteger(given)) return yield* use(given as number);
  const fd = yield* open(file, flags, mode);
  try {
    return yield* use(fd);
  } finally {
    yield* close(fd);
  }
}

function* readInto(fd: number, target: Buffer, position: number | undefined): FsWork<number> {
  if (target.length === 0) return 0;
  const bytes = yield* make<Uint8Array>({ name: "read", fd, length: target.length, position });
  target.set(bytes);
  return bytes.length;
}

/** The bytes are copied, since the caller may change its buffer once the call is over. */
function writeFrom(fd: number, bytes: Buffer, position?: number): FsWork<number> {
  return make<number>({ name: "write", fd, bytes: Buffer.from(bytes), ...(position !== undefined && { position }) });
}

/** The part of `buffer` that is meant, and the position in the file, from either of Node's ways to give them. */
function rangeOf(buffer: unknown, rest: readonly unknown[]): [part: Buffer, position: number | undefined] {
  const [first] = rest;
  const named = typeof first === "object" && first !== null ? (first as Options) : undefined;
  const [offset, length, position] = named ? [named["offset"], named["length"], named["position"]] : rest;
  const whole = viewOf(buffer);
  const from = integerOf(offset ?? 0, "offset", 0, whole.length);
  const count = integerOf(length ?? whole.length - from, "length", 0, whole.length - from);
  return [whole.subarray(from, from + count), positionOf(position)];
}

export function* read(fd: unknown, first?: unknown, ...rest: unknown[]): FsWork<[count: number, buffer: unknown]> {
  const named = ArrayBuffer.isView(first) ? undefined : ((first ?? {}) as Options);
  const buffer = named ? (named["buffer"] ?? Buffer.alloc(16_384)) : first;
  return [yield* readInto(fdOf(fd), ...rangeOf(buffer, named ? [named] : rest)), buffer];
}

export function* write(fd: unknown, data: unknown, ...rest: unknown[]): FsWork<[count: number, data: unknown]> {
  const [bytes, position] =
    typeof data === "string" ? [bytesOf(data, rest[1]), positionOf(rest[0])] : rangeOf(data, rest);
  return [yield* writeFrom(fdOf(fd), bytes, position), data];
}

export function* readv(fd: unknown, buffers: unknown[], position?: unknown): FsWork<[count: number, buffers: unknown]> {
  const targets = buffers.map((buffer) => viewOf(buffer));
  const length = targets.reduce((sum, target) => sum + target.length, 0);
  const call = { name: "read", fd: fdOf(fd), length, position: positionOf(position) } as const;
  const bytes = length === 0 ? Buffer.alloc(0) : viewOf(yield* make<Uint8Array>(call));
  let count = 0;
  for (const target of targets) count += bytes.copy(target, 0, count);
  return [count, buffers];
}

export function* writev(
  fd: unknown,
  buffers: unknown[],
  position?: unknown,
): FsWork<[count: number, buffers: unknown]> {
  const bytes = Buffer.concat(buffers.map((buffer) => viewOf(buffer)));
  return [buffers.length === 0 ? 0 : yield* writeFrom(fdOf(fd), bytes, positionOf(position)), buffers];
}

/** Reads to the end, and asks `lengthAfter` how much to try for once it has so many bytes. Zero ends it. */
function* readPieces(fd: number, options: Options, lengthAfter: (total: number) => FsWork<number>): FsWork<Buffer> {
  const pieces: Uint8Array[] = [];
  for (let total = 0, length = yield* lengthAfter(0); length > 0; length = yield* lengthAfter(total)) {
    requireLive(options);
    const bytes = yield* make<Uint8Array>({ name: "read", fd, length });
    if (bytes.length === 0) break;
    pieces.push(bytes);
    total += bytes.length;
  }
  return Buffer.concat(pieces);
}

/** The synchronous form for UTF-8 does not begin with the size, so it sees what is written while it reads. */
function readText(fd: number): FsWork<Buffer> {
  let room = UNKNOWN_SIZE_PIECE_BYTES;
  return readPieces(fd, {}, function* (total): FsWork<number> {
    if (total < SYNC_PIECE_BYTES || !nodeHas("growingReads")) return SYNC_PIECE_BYTES;
    if (total === room) {
      const stat = room === UNKNOWN_SIZE_PIECE_BYTES ? yield* attempt<DiskStat>({ name: "fstat", fd }) : undefined;
      room = stat && "size" in stat && stat.size > room ? stat.size + 1 : 2 * room;
    }
    return room - total;
  });
}

/** The caller's own buffer for `readFile`, if it has given one. */
function bufferFor({ buffer }: Options, size: number): Buffer | undefined {
  if (buffer === undefined || !nodeHas("readsIntoBuffer")) return undefined;
  const own = viewOf(typeof buffer === "function" ? buffer(size) : buffer, "options.buffer");
  return size <= own.length ? own : refuseSmall(own);
}

const refuseSmall = ({ length }: Buffer): never =>
  refuse(
    "ERR_INVALID_ARG_VALUE",
    `The property 'options.buffer.byteLength' is too small for the file. Received ${length}`,
  );

/** It reads no more than the size that it saw first, unless that was 0. */
function* readSized(fd: number, options: Options, form: Form): FsWork<Buffer> {
  const stat = yield* make<DiskStat>({ name: "fstat", fd });
  const size = stat.kind === "file" ? stat.size : 0;
  const own = bufferFor(options, size);
  const unsized = form === "sync" && !running().identity.inSuite ? SYNC_PIECE_BYTES : UNKNOWN_SIZE_PIECE_BYTES;
  const piece = form === "sync" ? Infinity : PIECE_BYTES;
  const lengthAfter = (total: number): number => {
    if (size === 0) return unsized;
    if (form !== "promise" || total >= size) return Math.min(size - total, piece);
    // This form reads a small file only once, and decodes each piece of a large one from the same buffer.
    if (size <= piece) return total === 0 ? size : 0;
    return options.encoding ? piece : Math.min(size - total, piece);
  };
  const bytes = yield* readPieces(fd, options, (total) => atOnce(() => lengthAfter(total)));
  if (own === undefined) return bytes;
  return bytes.length > own.length ? refuseSmall(own) : own.subarray(0, bytes.copy(own));
}

const isUtf8 = ({ encoding }: Options): boolean => encoding === "utf8" || encoding === "utf-8";

export function* readFile(file: unknown, given: unknown, form: Form): FsWork<string | Buffer> {
  const options = optionsOf(given);
  requireLive(options);
  const hasBuffer = options["buffer"] !== undefined && nodeHas("readsIntoBuffer");
  const isText = form === "sync" && isUtf8(options) && !hasBuffer && !running().identity.inSuite;
  const bytes = yield* withFile(file, options["flag"] ?? "r", undefined, (fd) =>
    isText ? readText(fd) : readSized(fd, options, form),
  );
  return options.encoding && options.encoding !== "buffer" ? bytes.toString(options.encoding) : bytes;
}

/** A short write is followed by a write of the rest. */
export function* writeAll(fd: number, bytes: Buffer, options: Options = {}, piece = Infinity): FsWork<void> {
  for (let done = 0; done < bytes.length;) {
    requireLive(options);
    done += yield* writeFrom(fd, bytes.subarray(done, done + piece));
  }
}

function* writeEach(fd: number, chunks: AsyncIterable<unknown> & Iterable<unknown>, options: Options): FsWork<void> {
  const iterator = (chunks[Symbol.asyncIterator] ?? chunks[Symbol.iterator]).call(chunks);
  for (;;) {
    const next = iterator.next();
    const { done, value } = ("then" in next ? yield next : next) as IteratorResult<unknown, unknown>;
    if (done) return;
    yield* writeAll(fd, bytesOf(value, options.encoding), options, PIECE_BYTES);
  }
}

const isChunks = (data: unknown): data is AsyncIterable<unknown> & Iterable<unknown> =>
  typeof data === "object" &&
  data !== null &&
  !ArrayBuffer.isView(data) &&
  (Symbol.asyncIterator in data || Symbol.iterator in data);

/** The form with promises writes in pieces, and takes streams and other iterables too. */
export function* writeFile(file: unknown, data: unknown, given: unknown, flag: "w" | "a", form: Form): FsWork<void> {
  const promised = form === "promise";
  const options = optionsOf(given);
  const content = promised && isChunks(data) ? data : bytesOf(data, options.encoding);
  requireLive(options);
  const { inSuite } = running().identity;
  // Node's quick way for a string forgets `flush`. Only an encoding that is given leads there.
  const isQuick = form === "sync" && typeof data === "string" && isUtf8(options) && !nodeHas("alwaysFlushes");
  const flushes = options["flush"] === true && !isQuick;
  const writesEmpty =
    form === "callback" && !inSuite && (flushes || typeof file === "number" || !nodeHas("skipsEmptyWrite"));
  yield* withFile(file, options["flag"] || flag, options["mode"], function* (fd): FsWork<void> {
    if (writesEmpty && Buffer.isBuffer(content) && content.length === 0) yield* writeFrom(fd, content);
    else if (Buffer.isBuffer(content)) yield* writeAll(fd, content, options, promised ? PIECE_BYTES : Infinity);
    else yield* writeEach(fd, content, options);
    if (flushes) yield* fsync(fd);
  });
}

export function ftruncate(fd: unknown, size: unknown = 0): FsWork<undefined> {
  return make({ name: "ftruncate", fd: fdOf(fd), size: Math.max(0, integerOf(size, "len", -Infinity)) });
}

export const truncate = (file: unknown, size: unknown, form: Form): FsWork<undefined> =>
  withFile(form === "promise" || nodeHas("truncateNeedsPath") ? pathOf(file) : file, O_RDWR, undefined, (fd) =>
    ftruncate(fd, size),
  );
