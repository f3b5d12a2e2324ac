/** What happened in a run, in order, and the same told per operation. */
import type { Call } from "../../spec/syscalls.js";
import type { Fault, FaultKind } from "./scenario.js";

/** One line of a stack. `file` is absolute. */
export interface Frame {
  readonly file: string;
  readonly line: number;
  /** Of its function, if that has one. */
  readonly name?: string | undefined;
  /** It lies in the code under test, and not in a dependency, the test or holdfast. A suite's `sources` decide that. */
  readonly isOwn?: boolean;
  /** How many callbacks ago it ran, if it is no longer on the stack but has led to what is. */
  readonly age?: number;
}

export type PendingCall = Call & {
  /** What led to the call, innermost first. It is worked out only when a report asks. */
  readonly stack?: (() => readonly Frame[]) | undefined;
  /** Where the program makes the call, as `file:line`. */
  readonly source?: string | undefined;
  /** It only waits, as a timer does. An actor whose calls are all idle moves when no other actor can. */
  readonly idle?: boolean | undefined;
  /** When a timer is due, on the wall clock. From then on it is not idle. Of idle timers, the earliest fires first. */
  readonly until?: number | undefined;
  /** How a trace shows the call, if not in the usual words. */
  readonly text?: string | undefined;
  /** Which of the operations that overlap in its process makes it. */
  readonly part?: number | undefined;
};

/** What a process of a module is given to do. */
export class Errand {
  readonly command: string;
  /** How a trace shows it. */
  readonly title: string;
  /** It has several operations, which leave marks, and no result of its own. */
  readonly hasParts: boolean;

  constructor(command: string, title: string, hasParts: boolean) {
    this.command = command;
    this.title = title;
    this.hasParts = hasParts;
  }
}

/** One of the several operations of a process begins or ends. `part` counts them. */
export type Mark = { readonly part: number; readonly overlaps: boolean } & (
  { readonly title: string } | { readonly result: unknown } | { readonly error: OperationError }
);

export interface OperationError {
  readonly code: string;
  readonly message: string;
  readonly applied: "no" | "maybe";
  /** The end of what a module's process had written to its standard error. It is shown, and never compared. */
  readonly output?: string;
}

export type Event =
  | { readonly type: "begin"; readonly actor: number; readonly operation: unknown }
  /** `fault` is set if the reply was not the disk's own. */
  | {
      readonly type: "call";
      readonly actor: number;
      readonly call: PendingCall;
      readonly reply: unknown;
      readonly fault?: Fault;
    }
  | { readonly type: "return"; readonly actor: number; readonly result: unknown }
  | { readonly type: "throw"; readonly actor: number; readonly error: OperationError }
  | { readonly type: "mark"; readonly actor: number; readonly mark: Mark }
  /** `lost` describes what a power cut took. `call` is what the actor was about to make. */
  | {
      readonly type: "fault";
      readonly actor: number;
      readonly fault: Fault;
      readonly lost?: readonly string[];
      /** It is a signal whose handlers run. */
      readonly handled?: true;
      readonly call?: PendingCall | undefined;
    }
  | { readonly type: "clock"; readonly now: number };

/** One operation of one actor. */
export interface Entry<Operation, Result> {
  readonly actor: number;
  readonly operation: Operation;
  /** Places in the order of events. `end` is infinite for an operation that is still running. */
  readonly begin: number;
  end: number;
  ending: "running" | "returned" | "threw" | "killed" | "power-cut";
  result?: Result;
  error?: OperationError;
  /** The faults that struck this operation. */
  readonly faults: FaultKind[];
  readonly calls: { readonly call: Call; readonly reply: unknown; readonly fault?: Fault }[];
  /** Those of a process that has several operations, each with its place in the order of events. */
  marks?: (Mark & { readonly at: number })[];
}

export interface Story<Operation = unknown, Result = unknown> {
  /** In the order in which the operations began. */
  readonly history: readonly Readonly<Entry<Operation, Result>>[];
  /** Every fault of the run, with its place in the order of events. */
  readonly faults: readonly { readonly kind: FaultKind; readonly at: number; readonly actor: number }[];
}

export const isDeath = (event: Event): boolean =>
  event.type === "fault" && !event.handled && ["kill", "clock", "signal"].includes(event.fault.kind);

export function overlap(one: { begin: number; end: number }, other: { begin: number; end: number }): boolean {
  return one !== other && one.begin < other.end && other.begin < one.end;
}

export function storyOf(events: readonly Event[]): Story {
  const history: Entry<unknown, unknown>[] = [];
  const faults: { kind: FaultKind; at: number; actor: number }[] = [];
  const running = new Map<number, Entry<unknown, unknown>>();
  const end = (actor: number, how: Partial<Entry<unknown, unknown>>): void => {
    Object.assign(running.get(actor) ?? {}, how);
    running.delete(actor);
  };
  for (const [at, event] of events.entries()) {
    if (event.type === "clock") continue;
    const { actor } = event;
    if ("fault" in event && event.fault) {
      faults.push({ kind: event.fault.kind, at, actor });
      running.get(actor)?.faults.push(event.fault.kind);
    }
    if (event.type === "begin") {
      const { operation } = event;
      const entry: Entry<unknown, unknown> = {
        actor,
        operation,
        begin: at,
        end: Infinity,
        ending: "running",
        faults: [],
        calls: [],
      };
      history.push(entry);
      running.set(actor, entry);
    } else if (event.type === "call") running.get(actor)?.calls.push(event);
    else if (event.type === "mark") {
      const entry = running.get(actor);
      if (entry) (entry.marks ??= []).push({ ...event.mark, at });
    } else if (event.type === "return") end(actor, { end: at, ending: "returned", result: event.result });
    else if (event.type === "throw") end(actor, { end: at, ending: "threw", error: event.error });
    else if (isDeath(event)) end(actor, { end: at, ending: "killed" });
    else if (event.fault.kind === "power-cut")
      for (const other of running.keys()) end(other, { end: at, ending: "power-cut" });
  }
  return { history, faults };
}
