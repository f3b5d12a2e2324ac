/** A counting semaphore that bounds the asynchronous calls under way, and so the descriptors that they have open. */
import { shared } from "../sys/builtins.js";
import { descriptorLimit } from "../sys/descriptors.js";
import { innermostOpen, type Frame } from "./callbacks.js";

/** A call has about four descriptors open at most. This leaves half of the process's limit to the user. */
const DESCRIPTORS_PER_SLOT = 8;
/** Any limit that Node starts under allows this many, so the limit is read only in a burst. */
const FEWEST_SLOTS = 4;
/** More calls than this at work would only lengthen the thread pool's queue. */
const WORKING_LIMIT = 64;

export interface Slot {
  /** Says whether the call is waiting for a lock or a promise, during which another may work. */
  setWaiting(waiting: boolean): void;
  /** Gives the slot back, or withdraws the request for it. */
  free(): void;
}

interface Applicant {
  readonly within: Frame | undefined;
  grant(lender?: Frame): void;
}

const state = shared("slots", () => ({
  taken: 0,
  working: 0,
  limit: undefined as number | undefined,
  applicants: new Set<Applicant>(),
  nested: new Set<Applicant>(),
}));

export const isBurst = (): boolean => state.working > 1;

function hasRoom(): boolean {
  if (state.taken < FEWEST_SLOTS) return true;
  return state.working < WORKING_LIMIT && state.taken < (state.limit ??= descriptorLimit() / DESCRIPTORS_PER_SLOT);
}

/** A callback keeps its call's slot while it waits for the calls inside it, so it lends that slot to one at a time. */
function borrow(applicant: Applicant): void {
  const frame = innermostOpen(applicant.within);
  if (frame && !frame.slotLent) applicant.grant(frame);
}

function grantFreeSlots(): void {
  for (const applicant of state.applicants) {
    if (!hasRoom()) return;
    applicant.grant();
  }
}

/** Calls `granted`, perhaps at once, when the call may go ahead. */
export function takeSlot(within: Frame | undefined, granted: () => void): Slot {
  let [held, working] = [false, false];
  let lender: Frame | undefined;
  const setWorking = (now: boolean): void => {
    state.working += Number(now) - Number(working);
    working = now;
  };
  const withdraw = (): void => void (state.applicants.delete(applicant), state.nested.delete(applicant));
  const applicant: Applicant = {
    within,
    grant(from) {
      withdraw();
      [held, lender] = [true, from];
      if (lender) lender.slotLent = true;
      else state.taken++;
      setWorking(true);
      granted();
    },
  };
  state.applicants.add(applicant);
  if (within) state.nested.add(applicant);
  borrow(applicant);
  grantFreeSlots();
  return {
    setWaiting(waiting) {
      setWorking(held && !waiting);
      grantFreeSlots();
    },
    free() {
      withdraw();
      if (!held) return;
      held = false;
      setWorking(false);
      if (lender) lender.slotLent = false;
      else state.taken--;
      for (const other of lender ? state.nested : []) {
        if (lender?.slotLent) break;
        borrow(other);
      }
      grantFreeSlots();
    },
  };
}
