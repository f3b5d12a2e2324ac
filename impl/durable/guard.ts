/**
 * The guarded replace (FILES-6): optimistic concurrency control towards editors, who save without our lock.
 *
 * The new content is exchanged with the live file, and what comes out is compared with what we had read. If it
 * differs, it is somebody's save and goes back. The staged name alone tells how far a replace has got, since it holds
 * the new content before the exchange and the displaced one after it. So one function, `settle`, ends a replace for
 * its own writer and for one that died. `replace.ts` and `journal.ts` differ only in where they record the digests.
 */
import type { Op } from "../../spec/syscalls.js";
import { dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { digestAt, isContent } from "./digest.js";
import { syncFolder } from "./folders.js";
import { keepAsConflict } from "./leftovers.js";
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
 * - `forked`: the same, but the displaced save is live again and the later one is the conflict file.
 */
export type Outcome = "committed" | "undone" | "overtaken" | "forked";

/** How far a replace has got, found without a write. `displaced` means that a save is waiting to go back. */
export function* progressOf(
  path: string,
  staged: string,
  { base, next }: Digests,
): Op<"committed" | "undone" | "overtaken" | "displaced"> {
  const held = yield* digestAt(staged);
  if (held === null || isContent(held, base)) return "committed";
  if (isContent(held, next)) return "undone";
  return isContent(yield* digestAt(path), next) ? "displaced" : "overtaken";
}

function* putBack(path: string, staged: string, next: string | null): Op<Outcome> {
  if (next === null) return (yield* moveUnlessTaken(staged, path)) === "moved" ? "undone" : "overtaken";
  // EINVAL: we are recovering for a process that could exchange, and cannot. ENOENT: the file has just been removed.
  if (yield* sys.exchange(staged, path, "EINVAL", "ENOENT")) return "overtaken";
  // A save may have landed since we looked, in which case we have just displaced that one.
  return isContent(yield* digestAt(staged), next) ? "undone" : "forked";
}

/** Puts a displaced save back, or keeps it as a conflict. Whatever `staged` holds afterwards is ours to remove. */
export function* settle(path: string, staged: string, digests: Digests): Op<Outcome> {
  const progress = yield* progressOf(path, staged, digests);
  const outcome = progress === "displaced" ? yield* putBack(path, staged, digests.next) : progress;
  // Otherwise a power cut could keep the conflict and take back the later save, the only reason for it.
  if (outcome === "overtaken") yield* syncFolder(dirname(path));
  if (outcome === "overtaken" || outcome === "forked") yield* keepAsConflict(staged, path);
  return outcome;
}

function* readThenRename(staged: string, path: string, base: string | null): Op<boolean> {
  if (!isContent(yield* digestAt(path), base)) return false;
  yield* sys.renameOnce(staged, path);
  return true;
}

/** The weaker guard, for where there is no exchange. Returns false, leaving `staged`, if the file has changed. */
export function renameIfUnchanged(staged: string, path: string, base: string | null): Op<boolean> {
  // Whoever has the file open on Windows may be saving it, so each try of the rename gets a fresh read.
  return sys.retryingWhileOpen(() => readThenRename(staged, path, base));
}

/** The commit point, unless {@link settle} undoes it. If the file has come or gone meanwhile, nothing moves. */
export function* publish(staged: string, path: string, base: string | null): Op<Guard> {
  const refusal =
    base === null
      ? yield* sys.renameNoReplace(staged, path, "EEXIST", "EINVAL")
      : yield* sys.exchange(staged, path, "ENOENT", "EINVAL");
  if (refusal !== "EINVAL") return "exchange";
  yield* renameIfUnchanged(staged, path, base);
  return "reread";
}
