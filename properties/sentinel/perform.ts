/** The model's operations, carried out by the shipped code. */
import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type * as sentinel from "../../impl/sentinel/index.js";
import { slotOf } from "../../impl/sentinel/layout.js";
import * as requests from "../../impl/sentinel/requests.js";
import { giveBack } from "../../impl/sentinel/take.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import type { Work } from "../../model/sentinel.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { exposed, swapIn, VAULT } from "../mailbox/intruder.js";
import { publicCalls } from "../public-calls.js";
import { tamper } from "../tamper.js";
import { timed, WAIT_MS } from "../waits.js";
import { contentOf, FOLDER, KEY, LONG_LEASE_MS, pathsOf, PAYLOAD, workOf, type Bound, type Seen } from "./buffers.js";

const MODULE = import.meta.resolve("../../impl/sentinel/index.js");
const callsOf = publicCalls<typeof sentinel>(MODULE, requests);

function seenOf(found: sentinel.Hit | sentinel.Miss): Seen {
  if (found.context === null) return { served: null, reason: found.reason, inProgress: found.inProgress };
  const { token, ...content } = found;
  const work = workOf(content.context);
  return { served: isDeepStrictEqual(content, contentOf(work)) ? work : "garbled", work, token: String(token) };
}

function* waited(waiter: Op<sentinel.Hit | sentinel.Miss>): Op<Seen> {
  const { result, ...timing } = yield* timed(waiter);
  return { ...seenOf(result), ...timing };
}

function published(result: sentinel.PublishResult, work: Work, ticket: string): Seen {
  if (!result.published) return { done: false, reason: result.reason };
  return String(result.token) === ticket
    ? { done: true, work, token: ticket }
    : { reason: "a token that is not the ticket" };
}

/** SENTINEL-11: looks for the key's payloads just before the lock is released, since the next holder may write one at once. */
function* leavingNoCopy(invalidation: Op<{ invalidated: boolean }>, folder: string, key: string): Op<Seen> {
  const { lock, payload, stagedPayload } = pathsOf(key);
  let names: unknown;
  function* listThen(call: Call): Op<unknown> {
    names = yield { name: "readdir", path: folder };
    return yield call;
  }
  const { invalidated } = yield* tamper(invalidation, (call, pathOf) =>
    call.name === "close" && pathOf(call.fd).endsWith(lock) ? listThen(call) : undefined,
  );
  if (!Array.isArray(names)) throw new HoldfastError("unconfirmed", "the folder could not be searched for payloads");
  const isCopy = (name: string): boolean =>
    [payload, stagedPayload].some((path) => basename(path) === name.replace(/\.tmp\.\d+$/, ""));
  const copy = (names as string[]).find(isCopy);
  return copy ? { reason: `it left ${copy}` } : { done: invalidated };
}

export function* perform(operation: Bound, root: string): Op<Seen> {
  const { key = KEY } = operation;
  const dir = `${root}/${FOLDER}`;
  const calls = callsOf(root, operation.via);
  const { number = "0" } = operation;
  const work = "work" in operation ? operation.work : "";
  switch (operation.op) {
    case "begin": {
      const { ticket } = yield* calls.begin(dir, key, { leaseMs: operation.overdue ? 0 : LONG_LEASE_MS });
      return { done: true, work, ticket: String(ticket) };
    }
    case "abandon":
      return { done: (yield* calls.abandon(dir, key, number, {})).abandoned };
    case "write":
    case "store": {
      const result = yield* calls.write(dir, key, number, contentOf(work), {});
      return result.written ? { done: true } : { done: false, reason: result.reason };
    }
    case "seal":
      return published(yield* calls.seal(dir, key, number, {}), work, number);
    case "publish":
      return published(yield* calls.publish(dir, key, number, contentOf(work), {}), work, number);
    case "peek":
      if (operation.waits) return yield* waited(calls.peek(dir, key, { waitMs: WAIT_MS }));
      return seenOf(yield* calls.peek(dir, key, operation.after === undefined ? {} : { after: number }));
    case "take":
      return seenOf(yield* calls.take(dir, key, {}));
    case "giveBack":
      return { done: yield* giveBack(slotOf(dir, key), BigInt(number)) };
    case "wait":
    case "keepWaiting":
      return yield* waited(calls.take(dir, key, { waitMs: WAIT_MS }));
    case "exists":
      return { exists: yield* calls.exists(dir, key, {}) };
    case "invalidate":
    case "erase":
      return yield* leavingNoCopy(calls.invalidate(dir, key, {}), dir, key);
    case "exposed":
      return yield* exposed(
        operation.inner ? perform(operation.inner, root) : swapIn(`${root}/${PAYLOAD}`, `../${VAULT}/payload`),
      );
    case "prune":
      return yield* calls.prune(dir, {});
  }
}
