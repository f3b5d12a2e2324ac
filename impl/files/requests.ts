/** Turns the arguments of each public function into a request for the entry layer, which both drivers run. */
import type { Op } from "../../spec/syscalls.js";
import type { Attributes } from "../durable/attributes.js";
import { acquire, isLocked, lockedTarget } from "../durable/lock.js";
import { absolute } from "../durable/names.js";
import { resolveTarget } from "../durable/own.js";
import { recoverAll } from "../durable/recovery.js";
import { writeAtomic, type Chunks } from "../durable/write-atomic.js";
import { isThenable } from "../runtime/callbacks.js";
import { requireType, type OptionTypes } from "../runtime/entry.js";
import type { Request } from "../runtime/request.js";
import * as sys from "../sys/calls.js";
import { badInput, shown } from "../sys/errors.js";
import type { Format } from "./formats.js";
import { Members, type Item, type Update } from "./members.js";
import { bytesIn } from "./stream.js";
import { updateGroup, type Settled, type UpdateResult } from "./update.js";

/** The mode and owner of the written file. By default an existing file keeps its own. */
export interface FileOptions {
  /** Permission bits. They are set exactly: the umask does not apply, so `0o666` lets everyone write. */
  readonly mode?: number | undefined;
  readonly chown?: { readonly uid: number; readonly gid: number } | undefined;
}

export interface WriteOptions extends FileOptions {
  /** How a string becomes bytes. The default is UTF-8. */
  readonly encoding?: BufferEncoding | undefined;
}

export const FILE_OPTIONS: OptionTypes = { mode: "number" };
export const WRITE_OPTIONS: OptionTypes = { ...FILE_OPTIONS, encoding: "string" };

const isWithin = (value: number, limit: number): boolean => Number.isInteger(value) && value >= 0 && value <= limit;

function attributesOf({ mode, chown }: FileOptions): Attributes {
  if (mode !== undefined && !isWithin(mode, 0o177777))
    throw badInput(`mode must be a number such as 0o644, not ${mode}`);
  // `chown: false` is how write-file-atomic says "no other owner", and has always been accepted.
  const hasOwner = chown !== undefined && chown !== null && (chown as unknown) !== false;
  if (hasOwner && !(isWithin(chown.uid, 2 ** 32 - 2) && isWithin(chown.gid, 2 ** 32 - 2))) {
    throw badInput("chown must have a numeric uid and gid");
  }
  return {
    ...(mode !== undefined && { mode: mode & 0o7777, insistOnMode: true }),
    ...(hasOwner && { uid: chown.uid, gid: chown.gid, insistOnOwner: true }),
  };
}

export function encodingOf({ encoding = "utf8" }: WriteOptions): BufferEncoding {
  if (!Buffer.isEncoding(encoding)) throw badInput(`unknown encoding ${shown(encoding)}`);
  return encoding;
}

export function bytesOf(data: unknown, options: WriteOptions): Uint8Array {
  if (ArrayBuffer.isView(data)) return bytesIn(data);
  if (typeof data === "string") return Buffer.from(data, encodingOf(options));
  const given = isThenable(data) ? "a promise: is an await missing?" : shown(data);
  throw badInput(`data must be text, bytes or, without Sync, a stream, not ${given}`);
}

export function writeRequest(path: string | URL, data: Uint8Array | Chunks, options: FileOptions): Request<void> {
  const file = absolute(path);
  const awaits = typeof data === "function" ? "stream" : undefined;
  return { file, lockFree: true, awaits, op: writeAtomic(file, data, attributesOf(options)) };
}

type Updated = Settled<UpdateResult<unknown>>;

function* lead(file: string, format: Format, overrides: Attributes, members: Members): Op<Updated> {
  const [own, ...others] = yield* updateGroup(file, {
    format,
    overrides,
    member: (index, size) => members.at(index, size),
  });
  for (const [index, settled] of others.entries()) members.followers[index]?.resolve(settled);
  return own as Updated;
}

export function updateRequest(
  format: Format,
  path: string | URL,
  update: Update,
  options: FileOptions,
): Request<Updated> {
  requireType("the second argument", update, "function");
  const [file, overrides] = [absolute(path), attributesOf(options)];
  const item: Item = { update };
  return {
    file,
    callback: update,
    batch: { kind: `${format.name} ${JSON.stringify(overrides)}`, item },
    op: (take) => lead(file, format, overrides, new Members(item, take)),
  };
}

/** Whatever an update threw reaches its caller unchanged. */
export function resultOf<T>(settled: Updated): UpdateResult<T> {
  if ("error" in settled) throw settled.error;
  return settled.result as UpdateResult<T>;
}

function* recoverThenRun<T>(path: string, body: () => T | Promise<T>): Op<T> {
  yield* recoverAll(path);
  return yield* sys.section(body);
}

export function sectionRequest<T>(path: string | URL, body: () => T | Promise<T>): Request<T> {
  requireType("the second argument", body, "function");
  const file = absolute(path);
  const op = lockedTarget(file, (target) => recoverThenRun(target.path, body));
  return { file, awaits: "section", callback: body, op };
}

/** Returns the descriptor whose closing releases the lock. */
function* acquireRecovered(path: string): Op<number> {
  for (let target = yield* resolveTarget(path); ;) {
    const [locked, fd] = [target.path, yield* acquire(target)];
    try {
      // The file may have become a link while we waited.
      target = yield* resolveTarget(path);
      if (target.path === locked) return (yield* recoverAll(locked), fd);
    } catch (error) {
      yield* sys.close(fd);
      throw error;
    }
    yield* sys.close(fd);
  }
}

export function lockRequest(path: string | URL): Request<number> {
  const file = absolute(path);
  return { file, awaits: "section", op: acquireRecovered(file) };
}

function* isTargetLocked(path: string): Op<boolean> {
  return yield* isLocked((yield* resolveTarget(path)).path);
}

export function isLockedRequest(path: string | URL): Request<boolean> {
  const file = absolute(path);
  return { op: () => isTargetLocked(file) };
}
