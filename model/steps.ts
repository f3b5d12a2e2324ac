/** What the laws of all models ask about a step. */
import type { Outcome } from "../spec/model.js";

/** What the step returns. It has no fields if the operation goes on. */
export const resultOf = <Result>(outcome: Outcome<unknown, unknown, Result>): Partial<Result> =>
  "result" in outcome ? outcome.result : {};

/** Whatever the step acknowledges survives a power cut. */
export const isDurable = (outcome: Outcome<unknown, unknown, unknown>): boolean =>
  "then" in outcome || outcome.durable === true;

export const isAlike = (one: unknown, other: unknown): boolean => JSON.stringify(one) === JSON.stringify(other);
