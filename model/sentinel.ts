/** What callers of `holdfast/sentinel` may see. */
import type { Model, Outcome } from "../spec/model.js";
import { LEASE_MS, OPEN_TICKETS_KEPT } from "../spec/sentinel/limits.js";

/** One producer's turn. It names the ticket, and the text that is published with it. */
export type Work = string;

/** The work of a ticket that no begin has given out. */
export const UNKNOWN: Work = "unknown";

/** One key. */
export interface State {
  /** Begun and not yet written, oldest first. */
  readonly open: readonly Work[];
  /** Its ticket is spent, and it is not sealed. It can be once it is `stored`. */
  readonly draft: { readonly work: Work; readonly stored: boolean } | null;
  readonly buffer: { readonly work: Work; readonly taken: boolean } | null;
  /** Whether a sentinel is there, which may seal nothing any more. */
  readonly exists: boolean;
  /** How long each work counts as in progress. After that nobody waits for it, and it can still be published. */
  readonly leases?: Readonly<Record<Work, number>>;
  /** Another program has damaged one of its files, which a miss may say. */
  readonly damaged?: true;
  /** Why each ticket that is no longer open would be refused. */
  readonly closed?: Readonly<Record<Work, "superseded" | "invalidated">>;
  /** The key was invalidated and not used since, so a prune has to remove it. */
  readonly retired?: boolean;
}

export type Operation = Action & {
  /** How long ago, by the caller's clock, the producers began. It is negative if the clock has been set back. */
  readonly elapsedMs?: number;
};

type Action =
  | { readonly op: "begin"; readonly work: Work; readonly leaseMs?: number }
  | { readonly op: "abandon" | "write" | "publish" | "seal" | "giveBack"; readonly work: Work }
  | { readonly op: "store"; readonly work: Work; readonly seals: boolean }
  /** `after` is a buffer that the reader knows of. Since tokens rise, any other that it finds is newer. */
  | { readonly op: "peek"; readonly after?: Work; readonly waits?: true }
  | { readonly op: "take" | "wait" | "keepWaiting" | "exists" | "invalidate" | "erase" | "retire" | "prune" };

export interface Result {
  readonly done?: boolean;
  /** Of a begin: the work that its ticket stands for. */
  readonly work?: Work;
  readonly reason?: string;
  readonly served?: Work | null;
  readonly inProgress?: boolean;
  readonly slept?: boolean;
  readonly reachedCap?: boolean;
  readonly exists?: boolean;
  readonly pruned?: number;
}

type Transition = Outcome<State, Operation, Result>;

export const unsealed = ({ open, draft }: State): Work[] => (draft ? [draft.work, ...open] : [...open]);

export const isInProgress = (state: State, { elapsedMs = 0 }: Operation): boolean =>
  unsealed(state).some((work) => Math.abs(elapsedMs) < (state.leases?.[work] ?? Infinity));

function closing({ closed }: State, works: readonly Work[], why: "superseded" | "invalidated"): Partial<State> {
  return { closed: { ...closed, ...Object.fromEntries(works.map((work) => [work, why])) } };
}

/** Every ticket that the key has given out is closed from here on. */
function withdrawn(state: State): Partial<State> {
  const works = [...unsealed(state), ...Object.keys(state.closed ?? {})];
  return { open: [], draft: null, buffer: null, ...closing(state, works, "invalidated") };
}

function step(state: State, operation: Operation): Transition[] {
  const { open, draft, buffer } = state;
  const done = (changes: Partial<State>, result: Result = { done: true }): Transition[] => [
    { next: { ...state, ...changes }, result, durable: true },
  ];
  const refused = (reason?: string): Transition[] => [
    { next: state, result: { done: false, ...(reason && { reason }) } },
  ];
  const whyClosed = (work: Work): string | undefined => (work === UNKNOWN ? "unknown-ticket" : state.closed?.[work]);
  const inProgress = isInProgress(state, operation);
  // While a buffer is being replaced or removed, several reasons are true in turn.
  const passing = ["not-newer", "unsealed", "invalidated", ...(state.damaged ? ["damaged"] : [])];
  const reasons = buffer ? ["not-newer"] : state.exists ? passing : ["absent"];
  const miss = (more?: Result): Transition[] =>
    reasons.map((reason) => ({ next: state, result: { served: null, inProgress, reason, ...more } }));
  const take = (more?: Result): Transition[] =>
    buffer?.taken === false
      ? done({ buffer: { ...buffer, taken: true } }, { served: buffer.work, ...more })
      : miss(more);
  const mustWait = inProgress && buffer?.taken !== false;

  switch (operation.op) {
    case "begin": {
      const { work, leaseMs = LEASE_MS } = operation;
      const oldest = open.length < OPEN_TICKETS_KEPT ? {} : closing(state, open.slice(0, 1), "superseded");
      const leases = { ...state.leases, [work]: leaseMs };
      const opened = { ...oldest, open: [...open, work].slice(-OPEN_TICKETS_KEPT), retired: false, leases };
      return done(opened, { done: true, work });
    }
    case "abandon": {
      const { work } = operation;
      if (!unsealed(state).includes(work)) return refused();
      const rest = { open: open.filter((other) => other !== work), draft: draft?.work === work ? null : draft };
      return done({ ...rest, ...closing(state, [work], "superseded") });
    }
    case "write":
    case "publish": {
      const { op, work } = operation;
      if (!open.includes(work)) return refused(whyClosed(work));
      const spent = open.indexOf(work) + 1;
      const overtaken = closing(state, open.slice(0, spent), "superseded");
      const next = { ...state, ...overtaken, open: open.slice(spent), draft: { work, stored: false } };
      return [{ next, then: { op: "store", work, seals: op === "publish" } }];
    }
    case "store": {
      // The older buffer goes here, before the new one is sealed: a kill in between leaves a miss.
      const { work, seals } = operation;
      if (draft?.work !== work) return refused();
      const stored = { draft: { work, stored: true }, buffer: null };
      return seals ? [{ next: { ...state, ...stored }, then: { op: "seal", work } }] : done(stored);
    }
    case "seal":
      if (!unsealed(state).includes(operation.work)) return refused(whyClosed(operation.work));
      if (draft?.work !== operation.work || !draft.stored) return refused("not-written");
      return done({ draft: null, buffer: { work: draft.work, taken: false }, exists: true });
    case "peek": {
      const isNewer = buffer !== null && (operation.after ? buffer.work !== operation.after : !buffer.taken);
      return isNewer
        ? [{ next: state, result: { served: buffer.work } }]
        : miss(operation.waits && inProgress ? { reachedCap: true } : {});
    }
    case "take":
      return take();
    case "giveBack":
      return buffer?.work === operation.work && buffer.taken
        ? done({ buffer: { ...buffer, taken: false } })
        : refused();
    case "wait":
      return mustWait ? [{ next: state, then: { ...operation, op: "keepWaiting" } }] : take({ slept: false });
    case "keepWaiting":
      return mustWait ? miss({ reachedCap: true }) : take();
    case "exists":
      return [{ next: state, result: { exists: state.exists } }];
    case "invalidate":
      return [{ next: { ...state, ...withdrawn(state) }, then: { op: "erase" } }];
    case "erase":
      return [{ next: { ...state, exists: buffer !== null }, then: { op: "retire" } }];
    case "retire":
      return done({ retired: unsealed(state).length === 0 && !state.exists });
    case "prune": {
      const spared = { next: state, result: { pruned: 0 } };
      if (state.exists || inProgress || draft?.stored) return [spared];
      const removed = done({ ...withdrawn(state), retired: false }, { pruned: 1 });
      // A key that was never used, or whose files a killed operation has left, is spared too.
      return state.retired ? removed : [spared, ...removed];
    }
  }
}

export const model: Model<State, Operation, Result> = { step };
