/** Searches one job with real processes, or replays a trace of one. All of it blocks the thread. */
import { Runner, type RemoteRunner, type TracedRun } from "../exec/run/runner.js";
import { withCulprit } from "../exec/search/culprit.js";
import {
  count,
  hasFailed,
  search,
  withNotes,
  type FailedRun,
  type TracedSearchOptions,
} from "../exec/search/search.js";
import type { TracedSubject } from "../exec/stage/subject.js";
import { replayOn, type ExecTrace } from "../exec/trace-file.js";
import { emptyTally, type SuiteReport, type Tally } from "../report/tally.js";
import type { Condition } from "../scenario/conditions.js";
import { listedOf } from "../suite/history.js";
import { describeJob, isHoldfasts, type PortJob } from "./job.js";
import { preemptions } from "./preemptions.js";
import { subjectOf, type Bench } from "./subject.js";

const CULPRIT_MS = 15_000;

export interface Allowance {
  readonly runs: number;
  readonly ms: number;
}

/** A failing run, with the closing turns that a replay of it needs. */
export interface Failure {
  readonly run: FailedRun;
  readonly closing: PortJob["closing"];
}

export interface Examined {
  readonly tally: Tally;
  /** The conditions whose search had no run left to make, and found nothing. */
  readonly finished: readonly Condition[];
  readonly failures: readonly Failure[];
  /** Why the job could not be judged. A search that only ran out of its allowance has no doubt. */
  readonly doubt: string | undefined;
  readonly processes: number;
}

/** Exec's words name the fields of a scenario file, which are options here. */
const asOptions = (text: string): string =>
  text.replace('"timeout"', "--timeout").replace('"disk": "ordered"', "--disk ordered");

interface Searched {
  readonly failed: readonly FailedRun[];
  readonly finished: readonly Condition[];
}

type Search = (
  subject: TracedSubject,
  runner: RemoteRunner,
  limits: TracedSearchOptions,
  tally: Tally,
) => Promise<Searched>;

const everyOrder: Search = async (subject, runner, limits, tally) => {
  const failed = await search(subject, [runner], limits, tally);
  const verdicts = Object.entries(tally.table?.conditions ?? {}) as [Condition, string][];
  return { failed, finished: verdicts.flatMap(([condition, verdict]) => (verdict === "pass" ? condition : [])) };
};

const onePreemption: Search = async (_, runner, { runs, deadline, culpritMs }, tally) => {
  for await (const run of preemptions(runner)) {
    count(tally, run);
    const again = hasFailed(run) && (await runner("replay", 0, run));
    if (again && hasFailed(again)) {
      const failed = await withCulprit(runner, withNotes(again), culpritMs);
      return { failed: [failed], finished: [] };
    }
    const isSpent = tally.runs >= runs || performance.now() > deadline;
    if (again || run.abandoned !== undefined || isSpent) return { failed: [], finished: [] };
  }
  return { failed: [], finished: ["race"] };
};

export class Examiner {
  readonly #bench: Bench;
  readonly #scratch: string;
  readonly #cancelled: () => boolean;

  constructor(bench: Bench, scratch: string, cancelled: () => boolean) {
    this.#bench = bench;
    this.#scratch = scratch;
    this.#cancelled = cancelled;
  }

  async examine(job: PortJob, allowance: Allowance): Promise<Examined> {
    const examined = await this.#search(job, allowance);
    const [failure] = examined.failures;
    if (failure === undefined || job.actors.length > 0) return examined;
    return { ...examined, failures: [await this.#shortened(job, failure)] };
  }

  async replay(job: PortJob, trace: ExecTrace): Promise<SuiteReport> {
    const subject = subjectOf(this.#bench, job);
    const report = await replayOn(subject, this.#runnerFor(subject), 0, trace);
    if (report.counterexample) Object.assign(report.counterexample, this.#remarksOn(job, report.counterexample));
    return report;
  }

  async #search(job: PortJob, { runs, ms }: Allowance): Promise<Examined> {
    const [subject, tally, before] = [subjectOf(this.#bench, job), emptyTally(), this.#bench.processes];
    let [abandoned, rejected]: (string | undefined)[] = [];
    const runner = this.#runnerFor(subject, (run) => {
      abandoned ??= run.abandoned;
      rejected ??= run.counterexample?.detail;
    });
    const limits = { runs, deadline: performance.now() + ms, culpritMs: CULPRIT_MS };
    const { failed, finished } = await (job.preemptsOnce ? onePreemption : everyOrder)(subject, runner, limits, tally);
    const unrepeated = rejected && `a run failed, but not when it was made again: ${rejected}`;
    const doubt = failed.length > 0 ? undefined : (abandoned ?? unrepeated);
    const failures = failed.map((run) => {
      const { culprit, ...rest } = run.counterexample;
      // A wrong answer needs no step to blame, so the lack of one is no news.
      const counterexample = {
        ...rest,
        ...((culprit || rest.suspects) && { culprit: culprit ?? null }),
        ...this.#remarksOn(job, rest),
      };
      return { run: { ...run, counterexample }, closing: job.closing };
    });
    return {
      tally,
      finished,
      failures,
      doubt: doubt && `in ${describeJob(job)}: ${asOptions(doubt)}`,
      processes: this.#bench.processes - before,
    };
  }

  /** A job with no actors is one long sequence. Each turn that its violation does not need is dropped. */
  async #shortened(job: PortJob, failure: Failure): Promise<Failure> {
    const { invariant, rows } = failure.run.counterexample;
    let best: Failure = { ...failure, closing: failure.closing.slice(0, rows.length / 2) };
    for (let index = best.closing.length - 2; index >= 0; index--) {
      const closing = best.closing.toSpliced(index, 1);
      const [shorter] = (await this.#search({ ...job, closing }, { runs: 1, ms: Infinity })).failures;
      if (shorter?.run.counterexample.invariant === invariant) best = shorter;
    }
    return best;
  }

  #remarksOn(
    { start, actors }: PortJob,
    { notes = [] }: FailedRun["counterexample"],
  ): { notes: string[]; gist?: string } {
    const history = listedOf(start) === start ? "" : " The commands in the start's name were done by holdfast.";
    const gist = actors.map((turns) => turns.map((turn) => (isHoldfasts(turn) ? turn : `PROGRAM ${turn}`)).join(", "));
    return {
      notes: [`PROGRAM is ${this.#bench.port.program.join(" ")}.${history}`, ...notes.map(asOptions)],
      gist: gist.join(" ‖ ") || "a sequence of commands",
    };
  }

  #runnerFor(subject: TracedSubject, watch?: (run: TracedRun) => void): RemoteRunner {
    const runner = new Runner(subject, this.#scratch, this.#cancelled);
    return async (method, ...args) => {
      const run = Reflect.apply(runner[method], runner, args) as TracedRun;
      if (method === "explore") watch?.(run);
      return run;
    };
  }
}
