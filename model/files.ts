/** What callers of `holdfast/files` may see. The rules for editors' saves are those of `shared-file.ts`. */
import type { Model, Outcome } from "../spec/model.js";
import { change, decide, giveBack, save, surviving, type Content, type SharedFile } from "./shared-file.js";

export type { Content };
/** `lines` are those that editors have appended to a second file, a log. Each is in it or in a conflict file of it. */
export type State = SharedFile & { readonly lines?: readonly string[] };

/** A content that an update could not rewrite without loss. */
export const UNUSABLE: Content = "unusable";
/** The result of an update whose callback throws, or returns what JSON cannot hold. */
export const FAILED = "failed";

/** What one update does: it adds a label, changes nothing (null), or fails (false). */
export type Edit = string | null | false;

export type Operation = Action & {
  /** A stranger can take names in the folder, so the operation may be refused, with no effect. */
  readonly amongStrangers?: boolean;
};

type Action =
  | { readonly op: "read" | "isLocked" | "hold" | "writeFailing" | "plant" }
  /** A `save` is an editor's. */
  | { readonly op: "write" | "save" | "appendLocked" | "appendLine" | "updateLog"; readonly label: string }
  /** Several edits are updates that were called together, and take effect in that order. */
  | { readonly op: "update"; readonly edits: readonly Edit[] }
  /** The later steps of `update`. */
  | { readonly op: "apply" | "decide"; readonly base: Content | null; readonly update: Update }
  /** `older` is the save that was put back over a later one. `resumed` goes on once the later one is live again. */
  | { readonly op: "giveBack"; readonly older: Content | null; readonly resumed: Operation }
  | { readonly op: "answer"; readonly base: Content | null; readonly update: Update };

type Update = Extract<Action, { op: "update" }>;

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

const givingBack = (file: State, resumed: Operation): Step => ({
  next: file,
  then: { op: "giveBack", older: file.live, resumed },
});

/** A change that a dead caller left tentative is decided before anything builds on it. */
const recovering = (state: State, then: Operation): Step[] =>
  decide(state).map(({ file, fate }) => (fate === "forked" ? givingBack(file, then) : { next: file, then }));

function act(state: State, operation: Operation): Step[] {
  switch (operation.op) {
    case "read":
      return [{ next: state, result: { content: state.live } }];
    case "isLocked":
      // FILES-4: once every caller has ended or died, the answer is no.
      return [{ next: state, result: { locked: false } }];
    case "hold":
      return state.tentative ? recovering(state, operation) : [{ next: state, result: { locked: true } }];
    case "writeFailing":
    case "plant":
      return [{ next: state, result: { refused: true } }];
    case "write": {
      if (state.tentative) return recovering(state, operation);
      // FILES-11: it is no editor's, so no change that has not read it can take its place.
      const next = { ...state, live: operation.label, byEditor: false };
      return [{ next, result: { content: operation.label }, durable: true }];
    }
    case "appendLine":
      return [{ next: { ...state, lines: [...(state.lines ?? []), operation.label] }, result: { content: null } }];
    case "updateLog":
      return [{ next: state, result: { content: null } }];
    case "save":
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
      return decide(state).map(({ file, fate }) => {
        if (fate === "overtaken") return acknowledged(file, operation.base, operation.update);
        if (fate === "withdrawn") return { next: file, then: operation.update };
        return givingBack(file, { ...operation, op: "answer" });
      });
    case "giveBack": {
      const [next, { older, resumed }] = [giveBack(state), operation];
      if (state.live === older) return [{ next, then: resumed }];
      // Only saves that keep landing let a caller stop before the newest is live.
      return [givingBack(next, resumed), { next, then: resumed.op === "answer" ? resumed.update : resumed }];
    }
    case "answer":
      return [acknowledged(state, operation.base, operation.update)];
  }
}

function step(state: State, operation: Operation): Step[] {
  const refusals: Step[] = operation.amongStrangers ? [{ next: state, result: { refused: true } }] : [];
  return [...act(state, operation), ...refusals];
}

const overwrites = ({ op }: Operation): boolean => op === "write" || op === "save";
const labelsIn = (state: State): string[] => surviving(state).flatMap((content) => content.split("+"));

/** By invariant: what every step must satisfy. */
export const laws: Record<string, (before: State, operation: Operation, outcome: Step) => boolean> = {
  "FILES-2": (before, _, outcome) => "then" in outcome || outcome.durable === true || outcome.next.live === before.live,
  "FILES-6": (before, operation, { next }) =>
    overwrites(operation) || labelsIn(before).every((label) => labelsIn(next).includes(label)),
  "FILES-8": (before, operation, { next }) =>
    before.live !== UNUSABLE || overwrites(operation) || next.live === UNUSABLE,
  "FILES-11": (before, _, { next }) => before.byEditor || before.tentative !== null || next.tentative === null,
};

export const model: Model<State, Operation, Result> = { step };
