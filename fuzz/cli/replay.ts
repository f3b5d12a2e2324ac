/** `holdfast-check --replay FILE`, for the trace of a suite. */
import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { UsageError } from "../base/errors.js";
import { parseTrace, replay, type Trace } from "../report/replay.js";
import { emptyTally, suiteReport } from "../report/tally.js";
import { countFault, decisionsOf } from "../suite/scenario.js";
import { loadSuite, locateSuite, type Catalog } from "./catalog.js";
import type { CheckFlags } from "./check.js";
import { openCopy } from "./copy.js";
import { implFlags, suiteWords } from "./output.js";
import type { Replayed } from "./replay-all.js";
import { replayOnCopy } from "./workers.js";

/** Finds the trace's suite in this checkout, and not in the one that made the trace. */
function locateHere(catalog: Catalog, { suite }: Trace, path: string): string {
  if (Object.hasOwn(catalog.suites, suite)) return suite;
  // A stored trace may hold an absolute path, of which the end is still right.
  const parts = suite.split("/");
  const ends = isAbsolute(suite) ? parts.map((_, from) => parts.slice(from + 1).join("/")).filter(Boolean) : [];
  const found = [...ends, suite].find((one) => existsSync(one));
  if (found !== undefined) return locateSuite(catalog, found);
  const advice = `replay it from the folder in which the check ran, or name the file: holdfast-check SUITE --replay ${path}`;
  throw new UsageError(`the trace's suite ${suite} is not here: ${advice}`);
}

/** `names`, if there is one, stands in for the suite that the trace names. */
export async function replayTrace(
  catalog: Catalog,
  path: string,
  json: unknown,
  flags: CheckFlags,
  names: readonly string[],
): Promise<Replayed> {
  const trace = parseTrace(path, json);
  if (names.length > 1) throw new UsageError("--replay takes one suite");
  const located = names[0] === undefined ? locateHere(catalog, trace, path) : locateSuite(catalog, names[0]);
  const suite = await loadSuite(catalog, located);
  const counterexample =
    flags.impl === undefined
      ? replay(suite, trace)
      : await replayOnCopy(catalog, located, trace, openCopy(flags.impl, [located]));
  const tally = { ...emptyTally(), runs: 1, realFolderRuns: 1, steps: counterexample.steps, counterexample };
  for (const decision of decisionsOf(trace.scenario))
    if ("fault" in decision) countFault(tally.faults, decision.fault.kind);
  tally.notCovered.push("every run but this one");
  const { spec, witnesses = {} } = suite;
  return { report: suiteReport({ spec, witnesses }, tally, {}), words: [...implFlags(flags), ...suiteWords(located)] };
}
