/** What a search has found under each condition, what keeps each from a pass, and when one has been searched enough. */
import { remembered } from "../../base/remembered.js";
import type { Counterexample } from "../../report/counterexample.js";
import { tabulate, type Tabled } from "../../report/table.js";
import { isAccepted, isNews, partsOf, type Condition, type FindingId } from "../../scenario/conditions.js";
import type { TracedSubject } from "../stage/subject.js";
import type { Effort, Shares } from "./shares.js";

/**
 * How long a condition is searched for other harms after its last new one, once nothing can change its verdict. Once
 * `verify` has failed, there is only one other.
 */
const FURTHER: Readonly<Record<"few" | "several", Effort>> = {
  few: { runs: 16, ms: 5000 },
  several: { runs: 500, ms: 30_000 },
};

export class Ledger {
  /** The conditions that have been searched enough. */
  readonly settled = new Set<Condition>();
  readonly #subject: TracedSubject;
  readonly #shares: Shares;
  readonly #found = new Map<FindingId, Counterexample | undefined>();
  readonly #doubts = new Map<Condition, Set<string>>();
  /** What each condition had spent when it showed its last new harm. */
  readonly #harmedAt = new Map<Condition, Effort>();

  constructor(subject: TracedSubject, shares: Shares) {
    this.#subject = subject;
    this.#shares = shares;
  }

  /** Some finding is not accepted. */
  get fails(): boolean {
    return this.tabulate().counterexample !== null;
  }

  /** Whether the table lacks a counterexample for it. */
  wants(id: FindingId): boolean {
    return this.#found.get(id) === undefined && isNews(id, [...this.#found.keys()]);
  }

  /** The first counterexample of each finding is kept. */
  add(id: FindingId, counterexample?: Counterexample): void {
    const [condition] = partsOf(id);
    if (!this.#found.has(id)) this.#harmedAt.set(condition, this.#shares.spentOn(condition));
    this.#found.set(id, this.#found.get(id) ?? counterexample);
  }

  doubt(conditions: readonly Condition[], reason: string): void {
    for (const condition of conditions) remembered(this.#doubts, condition, () => new Set()).add(reason);
  }

  isHarmed(condition: Condition): boolean {
    return this.#harmedAt.has(condition);
  }

  /** Closes a condition that has been searched enough. A check that could still pass leaves out none that it needs. */
  review(condition: Condition): void {
    const { accept, tellsHarms } = this.#subject;
    const [then, now] = [this.#harmedAt.get(condition), this.#shares.spentOn(condition)];
    const further = FURTHER[tellsHarms || this.#hasOnly(`${condition}:unusable`) ? "several" : "few"];
    if (then === undefined || (now.runs - then.runs < further.runs && now.ms - then.ms < further.ms)) return;
    if (!this.fails && !this.#shares.reachOf(condition).every((one) => isAccepted(accept, one))) return;
    this.settled.add(condition);
    this.#shares.close(condition);
  }

  #hasOnly(id: FindingId): boolean {
    return [...this.#found.keys()].every((other) => other === id || partsOf(other)[0] !== partsOf(id)[0]);
  }

  tabulate(): Tabled {
    const doubts = new Map(this.#shares.conditions.map((one) => [one, [...(this.#doubts.get(one) ?? [])]]));
    return tabulate({ doubts, found: this.#found }, this.#subject.accept);
  }
}
