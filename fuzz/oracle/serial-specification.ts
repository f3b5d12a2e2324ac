/**
 * Drives the serial oracle, for modules and for exec: it makes the serial runs, says whether they can stand as a
 * specification, and judges other runs by them. A front end only runs some actors in turn, and tells what it saw.
 */
import { hash } from "node:crypto";
import { remembered } from "../base/remembered.js";
import { toText, type Snapshot } from "../disk/disk.js";
import { badField } from "../suite/schema.js";
import {
  SerialOracle,
  serialOrders,
  type ActorEnd,
  type JudgedRun,
  type SerialBreach,
  type SerialOutcome,
} from "./serial.js";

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

/** Bytes that are not UTF-8 would all read alike, so such a file is compared byte by byte. */
function contentsOf(snapshot: Snapshot): Map<string, string> {
  const shown = (content: string): string => (toText(content).includes("\uFFFD") ? content : toText(content));
  return new Map(
    [...snapshot].map(([path, entry]) => [
      path,
      entry.kind === "file" ? shown(entry.content) : entry.kind === "folder" ? "<folder>" : `<link to ${entry.text}>`,
    ]),
  );
}

function outcomeOf({ ends, recovered, files }: Seen): SerialOutcome {
  if (recovered === undefined) return { ends, observation: contentsOf(files()) };
  const { answer, failure } = recovered;
  if (answer !== "") return { ends, observation: answer };
  if (failure !== undefined) return { ends, observation: `an error: it ${failure}` };
  return { ends, observation: "", files: contentsOf(files()) };
}

export interface SerialVerdict {
  readonly breach: SerialBreach | null;
  /** Why the run, though it breaks nothing, keeps the check from a pass. */
  readonly doubt: string | null;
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
    const recoveries: (Recovered | undefined)[] = [];
    const runs = orders.map((order) => {
      const seen = inTurn(order);
      recoveries.push(seen.recovered);
      return { order, ...outcomeOf(seen) };
    });
    this.#oracle = new SerialOracle(runs, { durable });
    this.#repeated = orders.filter((_, index) => index < REPEATED_ORDERS || index === orders.length - 1);
    // It would give the same after any run, and so make each look sound.
    const last = recoveries.at(-1);
    const neverRecovers = recoveries.every((one) => one?.failure !== undefined && one.answer === last?.answer);
    this.objection =
      this.#oracle.neverSucceeding()[0] ??
      (neverRecovers ? `recover never succeeds, even with no fault and no rival: it ${last?.failure}` : null);
  }

  /** Runs some orders again in the way of `again`, and says how the first that ends otherwise does. */
  differenceWith(again: InTurn): string | null {
    for (const order of this.#repeated) {
      const difference = this.#oracle.unrepeatable({ order, ...outcomeOf(again(order)) });
      if (difference !== null) return difference;
    }
    return null;
  }

  judge(seen: Seen, faults: Omit<JudgedRun, keyof SerialOutcome>): SerialVerdict {
    const run = { ...outcomeOf(seen), ...faults };
    const key = JSON.stringify(run, (_, value: unknown) => (value instanceof Map ? [...value] : value));
    return remembered(this.#verdicts, hash("sha1", key), () => {
      const breach = this.#oracle.judge(run);
      return { breach, doubt: breach ? null : this.#oracle.unobserved(run) };
    });
  }
}
