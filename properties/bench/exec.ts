/** The verdicts of real programs under exec. */
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Report, SuiteReport } from "../../fuzz/report/tally.js";
import { HOLDFAST_CHECK } from "./checker.js";
import { head, line } from "./table.js";

const EXAMPLES = join(import.meta.dirname, "../../../docs/examples/exec");

const readJson = (path: string): Record<string, unknown> =>
  JSON.parse(readFileSync(path, "utf8")) as Record<string, unknown>;

/** The CPU time of the children that have ended, with their own children. Linux counts it in hundredths of a second. */
function childrenMs(): number {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ")[1]?.split(" ") ?? [];
  return 10 * (Number(fields[13]) + Number(fields[14]));
}

export function check(scenario: string, scratch: string): { suite: SuiteReport; cpuMs: number } {
  const spent = childrenMs();
  const args = [HOLDFAST_CHECK, "exec", scenario, "--json"];
  const { stdout } = spawnSync(process.execPath, args, {
    cwd: scratch,
    env: { ...process.env, HOME: scratch },
    encoding: "utf8",
  });
  const [suite] = (JSON.parse(stdout) as Partial<Report>).suites ?? [];
  if (suite === undefined) throw new Error(`${scenario} was not checked: ${stdout}`);
  return { suite, cpuMs: childrenMs() - spent };
}

export function* programLines(scratch: string): Generator<string> {
  yield head(["Program", "Verdict", "Runs", "CPU seconds"]);
  const folder = join(EXAMPLES, "programs");
  for (const name of readdirSync(folder).filter((one) => one.endsWith(".json"))) {
    const { suite, cpuMs } = check(join(folder, name), scratch);
    const needsWeakest = suite.counterexample?.notes?.some((note) => note.startsWith("This needs the weakest"));
    const verdict = suite.verdict + (needsWeakest ? ", on the weakest disk only" : "");
    yield line([String(readJson(join(folder, name))["description"]), verdict, suite.runs, Math.ceil(cpuMs / 1000)]);
  }
}
