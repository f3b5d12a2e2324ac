/** The simulated `node:fs` and `node:fs/promises`: what stands in for each function of the real ones. */
import fs from "node:fs";
import { Writable } from "node:stream";
import { promisify } from "node:util";
import { running } from "../guest.js";
import { newPromise } from "../promises.js";
import { optionsOf } from "./arguments.js";
import { openAsBlob, openAsBlobSync } from "./blobs.js";
import * as contents from "./contents.js";
import { copyFile, cp } from "./copying.js";
import { blocking, promised, withCallback, type Form } from "./forms.js";
import { opendir, openHandle, streamOptions } from "./handles.js";
import { readdir } from "./listing.js";
import * as names from "./names.js";
import { isOutsideFd } from "./outside.js";
import { rm, rmdir } from "./removing.js";
import { absolute, type FsWork } from "./system.js";
import { unwatchFile, watch, watchEach, watchFile } from "./watching.js";

type Begin = (...args: never[]) => FsWork<unknown>;
type Functions = Record<string, (...args: never[]) => unknown>;

/** Every function that has all three forms, or would have but for `FileHandle`. */
export function workOf(form: Form): Record<string, Begin> {
  const { close, fdatasync, fsync, ftruncate, open } = contents;
  const { access, chmod, fchmod, fchown, fstat, futimes, link, mkdir, mkdtemp, readlink, rename, symlink, unlink } =
    names;
  return {
    ...{ close, copyFile, fdatasync, fsync, ftruncate, opendir, statfs: names.statfs },
    ...{ access, chmod, fchmod, fchown, fstat, futimes, link, mkdir, mkdtemp, readlink, rename, symlink, unlink },
    open: form === "promise" ? openHandle : open,
    readFile: (file, options) => contents.readFile(file, options, form),
    writeFile: (file, data, options) => contents.writeFile(file, data, options, "w", form),
    appendFile: (file, data, options) => contents.writeFile(file, data, options, "a", form),
    truncate: (file, size) => contents.truncate(file, size, form),
    cp: (from, to, options) => cp(from, to, options, form),
    rm: (path, options) => rm(path, options, form),
    rmdir: (path, options) => rmdir(path, options, form),
    readdir: (path, options) => readdir(path, options, form),
    realpath: (path, options) => names.realpath(path, options, form === "promise"),
    stat: (path, options) => names.stat(path, options, true, form === "sync"),
    lstat: (path, options) => names.stat(path, options, false, form === "sync"),
    chown: (path, uid, gid) => names.chown(path, uid, gid, true),
    lchown: (path, uid, gid) => names.chown(path, uid, gid, false),
    utimes: (path, atime, mtime) => names.utimes(path, atime, mtime, true),
    lutimes: (path, atime, mtime) => names.utimes(path, atime, mtime, false),
  };
}

type Loose<T> = (...args: unknown[]) => FsWork<T>;

/** Whatever Node has and we have not, today or in a later version, is beyond the checker. */
function unmodelled(real: object, prefix: string): Functions {
  const isCall = ([name, { value }]: [string, PropertyDescriptor]): boolean =>
    /^[a-z]/.test(name) && typeof value === "function";
  const calls = Object.entries(Object.getOwnPropertyDescriptors(real)).filter(isCall);
  return Object.fromEntries(calls.map(([name]) => [name, () => running().unseen(`calls ${prefix}.${name}`)]));
}

/** Those of `functions` that this Node has. They need a module's machine, so a suite cannot call them. */
function ofMachine(real: object, functions: Functions): Functions {
  const guarded = ([name, simulated]: [string, Functions[string]]): [string, Functions[string]] => [
    name,
    (...args) => (running().identity.inSuite ? running().unseen(`calls fs.${name}`) : simulated(...args)),
  ];
  return Object.fromEntries(
    Object.entries(functions)
      .filter(([name]) => name in real)
      .map(guarded),
  );
}

/** For functions that reach the disk only through others, which are simulated. */
const nodesOwn = (real: object, ...own: string[]): Functions =>
  Object.fromEntries(own.map((name) => [name, Reflect.get(real, name) as Functions[string]]));

function* disposable(prefix: unknown, options: unknown, form: Form): FsWork<object> {
  const path = yield* names.mkdtemp(prefix, options);
  const whole = absolute(String(path));
  const removal = (): FsWork<void> => rm(whole, { recursive: true, force: true }, form);
  const remove = form === "sync" ? () => blocking(removal()) : () => promised(removal);
  return { path, remove, [form === "sync" ? Symbol.dispose : Symbol.asyncDispose]: remove };
}

/** In a suite, the one stream that can be simulated is a log's. */
function logStream(path: string, options: unknown): Writable {
  const { flags } = optionsOf(options);
  if (flags !== "a") return running().unseen("opens a file stream in a suite");
  const fd = blocking(contents.open(path, flags, undefined));
  if (!isOutsideFd(fd)) return running().unseen(`opens a stream to ${path} in a suite`);
  return new Writable({ write: (_chunk, _encoding, done) => done() });
}

function streams(): Functions {
  const { createReadStream, createWriteStream } = fs;
  const create = (real: (path: string, options: never) => unknown) => (path: string, options: unknown) =>
    // Node's streams call the real module, which is replaced only while a module is checked.
    running().identity.inSuite ? logStream(path, options) : real(path, streamOptions(options) as never);
  return { createReadStream: create(createReadStream), createWriteStream: create(createWriteStream) };
}

function callbackAndSync(): Functions {
  const others = ofMachine(fs, {
    ...{ watch, watchFile, unwatchFile, openAsBlob, openAsBlobSync },
    ...nodesOwn(fs, "glob", "globSync"),
    mkdtempDisposableSync: (prefix, options) => blocking(disposable(prefix, options, "sync")),
  });
  const all = { ...unmodelled(fs, "fs"), ...streams(), ...others };
  for (const [name, begin] of Object.entries(workOf("sync")))
    all[`${name}Sync`] = (...args) => blocking(begin(...args));
  for (const [name, begin] of Object.entries(workOf("callback"))) {
    all[name] = (...args) => withCallback(args, begin as Loose<unknown>);
  }
  for (const name of ["read", "readv", "write", "writev"] as const) {
    const begin = contents[name] as Loose<[number, unknown]>;
    all[`${name}Sync`] = (...args) => blocking(begin(...args))[0];
    all[name] = (...args) => withCallback(args, begin, (pair) => pair);
  }
  const native: Loose<unknown> = (path, options) => names.realpath(path, options, true);
  Object.assign(all["realpathSync"] ?? {}, { native: (...args: unknown[]) => blocking(native(...args)) });
  Object.assign(all["realpath"] ?? {}, { native: (...args: unknown[]) => withCallback(args, native) });
  const exists = (path: unknown, callback: (found: boolean) => void): void =>
    withCallback([path, (_: unknown, found: boolean) => callback(found)], names.exists);
  const rethrow = (error: unknown): void => {
    if (error) throw error;
  };
  return Object.assign(all, {
    existsSync: (path: unknown) => blocking(names.exists(path)),
    exists: Object.assign(exists, { [promisify.custom]: (path: unknown) => newPromise((done) => exists(path, done)) }),
    close: (fd: unknown, callback: unknown = rethrow) => withCallback([fd, callback], contents.close),
  });
}

function promises(): Functions {
  const others = ofMachine(fs.promises, {
    watch: watchEach,
    ...nodesOwn(fs.promises, "glob"),
    mkdtempDisposable: (prefix, options) => promised(() => disposable(prefix, options, "promise")),
  });
  const all = { ...unmodelled(fs.promises, "fs.promises"), ...others };
  for (const [name, begin] of Object.entries(workOf("promise"))) {
    if (name in fs.promises) all[name] = (...args) => promised(() => begin(...args));
  }
  return all;
}

export const FS: Readonly<Functions> = callbackAndSync();
export const FS_PROMISES: Readonly<Functions> = promises();
