/** What callers of `holdfast/files` may see. The rules for editors' saves are those of `shared-file.ts`. */
import type { Model, Outcome } from "../spec/model.js";
import { change, decide, giveBack, save, type Content, type SharedFile } from "./shared-file.js";

export type { Content };
export type State = SharedFile & {
  /** What editors have appended to a second file, a log. Each line is in it or in a conflict file of it. */
  readonly lines?: readonly string[];
  /** The caller that has read the file under the lock, unless another has taken the lock since. */
  readonly holder?: string | undefined;
  /** Files cannot be exchanged here. */
  readonly unguarded?: true;
  readonly onWindows?: true;
  /** The tentative change is a policy merge's, which a write does not look for. */
  readonly byPolicy?: true;
};

/** A content that an update could not rewrite without loss. */
export const UNUSABLE: Content = "unusable";
/** The result of an update whose callback throws, or returns what JSON cannot hold. */
export const FAILED = "failed";

/** What one update does: it adds a label, changes nothing (null), or fails (false). */
export type Edit = string | null | false;

export type Operation = Action & {
  /** A stranger can take names in the folder, so the operation may be refused, with no effect. */
  readonly amongStrangers?: boolean;
  /** No other caller can be holding the lock, or writing. */
  readonly alone?: boolean;
  /** It does not wait for the lock. */
  readonly tries?: boolean;
};

type Action =
  | { readonly op: "read" | "isLocked" | "hold" | "writeFailing" | "plant" }
  /** A `save` is an editor's. */
  | { readonly op: "save" | "appendLocked" | "appendLine" | "updateLog"; readonly label: string }
  | { readonly op: "write"; readonly label: string; readonly streams?: boolean }
  /** Several edits share one commit. An editor saves `meets.label` during the callback, or just before the commit. */
  | { readonly op: "update"; readonly edits: readonly Edit[]; readonly meets?: Meeting | undefined }
  /** Updates that one process calls together. They take effect in that order, in groups of any size. */
  | { readonly op: "together"; readonly edits: readonly Edit[]; readonly told?: Told; readonly group?: Operation }
  /** The later steps of `appendLocked` and `update`. With `isStale`, the update cannot miss that the file has changed. */
  | { readonly op: "writeHeld"; readonly label: string; readonly content: Content }
  | {
      readonly op: "meet" | "apply" | "decide";
      readonly base: Content | null;
      readonly update: Update;
      readonly isStale?: boolean;
    }
  /** `older` is the save that was put back over a later one. `resumed` goes on once the later one is live again. */
  | { readonly op: "giveBack"; readonly older: Content | null; readonly resumed: Operation }
  | { readonly op: "answer"; readonly base: Content | null; readonly update: Update };

type Update = Extract<Action, { op: "update" }>;

export interface Meeting {
  readonly label: string;
  readonly during: "callback" | "commit";
}

/** What each update of a group is told. */
export interface Told {
  readonly values: readonly Content[];
  readonly changed: readonly boolean[];
}

export type Result =
  | { readonly content: Content | null }
  | (Told & { readonly conflicts?: number; readonly guard?: string })
  | { readonly busy: true }
  | { readonly locked: boolean }
  | { readonly refused: true };

type Step = Outcome<State, Operation, Result>;

const appended = (base: Content | null, ...edits: readonly Edit[]): Content =>
  [base, ...edits].filter(Boolean).join("+");

/** FILES-3: each update sees all those before it, and one that fails leaves no trace. */
function acknowledged(next: State, base: Content | null, { edits }: Update): Step[] {
  const values = edits.map((edit, index) => (edit === false ? FAILED : appended(base, ...edits.slice(0, index + 1))));
  const changed = edits.map((edit, index) => Boolean(edit) || (edit === null && base === null && index === 0));
  // Only an attempt to replace a file can show that its filesystem has no exchange.
  const guards = !next.unguarded
    ? ["exchange"]
    : base !== null && changed.includes(true)
      ? ["reread"]
      : ["reread", "exchange"];
  return guards.map((guard) => ({
    next,
    result: { values, changed, conflicts: next.conflicts.length, guard },
    durable: true,
  }));
}

/** Without exchange nothing is ever tentative. The price is a save that lands after the last look, and is lost. */
function applied(
  state: State,
  { base, update, isStale }: Extract<Action, { op: "meet" | "apply" | "decide" }>,
): Step[] {
  const content = appended(base, ...update.edits);
  return change(state, base, content, null).flatMap(({ file, fate }) => {
    if (fate === "made") return acknowledged(file, base, update);
    if (fate === "stale") return { next: file, then: update };
    if (!state.unguarded) return { next: file, then: { op: "decide", base, update } };
    return isStale ? [] : acknowledged({ ...file, tentative: null }, base, update);
  });
}

function together(state: State, operation: Extract<Action, { op: "together" }>): Step[] {
  const { edits, told = { values: [], changed: [] }, group } = operation;
  if (group === undefined) {
    const first = (count: number): Operation => ({ op: "update", edits: edits.slice(0, count) });
    return edits.map((_, at) => ({ next: state, then: { op: "together", edits, told, group: first(at + 1) } }));
  }
  return step(state, group).map((outcome) => {
    if ("then" in outcome) return { next: outcome.next, then: { op: "together", edits, told, group: outcome.then } };
    const failed = group.op === "update" ? group.edits : [];
    const own =
      "values" in outcome.result
        ? outcome.result
        : { values: failed.map(() => FAILED), changed: failed.map(() => false) };
    const all = { values: [...told.values, ...own.values], changed: [...told.changed, ...own.changed] };
    const rest = edits.slice(own.values.length);
    return rest.length > 0
      ? { next: outcome.next, then: { op: "together", edits: rest, told: all } }
      : { ...outcome, result: all };
  });
}

const givingBack = (file: State, resumed: Operation): Step => ({
  next: file,
  then: { op: "giveBack", older: file.live, resumed },
});

/** A change that a dead caller left tentative is decided before anything builds on it. */
const recovering = (state: State, then: Operation): Step[] =>
  decide(state).map(({ file, fate }) =>
    fate === "forked" ? givingBack({ ...state, ...file }, then) : { next: { ...state, ...file }, then },
  );

function act(state: State, operation: Operation): Step[] {
  switch (operation.op) {
    case "read":
      return [{ next: state, result: { content: state.live } }];
    case "isLocked":
      // FILES-4: once every caller has ended or died, the answer is no.
      return (operation.alone ? [false] : [false, true]).map((locked) => ({ next: state, result: { locked } }));
    case "hold":
      return state.tentative ? recovering(state, operation) : [{ next: state, result: { locked: true } }];
    case "writeFailing":
    case "plant":
      return [{ next: state, result: { refused: true } }];
    case "write": {
      // FILES-11: it is no editor's, so no change that has not read it can take its place.
      const next = { ...state, live: operation.label, byEditor: false };
      const done = { next, result: { content: operation.label }, durable: true };
      if (state.tentative === null) return [done];
      const conflicts = [...state.conflicts, state.tentative.hides];
      return [
        ...recovering(state, operation),
        ...(state.byPolicy ? [{ ...done, next: { ...next, tentative: null, conflicts } }] : []),
      ];
    }
    case "appendLine":
      return [{ next: { ...state, lines: [...(state.lines ?? []), operation.label] }, result: { content: null } }];
    case "updateLog":
      return [{ next: state, result: { content: null } }];
    case "save":
      return [{ next: save(state, operation.label), result: { content: operation.label }, durable: true }];
    case "appendLocked": {
      if (state.tentative) return recovering(state, operation);
      const { label } = operation;
      return [
        { next: { ...state, holder: label }, then: { op: "writeHeld", label, content: appended(state.live, label) } },
      ];
    }
    case "writeHeld": {
      const { label, content } = operation;
      // FILES-4: if another has taken the lock since, this caller is dead.
      if (state.holder !== label) return [];
      return [
        { next: { ...state, live: content, byEditor: false, holder: undefined }, result: { content }, durable: true },
      ];
    }
    case "together":
      return together(state, operation);
    case "update":
      if (state.tentative) return recovering(state, operation);
      if (state.live === UNUSABLE || operation.edits.every((edit) => edit === false)) {
        return [{ next: state, result: { refused: true } }];
      }
      if (appended(state.live, ...operation.edits) === state.live) return acknowledged(state, state.live, operation);
      return [{ next: state, then: { op: operation.meets ? "meet" : "apply", base: state.live, update: operation } }];
    case "meet": {
      const { meets, ...update } = operation.update;
      const then = { op: "apply", base: operation.base, update, isStale: meets?.during === "callback" } as const;
      return [{ next: save(state, meets?.label ?? ""), then }];
    }
    case "apply":
      return applied(state, operation);
    case "decide":
      return decide(state).flatMap(({ file: decided, fate }) => {
        const file = { ...state, ...decided };
        if (fate === "overtaken") return acknowledged(file, operation.base, operation.update);
        if (fate === "withdrawn") return { next: file, then: operation.update };
        return givingBack(file, { ...operation, op: "answer" });
      });
    case "giveBack": {
      // Another has had the lock since, so this caller is dead.
      if (state.tentative) return [];
      const [next, { older, resumed }] = [giveBack(state), operation];
      if (state.live === older) return [{ next, then: resumed }];
      // Only saves that keep landing let a caller stop before the newest is live.
      return [givingBack(next, resumed), { next, then: resumed.op === "answer" ? resumed.update : resumed }];
    }
    case "answer":
      return acknowledged(state, operation.base, operation.update);
  }
}

const UNDER_LOCK: readonly string[] = ["hold", "update", "apply", "decide"];

function step(state: State, operation: Operation): Step[] {
  const { op, amongStrangers, alone, tries } = operation;
  // On Windows a stream cannot be staged again once another writer has overtaken it.
  const mayBeBusy = !alone && (tries || (op === "write" && operation.streams && state.onWindows));
  const refusals = [
    ...(amongStrangers ? [{ refused: true } as const] : []),
    ...(mayBeBusy ? [{ busy: true } as const] : []),
  ];
  const before = state.holder !== undefined && UNDER_LOCK.includes(op) ? { ...state, holder: undefined } : state;
  return [...act(before, operation), ...refusals.map((result) => ({ next: state, result }))];
}

export const model: Model<State, Operation, Result> = { step };
