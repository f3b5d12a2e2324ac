/** `holdfast-check [suite ...]`. */
import { availableParallelism } from "node:os";
import { plan } from "../campaign/jobs.js";
import { suiteReport, type Tally } from "../report/tally.js";
import type { CheckOptions } from "../suite/options.js";
import type { Suite } from "../suite/suite.js";
import { loadSuite, locateSuite, type Catalog } from "./catalog.js";
import { openCopy, suitesOf } from "./copy.js";
import { finish, implFlags, saveTraces, type OutputFlags } from "./output.js";
import { ProgressLine } from "./progress.js";
import { runJobs } from "./workers.js";

export interface CheckFlags extends CheckOptions, OutputFlags {
  readonly seed: number;
  readonly workers?: number;
  readonly replay?: string;
}

export async function checkSuites(catalog: Catalog, names: readonly string[], flags: CheckFlags): Promise<void> {
  const named = [...new Set(names.map((name) => locateSuite(catalog, name)))];
  const copy = flags.impl === undefined ? undefined : openCopy(flags.impl, named);
  const located = named.length > 0 ? named : copy ? suitesOf(catalog, copy) : Object.keys(catalog.suites);
  const suites: Suite[] = [];
  for (const one of located) suites.push(await loadSuite(catalog, one));
  const progress = new ProgressLine();
  const tallies = await runJobs({
    catalog,
    located,
    jobs: plan(suites, flags),
    workers: flags.workers ?? availableParallelism(),
    copy,
    onProgress: (so) => progress.update(so),
  }).finally(() => progress.end());

  // Protocols share code, so a site has run if any suite ran it.
  const sites = { ran: tallies.flatMap((one) => one.sites.ran), faulted: tallies.flatMap((one) => one.sites.faulted) };
  const impl = copy ? `${copy.url}impl/` : catalog.impl;
  const reports = suites.map((suite, index) => {
    const name = located[index] as string;
    const shipped = impl !== undefined && Object.hasOwn(catalog.suites, name) && { sources: [`${impl}${name}/`] };
    return suiteReport({ ...shipped, ...suite }, { ...(tallies[index] as Tally), sites }, flags);
  });
  const shard = flags.shard ? `, shard ${flags.shard.index} of ${flags.shard.count}` : "";
  const subject = copy ? `the copy in ${flags.impl}, ` : "";
  const footer = `${subject}seed ${flags.seed}${shard}, ${progress.seconds.toFixed(1)} s`;
  finish(reports, { traces: saveTraces(reports, located, flags.traces, implFlags(flags)), footer }, flags);
}
