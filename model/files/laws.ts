/** What every step of the model of files must satisfy, by invariant. `runtime.ts` has the laws of one process's calls. */
import type { Laws } from "../../spec/model.js";
import { UNUSABLE, type Operation, type Result, type State } from "../files.js";
import { surviving, type Content } from "../shared-file.js";
import { isAlike, isDurable, resultOf } from "../steps.js";

const overwrites = ({ op }: Operation): boolean => ["write", "writeHeld", "save", "meet"].includes(op);
const labelsOf = (content: Content | null): string[] => content?.split("+").filter(Boolean) ?? [];
const labelsIn = (state: State): string[] => surviving(state).flatMap(labelsOf);

/** Updates that are called together take the steps of the group whose turn it is. */
const stepOf = (operation: Operation): Operation => (operation.op === "together" && operation.group) || operation;

export const laws: Laws<State, Operation, Result> = {
  "FILES-1": ({ live }, operation, outcome) => {
    const result = resultOf(outcome);
    if (operation.op === "writeFailing") return outcome.next.live === live;
    if (!("content" in result)) return true;
    if (operation.op === "read") return result.content === live;
    return operation.op !== "write" || outcome.next.live === operation.label;
  },
  "FILES-2": (before, _, outcome) => isDurable(outcome) || outcome.next.live === before.live,
  /** A commit adds each of its labels once, to what is there. What it does to an editor's save is left to FILES-6. */
  "FILES-3": ({ live, byEditor }, operation, outcome) => {
    const [step, result] = [stepOf(operation), resultOf(outcome)];
    if ("refused" in result || "busy" in result) return outcome.next.live === live;
    if (step.op !== "apply" || byEditor || outcome.next.live === live) return true;
    return isAlike(labelsOf(outcome.next.live), [...labelsOf(live), ...step.update.edits.filter(Boolean)]);
  },
  /** Only the last to take the lock acts under it. */
  "FILES-4": ({ holder }, operation, outcome) => {
    if (operation.op === "writeHeld") return holder === operation.label;
    if (operation.op === "hold" && "locked" in resultOf(outcome)) return outcome.next.holder === undefined;
    return !("then" in outcome && outcome.then.op === "writeHeld") || outcome.next.holder === outcome.then.label;
  },
  "FILES-6": (before, operation, { next }) =>
    overwrites(operation) ||
    before.unguarded === true ||
    labelsIn(before).every((label) => labelsIn(next).includes(label)),
  /** Each refusal has a cause in the call or the file, and never in what a dead caller has left. */
  "FILES-7": ({ live, onWindows }, operation, outcome) => {
    const { op, alone, tries, amongStrangers } = operation;
    const result = resultOf(outcome);
    if ("busy" in result) return !alone && (tries === true || (op === "write" && onWindows === true));
    if (!("refused" in result) || amongStrangers || op === "writeFailing" || op === "plant") return true;
    return op === "update" && (live === UNUSABLE || operation.edits.every((edit) => edit === false));
  },
  "FILES-8": (before, operation, { next }) =>
    before.live !== UNUSABLE || overwrites(operation) || next.live === UNUSABLE,
  /** What a stranger plants decides nothing. The model has no modes. */
  "FILES-10": (before, { op }, { next }) => op !== "plant" || next === before,
  "FILES-11": (before, _, { next }) => before.byEditor || before.tentative !== null || next.tentative === null,
  "FILES-12": (before, { op }, { next }) => op !== "isLocked" || next === before,
};

/** Why no model can state each of the others. */
export const unstated = {
  "FILES-5": "the model has no staged files",
  "FILES-9": "the model has no modes and no owners",
};
