/**
 * Judges a run of ordinary code, and names the harm. The run is sound if the oracle can explain it. If not, the oracle
 * is asked easier and easier questions, and the first that it can answer says what went wrong.
 */
import type { Model } from "../../spec/model.js";
import type { Harm } from "../scenario/conditions.js";
import type { Event } from "../suite/events.js";
import type { InvariantId } from "../suite/invariants.js";
import { mismatchWords, type Answered } from "./answers.js";
import { Oracle } from "./linearizability.js";

/** One operation of a run. */
export interface Performed {
  /** Which operation of the scenario it is. */
  readonly id: number;
  readonly label: string;
  /** Places in the order of events. */
  readonly begin: number;
  readonly end: number;
  /** Undefined if it was cut short. */
  readonly answered: Answered | undefined;
  /** It may fail, as long as it takes effect wholly or not at all. */
  readonly excused: boolean;
  /** A `closing` one ran in a new process when all was over. So did one that `observes`, whose answer shows the state. */
  readonly role: "acting" | "closing" | "observes";
}

export interface History {
  readonly performed: readonly Performed[];
  /** The places of its power cuts. */
  readonly cuts: readonly number[];
  /** The wall clock from each place on. */
  readonly clock: readonly { readonly at: number; readonly now: number }[];
  readonly faulted: boolean;
}

/** One thing that an operation may do. */
export interface Possibility {
  readonly next: string;
  /** The model's operation goes on with this step, and has no answer yet. */
  readonly then?: unknown;
  expected(): Answered;
  accepts(answered: Answered): boolean;
  /** Whether a power cut must leave it once it is acknowledged. One with no effect only reports what it saw. */
  effect(): "durable" | "volatile" | "none";
}

/** What is right: a user's model, or the code run serially. Its states go by names. */
export interface Reference {
  /** As in "where … gives". */
  readonly source: string;
  readonly initial: readonly string[];
  step(state: string, id: number, now: number, then: unknown): readonly Possibility[];
  afterPowerCut?: ((kept: string, latest: string) => readonly string[]) | undefined;
}

export interface HarmDone {
  readonly invariant: InvariantId;
  readonly harm: Harm;
  /** Completes the sentence "At the end, …". */
  readonly detail: string;
}

/** Which answers must be explained, and which acknowledged operations may be left out. */
interface Question {
  readonly holds: (one: Performed) => boolean;
  readonly mayOmit?: (one: Performed) => boolean;
  readonly inAnyOrder?: boolean;
}

/** Every choice among so many of the last operations is tried. Of earlier ones, only that all the rest are missing too. */
const FREELY_OMITTED = 4;
/** More operations than this are not tried in every order. */
const FREELY_ORDERED = 4;
/** Marks a state from which every further operation is left out. */
const CUT_OFF = "\0";

const LINGERING = 2;
const MAYBE = { code: "", message: "", applied: "maybe" } as const;

const hasFailed = ({ answered }: Performed): boolean => answered?.failure !== undefined;
const observes = ({ role }: Performed): boolean => role === "observes";
const isBinding = (one: Performed): boolean => one.answered !== undefined && !(hasFailed(one) && one.excused);

/**
 * An operation that was cut short may take effect at any time until the state is looked at, as when a recovery finishes it.
 * So may the first few that a fault made fail, since a later write may carry their data.
 */
function eventsOf({ performed, cuts, clock }: History, { holds, mayOmit, inAnyOrder }: Question): Event[] {
  const look = performed.findLast(observes)?.begin ?? Infinity;
  const placed: [number, Event][] = clock.map(({ at, now }) => [at, { type: "clock", now }]);
  const lingering = performed.filter((one) => hasFailed(one) && one.excused).slice(0, LINGERING);
  const counted = mayOmit ? [] : cuts;
  for (const at of counted) placed.push([at, { type: "fault", actor: 0, fault: { kind: "power-cut", choice: 0 } }]);
  for (const [actor, one] of performed.entries()) {
    const isFree = inAnyOrder && !observes(one);
    placed.push([isFree ? -1 : one.begin, { type: "begin", actor, operation: { actor } }]);
    if (!isFree && isBinding(one) && (holds(one) || !hasFailed(one)))
      placed.push([one.end, { type: "return", actor, result: true }]);
    else if (!isFree && hasFailed(one) && !lingering.includes(one))
      placed.push([one.end, { type: "throw", actor, error: MAYBE }]);
    else if (!counted.some((at) => at > one.begin))
      placed.push([Math.max(look, one.begin + 0.5) - 0.25, { type: "throw", actor, error: MAYBE }]);
  }
  return placed.sort(([one], [other]) => one - other).map(([, event]) => event);
}

class Inquest {
  /** The operations that can be explained as having changed nothing. */
  readonly onlookers = new Set<Performed>();
  readonly #history: History;
  readonly #reference: Reference;

  constructor(history: History, reference: Reference) {
    this.#history = history;
    this.#reference = reference;
  }

  /** Null if the history can be explained. Otherwise gives the words for the first answer that cannot. */
  ask(question: Question): (() => string) | null {
    const rejections = [];
    for (const state of this.#reference.initial) {
      const rejection = this.#askFrom(state, question);
      if (rejection === null) return null;
      rejections.push(rejection);
    }
    return rejections[0] ?? null;
  }

  #askFrom(initial: string, question: Question): (() => string) | null {
    const { performed, cuts, clock } = this.#history;
    const tried = performed.map((): Possibility[] => []);
    const hasCuts = cuts.length > 0 && !question.mayOmit;
    const model = this.#modelFor(question, hasCuts, tried) as Model<unknown, unknown, unknown>;
    let oracle = Oracle.begin({ model, durable: true }, [initial], clock[0]?.now ?? 0, hasCuts);
    for (const event of eventsOf(this.#history, question)) {
      oracle = oracle.after(event);
      if (oracle.satisfied) continue;
      const { actor } = event as { actor: number };
      const { label, answered = { text: "" } } = performed[actor] as Performed;
      const expected = (): Answered[] => (tried[actor] ?? []).map((possibility) => possibility.expected());
      return () => mismatchWords(label, answered, expected(), this.#reference.source);
    }
    return null;
  }

  #modelFor(
    { holds, mayOmit }: Question,
    hasCuts: boolean,
    tried: Possibility[][],
  ): Model<string, { actor: number; then?: unknown }, true> {
    const { performed, cuts } = this.#history;
    const free = performed.filter((one) => !observes(one)).slice(-FREELY_OMITTED);
    const { afterPowerCut } = this.#reference;
    return {
      ...(afterPowerCut && { afterPowerCut }),
      step: (marked, { actor, then }, now) => {
        const one = performed[actor] as Performed;
        const isOmissible = !observes(one) && then === undefined && mayOmit?.(one) === true;
        const isCutOff = marked.startsWith(CUT_OFF);
        if (isCutOff && isOmissible) return [{ next: marked, result: true }];
        const state = isCutOff ? marked.slice(1) : marked;
        const mayBeUndone = hasCuts && isBinding(one) && cuts.some((at) => at > one.end);
        const outcomes = this.#reference.step(state, one.id, now, then).flatMap((possibility) => {
          const { next } = possibility;
          if (possibility.then !== undefined) return { next, then: { actor, then: possibility.then } };
          tried[actor]?.push(possibility);
          if (isBinding(one) && holds(one) && !possibility.accepts(one.answered as Answered)) return [];
          const effect = mayBeUndone ? possibility.effect() : "durable";
          if (effect === "none") this.onlookers.add(one);
          return { next, result: true as const, durable: mayBeUndone && effect === "durable" };
        });
        const omitted = free.includes(one) ? state : CUT_OFF + state;
        return isOmissible ? [...outcomes, { next: omitted, result: true }] : outcomes;
      },
    };
  }
}

const all = (): boolean => true;

/** Null if the run is sound. With `durable` false, a power cut may undo any operation. */
export function harmIn(history: History, reference: Reference, durable: boolean): HarmDone | null {
  const { performed, cuts, faulted } = history;
  const inquest = new Inquest(history, reference);
  const wrong = inquest.ask({ holds: all });
  if (wrong === null) return null;

  // Anybody can see a change between its rename and its sync, so a power cut may undo what an onlooker has reported.
  const others = performed.filter((one) => !inquest.onlookers.has(one));
  const withoutOnlookers = new Inquest({ ...history, performed: others }, reference);
  if (others.length < performed.length && withoutOnlookers.ask({ holds: all }) === null) return null;

  const isBeforeCut = ({ end }: Performed): boolean => cuts.some((at) => at > end);
  const isUndone = cuts.length > 0 && inquest.ask({ holds: (one) => !isBeforeCut(one), mayOmit: isBeforeCut }) === null;
  if (isUndone && !durable) return null;
  const invariant = isUndone ? "durability" : faulted ? "atomicity" : "serial-order";

  const wrongState = inquest.ask({ holds: observes });
  const notOmitted = wrongState && inquest.ask({ holds: observes, mayOmit: all });
  const mayReorder = performed.filter((one) => !observes(one)).length <= FREELY_ORDERED;
  if (notOmitted && (!mayReorder || inquest.ask({ holds: observes, mayOmit: all, inAnyOrder: true }))) {
    const isUnreadable = performed.some((one) => observes(one) && hasFailed(one));
    return { invariant, harm: isUnreadable ? "unusable" : "corrupt", detail: wrongState() };
  }
  const isRefused = (one: Performed): boolean => one.role === "closing" && hasFailed(one);
  const refusal =
    !notOmitted &&
    performed.some(isRefused) &&
    inquest.ask({ holds: (one) => observes(one) || isRefused(one), mayOmit: (one) => !isRefused(one) });
  if (refusal) return { invariant: "progress", harm: "unusable", detail: refusal() };
  if (wrongState && !notOmitted) return { invariant, harm: "lost", detail: wrongState() };
  // What comes afterwards may hide a loss by doing the same again, but its answer shows it.
  const comesAfter = ({ role }: Performed): boolean => role !== "acting";
  const late = !notOmitted && inquest.ask({ holds: comesAfter });
  const isLost = late && inquest.ask({ holds: comesAfter, mayOmit: (one) => !comesAfter(one) }) === null;
  if (isLost) return { invariant, harm: "lost", detail: late() };
  const ofResults = inquest.ask({ holds: (one) => !observes(one) });
  const beside = ofResults || notOmitted ? "" : " after the results that the operations gave";
  return { invariant, harm: "wrong-answer", detail: (ofResults ?? wrong)() + beside };
}
