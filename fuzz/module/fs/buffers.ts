/**
 * Large buffers are used again by the next execution. A process is run thousands of times, and V8 collects its whole
 * heap after every 64 MiB of new ones, even if only a few bytes are ever read into each.
 */
import { perGuest } from "../guest.js";

const LEAST_BYTES = 2 ** 20;
/** For all that are kept, and so for one execution too. */
const KEPT_LIMIT = 16;
const ZEROS = Buffer.alloc(64 * 1024);

const { alloc, allocUnsafe, allocUnsafeSlow } = Buffer;
let spare: ArrayBufferLike[] = [];

const lent = perGuest((guest) => {
  const own: ArrayBufferLike[] = [];
  guest.cleanUps.push(() => (spare = [...own, ...spare].slice(0, KEPT_LIMIT)));
  return own;
});

/** Pages that were never written cost far less to compare than to fill. */
function zeroed(buffer: Buffer): Buffer {
  for (let from = 0; from < buffer.length; from += ZEROS.length) {
    const to = Math.min(buffer.length, from + ZEROS.length);
    if (ZEROS.compare(buffer, from, to, 0, to - from) !== 0) buffer.fill(0, from, to);
  }
  return buffer;
}

function borrowed(size: number, asZeros: boolean): Buffer | undefined {
  if (!Number.isInteger(size) || size < LEAST_BYTES || lent().length >= KEPT_LIMIT) return undefined;
  const at = spare.findIndex(({ byteLength }) => byteLength === size);
  const buffer = at === -1 ? alloc(size) : Buffer.from(spare.splice(at, 1)[0] as ArrayBufferLike);
  lent().push(buffer.buffer);
  return asZeros && at !== -1 ? zeroed(buffer) : buffer;
}

export const BUFFER_FUNCTIONS = {
  alloc: (...[size, fill, encoding]: Parameters<typeof alloc>): Buffer =>
    (fill === undefined || fill === 0 ? borrowed(size, true) : undefined) ?? alloc(size, fill, encoding),
  allocUnsafe: (size: number): Buffer => borrowed(size, false) ?? allocUnsafe(size),
  allocUnsafeSlow: (size: number): Buffer => borrowed(size, false) ?? allocUnsafeSlow(size),
};
