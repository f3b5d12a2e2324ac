/** What callers of `holdfast/mailbox` may see, and what the original's writer can do to them. */
import { RECEIPT_AGE_MS, RECEIPTS_KEPT } from "../spec/mailbox/limits.js";
import type { Model, Outcome } from "../spec/model.js";

/** A note is the list of what was posted into it, joined by `+`. */
export type Note = string;

export interface Receipt {
  readonly note: Note;
  readonly consumer: string | null;
}

/** One id's mailbox. */
export interface State {
  /** Oldest first. There are two only if the original's writer has left one while the other was in use. */
  readonly pending: readonly Note[];
  /** Oldest first. */
  readonly receipts: readonly Receipt[];
  /** A note whose writer did not sync it. */
  readonly unsynced?: Note;
  /** The other ids that have a note. Nothing that is done to this id changes them. */
  readonly neighbours?: readonly string[];
}

export type Operation =
  | { readonly op: "post" | "replace" | "merge" | "land"; readonly note: Note }
  | { readonly op: "consume" | "steerConsume"; readonly expect: Note; readonly consumer: string | null }
  | { readonly op: "receipt"; readonly of?: Note; readonly by?: string }
  /** `alone`: of this id, and not of all. `ageMs`: how long ago its last note was consumed. */
  | { readonly op: "prune"; readonly alone?: true; readonly olderThanMs?: number; readonly ageMs?: number }
  | { readonly op: "read" | "wait" | "keepWaiting" | "steerRead" | "list" | "clear" | "clearRest" };

export interface Result {
  readonly note?: Note | null;
  readonly sha?: string;
  readonly posted?: boolean;
  readonly consumed?: boolean;
  readonly reason?: string;
  readonly cleared?: boolean;
  readonly consumer?: string | null;
  readonly listed?: boolean;
  readonly neighbours?: readonly string[];
  readonly pruned?: number;
  readonly slept?: boolean;
  readonly reachedCap?: boolean;
  readonly halted?: true;
  readonly believed?: boolean;
}

export const TORN: Note = "torn";

type Transition = Outcome<State, Operation, Result>;
type Hash = (note: Note) => string;

function step(state: State, operation: Operation, hash: Hash): Transition[] {
  const { pending, receipts } = state;
  const [oldest = null, newer] = pending;
  const same = (result: Result): Transition => ({ next: state, result });
  const done = (changes: Partial<State>, result: Result): Transition => ({
    next: { ...state, ...changes },
    result,
    durable: true,
  });
  const shaOf = (note: Note): Result => (note === TORN ? {} : { sha: hash(note) });
  const posted = (kept: readonly Note[], note: Note): Transition =>
    done({ pending: [...kept, note] }, { posted: true, ...shaOf(note) });
  switch (operation.op) {
    case "post":
      return [oldest === null ? posted([], operation.note) : same({ posted: false, reason: "pending" })];
    case "replace":
      return [posted(pending.slice(0, -1), operation.note)];
    case "merge":
      return [newer ? same({ posted: false, reason: "stranded" }) : posted([], [...pending, operation.note].join("+"))];
    case "land": {
      // The original's writer waits for nobody. Its result is the note that it overwrote, which is never one in use.
      const land = (kept: readonly Note[], note: Note | null): Transition =>
        done({ pending: [...kept, operation.note] }, { note });
      return [land(pending.slice(0, -1), newer ?? oldest), ...(pending.length === 1 ? [land(pending, null)] : [])];
    }
    case "read":
      return [same({ note: oldest })];
    case "wait":
      return [oldest ? same({ note: oldest, slept: false }) : { next: state, then: { op: "keepWaiting" } }];
    case "keepWaiting":
      return [same(oldest ? { note: oldest } : { note: null, reachedCap: true })];
    case "list":
      return [same({ listed: oldest !== null, neighbours: state.neighbours ?? [] })];
    case "steerRead":
      return [same(newer ? { halted: true } : { note: oldest })];
    case "steerConsume":
    case "consume": {
      const { op, expect, consumer } = operation;
      const refusal = oldest === null ? { reason: "absent" } : { reason: "changed", ...shaOf(oldest) };
      const outcome =
        oldest === expect
          ? done({ pending: pending.slice(1), receipts: [...receipts, { note: oldest, consumer }] }, { consumed: true })
          : same({ consumed: false, ...(op === "consume" && refusal) });
      if (op === "consume" || oldest === null) return [outcome];
      return newer ? [same({ halted: true })] : [outcome, same({ halted: true })];
    }
    case "receipt": {
      const { of, by } = operation;
      const found = receipts.findLast(({ note, consumer }) => note === (of ?? note) && consumer === (by ?? consumer));
      const none = same({ note: null, consumer: null });
      if (found === undefined) return [none];
      return receipts.slice(-RECEIPTS_KEPT).includes(found) ? [done({}, found)] : [done({}, found), none];
    }
    case "prune": {
      const { alone, olderThanMs = alone ? 0 : RECEIPT_AGE_MS, ageMs = 0 } = operation;
      const isDue = oldest === null && receipts.length > 0 && ageMs >= olderThanMs;
      return [isDue ? done({ receipts: [] }, { pruned: 1 }) : same({ pruned: 0 })];
    }
    case "clear":
      if (!newer) return [done({ pending: [] }, { cleared: oldest !== null })];
      // One note goes first, and a power cut may keep either removal without the other.
      return pending.map((_, gone) => ({
        next: { ...state, pending: pending.toSpliced(gone, 1) },
        then: { op: "clearRest" },
      }));
    case "clearRest":
      return [done({ pending: [] }, { cleared: true })];
  }
}

function afterPowerCut(kept: State): State[] {
  return [kept, { ...kept, pending: kept.pending.map((note) => (note === kept.unsynced ? TORN : note)) }];
}

export const partsOf = (note: Note | null | undefined): string[] => note?.split("+") ?? [];

/** `hash` gives the hash of a note's bytes, which the model does not know. */
export function modelWith(hash: Hash): Model<State, Operation, Result> {
  return { step: (state, operation) => step(state, operation, hash), afterPowerCut };
}
