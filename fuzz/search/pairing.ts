/** Chooses which two commands race from which start, so that every pair of operations does, and no two races are alike. */
import type { Behaviour, Novelty } from "./behaviour.js";
import type { Sweep } from "./sweep.js";

export interface Pair {
  /** A `rival` runs whole, before each step of the other. In a `race` the two interleave more freely. */
  readonly kind: "rival" | "race";
  readonly sweep: Sweep;
  readonly behaviour: Behaviour;
  readonly rival: Behaviour;
  /** For a `rival`: the steps before which it comes. */
  readonly steps?: ReadonlySet<number>;
}

/** For a command: those whose answers it changes, each with the kind of its new answer. */
export type Affected = Map<string, ReadonlyMap<string, string>>;

/** Both change the files, and each changes the other's answer. */
const CLOSEST = 4;

/** An operation that takes no lock meets a lock's holder by its own steps, so each way that it has of doing so races. */
const sideOf = ({ op, locks, effect }: Behaviour, other: Behaviour): string =>
  locks.length === 0 && other.locks.length > 0 && other.effect && effect.includes(" ") ? `${op} ${effect}` : op;

export class Pairing {
  readonly #novelty: Novelty;
  /** By pair of operations: where the two have come closest. Null once they have raced. */
  readonly #races = new Map<string, { readonly pair: Pair; readonly closeness: number } | null>();

  constructor(novelty: Novelty) {
    this.#novelty = novelty;
  }

  *at(sweep: Sweep, behaviours: readonly Behaviour[], affected: Affected): Generator<Pair> {
    const affects = (one: Behaviour, other: Behaviour): string | undefined =>
      affected.get(one.command)?.get(other.command);
    for (const behaviour of behaviours) {
      for (const rival of behaviours) {
        const facts = [behaviour.effect, rival.effect, affects(rival, behaviour), affects(behaviour, rival)];
        const closeness = facts.filter(Boolean).length;
        // A rival that makes several changes counts as one, whichever they are.
        const setting = [rival.op, rival.effect.includes(" ") || rival.effect, affects(rival, behaviour)].join();
        // A rival that only looks can see something only in the middle of a change.
        const steps = behaviour.effect || rival.effect ? this.#novelty.stepsOf(behaviour, setting) : undefined;
        if (steps?.size) yield { kind: "rival", sweep, behaviour, rival, steps };

        const ops = [sideOf(behaviour, rival), sideOf(rival, behaviour)].sort().join("\n");
        const best = this.#races.get(ops);
        if (best === null || closeness <= (best?.closeness ?? -1)) continue;
        const pair: Pair = { kind: "race", sweep, behaviour, rival };
        this.#races.set(ops, closeness === CLOSEST ? null : { pair, closeness });
        if (closeness === CLOSEST) yield pair;
      }
    }
  }

  /** The races of those operations that no start has brought as close as can be. */
  rest(): Pair[] {
    const left = [...this.#races.values()].flatMap((best) => best ?? []);
    return left.sort((one, other) => other.closeness - one.closeness).map(({ pair }) => pair);
  }
}
