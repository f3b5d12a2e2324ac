/**
 * The default check of many mutants in one build. A first pass notes which jobs infect each mutant. No other job can
 * catch it, so only those are run with the mutant on.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { transformSync } from "esbuild";
import { plan } from "../../fuzz/campaign/jobs.js";
import { Stopped, withPool, type PoolWorker } from "../../fuzz/campaign/pool.js";
import { loadSuite } from "../suites.js";
import { builtPath, ROOT, withCopy } from "./copy.js";
import type { Fate, Mutant } from "./mutants.js";
import { withSwitches } from "./schemata.js";
import type { Attempt, Infections, Outcome, SuiteJob } from "./worker.js";

/** Several times the whole default check. */
const STALL_MS = 1_200_000;

export interface SwitchedOptions {
  readonly suites: readonly string[];
  readonly workers: number;
  /** Gives up on a mutant after so many seconds. */
  readonly time?: number | undefined;
}

function addSwitches(copy: string, mutants: readonly Mutant[]): void {
  const numbered = [...mutants.entries()];
  for (const path of new Set(mutants.map((mutant) => mutant.path))) {
    const own = numbered.filter(([, mutant]) => mutant.path === path);
    const code = withSwitches(readFileSync(join(ROOT, path), "utf8"), own);
    writeFileSync(builtPath(copy, path), transformSync(code, { loader: "ts", target: "es2023" }).code);
  }
}

async function jobsOf(name: string): Promise<SuiteJob[]> {
  return [...plan([await loadSuite(name)], {})].map((job) => ({ name, job }));
}

async function shared<T>(
  pool: readonly PoolWorker[],
  items: readonly T[],
  work: (worker: PoolWorker, item: T) => Promise<void>,
): Promise<void> {
  const waiting = items.values();
  await Promise.all(
    pool.map(async (worker) => {
      for (const item of waiting) await work(worker, item);
    }),
  );
}

async function fateOf(worker: PoolWorker, attempt: Attempt): Promise<Fate> {
  if (attempt.jobs.length === 0) return { by: "nothing", how: "no run infects it" };
  const timer = setTimeout(() => void worker.stop(), attempt.budgetMs ? attempt.budgetMs + 10_000 : STALL_MS);
  try {
    const outcome = await worker.ask<Outcome>(attempt);
    if ("caught" in outcome) return { by: "check", how: outcome.caught };
    return { by: "nothing", how: outcome.finished ? "every run passes" : "its time ran out" };
  } catch (error) {
    await worker.stop();
    return { by: "stalled", how: error instanceof Stopped ? "no answer" : (error as Error).message };
  } finally {
    clearTimeout(timer);
  }
}

export function checkSwitched(
  mutants: readonly Mutant[],
  { suites, workers, time }: SwitchedOptions,
  onFate: (mutant: Mutant, fate: Fate) => void,
): Promise<void> {
  return withCopy(async (copy) => {
    addSwitches(copy, mutants);
    const jobs = (await Promise.all(suites.map(jobsOf))).flat();
    const entry = pathToFileURL(join(copy, "dist/properties/mutate/worker.js"));
    await withPool({ entry, kind: "process", size: workers, data: null }, async (pool) => {
      const infecting = mutants.map(() => [] as { job: SuiteJob; afterMs: number }[]);
      await shared(pool, jobs, async (worker, job) => {
        for (const [index, afterMs] of await worker.ask<Infections>(job)) {
          infecting[index]?.push({ job, afterMs });
        }
      });
      await shared(pool, [...mutants.entries()], async (worker, [index, mutant]) => {
        const soonestFirst = (infecting[index] ?? [])
          .sort((one, other) => one.afterMs - other.afterMs)
          .map(({ job }) => job);
        const budgetMs = time === undefined ? null : time * 1000;
        onFate(mutant, await fateOf(worker, { mutant: index, jobs: soonestFirst, budgetMs }));
      });
    });
  });
}
