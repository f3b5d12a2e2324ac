/** Saves a report's traces, writes it in the forms asked for, and sets the exit status. */
import { join, resolve } from "node:path";
import type { Command } from "commander";
import type { Counterexample } from "../report/counterexample.js";
import { traceOf } from "../report/replay.js";
import { html } from "../report/html.js";
import { junit } from "../report/junit.js";
import { suiteText } from "../report/text.js";
import { worstOf, type Report, type SuiteReport } from "../campaign/tally.js";
import { jsonLine, write } from "../../impl/cli/output.js";
import { writeAtomicSync } from "../../impl/files/index.js";
import { sha256 } from "../../impl/files/names.js";
import { printable, shellWord } from "../../impl/io/terminal.js";

const EXIT_STATUS = { pass: 0, violation: 1, inconclusive: 3 } as const;
const PLAIN_WIDTH = 132;

export interface OutputFlags {
  readonly json?: boolean;
  readonly junit?: string;
  readonly html?: string;
  readonly impl?: string;
  readonly traces: string;
}

export type ReplayCommands = ReadonlyMap<Counterexample, string>;

/** Spelled out in full, so that it works in any shell and any folder. */
export function replayCommand(path: string, flags: readonly string[] = []): string {
  return [process.execPath, process.argv[1] ?? "", "--replay", resolve(path), ...flags].map(shellWord).join(" ");
}

export const implFlags = ({ impl }: OutputFlags): string[] => (impl === undefined ? [] : ["--impl", resolve(impl)]);

/** Adds the options of {@link OutputFlags} that every kind of check has. */
export function withReportOptions(command: Command): Command {
  return command
    .option("--traces <folder>", "where to save counterexamples", "holdfast-traces")
    .option("--junit <file>", "also write a JUnit report")
    .option("--html <file>", "also write the report as one page, with pictures");
}

/** Saves `trace` in `folder` under a name that starts with `name`, and returns the command that replays it. */
export function saveTrace(
  name: string,
  trace: object,
  folder: string,
  flags: readonly string[] = [],
): string | undefined {
  const text = `${JSON.stringify(trace, null, 2)}\n`;
  const stem = `${name}-${sha256(text).slice(0, 8)}`;
  const path = join(folder, `${stem.replace(/[^\w-]/g, "_").slice(-200)}.json`);
  try {
    writeAtomicSync(path, text, { durability: "process" });
    return replayCommand(path, flags);
  } catch (error) {
    // The verdict matters more than its trace.
    process.stderr.write(printable(`the trace was not saved, so try --traces: ${(error as Error).message}\n`));
    return undefined;
  }
}

/** `located` names each suite of `reports` for a later process, which also needs `flags`. */
export function saveTraces(
  reports: readonly SuiteReport[],
  located: readonly string[],
  folder: string,
  flags: readonly string[] = [],
): ReplayCommands {
  const commands = new Map<Counterexample, string>();
  for (const [index, suite] of reports.entries()) {
    for (const { variant, counterexample } of [{ ...suite, variant: undefined }, ...suite.catches]) {
      if (counterexample === null) continue;
      const name = [suite.name, variant, counterexample.invariant].filter(Boolean).join("-");
      const command = saveTrace(name, traceOf(located[index] ?? suite.name, variant, counterexample), folder, flags);
      if (command !== undefined) commands.set(counterexample, command);
    }
  }
  return commands;
}

/** How every check ends, whatever its front end: one report, in the forms asked for, and the exit status. */
export function finish(
  suites: readonly SuiteReport[],
  { traces, footer }: { readonly traces: ReplayCommands; readonly footer: string },
  flags: OutputFlags & { readonly seed?: number },
): void {
  const verdict = worstOf(suites.map((suite) => suite.verdict));
  output({ verdict, seed: flags.seed ?? 0, suites }, traces, flags, footer);
}

/** `footer` ends the report for people. */
export function output(report: Report, commands: ReplayCommands, flags: OutputFlags, footer: string): void {
  const replays = (example: Counterexample): string | undefined => commands.get(example);
  if (flags.junit !== undefined) writeAtomicSync(flags.junit, junit(report, replays), { durability: "process" });
  if (flags.html !== undefined) writeAtomicSync(flags.html, html(report, replays, footer), { durability: "process" });
  process.exitCode = EXIT_STATUS[report.verdict];
  if (flags.json) {
    const withReplay = (_: string, value: unknown): unknown => {
      const replay = commands.get(value as Counterexample);
      return replay === undefined ? value : { ...(value as Counterexample), replay };
    };
    return write("stdout", jsonLine(JSON.parse(JSON.stringify(report, withReplay)) as object));
  }
  const width = process.stdout.columns || PLAIN_WIDTH;
  const suites = report.suites.map((suite) => suiteText(suite, replays, width));
  write("stdout", `${[...suites, `${report.verdict}: ${printable(footer)}`].join("\n\n")}\n`);
}
