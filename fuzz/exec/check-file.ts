/** Checks one scenario from start to verdict. The command and `checkExec` both come through here. */
import { availableParallelism } from "node:os";
import { culpritKey } from "../report/blame/culprit.js";
import { emptyTally, suiteReport, type SuiteReport, type Tally } from "../report/tally.js";
import { compareFindings, isAccepted } from "../scenario/conditions.js";
import type { CheckOptions, ExecOptions } from "../suite/options.js";
import { withRunners } from "./remote.js";
import { subjectOf } from "./scenario/load-subject.js";
import type { ScenarioFile } from "./scenario/scenario-file.js";
import { search, type FailedRun } from "./search/search.js";
import type { TracedSubject } from "./stage/subject.js";
import { abiOf } from "./tracing/abi.js";

const DEFAULT_SECONDS = 600;
/** Results are taken in order, so more workers would mostly repeat each other's runs. */
const DEFAULT_WORKER_LIMIT = 8;

export interface Checked {
  readonly report: SuiteReport;
  /** The run of each counterexample in the report. */
  readonly failures: readonly FailedRun[];
}

/** A report needs no more of a suite than its specification. */
export function reportOf(
  subject: TracedSubject,
  tally: Tally,
  { shard }: Pick<CheckOptions, "shard"> = {},
): SuiteReport {
  const { name, fixedActors, progress } = subject;
  // Under a protocol's model, it is not known which of its other invariants the runs have put to the test.
  const examples = [
    ...(tally.table?.findings ?? []).map(({ counterexample }) => counterexample),
    ...tally.counterexamples,
  ];
  const known = [progress, ...examples.map(({ invariant }) => invariant)];
  const invariants = Object.entries(subject.invariants).filter(([id]) => fixedActors || known.includes(id));
  return suiteReport({ spec: { name, invariants: Object.fromEntries(invariants) } }, tally, { shard });
}

/** `tally` is kept up to date, for a display of progress. */
export async function checkFile(file: ScenarioFile, options: ExecOptions, tally = emptyTally()): Promise<Checked> {
  abiOf();
  const {
    time = DEFAULT_SECONDS,
    runs = Infinity,
    shard,
    all,
    workers = Math.min(availableParallelism(), DEFAULT_WORKER_LIMIT),
  } = options;
  const subject = await subjectOf(file);
  const deadline = performance.now() + time * 1000;
  const found = await withRunners(file, workers, (runners) =>
    search(subject, runners, { deadline, runs, shard, all }, tally),
  );
  const listed = (tally.table?.findings ?? []).map(({ counterexample }) => counterexample);
  const failing = found
    .filter(({ finding }) => all && tally.counterexample && !isAccepted(subject.accept, finding))
    .sort((one, other) => compareFindings(one.finding, other.finding))
    .map(({ counterexample }) => counterexample);
  const examples = [...new Set([tally.counterexample ?? [], failing].flat())];
  if (all) {
    const keys = examples.map(culpritKey);
    tally.counterexamples = examples.filter((example, index) => keys.indexOf(culpritKey(example)) === index);
  }
  const isShown = ({ counterexample }: FailedRun): boolean =>
    listed.includes(counterexample) || tally.counterexamples.includes(counterexample);
  return { report: reportOf(subject, tally, options), failures: found.filter(isShown) };
}
