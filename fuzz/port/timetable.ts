/** Decides which job comes next: the lane that has had least of its share, and there the job that is most unlike the rest. */
import { remembered } from "../base/remembered.js";
import type { PortJob } from "./job.js";

/** The kinds of job. Each has a share of the effort, a limit of runs for one job, and the effort that one usually takes. */
export const LANES = {
  /** One command, with no fault. */
  answers: { share: 3, runs: 1, usual: 1 },
  /** One command, killed and cut off after each of its changes. */
  crashes: { share: 3, runs: 2000, usual: 15 },
  /** Two actors, with one preemption at each place where that makes a difference. */
  races: { share: 5, runs: 200, usual: 20 },
  /** The same in any order of their steps. */
  "deep races": { share: 1, runs: 40, usual: 90 },
  /** One command, of which each call fails in turn. */
  errors: { share: 1, runs: 200, usual: 40 },
  /** One command, killed after each of its changes. The program itself then meets what it has left. */
  recoveries: { share: 1, runs: 40, usual: 50 },
  /** A race, with a kill or a power cut. */
  "races with crashes": { share: 1, runs: 60, usual: 100 },
  /** Drawn commands, one after another. */
  sequences: { share: 1, runs: 1, usual: 6 },
} as const;

export type Lane = keyof typeof LANES;

export interface Candidate {
  readonly lane: Lane;
  readonly job: PortJob;
  /** The program's verbs that it tests. */
  readonly verbs: readonly string[];
  /** From the coarsest to the finest. The first that no earlier job had says how new it is. Null is never new. */
  readonly traits: readonly (string | null)[];
  /** Of two that are as new, the lower is the likelier to show a fault. */
  readonly dullness?: number;
}

function compare(one: readonly number[], other: readonly number[]): number {
  const at = one.findIndex((value, index) => value !== other[index]);
  return at === -1 ? 0 : (one[at] as number) - (other[at] as number);
}

class Queue {
  readonly waiting: Candidate[] = [];
  spent = 0;
  readonly #known = new Set<string>();
  readonly #turns = new Map<string, number>();

  /** 0 is the newest. One with no new trait comes after all that have any. */
  ageOf({ traits }: Candidate): number {
    const age = traits.findIndex((trait, at) => trait !== null && !this.#known.has(`${at} ${trait}`));
    return age === -1 ? Number.MAX_SAFE_INTEGER : age;
  }

  /** The verbs take turns, and the shortest history comes first. */
  take(oldest: number): Candidate | undefined {
    let best: { readonly candidate: Candidate; readonly rank: number[] } | undefined;
    for (const candidate of this.waiting) {
      const turns = Math.min(...candidate.verbs.map((verb) => this.#turns.get(verb) ?? 0));
      const age = this.ageOf(candidate);
      const rank = [age, turns, candidate.dullness ?? 0];
      if (age <= oldest && (best === undefined || compare(rank, best.rank) < 0)) best = { candidate, rank };
    }
    if (best === undefined) return undefined;
    const { candidate } = best;
    this.waiting.splice(this.waiting.indexOf(candidate), 1);
    for (const [at, trait] of candidate.traits.entries()) this.#known.add(`${at} ${trait}`);
    for (const verb of candidate.verbs) this.#turns.set(verb, (this.#turns.get(verb) ?? 0) + 1);
    return candidate;
  }
}

export class PortTimetable {
  readonly #queues = new Map<Lane, Queue>();
  readonly #offered = new Set<string>();

  constructor() {
    for (const lane of Object.keys(LANES) as Lane[]) this.#queue(lane);
  }

  get spent(): number {
    return [...this.#queues.values()].reduce((sum, { spent }) => sum + spent, 0);
  }

  waitingIn(lane: Lane): number {
    return this.#queue(lane).waiting.length;
  }

  offer(candidate: Candidate): void {
    const isNew = this.#offered.size < this.#offered.add(JSON.stringify(candidate.job)).size;
    if (isNew) this.#queue(candidate.lane).waiting.push(candidate);
  }

  /** Only a job that is no older than `oldest`, from one of `lanes`. */
  take(lanes: readonly Lane[], oldest = Infinity): Candidate | undefined {
    // A lane of costly jobs waits until it has saved up for half of one.
    const used = (lane: Lane): number => (this.#queue(lane).spent + LANES[lane].usual / 2) / LANES[lane].share;
    for (const lane of lanes.toSorted((one, other) => used(one) - used(other))) {
      const candidate = this.#queue(lane).take(oldest);
      if (candidate) return candidate;
    }
    return undefined;
  }

  /** Effort is counted in processes and not in time, so that a check with one worker makes the same choices each time. */
  spend(lane: Lane, effort: number): void {
    this.#queue(lane).spent += effort;
  }

  #queue(lane: Lane): Queue {
    return remembered(this.#queues, lane, () => new Queue());
  }
}
