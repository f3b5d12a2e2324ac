import type { Model, Outcome } from "../spec/model.js";

/** A content is the list of what was written into it, joined by `+`. */
export type Content = string;

export interface State {
  readonly live: Content | null;
  /** The live content came from a write that took no lock. */
  readonly unlocked: boolean;
  /** Such a save, which an update has displaced with its own content, `by`. */
  readonly displaced: { readonly save: Content; readonly by: Content } | null;
  readonly conflicts: readonly Content[];
  /** There has been a power cut, after which recovery may keep more than it needs to. */
  readonly cut: boolean;
}

export type Operation =
  | { readonly op: "read" }
  | { readonly op: "write" | "appendLocked"; readonly label: string }
  /** An update appends its label, or for null changes nothing. `commit` and `settle` are its later steps. */
  | { readonly op: "update" | "settle"; readonly label: string | null }
  | { readonly op: "commit"; readonly label: string | null; readonly base: Content | null };

export type Result = { readonly content: Content | null } | { readonly refused: true };

/** A content that an update could not rewrite without loss. */
export const UNUSABLE: Content = "unusable";

const appended = (base: Content | null, label: string | null): Content => [base, label].filter(Boolean).join("+");

/** FILES-6: a displaced save goes back. If a later save has forked the history, one of the two becomes a conflict. */
function settlements(state: State): { next: State; undone: boolean }[] {
  const { live, displaced, conflicts } = state;
  if (displaced === null || live === null) return [];
  const back = { ...state, displaced: null, live: displaced.save, unlocked: true };
  const kept = { next: { ...state, displaced: null, conflicts: [...conflicts, displaced.save] }, undone: false };
  if (live === displaced.by) return [{ next: back, undone: true }, ...(state.cut ? [kept] : [])];
  return [{ next: { ...back, conflicts: [...conflicts, live] }, undone: true }, kept];
}

function step(state: State, operation: Operation): Outcome<State, Operation, Result>[] {
  if (operation.op === "read") return [{ next: state, result: { content: state.live } }];
  const { label } = operation;
  const again = { op: "update", label } as const;
  const written = (live: Content, unlocked: boolean): Outcome<State, Operation, Result>[] => [
    { next: { ...state, live, unlocked }, result: { content: live }, durable: true },
  ];
  switch (operation.op) {
    case "write":
      return written(operation.label, true);
    case "appendLocked":
      return written(appended(state.live, label), false);
    case "update":
      if (state.displaced) return settlements(state).map(({ next }) => ({ next, then: again }));
      if (state.live === UNUSABLE) return [{ next: state, result: { refused: true } }];
      return [{ next: state, then: { op: "commit", label, base: state.live } }];
    case "commit": {
      const by = appended(operation.base, label);
      if (state.live === operation.base) return written(by, state.unlocked && by === state.live);
      const retry = { next: state, then: again };
      if (!state.unlocked || state.live === null || state.displaced || label === null) return [retry];
      const displacing = { ...state, live: by, unlocked: false, displaced: { save: state.live, by } };
      return [retry, { next: displacing, then: { op: "settle", label } }];
    }
    case "settle":
      return settlements(state).map(({ next, undone }) =>
        undone ? { next, then: again } : { next, result: { content: state.displaced?.by ?? null }, durable: true },
      );
  }
}

export const model: Model<State, Operation, Result> = { step, afterPowerCut: (kept) => [{ ...kept, cut: true }] };
