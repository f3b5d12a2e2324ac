/** `npm run survey`: checks npm packages that store files, confirms each finding, and prints the table of docs/survey.md. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Argument } from "commander";
import { formatReport } from "../../fuzz/index.js";
import type { FindingId } from "../../fuzz/scenario/conditions.js";
import { newProgram, numberOption, runProgram } from "../../impl/cli/command-line.js";
import { cached } from "./cache.js";
import { confirm, type Confirmation } from "./confirm.js";
import { adapterOf, install, PACKAGES } from "./packages.js";
import { BUDGET, simulate } from "./simulated.js";
import { summaryOf, tableOf, type Surveyed } from "./table.js";

interface Flags {
  readonly folder?: string;
  readonly exec: boolean;
  readonly time: number;
  readonly work: number;
  readonly runs: number;
  readonly workers?: number;
  readonly verbose?: boolean;
}

async function survey(
  root: string,
  name: string,
  { exec, time, work, runs, workers, verbose }: Flags,
): Promise<Surveyed> {
  const [adapter, folder] = [join(root, `${adapterOf(name)}.mjs`), join(root, "results", adapterOf(name))];
  const { report, scripts } = await cached(join(folder, `simulated-${time}-${work}.json`), () =>
    simulate(adapter, join(folder, "traces"), { time, work }),
  );
  if (verbose) console.error(`${formatReport(report)}\n`);
  const confirmations: Partial<Record<FindingId, Confirmation>> = {};
  for (const { id } of exec ? report.findings : []) {
    const script = scripts[id];
    if (script === undefined) throw new Error(`${name} has no trace of ${id}`);
    const result = await confirm({ adapter, folder, runs, workers }, id, script);
    console.error(
      `${name}: ${id}: ${result.confirmed ? `confirmed: ${result.detail}` : `unconfirmed: ${result.reason}`}`,
    );
    if (!result.confirmed) process.exitCode = 1;
    confirmations[id] = result;
  }
  return { name, report, confirmations };
}

async function main(names: string[], flags: Flags): Promise<void> {
  const folder = flags.folder === undefined ? mkdtempSync(join(tmpdir(), "holdfast-survey-")) : resolve(flags.folder);
  try {
    install(folder);
    // Node reads these at each start, which would double the cost of thousands of processes that use no network.
    delete process.env["NODE_EXTRA_CA_CERTS"];
    const rows: Surveyed[] = [];
    for (const name of names.length > 0 ? names : Object.keys(PACKAGES)) rows.push(await survey(folder, name, flags));
    console.log(`${tableOf(rows)}\n\n${summaryOf(rows)}`);
  } finally {
    if (flags.folder === undefined) rmSync(folder, { recursive: true, force: true });
  }
}

const program = newProgram(
  "survey",
  "Checks npm packages that store files, and confirms each finding in real processes.",
)
  .addArgument(new Argument("[package...]", "which to check (default: all)").choices(Object.keys(PACKAGES)))
  .option("--folder <folder>", "keep the packages and the results here, and reuse them (default: a temporary folder)")
  .option("--no-exec", "do not confirm in real processes")
  .option("--time <seconds>", "checkModule's time limit for each package", numberOption(1), BUDGET.time)
  .option("--work <units>", "checkModule's work for each condition, beyond its verdict", numberOption(0), BUDGET.work)
  .option("--runs <n>", "exec's budget for each finding", numberOption(1), 3000)
  .option("--workers <n>", "exec's runs at a time", numberOption(1))
  .option("--verbose", "also print each of checkModule's reports")
  .action(main);
await runProgram(program, process.argv.slice(2));
