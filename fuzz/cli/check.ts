/** `holdfast-check [suite ...]`. */
import { availableParallelism } from "node:os";
import { plan, type CheckOptions } from "../campaign/jobs.js";
import type { Suite } from "../suite/suite.js";
import { suiteReport, worstOf, type Tally } from "../campaign/tally.js";
import { BUILT_IN, loadSuite, locateSuite } from "../../properties/suites.js";
import { openCopy, suitesOf } from "./copy.js";
import { implFlags, output, saveTraces, type OutputFlags } from "./output.js";
import { runJobs } from "./pool.js";
import { Progress } from "./progress.js";

export interface CheckFlags extends CheckOptions, OutputFlags {
  readonly seed: number;
  readonly workers?: number;
  readonly replay?: string;
}

export async function checkSuites(names: readonly string[], flags: CheckFlags): Promise<void> {
  const named = [...new Set(names.map(locateSuite))];
  const copy = flags.impl === undefined ? undefined : openCopy(flags.impl, named);
  const located = named.length > 0 ? named : copy ? suitesOf(copy) : BUILT_IN;
  const suites: Suite[] = [];
  for (const one of located) suites.push(await loadSuite(one));
  const progress = new Progress();
  const tallies = await runJobs({
    located,
    jobs: plan(suites, flags),
    workers: flags.workers ?? availableParallelism(),
    copy,
    onProgress: (so) => progress.update(so),
  }).finally(() => progress.end());

  const reports = suites.map((suite, index) => suiteReport(suite, tallies[index] as Tally, flags));
  const report = { verdict: worstOf(reports.map(({ verdict }) => verdict)), seed: flags.seed, suites: reports };
  const shard = flags.shard ? `, shard ${flags.shard.index} of ${flags.shard.count}` : "";
  const subject = copy ? `the copy in ${flags.impl}, ` : "";
  const footer = `${subject}seed ${flags.seed}${shard}, ${progress.seconds.toFixed(1)} s`;
  output(report, saveTraces(report, located, flags.traces, implFlags(flags)), flags, footer);
}
