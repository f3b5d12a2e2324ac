/**
 * Atomic writes, updates and locks that survive kills, power cuts and rival writers.
 *
 * @module files
 */
import { driveSync, enter, enterSync, type AsyncOptions, type Options } from "../runtime/entry.js";
import * as sys from "../sys/calls.js";
import { badInput, HoldfastError } from "../sys/errors.js";
import { asJson, asText } from "./formats.js";
import {
  bytesOf,
  encodingOf,
  FILE_OPTIONS,
  isLockedRequest,
  lockRequest,
  resultOf,
  sectionRequest,
  updateRequest,
  WRITE_OPTIONS,
  writeRequest,
  type FileOptions,
  type WriteOptions,
} from "./requests.js";
import { discard, isStream, readerOf, type StreamReader } from "./stream.js";
import type { UpdateResult } from "./update.js";

export { HoldfastError };
export type { ErrorCode } from "../../spec/errors.js";
export type { Guard } from "../durable/guard.js";
export type { AsyncOptions, FileOptions, Options, UpdateResult, WriteOptions };

/** A lock that is held until it is released, or until the process ends. It also works with `using`. */
export interface Lock extends Disposable, AsyncDisposable {
  /** Lets go of the lock. A second call does nothing. */
  release(): void;
}

/**
 * Replaces a file, making its folders if need be. Readers see the old content or the new, and once this resolves the
 * new content survives a power cut. The last writer wins, and no update undoes it.
 *
 * @param data - Text, bytes, or a stream or async iterable of them. If a stream fails, the old file stays.
 * @throws {@link HoldfastError}
 * - `too-large` if the journal that a dead process left beside the file is past its limit.
 * - `bad-input`, `not-a-file`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 *
 * A stream's own error passes through.
 * @example
 * ```ts
 * await writeAtomic("cache/index.txt", "hello\n");
 * ```
 * @see [The manual](../../docs/files.md#replace-a-file) and [the specification](../../docs/spec/files.md).
 */
export async function writeAtomic(
  path: string | URL,
  data: string | ArrayBufferView | AsyncIterable<string | ArrayBufferView>,
  options: WriteOptions & AsyncOptions = {},
  ...surplus: never[]
): Promise<void> {
  let reader: StreamReader | undefined;
  try {
    await enter(options, WRITE_OPTIONS, () => {
      if (typeof surplus[0] === "function") throw badInput("writeAtomic takes no callback: await its promise");
      if (isStream(data)) reader = readerOf(data, encodingOf(options), options.signal);
      return { ...writeRequest(path, reader?.chunks ?? bytesOf(data, options), options), opening: reader?.open };
    });
  } catch (error) {
    if (reader) reader.cancel();
    else discard(data);
    throw error;
  }
}

/**
 * Like {@link writeAtomic}, blocking the thread. It takes no stream.
 *
 * @example
 * ```ts
 * writeAtomicSync("token", "secret\n", { mode: 0o600 });
 * ```
 * @see [The manual](../../docs/files.md#replace-a-file) and [the specification](../../docs/spec/files.md).
 */
export function writeAtomicSync(
  path: string | URL,
  data: string | ArrayBufferView,
  options: WriteOptions & Options = {},
): void {
  enterSync(options, WRITE_OPTIONS, () => writeRequest(path, bytesOf(data, options), options));
}

/**
 * Reads a JSON file, passes its value (undefined if absent) to `update`, and writes what that returns, all under the
 * file's lock. `update` runs again if a program that takes no lock saved meanwhile, so it should have no side effects.
 *
 * @throws {@link HoldfastError}
 * - `invalid-json` if the file is not JSON, or cannot be rewritten without loss.
 * - `bad-input` if the new value is not JSON, or an argument is wrong.
 * - `too-large`, `not-a-file`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 *
 * What `update` throws passes through, and nothing is written.
 * @example
 * ```ts
 * const { value } = await updateJson<number>("count.json", (count = 0) => count + 1);
 * ```
 * @see [The manual](../../docs/files.md#update-a-json-file) and [the specification](../../docs/spec/files.md).
 */
export async function updateJson<T = unknown>(
  path: string | URL,
  update: (current: T | undefined) => T | Promise<T>,
  options: FileOptions & AsyncOptions = {},
): Promise<UpdateResult<T>> {
  return resultOf(await enter(options, FILE_OPTIONS, () => updateRequest(asJson, path, update, options)));
}

/**
 * Like {@link updateJson}, blocking the thread. An asynchronous `update` is `bad-input`.
 *
 * @example
 * ```ts
 * updateJsonSync<string[]>("recent.json", (names = []) => [...names, "notes.txt"]);
 * ```
 * @see [The manual](../../docs/files.md#update-a-json-file) and [the specification](../../docs/spec/files.md).
 */
export function updateJsonSync<T = unknown>(
  path: string | URL,
  update: (current: T | undefined) => T,
  options: FileOptions & Options = {},
): UpdateResult<T> {
  return resultOf(enterSync(options, FILE_OPTIONS, () => updateRequest(asJson, path, update, options)));
}

/**
 * Like {@link updateJson}, for a UTF-8 text file. `update` gets the text, or undefined if there is no file.
 *
 * @throws {@link HoldfastError}
 * - `bad-input` if the file is not UTF-8, `update` returns no string, or an argument is wrong.
 * - `too-large`, `not-a-file`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 *
 * What `update` throws passes through, and nothing is written.
 * @example
 * ```ts
 * await updateText(".gitignore", (text = "") => `${text}.holdfast*\n`);
 * ```
 * @see [The manual](../../docs/files.md#update-a-text-file) and [the specification](../../docs/spec/files.md).
 */
export async function updateText(
  path: string | URL,
  update: (current: string | undefined) => string | Promise<string>,
  options: FileOptions & AsyncOptions = {},
): Promise<UpdateResult<string>> {
  return resultOf(await enter(options, FILE_OPTIONS, () => updateRequest(asText, path, update, options)));
}

/**
 * Like {@link updateText}, blocking the thread. An asynchronous `update` is `bad-input`.
 *
 * @example
 * ```ts
 * updateTextSync("hosts.txt", (text = "") => text.replaceAll("old.example", "new.example"));
 * ```
 * @see [The manual](../../docs/files.md#update-a-text-file) and [the specification](../../docs/spec/files.md).
 */
export function updateTextSync(
  path: string | URL,
  update: (current: string | undefined) => string,
  options: FileOptions & Options = {},
): UpdateResult<string> {
  return resultOf(enterSync(options, FILE_OPTIONS, () => updateRequest(asText, path, update, options)));
}

/**
 * Runs `body` while holding the lock of `path`, which need not exist. Calls inside may lock the same path again.
 *
 * @throws {@link HoldfastError}
 * - `busy` if the lock is still held at the deadline.
 * - `too-large` if the journal that a dead process left beside the file is past its limit.
 * - `unconfirmed` if it fails while it puts back what a dead process had moved aside.
 * - `bad-input`, `not-a-file`, `untrusted`, `aborted`, `unsupported` or `io`.
 *
 * What `body` throws passes through.
 * @example
 * ```ts
 * await withLock("build", () => writeAtomic("build/stamp", "done\n"));
 * ```
 * @see [The manual](../../docs/files.md#hold-a-lock) and [the specification](../../docs/spec/files.md).
 */
export function withLock<T>(path: string | URL, body: () => T | Promise<T>, options: AsyncOptions = {}): Promise<T> {
  return enter(options, {}, () => sectionRequest(path, body));
}

/**
 * Like {@link withLock}, blocking the thread. An asynchronous `body` is `bad-input`.
 *
 * @example
 * ```ts
 * withLockSync("build", () => writeAtomicSync("build/stamp", "done\n"));
 * ```
 * @see [The manual](../../docs/files.md#hold-a-lock) and [the specification](../../docs/spec/files.md).
 */
export function withLockSync<T>(path: string | URL, body: () => T, options: Options = {}): T {
  return enterSync(options, {}, () => sectionRequest(path, body));
}

function handleOf(fd: number): Lock {
  let held = true;
  const release = (): void => {
    // The number may be another file's by the time of a second call.
    if (held) driveSync(sys.close(fd));
    held = false;
  };
  return { release, [Symbol.dispose]: release, [Symbol.asyncDispose]: async () => release() };
}

/**
 * Takes the lock of `path`, for code that cannot be put into the callback of {@link withLock}. Until it is released,
 * every other call that needs this lock waits, also in this process.
 *
 * @throws {@link HoldfastError}
 * - `busy` if the lock is still held at the deadline.
 * - `too-large` if the journal that a dead process left beside the file is past its limit.
 * - `unconfirmed` if it fails while it puts back what a dead process had moved aside.
 * - `bad-input`, `not-a-file`, `untrusted`, `aborted`, `unsupported` or `io`.
 * @example
 * ```ts
 * const held = await lock("server");
 * process.once("SIGTERM", () => held.release());
 * ```
 * @see [The manual](../../docs/files.md#hold-a-lock) and [the specification](../../docs/spec/files.md).
 */
export async function lock(path: string | URL, options: AsyncOptions = {}): Promise<Lock> {
  return handleOf(await enter(options, {}, () => lockRequest(path)));
}

/**
 * Like {@link lock}, blocking the thread.
 *
 * @example
 * ```ts
 * using held = lockSync("server", { timeoutMs: 0 });
 * ```
 * @see [The manual](../../docs/files.md#hold-a-lock) and [the specification](../../docs/spec/files.md).
 */
export function lockSync(path: string | URL, options: Options = {}): Lock {
  return handleOf(enterSync(options, {}, () => lockRequest(path)));
}

/**
 * Whether anyone holds the lock of `path` at this moment. It creates nothing and never waits.
 *
 * @throws {@link HoldfastError}
 * - `busy` only if so many calls of the process wait that no descriptor is left.
 * - `bad-input`, `not-a-file`, `untrusted`, `aborted`, `unsupported` or `io`.
 * @example
 * ```ts
 * console.log((await isLocked("server")) ? "running" : "stopped");
 * ```
 * @see [The manual](../../docs/files.md#hold-a-lock) and [the specification](../../docs/spec/files.md).
 */
export function isLocked(path: string | URL, options: AsyncOptions = {}): Promise<boolean> {
  return enter(options, {}, () => isLockedRequest(path));
}

/**
 * Like {@link isLocked}, blocking the thread.
 *
 * @throws {@link HoldfastError}
 * - `bad-input`, `not-a-file`, `untrusted`, `unsupported` or `io`.
 * @example
 * ```ts
 * if (isLockedSync("server")) console.log("running");
 * ```
 * @see [The manual](../../docs/files.md#hold-a-lock) and [the specification](../../docs/spec/files.md).
 */
export function isLockedSync(path: string | URL, options: Options = {}): boolean {
  return enterSync(options, {}, () => isLockedRequest(path));
}
