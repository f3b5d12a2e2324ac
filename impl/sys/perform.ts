/** How each call of the vocabulary is made on a real system. */
import type { BigIntStats, Stats } from "node:fs";
import {
  Failure,
  POSIX_CAPABILITIES,
  type Call,
  type CallName,
  type Capability,
  type Kind,
  type Stat,
} from "../../spec/syscalls.js";
import { mayWrite, onAttribute } from "./access.js";
import { hasAddon, renameWithFlag } from "./addon.js";
import { fs, IS_WINDOWS, monotonicMs } from "./builtins.js";
import { close, open, write } from "./descriptors.js";
import { LACKING, toFailure } from "./errors.js";
import { tryLock } from "./locks.js";
import { runProgramSync } from "./programs.js";
import { sleepSync } from "./timers.js";

/** What a caller's options mean for the calls. */
export interface Settings {
  /** If not, no sync is made. */
  readonly durable: boolean;
  /** How long a `flock` may wait. */
  readonly timeoutMs: number;
}

/** By the type bits of a mode, which are the same on every system. */
const KINDS: Readonly<Record<number, Kind>> = { 4: "folder", 8: "file", 10: "symlink" };

const ABSENT = new Failure("ENOENT");

/** Asks for big integers, which are slow, only if an inode's number needs them. */
function statOf(look: (bigint: boolean) => Stats | BigIntStats | undefined): Stat | Failure {
  let stats = look(false);
  if (stats && !Number.isSafeInteger(stats.ino)) stats = look(true);
  if (!stats) return ABSENT;
  const mode = Number(stats.mode);
  return {
    kind: KINDS[mode >> 12] ?? "other",
    inode: `${stats.dev}:${stats.ino}`,
    size: Number(stats.size),
    mode: mode & 0o7777,
    uid: Number(stats.uid),
    gid: Number(stats.gid),
    links: Number(stats.nlink),
    modifiedMs: Math.floor(Number(stats.mtimeMs)),
  };
}

/** They keep names apart and guard no secret, so they are not worth the milliseconds that loading crypto takes. */
function randomDigits(): string {
  // Half a word at a time, since only small integers are quick to print.
  const part = (salt: number): string =>
    ((((Math.random() * 2 ** 16) ^ salt) & 0xffff) + 0x10000).toString(16).slice(1);
  return part(process.pid) + part(process.hrtime()[1]) + part(0) + part(0);
}

/** Loads the addon only for a capability that depends on it. */
function can(capability: Capability): boolean {
  return !IS_WINDOWS && (POSIX_CAPABILITIES.includes(capability) || hasAddon());
}

/** Filesystems that lack these calls disagree on the errno. Protocols see EPERM, which POSIX gives for it. */
const OPTIONAL: readonly CallName[] = ["symlink", "link", "fchmod", "fchown"];
const REFUSED = new Failure("EPERM");

function attempt(call: Exclude<Call, Call<"invoke">>, settings: Settings): unknown {
  switch (call.name) {
    case "open":
      return open(call.path, call.how, call.mode);
    case "close":
      return close(call.fd);
    case "read": {
      const buffer = Buffer.allocUnsafe(call.length);
      return buffer.subarray(0, fs.readSync(call.fd, buffer, 0, call.length, call.position));
    }
    case "write":
      return write(call.fd, call.bytes);
    case "ftruncate":
      return fs.ftruncateSync(call.fd, call.size);
    case "fsync":
      return settings.durable ? fs.fsyncSync(call.fd) : undefined;
    case "fstat":
      return statOf((bigint) => fs.fstatSync(call.fd, { bigint }));
    case "fchmod":
      return fs.fchmodSync(call.fd, call.mode);
    case "fchown":
      return fs.fchownSync(call.fd, call.uid, call.gid);
    case "flock":
      return tryLock(call.fd);
    case "getxattr":
    case "fsetxattr":
    case "fremovexattr":
      return onAttribute(call);
    case "stat":
      return statOf((bigint) => fs.statSync(call.path, { bigint }));
    case "lstat":
      // Spares an exception on the hot path. With `stat`, newer Nodes would also hide ENOTDIR.
      return statOf((bigint) => fs.lstatSync(call.path, { bigint, throwIfNoEntry: false }));
    case "access":
      return mayWrite(call.path);
    case "readlink":
      return fs.readlinkSync(call.path);
    case "readdir":
      return fs.readdirSync(call.path).sort();
    case "mkdir":
      return fs.mkdirSync(call.path, call.mode);
    case "rmdir":
      return fs.rmdirSync(call.path);
    case "unlink":
      return fs.unlinkSync(call.path);
    case "symlink":
      return can("symlinks") ? fs.symlinkSync(call.text, call.path) : REFUSED;
    case "link":
      return fs.linkSync(call.path, call.to);
    case "rename":
      return fs.renameSync(call.path, call.to);
    case "renameNoReplace":
    case "exchange":
      return renameWithFlag(call.name, call.path, call.to);
    case "run":
      return runProgramSync(call.program);
    case "now":
      return Date.now();
    case "monotonic":
      return monotonicMs();
    case "sleep":
      return sleepSync(call.ms);
    case "random":
      return randomDigits();
    case "durable":
      return settings.durable;
    case "can":
      return can(call.capability);
  }
}

/** Makes one call and returns its result or `Failure`. It tries a lock once. */
export function perform(call: Call, settings: Settings): unknown {
  if (call.name === "invoke") return call.callback();
  try {
    return attempt(call, settings);
  } catch (error) {
    const failure = toFailure(error);
    return OPTIONAL.includes(call.name) && LACKING.includes(failure.errno) ? REFUSED : failure;
  }
}


