/**
 * The one way to touch our own files and folders, which lie where others may be able to write (FILES-10).
 *
 * None is reached through a symbolic link, none is more open than what it serves, and none is believed unless its
 * owner could have written the file that it is about.
 */
import type { Call, Errno, Op, OpenMode, Pin, Stat } from "../../spec/syscalls.js";
import { basename, dirname, isAbsolute } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { bestEffort, DENIED, HoldfastError, isDenied, refusal } from "../sys/errors.js";
import { keptAttributes, setAccess, setMode } from "./attributes.js";
import { isUsersOwn, STICKY } from "./folders.js";
import { inside } from "./names.js";
import { readOpenFile, type FileContent } from "./read.js";
import { closing } from "./steps.js";

const OTHERS_WRITE = 0o022;

const linkError = (path: string): HoldfastError =>
  refusal("untrusted", path, "is a symbolic link, where holdfast keeps something of its own: remove it");

export const strangerError = (path: string, { uid }: Stat): HoldfastError =>
  refusal("untrusted", path, `belongs to the user ${uid}, who has no say here: remove it, or run as that user`);

export const isUntrusted = (error: unknown): boolean => error instanceof HoldfastError && error.code === "untrusted";

/** FILES-10, POLICY-12: whether the owner of `entry`, which lies in `folder`, could have written `target` there. */
export function* isTrusted({ uid, gid }: Stat, folder: Stat, target?: Stat | null): Op<boolean> {
  if ([0, folder.uid, target?.uid, yield* sys.user()].includes(uid)) return true;
  // In a sticky folder such as /tmp, anybody can add a name, but not replace another's.
  if (folder.mode & OTHERS_WRITE && !(folder.mode & STICKY)) return true;
  return Boolean(target && target.mode & (gid === target.gid ? OTHERS_WRITE : 0o002));
}

function* isOursOrRoots({ uid }: Stat): Op<boolean> {
  return uid === 0 || uid === (yield* sys.user());
}

/** For what we found under one of our names, `path`. `served` is the file that it is about, if there is one. */
function* requireOwn(path: string, entry: Stat, served?: string): Op<void> {
  if (yield* isOursOrRoots(entry)) return;
  const folder = yield* sys.stat(dirname(path));
  // In a sticky folder the same stranger may have made that file too.
  const target = served === undefined || folder.mode & STICKY ? "ENOENT" : yield* sys.lstat(served, "ENOENT");
  if (!(yield* isTrusted(entry, folder, target === "ENOENT" ? null : target))) throw strangerError(path, entry);
}

/** Refuses a stranger's file or link in a sticky folder, as Linux does for an `open`: it would choose where we write, or who reads. */
export function* requireNoSquatter(path: string, entry: Stat): Op<void> {
  if (yield* isOursOrRoots(entry)) return;
  const folder = yield* sys.stat(dirname(path));
  if (folder.mode & STICKY && !(yield* isTrusted(entry, folder))) throw strangerError(path, entry);
}

/** Whether those who wrote `author` may write `entry`. Of their groups we know only the one that `author` has. */
function isOpenTo({ uid, gid }: Stat, entry: Stat): boolean {
  if (uid !== 0 && uid === entry.uid) return true;
  return !(entry.mode & STICKY) && Boolean(entry.mode & (gid === entry.gid ? 0o022 : 0o002));
}

/** Whether `author`, a record or a link, can have come only from us or from root. */
function* speaksForUs({ kind, uid, gid, mode }: Stat): Op<boolean> {
  if (!(yield* sys.can("permissions"))) return true;
  if (uid !== 0) return uid === (yield* sys.user());
  return kind === "symlink" || !(mode & (gid === 0 ? 0o002 : 0o022)) || (yield* sys.user()) !== 0;
}

/** Whether we may change `path`, whose last part is no link, on the word of `author`. */
export function* mayLeadTo(author: Stat, path: string): Op<boolean> {
  if (yield* speaksForUs(author)) return true;
  for (const place of [path, dirname(path)]) {
    const entry = yield* sys.lstat(place, "ENOENT", "ENOTDIR", ...DENIED);
    const found = typeof entry !== "string" && entry.kind === "symlink" ? yield* sys.stat(place, "ENOENT") : entry;
    if (typeof found !== "string" && isOpenTo(author, found)) return true;
  }
  return false;
}

/** FILES-10: otherwise a user could have root overwrite any file, or copy it, by a link in that user's own folder. */
function* requireNoLures(path: string, links: readonly Stat[], real: string): Op<void> {
  for (const link of (yield* sys.user()) === 0 ? links : []) {
    if (yield* mayLeadTo(link, real)) continue;
    const problem = `is a link of the user ${link.uid} to ${real}, which that user may not write`;
    throw refusal("untrusted", path, `${problem}: remove it, or name its destination`);
  }
}

/** Linux gives up after as many. */
const LINK_LIMIT = 40;

export interface Target {
  /** The path with symbolic links in its last component followed. */
  readonly path: string;
  /** Null if nothing is there yet. */
  readonly stat: Stat | null;
}

/**
 * Finds the file that a caller's `path` stands for, so that a link stays a link and all its names share one lock.
 * Anybody's link may lead to a file that `isHarmless`.
 */
export function* resolveTarget(path: string, isHarmless?: (stat: Stat) => boolean): Op<Target> {
  const links: Stat[] = [];
  for (let current = path; links.length <= LINK_LIMIT;) {
    const stat = yield* sys.lstat(current, "ENOENT");
    if (stat === "ENOENT") {
      if (links.length === 0) return { path, stat: null };
      throw refusal("not-a-file", path, `is a dangling symbolic link: ${current} does not exist`);
    }
    if (stat.kind !== "symlink") {
      if (links.length > 0 && !isHarmless?.(stat)) yield* requireNoLures(path, links, current);
      return { path: current, stat };
    }
    yield* requireNoSquatter(current, stat);
    links.push(stat);
    const text = yield* sys.readlink(current);
    current = isAbsolute(text) ? text : inside(dirname(current), text);
  }
  throw refusal("not-a-file", path, "is a loop of symbolic links");
}

/** What stands under our name `path`, which may itself be a link. Null if nothing does. */
export function* statOwn(path: string, served?: string): Op<Stat | null> {
  const entry = yield* sys.lstat(path, "ENOENT");
  if (entry === "ENOENT") return null;
  yield* requireOwn(path, entry, served);
  return entry;
}

/**
 * Like {@link statOwn}, for a version of a file, to which a caller may have given any owner. Outside a sticky folder,
 * whoever put it under our name could have replaced that file too.
 */
export function* statVersion(path: string): Op<Stat | null> {
  const entry = yield* sys.lstat(path, "ENOENT");
  if (entry === "ENOENT") return null;
  yield* requireNoSquatter(path, entry);
  return entry;
}

/** Opens or creates our file `path`. It does not ask who owns it: {@link statOwn} and {@link readOwn} do. */
export function* openOwn<E extends Errno = never>(
  path: string,
  how: Exclude<OpenMode, "folder">,
  mode: number,
  ...expected: E[]
): Op<number | NoInfer<E>> {
  // FILES-10, MAILBOX-14, SENTINEL-14, POLICY-12, GATE-18, HOLD-13: no file of ours is reached through a link.
  const fd = yield* sys.openNoFollow<E | "ELOOP">(path, how, mode, "ELOOP", ...expected);
  if (fd === "ELOOP") throw linkError(path);
  return fd as number | E;
}

/** Reads our file `path`, of at most `limit` bytes. Null if there is none. */
export function* readOwn(path: string, limit: number, served?: string): Op<FileContent | null> {
  const fd = yield* openOwn(path, "read", 0, "ENOENT");
  if (fd === "ENOENT") return null;
  const content = yield* closing(fd, path, readOpenFile(fd, path, limit));
  yield* requireOwn(path, content.stat, served);
  return content;
}

/** Reads our JSON record about `served`, or gives null if there is none. `isWhole` may throw on a wrong shape. */
export function* readRecord<T>(
  path: string,
  served: string,
  limit: number,
  isWhole: (record: T) => boolean,
): Op<T | null> {
  const file = (yield* statOwn(path, served)) && (yield* readOwn(path, limit, served));
  try {
    const record = file && (JSON.parse(Buffer.from(file.bytes).toString()) as T);
    if (file === null || isWhole(record as T)) return record;
  } catch {
    // Reported below, like any other record that cannot be used.
  }
  const problem = "records an unfinished change, but is damaged or from a later release: upgrade, or move it away";
  throw refusal("unsupported", path, problem);
}

/** Whether somebody other than us and root can change the names in `folder`. */
function* isShared(folder: Stat): Op<boolean> {
  return (yield* sys.can("permissions")) && (Boolean(folder.mode & OTHERS_WRITE) || !(yield* isOursOrRoots(folder)));
}

/** A folder that people know by name, such as a service's state, may have been given to any user by its parent's owner. */
const requireFolderOwner = (folder: string, entry: Stat): Op<void> =>
  (basename(folder).startsWith(".holdfast") ? requireOwn : requireNoSquatter)(folder, entry);

function* requireOwnFolder(folder: string, entry: Stat): Op<void> {
  if (entry.kind === "symlink") throw linkError(folder);
  if (entry.kind !== "folder")
    throw refusal("untrusted", folder, "is no folder, where holdfast keeps one: move it away");
  yield* requireFolderOwner(folder, entry);
}

/** Who may enter a folder of ours: all who may enter its parent, or only those who may write there. */
type Audience = "readers" | "writers";

/** In a sticky parent everybody may write, so there the folder stays ours. */
function folderMode({ mode }: Stat, audience: Audience): number {
  const open = audience === "readers" ? 0o077 : (mode & 0o020 ? 0o070 : 0) | (mode & 0o002 ? 0o007 : 0);
  return mode & STICKY ? 0o700 : (mode & (0o2000 | open)) | 0o700;
}

function* fitFolder(fd: number, folder: string, parent: Stat, mode: number): Op<void> {
  const [own, user] = [yield* sys.fstat(fd), yield* sys.user()];
  if (own.uid !== user && user !== 0) return;
  // The user may have put some other folder of root's under this name, so root gives away only an empty one.
  const isGift = user === 0 && isUsersOwn(parent) && (yield* sys.readdir(folder)).length === 0;
  // An ACL's mask shows as the group's bits, so without that ACL they could let in too many.
  const { acl, aclOf } = mode & 0o020 ? yield* keptAttributes(dirname(folder), parent) : {};
  const attributes = { mode, uid: isGift ? parent.uid : own.uid, gid: parent.gid, acl, aclOf };
  yield* setMode(fd, own, (yield* setAccess(fd, own, attributes)) ?? mode, attributes);
}

/** Makes our `folder`, unless it is there, without a sync. False if its parent is missing. */
export function* makeOwnFolder(folder: string, audience: Audience = "readers"): Op<boolean> {
  const parent = yield* sys.stat(dirname(folder), "ENOENT");
  if (parent === "ENOENT") return false;
  const shared = yield* isShared(parent);
  const mode = folderMode(parent, audience);
  const errno = yield* sys.mkdir(folder, shared ? 0o700 : mode & 0o755, "EEXIST", "ENOENT");
  if (errno === "ENOENT") return false;
  const found = errno && (yield* sys.lstat(folder, "ENOENT"));
  // A clean-up has just removed it, which the caller's next step finds out.
  if (found === "ENOENT") return true;
  if (found) yield* requireOwnFolder(folder, found);
  // One that differs was made under a loose umask or by an earlier release, or its maker died before this step.
  const differs = found && (found.mode ^ mode) & (audience === "readers" ? OTHERS_WRITE : 0o077);
  const needsFitting = found ? differs && (yield* sys.can("permissions")) : shared;
  if (needsFitting) yield* bestEffort(whileOpen(folder, undefined, (fd) => fitFolder(fd, folder, parent, mode)));
  return true;
}

const isBelow = (path: string, { path: top }: Pin): boolean => path === top || path.startsWith(inside(top, ""));

function* pinning<T>(pin: Pin, op: Op<T>): Op<T> {
  let state = op.next();
  while (!state.done) {
    const call: Call = state.value;
    // The innermost pin has come first, and stays.
    if ("path" in call && !call.pin && isBelow(call.path, pin)) Object.assign(call, { pin });
    if ("to" in call && !call.toPin && isBelow(call.to, pin)) Object.assign(call, { toPin: pin });
    let reply: unknown;
    try {
      reply = yield call;
    } catch (error) {
      state = op.throw(error);
      continue;
    }
    state = op.next(reply);
  }
  return state.value;
}

/**
 * Runs `body` with `folder` pinned, so that a link which is put in its place meanwhile leads no call elsewhere
 * (FILES-10, MAILBOX-14, GATE-18).
 */
function* whileOpen<T>(folder: string, absent: T, body: (fd: number) => Op<T>): Op<T> {
  const fd = yield* sys.openNoFollow(folder, "folder", 0, "ENOENT", "ENOTDIR", "ELOOP");
  if (fd === "ENOENT") return absent;
  if (typeof fd === "string") throw linkError(folder);
  return yield* closing(fd, folder, pinning({ fd, path: folder }, body(fd)));
}

/** Runs `body`, which works on what is inside our `folder`. Gives `absent` if there is no such folder. */
export function* inOwnFolder<T>(folder: string, absent: T, body: () => Op<T>): Op<T> {
  const entry = yield* sys.lstat(folder, "ENOENT");
  if (entry === "ENOENT") return absent;
  yield* requireOwnFolder(folder, entry);
  if (!(yield* isShared(yield* sys.stat(dirname(folder))))) return yield* body();
  return yield* whileOpen(folder, absent, function* (fd) {
    yield* requireFolderOwner(folder, yield* sys.fstat(fd));
    return yield* body();
  });
}

/** Gives `otherwise` if a folder that `body` needs is not one that we can use, such as another user's or a link. */
export function* unlessForeign<T>(otherwise: T, body: Op<T>): Op<T> {
  try {
    return yield* body;
  } catch (error) {
    if (isUntrusted(error) || isDenied(error)) return otherwise;
    throw error;
  }
}

function* removeEntries(folder: string): Op<void> {
  const names = yield* sys.readdir(folder, "ENOENT");
  for (const name of names === "ENOENT" ? [] : names) yield* removeOwn(inside(folder, name));
}

/** Removes what stands under our name `path`, with all that it holds. Of a link, only the link goes. */
export function* removeOwn(path: string): Op<void> {
  const entry = yield* sys.lstat(path, "ENOENT");
  if (entry === "ENOENT") return;
  if (entry.kind !== "folder") return void (yield* sys.unlink(path, "ENOENT"));
  yield* inOwnFolder(path, undefined, () => removeEntries(path));
  yield* sys.rmdir(path, "ENOENT");
}
