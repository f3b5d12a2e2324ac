/** Does the jobs of one suite, in one thread: runs each job's search, and counts and judges its runs. */
import type fc from "fast-check";
import { storyOf } from "../engine/events.js";
import { Simulator, type Run, type Where } from "../engine/run.js";
import { siteOf, traced, untraced } from "../engine/sites.js";
import { confirm, shrinkRun } from "../report/counterexample.js";
import { Findings } from "../report/findings.js";
import { deepen, type Depth } from "../search/deepening.js";
import { Explorer, search, STATE_LIMIT, tooManyStates, type Path, type Progress } from "../search/exhaustive.js";
import { hunt } from "../search/hunt.js";
import { searchModel } from "../search/model-search.js";
import { failEachCall, probeSimulator } from "../search/probe.js";
import { sample, scenarios } from "../search/random.js";
import { sweep } from "../search/sweep.js";
import type { Scenario } from "../suite/scenario.js";
import { commandsFrom, startsOf, withVariant, type Race, type Suite } from "../suite/suite.js";
import { plan, type Job } from "./jobs.js";
import { addRace } from "./races.js";
import { emptyTally, type Tally } from "./tally.js";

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
  faults: emptyTally().faults,
});

export class Worker {
  readonly #simulator: Simulator;
  readonly #scratch: string;
  readonly #arbitraries: fc.Arbitrary<Scenario>[] = [];
  #explorer: Explorer | undefined;

  constructor(suite: Suite, scratch: string) {
    this.#simulator = new Simulator(suite, scratch);
    this.#scratch = scratch;
  }

  /** Null if the job is a race of more than `soloLimit` states, which the caller would rather spread over threads. */
  do(job: Job): Tally;
  do(job: Job, soloLimit: number | undefined): Tally | null;
  do(job: Job, soloLimit?: number): Tally | null {
    const { suite } = this.#simulator;
    const tally = emptyTally();
    const deadline = job.deadline ?? Infinity;
    const depth = startingDepth();
    const judge = (until: number, needed: string | null): void =>
      judgeRuns(this.#simulator, this.#runsOf(job, "folder", tally, depth, soloLimit), tally, until, needed, job.all);
    switch (job.kind) {
      case "sweep":
        traced(() => judge(deadline, "the sweep"));
        break;
      case "sample":
        judge(deadline, job.optional ? null : "the random runs");
        break;
      case "race":
        (job.budget !== null || job.race.quick ? traced : untraced)(() => judge(Infinity, null));
        if (soloLimit !== undefined && job.budget === null && depth.gaveUp === tooManyStates(soloLimit)) return null;
        addRace(tally, job, depth, suite.fixed !== undefined);
        break;
      case "probe": {
        const simulator = probeSimulator(suite, job.probe, this.#scratch);
        const runs = failEachCall(simulator, job.probe, suite.faults?.includes("power-cut") ?? true, tally.probes);
        traced(() => judgeRuns(simulator, runs, tally, deadline, "the probes", job.all));
        break;
      }
      case "model":
        tally.model = searchModel(suite);
        break;
      case "hunt": {
        // A variant meets just the runs of the default check, so a catch says what `holdfast-check` would have done.
        const broken = new Worker(withVariant(suite, job.variant), this.#scratch);
        const { quickest } = broken.#simulator;
        const jobs = [...plan([broken.#simulator.suite], { seed: job.seed })];
        const searches = jobs.map((one) => broken.runsOf(one, quickest));
        tally.catches = hunt(broken.#simulator, job.variant, searches, deadline);
      }
    }
    return tally;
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

  /** Runs that are meant for a real folder take place `where`. */
  *#runsOf(job: Job, where: Where, tally: Tally, depth: Depth, stateLimit = STATE_LIMIT): Generator<Run> {
    const simulator = this.#simulator;
    const deadline = job.deadline ?? Infinity;
    if (job.kind === "sweep") {
      yield* sweep(simulator, job.start, where, tally.sweep, { whole: job.whole, notCovered: tally.notCovered });
    } else if (job.kind === "sample") {
      const { suite } = simulator;
      if (startsOf(suite, job.whole).every((start) => commandsFrom(suite, start).length === 0)) return;
      const arbitrary = (this.#arbitraries[Number(job.whole)] ??= scenarios(simulator, job.whole));
      for (const [index, scenario] of sample(arbitrary, job.seed, job.batch, job.count).entries()) {
        yield simulator.run(scenario, index % RUNS_PER_REAL_ONE === 0 ? where : simulator.quickest);
      }
    } else if (job.kind === "race") {
      yield* job.budget === null
        ? search(simulator, job.race, depth, { deadline, stateLimit })
        : deepen(simulator, job.race, depth, { deadline, stateLimit: job.budget });
    }
  }
}

/** `needed` names the work if leaving it unfinished makes the verdict inconclusive. */
function judgeRuns(
  simulator: Simulator,
  runs: Iterable<Run>,
  tally: Tally,
  deadline: number,
  needed: string | null,
  all = false,
): void {
  const findings = all ? new Findings(simulator) : undefined;
  const sites = { ran: new Set<string>(), faulted: new Set<string>() };
  for (const run of runs) {
    count(tally, simulator.suite, run);
    noteSites(run, sites);
    if (run.doubt !== null && !tally.doubts.includes(run.doubt)) tally.doubts.push(run.doubt);
    if (run.breach && findings) findings.add(run);
    else if (run.breach) {
      const finding = { invariant: run.breach.invariant };
      const shrunk = untraced(() => shrinkRun(simulator, run, finding));
      tally.counterexample = confirm(simulator, shrunk, finding);
      const scenario = JSON.stringify(run.scenario);
      if (!tally.counterexample) {
        tally.doubts.push(`${finding.invariant} failed once but not again in a real folder: ${scenario}`);
      }
      break;
    }
    if (deadline === Infinity || Date.now() <= deadline) continue;
    if (needed) tally.doubts.push(`the time ran out during ${needed}`);
    break;
  }
  if (findings) findings.addTo(tally);
  tally.sites = { ran: [...sites.ran], faulted: [...sites.faulted] };
}

function count(tally: Tally, { witnesses = {} }: Suite, run: Run): void {
  const story = storyOf(run.events);
  tally.runs++;
  tally.steps += run.steps;
  if (run.where === "folder") tally.realFolderRuns++;
  for (const { kind } of story.faults) tally.faults[kind]++;
  for (const invariant in witnesses) {
    if (witnesses[invariant]?.reached(story)) tally.witnessed[invariant] = (tally.witnessed[invariant] ?? 0) + 1;
  }
}

function noteSites({ events }: Run, { ran, faulted }: Record<"ran" | "faulted", Set<string>>): void {
  for (const event of events) {
    const site = (event.type === "call" || event.type === "fault") && event.call && siteOf(event.call);
    if (site) (event.fault ? faulted : ran).add(site);
  }
}
