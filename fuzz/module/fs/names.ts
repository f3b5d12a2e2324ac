/** The `node:fs` functions that look at names and attributes, or change them. */
import { constants, type Stats } from "node:fs";
import { posix } from "node:path";
import { Failure } from "../../../spec/syscalls.js";
import { has, type DiskStat } from "../../disk/disk-call.js";
import { isBelow, SIMULATED } from "../../disk/layout.js";
import { LINK_LIMIT } from "../../disk/names.js";
import { running } from "../guest.js";
import { randomBytes } from "../node/chance.js";
import { encoded, fdOf, integerOf, modeOf, optionsOf, ownerOf, pathOf, timeOf } from "./arguments.js";
import { noted } from "./contents.js";
import { statfsOf, statsOf } from "./stats.js";
import { absolute, attempt, make, masked, statOf, systemError, type FsWork } from "./system.js";
import { nodeHas } from "./traits.js";

const NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/** The synchronous forms heed `throwIfNoEntry`, and in a later Node all forms of `stat`. */
export function* stat(given: unknown, options: unknown, follow: boolean, sync: boolean): FsWork<Stats | undefined> {
  const path = pathOf(given);
  const reply = yield* statOf(path, follow);
  if (!(reply instanceof Failure)) return statsOf(reply, options);
  const absent = reply.errno === "ENOENT" || (follow && reply.errno === "ENOTDIR");
  const heeds = sync || (follow && nodeHas("asyncStatMayNotThrow"));
  if (heeds && absent && optionsOf(options)["throwIfNoEntry"] === false) return undefined;
  throw systemError(reply.errno, follow ? "stat" : "lstat", path);
}

export function* fstat(fd: unknown, options?: unknown): FsWork<Stats> {
  return statsOf(yield* make<DiskStat>({ name: "fstat", fd: fdOf(fd) }), options);
}

export function* statfs(path: unknown, options?: unknown): FsWork<object> {
  yield* make({ name: "stat", path: pathOf(path) }, "statfs");
  return statfsOf(options);
}

export function* access(given: unknown, givenMode?: unknown): FsWork<void> {
  const [path, wanted] = [pathOf(given), integerOf(givenMode ?? 0, "mode", 0, 7)];
  const { kind, mode, uid } = yield* make<DiskStat>({ name: "stat", path }, "access");
  const own = process.getuid?.();
  const runs = kind === "folder" || (mode & 0o111) !== 0 ? constants.X_OK : 0;
  const allowed = own === 0 ? constants.R_OK | constants.W_OK | runs : uid === own ? mode >> 6 : mode;
  if (!has(allowed, wanted)) throw systemError("EACCES", "access", path);
}

export function* exists(given: unknown): FsWork<boolean> {
  let path: string;
  try {
    path = pathOf(given);
  } catch {
    return false;
  }
  return !((yield* statOf(path, true)) instanceof Failure);
}

/** Permissions of folders are not simulated, and matter to everybody but root. */
export function folderMode(mode: number): number {
  if (has(mode, 0o700) || process.getuid?.() === 0) return mode;
  return running().unseen(`gives a folder the mode ${mode.toString(8)}, which would keep its owner out`);
}

export function* chmod(given: unknown, givenMode: unknown): FsWork<void> {
  const [path, mode] = [pathOf(given), noted(modeOf(givenMode))];
  if (process.getuid?.() !== 0 && !has(mode, 0o700)) {
    const before = yield* statOf(path, true);
    if (!(before instanceof Failure) && before.kind === "folder") folderMode(mode);
  }
  yield* make({ name: "chmod", path, mode, follow: true });
}

export const fchmod = (fd: unknown, mode: unknown): FsWork<undefined> =>
  make({ name: "fchmod", fd: fdOf(fd), mode: noted(modeOf(mode)) });

const owners = (uid: unknown, gid: unknown): { uid: number; gid: number } => ({
  uid: ownerOf(uid, "uid"),
  gid: ownerOf(gid, "gid"),
});

export const chown = (path: unknown, uid: unknown, gid: unknown, follow: boolean): FsWork<undefined> =>
  make({ name: "chown", path: pathOf(path), follow, ...owners(uid, gid) }, follow ? "chown" : "lchown");
export const fchown = (fd: unknown, uid: unknown, gid: unknown): FsWork<undefined> =>
  make({ name: "fchown", fd: fdOf(fd), ...owners(uid, gid) });

function times(atime: unknown, mtime: unknown): { atimeMs: number; mtimeMs: number } {
  const { now } = running().clock;
  return { atimeMs: timeOf(atime, now), mtimeMs: timeOf(mtime, now) };
}

export const utimes = (path: unknown, atime: unknown, mtime: unknown, follow: boolean): FsWork<undefined> =>
  make({ name: "utimes", path: pathOf(path), follow, ...times(atime, mtime) }, follow ? "utime" : "lutime");
export const futimes = (fd: unknown, atime: unknown, mtime: unknown): FsWork<undefined> =>
  make({ name: "futimes", fd: fdOf(fd), ...times(atime, mtime) }, "futime");

export const unlink = (path: unknown): FsWork<undefined> => make({ name: "unlink", path: pathOf(path) });
export const rename = (path: unknown, to: unknown): FsWork<undefined> =>
  make({ name: "rename", path: pathOf(path, "oldPath"), to: pathOf(to, "newPath") });
export const link = (path: unknown, to: unknown): FsWork<undefined> =>
  make({ name: "link", path: pathOf(path, "existingPath"), to: pathOf(to, "newPath") });

export function symlink(target: unknown, given: unknown): FsWork<undefined> {
  const [text, path] = [pathOf(target, "target"), pathOf(given)];
  const { root, inSuite } = running().identity;
  if (inSuite && !isBelow(posix.resolve(absolute(path), "..", text), root))
    running().unseen(`links to ${text}, outside its folder`);
  return make({ name: "symlink", text, path });
}

export function* readlink(path: unknown, options?: unknown): FsWork<string | Buffer> {
  const format = optionsOf(options);
  return encoded(yield* make<string>({ name: "readlink", path: pathOf(path) }), format);
}

/** The text of the link at `path`, if it is one. `before` is the name that follows it. */
function* linkAt(path: string, native: boolean, before: string | undefined): FsWork<string | Failure | undefined> {
  if (!native || running().identity.inSuite) {
    const stat = yield* statOf(path, false);
    if (stat instanceof Failure) return stat;
    if (native && stat.kind === "file" && before !== undefined) return new Failure("ENOTDIR");
    return stat.kind === "symlink" ? yield* make<string>({ name: "readlink", path }) : undefined;
  }
  const text = yield* attempt<string>({ name: "readlink", path });
  if (!(text instanceof Failure) || text.errno !== "EINVAL") return text;
  // No later call would show that it is no folder.
  const stat = before !== undefined && /^\.{0,2}$/.test(before) ? yield* statOf(`${path}/`, true) : undefined;
  return stat instanceof Failure ? stat : undefined;
}

/** Node's own walk removes `..` before it looks. With `native`, as in the C library, links come first. */
export function* realpath(given: unknown, options: unknown, native: boolean): FsWork<string | Buffer> {
  const [path, format] = [pathOf(given), optionsOf(options)];
  const { root, inSuite } = running().identity;
  if (native && path === "") throw systemError("ENOENT", "realpath", path);
  const names = (native ? absolute(path) : posix.resolve(absolute(path))).split("/").reverse();
  const plain = new Set<string>();
  let real = "/";
  let links = 0;
  for (let name = names.pop(); name !== undefined; name = names.pop()) {
    const next = posix.join(real, name);
    // The way to the run's folder has no links, and nobody can change it.
    const isKnown = next === real || name === ".." || plain.has(next) || isBelow(inSuite ? root : SIMULATED, next);
    const text = isKnown ? undefined : yield* linkAt(next, native, names.at(-1));
    if (text instanceof Failure) throw systemError(text.errno, native ? "realpath" : "lstat", native ? path : next);
    if (text === undefined) {
      real = next;
      if (!native) plain.add(next);
    } else if (++links > LINK_LIMIT) throw systemError("ELOOP", native ? "realpath" : "stat", path);
    else {
      if (text.startsWith("/")) real = "/";
      names.push(...text.split("/").reverse());
    }
  }
  return encoded(real, format);
}

/** The first folder that it made, if any. */
function* makeFolders(path: string, mode: number, whole: string): FsWork<string | undefined> {
  let first: string | undefined;
  let reply = yield* attempt({ name: "mkdir", path, mode });
  if (reply?.errno === "ENOENT" && posix.dirname(path) !== path && path !== "") {
    first = yield* makeFolders(posix.dirname(path), mode, whole);
    reply = yield* attempt({ name: "mkdir", path, mode });
  }
  if (reply === undefined) return first ?? path;
  if (reply.errno !== "EEXIST") throw systemError(reply.errno, "mkdir", whole);
  const there = yield* statOf(path, true);
  if (there instanceof Failure) throw systemError(there.errno, "mkdir", whole);
  if (there.kind !== "folder") throw systemError(path === whole ? "EEXIST" : "ENOTDIR", "mkdir", whole);
  return first;
}

export function* mkdir(given: unknown, how?: unknown): FsWork<string | undefined> {
  const path = pathOf(given);
  const options = typeof how === "number" || typeof how === "string" ? { mode: how } : optionsOf(how);
  const mode = masked(folderMode(modeOf(options["mode"], 0o777)));
  const recursive = "recursive" in options && options["recursive"] === true;
  return yield* recursive ? makeFolders(path, mode, path) : make({ name: "mkdir", path, mode });
}

export function* mkdtemp(prefix: unknown, options?: unknown): FsWork<string | Buffer> {
  const format = optionsOf(options);
  const ending = Array.from(randomBytes(6), (byte) => NAME_CHARACTERS[byte % NAME_CHARACTERS.length]).join("");
  const path = pathOf(prefix, "prefix") + ending;
  yield* make({ name: "mkdir", path, mode: 0o700 }, "mkdtemp");
  return encoded(path, format);
}
