/** Checks a port from start to verdict: writes jobs, keeps the workers busy with them, and adds up what they find. */
import { availableParallelism } from "node:os";
import { extname } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { withPool, type PoolWorker } from "../campaign/pool.js";
import { Simulator } from "../engine/run.js";
import type { ExecTrace } from "../exec/trace-file.js";
import { tabulate } from "../report/table.js";
import { addTally, emptyTally, suiteReport, type SuiteReport, type Tally } from "../report/tally.js";
import { compareFindings, type Condition } from "../scenario/conditions.js";
import type { ExecOptions } from "../suite/options.js";
import { PortCoverage } from "./coverage.js";
import type { Dialect } from "./dialect.js";
import type { Examined, Failure } from "./examine.js";
import { COMMAND_LINE } from "./history.js";
import type { Port, PortJob } from "./job.js";
import { Planner } from "./plan.js";
import { invariantsOf } from "./subject.js";
import { LANES, PortTimetable, type Candidate, type Lane } from "./timetable.js";

const WORKER = new URL(`worker${extname(import.meta.url)}`, import.meta.url);
const DEFAULT_WORKER_LIMIT = 8;
/** This leaves time within five minutes to shrink a violation that comes last. */
export const DEFAULT_SECONDS = 240;
/** In processes: what one run costs beside those that it starts, and what a simulated one does. */
const EFFORT = { run: 0.15, simulated: 0.03 };
const ALL_LANES = Object.keys(LANES) as Lane[];
/** These come first, since a pass needs them. */
const NEEDED: readonly Lane[] = ["answers", "crashes", "races"];

export interface PortOptions extends Omit<ExecOptions, "shard"> {
  readonly seed?: number | undefined;
}

const withWorkers = <T>(port: Port, size: number, use: (workers: readonly PoolWorker[]) => Promise<T>): Promise<T> =>
  withPool({ entry: WORKER, kind: "thread", size, data: port }, use);

export const replayPort = (port: Port, job: PortJob, trace: ExecTrace): Promise<SuiteReport> =>
  withWorkers(port, 1, ([worker]) => (worker as PoolWorker).ask({ method: "replay", args: [job, trace] }));

export class PortCheck {
  /** It is kept up to date, for a display of progress. */
  readonly tally: Tally = { ...emptyTally(), acceptBy: null };
  /** One for each finding and invariant, worst first. */
  readonly failures: Failure[] = [];
  readonly #port: Port;
  readonly #dialect: Dialect;
  readonly #options: PortOptions;
  readonly #deadline: number;
  readonly #timetable = new PortTimetable();
  readonly #coverage: PortCoverage;
  readonly #planner: Planner;
  #planning: Iterator<void> | undefined;
  #planningEffort = 0;
  #draws = 0;
  /** To the jobs that are under way. */
  #runsGranted = 0;
  #processes = 0;
  #doubt: string | undefined;

  constructor(port: Port, dialect: Dialect, options: PortOptions) {
    this.#port = port;
    this.#dialect = dialect;
    this.#options = options;
    this.#deadline = performance.now() + (options.time ?? DEFAULT_SECONDS) * 1000;
    this.#coverage = new PortCoverage(port, dialect);
    this.#planner = new Planner(port, dialect, new Simulator(dialect.suite, ""), this.#timetable);
    this.#planning = this.#planner.plan();
  }

  async run(): Promise<SuiteReport> {
    const { workers: size = Math.min(availableParallelism(), DEFAULT_WORKER_LIMIT) } = this.#options;
    await withWorkers(this.#port, size, (workers) => {
      const working = workers.map((worker) => this.#work(worker, size));
      // Once one has ended the check, the jobs of the others are given up.
      const ended = working.map((one) => one.then(() => (this.#hasEnded ? undefined : Promise.all(working))));
      return Promise.race(ended);
    });
    return this.#report();
  }

  get #runsLeft(): number {
    return (this.#options.runs ?? Infinity) - this.tally.runs - this.#runsGranted;
  }

  get #hasEnded(): boolean {
    return this.#doubt !== undefined || (this.failures.length > 0 && !this.#options.all);
  }

  get #isOver(): boolean {
    return this.#hasEnded || this.#runsLeft <= 0 || performance.now() > this.#deadline;
  }

  async #work(worker: PoolWorker, workers: number): Promise<void> {
    for (let candidate = await this.#next(); candidate; candidate = await this.#next()) {
      const { lane, job } = candidate;
      const { usual, runs: limit } = LANES[lane];
      const runs = Math.min(limit, Math.ceil(this.#runsLeft / workers));
      // The job pays in advance, so that the other workers neither all choose its lane nor spend its runs.
      this.#timetable.spend(lane, usual);
      this.#runsGranted += runs;
      const allowance = { runs, ms: this.#deadline - performance.now() };
      const examined = await worker.ask<Examined>({ method: "examine", args: [job, allowance] });
      this.#timetable.spend(lane, examined.processes + examined.tally.runs * EFFORT.run - usual);
      this.#runsGranted -= runs;
      this.#add(candidate, examined);
    }
  }

  /** Until all jobs are written, that gets as much effort as running them does, and only the newest are run. */
  async #next(): Promise<Candidate | undefined> {
    const timetable = this.#timetable;
    while (this.#planning && !this.#isOver) {
      const isAhead = this.#planningEffort >= timetable.spent;
      const candidate = isAhead && (timetable.take(NEEDED, 0) ?? timetable.take(["answers"], 1));
      if (candidate) return candidate;
      if (this.#planning.next().done) this.#planning = undefined;
      this.#planningEffort += EFFORT.simulated;
      // The other workers' answers, and Ctrl-C, come in here.
      await breathe();
    }
    if (this.#isOver) return undefined;
    const isLast = (): boolean => ALL_LANES.every((lane) => timetable.waitingIn(lane) === 0);
    // A sequence may have no command for the program, or be one that has been run.
    for (let tries = 0; timetable.waitingIn("sequences") === 0 && tries < (isLast() ? 100 : 1); tries++)
      this.#planner.draw((this.#options.seed ?? 1) * 1_000_003 + this.#draws++);
    return timetable.take(NEEDED, 0) ?? timetable.take(ALL_LANES);
  }

  #add(candidate: Candidate, examined: Examined): void {
    const { tally, failures, doubt, processes } = examined;
    const { runs, realFolderRuns, steps, faults } = tally;
    addTally(this.tally, { ...emptyTally(), runs, realFolderRuns, steps, faults });
    this.#processes += processes;
    this.#doubt ??= doubt;
    if (doubt === undefined) this.#coverage.add(candidate, examined);
    const keyOf = ({ run }: Failure): string => `${run.finding} ${run.counterexample.invariant}`;
    this.failures.push(...failures.filter((one) => !this.failures.some((other) => keyOf(other) === keyOf(one))));
    this.failures.sort((one, other) => compareFindings(one.run.finding, other.run.finding));
  }

  #doubtsUnder(condition: Condition): string[] {
    const lacking = this.#coverage.lacking(condition);
    if (this.#doubt !== undefined) return [this.#doubt];
    if (this.failures.length > 0 && !this.#options.all)
      return ["the check ended at its first violation (--all goes on)"];
    const budget = this.#runsLeft > 0 ? "--time" : "--runs";
    return lacking.length > 0
      ? [`the budget ran out before ${lacking.join(", ")} could be tried: raise ${budget}`]
      : [];
  }

  #report(): SuiteReport {
    const { tally, failures } = this;
    const doubts = new Map(this.#coverage.conditions.map((one) => [one, this.#doubtsUnder(one)]));
    const found = new Map(failures.toReversed().map(({ run }) => [run.finding, run.counterexample]));
    Object.assign(tally, tabulate({ doubts, found }, []));
    if (this.#options.all) tally.counterexamples = failures.map(({ run }) => run.counterexample);
    tally.scope = this.#coverage.scope(this.#processes);
    tally.notCovered = this.#coverage.notCovered(this.#timetable, this.#planning === undefined);
    // Which of the others the scenarios have put to the test is not known.
    const { suite } = this.#dialect;
    const { progress, durability } = suite;
    const known = [COMMAND_LINE.id, progress, durability, ...failures.map(({ run }) => run.counterexample.invariant)];
    const invariants = Object.fromEntries(Object.entries(invariantsOf(suite)).filter(([id]) => known.includes(id)));
    const spec = { name: `${this.#port.protocol} port`, invariants };
    return suiteReport({ spec, progress, ...(durability !== undefined && { durability }) }, tally, {});
  }
}
