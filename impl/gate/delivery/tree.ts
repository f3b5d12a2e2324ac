/** Lists, copies and removes whole folders. No link is ever followed. */
import { dirname, isAbsolute, posix } from "node:path";
import { DEPTH_LIMIT, ENTRY_LIMIT } from "../../../spec/gate/terms.js";
import type { Op, Stat } from "../../../spec/syscalls.js";
import { setAccess, setMode, stagingMode, type Attributes } from "../../durable/attributes.js";
import { syncFolder } from "../../durable/folders.js";
import { inside } from "../../durable/names.js";
import { inOwnFolder, removeOwn } from "../../durable/own.js";
import { requireFile } from "../../durable/read.js";
import { closing } from "../../durable/steps.js";
import { fillNew, writeAll } from "../../durable/write.js";
import * as sys from "../../sys/calls.js";
import { badInput, HoldfastError, isDenied } from "../../sys/errors.js";
import { inExisting, writersIn } from "../folders.js";
import { attributesLike, heirIn, plainAmong } from "./access.js";

/** A read of this size goes to the thread pool, so that a large file does not block the event loop. */
const COPY_CHUNK_BYTES = 1024 * 1024;

export interface TreeEntry {
  /** Relative to the top, with `/` between its names. */
  readonly name: string;
  readonly stat: Stat;
}

function* statOfListed(path: string): Op<Stat> {
  // Node lists a name that is not UTF-8 with this character in it, and cannot open it again.
  if (!path.includes("\ufffd")) return yield* sys.lstat(path);
  const stat = yield* sys.lstat(path, "ENOENT");
  if (stat === "ENOENT") throw badInput(`the name of ${path} is not UTF-8: rename it`);
  return stat;
}

function* listInto(entries: TreeEntry[], top: string, above: readonly string[]): Op<void> {
  const tooLarge = (what: string): Error => new HoldfastError("too-large", `${top} has over ${what}`, { path: top });
  if (above.length > DEPTH_LIMIT) throw tooLarge(`${DEPTH_LIMIT} levels of folders`);
  for (const child of yield* sys.readdir(above.length === 0 ? top : inside(top, above.join("/")))) {
    const name = [...above, child].join("/");
    const stat = yield* statOfListed(inside(top, name));
    if (entries.push({ name, stat }) > ENTRY_LIMIT) throw tooLarge(`${ENTRY_LIMIT} files and folders`);
    if (stat.kind === "folder") yield* listInto(entries, top, [...above, child]);
  }
}

/** Those of `names` that `top` holds. */
export function* listNamed(top: string, names: readonly string[]): Op<TreeEntry[]> {
  const entries: TreeEntry[] = [];
  for (const name of yield* sys.readdir(top)) {
    if (names.includes(name)) entries.push({ name, stat: yield* sys.lstat(inside(top, name)) });
  }
  return entries;
}

/** Everything under `top`, in order of name, with each folder before what it holds. */
export function* listTree(top: string): Op<TreeEntry[]> {
  const entries: TreeEntry[] = [];
  yield* listInto(entries, top, []);
  return entries;
}

const OWNER_WRITES = 0o200;

/** Gives our `folder` what `wanted` makes of its present state. */
function* setFolder(folder: string, wanted: (present: Stat) => Attributes): Op<void> {
  function* apply(fd: number): Op<void> {
    const present = yield* sys.fstat(fd);
    const attributes = wanted(present);
    // A user may have put another folder of root's under this name, so root gives away only an empty one.
    const isUsed = attributes.uid !== undefined && (yield* sys.readdir(folder)).length > 0;
    const mode = yield* setAccess(fd, present, isUsed ? { ...attributes, uid: undefined } : attributes);
    if (mode !== undefined) yield* setMode(fd, present, mode, attributes);
  }
  const fd = yield* sys.openNoFollow(folder, "folder", 0);
  yield* closing(fd, folder, apply(fd));
}

/** For a new folder that is a copy of none: it gets no more writers than staging has, and root's goes to the user. */
export function* fitToStaging(folder: string): Op<void> {
  const [heir, writers] = [yield* heirIn(dirname(folder)), writersIn(yield* sys.stat(dirname(folder)))];
  yield* setFolder(folder, ({ mode }) => ({ mode: mode & (~0o022 | writers), uid: heir?.uid, gid: heir?.gid }));
}

/** `plainAt` is the time of change at which the source was seen to have no ACL. */
function* copyOpenFile(source: number, path: string, to: string, heir: Stat | null, plainAt?: number): Op<void> {
  const stat = yield* sys.fstat(source);
  requireFile(path, stat);
  function* copyContent(target: number): Op<void> {
    for (let position = 0; ;) {
      const length = position > stat.size ? COPY_CHUNK_BYTES : Math.min(stat.size - position + 1, COPY_CHUNK_BYTES);
      const chunk = yield* sys.read(source, length, position);
      if (chunk.length === 0) return;
      yield* writeAll(target, chunk);
      position += chunk.length;
    }
  }
  const attributes = yield* attributesLike(path, stat, heir, plainAt !== undefined && plainAt === stat.changedMs);
  // It fails if the name is taken, as by a file whose name differs only in letter case.
  const target = yield* sys.create(to, "create-new", stagingMode(attributes));
  yield* closing(target, to, fillNew(target, copyContent, attributes));
}

function leadsOutside(name: string, text: string): boolean {
  return isAbsolute(text) || posix.join(posix.dirname(name), text).split("/")[0] === "..";
}

/** One copy of a tree. */
interface Copy {
  readonly from: string;
  readonly to: string;
  /** By the name of their folder, which for the top is `.`. */
  readonly children: ReadonlyMap<string, readonly TreeEntry[]>;
  readonly plain: ReadonlySet<string>;
  readonly outward: string[];
}

function* copyLink({ from, to, outward }: Copy, name: string): Op<void> {
  const path = inside(from, name);
  const text = yield* sys.readlink(path);
  if (leadsOutside(name, text)) outward.push(name);
  if ((yield* sys.symlink(text, inside(to, name), "EPERM")) !== "EPERM") return;
  const message = `${path} is a link, which cannot be made where it would be delivered: put a copy in its place`;
  throw new HoldfastError("unsupported", message, { path });
}

function* copyEntry(copy: Copy, entry: TreeEntry, heir: Stat | null): Op<void> {
  const { name, stat } = entry;
  const [path, to] = [inside(copy.from, name), inside(copy.to, name)];
  if (stat.kind === "symlink") return yield* copyLink(copy, name);
  if (stat.kind === "folder") {
    // It is ours alone until it has its ACL, where a mode can be changed later.
    yield* sys.mkdir(to, (yield* sys.can("permissions")) ? 0o700 : stat.mode | 0o700);
    return yield* inExisting(to, () => fillFolder(copy, entry, path, to, heir));
  }
  const source = yield* sys.openNoFollow(path, "read", 0);
  yield* closing(source, path, copyOpenFile(source, path, to, heir, copy.plain.has(name) ? stat.changedMs : undefined));
}

/** GATE-15: the new, empty folder `to` gets the mode of `path`, whatever the umask, and then what that holds. */
function* fillFolder(copy: Copy, { name, stat }: TreeEntry, path: string, to: string, heir: Stat | null): Op<void> {
  const isPlain = copy.plain.has(name) && (yield* sys.stat(path)).changedMs === stat.changedMs;
  const attributes = yield* attributesLike(path, stat, heir, isPlain);
  yield* setFolder(to, () => ({ ...attributes, mode: stat.mode | 0o700 }));
  const heirInside = heir && (yield* heirIn(to));
  for (const child of copy.children.get(name) ?? []) yield* copyEntry(copy, child, heirInside);
  // A read-only folder could not have been filled. The top stays writable, or it could not be moved.
  if (name !== "." && !(stat.mode & OWNER_WRITES)) yield* setFolder(to, ({ mode }) => ({ mode: mode & ~OWNER_WRITES }));
  // GATE-4: otherwise the commit could reach the disk first, and publish a folder that lacks some files.
  yield* syncFolder(to);
}

/** Copies the folder `from`, which holds `entries`, to the empty one `to`, durably. Returns the links that lead out. */
export function* copyTree(from: string, top: Stat, entries: readonly TreeEntry[], to: string): Op<string[]> {
  const children = new Map<string, TreeEntry[]>();
  for (const entry of entries) {
    const folder = posix.dirname(entry.name);
    if (!children.get(folder)?.push(entry)) children.set(folder, [entry]);
  }
  const names = entries.flatMap(({ name, stat }) => (stat.kind === "symlink" ? [] : name));
  const copy: Copy = { from, to, children, plain: yield* plainAmong(from, names, to), outward: [] };
  const heir = yield* heirIn(dirname(to));
  yield* inExisting(to, () => fillFolder(copy, { name: ".", stat: top }, from, to, heir));
  return copy.outward;
}

function* makeWritable(path: string): Op<void> {
  const stat = yield* sys.lstat(path, "ENOENT");
  if (stat === "ENOENT" || stat.kind !== "folder") return;
  yield* inOwnFolder(path, undefined, function* () {
    if (!(stat.mode & OWNER_WRITES)) yield* setFolder(path, ({ mode }) => ({ mode: mode | OWNER_WRITES }));
    for (const name of yield* sys.readdir(path)) yield* makeWritable(inside(path, name));
  });
}

/** Like `removeOwn`, for a tree that may hold the copy of a read-only folder. */
export function* removeTree(folder: string): Op<void> {
  try {
    yield* removeOwn(folder);
  } catch (error) {
    if (!isDenied(error)) throw error;
    yield* makeWritable(folder);
    yield* removeOwn(folder);
  }
}
