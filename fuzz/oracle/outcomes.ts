/**
 * Stands in for the oracle for a subject that has a judge of its own. It rejects nothing, and only remembers what
 * the judge may look at, so that a search never takes two runs for one if they could be judged differently.
 */
import { remembered } from "../base/remembered.js";
import { Digest } from "../disk/tree-key.js";
import type { Event } from "../suite/events.js";

interface Noted {
  readonly now: number;
  /** By actor: how each of its operations began and ended, and the faults that it met. */
  readonly notes: readonly string[];
  /** By actor: how many of its operations have ended. Null if the judge does not ask what came first. */
  readonly ended: readonly number[] | null;
}

const changed = <T>(list: readonly T[], at: number, empty: T, change: (old: T) => T): T[] =>
  Array.from({ length: Math.max(at + 1, list.length) }, (_, index) =>
    index === at ? change(list[index] ?? empty) : (list[index] ?? empty),
  );

export class Outcomes {
  readonly satisfied = true;
  readonly digest: Digest;
  readonly key: string;
  readonly #noted: Noted;
  readonly #following = new Map<string, Outcomes>();

  private constructor(noted: Noted) {
    this.#noted = noted;
    this.digest = Digest.of(JSON.stringify(noted));
    this.key = this.digest.toString();
  }

  /** With `ordered`, it also remembers which operations had ended when each began. */
  static begin(now: number, ordered: boolean): Outcomes {
    return new Outcomes({ now, notes: [], ended: ordered ? [] : null });
  }

  withoutPowerCuts(): Outcomes {
    return this;
  }

  after(event: Event): Outcomes {
    const { notes, ended } = this.#noted;
    switch (event.type) {
      case "clock":
        return remembered(
          this.#following,
          `clock ${event.now}`,
          () => new Outcomes({ ...this.#noted, now: event.now }),
        );
      case "begin":
        return this.#noting(event.actor, `(${ended?.join() ?? ""}`);
      case "mark":
        if ("title" in event.mark) return this.#noting(event.actor, `(${event.mark.part} ${ended?.join()}`);
        return this.#noting(event.actor, JSON.stringify(event.mark), true);
      case "return":
        return this.#noting(event.actor, `returns ${JSON.stringify(event.result)}`, true);
      case "throw":
        return this.#noting(event.actor, `throws ${JSON.stringify(event.error)}`, true);
      case "call":
        return event.fault ? this.#noting(event.actor, event.fault.kind) : this;
      case "fault":
        if (event.fault.kind === "clock") return this.#noting(event.actor, `clock ${event.fault.ms}`);
        if (event.fault.kind !== "power-cut") return this.#noting(event.actor, event.fault.kind);
        return remembered(this.#following, "cut", () => {
          const cut = (notes.length > 0 ? notes : [""]).map((note) => `${note} power-cut`);
          return new Outcomes({ ...this.#noted, notes: cut });
        });
    }
  }

  #noting(actor: number, note: string, isEnd = false): Outcomes {
    return remembered(this.#following, `${actor} ${note}`, () => {
      const { now, notes, ended } = this.#noted;
      return new Outcomes({
        now,
        notes: changed(notes, actor, "", (old) => `${old} ${note}`),
        ended: ended && isEnd ? changed(ended, actor, 0, (count) => count + 1) : ended,
      });
    });
  }
}
