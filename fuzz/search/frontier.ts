/** The starts that histories have reached and the search has not yet visited, the most novel first. */
import { hash } from "node:crypto";
import { remembered } from "../base/remembered.js";
import type { Simulator } from "../engine/run.js";
import { untraced } from "../engine/sites.js";
import { commandsFrom } from "../scenario/commands.js";
import { answersAt, edgesIn, outlineOf, shapesOf } from "./behaviour.js";

interface Candidate {
  readonly start: string;
  /** By kind: the code that the closing commands run there, the model's answers to each command, and the kinds of name. */
  readonly traits: readonly (readonly string[])[];
}

export class Frontier {
  readonly #simulator: Simulator;
  readonly #offered = new Set<string>();
  readonly #code = new Set<string>();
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

  /** It waits only if no start before it had all the same traits. `closing` spares a run, if the caller knows those edges. */
  offer(start: string, closing: readonly string[] = []): { readonly answers: string[]; readonly hasNewCode: boolean } {
    const answers = this.answersAt(start);
    const files = shapesOf(this.#simulator.memoryDisk(start, true).snapshot());
    const outlines = answers.flatMap((answer, at) => answer.split(" or ").map((one) => `${at} ${outlineOf(one)}`));
    const code = [...new Set(closing.length > 0 ? closing : this.#codeAt(start))];
    const traits = [code, outlines, files];
    if (this.#offered.size < this.#offered.add(hash("sha1", traits.join("\n"))).size)
      this.#waiting.push({ start, traits });
    const known = this.#code.size;
    for (const edge of code) this.#code.add(edge);
    return { answers, hasNewCode: this.#code.size > known };
  }

  /** Two crashes may leave the same names, and the model may not know them apart. Recovery does. */
  #codeAt(start: string): string[] {
    return edgesIn(untraced(() => this.#simulator.run({ start, actors: [], closing: [] }, "memory")));
  }

  /** For a start that is known to lead to new code, whatever its traits. */
  urge(start: string): void {
    this.#urgent.push(start);
  }

  /**
   * The first that has a trait which no visited start has, or else the first of all, which mixes them anew. The kinds
   * of trait take turns, or the many leftovers of crashes would crowd out the states of the protocol.
   */
  take(): string | undefined {
    if (this.#urgent.length > 0) return this.#urgent.shift();
    const isNovel = ({ traits }: Candidate, turn: number): boolean =>
      traits[turn % traits.length]?.some((trait) => !this.#visited.has(trait)) ?? false;
    const turns = [0, 1, 2].map((later) => this.#turn + later);
    const novel =
      turns.map((turn) => this.#waiting.findIndex((one) => isNovel(one, turn))).find((at) => at !== -1) ?? 0;
    this.#turn++;
    const [taken] = this.#waiting.splice(novel, 1);
    for (const trait of taken?.traits.flat() ?? []) this.#visited.add(trait);
    return taken?.start;
  }
}
