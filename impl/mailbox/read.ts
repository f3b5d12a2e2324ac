/** Says what is pending: the note of one id, or the ids that have one. */
import type { Op } from "../../spec/syscalls.js";
import { inside } from "../durable/names.js";
import { requireNoSquatter } from "../durable/own.js";
import { polling } from "../durable/steps.js";
import * as sys from "../sys/calls.js";
import { findClaim, recover } from "./claim.js";
import {
  heldBox,
  NO_NOTE,
  readNote,
  underLock,
  unlessUntrusted,
  withFolder,
  type Held,
  type ReadResult,
} from "./held.js";
import { escapedBox, idOf, plainBox, type Box } from "./layout.js";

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

export interface ListResult {
  /** The ids that have a pending note, sorted, each once. */
  readonly ids: readonly string[];
}

function* isPending(folder: string, folderFd: number, id: string, path: string): Op<boolean> {
  const stat = yield* sys.lstat(path, "ENOENT");
  if (stat === "ENOENT" || stat.kind !== "file") return false;
  yield* requireNoSquatter(path, stat);
  // Only a claim with a second name can be a consumed note that a power cut has left behind.
  const held = stat.links > 1 ? yield* heldBox(plainBox(folder, id), folderFd) : null;
  return held?.claim !== path || (yield* findClaim(held)) !== null;
}

/** Of the folder's `names`, the ids that have a pending note. The caller holds the lock. */
export function* pendingIds(folder: string, folderFd: number, names: readonly string[]): Op<Set<string>> {
  const ids = new Set<string>();
  for (const name of names) {
    const id = idOf(name);
    if (id === null) continue;
    if (yield* unlessUntrusted(isPending(folder, folderFd, id, inside(folder, name)), false)) ids.add(id);
  }
  return ids;
}

/** MAILBOX-12: under the lock, so that a note on its way between its two names is not missed. */
export function list(folder: string): Op<ListResult> {
  return withFolder(folder, { ids: [] }, function* (folderFd): Op<ListResult> {
    return { ids: [...(yield* pendingIds(folder, folderFd, yield* sys.readdir(folder)))].sort() };
  });
}
