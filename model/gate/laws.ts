/** What every step of the gate's model must satisfy, by invariant. */
import type { Outcome } from "../../spec/model.js";
import { rowOf, type Caller, type State } from "../gate.js";

/** As much of an operation as the laws look at. */
interface Step extends Partial<Caller> {
  readonly op: string;
}

type Law = (before: State, step: Step, outcome: Outcome<State, Step, unknown>, now: number) => boolean;

/** The files do not decide for a caller with no identity, nor where an issue tracker keeps the assignments. */
const isUnjudged = ({ unstable, tracked, given }: Step): boolean => Boolean(unstable ?? tracked ?? given);

export const laws: Readonly<Record<string, Law>> = {
  "GATE-1": ({ hold }, _, { next }) =>
    hold.holder === null ||
    next.hold.holder === hold.holder ||
    next.hold.holder === null ||
    next.hold.superseded.includes(hold.holder),
  "GATE-2": ({ hold, delivery }, step, { next }) =>
    next.delivery === delivery ||
    (step.op === "deliver" && (isUnjudged(step) || [null, step.actor].includes(hold.holder))),
  "GATE-3": ({ hold, delivery }, step, { next }) =>
    hold.superseded.every((loser) => next.hold.superseded.includes(loser) || next.hold.holder === loser) &&
    (next.delivery === delivery || isUnjudged(step) || !hold.superseded.includes(step.actor ?? "")),
  "GATE-5": ({ work }, _, outcome) => work.sound || !("then" in outcome && outcome.then.op === "deliver"),
  "GATE-7": (before, { op, actor = "" }, outcome, now) =>
    op !== "judgeAgain" ||
    !("then" in outcome && outcome.then.op === "take") ||
    rowOf(before, actor, now).state === "reclaimable",
  "GATE-9": (before, _, outcome) => "then" in outcome || outcome.durable === true || outcome.next === before,
  "GATE-13": ({ hold, delivery }, { unstable, advisory, given }, { next }) =>
    next.delivery === delivery ||
    !unstable ||
    advisory === true ||
    given !== undefined ||
    hold.holder === null ||
    (hold.unstable === true && !hold.human),
};
