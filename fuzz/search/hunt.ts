/** Looks for the faults of a broken variant with the searches that a correct implementation gets, and no hint. */
import { confirm, shows, shrinkRun, type Counterexample } from "../report/counterexample.js";
import { Simulator, type Run } from "../engine/run.js";
import { sample, scenarios } from "./random.js";
import { search } from "./exhaustive.js";
import { isSmaller } from "./shrink.js";
import { variantOf, withVariant, type Finding, type Suite } from "../suite/suite.js";
import { sweep } from "./sweep.js";

/** Shrinking ends in a local minimum, so the smallest of several hits is kept. */
const HITS_WANTED = 3;
/** How many more runs to spend on further hits, once every finding has one. */
const PATIENCE = { memory: 200, folder: 0 };
const SAMPLE_BATCH = 500;
const SAMPLE_BATCHES = { memory: 20, folder: 1 };

export interface Catch {
  readonly variant: string;
  /** The finding's name, for a variant that has several. */
  readonly finding: string | null;
  readonly flaw: string;
  readonly invariant: string;
  /** How many runs it took to find. */
  readonly runs: number;
  /** The other invariants that it was seen to violate on the way. */
  readonly others: readonly string[];
  /** Null if the variant escaped. */
  readonly counterexample: Counterexample | null;
}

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

function* randomRuns(simulator: Simulator, seed: number): Generator<Run> {
  const arbitrary = scenarios(simulator);
  for (let batch = 0; batch < SAMPLE_BATCHES[simulator.quickest]; batch++) {
    for (const scenario of sample(arbitrary, seed, batch, SAMPLE_BATCH))
      yield simulator.run(scenario, simulator.quickest);
  }
}

/** The cheapest searches first. */
function* everyRun(simulator: Simulator, seed: number, deadline: number): Generator<Run> {
  const { starts, races = [] } = simulator.suite;
  yield* inTurn(
    Object.keys(starts).map((start) => sweep(simulator, start, simulator.quickest, { steps: 0, killed: 0 })),
  );
  const searches = races.map((race) => search(simulator, race, { states: 0, steps: 0, gaveUp: null }, { deadline }));
  yield* inTurn([randomRuns(simulator, seed), ...(simulator.quickest === "memory" ? searches : [])]);
}

export function hunt(suite: Suite, variant: string, scratch: string, seed: number, deadline = Infinity): Catch[] {
  const { breaks, flaw } = variantOf(suite, variant);
  const simulator = new Simulator(withVariant(suite, variant), scratch);
  const findings: [string | null, Finding<unknown, unknown>][] =
    typeof breaks === "string" ? [[null, { invariant: breaks }]] : Object.entries(breaks);
  const quarry = findings.map(([name, finding]) => ({ name, finding, hits: 0, runs: 0, best: null as Run | null }));
  const violated = new Set<string>();
  let runs = 0;
  let patience = PATIENCE[simulator.quickest];
  for (const run of everyRun(simulator, seed, deadline)) {
    runs++;
    if (run.breach) violated.add(run.breach.invariant);
    for (const one of quarry) {
      if (one.best === null) one.runs = runs;
      if (one.hits === HITS_WANTED || !shows(run, one.finding)) continue;
      const shrunk = shrinkRun(simulator, run, one.finding);
      one.hits++;
      if (one.best === null || isSmaller(shrunk, one.best)) one.best = shrunk;
    }
    if (quarry.every(({ hits }) => hits === HITS_WANTED) || Date.now() > deadline) break;
    if (quarry.every(({ best }) => best) && patience-- <= 0) break;
  }
  return quarry.map(({ name, finding, runs, best }) => ({
    variant,
    finding: name,
    flaw,
    invariant: finding.invariant,
    runs,
    others: [...violated].filter((id) => id !== finding.invariant),
    counterexample: best && confirm(simulator, best, finding),
  }));
}
