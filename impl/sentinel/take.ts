import type { Op } from "../../spec/syscalls.js";
import { record, syncChanges, withKey, type Held } from "./held.js";
import type { Slot } from "./layout.js";
import { judge, look, waiting, type Hit, type Miss } from "./look.js";

function* takeHeld(held: Held): Op<Hit | Miss> {
  // SENTINEL-5: judged again, since another consumer may have had the lock before us.
  const found = yield* judge(held.slot, held.ledger, held.seals);
  if (found.context === null) return found;
  yield* record(held, { ...held.ledger, cursor: found.token }); // Commit point (SENTINEL-5).
  yield* syncChanges(held);
  return found;
}

/** A miss takes no lock and creates nothing. */
function* takeOnce(slot: Slot): Op<Hit | Miss> {
  const found = yield* look(slot);
  return found.context === null ? found : yield* withKey(slot, takeHeld);
}

export const take = (slot: Slot, capMs: number): Op<Hit | Miss> => waiting(capMs, () => takeOnce(slot));

/**
 * Undoes the take of `token`, for a taker that could not pass the text on. False if the buffer has been replaced
 * or invalidated since.
 */
export function giveBack(slot: Slot, token: bigint): Op<boolean> {
  return withKey(slot, function* (held) {
    const untaken = { ...held.ledger, cursor: token - 1n };
    if (held.ledger.cursor !== token || (yield* judge(held.slot, untaken, held.seals)).token !== token) return false;
    yield* record(held, untaken); // Commit point.
    yield* syncChanges(held);
    return true;
  });
}
