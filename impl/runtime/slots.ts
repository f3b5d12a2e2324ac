/** A counting semaphore that bounds the asynchronous calls under way, and so the descriptors that they have open. */
import { shared } from "../sys/builtins.js";
import { descriptorLimit } from "../sys/descriptors.js";
import { after } from "../sys/timers.js";
import { innermostOpen, type Frame } from "./callbacks.js";

/**
 * How many of the process's descriptors there must be for each call. One at work has about four open, and one that
 * waits has one, so this leaves half to the user. Calls that await the user's code get less room than the others, who
 * may be just what they are waiting for.
 */
const DESCRIPTORS = { working: 8, plain: 4, awaiting: 5 };
/** Any limit that Node starts under allows this many, so the limit is read only in a burst. */
const FEWEST_SLOTS = 4;
/** More calls than this at work would only lengthen the thread pool's queue. */
const WORKING_LIMIT = 64;
const SHORTEST_LOOK_MS = 50;

export interface Slot {
  /** Says whether the call is waiting for a lock or a promise, during which another may work. */
  setWaiting(waiting: boolean): void;
  /** Gives the slot back, or withdraws the request for it. */
  free(): void;
}

export interface SlotRequest {
  readonly within: Frame | undefined;
  /** Whether the call will wait for the user's code. */
  readonly awaits?: boolean;
  /** `expire` is called if after so long the slots are still held by calls that only wait. */
  readonly deadline?: { readonly ms: number; expire(): void };
}

interface Applicant {
  readonly within: Frame | undefined;
  readonly arrival: number;
  grant(lender?: Frame): void;
}

const state = shared("slots-2", () => ({
  arrivals: 0,
  taken: 0,
  working: 0,
  limit: undefined as number | undefined,
  applicants: { plain: new Set<Applicant>(), awaiting: new Set<Applicant>() },
  nested: new Set<Applicant>(),
}));

export const isBurst = (): boolean => state.working > 1;

const roomFor = (kind: keyof typeof DESCRIPTORS): number => (state.limit ??= descriptorLimit()) / DESCRIPTORS[kind];

function hasRoom(kind: "plain" | "awaiting"): boolean {
  if (state.taken < FEWEST_SLOTS) return true;
  return state.working < Math.min(WORKING_LIMIT, roomFor("working")) && state.taken < roomFor(kind);
}

/** A callback keeps its call's slot while it waits for the calls inside it, so it lends that slot to one at a time. */
function borrow(applicant: Applicant): void {
  const frame = innermostOpen(applicant.within);
  if (frame && !frame.slotLent) applicant.grant(frame);
}

const firstWithRoom = (kind: "plain" | "awaiting"): Applicant | undefined =>
  state.applicants[kind].size > 0 && hasRoom(kind) ? state.applicants[kind].values().next().value : undefined;

/** In order of arrival, among the kinds that have room. */
function grantFreeSlots(): void {
  for (;;) {
    const [plain, awaiting] = [firstWithRoom("plain"), firstWithRoom("awaiting")];
    const next = plain && awaiting && awaiting.arrival < plain.arrival ? awaiting : (plain ?? awaiting);
    if (!next) return;
    next.grant();
  }
}

/** Time behind calls that are working is no timeout. Returns the function that cancels it. */
function watch({ ms, expire }: NonNullable<SlotRequest["deadline"]>): () => void {
  const look = (): void => {
    if (state.taken > 2 * state.working) expire();
    else cancel = after(Math.max(ms, SHORTEST_LOOK_MS), look);
  };
  let cancel = after(ms, look);
  return () => cancel();
}

/** Calls `granted`, perhaps at once, when the call may go ahead. */
export function takeSlot({ within, awaits, deadline }: SlotRequest, granted: () => void): Slot {
  const applicants = state.applicants[awaits ? "awaiting" : "plain"];
  let [held, working] = [false, false];
  let lender: Frame | undefined;
  let stopWatching: (() => void) | undefined = undefined;
  const setWorking = (now: boolean): void => {
    state.working += Number(now) - Number(working);
    working = now;
  };
  const withdraw = (): void => (applicants.delete(applicant), state.nested.delete(applicant), stopWatching?.());
  const applicant: Applicant = {
    within,
    arrival: state.arrivals++,
    grant(from) {
      withdraw();
      [held, lender] = [true, from];
      if (lender) lender.slotLent = true;
      else state.taken++;
      setWorking(true);
      granted();
    },
  };
  applicants.add(applicant);
  if (within) state.nested.add(applicant);
  borrow(applicant);
  grantFreeSlots();
  if (!held && deadline) stopWatching = watch(deadline);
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
