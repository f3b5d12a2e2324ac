/** The `node:fs` functions that remove or copy whole folders, one name at a time. */
import { posix } from "node:path";
import { Failure } from "../../../spec/syscalls.js";
import type { DiskStat } from "../../disk/disk-call.js";
import { optionsOf, pathOf, refuse, type Options } from "./arguments.js";
import { copyFile } from "./contents.js";
import { chmod, mkdir, symlink, unlink, utimes } from "./names.js";
import { absolute, attempt, make, statOf, systemError, type FsWork } from "./system.js";

const RETRIED = ["EBUSY", "EMFILE", "ENFILE", "ENOTEMPTY", "EPERM"];

/** What a rival has removed meanwhile is no error. */
function* removeTree(path: string, known?: DiskStat): FsWork<void> {
  const stat = known ?? (yield* statOf(path, false));
  if (stat instanceof Failure && stat.errno === "ENOENT") return;
  const name = !(stat instanceof Failure) && stat.kind === "folder" ? "rmdir" : "unlink";
  let reply = yield* attempt({ name, path });
  if (name === "rmdir" && reply?.errno === "ENOTEMPTY") {
    const names = yield* attempt<string[]>({ name: "readdir", path });
    if (names instanceof Failure && names.errno !== "ENOENT") throw systemError(names.errno, "scandir", path);
    for (const child of names instanceof Failure ? [] : names) yield* removeTree(`${path}/${child}`);
    reply = yield* attempt({ name, path });
  }
  if (reply && reply.errno !== "ENOENT") throw systemError(reply.errno, name, path);
}

function* removeRetrying(path: string, stat: DiskStat, { maxRetries = 0 }: Options): FsWork<void> {
  for (let tries = 0; ; tries++) {
    try {
      return yield* removeTree(path, tries === 0 ? stat : undefined);
    } catch (error) {
      if (tries >= Number(maxRetries) || !RETRIED.includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    }
  }
}

export function* rm(given: unknown, how?: unknown): FsWork<void> {
  const [path, options] = [pathOf(given), optionsOf(how)];
  const stat = yield* statOf(path, false);
  if (stat instanceof Failure) {
    if (options["force"] && stat.errno === "ENOENT") return;
    throw systemError(stat.errno, "lstat", path);
  }
  if (stat.kind === "folder" && !options["recursive"]) {
    const error = new Error(`Path is a directory: rm returned EISDIR (is a directory) ${path}`);
    throw Object.assign(error, { code: "ERR_FS_EISDIR", errno: 21, syscall: "rm", path });
  }
  yield* removeRetrying(path, stat, options);
}

export function* rmdir(given: unknown, how?: unknown): FsWork<void> {
  const [path, options] = [pathOf(given), optionsOf(how)];
  const stat = options["recursive"] ? yield* make<DiskStat>({ name: "lstat", path }) : undefined;
  yield* stat?.kind === "folder" ? removeRetrying(path, stat, options) : make({ name: "rmdir", path });
}

const refuseCopy = (code: string, why: string): never => refuse(`ERR_FS_${code}`, why, Error);

function* copyTree(from: string, to: string, options: Options): FsWork<void> {
  const { filter, dereference, recursive, force = true, errorOnExist, preserveTimestamps, verbatimSymlinks } = options;
  const wanted: unknown = typeof filter === "function" ? filter(from, to) : true;
  if (!(wanted instanceof Promise ? yield wanted : wanted)) return;
  const source = yield* make<DiskStat>({ name: dereference ? "stat" : "lstat", path: from });
  const found = yield* statOf(to, dereference === true);
  if (found instanceof Failure && found.errno !== "ENOENT") throw systemError(found.errno, "lstat", to);
  const target = found instanceof Failure ? undefined : found;
  const isFolder = source.kind === "folder";
  if (target?.inode === source.inode) refuseCopy("CP_EINVAL", "src and dest cannot be the same");
  if (target && isFolder !== (target.kind === "folder")) {
    refuseCopy(isFolder ? "CP_DIR_TO_NON_DIR" : "CP_NON_DIR_TO_DIR", `cannot overwrite ${to} with ${from}`);
  }
  if (isFolder && absolute(to).startsWith(`${absolute(from)}/`))
    refuseCopy("CP_EINVAL", `cannot copy ${from} into itself`);
  if (!target) yield* mkdir(posix.dirname(to), { recursive: true });
  if (isFolder) {
    if (!recursive) refuseCopy("EISDIR", `${from} is a directory (not copied)`);
    if (!target) yield* mkdir(to);
    for (const name of yield* make<string[]>({ name: "readdir", path: from }, "opendir")) {
      yield* copyTree(posix.join(from, name), posix.join(to, name), options);
    }
    if (!target) yield* chmod(to, source.mode);
  } else if (source.kind === "symlink") {
    const text = yield* make<string>({ name: "readlink", path: from });
    if (target?.kind === "symlink") yield* unlink(to);
    yield* symlink(verbatimSymlinks ? text : posix.resolve(absolute(from), "..", text), to);
  } else if (!target || force) {
    if (target) yield* unlink(to);
    yield* copyFile(from, to, options["mode"]);
    if (preserveTimestamps) yield* utimes(to, new Date(source.atimeMs ?? 0), new Date(source.mtimeMs ?? 0), true);
  } else if (errorOnExist) refuseCopy("CP_EEXIST", `${to} already exists`);
}

export const cp = (from: unknown, to: unknown, options?: unknown): FsWork<void> =>
  copyTree(pathOf(from, "src"), pathOf(to, "dest"), optionsOf(options));
