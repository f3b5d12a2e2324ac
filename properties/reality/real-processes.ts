/** `npm run real-processes`. */
import { traceLines } from "../../fuzz/report/text.js";
import { documented, newProgram, numberOption, print, runProgram } from "../../impl/cli/command-line.js";
import { BUILT_IN, locateSuite } from "../suites.js";
import { raceProcesses, type ProcessOptions, type ProcessReport } from "./processes.js";

const WIDTH = 132;

function describe(name: string, { rounds, operations, kills, busy, violation }: ProcessReport): string {
  const counts = `${rounds} rounds, ${operations} operations, ${kills} killed, ${busy} busy`;
  if (violation === null) return `${name}: pass: ${counts}`;
  const heading = `${name}: ${violation.invariant} is violated from "${violation.start}": ${violation.detail}`;
  return [heading, ...traceLines(violation.rows, WIDTH)].join("\n");
}

async function main(names: string[], flags: ProcessOptions & { json?: boolean }): Promise<void> {
  const reports: [string, ProcessReport][] = [];
  for (const name of names.length > 0 ? names : BUILT_IN)
    reports.push([name, await raceProcesses(locateSuite(name), flags)]);
  const text = reports.map(([name, report]) => describe(name, report)).join("\n");
  print(flags, { json: Object.fromEntries(reports), text, refused: reports.some(([, { violation }]) => violation) });
}

const program = newProgram("real-processes", "Races real processes under SIGKILL and SIGSTOP.");
documented(program, ["npm run real-processes -- mailbox --rounds 1000"])
  .argument("[suite...]", "built-in suites or modules (default: all that are built in)")
  .option("--rounds <n>", "scenarios per suite", numberOption(1), 200)
  .option("--seed <n>", "decides the scenarios, though not their timing", numberOption(), 1)
  .option("--variant <name>", "a broken variant in place of the implementation")
  .action(main);
await runProgram(program, process.argv.slice(2), 3);
