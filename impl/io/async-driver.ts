import fs from "node:fs";
import { Failure, type Call, type Op } from "../../spec/syscalls.js";
import { callError } from "./errors.js";
import { rename, requireSupportedSystem, tryFlock } from "./native.js";
import { lockPauses, OPEN_FLAGS, toFailure } from "./node-calls.js";
import { settingsOf, type AsyncOptions, type Settings } from "./options.js";
import { runProgram } from "./programs.js";
import { performSync } from "./sync-driver.js";

const ABORTED = new Failure("ECANCELED");
const SMALL_READ_BYTES = 64 * 1024;

/** Runs a call of Node's callback API, which works on plain descriptors, on the thread pool. */
function pooled<T = void>(
  start: (done: (error: Error | null, value: T) => void) => void,
  convert: (value: T) => unknown = (value) => value,
): Promise<unknown> {
  return new Promise((resolve) => start((error, value) => resolve(error ? toFailure(error) : convert(value))));
}

/** Resolves after `ms`, or with a failure as soon as `signal` fires. */
function sleep(ms: number, signal: AbortSignal | undefined): Promise<Failure | undefined> {
  if (signal?.aborted) return Promise.resolve(ABORTED);
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve(signal?.aborted ? ABORTED : undefined);
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
}

async function flock(fd: number, timeoutMs: number, signal: AbortSignal | undefined): Promise<boolean | Failure> {
  let reply = tryFlock(fd);
  if (reply !== false) return reply;
  for (const pause of lockPauses(timeoutMs)) {
    reply = (await sleep(pause, signal)) ?? tryFlock(fd);
    if (reply !== false) break;
  }
  return reply;
}

/** An abort lands only on a wait, a callback or a write, so that clean-ups and the syncs after a commit still run. */
function perform(call: Call, settings: Settings, signal: AbortSignal | undefined): unknown {
  switch (call.name) {
    case "open":
      if (call.how === "read" || call.how === "folder") return performSync(call, settings);
      return pooled<number>((done) => fs.open(call.path, OPEN_FLAGS[call.how], call.mode, done));
    case "read": {
      if (call.length <= SMALL_READ_BYTES) return performSync(call, settings);
      const buffer = Buffer.allocUnsafe(call.length);
      return pooled<number>(
        (done) => fs.read(call.fd, buffer, 0, call.length, call.position, done),
        (count) => buffer.subarray(0, count),
      );
    }
    case "write":
      return signal?.aborted ? ABORTED : pooled<number>((done) => fs.write(call.fd, call.bytes, done));
    case "ftruncate":
      return pooled((done) => fs.ftruncate(call.fd, call.size, done));
    case "fsync":
      return settings.durable ? pooled((done) => fs.fsync(call.fd, done)) : undefined;
    case "flock":
      return flock(call.fd, call.wait ? settings.timeoutMs : 0, signal);
    case "readdir":
      return pooled<string[]>(
        (done) => fs.readdir(call.path, done),
        (names) => names.sort(),
      );
    case "mkdir":
      return pooled((done) => fs.mkdir(call.path, call.mode, done));
    case "rmdir":
    case "unlink":
      return pooled((done) => fs[call.name](call.path, done));
    case "symlink":
      return pooled((done) => fs.symlink(call.text, call.path, done));
    case "link":
    case "rename":
      return pooled((done) => fs[call.name](call.path, call.to, done));
    case "renameNoReplace":
    case "exchange":
      return rename(call.name, call.path, call.to);
    case "run":
      return runProgram(call.program);
    case "sleep":
      return sleep(call.ms, signal);
    case "invoke":
      return signal?.aborted ? ABORTED : call.callback();
    // Lookups and calls on an open inode wait for no lock and no journal. A trip to the pool costs ten times as much.
    case "stat":
    case "lstat":
    case "readlink":
    case "close":
    case "fstat":
    case "fchmod":
    case "fchown":
    case "now":
    case "monotonic":
    case "random":
    case "durable":
      return performSync(call, settings);
  }
}

/** Runs an operation to its end without blocking the event loop. */
export async function drive<T>(op: Op<T>, options: AsyncOptions = {}): Promise<T> {
  requireSupportedSystem();
  const settings = settingsOf(options);
  if (options.signal?.aborted) throw callError("start", ABORTED.errno, []);
  let state = op.next();
  while (!state.done) {
    let reply: unknown;
    try {
      reply = await perform(state.value, settings, options.signal);
    } catch (error) {
      // Thrown inside the operation, so that it closes what it holds.
      state = op.throw(error);
      continue;
    }
    state = op.next(reply);
  }
  return state.value;
}
