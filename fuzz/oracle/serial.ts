/**
 * The serial oracle, after Lincheck. Code that has no model is its own: a run is sound if the same operations, performed
 * one at a time and without faults, can give the same answers and leave the same thing to observe.
 */
import { remembered } from "../base/remembered.js";
import { keyOf, onlyNames, shown, tellingNames, type Answered, type Contents } from "./answers.js";
import { harmIn, type HarmDone, type History, type Possibility, type Reference } from "./harm.js";

/** What a front end does for it: it performs the operations of `order` one at a time, from the scenario's start. */
export interface SerialRuns {
  /** What the last of them gives. */
  answer(order: readonly number[]): Answered;
  /** What `recover` gives after them. Undefined if there is none. */
  recovered(order: readonly number[]): Answered | undefined;
  /** What they leave, and `recover` after them. */
  files(order: readonly number[]): Contents;
}

/** The id of the operation that observes the state. */
export const OBSERVER = -1;

/** Whether `given` may stand for `expected`. `again` gives the same answer from other runs of the same order. */
export type Likeness = (
  given: Answered,
  expected: Answered,
  again: (runs: SerialRuns) => Answered,
  id: number,
) => boolean;

export interface SerialVerdict {
  readonly breach: HarmDone | null;
  /** Why the run, though it breaks nothing, keeps the check from a pass. */
  readonly doubt: string | null;
}

/** A kernel lock needs a file, which stays behind and means nothing. These are the ones that holdfast makes. */
const OWN_LOCK_FILE = /(^|\/)\.holdfast[^/]*\.(lock|held)$/;

/** Every order of every subset of `count` operations, the empty one first, and each after its own prefixes. */
export function serialOrders(count: number): number[][] {
  const orders: number[][] = [[]];
  for (const order of orders) {
    for (let id = 0; id < count; id++) if (!order.includes(id)) orders.push([...order, id]);
  }
  return orders;
}

const orderOf = (state: string): number[] => (state === "" ? [] : state.split(",").map(Number));

export class SerialOracle {
  readonly #runs: SerialRuns;
  readonly #samples: readonly (readonly number[])[];
  readonly #durable: boolean;
  readonly #observations = new Map<string, Answered>();
  #names: ReadonlySet<string> | undefined;

  /**
   * `samples` are some orders, the empty one too. Only the names that one of them leaves are observed, so that a leftover
   * temporary file is no difference. With `durable` false, a power cut may undo any operation.
   */
  constructor(runs: SerialRuns, samples: readonly (readonly number[])[], durable: boolean) {
    this.#runs = runs;
    this.#samples = samples;
    this.#durable = durable;
  }

  /** Why it cannot judge: a `recover` that fails alike after any run would make each look sound. */
  objection(): string | null {
    const last = this.#runs.recovered(this.#samples.at(-1) ?? []);
    const isAlike = (order: readonly number[]): boolean =>
      keyOf(this.#observe(order, false)) === keyOf(last as Answered);
    return last?.failure !== undefined && this.#samples.every(isAlike)
      ? `recover never succeeds, even with no fault and no rival: it ${last.failure}`
      : null;
  }

  /** Whether the operation `id`, all alone, changes what is observed. */
  shows(id: number): boolean {
    const byFiles = this.#runs.recovered([]) === undefined;
    return keyOf(this.#observe([id], byFiles)) !== keyOf(this.#observe([], byFiles));
  }

  /** Why it cannot judge, if `again`, which makes the same runs in another way, ends one of `orders` otherwise. */
  differenceWith(
    again: SerialRuns,
    orders: readonly (readonly number[])[],
    label: (id: number) => string,
  ): string | null {
    for (const order of orders) {
      const whole = (runs: SerialRuns): Answered =>
        runs.recovered(order) ?? { text: "", files: onlyNames(runs.files(order), (name) => !OWN_LOCK_FILE.test(name)) };
      for (const look of [...(order.length > 0 ? [(runs: SerialRuns) => runs.answer(order)] : []), whole]) {
        const [one, other] = [look(this.#runs), look(again)];
        if (keyOf(one) === keyOf(other)) continue;
        const which = order.length > 0 ? `${order.map(label).join(" then ")} alone` : "the setup alone";
        const how = `${shown(one, [other])}, and then ${shown(other, [one])}`;
        return `two runs of ${which} differ (${how}), so serial runs cannot be the specification: give a verify`;
      }
    }
    return null;
  }

  /**
   * The last of `history` is the observer. It has no answer if there is no `recover`, and then `files` are observed.
   * A `recover` that gives nothing may have checked the files, or only have repaired them. If they are not those of a
   * serial run, nobody can tell whether that is a loss.
   */
  judge(history: History, files: () => Contents, isLike?: Likeness): SerialVerdict {
    const observer = history.performed.at(-1);
    const byFiles = (): HarmDone | null => {
      const answered = { text: "", files: isLike ? files() : this.#observed(files()) };
      const performed = observer ? history.performed.with(-1, { ...observer, answered }) : [];
      return harmIn({ ...history, performed }, this.#reference(history, true, isLike), this.#durable);
    };
    if (observer?.answered === undefined) return { breach: byFiles(), doubt: null };
    const breach = harmIn(history, this.#reference(history, false, isLike), this.#durable);
    const isBlank = (answered: Answered | undefined): boolean => answered !== undefined && keyOf(answered) === "=";
    const isBlind =
      !breach && isBlank(observer.answered) && this.#samples.every((one) => isBlank(this.#runs.recovered(one)));
    const unseen = isBlind ? byFiles() : null;
    const advice = "Let recover give what your users would see, or give a verify";
    return {
      breach,
      doubt: unseen && `recover gives nothing to compare, and after one run ${unseen.detail}. ${advice}`,
    };
  }

  #observed(files: Contents): Contents {
    const names = (this.#names ??= new Set(this.#samples.flatMap((order) => tellingNames(this.#runs.files(order)))));
    return onlyNames(files, (name) => names.has(name) && !OWN_LOCK_FILE.test(name));
  }

  #observe(order: readonly number[], byFiles: boolean): Answered {
    return remembered(this.#observations, `${byFiles} ${order.join()}`, () =>
      byFiles
        ? { text: "", files: this.#observed(this.#runs.files(order)) }
        : (this.#runs.recovered(order) as Answered),
    );
  }

  #reference({ performed }: History, byFiles: boolean, isLike: Likeness | undefined): Reference {
    const finished = performed.filter(({ answered }) => answered && answered.failure === undefined).map(({ id }) => id);
    const observe = (order: readonly number[]): Answered => this.#observe(order, byFiles);
    const changes = (order: readonly number[], id: number): boolean =>
      keyOf(observe(order)) !== keyOf(observe([...order, id]));
    /** One that gives the same answer whether or not it has work to do, as "create unless it exists", has promised that work. */
    const promises = (order: readonly number[], id: number): boolean => {
      const certain = order.filter((other) => finished.includes(other));
      const [answer, otherwise] = [order, certain].map((before) => keyOf(this.#runs.answer([...before, id])));
      return changes(order, id) || (answer === otherwise && changes(certain, id));
    };
    const step = (state: string, id: number): Possibility[] => {
      const order = orderOf(state);
      const from = (runs: SerialRuns): Answered => {
        if (id !== OBSERVER) return runs.answer([...order, id]);
        return byFiles ? { text: "", files: runs.files(order) } : (runs.recovered(order) as Answered);
      };
      const expected = (): Answered => (id === OBSERVER ? observe(order) : from(this.#runs));
      const accepts = (given: Answered): boolean =>
        keyOf(given) === keyOf(expected()) || (isLike?.(given, from(this.#runs), from, id) ?? false);
      const next = id === OBSERVER ? state : [...order, id].join();
      return [{ next, expected, accepts, effect: () => (id === OBSERVER || promises(order, id) ? "durable" : "none") }];
    };
    return { source: "one at a time", initial: [""], step };
  }
}
