/**
 * The serial oracle, after Lincheck. Code that has no model is its own specification: a run is sound if the same
 * actors, run one at a time and without faults, can give the same results and leave the same thing to observe.
 *
 * This file only compares. `serial-specification.ts` makes the runs.
 */
import { remembered } from "../base/remembered.js";
import type { Harm } from "../scenario/conditions.js";
import type { InvariantId } from "../suite/invariants.js";

/** How an actor ended. Results are equal when their texts are. */
export type ActorEnd =
  | { readonly ending: "succeeded"; readonly result: string }
  /** It threw, or exited with a status other than 0. */
  | { readonly ending: "failed"; readonly error: string }
  /** It was killed, or the power went before its end. */
  | { readonly ending: "interrupted" }
  | { readonly ending: "unstarted" };

/** What `recover` gave, as text. Without `recover`, the content of every name in the folder. */
export type Observation = string | ReadonlyMap<string, string>;

export interface SerialOutcome {
  /** By actor. */
  readonly ends: readonly ActorEnd[];
  readonly observation: Observation;
  /** The content of every name, where `recover` ended well and gave nothing. */
  readonly files?: ReadonlyMap<string, string> | undefined;
}

/** The actors in `order` ran one after another, and the rest are `unstarted`. */
export interface SerialRun extends SerialOutcome {
  readonly order: readonly number[];
}

export interface JudgedRun extends SerialOutcome {
  readonly powerCut: boolean;
  /** The actors that began only after the power was back. */
  readonly afterCut?: readonly number[] | undefined;
  /** Whether any fault was injected, a power cut included. */
  readonly faulted: boolean;
}

export interface SerialBreach {
  readonly invariant: InvariantId;
  readonly harm: Harm;
  /** Completes the sentence "At the end, …". */
  readonly detail: string;
}

/** Every order of every subset of `count` actors, the empty one first, and each after its own prefixes. */
export function serialOrders(count: number): number[][] {
  const orders: number[][] = [[]];
  for (const order of orders) {
    for (let actor = 0; actor < count; actor++) if (!order.includes(actor)) orders.push([...order, actor]);
  }
  return orders;
}

const SHOWN_CHARACTERS = 200;
const SHOWN_ALTERNATIVES = 4;

/** A kernel lock needs a file, which stays behind and means nothing. These are the ones that holdfast makes. */
const OWN_LOCK_FILE = /(^|\/)\.holdfast[^/]*\.(lock|held)$/;
const EMPTY_FILE_HINT = ". If an empty file means nothing here, as with a lock file, make it in setup";

const ofFiles = <Run extends SerialOutcome>({ files, ...run }: Run): Run => ({ ...run, observation: files }) as Run;

const letter = (actor: number): string => String.fromCharCode(65 + actor);
const clipped = (text: string): string =>
  text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
const resultOf = (end: ActorEnd | undefined): string | undefined =>
  end?.ending === "succeeded" ? end.result : undefined;

function alternatives(texts: readonly string[]): string {
  const distinct = [...new Set(texts)];
  const more = distinct.length - SHOWN_ALTERNATIVES;
  return distinct.slice(0, SHOWN_ALTERNATIVES).join(" or ") + (more > 0 ? ` or one of ${more} more` : "");
}

function resultsText(ends: readonly ActorEnd[], actors: readonly number[]): string {
  return actors
    .map((actor) => `${letter(actor)} ${clipped(resultOf(ends[actor]) ?? "fails") || "succeeds"}`)
    .join(", ");
}

export class SerialOracle {
  readonly #runs: ReadonlyMap<string, SerialRun>;
  readonly #durable: boolean;
  /** Only these names are observed, so that a leftover temporary file is no difference. */
  readonly #names: readonly string[];
  /** Compares the files, if `recover` gives nothing in every serial run. */
  readonly #ofFiles: SerialOracle | undefined;
  readonly #keys = new WeakMap<SerialOutcome, string>();

  /** `runs` has one run for each of {@link serialOrders}. With `durable` false, a power cut may undo any actor. */
  constructor(runs: readonly SerialRun[], { durable = true }: { readonly durable?: boolean | undefined } = {}) {
    this.#runs = new Map(runs.map((run) => [run.order.join(), run]));
    this.#durable = durable;
    const names = runs.flatMap(({ observation }) => (typeof observation === "string" ? [] : [...observation.keys()]));
    this.#names = [...new Set(names)].filter((name) => !OWN_LOCK_FILE.test(name)).sort();
    if (runs.every(({ files }) => files)) this.#ofFiles = new SerialOracle(runs.map(ofFiles), { durable });
  }

  /**
   * Why a sound run still proves nothing. A `recover` that gives nothing may have checked the files, or only have
   * repaired them. If they are not those of a serial run, nobody can tell whether that is a loss.
   */
  unobserved(run: JudgedRun): string | null {
    const breach = run.files && this.#ofFiles?.judge(ofFiles(run));
    if (!breach) return null;
    return `recover gives nothing to compare, and after one run ${breach.detail}. Let recover give what your users would see, or give a verify`;
  }

  /** Why this oracle cannot judge, if `again`, a second run of some order, differs from the first. */
  unrepeatable(again: SerialRun): string | null {
    const first = this.#run(again.order);
    const differing = again.order.filter((actor) => resultOf(first.ends[actor]) !== resultOf(again.ends[actor]));
    const sameNames = typeof again.observation === "string" || [...again.observation.keys()].every(this.#isKnown);
    if (differing.length === 0 && sameNames && this.#key(first) === this.#key(again)) return null;
    const [one, other] = [first, again].map((run, index) =>
      differing.length > 0 ? resultsText(run.ends, differing) : this.#shown(run, [index === 0 ? again : first]),
    );
    const order = again.order.length > 0 ? `${again.order.map(letter).join(" then ")} alone` : "the setup alone";
    const difference = one === other ? "leave files of different names" : `differ (${one}, and then ${other})`;
    return `two runs of ${order} ${difference}, so serial runs cannot be the specification: give a verify`;
  }

  /** An actor that fails in every order has tested nothing, and would make any run look sound. */
  neverSucceeding(): string[] {
    const runs = [...this.#runs.values()];
    return this.#run([]).ends.flatMap((_, actor) => {
      if (runs.some(({ ends }) => ends[actor]?.ending === "succeeded")) return [];
      const end = this.#run([actor]).ends[actor];
      const why = end?.ending === "failed" ? `: ${clipped(end.error)}` : "";
      return [`actor ${letter(actor)} never succeeds, even with no fault and no rival${why}`];
    });
  }

  /** Null if the run is sound. */
  judge(run: JudgedRun): SerialBreach | null {
    const detail = this.#mismatch(run);
    if (detail === null) return null;
    const isLeft = [...this.#runs.values()].some((serial) => this.#key(serial) === this.#key(run));
    const harm = !isLeft ? "corrupt" : detail.startsWith("the results") ? "wrong-answer" : "lost";
    if (!run.powerCut) return { invariant: run.faulted ? "atomicity" : "serial-order", harm, detail };
    const treating = (end: ActorEnd, chosen: (actor: number) => boolean): SerialOutcome => ({
      observation: run.observation,
      ends: run.ends.map((own, actor) =>
        own.ending === "succeeded" && !run.afterCut?.includes(actor) && chosen(actor) ? end : own,
      ),
    });
    if (this.#mismatch(treating({ ending: "unstarted" }, (actor) => this.#onlySaw(run, actor))) === null) return null;
    if (this.#mismatch(treating({ ending: "interrupted" }, () => true)) !== null)
      return { invariant: "atomicity", harm, detail };
    return this.#durable ? { invariant: "durability", harm, detail } : null;
  }

  /** How `run` differs from every serial run that it could stand for, or null if it does not. */
  #mismatch(run: SerialOutcome): string | null {
    const succeeded = [...run.ends.keys()].filter((actor) => run.ends[actor]?.ending === "succeeded");
    const possible = [...this.#runs.values()].filter(
      ({ order }) =>
        succeeded.every((actor) => order.includes(actor)) &&
        order.every((actor) => run.ends[actor]?.ending !== "unstarted"),
    );
    const explaining = possible.filter((serial) => this.#agrees(serial, run));
    if (explaining.length === 0) {
      const allowed = alternatives(possible.map(({ ends }) => `(${resultsText(ends, succeeded)})`));
      return `the results are (${resultsText(run.ends, succeeded)}), where one actor at a time gives ${allowed}`;
    }
    if (explaining.some((serial) => this.#key(serial) === this.#key(run))) return null;
    const allowed = alternatives(explaining.map((serial) => this.#shown(serial, [run])));
    const subject = typeof run.observation === "string" ? "recover gives" : "the folder has";
    const hint = explaining.some((serial) => this.#differsInEmptyFiles(run, serial)) ? EMPTY_FILE_HINT : "";
    return `${subject} ${this.#shown(run, explaining)}, where one actor at a time leaves ${allowed}${hint}`;
  }

  /**
   * Anybody can see a change between its rename and its sync. So a power cut may take back an unfinished actor, and
   * with it one that changed nothing and only reported what it saw. One that gives the same result either way, as
   * "make sure that it exists" does, has promised its effect.
   */
  #onlySaw(run: SerialOutcome, actor: number): boolean {
    return [...this.#runs.values()].some((serial) => {
      if (serial.order.at(-1) !== actor || !this.#agrees(serial, run)) return false;
      const before = serial.order.slice(0, -1);
      if (before.some((other) => run.ends[other]?.ending === "unstarted")) return false;
      const finished = before.filter((other) => run.ends[other]?.ending === "succeeded");
      const otherwise = resultOf(this.#run([...finished, actor]).ends[actor]);
      return this.#key(this.#run(before)) === this.#key(serial) && otherwise !== resultOf(run.ends[actor]);
    });
  }

  /** Whether the actors of `serial` that succeeded in `run` gave the same results in both. */
  #agrees(serial: SerialRun, run: SerialOutcome): boolean {
    return serial.order.every((actor) => {
      const result = resultOf(run.ends[actor]);
      return result === undefined || result === resultOf(serial.ends[actor]);
    });
  }

  #run(order: readonly number[]): SerialRun {
    const run = this.#runs.get(order.join());
    if (run === undefined) throw new Error(`the serial oracle was given no run of the order [${order.join()}]`);
    return run;
  }

  readonly #isKnown = (name: string): boolean => this.#names.includes(name) || OWN_LOCK_FILE.test(name);

  /** Whether `run` has the files of `serial`, but for empty ones that only one of the two has and `setup` did not make. */
  #differsInEmptyFiles({ observation }: SerialOutcome, serial: SerialOutcome): boolean {
    const [other, start] = [serial.observation, this.#run([]).observation];
    if (typeof observation === "string" || typeof other === "string" || typeof start === "string") return false;
    const isSpare = (name: string): boolean =>
      !start.has(name) && [...this.#runs.values()].every((run) => !(run.observation as typeof start).get(name));
    return this.#names.every(
      (name) => observation.get(name) === other.get(name) || (!observation.get(name) && isSpare(name)),
    );
  }

  #key(outcome: SerialOutcome): string {
    const { observation } = outcome;
    if (typeof observation === "string") return observation;
    return remembered(this.#keys, outcome, () => JSON.stringify(this.#names.map((name) => observation.get(name))));
  }

  /** Of a folder, only the names in which it differs from one of `others`. */
  #shown({ observation }: SerialOutcome, others: readonly SerialOutcome[]): string {
    if (typeof observation === "string") return clipped(observation) || "nothing";
    const differs = (name: string): boolean =>
      others.some(
        (other) => typeof other.observation === "string" || other.observation.get(name) !== observation.get(name),
      );
    const described = this.#names.filter(differs).map((name) => {
      const content = observation.get(name);
      return content === undefined ? `no ${name}` : `${name} = ${clipped(JSON.stringify(content))}`;
    });
    return `{${described.join(", ")}}`;
  }
}
