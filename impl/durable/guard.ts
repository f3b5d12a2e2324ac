/**
 * The guarded replace (FILES-6): optimistic concurrency control towards editors, who save without our lock.
 *
 * The new content is exchanged with the live file, and what comes out is compared with what we had read. If it
 * differs, it is somebody's save and goes back. The staged name alone tells how far a replace has got, since it holds
 * the new content before the exchange and the displaced one after it. So one function, `settle`, ends a replace for
 * its own writer and for one that died. `replace.ts` and `journal.ts` differ only in where they record the digests.
 *
 * Our own plain writes need none of this, since `write-atomic.ts` keeps them out of the way.
 */
import type { Op } from "../../spec/syscalls.js";
import { dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { digestAt, digestAtRest, isContent } from "./digest.js";
import { syncFolder } from "./folders.js";
import { keepAsConflict } from "./leftovers.js";
import { overtakeWriters } from "./staging.js";
import { moveUnlessTaken } from "./write.js";

/** How an editor's save was watched for. `reread` leaves a window between the last read and the rename. */
export type Guard = "exchange" | "reread";

/** The digests of the file before and after a replace. Null stands for no file. */
export interface Digests {
  readonly base: string | null;
  readonly next: string | null;
}

/**
 * - `committed`: the new content took the place of the one that was read.
 * - `undone`: it never did, or an editor's save that it displaced is live again.
 * - `overtaken`: it displaced a save, which is now a conflict file, since a later save had landed on ours.
 * - `forked`: the same, but saves kept landing, so that the conflict file may be later than the live one.
 */
export type Outcome = "committed" | "undone" | "overtaken" | "forked";

/** `displaced` means that a save is waiting to go back. */
type Progress = "committed" | "undone" | "overtaken" | "displaced";

function* progressGiven(path: string, held: string | null, { base, next }: Digests): Op<Progress> {
  if (held === null || isContent(held, base)) return "committed";
  if (isContent(held, next)) return "undone";
  return isContent(yield* digestAt(path), next) ? "displaced" : "overtaken";
}

/** How far a replace has got, found without a write. */
export function* progressOf(path: string, staged: string, digests: Digests): Op<Progress> {
  return yield* progressGiven(path, yield* digestAt(staged), digests);
}

/** How often we give a later save its place back, while saves keep landing. */
const RETURN_LIMIT = 3;

/** `save` is the digest of what `staged` holds. */
function* putBack(path: string, staged: string, save: string | null, next: string | null): Op<Outcome> {
  if (next === null) return (yield* moveUnlessTaken(staged, path)) === "moved" ? "undone" : "overtaken";
  // EINVAL: we are recovering for a process that could exchange, and cannot. ENOENT: the file has just been removed.
  if (yield* sys.exchange(staged, path, "EINVAL", "ENOENT")) return "overtaken";
  const out = yield* digestAtRest(staged);
  if (!out.isOpen && isContent(out.digest, next)) return "undone";
  // A save has landed since we looked, and we have just displaced that one. The newest must be live.
  for (let [live, later, round] = [save, out.digest, 0]; round < RETURN_LIMIT; round++) {
    if (yield* sys.exchange(staged, path, "ENOENT")) break;
    const back = yield* digestAt(staged);
    if (back === live) return "overtaken";
    [live, later] = [later, back];
  }
  return "forked";
}

/** Our own content can be open too: it was live for a moment, if its writer died while putting a save back. */
const WHILE_OPEN = {
  committed: "overtaken",
  undone: "forked",
  overtaken: "overtaken",
  displaced: "displaced",
} as const;

/**
 * FILES-6, POLICY-2: puts a displaced save back, or keeps it as a conflict, whose name starts with `prefix`. Whatever
 * `staged` holds afterwards is ours to remove.
 */
export function* settle(path: string, staged: string, digests: Digests, prefix: string): Op<Outcome> {
  const held = yield* digestAtRest(staged);
  let found = yield* progressGiven(path, held.digest, digests);
  if (found === "displaced") {
    // FILES-11: a write that found no lock file, as after a power cut, has not waited for us, and must not be displaced.
    yield* overtakeWriters(path);
    found = yield* progressGiven(path, held.digest, digests);
  }
  // What a program still writes through its descriptor would vanish with the file that we drop, so that is kept.
  const progress = held.isOpen ? WHILE_OPEN[found] : found;
  const outcome = progress === "displaced" ? yield* putBack(path, staged, held.digest, digests.next) : progress;
  // Otherwise a power cut could keep the conflict and take back the later save, the only reason for it.
  if (outcome === "overtaken") yield* syncFolder(dirname(path));
  if (outcome === "overtaken" || outcome === "forked") yield* keepAsConflict(staged, prefix);
  return outcome;
}

/**
 * Whether `path` still holds `base`. If so, no write of ours can change that while the caller's staged file or intent
 * is there (FILES-11).
 */
export function* isUnchanged(path: string, base: string | null): Op<boolean> {
  yield* overtakeWriters(path);
  return isContent((yield* digestAtRest(path)).digest, base);
}

function* readThenRename(staged: string, path: string, base: string | null): Op<boolean> {
  if (!(yield* isUnchanged(path, base))) return false;
  yield* sys.renameOnce(staged, path);
  return true;
}

/** The weaker guard, for where there is no exchange. Returns false, leaving `staged`, if the file has changed. */
export function renameIfUnchanged(staged: string, path: string, base: string | null): Op<boolean> {
  // Whoever has the file open on Windows may be saving it, so each try of the rename gets a fresh read.
  return sys.retryingWhileOpen(() => readThenRename(staged, path, base));
}

/** Like {@link publish}, but only by an exchange. Returns false if that is not to be had, or there is no file. */
export function* publishByExchange(staged: string, path: string, base: string | null): Op<boolean> {
  if (base === null || !(yield* sys.can("exchange"))) return false;
  return !(yield* isUnchanged(path, base)) || (yield* sys.exchange(staged, path, "ENOENT", "EINVAL")) !== "EINVAL";
}

/** Like {@link publish}, where {@link publishByExchange} has declined. */
export function* publishByRename(staged: string, path: string, base: string | null): Op<Guard> {
  if (base === null && (yield* sys.renameNoReplace(staged, path, "EEXIST", "EINVAL")) !== "EINVAL") return "exchange";
  yield* renameIfUnchanged(staged, path, base);
  return "reread";
}

/**
 * The commit point, unless {@link settle} undoes it. If the file is seen to have changed, nothing moves (FILES-6,
 * POLICY-2). It is one exchange or rename, so the file is never torn or absent (FILES-1, POLICY-1).
 */
export function* publish(staged: string, path: string, base: string | null): Op<Guard> {
  return (yield* publishByExchange(staged, path, base)) ? "exchange" : yield* publishByRename(staged, path, base);
}
