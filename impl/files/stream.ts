/** Reads a caller's stream or async iterable in parts of a steady size, so that memory does not grow with the content. */
import type { Chunks } from "../durable/write-atomic.js";
import * as sys from "../sys/calls.js";
import { badInput, callError, shown } from "../sys/errors.js";
import { onAbort } from "../sys/timers.js";

export type Stream = AsyncIterable<string | ArrayBufferView>;

/** Smaller pieces are gathered, since each write costs a system call. */
const PART_BYTES = 64 * 1024;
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

async function* partsOf(stream: Stream, encoding: BufferEncoding): AsyncGenerator<Uint8Array, null> {
  const gathered = Buffer.allocUnsafe(PART_BYTES);
  let size = 0;
  let rest = "";
  for await (const piece of stream) {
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
  yield Buffer.concat([gathered.subarray(0, size), Buffer.from(rest, encoding)]);
  return null;
}

export interface StreamReader {
  readonly chunks: Chunks;
  /** Lets the stream free what it holds, after a failure. */
  cancel(): void;
}

export function readerOf(stream: Stream, encoding: BufferEncoding, signal: AbortSignal | undefined): StreamReader {
  const native = stream as { on?(event: "error", listener: () => void): void; destroy?(): void };
  // The write may wait for its turn. Until we read, a Node stream that fails with no listener would end the process.
  native.on?.("error", () => undefined);
  const parts = partsOf(stream, encoding);
  const next = (): Promise<Uint8Array | null> =>
    new Promise((resolve, reject) => {
      const ignoreSignal = onAbort(signal, () => reject(callError("read", "ECANCELED", [])));
      parts
        .next()
        .then(({ value }) => resolve(value), reject)
        .finally(ignoreSignal);
    });
  return {
    chunks: () => sys.invoke(next),
    cancel() {
      parts.return(null).catch(() => undefined);
      native.destroy?.();
    },
  };
}
