/** What a test can do to an operation: answer one of its calls, or act just before it. */
import { closing } from "../../../impl/durable/steps.js";
import { writeAll } from "../../../impl/durable/write.js";
import * as sys from "../../../impl/sys/calls.js";
import { Failure, type Call, type Errno, type Exit, type Op, type Stat } from "../../../spec/syscalls.js";
import { killedBefore, pretend, tamper, type PathOf } from "../../tamper.js";

/**
 * A call's name, and then the end of its path, such as `fsync delivery`. A descriptor stands for its path, a move is
 * `from → to`, a program is its arguments, and `*` is any text.
 */
export type Pattern = string;

export function subjectOf(call: Call, pathOf: PathOf): string {
  if (call.name === "run") return call.program.args.join(" ");
  if (call.name === "can") return call.capability;
  if ("to" in call) return `${call.path} → ${call.to}`;
  return "path" in call ? call.path : "fd" in call ? pathOf(call.fd) : "";
}

export function fits(pattern: Pattern, call: Call, pathOf: PathOf): boolean {
  const [name, ...words] = pattern.split(" ");
  if (name !== call.name) return false;
  const end = words.join(" ").replace(/[^\w*]/g, "\\$&");
  return new RegExp(`${end.replaceAll("*", ".*")}$`, "s").test(subjectOf(call, pathOf));
}

/** Puts `other` in the place of the first `times` calls that fit. */
export function replacing<T>(op: Op<T>, pattern: Pattern, other: (call: Call) => Op<unknown>, times = 1): Op<T> {
  let count = 0;
  return tamper(op, (call, pathOf) => {
    if (!fits(pattern, call, pathOf) || ++count > times) return undefined;
    return other(call);
  });
}

export const answering = <T>(op: Op<T>, pattern: Pattern, reply: unknown, times = 1): Op<T> =>
  replacing(op, pattern, () => pretend(reply), times);

export const failing = <T>(op: Op<T>, pattern: Pattern, errno: Errno = "EIO"): Op<T> =>
  answering(op, pattern, new Failure(errno));

/** Fails the first call that fits `pattern` after one that fits `earlier`. */
export function failingAfter<T>(op: Op<T>, earlier: Pattern, pattern: Pattern): Op<T> {
  const awaited = [earlier, pattern];
  return tamper(op, (call, pathOf) => {
    if (awaited[0] === undefined || !fits(awaited[0], call, pathOf)) return undefined;
    awaited.shift();
    return awaited.length === 0 ? pretend(new Failure("EIO")) : undefined;
  });
}

/** Changes some fields of what each such `stat` finds. */
export function amending<T>(op: Op<T>, pattern: Pattern, fields: Partial<Stat>): Op<T> {
  function* amended(call: Call): Op<unknown> {
    const reply = yield call;
    return reply instanceof Failure ? reply : { ...(reply as Stat), ...fields };
  }
  return replacing(op, pattern, amended, Infinity);
}

/** Another program does `rival` just before the first call that fits. */
export function interrupted<T>(op: Op<T>, pattern: Pattern, rival: Op<unknown>): Op<T> {
  return replacing(op, pattern, function* (call) {
    yield* rival;
    return yield call;
  });
}

/** Runs `op` up to the first call that fits, and ends it there as a kill would. */
export function* killedAt(op: Op<unknown>, pattern: Pattern): Op<void> {
  const wasKilled = yield* killedBefore(op, (call, pathOf) => fits(pattern, call, pathOf));
  if (!wasKilled) throw new Error(`there is no "${pattern}" to be killed at`);
}

export const exit = (status: number | null, stdout = "", stderr = ""): Exit => ({
  status,
  stdout: Buffer.from(stdout),
  stderr: Buffer.from(stderr),
});

export function* put(path: string, text: string, how: "truncate" | "append" = "truncate"): Op<void> {
  const fd = yield* sys.create(path, how, 0o644);
  yield* closing(fd, path, writeAll(fd, Buffer.from(text)));
}

export function* chmod(path: string, kind: "read" | "folder", mode: number): Op<void> {
  const fd = yield* sys.open(path, kind);
  yield* closing(fd, path, sys.fchmod(fd, mode));
}

/** Runs `op` while another program has the lock on `path`. */
export function* whileLocked<T>(path: string, kind: "read" | "folder", op: Op<T>): Op<T> {
  const fd = yield* sys.open(path, kind);
  yield* sys.flock(fd, "try");
  return yield* closing(fd, path, op);
}
