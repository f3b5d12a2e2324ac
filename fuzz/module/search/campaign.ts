/** The whole check of a module, as work that can be put aside at each yield. */
import { Inconclusive } from "../../base/errors.js";
import type { Counterexample } from "../../report/counterexample.js";
import { distinct } from "../../report/findings.js";
import { tabulate } from "../../report/table.js";
import { emptyTally, type Tally } from "../../report/tally.js";
import { counted } from "../../report/text.js";
import { isNews, type Condition } from "../../scenario/conditions.js";
import type { ModulePlan } from "../plan.js";
import { Agenda } from "./agenda.js";
import type { Budget } from "./budget.js";
import { explain, withPlainerConditions } from "./explain.js";
import { explainAll } from "./findings.js";
import { FICKLE, gapsIn, scopeOf, untested, verifiedQuietly } from "./limits.js";
import { replayed } from "./replay.js";
import { syllabusOf } from "./syllabus.js";
import type { ModuleTrace } from "./traces.js";
import { Trials } from "./trials.js";

/** The search for plainer conditions leaves the rest of the time to shrinking. */
const PLAINER_SHARE = 0.9;

function conditionsOf({ actors, faults }: ModulePlan): Condition[] {
  const company: Condition[] = actors === undefined ? ["overlap", "race"] : actors.length > 1 ? ["race"] : [];
  return [
    "alone",
    ...company,
    ...faults,
    ...(company.length > 0 ? faults.map((fault) => `race+${fault}` as const) : []),
  ];
}

export class Campaign {
  readonly #plan: ModulePlan;
  readonly #budget: Budget;
  #agenda: Agenda | undefined;

  constructor(plan: ModulePlan, budget: Budget) {
    this.#plan = plan;
    this.#budget = budget;
  }

  /** How far it has come. */
  get progress(): string {
    if (this.#agenda === undefined) return "running the operations alone";
    const { scripts, sightings, pending } = this.#agenda;
    const ids = [...sightings.keys()];
    const rest =
      pending.size > 0
        ? `, no verdict yet for ${pending.size > 3 ? counted(pending.size, "condition") : [...pending].join(", ")}`
        : "";
    return `${counted(scripts.size, "scenario")}, ${counted(ids.filter((id) => isNews(id, ids)).length, "finding")}${rest}`;
  }

  *run(trace: ModuleTrace | undefined): Generator<void, Tally> {
    try {
      const trials = new Trials(this.#plan);
      return yield* trace ? this.#replay(trials, trace) : this.#search(trials);
    } catch (error) {
      if (!(error instanceof Inconclusive)) throw error;
      const doubts = new Map(conditionsOf(this.#plan).map((condition) => [condition, [error.message]]));
      const { table } = tabulate({ doubts, found: new Map() }, this.#plan.accept);
      return { ...emptyTally(), table, doubts: [error.message], scope: "no scenario" };
    }
  }

  /** A replay shows its finding whole, accepted or not. */
  *#replay(trials: Trials, trace: ModuleTrace): Generator<void, Tally> {
    const [id, sighting] = yield* replayed(trials, trace, () => this.#budget.isWithin());
    const found = new Map([[id, explain(trials, id, sighting, () => true)]]);
    return {
      ...emptyTally(),
      ...tabulate({ doubts: new Map(), found }, []),
      runs: 1,
      scope: "only the trace",
      acceptBy: null,
    };
  }

  *#search(trials: Trials): Generator<void, Tally> {
    const conditions = conditionsOf(this.#plan);
    const isOverlapSound = (): boolean =>
      ![...(this.#agenda?.sightings.keys() ?? [])].some((id) => id.startsWith("overlap"));
    const syllabus = yield* syllabusOf(trials, conditions, this.#budget, isOverlapSound);
    const first = verifiedQuietly(trials);
    const agenda = (this.#agenda = new Agenda(trials, conditions, syllabus, this.#budget));
    yield* agenda.search();
    yield* withPlainerConditions(trials, agenda.sightings, () => this.#budget.isWithin(PLAINER_SHARE));
    const found = yield* explainAll(trials, agenda.sightings, this.#budget);
    const late = `the ${this.#plan.time} s ended before enough was searched: raise "time"`;
    const doubts = new Map(
      conditions.map((one) => [one, [...(agenda.doubts.get(one) ?? []), ...(agenda.pending.has(one) ? [late] : [])]]),
    );
    const general = [...(first === verifiedQuietly(trials) ? [] : [FICKLE]), ...syllabus.doubts, ...untested(trials)];
    for (const own of doubts.values()) own.unshift(...general);
    const tabled = tabulate({ doubts, found, inherited: agenda.inherited }, this.#plan.accept);
    const { counterexample } = tabled;
    const others = distinct([...agenda.tally.counterexamples, ...(counterexample ? [counterexample] : [])]);
    return {
      ...agenda.tally,
      ...tabled,
      doubts: [...new Set([...general, ...tabled.doubts])],
      counterexamples:
        this.#plan.all && counterexample
          ? [counterexample, ...others.filter((one) => !isAlike(one, counterexample))]
          : [],
      notCovered: [...new Set([...agenda.tally.notCovered, ...syllabus.gaps, ...gapsIn(agenda, trials)])],
      scope: scopeOf(agenda, this.#plan),
    };
  }
}

const isAlike = (one: Counterexample, other: Counterexample): boolean => distinct([one, other]).length === 1;
