/** A check is a list of independent jobs, which can be shared among processes and machines. */
import type fc from "fast-check";
import { confirm, shrinkRun } from "../report/counterexample.js";
import { storyOf } from "../engine/events.js";
import { hunt } from "../search/hunt.js";
import { searchModel } from "../search/model-search.js";
import { Simulator, type Run } from "../engine/run.js";
import { sample, scenarios } from "../search/random.js";
import type { Scenario } from "../suite/scenario.js";
import { search } from "../search/exhaustive.js";
import type { Race, Suite } from "../suite/suite.js";
import { sweep } from "../search/sweep.js";
import { emptyTally, type Tally } from "./tally.js";

const BATCH_SIZE = 200;
const DEFAULT_RUNS = 1000;

export interface CheckOptions {
  /** Decides the random runs. The default is 1. */
  readonly seed?: number | undefined;
  /** How many random runs to make, besides the sweep. The default is the suite's own number. */
  readonly runs?: number | undefined;
  /** A budget in seconds. Without `runs`, random runs go on until it is spent. */
  readonly time?: number | undefined;
  /** Also search the suite's races, and its model alone. */
  readonly exhaustive?: boolean | undefined;
  /** Check the broken variants instead of the implementation. */
  readonly mutants?: boolean | undefined;
  /** With `mutants`, check only the variant of this name. */
  readonly variant?: string | undefined;
  /** Do only part `index` of `count`, counted from 1. */
  readonly shard?: { readonly index: number; readonly count: number } | undefined;
}

export type Job = { readonly suite: number; readonly seed: number; readonly deadline: number | null } &
  /** A `whole` sweep disregards the suite's choice of rivals and recoveries. */
  (
    | { readonly kind: "sweep"; readonly start: string; readonly whole: boolean }
    /** An `optional` batch only fills the time that is left. */
    | { readonly kind: "sample"; readonly batch: number; readonly count: number; readonly optional: boolean }
    | { readonly kind: "race"; readonly race: Race }
    | { readonly kind: "model" }
    | { readonly kind: "hunt"; readonly variant: string }
  );

const variantsOf = (suite: Suite, { variant }: CheckOptions): string[] =>
  variant === undefined
    ? Object.entries(suite.variants ?? {}).flatMap(([name, { realPowerCutOnly }]) => (realPowerCutOnly ? [] : [name]))
    : [variant];

function* allJobs(suites: readonly Suite[], options: CheckOptions): Generator<Job> {
  const { seed = 1, runs, time, exhaustive, mutants } = options;
  const deadline = time === undefined ? null : Date.now() + time * 1000;
  const each = suites.map((suite, index) => ({ suite, common: { suite: index, seed, deadline } }));
  // The long jobs go first, so that the short ones can even out the workers at the end.
  for (const { suite, common } of each) {
    if (mutants) for (const variant of variantsOf(suite, options)) yield { ...common, kind: "hunt", variant };
    if (!mutants) for (const race of suite.fixed ?? []) yield { ...common, kind: "race", race };
    if (mutants || !exhaustive || suite.fixed) continue;
    for (const race of suite.realFolderOnly ? [] : (suite.races ?? [])) yield { ...common, kind: "race", race };
    yield { ...common, kind: "model" };
  }
  if (mutants) return;
  const open = each.filter(({ suite }) => !suite.fixed);
  for (const { suite, common } of open) {
    const whole = exhaustive === true && !suite.realFolderOnly;
    for (const start of Object.keys(suite.starts)) yield { ...common, kind: "sweep", start, whole };
  }
  const optional = runs === undefined && deadline !== null;
  for (let batch = 0, more = true; more; batch++) {
    more = false;
    for (const { suite, common } of open) {
      const wanted = optional ? (Date.now() < deadline ? Infinity : 0) : (runs ?? suite.runs ?? DEFAULT_RUNS);
      const count = Math.min(BATCH_SIZE, wanted - batch * BATCH_SIZE);
      more ||= count > 0;
      if (count > 0) yield { ...common, kind: "sample", batch, count, optional };
    }
  }
}

/** The jobs of this shard. Shards with the same options never share a job, and between them have all. */
export function* plan(suites: readonly Suite[], options: CheckOptions): Generator<Job> {
  const { index = 1, count = 1 } = options.shard ?? {};
  let place = 0;
  for (const job of allJobs(suites, options)) {
    // By batch, since a plain rotation could hand all of one suite's batches to one shard.
    if ((job.kind === "sample" ? job.batch + job.suite : place++) % count === index - 1) yield job;
  }
}

function count(tally: Tally, suite: Suite, run: Run): void {
  const story = storyOf(run.events);
  tally.runs++;
  if (run.where === "folder") tally.realFolderRuns++;
  for (const { kind } of story.faults) tally.faults[kind]++;
  for (const [invariant, witness] of Object.entries(suite.witnesses ?? {})) {
    if (witness.reached(story)) tally.witnessed[invariant] = (tally.witnessed[invariant] ?? 0) + 1;
  }
}

/** Does the jobs of one suite, in one process. */
export class Worker {
  readonly #simulator: Simulator;
  readonly #scratch: string;
  #arbitrary: fc.Arbitrary<Scenario> | undefined;

  constructor(suite: Suite, scratch: string) {
    this.#simulator = new Simulator(suite, scratch);
    this.#scratch = scratch;
  }

  do(job: Job): Tally {
    const simulator = this.#simulator;
    const tally = emptyTally();
    const deadline = job.deadline ?? Infinity;
    switch (job.kind) {
      case "sweep":
        this.#judge(sweep(simulator, job.start, "folder", tally.sweep, job.whole), tally, deadline, "the sweep");
        break;
      case "sample":
        this.#judge(this.#sample(job), tally, deadline, job.optional ? null : "the random runs");
        break;
      case "race": {
        const progress = { states: 0, steps: 0, gaveUp: null as string | null };
        this.#judge(search(simulator, job.race, progress, { deadline }), tally, Infinity, null);
        tally.steps = progress.steps;
        tally.races.push({ ...job.race, states: progress.states, complete: !progress.gaveUp && !tally.counterexample });
        if (progress.gaveUp) tally.doubts.push(`an exhaustive search stopped early: ${progress.gaveUp}`);
        break;
      }
      case "model":
        tally.model = searchModel(simulator.suite);
        break;
      case "hunt":
        tally.catches = hunt(simulator.suite, job.variant, this.#scratch, job.seed, deadline);
    }
    return tally;
  }

  *#sample({ seed, batch, count }: Extract<Job, { kind: "sample" }>): Generator<Run> {
    this.#arbitrary ??= scenarios(this.#simulator);
    for (const scenario of sample(this.#arbitrary, seed, batch, count)) yield this.#simulator.run(scenario, "folder");
  }

  /** `needed` names the work if leaving it unfinished makes the verdict inconclusive. */
  #judge(runs: Iterable<Run>, tally: Tally, deadline: number, needed: string | null): void {
    for (const run of runs) {
      count(tally, this.#simulator.suite, run);
      tally.steps += run.steps;
      if (run.doubt !== null && !tally.doubts.includes(run.doubt)) tally.doubts.push(run.doubt);
      if (run.breach) {
        const finding = { invariant: run.breach.invariant };
        tally.counterexample = confirm(this.#simulator, shrinkRun(this.#simulator, run, finding), finding);
        if (tally.counterexample) return;
        tally.doubts.push(
          `${finding.invariant} failed once but not again in a real folder: ${JSON.stringify(run.scenario)}`,
        );
        return;
      }
      if (Date.now() <= deadline) continue;
      if (needed) tally.doubts.push(`the time ran out during ${needed}`);
      return;
    }
  }
}
