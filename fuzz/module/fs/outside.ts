/** Calls that the simulated disk does not get. Reads go to the real system and are no steps, since no actor can change them. */
import fs from "node:fs";
import { Failure, type Errno, type Kind } from "../../../spec/syscalls.js";
import { canRead, canWrite, flagsOf, has, type DiskCall, type DiskStat } from "../../disk/disk-call.js";
import { currentGuest, perGuest, running } from "../guest.js";
import { randomBytes } from "../node/chance.js";
import { printError } from "../node/stdio.js";

/** Taken now and called aside, since it and the native calls under it are replaced while a check runs. */
const really = <Call extends (...args: never[]) => unknown>(call: Call): Call =>
  ((...args) => (currentGuest() ? running().aside(() => call(...args)) : call(...args))) as Call;

const [openSync, readSync, closeSync] = [really(fs.openSync), really(fs.readSync), really(fs.closeSync)];
const [statSync, lstatSync, fstatSync] = [really(fs.statSync), really(fs.lstatSync), really(fs.fstatSync)];
const [readdirSync, readlinkSync] = [really(fs.readdirSync), really(fs.readlinkSync)];

const FIRST_FD = 1 << 20;
const UNSIZED_BYTES = 64 * 1024;
/** A FIFO would stop the whole check. */
const WITHOUT_WAITING = fs.constants.O_RDONLY | fs.constants.O_NONBLOCK;
const SINKS = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];
const RANDOM_DEVICES = ["/dev/random", "/dev/urandom"];

type Opened = number | "sink" | "random" | { rest: Buffer };

/** By descriptor: a real one, a device that is simulated, or what is left to read of a made-up file. */
const opened = perGuest((guest) => {
  const table = new Map<number, Opened>([0, 1, 2].map((fd) => [fd, "sink"]));
  guest.cleanUps.push(() => table.forEach((real) => typeof real === "number" && closeSync(real)));
  return table;
});

export const isOutsideFd = (fd: number): boolean => fd <= 2 || fd >= FIRST_FD;

const LOOKS = new Set(["stat", "lstat", "readlink", "readdir"]);

export function onlyLooks(call: DiskCall): boolean {
  if (call.name !== "open") return LOOKS.has(call.name);
  return !canWrite(flagsOf(call)) && (flagsOf(call) & (fs.constants.O_CREAT | fs.constants.O_TRUNC)) === 0;
}

const kindOf = (one: fs.Stats | fs.Dirent): Kind =>
  one.isFile() ? "file" : one.isDirectory() ? "folder" : one.isSymbolicLink() ? "symlink" : "other";

function toStat(stats: fs.Stats): DiskStat {
  const { size, uid, gid, atimeMs, mtimeMs, ctimeMs, birthtimeMs } = stats;
  const kind = kindOf(stats);
  const own = { inode: `${stats.dev}:${stats.ino}`, mode: stats.mode & 0o7777, links: stats.nlink };
  return { kind, size, uid, gid, atimeMs, mtimeMs, ctimeMs, birthtimeMs, ...own };
}

/** The logs that a protocol's code has appended to. What it writes there is dropped, so it must not look at them. */
const logs = perGuest(() => new Set<string>());

export const opensLog = (call: DiskCall): boolean =>
  running().identity.inSuite &&
  call.name === "open" &&
  has(flagsOf(call), fs.constants.O_APPEND) &&
  !canRead(flagsOf(call));

function add(what: Opened): number {
  const table = opened();
  let fd = FIRST_FD;
  while (table.has(fd)) fd++;
  table.set(fd, what);
  return fd;
}

export const openText = (text: string): number => add({ rest: Buffer.from(text) });

function open(path: string): number {
  const isSink = SINKS.includes(path) || logs().has(path);
  return add(isSink ? "sink" : RANDOM_DEVICES.includes(path) ? "random" : openSync(path, WITHOUT_WAITING));
}

function read(fd: number, length: number, position: number | undefined): Buffer {
  // The caller's buffer may be far larger than the file. Those of /proc give no size.
  const buffer = Buffer.allocUnsafe(Math.min(length, Math.max(fstatSync(fd).size, UNSIZED_BYTES)));
  return buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, position ?? null));
}

function onDescriptor(call: Extract<DiskCall, { fd: number }>): unknown {
  const real = opened().get(call.fd);
  if (real === undefined) return new Failure("EBADF");
  switch (call.name) {
    case "close":
      opened().delete(call.fd);
      return typeof real === "number" ? closeSync(real) : undefined;
    case "fstat":
      return toStat(typeof real === "number" ? fstatSync(real) : statSync("/dev/null"));
    case "read": {
      if (typeof real === "number") return read(real, call.length, call.position);
      if (typeof real === "string") return randomBytes(real === "random" ? call.length : 0);
      const bytes = real.rest.subarray(0, call.length);
      real.rest = real.rest.subarray(bytes.length);
      return bytes;
    }
    case "write":
      if (call.fd === 2) printError(call.bytes);
      return real === "sink" ? call.bytes.length : new Failure("EBADF");
    case "fsync":
      return undefined;
    default:
      return running().unseen(`calls ${call.name} on a file outside its folder`);
  }
}

function onPath(call: Extract<DiskCall, { path: string }>, onlyLooks: boolean): unknown {
  const { path } = call;
  const guest = running();
  if (/^\/proc\/\d/.test(path)) guest.unseen(`looks at ${path}, where simulated processes have no entry`);
  if (opensLog(call)) return (logs().add(path), open(path));
  if (logs().has(path)) guest.unseen(`looks at ${path}, a log whose lines are dropped`);
  if (call.name === "open" && (onlyLooks || SINKS.includes(path))) return open(path);
  if (call.name === "readdir" && call.kinds) {
    const entries = readdirSync(path, { withFileTypes: true }).map((one) => [one.name, kindOf(one)] as const);
    return entries.sort(([one], [other]) => (one < other ? -1 : 1));
  }
  if (call.name === "readdir") return readdirSync(path).sort();
  if (call.name === "readlink") return readlinkSync(path);
  if (onlyLooks) return toStat(call.name === "stat" ? statSync(path) : lstatSync(path));
  // Making sure of a folder that exists, or of the absence of a file, changes nothing.
  const exists = lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  if (call.name === "mkdir" && exists) return new Failure("EEXIST");
  if (call.name === "unlink" && !exists) return new Failure("ENOENT");
  return guest.unseen(`writes outside its folder (${call.name} ${path})`);
}

export function performOutside(call: DiskCall, onlyLooks = false): unknown {
  try {
    return "fd" in call ? onDescriptor(call) : "path" in call ? onPath(call, onlyLooks) : undefined;
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (syscall === undefined) throw error;
    return new Failure(code as Errno);
  }
}
