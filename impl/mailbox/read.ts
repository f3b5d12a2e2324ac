import type { Op } from "../../spec/syscalls.js";
import { polling } from "../files/polling.js";
import * as sys from "../io/sys.js";
import { recover } from "./claim.js";
import { underLock, type Held } from "./held.js";
import { escapedBox, type Box } from "./layout.js";
import { NO_NOTE, readNote, type ReadResult } from "./note.js";

/** A claim that cannot be put back comes before the note that is in its way. */
function* readOldest(held: Held): Op<ReadResult> {
  return yield* readNote((yield* recover(held)) ? held.claim : held.live);
}

/** Without the lock this can miss a note that is between two names, so it only decides whether to look now. */
function* mayBePending(plain: Box): Op<boolean> {
  for (const { live, claim } of [plain, escapedBox(plain.folder, plain.id)]) {
    for (const path of [live, claim]) {
      // The last two say that this filesystem allows no such name.
      if (typeof (yield* sys.lstat(path, "ENOENT", "EINVAL", "ENAMETOOLONG")) !== "string") return true;
    }
  }
  return false;
}

/** The oldest pending note. MAILBOX-11: it waits up to `waitMs` for one, with the lock free between its looks. */
export function read(box: Box, waitMs = 0): Op<ReadResult> {
  let looks = 0;
  function* look(isLast: boolean): Op<ReadResult> {
    // Idle waiters would otherwise crowd the lock that posts need, and without the addon each lock starts a program.
    if (looks++ > 0 && !isLast && !(yield* mayBePending(box))) return NO_NOTE;
    return yield* underLock(box, NO_NOTE, readOldest);
  }
  return polling(waitMs, look, ({ note }) => note !== null);
}

/** The original's read, which halts at a claim that cannot be put back. */
export function readUnlessClaimed(box: Box): Op<ReadResult | "claimed"> {
  return underLock(box, NO_NOTE, function* (held: Held): Op<ReadResult | "claimed"> {
    return (yield* recover(held)) ? "claimed" : yield* readNote(held.live);
  });
}
