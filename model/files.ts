/** What callers of `holdfast/files` may see. The rules for editors' saves are those of `shared-file.ts`. */
import type { Model, Outcome } from "../spec/model.js";
import { change, decide, save, surviving, type Content, type SharedFile } from "./shared-file.js";

export type { Content };
export type State = SharedFile;

/** A content that an update could not rewrite without loss. */
export const UNUSABLE: Content = "unusable";
/** The result of an update whose callback throws, or returns what JSON cannot hold. */
export const FAILED = "failed";

/** What one update does: it adds a label, changes nothing (null), or fails (false). */
export type Edit = string | null | false;

export type Operation =
  | { readonly op: "read" | "isLocked" | "hold" | "writeFailing" }
  | { readonly op: "write" | "appendLocked"; readonly label: string }
  /** Several edits are updates that were called together, and take effect in that order. */
  | { readonly op: "update"; readonly edits: readonly Edit[] }
  /** The later steps of `update`. */
  | { readonly op: "apply" | "decide"; readonly base: Content | null; readonly update: Update };

type Update = Extract<Operation, { op: "update" }>;

export type Result =
  | { readonly content: Content | null }
  | { readonly values: readonly Content[]; readonly changed: readonly boolean[]; readonly conflicts: number }
  | { readonly locked: boolean }
  | { readonly refused: true };

type Step = Outcome<State, Operation, Result>;

const appended = (base: Content | null, ...edits: readonly Edit[]): Content =>
  [base, ...edits].filter(Boolean).join("+");

/** FILES-3: each update sees all those before it, and one that fails leaves no trace. */
function acknowledged(next: State, base: Content | null, { edits }: Update): Step {
  const values = edits.map((edit, index) => (edit === false ? FAILED : appended(base, ...edits.slice(0, index + 1))));
  const changed = edits.map((edit, index) => Boolean(edit) || (edit === null && base === null && index === 0));
  return { next, result: { values, changed, conflicts: next.conflicts.length }, durable: true };
}

/** A change that a dead caller left tentative is decided before anything builds on it. */
const recovering = (state: State, then: Operation): Step[] => decide(state).map(({ file }) => ({ next: file, then }));

function step(state: State, operation: Operation): Step[] {
  switch (operation.op) {
    case "read":
      return [{ next: state, result: { content: state.live } }];
    case "isLocked":
      // FILES-4: once every caller has ended or died, the answer is no.
      return [{ next: state, result: { locked: false } }];
    case "hold":
      return state.tentative ? recovering(state, operation) : [{ next: state, result: { locked: true } }];
    case "writeFailing":
      return [{ next: state, result: { refused: true } }];
    case "write":
      return [{ next: save(state, operation.label), result: { content: operation.label }, durable: true }];
    case "appendLocked": {
      if (state.tentative) return recovering(state, operation);
      const live = appended(state.live, operation.label);
      return [{ next: { ...state, live, byEditor: false }, result: { content: live }, durable: true }];
    }
    case "update":
      if (state.tentative) return recovering(state, operation);
      if (state.live === UNUSABLE || operation.edits.every((edit) => edit === false)) {
        return [{ next: state, result: { refused: true } }];
      }
      if (appended(state.live, ...operation.edits) === state.live) return [acknowledged(state, state.live, operation)];
      return [{ next: state, then: { op: "apply", base: state.live, update: operation } }];
    case "apply": {
      const { base, update } = operation;
      return change(state, base, appended(base, ...update.edits), null).map(({ file, fate }) => {
        if (fate === "made") return acknowledged(file, base, update);
        return { next: file, then: fate === "stale" ? update : { ...operation, op: "decide" } };
      });
    }
    case "decide":
      return decide(state).map(({ file, fate }) =>
        fate === "overtaken"
          ? acknowledged(file, operation.base, operation.update)
          : { next: file, then: operation.update },
      );
  }
}

const labelsIn = (state: State): string[] => surviving(state).flatMap((content) => content.split("+"));

/** By invariant: what every step must satisfy. */
export const laws: Record<string, (before: State, operation: Operation, outcome: Step) => boolean> = {
  "FILES-2": (before, _, outcome) => "then" in outcome || outcome.durable === true || outcome.next.live === before.live,
  "FILES-6": (before, { op }, { next }) =>
    op === "write" || labelsIn(before).every((label) => labelsIn(next).includes(label)),
  "FILES-8": (before, { op }, { next }) => before.live !== UNUSABLE || op === "write" || next.live === UNUSABLE,
};

export const model: Model<State, Operation, Result> = { step };
