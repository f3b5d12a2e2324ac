/**
 * Stands in for the oracle for a subject that has a judge of its own. It rejects nothing, and only remembers what
 * the judge may look at, so that a search never takes two runs for one if they could be judged differently.
 */
import { remembered } from "../base/remembered.js";
import { Digest } from "../disk/tree-key.js";
import type { Event } from "../suite/events.js";

export class Outcomes {
  readonly satisfied = true;
  readonly digest: Digest;
  readonly key: string;
  readonly #now: number;
  /** By actor: how each of its tasks ended, and the faults that it met. */
  readonly #notes: readonly string[];
  readonly #following = new Map<string, Outcomes>();

  private constructor(now: number, notes: readonly string[]) {
    this.#now = now;
    this.#notes = notes;
    this.digest = Digest.of(JSON.stringify([now, notes]));
    this.key = this.digest.toString();
  }

  static begin(now: number): Outcomes {
    return new Outcomes(now, []);
  }

  withoutPowerCuts(): Outcomes {
    return this;
  }

  after(event: Event): Outcomes {
    switch (event.type) {
      case "clock":
        return remembered(this.#following, `clock ${event.now}`, () => new Outcomes(event.now, this.#notes));
      case "begin":
        return this.#noting(event.actor, "(");
      case "return":
        return this.#noting(event.actor, `returns ${JSON.stringify(event.result)}`);
      case "throw":
        return this.#noting(event.actor, `throws ${JSON.stringify(event.error)}`);
      case "call":
        return event.fault ? this.#noting(event.actor, event.fault.kind) : this;
      case "fault":
        if (event.fault.kind !== "power-cut") return this.#noting(event.actor, event.fault.kind);
        return remembered(this.#following, "cut", () => {
          const notes = this.#notes.length > 0 ? this.#notes : [""];
          return new Outcomes(
            this.#now,
            notes.map((note) => `${note} power-cut`),
          );
        });
    }
  }

  #noting(actor: number, note: string): Outcomes {
    return remembered(this.#following, `${actor} ${note}`, () => {
      const notes = Array.from({ length: Math.max(actor + 1, this.#notes.length) }, (_, at) => this.#notes[at] ?? "");
      return new Outcomes(this.#now, notes.with(actor, `${notes[actor]} ${note}`));
    });
  }
}
