/** Saves a report's traces, writes it in the forms asked for, and sets the exit status. */
import { appendFileSync } from "node:fs";
import { isAbsolute, join, relative, resolve } from "node:path";
import type { Command } from "commander";
import { jsonLine, write } from "../../impl/cli/output.js";
import { sha256 } from "../../impl/durable/names.js";
import { writeAtomicSync } from "../../impl/files/index.js";
import { printable, shellWord } from "../../impl/sys/terminal.js";
import type { Counterexample } from "../report/counterexample.js";
import { annotations, stepSummary } from "../report/github.js";
import { html } from "../report/html.js";
import { junit } from "../report/junit.js";
import { traceOf } from "../report/replay.js";
import { counterexamplesOf, worstOf, type Report, type SuiteReport } from "../report/tally.js";
import { reportText, type Replays, type Saved } from "../report/text.js";

const EXIT_STATUS = { pass: 0, violation: 1, inconclusive: 3 } as const;
const PLAIN_WIDTH = 132;

export interface OutputFlags {
  readonly json?: boolean;
  readonly verbose?: boolean;
  readonly junit?: string;
  readonly html?: string;
  readonly impl?: string;
  readonly traces: string;
}

export type SavedTraces = ReadonlyMap<Counterexample, Saved>;

/** Spelled out in full, so that it works in any shell and any folder. */
export function replayCommand(path: string, flags: readonly string[] = []): string {
  // The trace comes last, but for a copy or a command to check.
  const place = flags.findIndex((word) => word === "--" || word === "--impl");
  const words = flags.toSpliced(place === -1 ? flags.length : place, 0, "--replay", resolve(path));
  return [process.execPath, process.argv[1] ?? "", ...words].map(shellWord).join(" ");
}

export const implFlags = ({ impl }: OutputFlags): string[] => (impl === undefined ? [] : ["--impl", resolve(impl)]);

/** Adds the options of {@link OutputFlags} that every kind of check has. */
export function withReportOptions(command: Command): Command {
  return command
    .option("--all", "go on after a violation, and list each distinct culprit")
    .option("--verbose", "print all that was checked, and fold no step of a trace")
    .option("--traces <folder>", "where to save counterexamples", "holdfast-traces")
    .option("--junit <file>", "also write a JUnit report")
    .option("--html <file>", "also write the report as one page, with pictures");
}

/** Saves `trace` in `folder` under a name that starts with `name`. A later process needs `flags` to replay it. */
export function saveTrace(name: string, trace: object, folder: string, flags: readonly string[] = []): Saved {
  const text = `${JSON.stringify(trace, null, 2)}\n`;
  const stem = `${name}-${sha256(text).slice(0, 8)}`;
  const path = join(folder, `${stem.replace(/[^\w-]/g, "_").slice(-200)}.json`);
  try {
    writeAtomicSync(path, text, { durability: "process" });
    return { trace, command: replayCommand(path, flags) };
  } catch (error) {
    // The verdict matters more than its trace.
    process.stderr.write(printable(`the trace was not saved, so try --traces: ${(error as Error).message}\n`));
    return { trace, command: undefined };
  }
}

/** What a replay line needs besides the trace, so that it works in any folder. The trace itself has no absolute path. */
export const suiteWords = (located: string): string[] => (isAbsolute(located) ? [located] : []);

/** `located` names each suite of `reports` for a later process, which also needs `flags`. */
export function saveTraces(
  reports: readonly SuiteReport[],
  located: readonly string[],
  folder: string,
  flags: readonly string[] = [],
): SavedTraces {
  const saved = new Map<Counterexample, Saved>();
  for (const [index, suite] of reports.entries()) {
    const place = located[index] ?? suite.name;
    const portable = isAbsolute(place) ? relative(process.cwd(), place) : place;
    const own = counterexamplesOf(suite).map((counterexample) => ({ counterexample, variant: undefined }));
    for (const { variant, counterexample } of [...own, ...suite.catches]) {
      if (counterexample === null) continue;
      const name = [suite.name, variant, counterexample.invariant].filter(Boolean).join("-");
      const trace = traceOf(portable, variant, counterexample);
      saved.set(counterexample, saveTrace(name, trace, folder, [...flags, ...suiteWords(place)]));
    }
  }
  return saved;
}

function tellGitHub(report: Report, replays: Replays): void {
  const { GITHUB_ACTIONS, GITHUB_STEP_SUMMARY } = process.env;
  if (GITHUB_ACTIONS !== "true") return;
  // The runner reads both streams, and standard output may be JSON.
  for (const line of annotations(report)) write("stderr", `${line}\n`);
  try {
    if (GITHUB_STEP_SUMMARY) appendFileSync(GITHUB_STEP_SUMMARY, stepSummary(report, replays));
  } catch (error) {
    write("stderr", printable(`the step summary was not written: ${(error as Error).message}\n`));
  }
}

/** How every check ends, whatever its front end: one report, in the forms asked for, and the exit status. */
export function finish(
  suites: readonly SuiteReport[],
  { traces, footer }: { readonly traces: SavedTraces; readonly footer: string },
  flags: OutputFlags & { readonly seed?: number },
): void {
  const command = ["holdfast-check", ...process.argv.slice(2)].map(shellWord).join(" ");
  const report = { verdict: worstOf(suites.map(({ verdict }) => verdict)), seed: flags.seed ?? 0, command, suites };
  const replays: Replays = (example) => traces.get(example);
  if (flags.junit !== undefined) writeAtomicSync(flags.junit, junit(report, replays), { durability: "process" });
  if (flags.html !== undefined) writeAtomicSync(flags.html, html(report, replays, footer), { durability: "process" });
  tellGitHub(report, replays);
  process.exitCode = EXIT_STATUS[report.verdict];
  if (!flags.json) {
    return write("stdout", reportText(report, replays, footer, process.stdout.columns || PLAIN_WIDTH, flags.verbose));
  }
  const withReplay = (_: string, value: unknown): unknown => {
    const replay = traces.get(value as Counterexample)?.command;
    return replay === undefined ? value : { ...(value as Counterexample), replay };
  };
  write("stdout", jsonLine(JSON.parse(JSON.stringify(report, withReplay)) as object));
}
