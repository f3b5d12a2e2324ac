/** Runs the checker for the pages, and says where its evidence falls short of a specification. */
import { availableParallelism } from "node:os";
import { plan } from "../../fuzz/campaign/jobs.js";
import { ProgressLine } from "../../fuzz/cli/progress.js";
import { runJobs } from "../../fuzz/cli/workers.js";
import { suiteReport, type Catch, type SuiteReport, type Tally } from "../../fuzz/report/tally.js";
import type { CheckOptions } from "../../fuzz/suite/options.js";
import { flawIn, type Flaw } from "../../properties/culprits.js";
import { CATALOG } from "../../properties/suites.js";
import { PROTOCOLS, type LawResult, type Protocol } from "./protocols.js";

export interface LawCatch extends LawResult {
  readonly variant: string;
  readonly finding: null;
  readonly flaw: string;
  readonly invariant: string;
}

/** With what a comparison with the shipped code says of its run. */
export type FlawCatch = Catch & Partial<Flaw>;

export interface Evidence extends Protocol {
  readonly catches: readonly FlawCatch[];
  readonly lawCatches: readonly LawCatch[];
  /** What the shipped code was put through. The committed pages have none, since counts change with every edit. */
  readonly counts?: Counts;
}

export interface Counts {
  readonly report: SuiteReport | undefined;
  readonly laws: Readonly<Record<string, LawResult>>;
}

/** A report per protocol that has a suite, made on all cores. */
async function reports(protocols: readonly Protocol[], options: CheckOptions): Promise<Map<string, SuiteReport>> {
  const suites = protocols.flatMap(({ suite }) => suite ?? []);
  const progress = new ProgressLine();
  const tallies = await runJobs({
    catalog: CATALOG,
    located: suites.map(({ spec }) => spec.name),
    jobs: plan(suites, options),
    workers: availableParallelism(),
    onProgress: (so) => progress.update(so),
  }).finally(() => progress.end());
  return new Map(suites.map((suite, index) => [suite.spec.name, suiteReport(suite, tallies[index] as Tally, options)]));
}

async function lawCatchesOf({ laws }: Protocol): Promise<LawCatch[]> {
  const catches: LawCatch[] = [];
  for (const [variant, { flaw, breaks, implementation }] of Object.entries(laws?.variants ?? {})) {
    const result = (await laws?.laws[breaks]?.(implementation)) ?? { runs: 0, reached: 0, counterexample: null };
    catches.push({ variant, finding: null, flaw, invariant: breaks, ...result });
  }
  return catches;
}

export async function huntVariants(protocols: readonly Protocol[]): Promise<Evidence[]> {
  const hunts = await reports(protocols, { mutants: true });
  const evidence: Evidence[] = [];
  for (const protocol of protocols) {
    const { spec, suite } = protocol;
    const catches = (hunts.get(spec.name)?.catches ?? []).map((one) => ({
      ...one,
      ...(suite && one.counterexample && flawIn(suite, one.variant, one.counterexample)),
    }));
    evidence.push({ ...protocol, catches, lawCatches: await lawCatchesOf(protocol) });
  }
  return evidence;
}

export async function withCounts(evidence: readonly Evidence[]): Promise<Evidence[]> {
  const checks = await reports(evidence, { exhaustive: true });
  const counted: Evidence[] = [];
  for (const one of evidence) {
    const laws: Record<string, LawResult> = {};
    for (const [id, law] of Object.entries(one.laws?.laws ?? {})) laws[id] = await law(one.laws?.shipped);
    counted.push({ ...one, counts: { report: checks.get(one.spec.name), laws } });
  }
  return counted;
}

const isCaught = ({ counterexample }: Catch | LawResult): boolean => counterexample != null;

function invariantGaps({ spec, suite, laws, catches, lawCatches }: Evidence, id: string): string[] {
  const hasLaw = laws?.laws[id] !== undefined;
  const lacks = {
    "a check": !spec.invariants[id]?.check.trim() || !(hasLaw || suite?.spec.invariants[id]),
    "a witness": !hasLaw && suite?.witnesses?.[id] === undefined,
    "a caught variant": ![...catches, ...lawCatches].some((one) => one.invariant === id && isCaught(one)),
  };
  return Object.entries(lacks).flatMap(([what, lacking]) => (lacking ? [`${id} lacks ${what}`] : []));
}

function countGaps({ report, laws }: Counts): string[] {
  return [
    ...(report?.violated ? [`the shipped code violates ${report.violated}`] : []),
    ...(report?.doubts ?? []),
    ...Object.entries(laws).flatMap(([id, result]) => [
      ...(isCaught(result) ? [`the shipped code violates ${id}`] : []),
      ...(result.reached === 0 ? [`no input puts ${id} to the test`] : []),
    ]),
  ];
}

/** Each reason why the protocol's page would claim more than has been shown. */
export function gapsOf(evidence: Evidence): string[] {
  const { spec, catches, lawCatches, counts } = evidence;
  const variants = [...catches, ...lawCatches].flatMap((one) => {
    const name = [one.variant, one.finding].filter(Boolean).join(": ");
    if (!Object.hasOwn(spec.invariants, one.invariant))
      return [`${name} breaks ${one.invariant}, which is unspecified`];
    return isCaught(one) ? [] : [`${name} was not caught violating ${one.invariant}`];
  });
  const invariants = Object.keys(spec.invariants).flatMap((id) => invariantGaps(evidence, id));
  return [...invariants, ...variants, ...(counts ? countGaps(counts) : [])].map((gap) => `${spec.name}: ${gap}`);
}

/** Each culprit must be a step that its variant changed or wrongly allowed, and four in five of all protocols' variants must have one. */
export function culpritGaps(evidence: readonly Evidence[]): string[] {
  const caught = evidence.flatMap(({ spec, catches }) => catches.filter(isCaught).map((one) => ({ ...one, spec })));
  const misplaced = caught.filter(({ isBlamed }) => isBlamed === false);
  const blamed = caught.filter(({ counterexample }) => counterexample?.culprit).length;
  return [
    ...misplaced.map(
      ({ spec, variant }) => `${spec.name}: the culprit of ${variant} is no step that it changed or wrongly allowed`,
    ),
    ...(evidence.length === PROTOCOLS.length && blamed * 5 < caught.length * 4
      ? [`only ${blamed} of ${caught.length} caught faults have a culprit`]
      : []),
  ];
}

export function culpritShare(evidence: readonly Evidence[]): string {
  const examples = evidence.flatMap(({ catches }) => catches.flatMap(({ counterexample }) => counterexample ?? []));
  return `${examples.filter(({ culprit }) => culprit).length} of ${examples.length} caught faults have a culprit`;
}
