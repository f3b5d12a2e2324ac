/** Does the jobs of the default check in a build with switches: once as shipped, and then with a mutant on. */
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { Job } from "../../fuzz/campaign/jobs.js";
import { serve } from "../../fuzz/campaign/serve.js";
import type { Run } from "../../fuzz/engine/run.js";
import { Switches } from "./switches.js";

/** A job of the default check of a built-in suite. */
export interface SuiteJob {
  readonly name: string;
  readonly job: Job;
}

/** The mutants that a job infects, each with the milliseconds after which it first does. */
export type Infections = readonly (readonly [mutant: number, afterMs: number])[];

export interface Attempt {
  readonly mutant: number;
  readonly jobs: readonly SuiteJob[];
  readonly budgetMs: number | null;
}

/** `caught` names the suite and the invariant. */
export type Outcome = { readonly caught: string } | { readonly finished: boolean };

/** Jobs take turns of this length, since a mutant that one of them misses is often plain to the next. */
const TURN_MS = 40;

Error.stackTraceLimit = 3;
const switches = new Switches().install();

serve<null, SuiteJob | Attempt>(async ({ scratch }) => {
  // The shipped code may be loaded only once the switches are there.
  const { Worker } = await import("../../fuzz/campaign/worker.js");
  const { forgetExecutions } = await import("../../fuzz/module/in-process.js");
  const { BUILT_IN, loadSuite } = await import("../suites.js");
  const loaded = await Promise.all(BUILT_IN.map(loadSuite));
  const suiteOf = (name: string): (typeof loaded)[number] => loaded[BUILT_IN.indexOf(name)] as (typeof loaded)[number];
  const folder = mkdtempSync(join(scratch, "suite-"));
  const failureOf = ({ breach, doubt }: Run): string | null => breach?.invariant ?? doubt;

  function infectionsOf({ name, job }: SuiteJob): Infections {
    const [firsts, began] = [new Map<number, number>(), performance.now()];
    switches.onInfection = (mutant) => void (firsts.has(mutant) || firsts.set(mutant, performance.now() - began));
    for (const run of new Worker(suiteOf(name), folder).runsOf(job)) {
      if (failureOf(run)) throw new Error(`the default check of ${name} fails with no mutant: ${failureOf(run)}`);
    }
    return [...firsts];
  }

  function switchOff(): void {
    Object.assign(switches, { active: -1, onInfection: undefined });
    forgetExecutions();
  }

  /** As when a start cannot be set up, which ends the check with no pass. `count` runs must work without the mutant. */
  function brokeDown({ name, job }: SuiteJob, count: number, error: unknown): Outcome {
    switchOff();
    const runs = new Worker(suiteOf(name), folder).runsOf(job);
    for (let left = count; left > 0; left--) runs.next();
    return { caught: `${name}, ${(error as Error).message.split("\n")[0]}` };
  }

  /** One process serves many mutants. So a failure counts only if the same run passes once the mutant is off. */
  function confirmed({ name, job }: SuiteJob, run: Run): Outcome {
    switchOff();
    const control = failureOf(new Worker(suiteOf(name), folder).simulatorFor(job).run(run.scenario, run.where));
    if (control) throw new Error(`a run of ${name} fails after its mutant is switched off: ${control}`);
    return { caught: `${name}, ${failureOf(run)}` };
  }

  function attempt({ mutant, jobs, budgetMs }: Attempt): Outcome {
    const deadline = performance.now() + (budgetMs ?? Infinity);
    const live = new Set(
      jobs.map((one) => ({ ...one, count: 0, runs: new Worker(suiteOf(one.name), folder).runsOf(one.job) })),
    );
    switches.active = mutant;
    while (live.size > 0) {
      for (const search of live) {
        if (performance.now() > deadline) return { finished: false };
        for (const until = performance.now() + TURN_MS; live.has(search) && performance.now() < until;) {
          let next: IteratorResult<Run>;
          try {
            search.count++;
            next = search.runs.next();
          } catch (error) {
            return brokeDown(search, search.count, error);
          }
          if (next.done) live.delete(search);
          else if (failureOf(next.value)) return confirmed(search, next.value);
        }
      }
    }
    return { finished: true };
  }

  return (request) => {
    switchOff();
    return "mutant" in request ? attempt(request) : infectionsOf(request);
  };
});
