import type { Model, Outcome } from "../spec/model.js";

/** A note is the list of what was posted into it, joined by `+`. */
export type Note = string;

export interface State {
  /** Oldest first. There are two only if a writer that ignores the lock has landed behind a claim. */
  readonly pending: readonly Note[];
  readonly receipt: { readonly note: Note; readonly consumer: string | null } | null;
  /** A note whose writer did not sync it. */
  readonly unsynced?: Note;
}

export type Operation =
  | { readonly op: "post" | "replace" | "merge" | "land"; readonly note: Note }
  | { readonly op: "consume" | "steerConsume"; readonly expect: Note; readonly consumer: string | null }
  | { readonly op: "read" | "steerRead" | "receipt" | "clear" | "clearRest" };

export interface Result {
  readonly note?: Note | null;
  readonly posted?: boolean;
  readonly consumed?: boolean;
  readonly cleared?: boolean;
  readonly consumer?: string | null;
  readonly halted?: true;
}

export const TORN: Note = "torn";

function step(state: State, operation: Operation): Outcome<State, Operation, Result>[] {
  const { pending } = state;
  const [oldest = null, newer] = pending;
  const same = (result: Result): Outcome<State, Operation, Result> => ({ next: state, result });
  const posted = (notes: Note[]): Outcome<State, Operation, Result>[] => [
    { next: { ...state, pending: notes }, result: { posted: true }, durable: true },
  ];
  switch (operation.op) {
    case "post":
      return oldest === null ? posted([operation.note]) : [same({ posted: false })];
    case "replace":
      return posted([...pending.slice(0, -1), operation.note]);
    case "merge":
      return newer ? [same({ posted: false })] : posted([[...pending, operation.note].join("+")]);
    case "land": {
      // It ignores the lock. Its result is the note that it overwrote, and it cannot reach a claimed one.
      const land = (kept: readonly Note[], note: Note | null): Outcome<State, Operation, Result> => ({
        next: { ...state, pending: [...kept, operation.note] },
        result: { note },
        durable: true,
      });
      return [land(pending.slice(0, -1), newer ?? oldest), ...(pending.length === 1 ? [land(pending, null)] : [])];
    }
    case "read":
      return [same({ note: oldest })];
    case "steerRead":
      return [same(newer ? { halted: true } : { note: oldest })];
    case "steerConsume":
      if (newer) return [same({ halted: true })];
      return [...step(state, { ...operation, op: "consume" }), ...(oldest ? [same({ halted: true })] : [])];
    case "consume": {
      if (oldest !== operation.expect) return [same({ consumed: false })];
      const receipt = { note: oldest, consumer: operation.consumer };
      return [{ next: { ...state, pending: pending.slice(1), receipt }, result: { consumed: true }, durable: true }];
    }
    case "receipt":
      return [{ ...same(state.receipt ?? { note: null }), durable: state.receipt !== null }];
    case "clear":
      if (!newer) return [{ next: { ...state, pending: [] }, result: { cleared: oldest !== null }, durable: true }];
      // One note goes first, and a power cut may keep either removal without the other.
      return pending.map((_, gone) => ({
        next: { ...state, pending: pending.toSpliced(gone, 1) },
        then: { op: "clearRest" },
      }));
    case "clearRest":
      return [{ next: { ...state, pending: [] }, result: { cleared: true }, durable: true }];
  }
}

function afterPowerCut(kept: State): State[] {
  return [kept, { ...kept, pending: kept.pending.map((note) => (note === kept.unsynced ? TORN : note)) }];
}

export const model: Model<State, Operation, Result> = { step, afterPowerCut };
