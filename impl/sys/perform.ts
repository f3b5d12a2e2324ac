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
import { copyAcl, onAttribute } from "./access.js";
import { hasLibc, hasWriter, renameWithFlag } from "./addon.js";
import { fs, IS_LINUX, IS_WINDOWS, monotonicMs } from "./builtins.js";
import { close, open, pathOf, through, write } from "./descriptors.js";
import { LACKING, toFailure } from "./errors.js";
import { isLocked, tryLock } from "./locks.js";
import { finish, runProgramSync, type Work } from "./programs.js";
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
    changedMs: Number(stats.ctimeMs),
  };
}

const OVERLAY_TYPE = 0x794c7630;

/** A folder that an overlay has merged shows one link, and the size of its top layer alone. */
function statFollowing(path: string): Stat | Failure {
  const stat = statOf((bigint) => fs.statSync(path, { bigint }));
  if (stat instanceof Failure || stat.kind !== "folder" || stat.links !== 1 || !IS_LINUX) return stat;
  return fs.statfsSync(path).type === OVERLAY_TYPE ? { ...stat, size: 0 } : stat;
}

/** `access` judges by the real user. Where root has taken on another, the permission bits must answer for that one. */
function mayWrite(path: string): Failure | undefined {
  fs.accessSync(path, fs.constants.W_OK);
  const user = process.geteuid?.();
  if (user === process.getuid?.() || user === 0) return undefined;
  const { mode, uid, gid } = fs.statSync(path);
  const bit = uid === user ? 0o200 : process.getgroups?.().includes(gid) ? 0o020 : 0o002;
  return mode & bit ? undefined : new Failure("EACCES");
}

/** Node's permission model turns off the calls on a descriptor, and allows those on its path. */
function eitherWay(byDescriptor: () => void, byPath: () => void): void {
  try {
    byDescriptor();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_ACCESS_DENIED") throw error;
    byPath();
  }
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
  if (POSIX_CAPABILITIES.includes(capability)) return !IS_WINDOWS;
  return (capability !== "attributes" || IS_LINUX) && hasLibc();
}

/** Filesystems that lack these calls disagree on the errno. Protocols see EPERM, which POSIX gives for it. */
const OPTIONAL: readonly CallName[] = ["symlink", "link", "fchmod", "fchown"];
const REFUSED = new Failure("EPERM");

function pinned(call: Call): Call {
  const { pin, toPin } = call;
  const path = pin && "path" in call && { path: through(pin, call.path) };
  const to = toPin && "to" in call && { to: through(toPin, call.to) };
  return path || to ? { ...call, ...path, ...to } : call;
}

/** For the calls that may need a tool, which an asynchronous driver must not wait for on the spot. */
export function* workOf(call: Call<"flock" | "isLocked" | "copyAcl">): Work<unknown> {
  try {
    if (call.name === "copyAcl") return yield* copyAcl(pinned(call) as typeof call);
    return yield* (call.name === "flock" ? tryLock : isLocked)(call.fd);
  } catch (error) {
    return toFailure(error);
  }
}

function attempt(given: Call, settings: Settings): unknown {
  const call = pinned(given) as Exclude<Call, Call<"invoke">>;
  switch (call.name) {
    case "open":
      return open((given as typeof call).path, call.how, call.mode, call.noFollow, call.path);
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
      return eitherWay(
        () => fs.fchmodSync(call.fd, call.mode),
        () => fs.chmodSync(pathOf(call.fd), call.mode),
      );
    case "fchown":
      return eitherWay(
        () => fs.fchownSync(call.fd, call.uid, call.gid),
        () => fs.lchownSync(pathOf(call.fd), call.uid, call.gid),
      );
    case "flock":
    case "isLocked":
    case "copyAcl":
      return finish(workOf(call));
    case "hasWriter":
      return hasWriter(call.fd);
    case "listxattr":
    case "getxattr":
    case "fsetxattr":
    case "fremovexattr":
      return onAttribute(call);
    case "stat":
      return statFollowing(call.path);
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
    case "user":
      return process.geteuid?.() ?? 0;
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
