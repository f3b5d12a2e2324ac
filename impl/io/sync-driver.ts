import fs from "node:fs";
import type { Call, Failure, Op } from "../../spec/syscalls.js";
import { HoldfastError } from "./errors.js";
import { renameSync, requireSupportedSystem, tryFlock } from "./native.js";
import { ABSENT, lockPauses, OPEN_FLAGS, randomDigits, toFailure, toStat } from "./node-calls.js";
import { settingsOf, type Options, type Settings } from "./options.js";
import { runProgramSync } from "./programs.js";

function sleep(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

function flock(fd: number, timeoutMs: number): boolean | Failure {
  let reply = tryFlock(fd);
  if (reply !== false) return reply;
  for (const pause of lockPauses(timeoutMs)) {
    sleep(pause);
    reply = tryFlock(fd);
    if (reply !== false) break;
  }
  return reply;
}

function invoke(callback: () => unknown): unknown {
  const result = callback();
  if (typeof (result as PromiseLike<unknown> | undefined)?.then !== "function") return result;
  throw new HoldfastError("bad-input", "a Sync function cannot wait for a promise: use the function without Sync");
}

function attempt(call: Exclude<Call, Call<"invoke">>, settings: Settings): unknown {
  switch (call.name) {
    case "open":
      return fs.openSync(call.path, OPEN_FLAGS[call.how], call.mode);
    case "close":
      return fs.closeSync(call.fd);
    case "read": {
      const buffer = Buffer.allocUnsafe(call.length);
      return buffer.subarray(0, fs.readSync(call.fd, buffer, 0, call.length, call.position));
    }
    case "write":
      return fs.writeSync(call.fd, call.bytes);
    case "ftruncate":
      return fs.ftruncateSync(call.fd, call.size);
    case "fsync":
      return settings.durable ? fs.fsyncSync(call.fd) : undefined;
    case "fstat":
      return toStat(fs.fstatSync(call.fd, { bigint: true }));
    case "fchmod":
      return fs.fchmodSync(call.fd, call.mode);
    case "fchown":
      return fs.fchownSync(call.fd, call.uid, call.gid);
    case "flock":
      return flock(call.fd, call.wait ? settings.timeoutMs : 0);
    case "stat":
      return toStat(fs.statSync(call.path, { bigint: true }));
    case "lstat": {
      // Spares an exception on the hot path. With `stat`, newer Nodes would also hide ENOTDIR.
      const stats = fs.lstatSync(call.path, { bigint: true, throwIfNoEntry: false });
      return stats ? toStat(stats) : ABSENT;
    }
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
      return fs.symlinkSync(call.text, call.path);
    case "link":
      return fs.linkSync(call.path, call.to);
    case "rename":
      return fs.renameSync(call.path, call.to);
    case "renameNoReplace":
    case "exchange":
      return renameSync(call.name, call.path, call.to);
    case "run":
      return runProgramSync(call.program);
    case "now":
      return Date.now();
    case "monotonic":
      return performance.now();
    case "sleep":
      return sleep(call.ms);
    case "random":
      return randomDigits();
    case "durable":
      return settings.durable;
  }
}

/** Makes one call and returns its result or {@link Failure}. The checker reaches a real folder through this too. */
export function performSync(call: Call, settings: Settings): unknown {
  if (call.name === "invoke") return invoke(call.callback);
  try {
    return attempt(call, settings);
  } catch (error) {
    return toFailure(error);
  }
}

/** Runs an operation to its end, blocking the thread. */
export function driveSync<T>(op: Op<T>, options?: Options): T {
  requireSupportedSystem();
  const settings = settingsOf(options);
  let state = op.next();
  while (!state.done) {
    let reply: unknown;
    try {
      reply = performSync(state.value, settings);
    } catch (error) {
      // Thrown inside the operation, so that it closes what it holds.
      state = op.throw(error);
      continue;
    }
    state = op.next(reply);
  }
  return state.value;
}
