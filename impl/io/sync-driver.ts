/** Runs an operation to its end, blocking the thread. */
import type { Call, Failure, Op } from "../../spec/syscalls.js";
import { currentFrame, isAsyncFunction, isThenable, newFrame, runInSyncFrame } from "./callbacks.js";
import { badInput, HoldfastError } from "./errors.js";
import { acquire, isHeld, release, selfWaitError, tryOnce, type Holder } from "./holds.js";
import { demand } from "./on-demand.js";
import { settingsOf, type Options, type Settings } from "./options.js";
import { perform } from "./perform.js";
import { Progress, type Request } from "./request.js";
import { Queue, type Ticket } from "./turns.js";

/** Makes one call, whatever it is. The checker reaches real folders through this. */
export function performSync(call: Call, settings: Settings): unknown {
  demand();
  return perform(call, settings);
}

const promiseError = (): HoldfastError =>
  badInput("a Sync function cannot wait for a promise: use the function without Sync");

function waitForLock(holder: Holder, fd: number, timeoutMs: number): boolean | Failure {
  for (const waits = acquire(holder, fd, timeoutMs); ;) {
    const { done, value } = waits.next();
    if (done) return value;
    if (!value.hold) {
      value.contender.waitSync(value.ms);
      continue;
    }
    value.hold.holder.hurry?.();
    if (isHeld(value.hold))
      throw selfWaitError(value.hold, "its holder cannot go on while a Sync function blocks the thread");
  }
}

function invoke(holder: Holder, { callback, section = false }: Call<"invoke">, progress: Progress<unknown>): unknown {
  let result: unknown;
  try {
    result = runInSyncFrame((holder.frame = newFrame(holder.within, section)), callback);
  } catch (error) {
    progress.passThrough(error);
    throw error;
  } finally {
    holder.frame = undefined;
  }
  if (!isThenable(result)) return result;
  // Nobody else has the promise, so its rejection would end the process.
  result.then(undefined, () => undefined);
  throw promiseError();
}

function answer(holder: Holder, call: Call, settings: Settings, progress: Progress<unknown>): unknown {
  if (call.name === "invoke") return invoke(holder, call, progress);
  if (call.name === "close") return release(call.fd);
  if (call.name !== "flock") return perform(call, settings);
  return call.wait ? waitForLock(holder, call.fd, settings.timeoutMs) : tryOnce(holder, call.fd);
}

/** We cannot wait for the asynchronous calls that were made before us, so we do their work. */
function finishEarlierCalls(path: string, { within }: Holder): void {
  const queue = Queue.find(path);
  if (!queue) return;
  for (let last: Ticket | undefined, next = queue.next(); next && next !== last; last = next, next = queue.next()) {
    next.hurry();
  }
  // Inside a callback, the calls that are left come after it, and so after us.
  if (within && queue.next()?.admitted) return;
  // What is left waits for a lock or a promise. An update will see our change, but a plain write would undo it.
  for (const ticket of [...queue.tickets]) {
    if (ticket.streams) {
      throw new HoldfastError("busy", `${path} is being written from a stream: await that call first`, { path });
    }
    if (ticket.lockFree) ticket.hurry();
  }
}

export function runSync<T>(request: Request<T>, settings: Settings): T {
  if (isAsyncFunction(request.callback)) throw promiseError();
  const holder: Holder = { within: currentFrame("sync"), frame: undefined };
  if (request.file !== undefined) finishEarlierCalls(request.file, holder);
  const progress = new Progress(request, () => []);
  try {
    for (let state = progress.step(undefined); ;) {
      if (state.done) return state.value;
      let [reply, thrown]: [unknown, boolean] = [undefined, false];
      try {
        reply = answer(holder, state.value, settings, progress);
      } catch (error) {
        [reply, thrown] = [error, true];
      }
      state = progress.step(reply, thrown);
    }
  } catch (error) {
    throw progress.failure(error);
  } finally {
    holder.ended = true;
  }
}

/**
 * Like `drive`, blocking the thread.
 *
 * @throws `HoldfastError` if the operation fails. What a callback of `sys.invoke` throws passes through.
 * @example
 * ```ts
 * const names = driveSync(sys.readdir("/srv/state"));
 * ```
 * @see [The checker](../../docs/checker.md)
 */
export function driveSync<T>(op: Op<T>, options?: Options): T {
  demand();
  return runSync({ op }, settingsOf(options));
}
