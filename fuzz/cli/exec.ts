/** `holdfast-check exec <scenario.json>`, and the replay of its traces. */
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import * as v from "valibot";
import type { Counterexample } from "../report/counterexample.js";
import { abiOf } from "../exec/abi.js";
import type { TracedRun } from "../exec/runner.js";
import { count, search } from "../exec/search.js";
import type { Subject } from "../exec/subject.js";
import { parseTrace, requireFit, traceOf } from "../report/replay.js";
import { programsOf } from "../engine/run.js";
import { UsageError, type Suite } from "../suite/suite.js";
import { emptyTally, suiteReport, type Tally } from "../campaign/tally.js";
import { writeAtomicSync } from "../../impl/files/index.js";
import { sha256 } from "../../impl/files/names.js";
import { printable } from "../../impl/io/terminal.js";
import { withRunners, type RemoteRunner } from "../exec/pool.js";
import { parseScenario, type ScenarioFile } from "../exec/scenario-file.js";
import { subjectOf } from "../exec/load-subject.js";
import { output, replayCommand, type OutputFlags } from "./output.js";
import { Progress } from "./progress.js";
import { readJsonInput } from "./replay.js";

export interface ExecFlags extends OutputFlags {
  readonly time: number;
  readonly runs?: number;
  readonly workers?: number;
  readonly program?: string;
  readonly replay?: string;
}

/** Results are taken in order, so more workers would mostly repeat each other's runs. */
const DEFAULT_WORKER_LIMIT = 8;

/** What a trace of `exec` has besides the usual fields, whose `suite` is the scenario file. */
const execTrace = v.object({ exec: v.object({ program: v.optional(v.string()) }) });

function openScenario(path: string, program: string | undefined): ScenarioFile {
  abiOf();
  const file = parseScenario(resolve(path), readJsonInput(path));
  if (program === undefined) return file;
  if (!("model" in file.content))
    throw new UsageError(`--program is for a scenario with a "model", and ${path} has none`);
  if (program.trim() === "") throw new UsageError("--program must not be empty");
  return { ...file, content: { ...file.content, program } };
}

/** `steps` are the outline, which a replay must repeat. `seen` are the steps as they were reported. */
function saveTrace(file: ScenarioFile, name: string, run: TracedRun, flags: ExecFlags): string | undefined {
  const example = run.counterexample as Counterexample;
  const trace = {
    ...traceOf(file.path, undefined, { ...example, rows: run.outline }),
    exec: { program: flags.program },
  };
  const seen = traceOf(file.path, undefined, example).steps;
  const stem = `${name}-${example.invariant}-${sha256(JSON.stringify(trace)).slice(0, 8)}`;
  const path = join(flags.traces, `${stem.replace(/[^\w-]/g, "_").slice(-200)}.json`);
  try {
    writeAtomicSync(path, `${JSON.stringify({ ...trace, seen }, null, 2)}\n`, { durability: "process" });
    return replayCommand(path);
  } catch (error) {
    process.stderr.write(printable(`the trace was not saved, so try --traces: ${(error as Error).message}\n`));
    return undefined;
  }
}

function report(subject: Subject, tally: Tally, replay: string | undefined, flags: OutputFlags, footer: string): void {
  // A report needs no more of a suite than its specification.
  const suite = suiteReport({ spec: { name: subject.name, invariants: subject.invariants } } as Suite, tally, {});
  const commands = new Map(tally.counterexample && replay ? [[tally.counterexample, replay]] : []);
  output({ verdict: suite.verdict, seed: 0, suites: [suite] }, commands, flags, footer);
}

export async function execScenario(path: string, flags: ExecFlags): Promise<void> {
  if (flags.replay !== undefined) return replayExec(flags.replay, readJsonInput(flags.replay), flags, path);
  const file = openScenario(path, flags.program);
  const subject = await subjectOf(file);
  const budget = { deadline: performance.now() + flags.time * 1000, runs: flags.runs ?? Infinity };
  const workers = flags.workers ?? Math.min(availableParallelism(), DEFAULT_WORKER_LIMIT);
  const tally = emptyTally();
  const progress = new Progress();
  progress.update([tally]);
  const failed = await withRunners(file, workers, (runners) =>
    search(subject, runners, budget, tally).finally(() => progress.end()),
  );
  const replay = failed ? saveTrace(file, subject.name, failed, flags) : undefined;
  report(subject, tally, replay, flags, `${progress.seconds.toFixed(1)} s`);
}

/** `scenario` stands in for the scenario file that the trace names. */
export async function replayExec(
  path: string,
  json: unknown,
  flags: OutputFlags & Pick<ExecFlags, "program">,
  scenario?: string,
): Promise<void> {
  const trace = parseTrace(path, json);
  if (!v.is(execTrace, json)) throw new UsageError(`${path} is not a trace of exec: it has no valid "exec" field`);
  const file = openScenario(scenario ?? trace.suite, flags.program ?? json.exec.program);
  const subject = await subjectOf(file);
  // A trace holds command lines, and only those of the scenario file may be run.
  const races = subject.races.filter(({ scenario: { start } }) => start === trace.scenario.start);
  const known = races.map((race) => programsOf(race.scenario));
  const given = programsOf(trace.scenario);
  const fits = subject.fixedActors
    ? known.some((programs) => JSON.stringify(programs) === JSON.stringify(given))
    : known.length > 0 && given.flat().every((command) => known.flat(2).includes(command));
  if (!fits) throw new UsageError(`the trace no longer fits ${file.path}: its actors have changed`);

  const run = await withRunners(file, 1, ([runner]) => (runner as RemoteRunner).replay(trace.scenario));
  if (run.abandoned) throw new UsageError(`the trace no longer fits the code: ${run.doubts.join("; ")}`);
  const tally = { ...emptyTally(), counterexample: requireFit(trace, run.outline, run.counterexample) };
  count(tally, run);
  report(subject, tally, scenario === undefined ? replayCommand(path) : undefined, flags, "replayed");
}
