/** What decides a run: a start, a program per actor, and the few points at which it leaves the quiet path. */
import type { Errno } from "../../spec/syscalls.js";

export type Fault =
  /** The actor dies before its next call: no `finally` runs, and its descriptors close. Its next task runs afresh. */
  | { readonly kind: "kill" }
  /** A signal arrives. Its handlers run, and a process that has none dies. */
  | { readonly kind: "signal"; readonly signal: "SIGINT" | "SIGTERM" }
  /** A kill, after which the processes that begin find the wall clock moved by `ms`. */
  | { readonly kind: "clock"; readonly ms: number }
  /** The next call fails. With `short`, it is a write that accepts half of its bytes, and the next write fails. */
  | { readonly kind: "error"; readonly errno: Errno; readonly short?: true }
  /** The next call fails, and so does each later call of this actor that could fail that way. */
  | { readonly kind: "sticky-error"; readonly errno: Errno }
  /** The next call, a write, accepts half of its bytes. */
  | { readonly kind: "short-write" }
  /** Every running task dies, and the disk is left in the `choice`-th state that the disk model allows. */
  | { readonly kind: "power-cut"; readonly choice: number }
  /** The actor stops until all others have finished or given up, and the clock moves on. */
  | { readonly kind: "pause" }
  | { readonly kind: "clock-jump"; readonly ms: number };

export type FaultKind = Fault["kind"];

/** Those that can strike a suite's operations, which have no signal handlers. */
export const SUITE_FAULTS: readonly FaultKind[] = [
  "kill",
  "error",
  "sticky-error",
  "short-write",
  "power-cut",
  "pause",
  "clock-jump",
];

export const FAULT_KINDS: readonly FaultKind[] = [...SUITE_FAULTS, "signal", "clock"];

/** A report counts each kind of fault under this field. */
export const COUNT_FIELDS = {
  kill: "kill",
  error: "error",
  "sticky-error": "stickyError",
  "short-write": "shortWrite",
  "power-cut": "powerCut",
  pause: "pause",
  "clock-jump": "clockJump",
  signal: "signal",
  clock: "clock",
} as const satisfies Record<FaultKind, string>;

export type FaultCounts = Record<(typeof COUNT_FIELDS)[FaultKind], number>;

export const noFaults = (): FaultCounts =>
  Object.fromEntries(Object.values(COUNT_FIELDS).map((field) => [field, 0])) as FaultCounts;

export const countFault = (counts: FaultCounts, kind: FaultKind): void => void counts[COUNT_FIELDS[kind]]++;

/** A kind of fault as somebody may write it. Letter case and hyphens do not count. */
export type FaultName = FaultKind | keyof FaultCounts;

const squashed = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, "");
const KINDS_BY_NAME = new Map(FAULT_KINDS.map((kind) => [squashed(kind), kind]));

export const faultKindOf = (name: string): FaultKind | undefined => KINDS_BY_NAME.get(squashed(name));

export const faultKinds = (names: readonly FaultName[]): FaultKind[] =>
  names.flatMap((name) => faultKindOf(name) ?? []);

/** Takes effect once, before step `at` of its task or at the first later step where it can. */
export type Decision =
  | { readonly at: number; readonly switchTo: number }
  /** Of several pending calls, this one is answered, and not the oldest. */
  | { readonly at: number; readonly pick: number }
  | { readonly at: number; readonly fault: Fault };

export interface Task {
  readonly command: string;
  readonly decisions: readonly Decision[];
}

export interface Scenario {
  readonly start: string;
  readonly actors: readonly (readonly Task[])[];
  /** Decisions for the closing actor, whose steps are counted through all of its tasks. */
  readonly closing: readonly Decision[];
  /** Chooses who moves while the run goes on. The scenario as played has plain decisions in its place. */
  readonly priorities?: Priorities;
}

/** A PCT schedule: the ready actor with the highest priority moves, and at a few points it drops to the lowest. */
export interface Priorities {
  /** The actors, highest first. */
  readonly order: readonly number[];
  /** The points, counted over those steps inside an operation at which another actor is ready too. */
  readonly changes: readonly number[];
  /** Decides among an actor's pending calls. */
  readonly picks: number;
}

export const task = (command: string, ...decisions: Decision[]): Task => ({ command, decisions });

export function decisionsOf(scenario: Scenario): Decision[] {
  return [...scenario.actors.flat().flatMap(({ decisions }) => decisions), ...scenario.closing];
}

export function hasPowerCut(scenario: Scenario): boolean {
  return decisionsOf(scenario).some((decision) => "fault" in decision && decision.fault.kind === "power-cut");
}
