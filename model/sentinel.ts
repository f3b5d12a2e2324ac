import type { Model, Outcome } from "../spec/model.js";

/** One producer's turn. It names the ticket, and the text that is published with it. */
export type Work = string;

export interface State {
  /** Begun and not yet written, oldest first. */
  readonly open: readonly Work[];
  /** Its ticket is spent, and it is not sealed. It can be once it is `stored`. */
  readonly draft: { readonly work: Work; readonly stored: boolean } | null;
  readonly buffer: { readonly work: Work; readonly taken: boolean } | null;
  /** Whether a sentinel is there, which may seal nothing any more. */
  readonly exists: boolean;
}

export type Operation =
  | { readonly op: "begin" | "abandon" | "write" | "publish" | "seal"; readonly work: Work }
  | { readonly op: "store"; readonly work: Work; readonly seals: boolean }
  /** `after` is a buffer that the reader knows of. Since tokens rise, any other that it finds is newer. */
  | { readonly op: "peek"; readonly after?: Work }
  | { readonly op: "take" | "wait" | "keepWaiting" | "exists" | "invalidate" | "erase" };

export interface Result {
  readonly done?: boolean;
  readonly served?: Work | null;
  readonly inProgress?: boolean;
  readonly slept?: boolean;
  readonly reachedCap?: boolean;
  readonly exists?: boolean;
  /** How many payloads an invalidation left in the folder. */
  readonly copies?: number;
}

type Step = Outcome<State, Operation, Result>;

function step(state: State, operation: Operation): Step[] {
  const { open, draft, buffer } = state;
  const done = (changes: Partial<State>, result: Result = { done: true }): Step[] => [
    { next: { ...state, ...changes }, result, durable: true },
  ];
  const refused = [{ next: state, result: { done: false } }];
  const inProgress = open.length > 0 || draft !== null;
  const miss = (more?: Result): Step[] => [{ next: state, result: { served: null, inProgress, ...more } }];
  const take = (more?: Result): Step[] =>
    buffer?.taken === false
      ? done({ buffer: { ...buffer, taken: true } }, { served: buffer.work, ...more })
      : miss(more);
  const mustWait = inProgress && buffer?.taken !== false;

  switch (operation.op) {
    case "begin":
      return done({ open: [...open, operation.work] });
    case "abandon":
      if (draft?.work === operation.work) return done({ draft: null });
      return open.includes(operation.work) ? done({ open: open.filter((work) => work !== operation.work) }) : refused;
    case "write":
    case "publish": {
      const { op, work } = operation;
      if (!open.includes(work)) return refused;
      const next = { ...state, open: open.slice(open.indexOf(work) + 1), draft: { work, stored: false } };
      return [{ next, then: { op: "store", work, seals: op === "publish" } }];
    }
    case "store": {
      // The older buffer goes here, before the new one is sealed: a kill in between leaves a miss.
      const { work, seals } = operation;
      if (draft?.work !== work) return refused;
      const stored = { draft: { work, stored: true }, buffer: null };
      return seals ? [{ next: { ...state, ...stored }, then: { op: "seal", work } }] : done(stored);
    }
    case "seal":
      if (draft?.work !== operation.work || !draft.stored) return refused;
      return done({ draft: null, buffer: { work: draft.work, taken: false }, exists: true });
    case "peek": {
      const isNewer = buffer !== null && (operation.after ? buffer.work !== operation.after : !buffer.taken);
      return isNewer ? [{ next: state, result: { served: buffer.work } }] : miss();
    }
    case "take":
      return take();
    case "wait":
      return mustWait ? [{ next: state, then: { op: "keepWaiting" } }] : take({ slept: false });
    case "keepWaiting":
      return mustWait ? miss({ reachedCap: true }) : take();
    case "exists":
      return [{ next: state, result: { exists: state.exists } }];
    case "invalidate":
      return [{ next: { ...state, open: [], draft: null, buffer: null }, then: { op: "erase" } }];
    case "erase":
      return done({ exists: buffer !== null }, { done: true, copies: 0 });
  }
}

export const model: Model<State, Operation, Result> = { step };
