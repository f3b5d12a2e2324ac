/** The plain driver, for a thread in which other calls are under way: it knows their locks and keeps their order. */
import type { Call } from "../../spec/syscalls.js";
import { runWith } from "../sys/driver.js";
import { badInput, HoldfastError } from "../sys/errors.js";
import { perform, type Settings } from "../sys/perform.js";
import { runErrand } from "../sys/programs.js";
import { currentFrame, isAsyncFunction, isThenable, newFrame, runInSyncFrame } from "./callbacks.js";
import { acquire, isHeld, isHoldWait, release, selfWaitError, tryOnce, type Holder, type Waits } from "./holds.js";
import { recentListing } from "./listings.js";
import { operationOf, type Request } from "./request.js";
import { Queue, type Ticket } from "./turns.js";

const promiseError = (): HoldfastError =>
  badInput("a Sync function cannot wait for a promise: use the function without Sync");

function waitForLock(waits: Waits): unknown {
  for (let reply: unknown; ;) {
    const { done, value } = waits.next(reply);
    if (done) return value;
    if (!isHoldWait(value)) {
      reply = runErrand(value);
      continue;
    }
    value.hold.holder.hurry?.();
    if (isHeld(value.hold))
      throw selfWaitError(value.hold, "its holder cannot go on while a Sync function blocks the thread");
  }
}

function invoke(holder: Holder, { callback, section = false }: Call<"invoke">, file: string | undefined): unknown {
  let result: unknown;
  try {
    result = runInSyncFrame((holder.frame = newFrame(holder.within, section, file)), callback);
  } finally {
    holder.frame = undefined;
  }
  if (!isThenable(result)) return result;
  // Nobody else has the promise, so its rejection would end the process.
  result.then(undefined, () => undefined);
  throw promiseError();
}

function answer(holder: Holder, call: Call, settings: Settings, file: string | undefined): unknown {
  if (call.name === "invoke") return invoke(holder, call, file);
  if (call.name === "close") return release(call.fd);
  if (call.name === "readdir" && call.recent) return recentListing(call, settings);
  if (call.name !== "flock") return perform(call, settings);
  return waitForLock(call.wait ? acquire(holder, call.fd, settings.timeoutMs) : tryOnce(holder, call.fd));
}

/** We cannot wait for the asynchronous calls that were made before us, so we do their work. */
function finishEarlierCalls(path: string, { within }: Holder): void {
  const queue = Queue.find(path);
  if (!queue) return;
  // The callbacks that we run may make further calls, which are later than ours.
  const earlier = queue.aheadOf(within);
  for (let last: Ticket | undefined, next = queue.next(); next && next !== last; last = next, next = queue.next()) {
    next.hurry();
  }
  // FILES-13: what is left waits for a lock or a promise. An update will see our change, but a plain write would undo it.
  for (const ticket of earlier) {
    if (ticket.ended) continue;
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
  try {
    return runWith(
      operationOf(request, () => []),
      (call) => answer(holder, call, settings, request.file),
    );
  } finally {
    holder.ended = true;
  }
}
