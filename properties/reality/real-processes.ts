/** `npm run real-processes`. */
import { traceLines } from "../../fuzz/report/text.js";
import { documented, newProgram, numberOption, print, runProgram } from "../../impl/cli/command-line.js";
import { BUILT_IN, locateSuite } from "../suites.js";
import { mixWriters, type MixReport } from "./mixed-writers.js";
import { raceProcesses, type ProcessOptions, type ProcessReport } from "./processes.js";

const WIDTH = 132;

function describe(name: string, { rounds, operations, kills, busy, violation }: ProcessReport): string {
  const counts = `${rounds} rounds, ${operations} operations, ${kills} killed, ${busy} busy`;
  if (violation === null) return `${name}: pass: ${counts}`;
  const heading = `${name}: ${violation.invariant} is violated from "${violation.start}": ${violation.detail}`;
  return [heading, ...traceLines(violation.rows, WIDTH)].join("\n");
}

function describeMix({ writes, updates, appends, inConflicts, losses }: MixReport): string {
  const counts = `${writes} writes, ${updates} updates, ${appends} appended lines (${inConflicts} in conflict files)`;
  return [`mixed writers: ${losses.length === 0 ? "pass" : "violation"}: ${counts}`, ...losses.slice(0, 20)].join(
    "\n  ",
  );
}

async function main(names: string[], flags: ProcessOptions & { json?: boolean; mix: number }): Promise<void> {
  const reports: [string, ProcessReport][] = [];
  for (const name of names.length > 0 ? names : BUILT_IN)
    reports.push([name, await raceProcesses(locateSuite(name), flags)]);
  const mixes = flags.mix > 0 && flags.variant === undefined && reports.some(([name]) => name === "files");
  const mix = mixes ? await mixWriters(flags.mix * 500) : undefined;
  print(flags, {
    json: { ...Object.fromEntries(reports), ...(mix && { "mixed writers": mix }) },
    text: [...reports.map(([name, report]) => describe(name, report)), ...(mix ? [describeMix(mix)] : [])].join("\n"),
    refused: reports.some(([, { violation }]) => violation) || Boolean(mix?.losses.length),
  });
}

const program = newProgram("real-processes", "Races real processes under SIGKILL and SIGSTOP.");
documented(program, ["npm run real-processes -- mailbox --rounds 1000"])
  .argument("[suite...]", "built-in suites or modules (default: all that are built in)")
  .option("--rounds <n>", "scenarios per suite", numberOption(1), 200)
  .option("--seed <n>", "decides the scenarios, though not their timing", numberOption(), 1)
  .option("--mix <seconds>", "with files: how long each mix of back ends is raced beside a shell", numberOption(), 6)
  .option("--variant <name>", "a broken variant in place of the implementation")
  .action(main);
await runProgram(program, process.argv.slice(2), 3);
