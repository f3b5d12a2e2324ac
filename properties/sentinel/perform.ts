/** The model's operations, carried out by the public functions. */
import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as sentinel from "../../impl/sentinel/index.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import type { Work } from "../../model/sentinel.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { exposed, swapIn, VAULT } from "../intruder.js";
import { publicCalls } from "../public-calls.js";
import { tamper } from "../tamper.js";
import { timed, WAIT_MS } from "../waits.js";
import {
  bareContentOf,
  contentOf,
  FOLDER,
  KEY,
  MODULE,
  pathsOf,
  PAYLOAD,
  workOf,
  type Bound,
  type Seen,
} from "./buffers.js";
import { givingBack } from "./giving-back.js";

const callsOf = publicCalls(sentinel, MODULE);

export function seenOf(found: sentinel.Hit | sentinel.Miss): Seen {
  if (found.context === null) {
    const { reason, inProgress, token, detail } = found;
    return {
      served: token === null && (reason === "damaged") === Boolean(detail) ? null : "garbled",
      reason,
      inProgress,
    };
  }
  const { token, ...content } = found;
  const work = workOf(content.context);
  const isWhole = [contentOf(work), bareContentOf(work)].some((whole) => isDeepStrictEqual(content, whole));
  return { served: isWhole ? work : "garbled", work, token: String(token) };
}

function* waited(waiter: Op<sentinel.Hit | sentinel.Miss>): Op<Seen> {
  const { result, ...timing } = yield* timed(waiter);
  return { ...seenOf(result), ...timing };
}

export function published(result: sentinel.PublishResult, work: Work, ticket: string): Seen {
  if (!result.published) return { done: result.token !== null, reason: result.reason };
  return String(result.token) === ticket
    ? { done: true, work, token: ticket }
    : { reason: "a token that is not the ticket" };
}

/** SENTINEL-11: looks for the key's payloads just before the lock is released, since the next holder may write one at once. */
function* leavingNoCopy(invalidation: Op<{ invalidated: boolean }>, folder: string, key: string): Op<Seen> {
  const { payload, stagedPayload } = pathsOf(key);
  let lock: number | undefined;
  let names: unknown;
  function* listThen(call: Call): Op<unknown> {
    names = yield { name: "readdir", path: folder };
    return yield call;
  }
  const { invalidated } = yield* tamper(invalidation, (call) => {
    if (call.name === "flock") lock = call.fd;
    return call.name === "close" && call.fd === lock ? listThen(call) : undefined;
  });
  if (!Array.isArray(names)) throw new HoldfastError("unconfirmed", "the folder could not be searched for payloads");
  const isCopy = (name: string): boolean =>
    [payload, stagedPayload].some((path) => basename(path) === name.replace(/\.tmp\.\d+$/, ""));
  const copy = (names as string[]).find(isCopy);
  return copy ? { reason: `it left ${copy}` } : { done: invalidated };
}

/** A ticket names its process, whose death ends the lease. To the model no kill does, so it names one that outlives all. */
function byFirstProcess<T>(op: Op<T>): Op<T> {
  const [next, own] = [op.next.bind(op), Object.getOwnPropertyDescriptor(process, "pid") as PropertyDescriptor];
  op.next = (reply) => {
    Object.defineProperty(process, "pid", { ...own, value: 1 });
    try {
      return next(reply);
    } finally {
      Object.defineProperty(process, "pid", own);
      op.next = next;
    }
  };
  return op;
}

function* dispatch(operation: Bound, root: string): Op<Seen> {
  const { key = KEY } = operation;
  const dir = `${root}/${FOLDER}`;
  const calls = callsOf(root, operation);
  const { number = "0" } = operation;
  const work = "work" in operation ? operation.work : "";
  const prepared = operation.bare ? bareContentOf(work).context : contentOf(work);
  switch (operation.op) {
    case "begin": {
      const { ticket } = yield* byFirstProcess(calls.begin(dir, key, { leaseMs: operation.leaseMs }));
      return { done: BigInt(ticket) > BigInt(operation.above ?? 0), work, ticket: String(ticket) };
    }
    case "abandon":
      return { done: (yield* calls.abandon(dir, key, number, {})).abandoned };
    case "write":
    case "store": {
      const result = yield* calls.write(dir, key, number, prepared);
      return result.written ? { done: true } : { done: false, reason: result.reason };
    }
    case "seal":
      return published(yield* calls.seal(dir, key, number, {}), work, number);
    case "publish":
      return published(yield* calls.publish(dir, key, number, prepared), work, number);
    case "peek": {
      const after = operation.after && number;
      if (operation.waits) return yield* waited(calls.peek(dir, key, { after, waitMs: WAIT_MS }));
      return seenOf(yield* calls.peek(dir, key, { after }));
    }
    case "take":
      return seenOf(yield* calls.take(dir, key, {}));
    case "giveBack":
      return { done: yield* givingBack(dir, key, number) };
    case "wait":
    case "keepWaiting":
      return yield* waited(calls.take(dir, key, { waitMs: WAIT_MS }));
    case "exists":
      return { exists: yield* calls.exists(dir, key, {}) };
    case "invalidate":
    case "erase":
    case "retire":
      return yield* leavingNoCopy(calls.invalidate(dir, key, {}), dir, key);
    case "swap":
      yield* swapIn(`${root}/${PAYLOAD}`, `../${VAULT}/payload`);
      return {};
    case "prune":
      return yield* calls.prune(dir, {});
  }
}

export function perform(operation: Bound, root: string): Op<Seen> {
  const { elapsedMs } = operation;
  function* later(call: Call): Op<unknown> {
    return ((yield call) as number) + (elapsedMs ?? 0);
  }
  const plain = dispatch(operation, root);
  const op = elapsedMs ? tamper(plain, (call) => (call.name === "now" ? later(call) : undefined)) : plain;
  return operation.exposed ? (exposed(op) as Op<Seen>) : op;
}
