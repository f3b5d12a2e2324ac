/** The starts that histories have reached and the search has not yet visited, the most novel first. */
import { remembered } from "../base/remembered.js";
import type { Simulator } from "../engine/run.js";
import { commandsFrom } from "../scenario/commands.js";
import { answersAt, outlineOf, shapesOf } from "./behaviour.js";

interface Candidate {
  readonly start: string;
  /** Each answer that the model has for a command there, and then each kind of name in its folder. */
  readonly traits: readonly [readonly string[], readonly string[]];
}

export class Frontier {
  readonly #simulator: Simulator;
  readonly #offered = new Set<string>();
  readonly #visited = new Set<string>();
  /** In the order found, so the shortest histories come first. */
  readonly #waiting: Candidate[] = [];
  readonly #answers = new Map<string, string[]>();
  #turn = 0;
  readonly #urgent: string[] = [];

  constructor(simulator: Simulator) {
    this.#simulator = simulator;
  }

  get size(): number {
    return this.#waiting.length;
  }

  answersAt(start: string): string[] {
    const { subject } = this.#simulator;
    const outset = this.#simulator.outsetOf(start);
    return remembered(this.#answers, JSON.stringify(outset), () =>
      answersAt(subject, outset, commandsFrom(subject, start)),
    );
  }

  /** Returns its answers. It waits only if no start before it had all the same traits. */
  offer(start: string): string[] {
    const answers = this.answersAt(start);
    const files = shapesOf(this.#simulator.memoryDisk(start, true).snapshot());
    const traits = [
      answers.flatMap((answer, at) => answer.split(" or ").map((one) => `${at} ${outlineOf(one)}`)),
      files,
    ] as const;
    if (this.#offered.size < this.#offered.add(traits.join("\n")).size) this.#waiting.push({ start, traits });
    return answers;
  }

  /** For a start that is known to lead to new code, whatever its traits. */
  urge(start: string): void {
    this.#urgent.push(start);
  }

  /**
   * The first that has a trait which no visited start has, or else the first of all, which mixes them anew. The two kinds
   * of trait take turns, or the many leftovers of crashes would crowd out the states of the protocol.
   */
  take(): string | undefined {
    if (this.#urgent.length > 0) return this.#urgent.shift();
    const kinds = this.#turn++ % 2 === 0 ? ([0, 1] as const) : ([1, 0] as const);
    const firstWith = (kind: 0 | 1): number =>
      this.#waiting.findIndex(({ traits }) => traits[kind].some((trait) => !this.#visited.has(trait)));
    const novel = kinds.map(firstWith).find((at) => at !== -1) ?? 0;
    const [taken] = this.#waiting.splice(novel, 1);
    for (const trait of taken?.traits.flat() ?? []) this.#visited.add(trait);
    return taken?.start;
  }
}
