/** What every step of the mailbox's model must satisfy, by invariant. */
import type { Laws } from "../../spec/model.js";
import { partsOf, type Operation, type Result, type State } from "../mailbox.js";
import { isAlike, isDurable, resultOf } from "../steps.js";

const consumedParts = ({ receipts }: State): string[] => receipts.flatMap(({ note }) => partsOf(note));
const pendingParts = ({ pending }: State): string[] => pending.flatMap(partsOf);

export const laws: Laws<State, Operation, Result> = {
  "MAILBOX-1": (_, __, { next }) => !consumedParts(next).some((part) => pendingParts(next).includes(part)),
  "MAILBOX-2": (before, { op }, { next }) =>
    ["replace", "land", "clear", "clearRest"].includes(op) ||
    pendingParts(before).every((part) => [...pendingParts(next), ...consumedParts(next)].includes(part)),
  "MAILBOX-3": (before, operation, { next }) =>
    !("expect" in operation) ||
    before.pending.every((note) => note === operation.expect || next.pending.includes(note)),
  "MAILBOX-4": (before, operation, outcome) => {
    if (operation.op !== "post" && operation.op !== "merge") return true;
    const added = resultOf(outcome).posted ? [operation.note] : [];
    return isAlike(pendingParts(outcome.next), [...pendingParts(before), ...added]);
  },
  "MAILBOX-5": (before, _, outcome) =>
    outcome.next.receipts.length > before.receipts.length === (resultOf(outcome).consumed === true),
  /** Only the original's reader may halt, and only beside a note. The model has no recovery to interrupt. */
  "MAILBOX-6": ({ pending }, { op }, outcome) =>
    !resultOf(outcome).halted || (op.startsWith("steer") && pending.length > 0),
  "MAILBOX-7": (before, _, outcome) => isDurable(outcome) || outcome.next === before,
  "MAILBOX-8": ({ pending, receipts }, _, outcome) => {
    const { note } = resultOf(outcome);
    return !note || pending.includes(note) || receipts.some((receipt) => receipt.note === note);
  },
  "MAILBOX-9": (_, __, outcome) => resultOf(outcome).cleared === undefined || outcome.next.pending.length === 0,
  "MAILBOX-10": (before, _, { next }) => isAlike(next.neighbours, before.neighbours),
  "MAILBOX-11": ({ pending: [oldest] }, { op }, outcome) => {
    if (op !== "wait" && op !== "keepWaiting") return true;
    const { note, slept, reachedCap } = resultOf(outcome);
    return oldest === undefined ? "then" in outcome || reachedCap === true : note === oldest && !slept;
  },
  "MAILBOX-12": ({ pending, neighbours = [] }, { op }, outcome) => {
    const result = resultOf(outcome);
    if (op === "read") return Boolean(result.note) === pending.length > 0;
    return op !== "list" || (result.listed === pending.length > 0 && isAlike(result.neighbours, neighbours));
  },
  "MAILBOX-13": (before, { op }, { next }) =>
    next.receipts.length >= before.receipts.length ||
    (op === "prune" && before.pending.length === 0 && next.receipts.length === 0),
};

/** Why the model cannot state each of the others. */
export const unstated = {
  "MAILBOX-14": "the model has no links and no users",
  "MAILBOX-15": "the model has no modes and no owners",
};
