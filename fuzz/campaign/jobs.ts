/** A check is a list of independent jobs, which can be shared among processes and machines. */
import { isModelled, type Subject } from "../engine/subject.js";
import type { CheckOptions } from "../suite/options.js";
import { startNameOf } from "../suite/platforms.js";
import { DEFAULT_REACH, findStart, operationsFrom, startOf, startsOf, type Race, type Suite } from "../suite/suite.js";

const DEFAULT_RUNS = 1000;
/** Random runs come in about this many batches, so that every worker and every shard gets some. */
const BATCHES = 24;
const BATCH_LIMIT = 200;
const MORE_DRAWS = 5;
/** The states that the default check spends on a race that is not marked `quick`. */
const STATE_BUDGET = 5000;
/** An exhaustive search from one start has at most a part for every so many starts that it reaches. */
const REACH_PER_PART = 8;
/** Each part reaches the starts again, so searches are split only to give a shard about so many long jobs of a suite. */
const LONG_JOBS = 4;

/** With `whole`, a job disregards what the suite chose in order to keep the default check short. */
export type Work =
  | { readonly kind: "sweep"; readonly start: string; readonly whole: boolean }
  /** From a start that has operations. Each of the `parts` reaches the same starts, and has its share of the rest. */
  | {
      readonly kind: "reach";
      readonly start: string;
      readonly whole: boolean;
      readonly part: number;
      readonly parts: number;
    }
  /** An `optional` batch only fills the time that is left. With a `start`, all its runs are from there. */
  | {
      readonly kind: "sample";
      readonly batch: number;
      readonly count: number;
      readonly optional: boolean;
      readonly start?: string;
      readonly whole: boolean;
    }
  /** With a `budget` of states, the race is searched as deep as that allows. */
  | { readonly kind: "race"; readonly race: Race; readonly budget: number | null }
  | { readonly kind: "probe"; readonly probe: string }
  | { readonly kind: "model" }
  | { readonly kind: "hunt"; readonly variant: string };

export type Job = Work & {
  readonly suite: number;
  readonly seed: number;
  readonly deadline: number | null;
  readonly all?: boolean | undefined;
};

const variantsOf = (suite: Suite, { variant }: CheckOptions): string[] =>
  variant === undefined
    ? Object.entries(suite.variants ?? {}).flatMap(([name, { realPowerCutOnly }]) => (realPowerCutOnly ? [] : [name]))
    : [variant];

function racesOf(suite: Subject, exhaustive: boolean): Work[] {
  const job = (race: Race, budget: number | null): Work => ({ kind: "race", race, budget });
  const races = suite.realFolderOnly ? [] : (suite.races ?? []);
  if (exhaustive) return [...races.map((race) => job(race, null)), { kind: "model" }];
  return races
    .filter((race) => race.quick !== false && findStart(suite, startNameOf(race)))
    .map((race) => job(race, race.quick ? null : STATE_BUDGET));
}

function* startsWork(suite: Suite, { exhaustive = false, shard }: CheckOptions): Generator<Work> {
  const whole = exhaustive && !suite.realFolderOnly;
  const starts = startsOf(suite, exhaustive);
  const long = starts.filter((start) => reachOf(suite, start) >= REACH_PER_PART);
  const wanted = Math.floor((LONG_JOBS * (shard?.count ?? 1)) / long.length);
  for (const start of starts) {
    const parts = whole ? Math.max(1, Math.min(wanted, Math.ceil(reachOf(suite, start) / REACH_PER_PART))) : 1;
    if (!operationsFrom(suite, start)) yield { kind: "sweep", start, whole };
    else for (let part = 0; part < parts; part++) yield { kind: "reach", start, whole, part, parts };
  }
}

function reachOf(suite: Suite, start: string): number {
  const { alone, reach = DEFAULT_REACH } = startOf(suite, start);
  return alone || !operationsFrom(suite, start) ? 0 : reach;
}

/** The draws from each start that runs alone. */
function* aloneWork(suite: Suite, exhaustive: boolean): Generator<Work> {
  for (const start of startsOf(suite, exhaustive)) {
    const wanted = (startOf(suite, start).alone ?? 0) * (exhaustive ? MORE_DRAWS : 1);
    for (let batch = 0; batch * BATCH_LIMIT < wanted; batch++) {
      const count = Math.min(BATCH_LIMIT, wanted - batch * BATCH_LIMIT);
      yield { kind: "sample", start, batch, count, optional: false, whole: exhaustive };
    }
  }
}

function* allJobs(suites: readonly Subject[], options: CheckOptions): Generator<Job> {
  const { seed = 1, runs, time, exhaustive = false, mutants, all } = options;
  const deadline = time === undefined ? null : Date.now() + time * 1000;
  const each = suites.map((suite, index) => ({ suite, common: { suite: index, seed, deadline, all } }));
  const open = each.flatMap(({ suite, common }) => (isModelled(suite) ? { suite, common } : []));
  if (mutants) {
    for (const { suite, common } of open) {
      for (const variant of variantsOf(suite, options)) yield { ...common, kind: "hunt", variant };
    }
    return;
  }
  // The long jobs go first, so that the short ones can even out the workers at the end.
  const races = each.flatMap(({ suite, common }) => racesOf(suite, exhaustive).map((work) => ({ ...common, ...work })));
  if (exhaustive) yield* races;
  const sized = open.flatMap(({ suite, common }) =>
    [...startsWork(suite, options)].map((work) => ({
      job: { ...common, ...work },
      size: work.kind === "reach" ? reachOf(suite, work.start) : 0,
    })),
  );
  for (const { job } of sized.sort((one, other) => other.size - one.size)) yield job;
  for (const { suite, common } of open) {
    for (const work of runs === 0 ? [] : aloneWork(suite, exhaustive)) yield { ...common, ...work };
    for (const probe of Object.keys(suite.probes ?? {})) yield { ...common, kind: "probe", probe };
  }
  if (!exhaustive) yield* races;
  const optional = runs === undefined && deadline !== null;
  for (let batch = 0, more = true; more; batch++) {
    more = false;
    for (const { suite, common } of open) {
      const wanted = optional ? (Date.now() < deadline ? Infinity : 0) : (runs ?? suite.runs ?? DEFAULT_RUNS);
      const size = Math.min(BATCH_LIMIT, Math.ceil(wanted / BATCHES));
      const count = Math.min(size, wanted - batch * size);
      more ||= count > 0;
      if (count > 0) yield { ...common, kind: "sample", batch, count, optional, whole: exhaustive };
    }
  }
}

/** The jobs of this shard. Shards with the same options never share a job, and between them have all. */
export function* plan(suites: readonly Subject[], options: CheckOptions): Generator<Job> {
  const { index = 1, count = 1 } = options.shard ?? {};
  let place = 0;
  for (const job of allJobs(suites, options)) {
    // By batch, since a plain rotation could hand all of one suite's batches to one shard.
    if ((job.kind === "sample" ? job.batch + job.suite : place++) % count === index - 1) yield job;
  }
}
