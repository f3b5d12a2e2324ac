/** Setting and clearing a mark. */
import type { Op } from "../../spec/syscalls.js";
import { inside } from "../durable/names.js";
import { discardingOnError, stageAt } from "../durable/write.js";
import * as sys from "../sys/calls.js";
import { afterCommit, type HoldfastError } from "../sys/errors.js";
import { storeBlob, syncLooseFile } from "./blobs.js";
import type { Lock } from "./journal.js";
import { refPath, type Place } from "./layout.js";
import { encodeMark, type Mark } from "./mark.js";
import { ABSENT, look, type Found, type ShowResult } from "./read.js";
import { requireNoTwin } from "./repository.js";
import { ATTEMPTS, syncChange, transact, withMarksLocked } from "./transaction.js";

export interface SetResult {
  readonly state: "held";
  readonly mark: Mark;
}

/** `state` and `mark` are what the clear found. If it is `held` and not `cleared`, the mark is another call's. */
export type ClearResult = { readonly cleared: boolean } & ShowResult;

/**
 * Git will neither update nor delete a ref that it cannot parse, and unlinking the file could uncover an older,
 * packed mark. So it is pointed at the empty blob: still corrupt, but now git can change it.
 */
function* mendRef(place: Place): Op<string> {
  const oid = yield* storeBlob(place.repo, new Uint8Array(), true);
  const staged = inside(place.repo, ".holdfast.hold.mend");
  yield* stageAt(staged, Buffer.from(`${oid}\n`));
  yield* discardingOnError(staged, sys.rename(staged, refPath(place)));
  return oid;
}

function* point(lock: Lock, place: Place, bytes: Uint8Array, found: Found | null): Op<void> {
  for (let attempt = 1; ; attempt++) {
    // Git refuses a blob that is damaged, or that was pruned a moment ago. The next attempt writes it anew.
    const to = yield* storeBlob(place.repo, bytes, attempt > 1 || found?.shown.state === "corrupt");
    const change = { ref: place.ref, to };
    if (to === found?.oid) {
      // The ref is right already, but its writer may not have synced it.
      yield* syncLooseFile(refPath(place));
      return yield* syncChange(place.repo, change);
    }
    const refusal = yield* transact(lock, change);
    if (refusal === null) return;
    if (attempt === ATTEMPTS) throw refusal;
  }
}

/** The mark is checked and copied at the call. */
export function set(place: Place, given: Mark): Op<SetResult> {
  const bytes = encodeMark(given);
  const mark = { tool_use_id: given.tool_use_id, tool: given.tool, reason: given.reason };
  return withMarksLocked(place.repo, function* (lock) {
    yield* requireNoTwin(place);
    const seen = yield* look(place);
    const [found, former] = seen?.ref === place.ref ? [seen, seen.hides] : [null, seen];
    if (found?.oid === null) yield* mendRef(place);
    const pointing = point(lock, place, bytes, found);
    // If the damage is to this very blob, writing it is the commit point.
    yield* found?.shown.state === "corrupt" ? afterCommit(pointing) : pointing;
    // HOLD-12: only now, so that the agent is never without a mark. Left there, it would outlast litany's clear.
    if (former) yield* afterCommit(remove(lock, { repo: place.repo, ref: former.ref }, former, () => true));
    return { state: "held", mark };
  });
}

/** Deletes the ref if it is still as it was found. Returns null, or the reason why git changed nothing. */
function* erase(lock: Lock, { ref, oid, hides }: Found): Op<HoldfastError<"git-failed"> | null> {
  // HOLD-12: the hidden mark goes first, or a crash between the two would bring it back.
  const refusal = hides ? yield* erase(lock, hides) : null;
  return refusal ?? (yield* transact(lock, { ref, to: null }, oid ?? (yield* mendRef({ repo: lock.repo, ref }))));
}

/** HOLD-4: removes the mark while it is one that `isExpected`. Git compares, so a rival needs no lock of ours. */
function* remove(
  lock: Lock,
  place: Place,
  first: Found | null,
  isExpected: (found: Found) => boolean,
): Op<ClearResult> {
  for (let attempt = 1, found = first; ; attempt++) {
    if (found === null || !isExpected(found)) return { cleared: false, ...(found?.shown ?? ABSENT) };
    const refusal = yield* erase(lock, found);
    if (refusal === null) return { cleared: true, ...found.shown };
    if (attempt === ATTEMPTS) throw refusal;
    found = yield* look(place);
  }
}

export function clear(place: Place, call: string): Op<ClearResult> {
  return withMarksLocked(place.repo, function* (lock) {
    const isExpected = ({ shown }: Found): boolean => shown.state === "corrupt" || shown.mark.tool_use_id === call;
    return yield* remove(lock, place, yield* look(place), isExpected);
  });
}

/** Removes the very mark that was `seen`, and says whether it was still there. */
export function release(place: Place, seen: Found): Op<boolean> {
  return withMarksLocked(place.repo, function* (lock) {
    // Git compares only the ref that it deletes, and a newer mark may have come to stand in front of a former one.
    const found = seen.ref === place.ref ? seen : yield* look(place);
    return (yield* remove(lock, place, found, ({ oid }) => oid === seen.oid)).cleared;
  });
}
