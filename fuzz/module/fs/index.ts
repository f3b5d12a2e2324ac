/** The simulated `node:fs` and `node:fs/promises`: what stands in for each function of the real ones. */
import fs from "node:fs";
import { Writable } from "node:stream";
import { promisify } from "node:util";
import { running } from "../guest.js";
import { newPromise } from "../promises.js";
import { optionsOf } from "./arguments.js";
import * as contents from "./contents.js";
import { blocking, promised, withCallback } from "./forms.js";
import { opendir, openHandle, streamOptions } from "./handles.js";
import * as names from "./names.js";
import { isOutsideFd } from "./outside.js";
import type { FsWork } from "./system.js";
import { cp, rm, rmdir } from "./trees.js";

type Form = "sync" | "callback" | "promise";
type Begin = (...args: never[]) => FsWork<unknown>;
type Functions = Record<string, (...args: never[]) => unknown>;

/** Every function that has all three forms, or would have but for `FileHandle`. */
function workOf(form: Form): Record<string, Begin> {
  const { close, copyFile, fdatasync, fsync, ftruncate, open, truncate } = contents;
  const { access, chmod, fchmod, fchown, fstat, futimes, link, mkdir, mkdtemp, readlink, rename, symlink, unlink } =
    names;
  return {
    ...{ close, copyFile, fdatasync, fsync, ftruncate, truncate, cp, rm, rmdir, opendir },
    ...{ access, chmod, fchmod, fchown, fstat, futimes, link, mkdir, mkdtemp, readlink, rename, symlink, unlink },
    open: form === "promise" ? openHandle : open,
    readFile: (file, options) => contents.readFile(file, options, form === "sync" ? Infinity : contents.PIECE_BYTES),
    writeFile: (file, data, options) => contents.writeFile(file, data, options, "w", form === "promise"),
    appendFile: (file, data, options) => contents.writeFile(file, data, options, "a", form === "promise"),
    readdir: (path, options) => names.readdir(path, options),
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
  const all = { ...unmodelled(fs, "fs"), ...streams() };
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
  const all = unmodelled(fs.promises, "fs.promises");
  for (const [name, begin] of Object.entries(workOf("promise"))) {
    if (name in fs.promises) all[name] = (...args) => promised(() => begin(...args));
  }
  return all;
}

export const FS: Readonly<Functions> = callbackAndSync();
export const FS_PROMISES: Readonly<Functions> = promises();
