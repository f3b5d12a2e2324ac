/** `FileHandle` and `Dir`. */
import { EventEmitter } from "node:events";
import fs from "node:fs";
import { createInterface, type Interface } from "node:readline";
import { Readable } from "node:stream";
import { newPromise } from "../promises.js";
import { optionsOf, pathOf, refuse } from "./arguments.js";
import * as contents from "./contents.js";
import { promised, withCallback } from "./forms.js";
import { readdir } from "./listing.js";
import * as names from "./names.js";
import { atOnce, type FsWork } from "./system.js";

function* named<Count extends string>(count: Count, other: string, work: FsWork<[number, unknown]>): FsWork<object> {
  const [bytes, data] = yield* work;
  return { [count]: bytes, [other]: data };
}

/** Node's streams take only its own handles, so they are given the descriptor, and this handle's way to close it. */
export function streamOptions(given: unknown): unknown {
  const handle = optionsOf(given)["fd"];
  if (!(handle instanceof FileHandle)) return given;
  const close = (_: number, done: (error?: unknown) => void): void => void handle.close().then(() => done(), done);
  const { read, write, writev, fsync } = fs;
  return { ...optionsOf(given), fd: handle.fd, fs: { read, write, writev, fsync, close } };
}

export class FileHandle extends EventEmitter {
  #fd: number;
  #busy = 0;
  #whenIdle: (() => void) | undefined;
  #closing: Promise<void> | undefined;

  constructor(fd: number) {
    super();
    this.#fd = fd;
  }

  get fd(): number {
    return this.#fd;
  }

  *#using<T>(syscall: string, begin: (fd: number) => FsWork<T>): FsWork<T> {
    if (this.#fd === -1) throw Object.assign(new Error("file closed"), { code: "EBADF", syscall });
    this.#busy++;
    try {
      return yield* begin(this.#fd);
    } finally {
      if (--this.#busy === 0) this.#whenIdle?.();
    }
  }

  #do<T>(syscall: string, begin: (fd: number) => FsWork<T>): Promise<T> {
    return promised(() => this.#using(syscall, begin));
  }

  appendFile(data: unknown, options?: unknown): Promise<void> {
    return this.writeFile(data, options);
  }
  chmod(mode: unknown): Promise<void> {
    return this.#do("fchmod", (fd) => names.fchmod(fd, mode));
  }
  chown(uid: unknown, gid: unknown): Promise<void> {
    return this.#do("fchown", (fd) => names.fchown(fd, uid, gid));
  }
  datasync(): Promise<void> {
    return this.#do("fdatasync", contents.fdatasync);
  }
  sync(): Promise<void> {
    return this.#do("fsync", contents.fsync);
  }
  read(...args: unknown[]): Promise<object> {
    return this.#do("read", (fd) => named("bytesRead", "buffer", contents.read(fd, ...args)));
  }
  readv(buffers: unknown[], position?: unknown): Promise<object> {
    return this.#do("readv", (fd) => named("bytesRead", "buffers", contents.readv(fd, buffers, position)));
  }
  readFile(options?: unknown): Promise<string | Buffer> {
    return this.#do("readFile", (fd) => contents.readFile(fd, options, "promise"));
  }
  stat(options?: unknown): Promise<fs.Stats> {
    return this.#do("fstat", (fd) => names.fstat(fd, options));
  }
  truncate(size?: unknown): Promise<void> {
    return this.#do("ftruncate", (fd) => contents.ftruncate(fd, size));
  }
  utimes(atime: unknown, mtime: unknown): Promise<void> {
    return this.#do("futimes", (fd) => names.futimes(fd, atime, mtime));
  }
  write(data: unknown, ...rest: unknown[]): Promise<object> {
    return this.#do("write", (fd) => named("bytesWritten", "buffer", contents.write(fd, data, ...rest)));
  }
  writev(buffers: unknown[], position?: unknown): Promise<object> {
    return this.#do("writev", (fd) => named("bytesWritten", "buffers", contents.writev(fd, buffers, position)));
  }
  writeFile(data: unknown, options?: unknown): Promise<void> {
    return this.#do("writeFile", (fd) => contents.writeFile(fd, data, options, "w", "promise"));
  }
  createReadStream(options?: unknown): fs.ReadStream {
    return fs.createReadStream("", { ...optionsOf(options), fd: this } as object);
  }
  createWriteStream(options?: unknown): fs.WriteStream {
    return fs.createWriteStream("", { ...optionsOf(options), fd: this } as object);
  }
  readLines(options?: unknown): Interface {
    return createInterface({ input: this.createReadStream(options), crlfDelay: Infinity });
  }
  readableWebStream(): unknown {
    return Readable.toWeb(this.createReadStream({ autoClose: false }));
  }

  /** It waits for the handle's other calls. Node binds it to its handle. */
  readonly close = (): Promise<void> =>
    (this.#closing ??= newPromise((resolve, reject) => {
      this.#whenIdle = () => {
        const fd = this.#fd;
        this.#fd = -1;
        promised(() => contents.close(fd)).then(resolve, reject);
      };
      if (this.#busy === 0) this.#whenIdle();
      this.emit("close");
    }));

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

export function* openHandle(path: unknown, flags?: unknown, mode?: unknown): FsWork<FileHandle> {
  return new FileHandle(yield* contents.open(path, flags, mode));
}

/** A folder's entries as they were when it was opened, which is one of the outcomes that POSIX allows. */
export class Dir {
  readonly path: string;
  #entries: unknown[] | undefined;

  constructor(path: string, entries: unknown[]) {
    this.path = path;
    this.#entries = entries;
  }

  #open(): unknown[] {
    return this.#entries ?? refuse("ERR_DIR_CLOSED", "Directory handle was closed", Error);
  }

  #later<T>(callback: unknown, compute: () => T): Promise<T> | void {
    return callback ? withCallback([callback], () => atOnce(compute)) : promised(() => atOnce(compute));
  }

  readSync(): unknown {
    return this.#open().shift() ?? null;
  }

  closeSync(): void {
    this.#open();
    this.#entries = undefined;
  }

  read(callback?: unknown): unknown {
    return this.#later(callback, () => this.readSync());
  }

  close(callback?: unknown): unknown {
    return this.#later(callback, () => this.closeSync());
  }

  async *entries(): AsyncGenerator {
    try {
      for (let entry = await this.read(); entry !== null; entry = await this.read()) yield entry;
    } finally {
      await this.close();
    }
  }

  [Symbol.asyncIterator](): AsyncGenerator {
    return this.entries();
  }

  [Symbol.dispose](): void {
    this.#entries = undefined;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return promised(() => atOnce(() => this[Symbol.dispose]()));
  }
}

// Node 20's has neither.
for (const symbol of [Symbol.dispose, Symbol.asyncDispose])
  if (!(symbol in fs.Dir.prototype)) Reflect.deleteProperty(Dir.prototype, symbol);

export function* opendir(path: unknown, options?: unknown): FsWork<Dir> {
  return new Dir(pathOf(path), yield* readdir(path, { ...optionsOf(options), withFileTypes: true }, "opendir"));
}
