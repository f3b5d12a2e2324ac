/** What `port` is asked to check, and one scenario of it. Both are plain data, so that they can pass to a worker. */
import type { FaultKind } from "../suite/scenario.js";

/** The faults that `port` can inject. */
export const PORT_FAULTS = ["kill", "power-cut", "error", "short-write"] as const satisfies FaultKind[];

export interface Port {
  readonly protocol: string;
  /** The URL of the protocol's dialect. */
  readonly dialect: string;
  /** The words that stand for `holdfast <protocol>`: those of the program under test, and holdfast's own. */
  readonly program: readonly string[];
  readonly holdfast: readonly string[];
  /** The program's verbs. */
  readonly verbs: readonly string[];
  readonly faults: readonly FaultKind[];
  readonly disk: "weakest" | "ordered";
  /** For the commands of one run together, and again for each closing command. */
  readonly timeoutMs: number;
}

/** A turn is a command of the suite, with who does it: `take` by the program, or `holdfast take`. */
export type CastTurn = string;

const BY_HOLDFAST = "holdfast ";

export const byHoldfast = (command: string): CastTurn => BY_HOLDFAST + command;
export const isHoldfasts = (turn: CastTurn): boolean => turn.startsWith(BY_HOLDFAST);
export const commandIn = (turn: CastTurn): string => (isHoldfasts(turn) ? turn.slice(BY_HOLDFAST.length) : turn);

export interface PortJob {
  /** A listed start of the suite, or one that holdfast's own operations and crashes lead to. */
  readonly start: string;
  /** These are traced, a call at a time. */
  readonly actors: readonly (readonly CastTurn[])[];
  /** These follow one by one, without steps or faults. */
  readonly closing: readonly CastTurn[];
  readonly kinds: readonly FaultKind[];
  /** Only the schedules with one preemption are searched. */
  readonly preemptsOnce?: boolean;
}

export function describeJob({ start, actors, closing }: PortJob): string {
  const programs = actors.length > 0 ? actors : [closing];
  return `${programs.map((turns) => turns.join(", ")).join(" ‖ ")}, from "${start}"`;
}
