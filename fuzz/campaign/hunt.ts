/** Looks for the faults of a broken variant in the runs that a correct implementation gets, with no hint. */
import type { Run, Simulator } from "../engine/run.js";
import { confirm, shows, shrinkRun } from "../report/counterexample.js";
import type { Catch } from "../report/tally.js";
import { isSmaller } from "../search/shrink.js";
import { variantOf, type Symptom } from "../suite/suite.js";

/** Shrinking ends in a local minimum, so the smallest of several hits is kept. */
const HITS_WANTED = 3;
/** How many more runs to spend on further hits, once every finding has one. */
const PATIENCE = { memory: 200, folder: 0 };

/** One run from each source in turn, so that a fault which only one of them can show is not found last. */
function* inTurn(sources: readonly Iterator<Run>[]): Generator<Run> {
  const live = new Set(sources);
  while (live.size > 0) {
    for (const source of live) {
      const next = source.next();
      if (next.done) live.delete(source);
      else yield next.value;
    }
  }
}

/** `simulator` has the variant as its implementation. `searches` are those of the default check. */
export function hunt(
  simulator: Simulator,
  variant: string,
  searches: readonly Iterator<Run>[],
  deadline: number,
): Catch[] {
  const { breaks, flaw } = variantOf(simulator.subject, variant);
  const findings: [string | null, Symptom<unknown, unknown>][] =
    typeof breaks === "string" ? [[null, { invariant: breaks }]] : Object.entries(breaks);
  const sought = findings.map(([name, finding]) => ({ name, finding, hits: 0, runs: 0, best: null as Run | null }));
  const violated = new Set<string>();
  let runs = 0;
  let patience = PATIENCE[simulator.quickest];
  for (const run of inTurn(searches)) {
    runs++;
    if (run.breach) violated.add(run.breach.invariant);
    for (const one of sought) {
      if (one.best === null) one.runs = runs;
      if (one.hits === HITS_WANTED || !shows(run, one.finding)) continue;
      const shrunk = shrinkRun(simulator, run, one.finding);
      one.hits++;
      if (one.best === null || isSmaller(shrunk, one.best)) one.best = shrunk;
    }
    if (sought.every(({ hits }) => hits === HITS_WANTED) || Date.now() > deadline) break;
    if (sought.every(({ best }) => best) && patience-- <= 0) break;
  }
  return sought.map(({ name, finding, runs, best }) => ({
    variant,
    finding: name,
    flaw,
    invariant: finding.invariant,
    runs,
    others: [...violated].filter((id) => id !== finding.invariant),
    counterexample: best && confirm(simulator, best, finding),
  }));
}
