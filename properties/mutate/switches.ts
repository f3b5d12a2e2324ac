/** What the code of a build with switches calls, to learn whether a mutant is on. */

/** The global through which the code reaches the switches. A simulated process sees it too. */
export const GLOBAL = "__mutants";

const COMPARISONS = {
  "<": (left: number, right: number) => left < right,
  "<=": (left: number, right: number) => left <= right,
  ">": (left: number, right: number) => left > right,
  ">=": (left: number, right: number) => left >= right,
};
type Comparison = keyof typeof COMPARISONS;

/** Mutants go by their place in the list that the code was built with. */
export class Switches {
  /** The mutant that is switched on, or -1. */
  active = -1;
  onInfection: ((mutant: number) => void) | undefined;

  install(): this {
    return (Object.assign(globalThis, { [GLOBAL]: this }), this);
  }

  infects(mutant: number): boolean {
    this.onInfection?.(mutant);
    return mutant === this.active;
  }

  forced(mutant: number, value: boolean, actual: unknown): unknown {
    return Boolean(actual) !== value && this.infects(mutant) ? value : actual;
  }

  compared(mutant: number, left: number, shipped: Comparison, changed: Comparison, right: number): boolean {
    const actual = COMPARISONS[shipped](left, right);
    return actual !== COMPARISONS[changed](left, right) && this.infects(mutant) ? !actual : actual;
  }
}
