/**
 * What a model is: a pure state machine that says what callers may observe. States, operations and results are
 * plain JSON values, and a step never changes its arguments.
 */

/** One thing that an operation may do, in a single instant. */
export type Outcome<State, Operation, Result> =
  | {
      readonly next: State;
      /** The implementation must return these fields with these values. It may return more fields. */
      readonly result: Result;
      /** Once this result is returned, `next` survives a power cut. Without it, a power cut may take `next` back. */
      readonly durable?: boolean;
    }
  | {
      readonly next: State;
      /** The operation goes on with this step. Others may act in between, and a kill may end it here. */
      readonly then: Operation;
    };

export interface Model<State, Operation, Result> {
  /** Everything that `operation` may do in `state`, at the wall-clock time `now` in Unix milliseconds. */
  step(state: State, operation: Operation, now: number): readonly Outcome<State, Operation, Result>[];
  /**
   * A power cut takes the model back to some earlier state, `kept`, that is no older than the last durable result.
   * A model that may lose more, or lose changes out of order, lists here the states that it may be left in.
   */
  afterPowerCut?(kept: State, latest: State): readonly State[];
}

/** What an invariant says of a model: every step must satisfy it. */
export type Law<State, Operation, Result> = (
  before: State,
  operation: Operation,
  outcome: Outcome<State, Operation, Result>,
  now: number,
) => boolean;

/** By invariant. */
export type Laws<State, Operation, Result> = Readonly<Record<string, Law<State, Operation, Result>>>;
