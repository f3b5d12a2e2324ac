/** Writes a staged file: complete, synced, and with its attributes, and moves one into place. */
import type { Op, Stat } from "../../spec/syscalls.js";
import { dirname } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { afterCommit, bestEffort, callError } from "../sys/errors.js";
import { keptAttributes, setAccess, setMode, stagingMode, type Attributes } from "./attributes.js";
import { syncFolder } from "./folders.js";
import { requireNoSquatter, strangerError } from "./own.js";
import { closing } from "./steps.js";

/** Node refuses a write of 2 GiB. */
const WRITE_LIMIT_BYTES = 2 ** 30;

/** FILES-1: `write` may accept only part of the bytes, and says so only by its count. */
export function* writeAll(fd: number, bytes: Uint8Array): Op<void> {
  for (let written = 0; written < bytes.length;) {
    const count = yield* sys.write(fd, bytes.subarray(written, written + WRITE_LIMIT_BYTES));
    if (count === 0) throw callError("write", "ENOSPC", []);
    written += count;
  }
}

/** A content, or the steps that write it to a descriptor. */
export type Source = Uint8Array | ((fd: number) => Op<void>);

/** The attributes that a staged file takes from the file that it will replace, which may change meanwhile. */
export interface Likeness {
  readonly path: string;
  readonly overrides: Attributes;
  /** As they were at the last look. */
  stat: Stat | null;
  attributes: Attributes;
}

/** `stat` is what stands at `path`, if the caller has just looked. */
export function* likenessOf(path: string, overrides: Attributes = {}, stat?: Stat | null): Op<Likeness> {
  const found = stat === undefined ? yield* sys.lstat(path, "ENOENT") : stat;
  if (found === "ENOENT" || found?.kind !== "file") return { path, overrides, stat: null, attributes: overrides };
  yield* requireNoSquatter(path, found);
  return { path, overrides, stat: found, attributes: yield* keptAttributes(path, found, overrides) };
}

/** Looks again, and says whether the attributes have changed. A file that has gone leaves them as they were. */
function* lookAgain(like: Likeness): Op<boolean> {
  const { stat, attributes } = yield* likenessOf(like.path, like.overrides);
  if (stat === null) return false;
  // An ACL that we cannot read shows its change only in the inode's time.
  const isTouched = attributes.aclOf && stat.inode === like.stat?.inode && stat.changedMs !== like.stat.changedMs;
  const hasChanged = Boolean(isTouched) || JSON.stringify(attributes) !== JSON.stringify(like.attributes);
  Object.assign(like, { stat, attributes });
  return hasChanged;
}

/** A program that keeps writing in place changes the inode's time without end. */
const LOOK_LIMIT = 3;

function* setAccessAgain(fd: number, attributes: Attributes): Op<void> {
  // Otherwise the old mode would be open to the new group for a moment.
  if (yield* sys.can("permissions")) yield* sys.fchmod(fd, 0o600, "EPERM");
  const current = yield* sys.fstat(fd);
  const mode = yield* setAccess(fd, current, attributes);
  if (mode !== undefined) yield* setMode(fd, current, mode, attributes);
}

/** FILES-9, POLICY-13: brings a staged file up to date, if its model has been given another mode, owner or ACL. */
function* keepAlike(fd: number, like: Likeness): Op<void> {
  for (let looks = 0; looks < LOOK_LIMIT && (yield* lookAgain(like)); looks++) {
    yield* setAccessAgain(fd, like.attributes);
    yield* sys.fsync(fd);
  }
}

function* keepAlikeIfOurs(fd: number, staged: string, like: Likeness): Op<void> {
  const own = yield* sys.fstat(fd);
  // Otherwise a user could put a second name of some file of root's here, and have root give that away.
  if (own.links > 1 && own.uid !== (yield* sys.stat(like.path)).uid) throw strangerError(staged, own);
  yield* keepAlike(fd, like);
}

/** Like {@link keepAlike}, for a staged file that has been closed. */
export function* makeAlike(staged: string, like: Likeness): Op<void> {
  if (!(yield* lookAgain({ ...like }))) return;
  // Windows syncs only what is open for writing.
  const fd = yield* sys.openNoFollow(staged, (yield* sys.can("permissions")) ? "read" : "write", 0);
  yield* closing(fd, staged, keepAlikeIfOurs(fd, staged, like));
}

/** For a file that a dead process staged: nothing is known of what it was given. */
export const unseenLikeness = (path: string, overrides: Attributes = {}): Likeness => ({
  path,
  overrides,
  stat: null,
  attributes: {},
});

export type Wanted = Attributes | Likeness;

export const attributesIn = (wanted: Wanted): Attributes => ("attributes" in wanted ? wanted.attributes : wanted);

/** Gives a new, empty file its attributes and content, and syncs it. */
export function* fillNew(fd: number, source: Source, wanted: Wanted): Op<void> {
  const [fresh, attributes] = [yield* sys.fstat(fd), attributesIn(wanted)];
  const like = "attributes" in wanted ? wanted : undefined;
  const mode = yield* setAccess(fd, fresh, attributes); // Before the first byte (FILES-9).
  yield* typeof source === "function" ? source(fd) : writeAll(fd, source);
  // A stream may have taken long, and its file must not be opened to those who have been shut out meanwhile.
  if (like && typeof source === "function" && (yield* lookAgain(like))) yield* setAccessAgain(fd, like.attributes);
  // After the write, which clears set-id bits.
  else if (mode !== undefined && mode !== fresh.mode) yield* setMode(fd, fresh, mode, attributes);
  // FILES-1, FILES-2, POLICY-1: otherwise the rename could reach the disk first and publish an empty or torn file.
  yield* sys.fsync(fd);
  if (like) yield* keepAlike(fd, like);
}

/** Writes a complete, synced file at `path`, a name that a lock reserves for us. A dead holder's file there goes. */
export function* stageAt(path: string, source: Source, wanted: Wanted = {}): Op<void> {
  const mode = stagingMode(attributesIn(wanted));
  let fd = yield* sys.create(path, "create-new", mode, "EEXIST");
  if (fd === "EEXIST") {
    // FILES-7. Not truncated: a dead holder may have linked it to a live name already.
    yield* sys.unlink(path, "ENOENT");
    fd = yield* sys.create(path, "create-new", mode);
  }
  yield* discardingOnError(path, closing(fd, path, fillNew(fd, source, wanted)));
}

/** Runs `body`, and removes our staged file at `path` if it fails. */
export function* discardingOnError<T>(path: string, body: Op<T>): Op<T> {
  try {
    return yield* body;
  } catch (error) {
    yield* bestEffort(sys.unlink(path));
    throw error;
  }
}

function* dropOldName(path: string, to: string): Op<void> {
  // Otherwise a power cut could keep the unlink and lose the link, leaving the file with no name.
  yield* syncFolder(dirname(to));
  yield* sys.unlink(path);
}

/**
 * Renames `path` to `to` unless that name is taken, and never overwrites. On a filesystem that can only link, a
 * kill may leave the file under both names.
 */
export function* moveUnlessTaken(path: string, to: string): Op<"moved" | "taken" | "unsupported"> {
  const renamed = yield* sys.renameNoReplace(path, to, "EEXIST", "EINVAL");
  if (renamed !== "EINVAL") return renamed === "EEXIST" ? "taken" : "moved";
  // Otherwise a power cut could keep the link and undo an earlier rename onto `path`, leaving two different files.
  yield* syncFolder(dirname(path));
  const linked = yield* sys.link(path, to, "EEXIST", "EPERM", "ENOTSUP");
  if (linked !== undefined) return linked === "EEXIST" ? "taken" : "unsupported";
  yield* afterCommit(dropOldName(path, to));
  return "moved";
}
