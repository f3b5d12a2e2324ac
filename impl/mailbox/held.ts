/** An id under the lock, which all ids of a home share, and the notes that its holder may look at. */
import { NOTE_LIMIT_BYTES } from "../../spec/mailbox/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { makeFolder } from "../durable/folders.js";
import { holding } from "../durable/lock.js";
import { sha256 } from "../durable/names.js";
import { readFile, requireFile } from "../durable/read.js";
import * as sys from "../sys/calls.js";
import { spelled, type Box } from "./layout.js";

/** An id whose lock we hold, with the names that it has in its folder. */
export interface Held extends Box {
  readonly folderFd: number;
}

/** Runs `body` under the lock. Without the folder there is no note, so that gives `otherwise` and creates nothing. */
export function* withFolder<T>(folder: string, otherwise: T, body: (folderFd: number) => Op<T>): Op<T> {
  const folderFd = yield* sys.open(folder, "folder", "ENOENT");
  return folderFd === "ENOENT" ? otherwise : yield* holding(folderFd, folder, body(folderFd));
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
export function* underNewLock<T>(box: Box, body: (held: Held) => Op<T>): Op<T> {
  yield* makeFolder(box.folder);
  const folderFd = yield* sys.open(box.folder, "folder");
  return yield* holding(folderFd, box.folder, forId(box, folderFd, body));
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
  return stat;
}

export function* readNote(path: string): Op<ReadResult> {
  const content = (yield* statNote(path)) && (yield* readFile(path, NOTE_LIMIT_BYTES));
  if (!content) return NO_NOTE;
  const { bytes } = content;
  return { note: Buffer.from(bytes).toString(), sha: sha256(bytes) };
}
