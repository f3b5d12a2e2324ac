/**
 * A function that a test took from `node:fs` before the check began is the real one, and cannot be replaced. So the
 * native calls under it are: each is simulated, or else stopped before it reaches the real disk.
 */
import type { BigIntStats } from "node:fs";
import { Failure } from "../../../spec/syscalls.js";
import { running } from "../guest.js";
import { bindingOf } from "../node/holders.js";
import type { Members } from "../node/sorting.js";
import { encoded, optionsOf, pathOf } from "./arguments.js";
import * as contents from "./contents.js";
import { blocking, promised, withCallback } from "./forms.js";
import { workOf } from "./index.js";
import { listed } from "./listing.js";
import * as names from "./names.js";
import { rm } from "./removing.js";
import { ENTRY_TYPES } from "./stats.js";
import { statOf, type FsWork } from "./system.js";

type Begin = (...args: never[]) => FsWork<unknown>;
type Done = (...results: unknown[]) => void;

const CAUSE =
  "a function of the test calls a part of node:fs that was stored in a variable before the check began, and would " +
  "reach the real disk: write `fs.cpSync(…)`, or move the call into the module";

const refuse = (): never => running().stop({ inconclusive: CAUSE });

const FIELDS = ["dev", "mode", "nlink", "uid", "gid", "rdev", "blksize", "ino", "size", "blocks"] as const;
const SECOND = 1_000_000_000n;

/** Node makes its `Stats` from a row of numbers, in which a time is seconds and then nanoseconds. */
function* asRow(work: FsWork<unknown>, isBig: boolean): FsWork<unknown> {
  const stats = (yield* work) as BigIntStats | undefined;
  if (stats === undefined) return undefined;
  const times = [stats.atimeNs, stats.mtimeNs, stats.ctimeNs, stats.birthtimeNs];
  const row = [...FIELDS.map((field) => stats[field]), ...times.flatMap((time) => [time / SECOND, time % SECOND])];
  if (isBig) return BigInt64Array.from(row);
  // `realpathSync` looks here for the last one.
  (bindingOf("fs")["statValues"] as Float64Array).set(row.map(Number));
  return Float64Array.from(row, Number);
}

const stat =
  (follow: boolean): Begin =>
  (path, isBig, _request, throwIfNoEntry) =>
    asRow(names.stat(path, { bigint: true, throwIfNoEntry }, follow, true), isBig);

function* counted(work: FsWork<[count: number, data: unknown]>): FsWork<number> {
  return (yield* work)[0];
}

/** These take the arguments of the public function. */
const ALIKE =
  `access chmod chown close copyFile fchmod fchown fdatasync fsync ftruncate futimes lchown link lutimes mkdtemp
  open readlink rename rmdir symlink unlink utimes`.split(/\s+/);

const SIMULATED: Readonly<Record<string, Begin>> = {
  ...Object.fromEntries(Object.entries(workOf("callback")).filter(([name]) => ALIKE.includes(name))),
  stat: stat(true),
  lstat: stat(false),
  fstat: (fd, isBig) => asRow(names.fstat(fd, { bigint: true }), isBig),
  existsSync: names.exists,
  mkdir: (path, mode, recursive) => names.mkdir(path, { mode, recursive }),
  realpath: (path, encoding) => names.realpath(path, encoding, true),
  rmSync: (path, maxRetries, recursive, retryDelay) =>
    rm(path, { force: true, maxRetries, recursive, retryDelay }, "sync"),
  read: (fd, ...rest) => counted(contents.read(fd, ...rest)),
  readBuffers: (fd, buffers, position) => counted(contents.readv(fd, buffers, position)),
  writeBuffer: (fd, buffer, ...rest) => counted(contents.write(fd, buffer, ...rest)),
  writeString: (fd, text, ...rest) => counted(contents.write(fd, text, ...rest)),
  writeBuffers: (fd, buffers, position) => counted(contents.writev(fd, buffers, position)),
  readFileUtf8: (file, flag) => contents.readFile(file, { encoding: "utf8", flag }, "sync"),
  writeFileUtf8: (file, text, flag, mode) =>
    contents.withFile(file, flag, mode, (fd) => contents.writeAll(fd, Buffer.from(text))),
  *readdir(path, encoding, typed: boolean) {
    const entries = yield* listed(pathOf(path), "scandir");
    const found = entries.map(([name]) => encoded(name, optionsOf(encoding)));
    return typed ? [found, entries.map(([, kind]) => ENTRY_TYPES[kind])] : found;
  },
  // Some versions put another argument before the path.
  *internalModuleStat(...args) {
    const found = yield* statOf(String(args.findLast((one) => typeof one === "string")), true);
    return found instanceof Failure ? -1 : Number(found.kind === "folder");
  },
  *openFileHandle(path, flags, mode) {
    const fd = yield* contents.open(path, flags, mode);
    const close = (): FsWork<undefined> => contents.close(fd);
    return { fd, getAsyncId: () => 0, close: () => promised(close), closeSync: () => blocking(close()) };
  },
};

const isRequest = (one: unknown): one is { oncomplete: Done } =>
  one instanceof (bindingOf("fs")["FSReqCallback"] as new () => object);

/** One argument says how the answer is wanted. Without it, the call blocks. */
function inAnyForm(begin: Begin, given: readonly unknown[]): unknown {
  const way = given.find((one) => one === bindingOf("fs")["kUsePromises"] || isRequest(one));
  const work = (): FsWork<unknown> => begin(...(given.map((one) => (one === way ? undefined : one)) as never[]));
  if (isRequest(way)) return withCallback([(...results: unknown[]) => way.oncomplete(...results)], work);
  return way ? promised(work) : blocking(work());
}

/** A later Node reads or writes a whole file in one job. */
const jobOf = (begin: Begin): unknown =>
  class {
    ondone: Done | undefined;
    readonly #args: never[];

    constructor(...args: never[]) {
      this.#args = args;
    }

    run(): void {
      const noDescriptor = -1;
      const done = (error: unknown, bytes?: Buffer): void =>
        bytes ? this.ondone?.(null, bytes, noDescriptor, bytes.length) : this.ondone?.(error);
      withCallback([done], () => begin(...this.#args));
    }
  };

const JOBS: Members = {
  ReadFileJob: jobOf((path, flag) => contents.readFile(path, { flag }, "promise")),
  WriteFileJob: jobOf((path, flag, mode, data) => contents.writeFile(path, data, { flag, mode }, "w", "promise")),
};

/** Classes that do nothing when they are made, and what only Node's loader calls. */
const HARMLESS = /^(FSReqCallback|StatWatcher|getFormatOfExtensionlessFile|internalModuleReadJSON|legacyMainResolve)$/;

function standInFor(name: string): unknown {
  const begin = SIMULATED[name];
  if (begin) return (...args: unknown[]) => inAnyForm(begin, args);
  // Node may call it with `new`.
  return JOBS[name] ?? new Proxy(Object, { apply: refuse, construct: refuse });
}

export function nativeMethods(): (readonly [holder: object, standIns: Members])[] {
  const natives = bindingOf("fs");
  const calls = Object.keys(natives).filter((name) => typeof natives[name] === "function" && !HARMLESS.test(name));
  // Node keeps some of the classes in variables of its own, so only their methods can be replaced.
  const classes = [...Object.entries(natives), ...Object.entries(bindingOf("fs_event_wrap"))]
    .filter(([name]) => /Job$|^(StatWatcher|FSEvent)$/.test(name))
    .map(([, real]) => [(real as { prototype: object }).prototype, { run: refuse, start: refuse }] as const);
  return [[natives, Object.fromEntries(calls.map((name) => [name, standInFor(name)]))], ...classes];
}
