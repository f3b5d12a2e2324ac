/** A failing run as blame sees it: its steps, and the operations that made them. */
import type { Frame } from "../../suite/events.js";
import { changes, folderOf, type Act } from "../acts.js";
import type { Row } from "../trace.js";

/** What a front end knows of a step, beyond its row. */
export interface Called extends Partial<Pick<Act, "action">> {
  /** Equal for the steps of one thread. */
  readonly strand: string;
  /** Its paths as an experiment must spell them, if not as the trace does. */
  readonly aliases?: readonly string[];
  readonly stack?: readonly Frame[];
  /** Its stack is all of one call, as a generator's is, and has no frame of an earlier callback. */
  readonly isNested?: boolean;
  /** The command line of a real process. */
  readonly process?: string;
  /** Its actor printed something before its next step. */
  readonly printed?: boolean | undefined;
  /** The paths whose locks its process holds. */
  readonly holds?: readonly string[];
  /** It is an open whose descriptor is never closed. */
  readonly leaks?: boolean;
  /** It removes, empties or replaces the only copy of some data. */
  readonly destroys?: boolean;
  /** From this step on, the files have the fault that is found in them at the end. */
  readonly spoils?: boolean;
  /** Its operation stands for another program, such as an editor, and so cannot be mended. */
  readonly isForeign?: boolean;
}

export interface Step extends Act, Omit<Called, "action"> {
  /** In the trace, from 1. */
  readonly number: number;
  readonly row: Row;
  /** Its place among the rows. */
  readonly at: number;
  readonly operation: TracedOperation;
}

export interface TracedOperation {
  readonly actor: string;
  readonly steps: Step[];
  /** The row in which it ends, and its place. */
  last?: Row;
  end: number;
  isForeign?: boolean | undefined;
}

export interface Timeline {
  readonly rows: readonly Row[];
  readonly steps: readonly Step[];
  readonly operations: readonly TracedOperation[];
}

/** `calls` has one entry for each step of `rows`. */
export function timelineOf(rows: readonly Row[], calls: readonly Called[]): Timeline {
  const [steps, operations] = [[] as Step[], [] as TracedOperation[]];
  const latest = new Map<string, TracedOperation>();
  const begin = (actor: string): TracedOperation => {
    const operation = { actor, steps: [], end: Infinity };
    operations.push(operation);
    latest.set(actor, operation);
    return operation;
  };
  for (const [at, row] of rows.entries()) {
    const call = calls[steps.length];
    if (row.kind === "begin") begin(row.actor);
    if (row.act && call) {
      const operation = latest.get(row.actor) ?? begin(row.actor);
      const step = { ...row.act, ...call, number: steps.length + 1, row, at, operation };
      steps.push(step);
      operation.steps.push(step);
      operation.isForeign = call.isForeign;
    }
    if (row.ends === undefined) continue;
    // The operations that overlap in a process die with it. Their columns are named after it.
    const isStruck = (actor: string): boolean =>
      row.lost !== undefined || actor === row.actor || (row.ends === "dead" && actor.startsWith(row.actor));
    for (const one of latest.values()) if (isStruck(one.actor) && !one.last) Object.assign(one, { last: row, end: at });
  }
  return { rows, steps, operations };
}

export const hasAnswered = ({ last }: TracedOperation): boolean => last !== undefined && last.ends !== "dead";

const isWithin = (path: string, folder: string): boolean => path === folder || path.startsWith(`${folder}/`);

/** Whether what `change` does can show in the reply to `other`, or be undone by it. */
export function affects(change: Act, other: Act): boolean {
  if (!changes(change) || other.action === "close" || other.action === "sync") return false;
  // Nothing says which files another program touches.
  if (change.action === "run") return other.action === "run" || (other.action === "read" && other.paths.length === 0);
  const movesTree = change.action === "rename" || change.action === "exchange";
  return change.paths.some((path) =>
    other.paths.some(
      (one) =>
        one === path || (movesTree && isWithin(one, path)) || (other.action === "list" && one === folderOf(path)),
    ),
  );
}
