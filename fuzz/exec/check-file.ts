/** Checks one scenario from start to verdict. The command and `checkExec` both come through here. */
import { availableParallelism } from "node:os";
import { culpritKey } from "../report/culprit.js";
import { emptyTally, suiteReport, type SuiteReport, type Tally } from "../report/tally.js";
import type { ExecOptions } from "../suite/options.js";
import { withRunners } from "./remote.js";
import { subjectOf } from "./scenario/load-subject.js";
import type { ScenarioFile } from "./scenario/scenario-file.js";
import { withCulprit, type Experimenter } from "./search/culprit.js";
import { search, type FailedRun } from "./search/search.js";
import type { TracedSubject } from "./stage/subject.js";
import { abiOf } from "./tracing/abi.js";

const DEFAULT_SECONDS = 600;
/** Results are taken in order, so more workers would mostly repeat each other's runs. */
const DEFAULT_WORKER_LIMIT = 8;

export interface Checked {
  readonly report: SuiteReport;
  readonly failures: readonly FailedRun[];
}

/** A report needs no more of a suite than its specification. */
export const reportOf = ({ name, invariants }: TracedSubject, tally: Tally): SuiteReport =>
  suiteReport({ spec: { name, invariants } }, tally, {});

/** `tally` is kept up to date, for a display of progress. */
export async function checkFile(file: ScenarioFile, options: ExecOptions, tally = emptyTally()): Promise<Checked> {
  abiOf();
  const {
    time = DEFAULT_SECONDS,
    runs = Infinity,
    shard,
    workers = Math.min(availableParallelism(), DEFAULT_WORKER_LIMIT),
  } = options;
  const subject = await subjectOf(file);
  const failures: FailedRun[] = [];
  const onViolation = async (found: FailedRun, experiment: Experimenter): Promise<boolean> => {
    const failed = await withCulprit(found, experiment);
    const key = culpritKey(failed.counterexample);
    if (!failures.some(({ counterexample }) => culpritKey(counterexample) === key)) {
      failures.push(failed);
      tally.counterexample ??= failed.counterexample;
      if (options.all) tally.counterexamples.push(failed.counterexample);
    }
    return options.all ?? false;
  };
  const deadline = performance.now() + time * 1000;
  await withRunners(file, workers, (runners) =>
    search(subject, runners, { deadline, runs, shard, onViolation }, tally),
  );
  return { report: reportOf(subject, tally), failures };
}
