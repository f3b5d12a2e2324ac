/**
 * What the engine asks of a front end: the next calls of a process, and a way to answer them. The scheduler, the
 * searches, the shrinker and the reports need nothing else, so a new kind of program needs only a new {@link Process}.
 */
import type { BackEnd } from "../../spec/back-ends.js";
import type { Mark, OperationError, PendingCall } from "../suite/events.js";

/** Asks whether some actor is in the middle of `command`, as a program does that looks whether a pid is alive. */
export interface AliveCall {
  readonly name: "alive";
  readonly command: string;
}

/** One of the several operations of a process may begin. It is no step, but a rival or a fault can come before it. */
export interface BeginCall {
  readonly name: "begin";
}

/** In place of a call's index: the answer is a signal, whose name is the reply. */
export const SIGNAL = -1;
/** In place of that name: the process meets the signal as if it had a handler that calls `exit`. */
export const EXIT = "exit";

export interface Answer {
  /** Which of the pending calls is made. */
  readonly index: number;
  readonly reply: unknown;
  readonly now: number;
}

/** Gives one answer after another, as they would be if the process had the machine to itself from now on. */
export type Foresight = (calls: readonly PendingCall[]) => Answer | undefined;

/** How a process ends. A result is plain JSON data. */
export type Ending =
  | { readonly result: unknown }
  | { readonly error: OperationError }
  /** It did something that no operation may do, such as throwing a `TypeError`. */
  | { readonly crash: string }
  /** It did something that the checker cannot follow. This is the cause. */
  | { readonly inconclusive: string };

/**
 * One operation as it runs. It must depend on nothing but the answers that it is given, since the engine gets back to
 * an earlier point by launching it again and repeating them. A killed process is simply never answered again.
 */
export interface Process {
  /** The calls that wait for an answer, oldest first and never none, or else how it ended. */
  readonly next: readonly PendingCall[] | Ending;
  /** Set once the operation has given its result, if the process goes on with calls that nobody awaited. */
  readonly returned?: { readonly result: unknown } | undefined;
  /** All that it has left so far, if it has several operations. */
  readonly marks?: readonly Mark[] | undefined;
  /** The signals for which it has handlers now. */
  readonly handles?: readonly string[] | undefined;
  /**
   * Answers the call at `index` of `next`, and runs on until it needs another answer. `now` is the wall clock. A process
   * that is costly to run may look ahead with `foresee`.
   */
  answer(index: number, reply: unknown, now: number, foresee?: () => Foresight): void;
}

/** What a process is told when it is launched. */
export interface Launch {
  /** The folder in which the run takes place. */
  readonly root: string;
  /** Unique within a run, such as `a1`. */
  readonly label: string;
  /** The label as a number, from which to derive a pid or random values. */
  readonly salt: number;
  /** The wall clock, in Unix milliseconds. */
  readonly now: number;
  /** It belongs to the closing actor, which runs after all others. */
  readonly closing: boolean;
  readonly backEnd: BackEnd;
}

export const hasEnded = (next: Process["next"]): next is Ending => !Array.isArray(next);
