/** An id under the lock, which all ids of a home share, and the notes that its holder may look at. */
import { dirname } from "node:path";
import { NOTE_LIMIT_BYTES } from "../../spec/mailbox/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { makeFolder, syncFolder } from "../durable/folders.js";
import { holding } from "../durable/lock.js";
import { sha256 } from "../durable/names.js";
import { inOwnFolder, isUntrusted, makeOwnFolder, openOwn, requireNoSquatter } from "../durable/own.js";
import { exists, readOpenFile, requireFile, type FileContent } from "../durable/read.js";
import { closing } from "../durable/steps.js";
import * as sys from "../sys/calls.js";
import { callError, DENIED } from "../sys/errors.js";
import { spelled, type Box } from "./layout.js";

/** An id whose lock we hold, with the names that it has in its folder. */
export interface Held extends Box {
  readonly folderFd: number;
}

/** Gives `otherwise` where `op` meets a link or a stranger's file, for work that must go on past it. */
export function* unlessUntrusted<T>(op: Op<T>, otherwise: T): Op<T> {
  try {
    return yield* op;
  } catch (error) {
    if (isUntrusted(error)) return otherwise;
    throw error;
  }
}

/** For what was done in a folder that we have just made or seen. Null says that it had gone. */
export function* requireFolder<T>(folder: string, op: Op<T | null>): Op<T> {
  const result = yield* op;
  if (result === null) throw callError("open", "ENOENT", [folder]);
  return result;
}

/**
 * Runs `body` under the lock (MAILBOX-1), in a folder that is no link (MAILBOX-14). Without the folder there is no note,
 * so that gives `otherwise` and creates nothing.
 */
export function withFolder<T>(folder: string, otherwise: T, body: (folderFd: number) => Op<T>): Op<T> {
  return inOwnFolder(folder, otherwise, function* () {
    const folderFd = yield* sys.open(folder, "folder");
    return yield* holding(folderFd, folder, body(folderFd));
  });
}

export function* heldBox(box: Box, folderFd: number): Op<Held> {
  return { ...(yield* spelled(box)), folderFd };
}

function* forId<T>(box: Box, folderFd: number, body: (held: Held) => Op<T>): Op<T> {
  return yield* body(yield* heldBox(box, folderFd));
}

/** {@link withFolder}, for one id. */
export function underLock<T>(box: Box, otherwise: T, body: (held: Held) => Op<T>): Op<T> {
  return withFolder(box.folder, otherwise, (folderFd) => forId(box, folderFd, body));
}

/** Like {@link underLock}, making the folder if need be. */
export function* underNewLock<T extends object>(box: Box, body: (held: Held) => Op<T>): Op<T> {
  const { folder } = box;
  // One that is there keeps its mode, since it may be shared on purpose.
  if (!(yield* exists(folder))) {
    yield* makeFolder(dirname(folder));
    yield* makeOwnFolder(folder);
  }
  // Also if it was there: whoever made it may have been killed before this sync.
  yield* syncFolder(dirname(folder), ...DENIED);
  return yield* requireFolder(folder, underLock<T | null>(box, null, body));
}

export interface Note {
  /** The note as UTF-8, with U+FFFD for bytes that are not. A byte-order mark and CRLF are kept. */
  readonly note: string;
  /** The note's identity: the SHA-256 of its bytes, in lower-case hexadecimal. */
  readonly sha: string;
}

export type ReadResult = Note | { readonly note: null; readonly sha: null };

export const NO_NOTE = { note: null, sha: null } as const;

export function* statNote(path: string): Op<Stat | null> {
  const stat = yield* sys.lstat(path, "ENOENT");
  if (stat === "ENOENT") return null;
  requireFile(path, stat);
  yield* requireNoSquatter(path, stat);
  return stat;
}

/** MAILBOX-14: the open file is judged, since its name may have changed hands since we looked. */
export function* readOpenNote(fd: number, path: string): Op<FileContent> {
  const content = yield* readOpenFile(fd, path, NOTE_LIMIT_BYTES);
  yield* requireNoSquatter(path, content.stat);
  return content;
}

export function* readNote(path: string): Op<ReadResult> {
  const fd = (yield* statNote(path)) ? yield* openOwn(path, "read", 0, "ENOENT") : "ENOENT";
  if (fd === "ENOENT") return NO_NOTE;
  const { bytes } = yield* closing(fd, path, readOpenNote(fd, path));
  return { note: Buffer.from(bytes).toString(), sha: sha256(bytes) };
}
