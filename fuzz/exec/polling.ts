/** Recognises an actor that waits by trying again and again, so that the search need not try every number of tries. */
import { changes, conflict, type Footprint } from "./footprint.js";

const LONGEST_CYCLE = 64;
/** How often a cycle must have come round: with a refused attempt at a lock or a name, and with only looks. */
const ROUNDS = { refused: 2, looking: 8 };

export interface Try {
  readonly call: string;
  readonly outcome: string;
  readonly refused: "lock" | "name" | null;
  readonly footprint: Footprint;
}

export interface Cycle {
  readonly footprint: Footprint;
  /** The first step that changed something that the cycle saw. Until there is one, the actor is waiting. */
  readonly wokenBy: number | undefined;
}

/** The calls that one actor has made since it last changed anything. */
export class Trail {
  #tries: (Try & { outdatedBy?: number })[] = [];

  add(one: Try): void {
    this.#tries = changes(one.footprint) ? [] : [...this.#tries.slice(-LONGEST_CYCLE * ROUNDS.looking), { ...one }];
  }

  /** Takes note of another actor's step. */
  outdate(step: number, footprint: Footprint): void {
    for (const one of this.#tries) if (conflict(one.footprint, footprint)) one.outdatedBy ??= step;
  }

  /** The cycle that `call` would go round again, if any. */
  cycleBefore(call: string): Cycle | undefined {
    const tries = this.#tries;
    for (let length = 1; length <= Math.min(tries.length, LONGEST_CYCLE); length++) {
      if (tries.at(-length)?.call !== call) continue;
      const cycle = tries.slice(-length);
      const atOnce = length === 1 && cycle[0]?.refused === "lock";
      const span = length * (atOnce ? 1 : cycle.some(({ refused }) => refused) ? ROUNDS.refused : ROUNDS.looking);
      const repeats = (one: Try, index: number): boolean =>
        one.call === cycle[index % length]?.call && one.outcome === cycle[index % length]?.outcome;
      if (span > tries.length || !tries.slice(-span).every(repeats)) continue;
      const outdated = cycle.flatMap(({ outdatedBy }) => outdatedBy ?? []);
      const wokenBy = outdated.length > 0 ? Math.min(...outdated) : undefined;
      return { footprint: cycle.flatMap(({ footprint }) => footprint), wokenBy };
    }
    return undefined;
  }
}
