/** What every step of the model of hold must satisfy, by invariant. */
import type { Outcome } from "../../spec/model.js";
import { CALLS, CORRUPT, type State } from "../hold.js";

type Law = (
  before: State,
  operation: { readonly op: string; readonly call?: string },
  outcome: Outcome<State, unknown, unknown>,
) => boolean;

/** The line that says that the held call, or a later one, has run. */
export function ranThoughHeld(held: string | null | undefined, log: readonly string[]): string | undefined {
  const parked = held && CALLS.includes(held) ? CALLS.slice(CALLS.indexOf(held)) : [];
  return log.find((line) => parked.some((call) => line === `${call} started`));
}

/** Whether a call has started twice, or has two results. */
export const repeats = (log: readonly string[]): boolean =>
  new Set(log.map((line) => line.replace(/ (?!started).*/, ""))).size < log.length;

export const laws: Readonly<Record<string, Law>> = {
  "HOLD-1": (_, __, { next }) => ranThoughHeld(next.mark, next.log) === undefined,
  "HOLD-2": (_, __, { next }) => !repeats(next.log),
  "HOLD-4": ({ mark }, { op, call }, { next }) =>
    op !== "clear" || next.mark === mark || mark === call || mark === CORRUPT,
  "HOLD-9": (before, _, outcome) => "then" in outcome || outcome.durable === true || outcome.next.mark === before.mark,
};
