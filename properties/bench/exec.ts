/** Prints the tables of docs/exec.md: the verdicts of real programs, and power cuts beside an earlier release. */
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Report, SuiteReport } from "../../fuzz/campaign/tally.js";
import { newProgram, runProgram } from "../../impl/cli/command-line.js";
import { duration, median } from "./measure.js";

const ROOT = join(import.meta.dirname, "../../..");
const EXAMPLES = join(ROOT, "docs/examples/exec");
/** Both releases pass these, so that each makes its whole search. */
const POWER_CUTS = [
  "counters/shell-locked",
  "counters/python-locked",
  "peers/power-cut.holdfast",
  "programs/gzip-synchronous",
];
const TARGET = 0.2;
const ROUNDS = 3;

const readJson = (path: string): Record<string, unknown> =>
  JSON.parse(readFileSync(path, "utf8")) as Record<string, unknown>;

/** The CPU time of the children that have ended, with their own children. Linux counts it in hundredths of a second. */
function childrenMs(): number {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ")[1]?.split(" ") ?? [];
  return 10 * (Number(fields[13]) + Number(fields[14]));
}

/** Checks a scenario with the `holdfast-check` of the package in `folder`. */
function check(folder: string, scenario: string, scratch: string): { suite: SuiteReport; ms: number; cpuMs: number } {
  const { "holdfast-check": main = "" } = readJson(join(folder, "package.json"))["bin"] as Record<string, string>;
  const [began, spent] = [performance.now(), childrenMs()];
  const args = [join(folder, main), "exec", scenario, "--json"];
  const { stdout } = spawnSync(process.execPath, args, {
    cwd: scratch,
    env: { ...process.env, HOME: scratch },
    encoding: "utf8",
  });
  const [suite] = (JSON.parse(stdout) as Partial<Report>).suites ?? [];
  if (suite === undefined) throw new Error(`${scenario} was not checked: ${stdout}`);
  return { suite, ms: performance.now() - began, cpuMs: childrenMs() - spent };
}

function printPrograms(scratch: string): void {
  console.log("| Program | Verdict | Runs | CPU seconds |\n| --- | --- | --- | --- |");
  const folder = join(EXAMPLES, "programs");
  for (const name of readdirSync(folder).filter((one) => one.endsWith(".json"))) {
    const { suite, cpuMs } = check(ROOT, join(folder, name), scratch);
    const needsWeakest = suite.counterexample?.notes?.some((note) => note.startsWith("This needs the weakest"));
    const verdict = suite.verdict + (needsWeakest ? ", on the weakest disk only" : "");
    console.log(
      `| ${String(readJson(join(folder, name))["description"])} | ${verdict} | ${suite.runs} | ${Math.ceil(cpuMs / 1000)} |`,
    );
  }
}

function printBeside(release: string, scratch: string): void {
  console.log("| Power cuts in | Now | Before | Ratio | Target |\n| --- | --- | --- | --- | --- |");
  for (const name of POWER_CUTS) {
    const path = join(EXAMPLES, `${name}.json`);
    const scenario = join(scratch, "scenario.json");
    const text = JSON.stringify({ ...readJson(path), faults: ["power-cut"] });
    writeFileSync(scenario, text.replaceAll("$HOLDFAST_SCENARIO_DIR", dirname(path)));
    const rounds = Array.from({ length: ROUNDS }, () =>
      [ROOT, release].map((folder) => check(folder, scenario, scratch)),
    );
    if (rounds.flat().some(({ suite }) => suite.verdict !== "pass"))
      throw new Error(`${name} does not pass in both releases`);
    const [now = NaN, before = NaN] = [0, 1].map((side) => median(rounds.map((round) => round[side]?.ms ?? NaN)));
    const target = `≤ ${TARGET}${now / before <= TARGET ? "" : ", **missed**"}`;
    console.log(
      `| \`${name}.json\` | ${duration(now)} | ${duration(before)} | ${(now / before).toFixed(2)} | ${target} |`,
    );
  }
}

const program = newProgram(
  "bench-exec",
  "Checks real programs with exec, and prints verdicts and costs as a Markdown table.",
)
  .option("--beside <folder>", "instead, time power cuts beside the earlier release that is built in this folder")
  .action(({ beside }: { beside?: string }) => {
    const scratch = mkdtempSync(join(tmpdir(), "holdfast-bench-"));
    try {
      if (beside === undefined) printPrograms(scratch);
      else printBeside(resolve(beside), scratch);
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  });
await runProgram(program, process.argv.slice(2));
