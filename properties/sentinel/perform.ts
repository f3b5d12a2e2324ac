/** The model's operations, carried out by the shipped code. */
import { withKey } from "../../impl/sentinel/held.js";
import { invalidateHeld } from "../../impl/sentinel/invalidate.js";
import { slotOf, type Slot } from "../../impl/sentinel/layout.js";
import { exists, peek, type Hit, type Miss } from "../../impl/sentinel/look.js";
import { abandon, begin, publish, seal, write } from "../../impl/sentinel/produce.js";
import { take } from "../../impl/sentinel/take.js";
import { afterCommit } from "../../impl/io/errors.js";
import * as sys from "../../impl/io/sys.js";
import type { Op } from "../../spec/syscalls.js";
import { tamper } from "../tamper.js";
import { CAP_MS, FOLDER, KEY, textOf, workOf, type Bound, type Seen } from "./buffers.js";

function seenOf(found: Hit | Miss): Seen {
  if (found.context === null) return { served: null, inProgress: found.inProgress };
  const work = workOf(found.context);
  return { served: work, work, token: String(found.token) };
}

function* timedWait(slot: Slot): Op<Seen> {
  const began = yield* sys.monotonic();
  let slept = false;
  const found = yield* tamper(take(slot, CAP_MS), ({ name }) => void (slept ||= name === "sleep"));
  return { ...seenOf(found), slept, reachedCap: (yield* sys.monotonic()) - began >= CAP_MS };
}

/** Counts before the lock is released, since the next holder may write a payload at once. */
function invalidateAndCount(slot: Slot): Op<Seen> {
  return withKey(slot, function* (held) {
    yield* invalidateHeld(held);
    const names = yield* afterCommit(sys.readdir(slot.folder));
    return { done: true, copies: names.filter((name) => /payload|\.json/.test(name)).length };
  });
}

export function* perform(operation: Bound, root: string): Op<Seen> {
  const slot = slotOf(`${root}/${FOLDER}`, KEY);
  const number = BigInt(operation.number ?? 0);
  const work = "work" in operation ? operation.work : "";
  const content = { context: textOf(work), query: "", telemetry: {} };
  switch (operation.op) {
    case "begin":
      return { done: true, work, ticket: String((yield* begin(slot)).ticket) };
    case "abandon":
      return { done: (yield* abandon(slot, number)).abandoned };
    case "write":
    case "store":
      return { done: (yield* write(slot, number, content)).written };
    case "seal":
    case "publish": {
      const { token } = yield* operation.op === "seal" ? seal(slot, number) : publish(slot, number, content);
      return token === null ? { done: false } : { done: true, work, token: String(token) };
    }
    case "peek":
      return seenOf(yield* peek(slot, operation.after === undefined ? undefined : number, 0));
    case "take":
      return seenOf(yield* take(slot, 0));
    case "wait":
    case "keepWaiting":
      return yield* timedWait(slot);
    case "exists":
      return { exists: yield* exists(slot) };
    case "invalidate":
    case "erase":
      return yield* invalidateAndCount(slot);
  }
}
