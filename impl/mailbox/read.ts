import type { Op } from "../../spec/syscalls.js";
import { polling } from "../files/polling.js";
import { recover } from "./claim.js";
import { underLock, type Held } from "./held.js";
import type { Box } from "./layout.js";
import { NO_NOTE, readNote, type ReadResult } from "./note.js";

/** A claim that cannot be put back comes before the note that is in its way. */
function* readOldest(held: Held): Op<ReadResult> {
  return yield* readNote((yield* recover(held)) ? held.claim : held.live);
}

/** The oldest pending note. MAILBOX-11: it waits up to `waitMs` for one, with the lock free between its looks. */
export function read(box: Box, waitMs = 0): Op<ReadResult> {
  return polling(
    waitMs,
    () => underLock(box, NO_NOTE, readOldest),
    ({ note }) => note !== null,
  );
}

/** The original's read, which halts at a claim that cannot be put back. */
export function readUnlessClaimed(box: Box): Op<ReadResult | "claimed"> {
  return underLock(box, NO_NOTE, function* (held: Held): Op<ReadResult | "claimed"> {
    return (yield* recover(held)) ? "claimed" : yield* readNote(held.live);
  });
}
