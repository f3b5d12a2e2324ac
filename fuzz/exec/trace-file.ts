/** The saved trace of a run of real processes. It holds no absolute path, so that it replays in any checkout. */
import { relative, resolve } from "node:path";
import * as v from "valibot";
import { UsageError } from "../base/errors.js";
import { programsOf } from "../engine/run.js";
import { parseTrace, requireFit, traceOf, type Trace } from "../report/replay.js";
import { tabulate } from "../report/table.js";
import { emptyTally, type SuiteReport, type Tally } from "../report/tally.js";
import { HARMS, partsOf, type Harm } from "../scenario/conditions.js";
import { PROGRESS, VERIFY } from "../suite/invariants.js";
import { hasPowerCut } from "../suite/scenario.js";
import { reportOf } from "./check-file.js";
import { withRunners } from "./remote.js";
import type { RemoteRunner } from "./run/runner.js";
import { WAITS } from "./run/transcript.js";
import { subjectOf } from "./scenario/load-subject.js";
import type { ScenarioFile } from "./scenario/scenario-file.js";
import { count, hasFailed, withNotes, type FailedRun } from "./search/search.js";
import type { Schedule } from "./stage/stage.js";
import type { TracedSubject } from "./stage/subject.js";

/** Stands in a saved `--program` for the folder in which the checker was started. */
const HERE = "{cwd}";
const LOST = "; lost: ";

/** What a trace of `exec` has besides the usual fields, whose `suite` is the scenario file. */
const schema = v.object({
  exec: v.object({
    version: v.optional(v.picklist([1, 2]), 1),
    program: v.optional(v.string()),
    harm: v.optional(v.picklist(HARMS)),
    /** Its scenario was given by `--from` and a command, and has no file. */
    commandLine: v.optional(v.boolean(), false),
    waits: v.optional(v.record(v.string(), v.string()), {}),
    disks: v.optional(v.array(v.picklist(["weakest", "ordered"])), []),
  }),
});

export interface ExecTrace extends Trace {
  readonly schedule: Schedule;
  /** Absolute. Undefined if the scenario came from the command line. */
  readonly scenarioPath: string | undefined;
  readonly program: string | undefined;
  readonly harm: Harm | undefined;
}

/** `steps` are the outline, which a replay must repeat. `seen` are the steps as they were reported. */
export function traceJson(run: FailedRun, source: { path: string | undefined; program: string | undefined }): object {
  const { counterexample, outline, version, waits, cuts } = run;
  const suite = source.path === undefined ? "" : relative(process.cwd(), source.path);
  const program = source.program?.replaceAll(`${process.cwd()}/`, `${HERE}/`);
  return {
    ...traceOf(suite, undefined, { ...counterexample, rows: outline }),
    exec: {
      version,
      program,
      harm: partsOf(run.finding)[1],
      commandLine: source.path === undefined,
      waits,
      disks: cuts.map(({ disk }) => disk),
    },
    seen: traceOf(suite, undefined, counterexample).steps,
  };
}

export function parseExecTrace(path: string, json: unknown): ExecTrace {
  const trace = parseTrace(path, json);
  const parsed = v.safeParse(schema, json);
  if (!parsed.success) throw new UsageError(`${path} is not a trace of exec: it has no valid "exec" field`);
  const { version, program, harm, commandLine, waits, disks } = parsed.output.exec;
  const losses = trace.steps.filter((step) => /^\w: POWER CUT/.test(step)).map((step) => step.split(LOST).slice(1));
  const cuts = losses.map((lost, index) => ({ disk: disks[index] ?? "weakest", lost }));
  return {
    ...trace,
    // A stored trace may spell these two in capitals.
    invariant: [VERIFY, PROGRESS].find((id) => id === trace.invariant.toLowerCase()) ?? trace.invariant,
    schedule: { scenario: trace.scenario, version, waits, cuts },
    harm,
    scenarioPath: commandLine ? undefined : resolve(trace.suite),
    program: program?.replaceAll(`${HERE}/`, `${process.cwd()}/`),
  };
}

export async function replayFile(file: ScenarioFile, trace: ExecTrace): Promise<SuiteReport> {
  const subject = await subjectOf(file);
  const { scenario } = trace;
  // A trace holds command lines, and only those of the scenario may be run.
  const races = subject.races.filter((race) => race.scenario.start === scenario.start);
  const known = races.map((race) => programsOf(race.scenario));
  const given = programsOf(scenario);
  const fits = subject.fixedActors
    ? known.some((programs) => JSON.stringify(programs) === JSON.stringify(given))
    : known.length > 0 && given.flat().every((command) => known.flat(2).includes(command));
  if (!fits) throw new UsageError(`the trace no longer fits ${file.path}: its actors have changed`);

  const race = subject.races.findIndex((one) => one === races[0]);
  return withRunners(file, 1, ([runner]) => replayOn(subject, runner as RemoteRunner, race, trace));
}

/** A trace that no longer fits is an error, never a pass. */
export async function replayOn(
  subject: TracedSubject,
  runner: RemoteRunner,
  race: number,
  trace: ExecTrace,
): Promise<SuiteReport> {
  const { schedule, scenario, harm } = trace;
  const exact = await runner("replay", race, schedule);
  const isSame = hasFailed(exact) && (harm === undefined || partsOf(exact.finding)[1] === harm);
  const other =
    !isSame && hasPowerCut(scenario) && (await runner("replay", race, schedule, { worstCut: harm ?? "any" }));
  const run = other && hasFailed(other) ? other : exact;
  if (run.abandoned !== undefined) throw new UsageError(`the trace no longer fits the code: ${run.abandoned}`);
  // What a power cut lost is told in words that depend on the data, and how long an actor waits depends on the clock.
  const steps = trace.steps.filter((step) => step.slice(3) !== WAITS).map((step) => step.split(LOST)[0] ?? "");
  const rows = run.outline.filter(({ text }) => text !== WAITS).map(({ lost: _, ...row }) => row);
  const counterexample = requireFit({ ...trace, steps }, rows, hasFailed(run) ? withNotes(run).counterexample : null);
  // A trace shows its violation even if that is accepted.
  const found = new Map([[(run as FailedRun).finding, counterexample]]);
  const tally: Tally = { ...emptyTally(), ...tabulate({ doubts: new Map(), found }, []), acceptBy: null };
  count(tally, run);
  tally.notCovered.push("every run but this one");
  return reportOf(subject, tally);
}
