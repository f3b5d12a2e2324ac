import { NOTE_LIMIT_BYTES } from "../../spec/mailbox.js";
import type { Op } from "../../spec/syscalls.js";
import { sha256 } from "../files/names.js";
import { readFile } from "../files/read.js";
import { recover, statNote, underLock, type Held } from "./claim.js";
import type { Box } from "./layout.js";

export interface Note {
  /** The note as UTF-8, with U+FFFD for bytes that are not. A byte-order mark and CRLF are kept. */
  readonly note: string;
  /** The note's identity: the SHA-256 of its bytes, in lower-case hexadecimal. */
  readonly sha: string;
}

export type ReadResult = Note | { readonly note: null; readonly sha: null };

export const NO_NOTE = { note: null, sha: null } as const;

export function* readNote(path: string): Op<ReadResult> {
  const content = (yield* statNote(path)) && (yield* readFile(path, NOTE_LIMIT_BYTES));
  return content ? { note: Buffer.from(content.bytes).toString(), sha: sha256(content.bytes) } : NO_NOTE;
}

/** The oldest pending note: a claim that cannot be put back comes before the note that is in its way. */
export function read(box: Box): Op<ReadResult> {
  return underLock(box, NO_NOTE, function* (held: Held): Op<ReadResult> {
    return yield* readNote((yield* recover(held)) ? held.claim : held.live);
  });
}

/** The original's read, which halts at a claim that cannot be put back. */
export function readUnlessClaimed(box: Box): Op<ReadResult | "claimed"> {
  return underLock(box, NO_NOTE, function* (held: Held): Op<ReadResult | "claimed"> {
    return (yield* recover(held)) ? "claimed" : yield* readNote(held.live);
  });
}
