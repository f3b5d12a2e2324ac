/**
 * Read, change and replace under the file's lock, with group commit: the updates that wait behind one another share
 * one read, one write and its syncs. Each sees what the one before it returned, and one that throws fails alone.
 */
import { JSON_LIMIT_BYTES, UPDATE_ATTEMPT_LIMIT } from "../../spec/files/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { setMode, setOwner, type Attributes } from "../durable/attributes.js";
import { digestAt } from "../durable/digest.js";
import { syncFolder } from "../durable/folders.js";
import type { Guard } from "../durable/guard.js";
import { listConflicts } from "../durable/leftovers.js";
import { lockedTarget } from "../durable/lock.js";
import { sha256 } from "../durable/names.js";
import { requireNoSquatter, resolveTarget, type Target } from "../durable/own.js";
import { readFile, requireFile, requireWithin } from "../durable/read.js";
import { recoverAll } from "../durable/recovery.js";
import { bestGuard, replaceUnlessChanged } from "../durable/replace.js";
import { closing } from "../durable/steps.js";
import { dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { afterCommit, HoldfastError, refusal } from "../sys/errors.js";
import type { Format } from "./formats.js";

/** What an update did. */
export interface UpdateResult<T> {
  /** What the update returned. The file holds it, unless a later update has changed it. */
  readonly value: T;
  /** False if the file held that value already. */
  readonly changed: boolean;
  /** Files holding saves by others that could not be put back. Each is reported until somebody removes it. */
  readonly conflicts: readonly string[];
  /** `"reread"` if files cannot be exchanged here, so that a save without the lock might have been overwritten. */
  readonly guard: Guard;
}

/** In place of a value: this member must not share a commit, so it and all behind it wait for the next. */
export const LEAVES_GROUP = Symbol("leaves the group");

/** One caller's update, given the value and the bytes that it came from. It runs again if an editor saves meanwhile. */
export type Member = (current: unknown, bytes: Uint8Array | null) => Op<unknown>;

export type Settled<T> = { readonly result: T } | { readonly error: unknown };

export interface Group {
  readonly format: Format;
  readonly overrides: Attributes;
  /** The member at `index`, or undefined if the group is complete. `size` is that of the content so far. */
  member(index: number, size: number): Member | undefined;
}

type Applied = { readonly value: unknown; readonly changed: boolean } | { readonly error: unknown };

interface Committed {
  readonly path: string;
  readonly applied: readonly Applied[];
  readonly wrote: boolean;
  readonly conflicts: readonly string[];
  readonly guard: Guard;
}

/** FILES-3: each member parses the bytes afresh, so it cannot spoil another's value by changing its own in place. */
function* applyAll(
  path: string,
  base: Uint8Array | null,
  group: Group,
): Op<{ applied: Applied[]; next: Uint8Array | null }> {
  const applied: Applied[] = [];
  let next: Uint8Array | null = null;
  for (let member; (member = group.member(applied.length, (next ?? base)?.length ?? 0));) {
    try {
      const opened = group.format.open(path, next ?? base);
      const value = yield* member(opened.value, next ?? base);
      if (value === LEAVES_GROUP) break;
      const printed = opened.print(value);
      requireWithin(path, printed?.length ?? 0, JSON_LIMIT_BYTES);
      next = printed ?? next;
      applied.push({ value, changed: printed !== null });
    } catch (error) {
      applied.push({ error });
    }
  }
  return { applied, next };
}

function* setAttributes(fd: number, current: Stat, wanted: Attributes): Op<void> {
  const { mode = current.mode } = wanted;
  yield* setOwner(fd, current, wanted);
  // Also if it is the same, since a change of owner clears set-id bits.
  yield* setMode(fd, current, mode, wanted);
  yield* afterCommit(sys.fsync(fd));
}

/** The content stays, but the caller may still have asked for another mode or owner. */
function* overrideInPlace(path: string, stat: Stat, overrides: Attributes): Op<void> {
  const { mode = stat.mode, uid = stat.uid, gid = stat.gid } = overrides;
  if (mode === stat.mode && uid === stat.uid && gid === stat.gid) return;
  if (!(yield* sys.can("permissions"))) return;
  const fd = yield* sys.openNoFollow(path, "read", 0);
  yield* closing(fd, path, setAttributes(fd, stat, overrides));
}

interface Attempts {
  left: number;
  /** What the members made of the last one. */
  applied: readonly Applied[];
}

/** Null if the file has become a link, whose target has another lock. */
function* commitLocked(path: string, group: Group, attempts: Attempts): Op<Committed | null> {
  let { conflicts } = yield* recoverAll(path); // Whatever a dead holder has left (FILES-7).
  while (attempts.left-- > 0) {
    const base = yield* readFile(path, JSON_LIMIT_BYTES);
    if (base) yield* requireNoSquatter(path, base.stat);
    const { applied, next } = yield* applyAll(path, base?.bytes ?? null, group);
    attempts.applied = applied;
    if (next === null) {
      // FILES-3: a follower may have been called after our read, and after a write that we have not seen.
      if (applied.length > 1 && (yield* digestAt(path)) !== (base && sha256(base.bytes))) continue;
      if (base && applied.some((one) => "value" in one)) yield* overrideInPlace(path, base.stat, group.overrides);
      return { path, applied, wrote: false, conflicts, guard: yield* bestGuard() };
    }
    const { outcome, guard } = yield* replaceUnlessChanged(path, base, next, group.overrides);
    if (outcome === "overtaken" || outcome === "forked") conflicts = yield* afterCommit(listConflicts(path));
    if (outcome === "committed" || outcome === "overtaken") return { path, applied, wrote: true, conflicts, guard };
    if ((yield* resolveTarget(path)).path !== path) return null;
  }
  throw refusal("busy", path, "keeps being saved by a program that takes no lock: try again");
}

function* requireFileOrNone({ path, stat }: Target): Op<void> {
  if (stat === null) return;
  requireFile(path, stat);
  yield* requireNoSquatter(path, stat);
}

function* commitGroup(path: string, group: Group, attempts: Attempts): Op<Settled<UpdateResult<unknown>>[]> {
  // FILES-3: the read, the callbacks and the replace are under one hold of the lock.
  const commit = (target: Target): Op<Committed | null> => commitLocked(target.path, group, attempts);
  let committed: Committed | null = null;
  while (committed === null) {
    committed = yield* lockedTarget(path, commit, requireFileOrNone, group.overrides.mode);
  }
  const { applied, wrote, conflicts, guard } = committed;
  // The lock is free again, so the next holder works during our sync, and may read a content that is not yet durable.
  // So FILES-2 needs this sync even when nothing changed.
  const syncing = syncFolder(dirname(committed.path));
  if (wrote) yield* afterCommit(syncing);
  else if (applied.some((one) => "value" in one)) yield* syncing;
  return applied.map((one) =>
    "error" in one ? one : { result: { value: one.value, changed: one.changed, conflicts: [...conflicts], guard } },
  );
}

/** Carries out the group's updates in order, as one step. Returns how each one ended. */
export function* updateGroup(path: string, group: Group): Op<Settled<UpdateResult<unknown>>[]> {
  const attempts: Attempts = { left: UPDATE_ATTEMPT_LIMIT, applied: [] };
  try {
    return yield* commitGroup(path, group, attempts);
  } catch (error) {
    if (!(error instanceof HoldfastError) || attempts.applied.every((one) => "value" in one)) throw error;
    // An update that threw had no part in the commit, so its own error is the whole truth.
    return attempts.applied.map((one) => ("error" in one ? one : { error }));
  }
}
