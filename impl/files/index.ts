/**
 * Atomic writes, JSON updates and locks that survive kills, power cuts and rival writers.
 *
 * @module files
 */
import type { Op } from "../../spec/syscalls.js";
import { drive } from "../io/async-driver.js";
import { HoldfastError } from "../io/errors.js";
import type { AsyncOptions, Options } from "../io/options.js";
import { driveSync } from "../io/sync-driver.js";
import { locked } from "./lock.js";
import { absolute } from "./names.js";
import { inSection, runLocking, runLockingSync, type Locking } from "./nesting.js";
import { PathQueues, Queue } from "./queue.js";
import { resolveTarget } from "./target.js";
import * as updating from "./update-json.js";
import type { UpdateResult } from "./update-json.js";
import * as writing from "./write-atomic.js";
import type { Attributes } from "./write.js";

export { HoldfastError };
export type { AsyncOptions, Options, UpdateResult };

/** The mode and owner of the written file. By default an existing file keeps its own. */
export interface FileOptions {
  /** Permission bits, set exactly, whatever the umask. */
  readonly mode?: number | undefined;
  readonly chown?: { readonly uid: number; readonly gid: number } | undefined;
}

export interface WriteOptions extends FileOptions {
  /** How a string becomes bytes. The default is UTF-8. */
  readonly encoding?: BufferEncoding | undefined;
}

/** Writes to one path land in the order of their calls. */
const writesByPath = new PathQueues();
/** Bounds the descriptors that a burst of writes holds open. */
const writes = new Queue(64);

function attributesOf({ mode, chown }: FileOptions): Attributes {
  const isWithin = (value: number, limit: number): boolean => Number.isInteger(value) && value >= 0 && value <= limit;
  if (mode !== undefined && !isWithin(mode, 0o177777)) {
    throw new HoldfastError("bad-input", `mode must be a number such as 0o644, not ${JSON.stringify(mode)}`);
  }
  if (chown && !(isWithin(chown.uid, 2 ** 32 - 2) && isWithin(chown.gid, 2 ** 32 - 2))) {
    throw new HoldfastError("bad-input", "chown must have a numeric uid and gid");
  }
  return {
    ...(mode !== undefined && { mode: mode & 0o7777 }),
    ...(chown && { uid: chown.uid, gid: chown.gid, insistOnOwner: true }),
  };
}

function bytesOf(data: string | ArrayBufferView, { encoding = "utf8" }: WriteOptions): Uint8Array {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (typeof data !== "string") throw new HoldfastError("bad-input", `data must be text or bytes, not ${typeof data}`);
  if (!Buffer.isEncoding(encoding)) throw new HoldfastError("bad-input", `unknown encoding ${String(encoding)}`);
  return Buffer.from(data, encoding);
}

function requireFunction(callback: unknown): void {
  if (typeof callback !== "function") throw new HoldfastError("bad-input", "the second argument must be a function");
}

function updateLocking<T>(path: string, update: updating.Update<T>, options: FileOptions): Locking<UpdateResult<T>> {
  requireFunction(update);
  const attributes = attributesOf(options);
  return {
    acquiring: () => updating.updateJson(path, update, attributes),
    nested: (target) => updating.updateJsonLocked(target, update, attributes),
  };
}

function sectionLocking<T>(path: string, body: () => T | Promise<T>, kind: "sync" | "async"): Locking<T> {
  requireFunction(body);
  return {
    *acquiring(): Op<T> {
      const { path: target } = yield* resolveTarget(path);
      return yield* locked(target, inSection(target, body, kind));
    },
    nested: (target) => inSection(target, body, kind),
  };
}

/** Like {@link writeAtomic}, blocking the thread. */
export function writeAtomicSync(
  path: string | URL,
  data: string | ArrayBufferView,
  options: WriteOptions & Options = {},
): void {
  driveSync(writing.writeAtomic(absolute(path), bytesOf(data, options), attributesOf(options)), options);
}

/**
 * Replaces a file, making its folders if need be. Readers see the old content or the new, and once this resolves the
 * new content survives a power cut. It takes no lock: call it inside {@link withLock} to exclude others.
 */
export async function writeAtomic(
  path: string | URL,
  data: string | ArrayBufferView,
  options: WriteOptions & AsyncOptions = {},
): Promise<void> {
  const pinned = absolute(path);
  const op = writing.writeAtomic(pinned, bytesOf(data, options), attributesOf(options));
  const patiently = { ...options, timeoutMs: Infinity };
  await writesByPath.run(pinned, patiently, () => writes.run(pinned, patiently, () => drive(op, options)));
}

/** Like {@link updateJson}, blocking the thread. */
export function updateJsonSync<T = unknown>(
  path: string | URL,
  update: (current: T | undefined) => T,
  options: FileOptions & Options = {},
): UpdateResult<T> {
  const pinned = absolute(path);
  return runLockingSync(pinned, updateLocking(pinned, update, options), options);
}

/**
 * Reads a JSON file, passes its value (undefined if absent) to `update`, and writes what that returns, all under the
 * file's lock. `update` runs again if a program that takes no lock saved meanwhile, so it should have no side effects.
 */
export async function updateJson<T = unknown>(
  path: string | URL,
  update: (current: T | undefined) => T | Promise<T>,
  options: FileOptions & AsyncOptions = {},
): Promise<UpdateResult<T>> {
  const pinned = absolute(path);
  return runLocking(pinned, updateLocking(pinned, update, options), options);
}

/** Like {@link withLock}, blocking the thread. */
export function withLockSync<T>(path: string | URL, body: () => T, options: Options = {}): T {
  const pinned = absolute(path);
  return runLockingSync(pinned, sectionLocking(pinned, body, "sync"), options);
}

/** Runs `body` while holding the lock of `path`, which need not exist. Calls inside may lock the same path again. */
export async function withLock<T>(
  path: string | URL,
  body: () => T | Promise<T>,
  options: AsyncOptions = {},
): Promise<T> {
  const pinned = absolute(path);
  return runLocking(pinned, sectionLocking(pinned, body, "async"), options);
}
