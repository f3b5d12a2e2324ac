/** What every step of the gate's model must satisfy, by invariant. */
import { DEFAULT_TTL_SECONDS, SKEW_LIMIT_SECONDS } from "../../spec/gate/terms.js";
import type { Laws } from "../../spec/model.js";
import { rowOf, type Caller, type Event, type Result, type State } from "../gate.js";
import { isAlike, isDurable, resultOf } from "../steps.js";

/** As much of an operation as the laws look at. */
interface Step extends Partial<Caller> {
  readonly op: string;
  readonly whole?: true;
  readonly delivery?: string;
  readonly leftOut?: boolean;
  readonly view?: Pick<State, "hold" | "events">;
  readonly command?: Partial<Caller>;
}

/** Whether the last event of `actor` that counts at `now` is a sign of life within its lease. */
function isAlive(events: readonly Event[], actor: string | null, now: number): boolean {
  const own = events.filter((event) => event.actor === actor && event.at <= now + SKEW_LIMIT_SECONDS * 1000);
  const [last, claim] = [own.at(-1), own.findLast(({ type }) => type === "claim")];
  const ttlSeconds = claim?.ttlSeconds ?? DEFAULT_TTL_SECONDS;
  return last !== undefined && last.type !== "release" && now < last.at + ttlSeconds * 1000;
}

/** The files do not decide for a caller with no identity, nor where an issue tracker keeps the assignments. */
const isUnjudged = ({ unstable, tracked, given }: Step): boolean => Boolean(unstable ?? tracked ?? given);

export const laws: Laws<State, Step, Result> = {
  "GATE-1": ({ hold: { holder } }, { op, actor }, outcome) => {
    const { hold } = outcome.next;
    if (op === "release" && actor !== holder) return resultOf(outcome).ok === false && hold.holder === holder;
    return holder === null || hold.holder === holder || hold.holder === null || hold.superseded.includes(holder);
  },
  "GATE-2": ({ hold, delivery }, step, { next }) =>
    next.delivery === delivery ||
    (step.op === "deliver" && (isUnjudged(step) || [null, step.actor].includes(hold.holder))),
  "GATE-3": ({ hold, delivery }, step, { next }) =>
    hold.superseded.every((loser) => next.hold.superseded.includes(loser) || next.hold.holder === loser) &&
    (next.delivery === delivery || isUnjudged(step) || !hold.superseded.includes(step.actor ?? "")),
  /** A delivery changes only in a publish's commit, and to the whole of what that has staged. */
  "GATE-4": ({ delivery }, step, { next }) =>
    next.delivery === delivery || (step.op === "deliver" && next.delivery === step.delivery),
  "GATE-5": ({ work }, _, outcome) => work.sound || !("then" in outcome && outcome.then.op === "deliver"),
  "GATE-7": (before, { op, actor = "" }, outcome, now) =>
    op !== "judgeAgain" ||
    !("then" in outcome && outcome.then.op === "take") ||
    rowOf(before, actor, now).state === "reclaimable",
  /** No event is ever dropped, and no answer takes a holder that is alive for a stale one. */
  "GATE-8": ({ events }, { view, command }, outcome, now) => {
    if (!isAlike(outcome.next.events.slice(0, events.length), events)) return false;
    if (!view || command?.given || resultOf(outcome).status?.state !== "reclaimable") return true;
    return !isAlive(view.events, view.hold.holder, command?.at ?? now);
  },
  "GATE-9": (before, _, outcome) => isDurable(outcome) || outcome.next === before,
  "GATE-11": ({ work }, { op, whole, leftOut }, outcome) => {
    if (op === "publish" && "then" in outcome)
      return !work.hasOthers || whole === true || outcome.then.leftOut === true;
    return op !== "deliver" || !resultOf(outcome).ok || resultOf(outcome).leftOut === leftOut;
  },
  /** Once there is a delivery there always is one, and a reader finds it. */
  "GATE-12": ({ delivery }, { op }, outcome) =>
    (delivery === null || outcome.next.delivery !== null) && (op !== "read" || resultOf(outcome).delivery === delivery),
  "GATE-13": ({ hold, delivery }, { unstable, advisory, given }, { next }) =>
    next.delivery === delivery ||
    !unstable ||
    advisory === true ||
    given !== undefined ||
    hold.holder === null ||
    (hold.unstable === true && !hold.human),
  /** Any id but the holder's own is refused what only the holder may do. */
  "GATE-14": ({ hold }, { op, actor }, outcome) =>
    (op !== "claim" && op !== "release") ||
    hold.holder === null ||
    hold.holder === actor ||
    resultOf(outcome).ok === false,
};

/** Why the model cannot state each of the others. */
export const unstated = {
  "GATE-6": "the model has one subject",
  "GATE-10": "the model has no errors and no leftovers",
  "GATE-15": "the model has no modes",
  "GATE-16": "the model has no record, only the hold that it stands for",
  "GATE-17": "the model has no links",
  "GATE-18": "the model has no links",
  "GATE-19": "the model has no ACLs and no owners",
};
