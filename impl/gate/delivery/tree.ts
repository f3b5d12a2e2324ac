/** Lists, copies and removes whole folders. No link is ever followed. */
import { isAbsolute, posix } from "node:path";
import { DEPTH_LIMIT, ENTRY_LIMIT } from "../../../spec/gate/terms.js";
import type { Op, Stat } from "../../../spec/syscalls.js";
import { keptAttributes, setAccess, setMode, stagingMode, type Attributes } from "../../durable/attributes.js";
import { syncFolder } from "../../durable/folders.js";
import { inside } from "../../durable/names.js";
import { requireFile } from "../../durable/read.js";
import { closing } from "../../durable/steps.js";
import { fillNew, writeAll } from "../../durable/write.js";
import * as sys from "../../sys/calls.js";
import { badInput, HoldfastError } from "../../sys/errors.js";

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

/** A copy is no more open than its source, but we can fill it and move it. */
export const folderModeLike = ({ mode }: Stat): number => mode | 0o700;

/** A copy belongs to its publisher, but has the mode, group and ACL of its source, so that nobody gains access. */
export function* attributesLike(path: string, stat: Stat): Op<Attributes> {
  const mode = stat.mode & 0o777;
  if (!treatsGroupApart(mode)) return { mode };
  const { gid, acl } = yield* keptAttributes(path, stat, { mode });
  return { mode, gid, acl: acl ?? undefined };
}

/** The group bits are also the mask of an ACL. Where they equal everyone's, neither group nor ACL grants anything. */
const treatsGroupApart = (mode: number): boolean => ((mode >> 3) & 7) !== (mode & 7);

function* restrict(fd: number, attributes: Attributes): Op<void> {
  const fresh = yield* sys.fstat(fd);
  const mode = yield* setAccess(fd, fresh, attributes);
  if (mode !== undefined && mode !== fresh.mode) yield* setMode(fd, fresh, mode, attributes);
}

function* changeMode(folder: string, change: (mode: number) => number): Op<void> {
  function* apply(fd: number): Op<void> {
    const stat = yield* sys.fstat(fd);
    if (yield* sys.can("permissions")) yield* setMode(fd, stat, change(stat.mode), {});
  }
  const fd = yield* sys.open(folder, "folder");
  yield* closing(fd, folder, apply(fd));
}

/** GATE-15: gives the new, empty folder `copy` the mode of `path`, whatever the umask, and its group and ACL. */
export function* shareLike(path: string, stat: Stat, copy: string): Op<void> {
  const attributes = { ...(yield* attributesLike(path, stat)), mode: folderModeLike(stat) };
  const fd = yield* sys.open(copy, "folder");
  yield* closing(fd, copy, restrict(fd, attributes));
}

function* copyOpenFile(source: number, path: string, to: string): Op<void> {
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
  const attributes = yield* attributesLike(path, stat);
  // It fails if the name is taken, as by a file whose name differs only in letter case.
  const target = yield* sys.create(to, "create-new", stagingMode(attributes));
  yield* closing(target, to, fillNew(target, copyContent, attributes));
}

function leadsOutside(name: string, text: string): boolean {
  return isAbsolute(text) || posix.join(posix.dirname(name), text).split("/")[0] === "..";
}

/** Copies `entries` of `from` into the empty folder `to`, durably. Returns the links that lead out of it. */
export function* copyTree(from: string, entries: readonly TreeEntry[], to: string): Op<string[]> {
  const outward: string[] = [];
  for (const { name, stat } of entries) {
    const [path, copy] = [inside(from, name), inside(to, name)];
    if (stat.kind === "folder") {
      yield* sys.mkdir(copy, folderModeLike(stat));
      yield* shareLike(path, stat, copy);
    } else if (stat.kind === "symlink") {
      const text = yield* sys.readlink(path);
      if (leadsOutside(name, text)) outward.push(name);
      if ((yield* sys.symlink(text, copy, "EPERM")) === "EPERM") {
        const message = `${path} is a link, which cannot be made where it would be delivered: put a copy in its place`;
        throw new HoldfastError("unsupported", message, { path });
      }
    } else {
      const source = yield* sys.open(path, "read");
      yield* closing(source, path, copyOpenFile(source, path, copy));
    }
  }
  for (const { name, stat } of entries) {
    if (stat.kind !== "folder") continue;
    // A read-only folder could not have been filled.
    if (!(stat.mode & OWNER_WRITES)) yield* changeMode(inside(to, name), (mode) => mode & ~OWNER_WRITES);
    // GATE-4: otherwise the commit could reach the disk first, and publish a folder that lacks some files.
    yield* syncFolder(inside(to, name));
  }
  yield* syncFolder(to);
  return outward;
}

/** Linux refuses to unlink a folder with EISDIR, and macOS with EPERM. */
const NOT_UNLINKED = ["ENOENT", "EISDIR", "EPERM"] as const;

/** A rival may be removing the same tree. */
export function* removeTree(folder: string): Op<void> {
  const names = yield* sys.readdir(folder, "ENOENT");
  if (names === "ENOENT") return;
  for (const name of names) {
    let refused = yield* sys.unlink(inside(folder, name), ...NOT_UNLINKED, "EACCES");
    if (refused === "EACCES") {
      // It is the copy of a read-only folder.
      yield* changeMode(folder, (mode) => mode | OWNER_WRITES);
      refused = yield* sys.unlink(inside(folder, name), ...NOT_UNLINKED);
    }
    if (refused === undefined || refused === "ENOENT") continue;
    if ((yield* sys.lstat(inside(folder, name))).kind === "folder") yield* removeTree(inside(folder, name));
  }
  yield* sys.rmdir(folder, "ENOENT");
}
