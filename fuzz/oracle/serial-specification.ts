/** The serial oracle for a front end whose actors are one operation each, and whose runs it must make in one go. */
import { hash } from "node:crypto";
import { remembered } from "../base/remembered.js";
import type { Snapshot } from "../disk/disk.js";
import { badField } from "../suite/schema.js";
import { contentsOf, keyOf, type Answered, type Contents } from "./answers.js";
import type { Performed } from "./harm.js";
import { OBSERVER, SerialOracle, serialOrders, type SerialRuns, type SerialVerdict } from "./serial.js";

/** Six actors have 1,957 serial runs, and seven would have 13,700. */
const ACTOR_LIMIT = 6;
/** So many orders, and the last, are run a second time to see what they depend on. */
const REPEATED_ORDERS = 24;

export function requireSerialActors(owner: string, count: number): void {
  if (count <= ACTOR_LIMIT) return;
  throw badField(
    owner,
    "verify",
    `is needed with more than ${ACTOR_LIMIT} actors, whose serial orders are too many to run`,
  );
}

/** How an actor ended. Results are equal when their texts are. */
export type ActorEnd =
  | { readonly ending: "succeeded"; readonly result: string }
  /** It exited with a status other than 0. */
  | { readonly ending: "failed"; readonly error: string }
  /** It was killed, or the power went before its end. */
  | { readonly ending: "interrupted" }
  | { readonly ending: "unstarted" };

/** How `recover` ended. */
export interface Recovered {
  /** What it gave, as text, or empty. A command that fails still gives its output and its status. */
  readonly answer: string;
  /** How it failed, in words that go on from "it". */
  readonly failure?: string | undefined;
}

/** What a front end saw of one run. */
export interface Seen {
  readonly ends: readonly ActorEnd[];
  /** Undefined if there is no `recover`. */
  readonly recovered: Recovered | undefined;
  /** Called at once, or not at all. */
  files(): Snapshot;
}

/** Runs these actors one at a time from the state after `setup`, without faults, and then `recover`. */
export type InTurn = (order: readonly number[]) => Seen;

interface Kept {
  readonly answers: readonly (Answered | undefined)[];
  readonly recovered: Answered | undefined;
  readonly files: Contents;
}

const letter = (actor: number): string => String.fromCharCode(65 + actor);

function answerOf(end: ActorEnd): Answered | undefined {
  if (end.ending === "succeeded") return { text: end.result };
  return end.ending === "failed" ? { text: "", failure: end.error.replace(/^it /, "") } : undefined;
}

function keep({ ends, recovered, files }: Seen): Kept {
  return {
    answers: ends.map(answerOf),
    recovered: recovered && { text: recovered.answer, failure: recovered.failure },
    files: recovered?.answer ? new Map() : contentsOf(files()),
  };
}

function runsOf(inTurn: InTurn): SerialRuns {
  const known = new Map<string, Kept>();
  const run = (order: readonly number[]): Kept => remembered(known, order.join(), () => keep(inTurn(order)));
  return {
    answer: (order) => run(order).answers[order.at(-1) ?? 0] as Answered,
    recovered: (order) => run(order).recovered,
    files: (order) => run(order).files,
  };
}

export class SerialSpecification {
  /** Why the serial runs have tested nothing, if so. */
  readonly objection: string | null;
  readonly #oracle: SerialOracle;
  readonly #repeated: readonly (readonly number[])[];
  readonly #verdicts = new Map<string, SerialVerdict>();

  /** With `durable` false, a power cut may undo any actor. */
  constructor(actors: number, inTurn: InTurn, durable: boolean) {
    const orders = serialOrders(actors);
    const runs = runsOf(inTurn);
    for (const order of orders) runs.files(order);
    this.#oracle = new SerialOracle(runs, orders, durable);
    this.#repeated = orders.filter((_, index) => index < REPEATED_ORDERS || index === orders.length - 1);
    // An actor that fails in every order has tested nothing, and would make any run look sound.
    const succeeds = (actor: number): boolean =>
      orders.some((order) => order.at(-1) === actor && runs.answer(order).failure === undefined);
    const idle = [...Array(actors).keys()].find((actor) => !succeeds(actor));
    this.objection =
      idle === undefined
        ? this.#oracle.objection()
        : `actor ${letter(idle)} never succeeds, even with no fault and no rival: it ${runs.answer([idle]).failure}`;
  }

  /** Runs some orders again in the way of `again`, and says how the first that ends otherwise does. */
  differenceWith(again: InTurn): string | null {
    return this.#oracle.differenceWith(runsOf(again), this.#repeated, letter);
  }

  /** The actors count as having run at once, and a power cut as having come after them. */
  judge(seen: Seen, { powerCut, faulted }: Readonly<Record<"powerCut" | "faulted", boolean>>): SerialVerdict {
    const { answers, recovered, files } = keep(seen);
    const acting = seen.ends.flatMap(({ ending }, id): Performed[] =>
      ending === "unstarted"
        ? []
        : [{ id, label: letter(id), begin: 0, end: 1, answered: answers[id], excused: true, role: "acting" }],
    );
    const observer = { id: OBSERVER, label: "recover", begin: 3, end: 4, answered: recovered, excused: false };
    const performed = [...acting, { ...observer, role: "observes" as const }];
    const history = { performed, cuts: powerCut ? [2] : [], clock: [], faulted };
    const key = JSON.stringify(history) + keyOf({ text: "", files });
    return remembered(this.#verdicts, hash("sha1", key), () => this.#oracle.judge(history, () => files));
  }
}
