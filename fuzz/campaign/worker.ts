/** Does the jobs of one subject, in one thread: runs each job's search, and has its runs judged. */
import type fc from "fast-check";
import { Inconclusive } from "../base/errors.js";
import { remembered } from "../base/remembered.js";
import { Simulator, type Run, type Where } from "../engine/run.js";
import { traced, untraced } from "../engine/sites.js";
import type { Subject } from "../engine/subject.js";
import { addTally, emptyTally, type Tally } from "../report/tally.js";
import { deepen, type Depth } from "../search/deepening.js";
import {
  Explorer,
  runsIn,
  search,
  STATE_LIMIT,
  tooManyStates,
  type Path,
  type Progress,
} from "../search/exhaustive.js";
import { searchFrom } from "../search/leads.js";
import { EXHAUSTIVE_BUDGET, searchModel } from "../search/model-search.js";
import { failEachCall, probeSimulator } from "../search/probe.js";
import { mixedStarts, sample, scenarios } from "../search/random.js";
import { sweep } from "../search/sweep.js";
import { startNameOf } from "../suite/platforms.js";
import { SUITE_FAULTS, faultKinds, noFaults, type Scenario } from "../suite/scenario.js";
import { withVariant, type Race } from "../suite/suite.js";
import { hunt } from "./hunt.js";
import { plan, type Job } from "./jobs.js";
import { judgeRuns } from "./judge-runs.js";
import { addRace } from "./races.js";

/** One turn of a race that is spread over several threads. */
export interface Slice {
  readonly race: Race;
  readonly take: readonly Path[];
  /** How many states to expand, and whether to give away half of those that wait afterwards. */
  readonly states: number;
  readonly give: boolean;
}

export interface SliceResult {
  readonly tally: Tally;
  readonly progress: Progress;
  readonly given: readonly Path[];
  readonly waiting: number;
}

/** Random runs are quicker in memory, and those in a real folder keep the simulation honest. */
const RUNS_PER_REAL_ONE = 4;

const startingDepth = (): Depth => ({
  states: 0,
  steps: 0,
  gaveUp: null,
  preemptions: null,
  faults: noFaults(),
});

export class Worker {
  readonly #simulator: Simulator<Subject>;
  readonly #scratch: string;
  readonly #arbitraries = new Map<string, fc.Arbitrary<Scenario>>();
  readonly #probes = new Map<string, Simulator<Subject>>();
  #explorer: Explorer | undefined;

  constructor(subject: Subject, scratch: string) {
    this.#simulator = new Simulator(subject, scratch);
    this.#scratch = scratch;
  }

  /** For every job but a race: the plan has those only for a suite. */
  get #modelled(): Simulator {
    return this.#simulator as Simulator;
  }

  /** Null if the job is a race of more than `soloLimit` states, which the caller would rather spread over threads. */
  do(job: Job): Tally;
  do(job: Job, soloLimit: number | undefined): Tally | null;
  do(job: Job, soloLimit?: number): Tally | null {
    try {
      return this.#do(job, soloLimit);
    } catch (error) {
      // Within a run it ends only that run. This one came from a start's set-up.
      if (!(error instanceof Inconclusive)) throw error;
      const tally = { ...emptyTally(), doubts: [error.message] };
      tally.sweep.complete = job.kind !== "sweep" && job.kind !== "reach";
      return tally;
    }
  }

  #do(job: Job, soloLimit: number | undefined): Tally | null {
    const { subject: suite } = this.#modelled;
    const tally = emptyTally();
    const deadline = job.deadline ?? Infinity;
    const depth = startingDepth();
    const judge = (until: number, needed: string | null): boolean =>
      judgeRuns(
        this.simulatorFor(job),
        this.#runsOf(job, "folder", tally, depth, soloLimit),
        tally,
        until,
        needed,
        job.all,
      );
    switch (job.kind) {
      case "sweep":
      case "reach":
        tally.sweep.complete = traced(() => judge(deadline, "the sweep"));
        break;
      case "sample":
        judge(deadline, job.optional ? null : "the random runs");
        break;
      case "race":
        (job.budget !== null || job.race.quick ? traced : untraced)(() => judge(Infinity, null));
        if (soloLimit !== undefined && job.budget === null && depth.gaveUp === tooManyStates(soloLimit)) return null;
        addRace(tally, job, depth);
        break;
      case "probe":
        traced(() => judge(deadline, "the probes"));
        break;
      case "model":
        tally.model = searchModel(suite, EXHAUSTIVE_BUDGET);
        break;
      case "hunt": {
        // A variant meets just the runs of the default check, so a catch says what `holdfast-check` would have done.
        const broken = new Worker(withVariant(suite, job.variant), this.#scratch);
        const { quickest, subject } = broken.#simulator;
        const searches = [...plan([subject], { seed: job.seed })].map((one) => broken.runsOf(one, quickest));
        tally.catches = hunt(broken.#modelled, job.variant, searches, deadline);
        if (Date.now() > deadline && tally.catches.some(({ counterexample }) => counterexample === null))
          tally.doubts.push("the time ran out, so a variant that escaped may not have met all the runs of a check");
      }
    }
    return tally;
  }

  /** What makes the runs of a job, and so can make one of them again. */
  simulatorFor(job: Job): Simulator<Subject> {
    if (job.kind !== "probe") return this.#simulator;
    return remembered(this.#probes, job.probe, () => probeSimulator(this.#modelled.subject, job.probe, this.#scratch));
  }

  /** The runs of a job, for a caller that judges them itself. */
  runsOf(job: Job, where: Where = "folder"): Generator<Run> {
    return this.#runsOf(job, where, emptyTally(), startingDepth());
  }

  /** `table` holds the visited states of all the threads. */
  slice({ race, take, states, give }: Slice, table: SharedArrayBuffer): SliceResult {
    const explorer = (this.#explorer ??= new Explorer(this.#simulator, race, { table }));
    const [tally, progress] = [emptyTally(), startingDepth()];
    for (const path of take) explorer.take(path);
    judgeRuns(this.#simulator, explorer.explore(progress, states), tally, Infinity, null);
    Object.assign(tally.faults, progress.faults);
    const given = give ? explorer.give() : [];
    return { tally, progress, given, waiting: explorer.waiting };
  }

  *#budgetedRace(race: Race, budget: number, job: Job & { whole: boolean }, tally: Tally): Generator<Run> {
    const deadline = job.deadline ?? Infinity;
    const [depth, own] = [startingDepth(), emptyTally()];
    const cache = this.#simulator.cacheOf(startNameOf(race));
    yield* runsIn(deepen(this.#simulator, race, depth, { deadline, stateLimit: budget, cache }));
    addRace(own, { race, budget, isExhaustive: job.whole }, depth);
    tally.races.push(...own.races);
    addTally(tally, { ...emptyTally(), doubts: own.doubts, notCovered: own.notCovered });
  }

  /** Runs that are meant for a real folder take place `where`. */
  *#runsOf(job: Job, where: Where, tally: Tally, depth: Depth, stateLimit = STATE_LIMIT): Generator<Run> {
    const simulator = this.#modelled;
    const deadline = job.deadline ?? Infinity;
    if (job.kind === "sweep") {
      yield* sweep(simulator, job.start, where, tally.sweep, { whole: job.whole, notCovered: tally.notCovered });
    } else if (job.kind === "reach") {
      const race = (one: Race, budget: number): Iterable<Run> => this.#budgetedRace(one, budget, job, tally);
      const { starts, unvisited } = yield* searchFrom(simulator, { ...job, where, coverage: tally.sweep, race });
      if (job.part === 0) tally.reached = { listed: 1, starts: starts.length - 1, unvisited };
    } else if (job.kind === "sample") {
      const starts = job.start === undefined ? mixedStarts(simulator.subject, job.whole) : [job.start];
      if (starts.length === 0) return;
      const arbitrary = remembered(this.#arbitraries, starts.join("\n"), () => scenarios(simulator, starts));
      for (const [index, scenario] of sample(arbitrary, job.seed, job.batch, job.count).entries()) {
        const isReal = index % RUNS_PER_REAL_ONE === 0 && job.start === undefined;
        yield simulator.run(scenario, isReal ? where : simulator.quickest);
      }
    } else if (job.kind === "probe") {
      const powerCuts = faultKinds(simulator.subject.faults ?? SUITE_FAULTS).includes("power-cut");
      yield* failEachCall(this.simulatorFor(job), job.probe, powerCuts, tally.probes);
    } else if (job.kind === "race") {
      yield* job.budget === null
        ? search(this.#simulator, job.race, depth, { deadline, stateLimit })
        : runsIn(deepen(this.#simulator, job.race, depth, { deadline, stateLimit: job.budget }));
    }
  }
}
