/** The whole check of a module, as work that can be put aside at each yield. */
import { Inconclusive } from "../../base/errors.js";
import type { Counterexample } from "../../report/counterexample.js";
import { distinct } from "../../report/findings.js";
import { tabulate } from "../../report/table.js";
import { emptyTally, type Tally } from "../../report/tally.js";
import { counted } from "../../report/text.js";
import { isNews, type Condition } from "../../scenario/conditions.js";
import { storyOf } from "../../suite/events.js";
import { countFault } from "../../suite/scenario.js";
import type { ModulePlan } from "../plan.js";
import { Timetable } from "./timetable.js";
import type { Stopwatch } from "./stopwatch.js";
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

export class ModuleCampaign {
  readonly #plan: ModulePlan;
  readonly #stopwatch: Stopwatch;
  #timetable: Timetable | undefined;

  constructor(plan: ModulePlan, stopwatch: Stopwatch) {
    this.#plan = plan;
    this.#stopwatch = stopwatch;
  }

  /** How far it has come. */
  get progress(): string {
    if (this.#timetable === undefined) return "running the operations alone";
    const { scripts, sightings, pending } = this.#timetable;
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
    const [id, sighting] = yield* replayed(trials, trace, () => this.#stopwatch.isWithin());
    const found = new Map([[id, explain(trials, id, sighting, () => true)]]);
    const tally = emptyTally();
    for (const { kind } of storyOf(sighting.run.events).faults) countFault(tally.faults, kind);
    return {
      ...tally,
      ...tabulate({ doubts: new Map(), found }, []),
      runs: 1,
      steps: sighting.run.steps,
      scope: "only the trace",
      acceptBy: null,
    };
  }

  *#search(trials: Trials): Generator<void, Tally> {
    const conditions = conditionsOf(this.#plan);
    const isOverlapSound = (): boolean =>
      ![...(this.#timetable?.sightings.keys() ?? [])].some((id) => id.startsWith("overlap"));
    const syllabus = yield* syllabusOf(trials, conditions, this.#stopwatch, isOverlapSound);
    const first = verifiedQuietly(trials);
    const timetable = (this.#timetable = new Timetable(trials, conditions, syllabus, this.#stopwatch));
    yield* timetable.search();
    yield* withPlainerConditions(trials, timetable.sightings, () => this.#stopwatch.isWithin(PLAINER_SHARE));
    const found = yield* explainAll(trials, timetable.sightings, this.#stopwatch);
    const late = `the ${this.#plan.time} s ended before enough was searched: raise "time"`;
    const doubts = new Map(
      conditions.map((one) => [
        one,
        [...(timetable.doubts.get(one) ?? []), ...(timetable.pending.has(one) ? [late] : [])],
      ]),
    );
    const general = [...(first === verifiedQuietly(trials) ? [] : [FICKLE]), ...syllabus.doubts, ...untested(trials)];
    for (const own of doubts.values()) own.unshift(...general);
    const tabled = tabulate({ doubts, found, inherited: timetable.inherited }, this.#plan.accept);
    const { counterexample } = tabled;
    const others = distinct([...timetable.tally.counterexamples, ...(counterexample ? [counterexample] : [])]);
    return {
      ...timetable.tally,
      ...tabled,
      doubts: [...new Set([...general, ...tabled.doubts])],
      counterexamples:
        this.#plan.all && counterexample
          ? [counterexample, ...others.filter((one) => !isAlike(one, counterexample))]
          : [],
      notCovered: [...new Set([...timetable.tally.notCovered, ...syllabus.gaps, ...gapsIn(timetable, trials)])],
      scope: scopeOf(timetable, this.#plan),
    };
  }
}

const isAlike = (one: Counterexample, other: Counterexample): boolean => distinct([one, other]).length === 1;
