/** The starts that histories have reached and the search has not yet visited, the most novel first. */
import type { Simulator } from "../engine/run.js";
import { commandsFrom } from "../scenario/commands.js";
import { answersAt, outlineOf, shapesOf } from "./behaviour.js";

interface Candidate {
  readonly start: string;
  /** Each kind of name in its folder, and each answer that the model has for a command there. */
  readonly traits: readonly string[];
}

export class Frontier {
  readonly #simulator: Simulator;
  readonly #offered = new Set<string>();
  readonly #visited = new Set<string>();
  /** In the order found, so the shortest histories come first. */
  readonly #waiting: Candidate[] = [];
  readonly #urgent: string[] = [];

  constructor(simulator: Simulator) {
    this.#simulator = simulator;
  }

  get size(): number {
    return this.#waiting.length;
  }

  answersAt(start: string): string[] {
    const { subject } = this.#simulator;
    return answersAt(subject, this.#simulator.outsetOf(start), commandsFrom(subject, start));
  }

  /** Returns its answers. It waits only if no start before it had all the same traits. */
  offer(start: string): string[] {
    const answers = this.answersAt(start);
    const files = shapesOf(this.#simulator.memoryDisk(start, true).snapshot());
    const traits = [...files, ...answers.map((answer, at) => `${at} ${outlineOf(answer)}`)];
    if (this.#offered.size < this.#offered.add(traits.join("\n")).size) this.#waiting.push({ start, traits });
    return answers;
  }

  /** For a start that is known to lead to new code, whatever its traits. */
  urge(start: string): void {
    this.#urgent.push(start);
  }

  /** The first that has a trait which no visited start has, or else the first of all, which mixes them anew. */
  take(): string | undefined {
    if (this.#urgent.length > 0) return this.#urgent.shift();
    const novel = this.#waiting.findIndex(({ traits }) => traits.some((trait) => !this.#visited.has(trait)));
    const [taken] = this.#waiting.splice(Math.max(novel, 0), 1);
    for (const trait of taken?.traits ?? []) this.#visited.add(trait);
    return taken?.start;
  }
}
