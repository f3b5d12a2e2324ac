/** What every step of the model of hold must satisfy, by invariant. */
import type { Laws, Outcome } from "../../spec/model.js";
import { CALLS, CORRUPT, type Operation, type Result, type State } from "../hold.js";
import { isDurable, resultOf } from "../steps.js";

/** The line that says that the held call, or a later one, has run. */
export function ranThoughHeld(held: string | null | undefined, log: readonly string[]): string | undefined {
  const parked = held && CALLS.includes(held) ? CALLS.slice(CALLS.indexOf(held)) : [];
  return log.find((line) => parked.some((call) => line === `${call} started`));
}

/** Whether a call has started twice, or has two results. */
export const repeats = (log: readonly string[]): boolean =>
  new Set(log.map((line) => line.replace(/ (?!started).*/, ""))).size < log.length;

/** The lines that the window which this step opens is going to log. */
const plannedBy = (outcome: Outcome<State, Operation, Result>): string[] =>
  "then" in outcome && outcome.then.op === "window"
    ? outcome.then.effects.flatMap((effect) => ("logs" in effect ? effect.logs : []))
    : [];

export const laws: Laws<State, Operation, Result> = {
  "HOLD-1": (_, __, { next }) => ranThoughHeld(next.mark, next.log) === undefined,
  "HOLD-2": (_, __, { next }) => !repeats(next.log),
  "HOLD-3": (_, operation, outcome) => {
    if (!("verdicts" in operation)) return true;
    if (resultOf(outcome).verdict === "pass") return operation.verdicts[0] === "pass";
    return CALLS.every(
      (call, at) => operation.verdicts[at] === "pass" || !plannedBy(outcome).includes(`${call} started`),
    );
  },
  "HOLD-4": ({ mark }, operation, { next }) =>
    operation.op !== "clear" || next.mark === mark || mark === operation.call || mark === CORRUPT,
  "HOLD-5": ({ mark }, operation, outcome) =>
    operation.op === "set"
      ? outcome.next.mark === operation.call
      : (operation.op !== "show" && operation.op !== "list") || resultOf(outcome).mark === mark,
  "HOLD-6": ({ mark, log }, { op }, outcome) => {
    if (op !== "resume" || !("then" in outcome)) return true;
    const isUnknown = (call: string): boolean => plannedBy(outcome).includes(`${call} unknown`);
    const mayHaveRun = (call: string): boolean => log.findLast((line) => line.startsWith(call)) === `${call} started`;
    return CALLS.every((call) => (call === mark ? !isUnknown(call) : !mayHaveRun(call) || isUnknown(call)));
  },
  /** A driver that has died turns nobody away. The model has no git. */
  "HOLD-7": (_, operation, outcome) => !("alone" in operation) || resultOf(outcome).outcome !== "leased",
  "HOLD-9": (before, _, outcome) => isDurable(outcome) || outcome.next.mark === before.mark,
};

/** Why the model cannot state each of the others. */
export const unstated = {
  "HOLD-8": "the model has no git",
  "HOLD-10": "the model has no users",
  "HOLD-11": "the model has one agent",
  "HOLD-12": "the model has one mark, and no refs",
  "HOLD-13": "the model has no links",
};
