/** What jobs have found, and the verdict that follows from it. */
import type { Subject } from "../engine/subject.js";
import type { ModelReport } from "../search/model-search.js";
import type { ProbeCount } from "../search/probe.js";
import { isSmaller } from "../search/shrink.js";
import type { Coverage } from "../search/sweep.js";
import type { CheckOptions } from "../suite/options.js";
import { COUNT_FIELDS, noFaults, type FaultCounts, type FaultKind } from "../suite/scenario.js";
import type { Race, Suite } from "../suite/suite.js";
import { sentenceOf, type Counterexample } from "./counterexample.js";
import { distinct } from "./findings.js";
import { gapsOf } from "./gaps.js";
import { siteReport, type SiteReport, type SitesSeen } from "./sites.js";
import type { Table, Verdict } from "./table.js";
import { couldViolate, gapsOfUntested, untestedConditions, wasInjected } from "./untested.js";

/** In a race that is not `complete`, `preemptions` is the bound within which it is. */
export interface RaceReport extends Race {
  readonly kinds: readonly FaultKind[];
  readonly states: number;
  readonly complete: boolean;
}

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

export interface Tally {
  runs: number;
  realFolderRuns: number;
  steps: number;
  faults: FaultCounts;
  /** By invariant: how many runs reached its witness. */
  witnessed: Record<string, number>;
  /** Unless it is `complete`, `steps` are only those of the operations that it came to. */
  sweep: Coverage & { complete: boolean };
  /** From how many listed starts histories have led to how many others, and how many more were left out. */
  reached: { listed: number; starts: number; unvisited: number };
  probes: ProbeCount;
  sites: SitesSeen;
  races: RaceReport[];
  model: ModelReport | null;
  catches: Catch[];
  counterexample: Counterexample | null;
  /** With the option `all`: one for each distinct culprit, of which `counterexample` is the first. */
  counterexamples: Counterexample[];
  /** Why a pass cannot be claimed. */
  doubts: string[];
  /** What a pass leaves out, to be printed beside the verdict. */
  notCovered: string[];
  /** Of a module or of exec. */
  table?: Table;
  /** Where the advice on `accept` should put it, if not in a test. Null in a replay, which gives none. */
  acceptBy?: "file" | "flag" | null;
  /** Which scenarios a pass has tried, in words. */
  scope?: string;
}

export interface InvariantReport {
  readonly id: string;
  readonly sentence: string;
  /** The situation that tests it, and how many runs reached that. */
  readonly witness: string | null;
  readonly reached: number;
}

export interface SuiteReport extends Readonly<Omit<Tally, "witnessed" | "sites" | "table">>, Table {
  readonly name: string;
  readonly verdict: Verdict;
  /** The invariant that was violated, if any. */
  readonly violated: string | null;
  /** Each that has a witness, with its count, and each other that the runs could have violated. */
  readonly invariants: readonly InvariantReport[];
  /** The system-call sites of the implementation. Null where they are not known. */
  readonly sites: SiteReport | null;
}

export interface Report {
  readonly verdict: Verdict;
  readonly seed: number;
  /** The command line that made it. */
  readonly command?: string;
  readonly suites: readonly SuiteReport[];
}

export function emptyTally(): Tally {
  return {
    runs: 0,
    realFolderRuns: 0,
    steps: 0,
    faults: noFaults(),
    witnessed: {},
    sweep: { steps: 0, killed: 0, complete: true },
    reached: { listed: 0, starts: 0, unvisited: 0 },
    probes: { ran: 0, failedCalls: 0 },
    sites: { ran: [], faulted: [] },
    races: [],
    model: null,
    catches: [],
    counterexample: null,
    counterexamples: [],
    doubts: [],
    notCovered: [],
  };
}

const union = (one: string[], other: string[]): string[] => [...new Set([...one, ...other])];

export function addTally(total: Tally, part: Tally): void {
  total.runs += part.runs;
  total.realFolderRuns += part.realFolderRuns;
  total.steps += part.steps;
  for (const field of Object.values(COUNT_FIELDS)) total.faults[field] += part.faults[field];
  for (const [id, runs] of Object.entries(part.witnessed)) total.witnessed[id] = (total.witnessed[id] ?? 0) + runs;
  total.sweep.steps += part.sweep.steps;
  total.sweep.killed += part.sweep.killed;
  total.sweep.complete &&= part.sweep.complete;
  for (const field of ["listed", "starts", "unvisited"] as const) total.reached[field] += part.reached[field];
  total.probes.ran += part.probes.ran;
  total.probes.failedCalls += part.probes.failedCalls;
  total.sites = {
    ran: union(total.sites.ran, part.sites.ran),
    faulted: union(total.sites.faulted, part.sites.faulted),
  };
  total.races.push(...part.races);
  total.model ??= part.model;
  total.catches.push(...part.catches);
  total.counterexamples = distinct([...total.counterexamples, ...part.counterexamples]);
  if (total.counterexamples[0]) total.counterexample = total.counterexamples[0];
  else if (part.counterexample && (!total.counterexample || isSmaller(part.counterexample, total.counterexample))) {
    total.counterexample = part.counterexample;
  }
  total.doubts = union(total.doubts, part.doubts);
  total.notCovered = union(total.notCovered, part.notCovered);
}

const NO_TABLE: Table = { conditions: {}, untested: [], findings: [], accept: [], gone: [], toAccept: [] };

function withoutUntested(table: Table, faults: FaultCounts): Table {
  const untested = untestedConditions(table, faults);
  const tested = Object.entries(table.conditions).filter(([name]) => !untested.some((one) => one === name));
  return { ...table, conditions: Object.fromEntries(tested), untested };
}

/** A race is said to have only the kinds of fault that were injected. */
function asSearched(race: RaceReport, faults: FaultCounts): RaceReport {
  const kinds = race.kinds.filter((kind) => wasInjected(faults, kind));
  return { ...race, kinds, faults: kinds.length > 0 ? race.faults : 0 };
}

export function suiteReport(
  suite: Pick<Suite, "spec" | "witnesses" | "variants" | "sources" | "durability"> & Partial<Pick<Suite, "progress">>,
  { witnessed, sites: seen, table: searched = NO_TABLE, ...tally }: Tally,
  options: CheckOptions,
): SuiteReport {
  const table = withoutUntested(searched, tally.faults);
  const violated = tally.counterexample?.invariant ?? tally.model?.breach?.invariant ?? null;
  const examples = [...tally.counterexamples, ...table.findings.map(({ counterexample }) => counterexample)];
  const isListed = (id: string): boolean =>
    suite.witnesses?.[id] !== undefined ||
    [violated, ...examples.map(({ invariant }) => invariant)].includes(id) ||
    couldViolate(id, suite, { ...tally, ...table });
  const ids = Object.keys(suite.spec.invariants);
  const invariants = ids.filter(isListed).map((id) => ({
    id,
    sentence: sentenceOf(suite, id),
    witness: suite.witnesses?.[id]?.situation ?? null,
    reached: witnessed[id] ?? 0,
  }));
  const doubts = [...tally.doubts];
  const isShard = (options.shard?.count ?? 1) > 1;
  // One shard cannot know what the others reached.
  const isWhole = !options.mutants && violated === null && !isShard;
  const sites = isWhole ? siteReport(seen, suite.sources) : null;
  if (isWhole) {
    for (const { id, witness, reached } of invariants) {
      if (witness !== null && reached === 0) doubts.push(`no run reached the witness of ${id}: ${witness}`);
    }
  }
  if (options.mutants && Object.keys(suite.variants ?? {}).length === 0) doubts.push("it has no broken variants");
  const failed = violated !== null || tally.catches.some(({ counterexample }) => counterexample === null);
  const verdict = failed ? "violation" : doubts.length > 0 ? "inconclusive" : "pass";
  // Workers finish in any order.
  const variants = Object.keys(suite.variants ?? {});
  const catches = tally.catches.toSorted(
    (one, other) => variants.indexOf(one.variant) - variants.indexOf(other.variant),
  );
  const races = tally.races
    .map((race) => asSearched(race, tally.faults))
    .sort((one, other) => other.states - one.states);
  const stoppedEarly = tally.counterexample !== null && !options.all;
  const sweep = { ...tally.sweep, complete: tally.sweep.complete && !stoppedEarly && !isShard };
  // Exec has no suite, and a replay makes no search: each says for itself what it leaves out.
  const gaps = "starts" in suite ? gapsOf(suite as Subject, tally, options) : [];
  const unreached = invariants.filter(({ witness, reached }) => witness !== null && reached === 0).map(({ id }) => id);
  const untried =
    violated !== null || options.mutants ? [] : ids.filter((id) => !isListed(id) || unreached.includes(id));
  const notCovered = union(gaps, [
    ...gapsOfUntested(table.untested, isShard),
    ...(untried.length > 0 ? [`invariants that were not put to the test: ${untried.join(", ")}`] : []),
    ...tally.notCovered,
  ]);
  const { name } = suite.spec;
  return { name, verdict, violated, ...tally, ...table, sweep, catches, races, doubts, notCovered, invariants, sites };
}

export const wasTested = ({ witness, reached }: InvariantReport): boolean => witness === null || reached > 0;

export function counterexamplesOf({ counterexample, counterexamples }: SuiteReport): readonly Counterexample[] {
  return counterexamples.length > 0 ? counterexamples : counterexample ? [counterexample] : [];
}

/** The counterexamples that fail the check: those of {@link counterexamplesOf}, and that of each other finding. */
export function failingOf(suite: SuiteReport): readonly Counterexample[] {
  const found = suite.findings.flatMap(({ accepted, counterexample }) => (accepted ? [] : [counterexample]));
  return [...new Set([...counterexamplesOf(suite), ...found])];
}

export function worstOf(verdicts: readonly Verdict[]): Verdict {
  return (["violation", "inconclusive"] as const).find((verdict) => verdicts.includes(verdict)) ?? "pass";
}
