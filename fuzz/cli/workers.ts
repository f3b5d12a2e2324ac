/** Shares the jobs of a check among the pool's processes. */
import { createRequire } from "node:module";
import { delimiter } from "node:path";
import type { Job } from "../campaign/jobs.js";
import { Stopped, withPool, type PoolOptions, type PoolWorker } from "../campaign/pool.js";
import { spread } from "../campaign/spread.js";
import type { Slice, SliceResult } from "../campaign/worker.js";
import type { Counterexample } from "../report/counterexample.js";
import type { Trace } from "../report/replay.js";
import { addTally, emptyTally, type Tally } from "../report/tally.js";
import { STATE_LIMIT } from "../search/exhaustive.js";
import { sharedTable } from "../search/key-set.js";
import type { Catalog } from "./catalog.js";
import type { Copy } from "./copy-hooks.js";
import type { WorkerData, WorkerRequest } from "./worker.js";

/** A race with more states than this is begun again on all cores. Below it, starting the threads would not pay. */
const SOLO_STATES = 50_000;

export interface Campaign {
  readonly catalog: Catalog;
  /** The suites, as `locateSuite` gave them. */
  readonly located: readonly string[];
  readonly jobs: Iterator<Job>;
  readonly workers: number;
  readonly copy?: Copy | undefined;
  readonly onProgress: (tallies: readonly Tally[]) => void;
}

function poolFor(data: WorkerData, size: number): PoolOptions {
  // Where a copy's `require` finds no package of its own, it gets ours.
  const ours = createRequire(import.meta.url).resolve.paths("koffi");
  const env = data.copy && { ...process.env, NODE_PATH: ours?.join(delimiter) };
  const entry = new URL(import.meta.url.replace(/workers(\.\w+)$/, "worker$1"));
  return { entry, kind: "process", size, data, env };
}

type RaceJob = Extract<Job, { kind: "race" }>;

function spreadRace(
  catalog: Catalog,
  located: string,
  job: RaceJob,
  size: number,
  isMoot: () => boolean,
): Promise<Tally> {
  const options = poolFor({ catalog, copy: undefined, table: sharedTable(STATE_LIMIT) }, size);
  return withPool({ ...options, kind: "thread" }, (pool) => {
    const threads = pool.map((thread) => (slice: Slice) => thread.ask<SliceResult>({ located, slice }));
    return spread(job, threads, isMoot);
  });
}

/** With `all`, the counterexamples are a list, and the search goes on. */
const isViolated = (tally: Tally): boolean => tally.counterexample !== null && tally.counterexamples.length === 0;

/** Returns a tally per suite. */
export async function runJobs({ catalog, located, jobs, workers, copy, onProgress }: Campaign): Promise<Tally[]> {
  const tallies = located.map(emptyTally);
  /** The suite whose race each worker searches. A race can take minutes, and is dropped once its suite has failed. */
  const racing = new Map<PoolWorker, number>();
  // A thread cannot be given the search path that a copy needs.
  const soloLimit = workers > 1 && !copy ? SOLO_STATES : undefined;
  let spreading: Promise<unknown> = Promise.resolve();
  /** One race at a time, since each uses every core. */
  const inThreads = (job: RaceJob): Promise<Tally> => {
    const isMoot = (): boolean => isViolated(tallies[job.suite] as Tally);
    const done = spreading.then(() => spreadRace(catalog, located[job.suite] as string, job, workers, isMoot));
    spreading = done;
    return done;
  };
  const work = async (worker: PoolWorker): Promise<void> => {
    for (let next = jobs.next(); !next.done && !tallies.every(isViolated); next = jobs.next()) {
      const job = next.value;
      const tally = tallies[job.suite] as Tally;
      if (isViolated(tally)) continue;
      if (job.kind === "race") racing.set(worker, job.suite);
      const request: WorkerRequest = {
        located: located[job.suite] as string,
        job,
        soloLimit: job.all ? undefined : soloLimit,
      };
      const solo = await worker.ask<Tally | null>(request).catch((error: unknown) => {
        if (error instanceof Stopped && isViolated(tally)) return emptyTally();
        throw error;
      });
      racing.delete(worker);
      addTally(tally, solo ?? (await inThreads(job as RaceJob)));
      for (const [other, suite] of racing) if (suite === job.suite && isViolated(tally)) await other.stop();
      onProgress(tallies);
    }
  };
  await withPool(poolFor({ catalog, copy }, workers), (pool) => Promise.all(pool.map(work)));
  return tallies;
}

/** Only a worker can load a copy, since this process has loaded the shipped code already. */
export function replayOnCopy(catalog: Catalog, located: string, trace: Trace, copy: Copy): Promise<Counterexample> {
  const request: WorkerRequest = { located, trace };
  return withPool(poolFor({ catalog, copy }, 1), ([worker]) => (worker as PoolWorker).ask(request));
}
