/** Random values that depend only on the process's seed, so that every run can be repeated. */
import crypto from "node:crypto";
import { basename } from "node:path";
import { remembered } from "../../base/remembered.js";
import { perGuest, running } from "../guest.js";
import { wallClock } from "./time.js";
import { nearbyLine } from "../sources.js";

const { createHash } = crypto;

/** Finding the line costs more than a draw, so code that draws this many has one sequence from then on. */
const LOCATED_DRAWS = 200;

const draws = perGuest(() => ({ total: 0, byLine: new Map<string, number>() }));

/** Every replay draws the same again, so short draws are kept. */
const KEPT = { draws: 20_000, bytes: 64 };
const kept = new Map<string, Buffer>();

function bytesFor(source: string, length: number): Buffer {
  const make = (): Buffer => createHash("shake128", { outputLength: length }).update(source).digest();
  if (length > KEPT.bytes) return make();
  if (kept.size >= KEPT.draws) kept.clear();
  // As Node's, it has memory of its own.
  const bytes = Buffer.alloc(length);
  bytes.set(remembered(kept, `${length} ${source}`, make));
  return bytes;
}

/** Each line has its own sequence, so that the draws of a retry do not change the id that is drawn after it. */
export function randomBytes(length: number): Buffer {
  if (length === 0) return Buffer.alloc(0);
  const [guest, counts] = [running(), draws()];
  const located = counts.total++ < LOCATED_DRAWS && !guest.identity.inSuite;
  // An operation draws the same whatever its process has done before, as it must in the serial runs.
  const place = located ? (guest.note().text ??= basename(guest.aside(nearbyLine))) : "";
  const line = place + "+".repeat(guest.part() ?? 0);
  const count = (counts.byLine.get(line) ?? 0) + 1;
  counts.byLine.set(line, count);
  return bytesFor(`${guest.identity.seed} ${line} ${count}`, length);
}

export const random = (): number => randomBytes(6).readUIntBE(0, 6) / 2 ** 48;

function fill<T extends ArrayBufferView | ArrayBuffer>(target: T, offset = 0, count?: number): T {
  const bytes = ArrayBuffer.isView(target)
    ? Buffer.from(target.buffer, target.byteOffset, target.byteLength)
    : Buffer.from(target);
  const width = (target as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1;
  randomBytes(count === undefined ? bytes.length - offset * width : count * width).copy(bytes, offset * width);
  return target;
}

function randomUUID(): string {
  const digits = randomBytes(16).toString("hex");
  const variant = "89ab"[parseInt(digits.charAt(16), 16) % 4] ?? "8";
  return digits.replace(/(.{8})(.{4}).(.{3}).(.{3})(.{12})/, `$1-$2-4$3-${variant}$4-$5`);
}

function randomUUIDv7(): string {
  const time = wallClock().toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}

function randomInt(...bounds: number[]): number {
  const [least = 0, end = 0] = bounds.length === 1 ? [0, ...bounds] : bounds;
  return least + (randomBytes(6).readUIntBE(0, 6) % (end - least));
}

/** `compute` in both of Node's forms. With a callback, the work of the thread pool is done at once. */
export function withOptionalCallback(compute: (...args: never[]) => unknown): (...args: never[]) => unknown {
  return (...args) => {
    const callback: unknown = args.at(-1);
    if (typeof callback !== "function") return compute(...args);
    const guest = running();
    const done = guest.bound(callback as (...results: unknown[]) => void);
    try {
      const value = compute(...args.slice(0, -1));
      return guest.soon(() => done(null, value));
    } catch (error) {
      return guest.soon(() => done(error));
    }
  };
}

export const WEB_CRYPTO = { getRandomValues: (target: ArrayBufferView) => fill(target), randomUUID };

export const CRYPTO = {
  randomBytes: withOptionalCallback(randomBytes),
  randomFill: withOptionalCallback(fill),
  randomFillSync: fill,
  randomInt: withOptionalCallback(randomInt),
  randomUUID,
  randomUUIDv7,
  ...Object.fromEntries(["prng", "rng", "pseudoRandomBytes"].map((name) => [name, withOptionalCallback(randomBytes)])),
};
