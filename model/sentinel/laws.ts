/** What every step of the sentinel's model must satisfy, by invariant. */
import type { Laws } from "../../spec/model.js";
import { isInProgress, unsealed, type Operation, type Result, type State } from "../sentinel.js";
import { isDurable, resultOf } from "../steps.js";

export const laws: Laws<State, Operation, Result> = {
  "SENTINEL-1": (before, _, outcome) => {
    const { served } = resultOf(outcome);
    return !served || served === before.buffer?.work;
  },
  /** In place of numbers: a new ticket comes after all others, and any buffer but the one that a reader knows is newer. */
  "SENTINEL-2": ({ buffer }, operation, outcome) => {
    if (operation.op === "begin") return outcome.next.open.at(-1) === operation.work;
    if (operation.op !== "peek" || !operation.after || buffer === null) return true;
    return (resultOf(outcome).served === buffer.work) === (buffer.work !== operation.after);
  },
  "SENTINEL-3": (before, _, { next }) =>
    next.draft === null ||
    before.open.slice(0, before.open.indexOf(next.draft.work) + 1).every((work) => !next.open.includes(work)),
  "SENTINEL-4": (before, { op }, { next }) =>
    op === "invalidate"
      ? next.buffer === null && unsealed(next).length === 0
      : next.buffer === null || [before.buffer?.work, before.draft?.work].includes(next.buffer.work),
  "SENTINEL-5": (before, { op }, outcome) =>
    op === "peek" ||
    !resultOf(outcome).served ||
    (before.buffer?.taken === false && outcome.next.buffer?.taken === true),
  "SENTINEL-6": (before, { op }, { next }) =>
    op === "store" || op === "invalidate" || before.buffer === null || next.buffer?.work === before.buffer.work,
  "SENTINEL-7": (before, operation, outcome) => {
    if (operation.op !== "wait" && operation.op !== "keepWaiting" && !("waits" in operation)) return true;
    const { served, slept, reachedCap } = resultOf(outcome);
    if (isInProgress(before, operation)) return served !== null || reachedCap === true;
    return "result" in outcome && !slept && !reachedCap;
  },
  "SENTINEL-8": (before, _, outcome) => isDurable(outcome) || outcome.next === before,
  /** A buffer appears only once its payload is stored, and the older one is gone by then. */
  "SENTINEL-9": ({ buffer, draft }, _, { next }) =>
    (next.buffer === null || next.buffer.work === buffer?.work || draft?.stored === true) &&
    (next.buffer === null || !next.draft?.stored),
  /** Damage is the reason for a miss only where there is no buffer, and it refuses no producer. */
  "SENTINEL-10": ({ open, draft, buffer, damaged }, operation, outcome) => {
    const { done, reason } = resultOf(outcome);
    if (operation.op === "publish" && open.includes(operation.work)) return done !== false;
    if (operation.op === "seal" && draft?.stored && draft.work === operation.work) return outcome.next.buffer !== null;
    return reason !== "damaged" || (damaged === true && buffer === null);
  },
  /** An invalidation returns only after it has erased the files, unless they are a newer buffer's. It knows no modes. */
  "SENTINEL-11": (_, { op }, outcome) =>
    op === "invalidate"
      ? "then" in outcome && outcome.then.op === "erase"
      : op !== "erase" || !outcome.next.exists || outcome.next.buffer !== null,
  "SENTINEL-12": (before, operation, { next }) =>
    operation.op !== "prune" || next === before || (before.buffer === null && !isInProgress(before, operation)),
};

/** Why the model cannot state each of the others. */
export const unstated = {
  "SENTINEL-13": "the model has one key",
  "SENTINEL-14": "the model has no links and no users",
  "SENTINEL-15": "the model has no modes and no owners",
};
