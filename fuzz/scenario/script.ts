/** A script is a scenario without its schedule and faults: who performs which operations. */
import type { Arbitrary, Argument } from "./arguments.js";

/** Something that a process can be told to do. */
export interface Operation {
  readonly name: string;
  readonly args?: Arbitrary<unknown> | undefined;
  run(subject: unknown, dir: string, args: unknown): unknown;
}

/** An operation with its arguments. */
export interface Invocation {
  readonly operation: Operation;
  readonly args?: Argument | undefined;
}

/**
 * - `in turn`: each process begins when the one before has gone.
 * - `race`: they run at once.
 * - `after a death`: the first runs alone and meets the fault. Then the others race, an hour later if it holds them up.
 * - `together`: one process begins all its operations in one tick.
 * - `staggered`: each of them may begin at any step of the others.
 */
export const FORMS = ["in turn", "race", "after a death", "together", "staggered"] as const;
export type ScriptForm = (typeof FORMS)[number];

export interface Script {
  /** It builds up the state, alone and without faults. What it leaves is on the disk. */
  readonly history: readonly Invocation[];
  readonly processes: readonly (readonly Invocation[])[];
  readonly form: ScriptForm;
  /** In turn, the processes begin with this one and go round. */
  readonly first?: number | undefined;
  /** These come when the processes have gone, each in a new one, and `recover` after them. */
  readonly after: readonly Invocation[];
  /** Every later process has the pid of the first, as in a container. */
  readonly samePid?: boolean | undefined;
}

export const raceOf = (processes: Script["processes"]): Script => ({ history: [], processes, form: "race", after: [] });

export const overlaps = ({ form }: Script): boolean => form === "together" || form === "staggered";

export const textOf = ({ operation, args }: Invocation): string => `${operation.name}(${args?.text ?? ""})`;

export function scriptKey({ history, processes, form, first = 0, after, samePid = false }: Script): string {
  return JSON.stringify([[history, after, ...processes].map((list) => list.map(textOf)), form, first, samePid]);
}

/** By process. One begins only when those of all lower rounds have gone. */
export function roundsOf({ processes, form, first = 0 }: Script): number[] {
  const count = processes.length;
  return processes.map((_, index) =>
    form === "in turn" ? (index + count - first) % count : form === "after a death" ? Math.min(index, 1) : 0,
  );
}

/** Each script once, in order. */
export function* distinctScripts(scripts: Iterable<Script>): Generator<Script> {
  const seen = new Set<string>();
  for (const script of scripts) if (seen.size < seen.add(scriptKey(script)).size) yield script;
}

/** The most of each thing that some script has had. */
export class Extent {
  history = 0;
  processes = 0;
  operations = 0;

  add({ history, processes }: Script): void {
    this.history = Math.max(this.history, history.length);
    this.processes = Math.max(this.processes, processes.length);
    this.operations = Math.max(this.operations, ...processes.map(({ length }) => length));
  }
}
