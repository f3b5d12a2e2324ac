/** `copyFile` and `cp`. None of their ways is atomic, and each leaves something else when it is cut short. */
import { constants } from "node:fs";
import { posix } from "node:path";
import { Failure } from "../../../spec/syscalls.js";
import { has, type DiskStat } from "../../disk/disk-call.js";
import { integerOf, optionsOf, pathOf, refuse, type Options } from "./arguments.js";
import { ftruncate, withFile, writeAll } from "./contents.js";
import type { Form } from "./forms.js";
import { chmod, mkdir, symlink, unlink } from "./names.js";
import { absolute, attempt, make, statOf, systemError, type FsWork } from "./system.js";
import { nodeHas } from "./traits.js";

const { COPYFILE_EXCL, COPYFILE_FICLONE_FORCE, O_CREAT, O_EXCL, O_RDONLY, O_TRUNC, O_WRONLY } = constants;

const timesOf = ({ atimeMs = 0, mtimeMs = 0 }: DiskStat): { atimeMs: number; mtimeMs: number } => ({
  atimeMs,
  mtimeMs,
});

/** The kernel copies by itself, and no more than the size that was seen. */
function* transfer(from: number, to: number, size: number): FsWork<void> {
  if (size > 0) yield* writeAll(to, Buffer.from(yield* make<Uint8Array>({ name: "read", fd: from, length: size })));
}

function* copyInto(from: number, source: DiskStat, to: number, isNew: boolean): FsWork<void> {
  if (!isNew) {
    if ((yield* make<DiskStat>({ name: "fstat", fd: to })).inode === source.inode) return;
    yield* ftruncate(to);
  }
  if (nodeHas("copiesTimes")) {
    yield* make({ name: "futimes", fd: to, ...timesOf(source) });
    yield* attempt({ name: "fchown", fd: to, uid: source.uid, gid: source.gid });
  }
  yield* make({ name: "fchmod", fd: to, mode: source.mode });
  yield* transfer(from, to, source.size);
}

/** As libuv does it. A copy that fails is removed. */
export function* copyFile(source: unknown, target: unknown, givenMode?: unknown): FsWork<void> {
  const [path, dest, mode] = [pathOf(source, "src"), pathOf(target, "dest"), integerOf(givenMode ?? 0, "mode", 0, 7)];
  if (has(mode, COPYFILE_FICLONE_FORCE)) throw systemError("ENOTSUP", "copyfile", path, dest);
  const isNew = has(mode, COPYFILE_EXCL);
  let begun = false;
  try {
    yield* withFile(path, O_RDONLY, undefined, function* (from): FsWork<void> {
      const stat = yield* make<DiskStat>({ name: "fstat", fd: from });
      yield* withFile(dest, O_WRONLY | O_CREAT | (isNew ? O_EXCL : 0), stat.mode, (to) => {
        begun = true;
        return copyInto(from, stat, to, isNew);
      });
    });
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (syscall === undefined) throw error;
    if (begun) yield* attempt({ name: "unlink", path: dest });
    throw systemError(code as `E${string}`, "copyfile", path, dest);
  }
}

/** As `std::filesystem::copy_file`, which leaves a copy that has failed. */
const copyNatively = (path: string, dest: string, { mode, size }: DiskStat, flag: number): FsWork<void> =>
  withFile(path, O_RDONLY, undefined, (from) =>
    withFile(dest, O_WRONLY | O_CREAT | flag, mode, function* (to): FsWork<void> {
      yield* make({ name: "fchmod", fd: to, mode });
      yield* transfer(from, to, size);
    }),
  );

const refuseCopy = (code: string, why: string): never => refuse(`ERR_FS_${code}`, why, Error);

/** One thing to copy. `isNative` is set below a folder that Node has left to its C++. */
interface Copy {
  readonly from: string;
  readonly to: string;
  readonly source: DiskStat;
  readonly target: DiskStat | undefined;
  readonly isNative: boolean;
}

class Copier {
  readonly #options: Options;
  readonly #isSync: boolean;

  constructor(options: Options, form: Form) {
    this.#options = { force: true, ...options };
    this.#isSync = form === "sync";
  }

  *copy(from: string, to: string, isTop = true, isNative = false): FsWork<void> {
    const { filter, dereference, recursive } = this.#options;
    const wanted: unknown = typeof filter === "function" ? filter(from, to) : true;
    if (!(wanted instanceof Promise ? yield wanted : wanted)) return;
    const source = yield* make<DiskStat>({ name: dereference ? "stat" : "lstat", path: from });
    const found = yield* statOf(to, dereference === true);
    if (found instanceof Failure && found.errno !== "ENOENT") throw systemError(found.errno, "lstat", to);
    const target = found instanceof Failure ? undefined : found;
    const isFolder = source.kind === "folder";
    if (target?.inode === source.inode) refuseCopy("CP_EINVAL", "src and dest cannot be the same");
    if (target && isFolder !== (target.kind === "folder"))
      refuseCopy(isFolder ? "CP_DIR_TO_NON_DIR" : "CP_NON_DIR_TO_DIR", `cannot overwrite ${to} with ${from}`);
    if (isFolder && posix.resolve(absolute(to)).startsWith(`${posix.resolve(absolute(from))}/`))
      refuseCopy("CP_EINVAL", `cannot copy ${from} into itself`);
    if (isFolder && !recursive) refuseCopy("EISDIR", `${from} is a directory (not copied)`);
    if (isTop && !target && (yield* statOf(posix.dirname(to), true)) instanceof Failure)
      yield* mkdir(posix.dirname(to), { recursive: true });
    const copy = { from, to, source, target, isNative };
    yield* isFolder ? this.#folder(copy) : source.kind === "symlink" ? this.#link(copy) : this.#file(copy);
  }

  *#folder(copy: Copy): FsWork<void> {
    const { from, to, source, target } = copy;
    const { filter, dereference, force, errorOnExist } = this.#options;
    if (target && errorOnExist && !force && nodeHas(this.#isSync ? "cpSyncRefusesFolder" : "cpRefusesFolder"))
      refuseCopy("CP_EEXIST", `${to} already exists`);
    const isNative =
      !filter && (this.#isSync ? nodeHas("nativeCpSync") : nodeHas("nativeCp") && !target && !dereference);
    if (!target) yield* mkdir(to);
    else if (copy.isNative) yield* attempt({ name: "mkdir", path: to, mode: 0o777 });
    for (const name of yield* make<string[]>({ name: "readdir", path: from }, "opendir"))
      yield* this.copy(posix.join(from, name), posix.join(to, name), false, isNative);
    const finishes = nodeHas("cpFinishesFolders");
    if (finishes && !isNative) yield* this.#times(copy);
    if (!target && (finishes || !isNative)) yield* chmod(to, source.mode);
    if (finishes && isNative) yield* this.#times(copy);
  }

  *#link({ from, to, target }: Copy): FsWork<void> {
    const text = yield* make<string>({ name: "readlink", path: from });
    if (target?.kind === "symlink") yield* unlink(to);
    yield* symlink(this.#options["verbatimSymlinks"] ? text : posix.resolve(absolute(from), "..", text), to);
  }

  *#file(copy: Copy): FsWork<void> {
    const { from, to, source, target, isNative } = copy;
    const { force, errorOnExist, mode = 0 } = this.#options;
    if (target && !force) return errorOnExist ? refuseCopy("CP_EEXIST", `${to} already exists`) : undefined;
    const inPlace = isNative && this.#isSync;
    const overrides = !isNative && target !== undefined && this.#isSync && nodeHas("nativeCpFile");
    if (target && !inPlace) yield* unlink(to);
    if (inPlace || (overrides && mode === 0))
      yield* copyNatively(from, to, source, inPlace && force ? O_TRUNC : O_EXCL);
    else yield* copyFile(from, to, Number(mode) | (isNative ? COPYFILE_EXCL : 0));
    yield* this.#times(copy);
    if (inPlace ? nodeHas("cpFinishesFolders") : !overrides) yield* chmod(to, source.mode);
  }

  *#times({ to, source }: Copy): FsWork<void> {
    if (this.#options["preserveTimestamps"])
      yield* make({ name: "utimes", path: to, follow: true, ...timesOf(source) }, "utime");
  }
}

export const cp = (from: unknown, to: unknown, options: unknown, form: Form): FsWork<void> =>
  new Copier(optionsOf(options), form).copy(pathOf(from, "src"), pathOf(to, "dest"));
