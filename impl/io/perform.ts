/** How each call of the vocabulary is made on a real system. */
import { Failure, type Call, type CallName } from "../../spec/syscalls.js";
import { fs, monotonicMs } from "./builtins.js";
import { LACKING } from "./errors.js";
import { randomDigits, statOf, toFailure } from "./node-calls.js";
import { onDemand } from "./on-demand.js";
import type { Settings } from "./options.js";
import { onAttribute } from "./platform/attributes.js";
import { can } from "./platform/capabilities.js";
import { close, open, write } from "./platform/descriptors.js";
import { tryLock } from "./platform/locks.js";
import { native } from "./platform/native/index.js";
import { sleepSync } from "./timers.js";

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
      return onDemand.mayWrite(call.path);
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
    case "exchange": {
      const calls = native();
      return calls ? calls.renameWithFlag(call.name, call.path, call.to) : new Failure("EINVAL");
    }
    case "run":
      return onDemand.runProgramSync(call.program);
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
