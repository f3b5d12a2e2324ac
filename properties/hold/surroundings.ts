/** The model of hold, set among what the suite puts around it: other agents, other users and another program's git. */
import * as callers from "../../model/hold.js";
import type { Model, Outcome } from "../../spec/model.js";
import type { Manner } from "../public-calls.js";
import type { Asking } from "./controls.js";

export interface State extends callers.State {
  /** Another program's git holds a lock that a clear needs. */
  readonly blocked?: true;
  /** The other agents that have a mark. Nothing that is done for ours changes theirs. */
  readonly others?: readonly string[];
  /** The run began with a mark under `refs/lernie/held`. */
  readonly lernie?: true;
}

/** What the model does not care about. */
export interface Particulars extends Pick<Manner, "sync">, Asking {
  readonly namespace?: string;
  /** The caller's own file is the lease. */
  readonly ownLease?: true;
  /** The namespace looks large, so that refs are read from their files. */
  readonly crowded?: true;
}

export type Operation = Action & Particulars & { readonly isNew?: boolean };

type Action =
  | callers.Operation
  | { readonly op: "plainSet"; readonly call: string }
  /** A set in another user's repository, and one for an agent that the filesystem cannot tell from ours. */
  | { readonly op: "strangerSet" | "twinSet" }
  /** A set and a resume that meet a link under one of our names. */
  | { readonly op: "linkedSet" | "linkedResume" }
  | { readonly op: "gitLocks" };

export interface Result extends callers.Result {
  readonly blocked?: boolean;
  readonly others?: readonly string[];
  readonly refused?: boolean;
  /** Whether a caller that came to begin the step was the first to. */
  readonly isNew?: boolean;
  /** What an implementation had not synced when it should have. No step says this. */
  readonly unsynced?: readonly string[];
}

function step(state: State, operation: Operation, now: number): readonly Outcome<State, Operation, Result>[] {
  switch (operation.op) {
    case "plainSet":
      return callers.model.step(state, { ...operation, op: "set" }, now);
    case "strangerSet":
    case "twinSet":
      return [{ next: state, result: { refused: operation.op === "strangerSet" || state.mark !== null } }];
    case "linkedSet":
    case "linkedResume":
      return [{ next: state, result: { refused: true } }];
    case "gitLocks":
      return [{ next: { ...state, blocked: true }, result: { blocked: true } }];
    case "begin":
      if (operation.isNew) break;
      // A step is begun once. Whoever comes later resumes it.
      return [
        ...(state.log.some((line) => line.endsWith("started")) ? [] : step(state, { ...operation, isNew: true }, now)),
        ...step(state, { ...operation, op: "resume", isNew: false }, now),
      ];
  }
  const { isNew } = operation;
  const tag = isNew === undefined ? {} : { isNew };
  return callers.model.step(state, operation as callers.Operation, now).map((outcome) => {
    if ("then" in outcome) return { ...outcome, then: { ...outcome.then, ...tag } };
    if (outcome.result.cleared && state.blocked) return { next: state, result: { blocked: true } };
    const others = state.others ?? [];
    return { ...outcome, result: { ...outcome.result, ...tag, ...(operation.op === "list" && { others }) } };
  });
}

export const model: Model<State, Operation, Result> = { step };
