/** One note's file. */
import { NOTE_LIMIT_BYTES } from "../../spec/mailbox/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { sha256 } from "../files/names.js";
import { readFile, requireFile } from "../files/read.js";
import { quickStart } from "../io/platform/quick-start.js";
import * as sys from "../io/sys.js";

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
  return { note: Buffer.from(bytes).toString(), sha: quickStart.sha256?.(bytes) ?? sha256(bytes) };
}
