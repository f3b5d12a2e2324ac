/** Reads a caller's stream or async iterable in parts of a steady size, so that memory does not grow with the content. */
import type { Readable } from "node:stream";
import type { Chunks } from "../durable/write-atomic.js";
import { builtin, monotonicMs } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { badInput, callError, shown } from "../sys/errors.js";
import { onAbort, soon } from "../sys/timers.js";

export type Stream = AsyncIterable<string | ArrayBufferView>;

/** Smaller pieces are gathered, since each write costs a system call. */
const PART_BYTES = 64 * 1024;
/** A source that is always ready would otherwise keep timers and signals from running. */
const BREATH_MS = 5;
const ENDS_IN_HALF_A_CHARACTER = /[\uD800-\uDBFF]$/;

export const isStream = (data: unknown): data is Stream =>
  typeof (data as Partial<Stream> | null | undefined)?.[Symbol.asyncIterator] === "function";

export const bytesIn = (view: ArrayBufferView): Uint8Array =>
  new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

/** How much of `text` can be encoded now, whatever follows it. */
function encodableLength(text: string, encoding: BufferEncoding): number {
  if (/^hex$/i.test(encoding)) return text.length - (text.length % 2);
  if (/^base64/i.test(encoding)) return text.length - (text.length % 4);
  return ENDS_IN_HALF_A_CHARACTER.test(text.slice(-1)) ? text.length - 1 : text.length;
}

async function* partsOf(
  stream: Stream,
  encoding: BufferEncoding,
  isWanted: () => boolean,
): AsyncGenerator<Uint8Array, null> {
  let gathered: Buffer | undefined;
  let breathedAt = monotonicMs();
  let size = 0;
  let rest = "";
  for await (const piece of stream) {
    if (monotonicMs() - breathedAt > BREATH_MS) {
      await new Promise<void>(soon);
      breathedAt = monotonicMs();
    }
    if (!isWanted()) return null;
    gathered ??= Buffer.allocUnsafe(PART_BYTES);
    let bytes: Uint8Array;
    if (typeof piece === "string") {
      const text = rest + (/^base64/i.test(encoding) ? piece.replace(/\s/g, "") : piece);
      rest = text.slice(encodableLength(text, encoding));
      bytes = Buffer.from(text.slice(0, text.length - rest.length), encoding);
    } else if (ArrayBuffer.isView(piece)) {
      bytes = rest === "" ? bytesIn(piece) : Buffer.concat([Buffer.from(rest, encoding), bytesIn(piece)]);
      rest = "";
    } else throw badInput(`a stream must give text or bytes, not ${shown(piece)}`);
    if (size + bytes.length > PART_BYTES) {
      yield gathered.subarray(0, size);
      size = 0;
    }
    if (bytes.length >= PART_BYTES) yield bytes;
    else {
      gathered.set(bytes, size);
      size += bytes.length;
    }
  }
  yield Buffer.concat([gathered?.subarray(0, size) ?? new Uint8Array(), Buffer.from(rest, encoding)]);
  return null;
}

const isNodeStream = (stream: Stream): stream is Readable => typeof (stream as Partial<Readable>).pipe === "function";

/** A Node stream drops what it gives while nobody listens, and gives each chunk to one reader only. A pipe gets it all. */
function tap(stream: Readable): Stream {
  if (stream.readableEnded && stream.readableDidRead) throw badInput("the stream has been read to its end already");
  const { finished, PassThrough } = builtin("node:stream");
  const own = new PassThrough({ objectMode: true, highWaterMark: 1 });
  // It stays, so that no later error of the stream's ends the process.
  finished(stream, { writable: false }, (error) => error && own.destroy(error));
  return stream.pipe(own.on("error", () => undefined));
}

const taken = new WeakSet<Stream>();

/** A web stream or a generator gives its content once. After that it looks empty, and would empty the file. */
function claim(stream: Stream): Stream {
  const isWeb = "getReader" in stream;
  if (taken.has(stream) || (isWeb && builtin("node:stream").Readable.isDisturbed(stream as never))) {
    throw badInput("the stream has been read already: make a new one for each write");
  }
  if (isWeb || "next" in stream) taken.add(stream);
  return stream;
}

/** For a stream that was refused. Its error would otherwise end the process. */
export function discard(data: unknown): void {
  if (isStream(data) && isNodeStream(data)) data.on("error", () => undefined).destroy?.();
}

export interface StreamReader {
  /** Begins to read, and settles once there is something to write. */
  readonly open: () => Promise<unknown>;
  readonly chunks: Chunks;
  /** Lets the stream free what it holds, after a failure. */
  cancel(): void;
}

export function readerOf(stream: Stream, encoding: BufferEncoding, signal: AbortSignal | undefined): StreamReader {
  let isWanted = true;
  const parts = partsOf(isNodeStream(stream) ? tap(stream) : claim(stream), encoding, () => isWanted);
  const next = (): Promise<Uint8Array | null> =>
    new Promise((resolve, reject) => {
      const ignoreSignal = onAbort(signal, () => reject(callError("read", "ECANCELED", [])));
      parts
        .next()
        .then(({ value }) => resolve(value), reject)
        .finally(ignoreSignal);
    });
  let first: Promise<Uint8Array | null> | undefined;
  const take = (): Promise<Uint8Array | null> => {
    const part = first ?? next();
    first = undefined;
    return part;
  };
  return {
    open: () => (first = next()),
    chunks: () => sys.invoke(take),
    cancel() {
      isWanted = false;
      parts.return(null).catch(() => undefined);
      discard(stream);
    },
  };
}
