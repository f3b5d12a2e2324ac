/** Shares the budget of a search among its conditions, so that none starves. */
import { CONDITIONS, conditionOf, faultOf, isRace, type Condition } from "../../scenario/conditions.js";
import type { TracedSubject } from "../stage/subject.js";

/** An amount of searching. */
export interface Effort {
  readonly runs: number;
  readonly ms: number;
}

const NOTHING: Effort = { runs: 0, ms: 0 };

/** Those that need no race come first. A power cut's states come before the runs that would pile up more of them. */
const rankOf = (condition: Condition): number =>
  condition === "alone" ? 0 : (isRace(condition) ? 3 : 1) + (faultOf(condition) === "power-cut" ? 0 : 1);

export function conditionsOf({ races, faultLimit }: TracedSubject): Condition[] {
  const named = races.flatMap(({ scenario, kinds }) => {
    const faults = [[], ...(faultLimit > 0 ? kinds.map((kind) => [kind]) : [])];
    const companies = scenario.actors.length > 1 ? (["alone", "race"] as const) : (["alone"] as const);
    return companies.flatMap((company) => faults.map((fault) => conditionOf(company, fault)));
  });
  return CONDITIONS.filter((condition) => named.includes(condition));
}

export class Shares {
  /** In the order in which they are searched. */
  readonly conditions: readonly Condition[];
  readonly #share: Effort;
  readonly #faultLimit: number;
  readonly #spent = new Map<Condition, Effort>();
  readonly #closed = new Set<Condition>();

  constructor(subject: TracedSubject, budget: Effort) {
    this.conditions = conditionsOf(subject).sort((one, other) => rankOf(one) - rankOf(other));
    this.#share = { runs: budget.runs / this.conditions.length, ms: budget.ms / this.conditions.length };
    this.#faultLimit = subject.faultLimit;
  }

  spentOn(condition: Condition): Effort {
    return this.#spent.get(condition) ?? NOTHING;
  }

  spend(condition: Condition, { runs, ms }: Effort): void {
    const before = this.spentOn(condition);
    this.#spent.set(condition, { runs: before.runs + runs, ms: before.ms + ms });
  }

  /** It gets no more runs. */
  close(condition: Condition): void {
    this.#closed.add(condition);
  }

  isClosed(condition: Condition): boolean {
    return this.#closed.has(condition);
  }

  /**
   * Whose turn it is. Each goes on in order until it has had its share, so that a search within its budget does not
   * depend on timing. What is then left goes to the one that has had least. `regardless` keeps to the order.
   */
  ranked(regardless: boolean): Condition[] {
    const usedBy = (condition: Condition): number => {
      const { runs, ms } = this.spentOn(condition);
      const used = Math.max(runs / this.#share.runs, ms / this.#share.ms);
      return used >= 1 && !regardless ? used : 0;
    };
    return this.conditions.filter((one) => !this.isClosed(one)).sort((one, other) => usedBy(one) - usedBy(other));
  }

  /** The conditions to whose runs those of `condition` lead, itself included. None of them is finished before it is. */
  reachOf(condition: Condition): Condition[] {
    const fault = faultOf(condition);
    return this.conditions.filter((other) => {
      if (isRace(condition) && !isRace(other)) return false;
      const next = faultOf(other);
      if (fault === undefined || next === fault) return true;
      return next !== undefined && this.#faultLimit > 1 && conditionOf("alone", [fault, next]) === next;
    });
  }
}
