/** When a condition has been searched enough. It goes by work and by findings, so that it is the same on every machine. */
import { HARMS, isAccepted, isNews, partsOf, type Condition, type FindingId } from "../../scenario/conditions.js";
import type { ModulePlan } from "../plan.js";

/** A script that has done harm already is worth so many times the usual work. */
const LEAD_WORTH = 5;

export class Quotas {
  readonly #plan: ModulePlan;
  readonly #found: ReadonlyMap<FindingId, unknown>;
  /** By condition: its work since its verdict, or since its last new finding. */
  readonly #further = new Map<Condition, number>();
  readonly #harmed = new Set<Condition>();
  #fails = false;

  constructor(plan: ModulePlan, found: ReadonlyMap<FindingId, unknown>) {
    this.#plan = plan;
    this.#found = found;
  }

  /** The work that a race under a fault may spend on the scripts in which the race alone does harm. */
  get forLeads(): number {
    return LEAD_WORTH * this.#plan.work;
  }

  /** Takes note of a finding that is not yet among those found. */
  renew(id: FindingId): void {
    const [condition] = partsOf(id);
    this.#harmed.add(condition);
    if (!isNews(id, [...this.#found.keys()])) return;
    this.#further.delete(condition);
    this.#fails ||= !condition.includes("+") && !isAccepted(this.#plan.accept, id);
  }

  /** Work counts once the searches that a pass needs are over, or once no more of them could change the verdict. */
  spend(condition: Condition, units: number, isSearched: boolean): void {
    if (isSearched || this.#isSettled(condition))
      this.#further.set(condition, (this.#further.get(condition) ?? 0) + units);
  }

  isMet(condition: Condition): boolean {
    return (this.#further.get(condition) ?? 0) > this.#plan.work;
  }

  /** A race under a fault can show nothing new once its parts have shown every harm between them. */
  isExhausted(condition: Condition): boolean {
    const { actors, all, verify } = this.#plan;
    if (actors || all || !this.#harmed.has(condition)) return false;
    const found = [...this.#found.keys()];
    return HARMS.every((harm) => (harm === "verify" && !verify) || !isNews(`${condition}:${harm}`, found));
  }

  #isSettled(condition: Condition): boolean {
    const { accept } = this.#plan;
    if (!this.#harmed.has(condition)) return false;
    if (isAccepted(accept, condition)) return true;
    // An accepted finding that was not reached would seem to have gone.
    if (accept.some((item) => item.startsWith(`${condition}:`))) return false;
    // Code that fails in a race does so under each fault too.
    return this.#fails && condition.includes("+") && this.#harmed.has("race");
  }
}
