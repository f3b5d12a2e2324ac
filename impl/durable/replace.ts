/**
 * The guarded replace of a file alone. The caller holds its lock, has recovered it, and syncs its folder afterwards.
 *
 * Beside the file, `new` is being written, and `swap` is complete and may have been exchanged. `intent` is a symbolic
 * link whose text holds the digests. It is durable before `swap` is made, and it goes in one step with what `swap` holds.
 * So a power cut never leaves `swap` with the wrong intent, or with none.
 */
import { INTENT } from "../../spec/files/schemas.js";
import type { Op } from "../../spec/syscalls.js";
import { dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { afterCommit, bestEffort, commitUndone, DENIED } from "../sys/errors.js";
import type { Attributes } from "./attributes.js";
import { syncFolder } from "./folders.js";
import {
  isUnchanged,
  progressOf,
  publish,
  renameIfUnchanged,
  settle,
  type Digests,
  type Guard,
  type Outcome,
} from "./guard.js";
import { keepAsConflict } from "./leftovers.js";
import { beside, sha256 } from "./names.js";
import { statOwn, statVersion } from "./own.js";
import type { FileContent } from "./read.js";
import { discardingOnError, likenessOf, moveUnlessTaken, stageAt } from "./write.js";

export const INTENT_SUFFIXES: readonly string[] = ["intent", "swap", "new"];

export interface Replaced {
  readonly outcome: Outcome;
  readonly guard: Guard;
}

/** Short enough that ext4 keeps the link's text inside its inode. */
const DIGITS = 26;
const NO_FILE = "0".repeat(DIGITS);

/** Null if `link` holds no intent. */
function* readIntent(link: string): Op<Digests | null> {
  const [, base, next] = (yield* sys.readlink(link, "ENOENT", "EINVAL")).match(INTENT.pattern) ?? [];
  return base === undefined || next === undefined ? null : { base, next: next === NO_FILE ? null : next };
}

/** Returns false where there is no exchange, or no symbolic link. */
function* recordIntent(path: string, base: string, next = NO_FILE): Op<boolean> {
  if (!(yield* sys.can("exchange"))) return false;
  const text = `1-${base.slice(0, DIGITS)}-${next.slice(0, DIGITS)}`;
  return !(yield* sys.symlink(text, beside(path, "intent"), ...DENIED, "ENOTSUP"));
}

/** Removes the intent, and in the same step whatever `swap` holds. */
function* dropIntent(path: string): Op<void> {
  const swap = beside(path, "swap");
  yield* sys.rename(beside(path, "intent"), swap);
  yield* sys.unlink(swap);
}

function* settleAndDrop(path: string, digests: Digests): Op<Outcome> {
  const outcome = yield* settle(path, beside(path, "swap"), digests, beside(path, ""));
  yield* dropIntent(path);
  return outcome;
}

function* conclude(path: string, digests: Digests): Op<Outcome> {
  const outcome = yield* afterCommit(settleAndDrop(path, digests));
  if (outcome === "undone") commitUndone();
  return outcome;
}

/** Runs the steps up to the commit point. If one fails, `swap` holds nobody's save. */
function* droppingIntentOnError<T>(path: string, steps: Op<T>): Op<T> {
  try {
    return yield* steps;
  } catch (error) {
    yield* bestEffort(dropIntent(path));
    throw error;
  }
}

function* swapIn(staged: string, path: string, base: string): Op<Guard> {
  // FILES-6: otherwise a power cut could keep `swap` without the intent. After the file's own sync this costs little.
  yield* syncFolder(dirname(path));
  yield* sys.rename(staged, beside(path, "swap"));
  return yield* publish(beside(path, "swap"), path, base);
}

/** The guard that this system offers, for a result whose operation had no need of it. */
export function* bestGuard(): Op<Guard> {
  return (yield* sys.can("exchange")) ? "exchange" : "reread";
}

function* reread(staged: string, path: string, base: string | null): Op<Replaced> {
  if (yield* renameIfUnchanged(staged, path, base)) return { outcome: "committed", guard: "reread" };
  yield* sys.unlink(staged);
  return { outcome: "undone", guard: "reread" };
}

function* create(staged: string, path: string): Op<Replaced> {
  const moved = yield* moveUnlessTaken(staged, path);
  if (moved === "unsupported") return yield* reread(staged, path, null);
  if (moved === "taken") yield* sys.unlink(staged);
  return { outcome: moved === "moved" ? "committed" : "undone", guard: yield* bestGuard() };
}

/**
 * Replaces `path` with `next` if it still holds `base`, or is still absent for null. The file keeps its mode, owner
 * and ACL unless `overrides` says otherwise.
 */
export function* replaceUnlessChanged(
  path: string,
  base: FileContent | null,
  next: Uint8Array,
  overrides: Attributes = {},
): Op<Replaced> {
  const staged = beside(path, "new");
  const staging = stageAt(staged, next, yield* likenessOf(path, overrides));
  const digests = base && { base: sha256(base.bytes), next: sha256(next) };
  try {
    if (digests && (yield* recordIntent(path, digests.base, digests.next))) {
      yield* droppingIntentOnError(path, staging);
      const guard = yield* droppingIntentOnError(path, swapIn(staged, path, digests.base));
      return { outcome: yield* conclude(path, digests), guard };
    }
    yield* staging;
    return yield* digests ? reread(staged, path, digests.base) : create(staged, path);
  } catch (error) {
    yield* bestEffort(sys.unlink(staged));
    throw error;
  }
}

/** `to` is where the file goes, if we are to look at it afterwards. */
function* removeIfUnchanged(path: string, base: string, to?: string): Op<boolean> {
  if (!(yield* isUnchanged(path, base))) return false;
  yield* to === undefined ? sys.unlink(path, "ENOENT") : sys.rename(path, to, "ENOENT");
  return true;
}

/** Removes `path` if it still holds `base`. Returns false if an editor has saved it since. */
export function* removeUnlessChanged(path: string, { bytes }: FileContent): Op<boolean> {
  const base = sha256(bytes);
  if (yield* recordIntent(path, base)) {
    yield* droppingIntentOnError(path, syncFolder(dirname(path)));
    const moved = yield* droppingIntentOnError(path, removeIfUnchanged(path, base, beside(path, "swap")));
    if (moved) return (yield* conclude(path, { base, next: null })) === "committed";
    yield* dropIntent(path);
    return false;
  }
  // An empty staged file tells our plain writes that a change is under way.
  const staged = beside(path, "new");
  yield* sys.close(yield* sys.create(staged, "create-new", 0o600));
  const removed = yield* discardingOnError(staged, removeIfUnchanged(path, base));
  yield* bestEffort(sys.unlink(staged));
  return removed;
}

/** Finishes or undoes what a dead holder left of a replace. */
export function* recoverIntent(path: string): Op<void> {
  const [link, swap, staged] = [beside(path, "intent"), beside(path, "swap"), beside(path, "new")];
  const hasIntent = yield* statOwn(link, path);
  if (yield* statVersion(swap)) {
    const digests = yield* readIntent(link);
    if (yield* readIntent(swap)) yield* sys.unlink(swap);
    else if (digests) yield* settle(path, swap, digests, beside(path, ""));
    // With no intent, nothing proves that the bytes are not a save.
    else yield* keepAsConflict(swap, beside(path, ""));
  }
  if (hasIntent) yield* dropIntent(path);
  if (yield* statVersion(staged)) yield* sys.unlink(staged);
}

/** The name of a displaced save that {@link recoverIntent} would put back, if there is one. */
export function* displacedSave(path: string): Op<string | null> {
  const [link, swap] = [beside(path, "intent"), beside(path, "swap")];
  const digests = (yield* statVersion(swap)) && (yield* statOwn(link, path)) && (yield* readIntent(link));
  return digests && (yield* progressOf(path, swap, digests)) === "displaced" ? swap : null;
}
