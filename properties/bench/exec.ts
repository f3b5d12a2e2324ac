/** The verdicts of real programs under exec, and the time of its power cuts beside an earlier release. */
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Report, SuiteReport } from "../../fuzz/report/tally.js";
import { duration, median, type Row } from "./measure.js";
import { head, line } from "./table.js";

const ROOT = join(import.meta.dirname, "../../..");
const EXAMPLES = join(ROOT, "docs/examples/exec");
/** Both releases pass these, so that each makes its whole search. */
const POWER_CUTS = [
  "counters/shell-locked",
  "counters/python-locked",
  "peers/power-cut.holdfast",
  "programs/gzip-synchronous",
];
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

export function* programLines(scratch: string): Generator<string> {
  yield head(["Program", "Verdict", "Runs", "CPU seconds"]);
  const folder = join(EXAMPLES, "programs");
  for (const name of readdirSync(folder).filter((one) => one.endsWith(".json"))) {
    const { suite, cpuMs } = check(ROOT, join(folder, name), scratch);
    const needsWeakest = suite.counterexample?.notes?.some((note) => note.startsWith("This needs the weakest"));
    const verdict = suite.verdict + (needsWeakest ? ", on the weakest disk only" : "");
    yield line([String(readJson(join(folder, name))["description"]), verdict, suite.runs, Math.ceil(cpuMs / 1000)]);
  }
}

export function* powerCutRows(release: string, scratch: string): Generator<Row> {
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
    const work = `exec, power cuts in \`${name}.json\``;
    yield { work, ours: duration(now), beside: duration(before), ratio: now / before, target: { atMost: 0.2 } };
  }
}
