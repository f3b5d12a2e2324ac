/** `npm run survey`: checks npm packages that store files, twice over, and prints the table of docs/survey.md. */
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Argument } from "commander";
import { checkModule, formatReport, type ModuleFault, type SuiteReport } from "../../fuzz/index.js";
import { newProgram, numberOption, runProgram } from "../../impl/cli/command-line.js";
import { shellWord } from "../../impl/sys/terminal.js";
import { adapterOf, PACKAGES } from "./packages.js";

const HOLDFAST_CHECK = join(import.meta.dirname, "../main.js");
/** The adapters are not compiled, so they are found from `dist/` in the sources. */
const ADAPTERS = join(import.meta.dirname, "../../../properties/survey/adapters");

interface Adapter {
  setup?(dir: string): unknown;
  write(dir: string, word: string): unknown;
  read(dir: string): unknown;
}

interface Trial {
  /** One writer for each. */
  readonly words: readonly string[];
  readonly faults: readonly ModuleFault[];
}

const TRIALS: Readonly<Record<string, Trial>> = {
  Kill: { words: ["a"], faults: ["kill"] },
  Error: { words: ["a"], faults: ["error"] },
  "Short write": { words: ["a"], faults: ["short-write"] },
  "Power cut": { words: ["a"], faults: ["power-cut"] },
  "Two writers": { words: ["a", "longer"], faults: [] },
};

interface Flags {
  readonly folder?: string;
  readonly exec: boolean;
  readonly time: number;
  readonly workers?: number;
  readonly verbose?: boolean;
}

function install(folder: string): void {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, dependencies: PACKAGES }));
  execFileSync("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"], {
    cwd: folder,
    stdio: ["ignore", "ignore", "inherit"],
  });
  cpSync(ADAPTERS, folder, { recursive: true });
}

function simulated(folder: string, name: string, { words, faults }: Trial): Promise<SuiteReport> {
  return checkModule<Adapter>({
    module: join(folder, `${adapterOf(name)}.mjs`),
    setup: (store, dir) => (store.setup ? store.setup(dir) : store.write(dir, "old")),
    actors: words.map((word) => async (store, dir) => void (await store.write(dir, word))),
    recover: (store, dir) => store.read(dir),
    faults,
    traces: false,
  });
}

function real(folder: string, name: string, { words, faults }: Trial, { time, workers }: Flags): SuiteReport {
  const command = (...args: string[]): string =>
    [process.execPath, join(folder, "run.mjs"), adapterOf(name), ...args].map(shellWord).join(" ");
  const actors = words.map((word) => command("write", word));
  const scenario = { setup: command("setup", "old"), actors, recover: command("read"), faults };
  const path = join(folder, "scenario.json");
  writeFileSync(path, JSON.stringify(scenario));
  const limits = ["--time", String(time), ...(workers === undefined ? [] : ["--workers", String(workers)])];
  const args = [HOLDFAST_CHECK, "exec", path, "--json", "--traces", join(folder, "traces"), ...limits];
  const { stdout } = spawnSync(process.execPath, args, { encoding: "utf8", maxBuffer: Infinity });
  const [report] = (JSON.parse(stdout) as { suites?: SuiteReport[] }).suites ?? [];
  if (report === undefined) throw new Error(`exec could not check ${name}: ${stdout}`);
  return report;
}

const shown = ({ verdict, violated }: SuiteReport): string => (violated === null ? verdict : `**${violated}**`);

async function cell(folder: string, name: string, trial: Trial, flags: Flags): Promise<string> {
  const ours = await simulated(folder, name, trial);
  const confirming = flags.exec ? real(folder, name, trial, flags) : undefined;
  if (flags.verbose)
    for (const report of confirming ? [ours, confirming] : [ours]) console.error(`${formatReport(report)}\n`);
  if (confirming === undefined || confirming.verdict === ours.verdict) return shown(ours);
  process.exitCode = 1;
  return `${shown(ours)}, but exec: ${shown(confirming)}`;
}

async function main(names: string[], flags: Flags): Promise<void> {
  const folder = flags.folder === undefined ? mkdtempSync(join(tmpdir(), "holdfast-survey-")) : resolve(flags.folder);
  try {
    install(folder);
    const columns = ["Package", "Version", ...Object.keys(TRIALS)];
    console.log(`| ${columns.join(" | ")} |\n${"| --- ".repeat(columns.length)}|`);
    for (const name of names.length > 0 ? names : Object.keys(PACKAGES)) {
      const cells: string[] = [];
      for (const trial of Object.values(TRIALS)) cells.push(await cell(folder, name, trial, flags));
      console.log(`| ${[name, PACKAGES[name], ...cells].join(" | ")} |`);
    }
  } finally {
    if (flags.folder === undefined) rmSync(folder, { recursive: true, force: true });
  }
}

const program = newProgram(
  "survey",
  "Checks npm packages that store files, and confirms each verdict in real processes.",
)
  .addArgument(new Argument("[package...]", "which to check (default: all)").choices(Object.keys(PACKAGES)))
  .option("--folder <folder>", "install the packages here, and keep them (default: a temporary folder)")
  .option("--no-exec", "do not confirm in real processes")
  .option("--time <seconds>", "exec's budget for each verdict", numberOption(1), 600)
  .option("--workers <n>", "exec's runs at a time", numberOption(1))
  .option("--verbose", "also print each report")
  .action(main);
await runProgram(program, process.argv.slice(2));
