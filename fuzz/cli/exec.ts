/** `holdfast-check exec`, and the replay of its traces. */
import { existsSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { shellWord } from "../../impl/sys/terminal.js";
import { UsageError } from "../base/errors.js";
import { readJsonInput } from "../base/json-input.js";
import { checkFile } from "../exec/check-file.js";
import { subjectOf } from "../exec/scenario/load-subject.js";
import { parseScenario, type ScenarioFile } from "../exec/scenario/scenario-file.js";
import { parseExecTrace, replayFile, traceJson } from "../exec/trace-file.js";
import { abiOf } from "../exec/tracing/abi.js";
import { EXEC_FAULTS } from "../exec/tracing/inject.js";
import type { Counterexample } from "../report/counterexample.js";
import { emptyTally, type SuiteReport, type Tally } from "../report/tally.js";
import type { Saved } from "../report/text.js";
import type { ExecOptions } from "../suite/options.js";
import type { Catalog } from "./catalog.js";
import { itemsOf } from "./list-option.js";
import { finish, saveTrace, type OutputFlags } from "./output.js";
import { ProgressLine } from "./progress.js";
import { replayAll, type Replayed } from "./replay-all.js";

export interface ExecFlags extends OutputFlags, ExecOptions {
  readonly from?: string;
  readonly faults?: string;
  readonly accept?: string;
  readonly disk?: string;
  readonly program?: string | undefined;
  readonly replay?: string;
}

/** A scenario, and the words that name it on a command line. */
interface Given {
  readonly file: ScenarioFile;
  readonly hasFile: boolean;
  readonly options: readonly string[];
  readonly operands: readonly string[];
}

/** The fields that options replace. */
const overrides = ({ faults, accept, disk }: ExecFlags): object => ({
  ...(faults !== undefined && { faults: itemsOf(faults) }),
  ...(accept !== undefined && { accept: itemsOf(accept) }),
  ...(disk !== undefined && { disk }),
});

const overridingWords = ({ faults, disk }: ExecFlags): string[] => [
  ...(faults === undefined ? [] : ["--faults", faults]),
  ...(disk === undefined ? [] : ["--disk", disk]),
];

function openScenario({ execModels }: Catalog, path: string, flags: ExecFlags): Given {
  const { program } = flags;
  const json = readJsonInput(path);
  let file = parseScenario(resolve(path), json, execModels);
  if (program !== undefined && !("model" in file.content))
    throw new UsageError(`--program is for a scenario with a "model", and ${path} has none`);
  if (program?.trim() === "") throw new UsageError("--program must not be empty");
  const replaced = { ...overrides(flags), ...(program !== undefined && { program }) };
  file = { ...file, content: parseScenario("the command line", { ...(json as object), ...replaced }).content };
  return { file, hasFile: true, options: overridingWords(flags), operands: [file.path] };
}

function commandScenario(from: string, command: readonly string[], flags: ExecFlags): Given {
  if (command[0] === undefined)
    throw new UsageError("--from needs a command, as in: exec --from fixture -- sed -i s/a/b/ f");
  if (!statSync(from, { throwIfNoEntry: false })?.isDirectory()) throw new UsageError(`--from ${from} is not a folder`);
  const fields = {
    from: resolve(from),
    actors: [command.map(shellWord).join(" ")],
    faults: EXEC_FAULTS,
    ...overrides(flags),
  };
  const file = { ...parseScenario("the command line", fields), name: basename(command[0]) };
  return {
    file,
    hasFile: false,
    options: ["--from", fields.from, ...overridingWords(flags)],
    operands: ["--", ...command],
  };
}

/** It names the scenario as well as the trace, so that it works in any folder. */
function replayWords({ options, operands }: Given, program: string | undefined): string[] {
  return ["exec", ...options, ...(program === undefined ? [] : ["--program", program]), ...operands];
}

/** `operands` are scenario files or, with `--from`, the words of one command. */
export async function execScenarios(catalog: Catalog, operands: readonly string[], flags: ExecFlags): Promise<void> {
  abiOf();
  const { replay } = flags;
  if (replay !== undefined)
    return replayAll(replay, flags, (json) => replayExec(catalog, replay, json, flags, operands));
  if (flags.from === undefined && operands.length === 0)
    throw new UsageError("exec needs a scenario file, or --from and a command");
  const scenarios =
    flags.from === undefined
      ? operands.map((path) => openScenario(catalog, path, flags))
      : [commandScenario(flags.from, operands, flags)];
  // A mistake in the last file is told before the first is searched.
  for (const { file } of scenarios) await subjectOf(file);

  const reports: SuiteReport[] = [];
  const tallies: Tally[] = [];
  const traces = new Map<Counterexample, Saved>();
  const progress = new ProgressLine();
  progress.update(tallies);
  try {
    for (const given of scenarios) {
      const { file, hasFile } = given;
      const tally: Tally = { ...emptyTally(), acceptBy: hasFile && flags.accept === undefined ? "file" : "flag" };
      tallies.push(tally);
      const { report, failures } = await checkFile(file, flags, tally);
      reports.push(report);
      for (const failed of failures) {
        const json = traceJson(failed, { path: hasFile ? file.path : undefined, program: flags.program });
        const name = `${file.name}-${failed.finding.replace(/[:+]/g, "-")}`;
        const saved = saveTrace(name, json, flags.traces, replayWords(given, flags.program));
        traces.set(failed.counterexample, saved);
      }
    }
  } finally {
    progress.end();
  }
  finish(reports, { traces, footer: `${progress.seconds.toFixed(1)} s` }, flags);
}

/** `operands`, if there are any, stand in for the scenario that the trace names. */
export async function replayExec(
  catalog: Catalog,
  path: string,
  json: unknown,
  flags: ExecFlags,
  operands: readonly string[] = [],
): Promise<Replayed> {
  abiOf();
  const trace = parseExecTrace(path, json);
  const program = flags.program ?? trace.program;
  const [scenario = trace.scenarioPath, second] = operands;
  let given: Given;
  if (flags.from !== undefined) given = commandScenario(flags.from, operands, flags);
  else if (second !== undefined) throw new UsageError("--replay takes one scenario file");
  else if (scenario === undefined) {
    throw new UsageError(
      `${path} is the trace of a command, which must be given again: exec --from DIR --replay ${path} -- COMMAND`,
    );
  } else if (operands.length === 0 && !existsSync(scenario)) {
    const advice = `replay it from the folder in which the check ran, or name the file: exec SCENARIO --replay ${path}`;
    throw new UsageError(`the trace's scenario file ${trace.suite} is not here: ${advice}`);
  } else given = openScenario(catalog, scenario, { ...flags, program });
  return { report: await replayFile(given.file, trace), words: replayWords(given, program) };
}
