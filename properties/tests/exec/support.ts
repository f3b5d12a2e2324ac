import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { holdfastCheck, ROOT, run, scratch } from "../support/index.js";

export const EXAMPLES = join(ROOT, "docs/examples/exec");

/** A version manager's `python3` is a shell script that takes ten times as long as Python does. */
const PYTHON = run("python3", ["-c", "import sys; print(sys.executable)"]).stdout.trim();
export const env = { PATH: `${dirname(PYTHON)}:${process.env.PATH}` };

/** Checks a scenario file. `suite` is the one suite of the JSON report. */
export function exec(path, flags = []) {
  const ran = holdfastCheck(["exec", path, "--json", "--workers", "1", ...flags], { env });
  const { json } = ran;
  const suite = json.suites?.[0];
  const rows = suite?.counterexample?.rows.map(({ actor, text }) => `${actor}: ${text}`);
  const command = suite?.counterexample?.replay;
  const replay = () => run("sh", ["-c", command], { env });
  return { status: ran.status, json, suite, rows, replay, trace: /--replay (\S+)/.exec(command)?.[1] };
}

/** Checks `scenario`, saved beside `files`. */
export function check(scenario, files = {}, flags = []) {
  const folder = scratch({ ...files, "scenario.json": JSON.stringify(scenario) });
  return { folder, ...exec(join(folder, "scenario.json"), flags) };
}

/** The verdict of `scenario`, or why it was refused. */
export function verdictOf(scenario, files = {}) {
  const { json, suite } = check(scenario, files);
  return suite?.verdict ?? json.error;
}

export const node = (name) => `'${process.execPath}' "$HOLDFAST_SCENARIO_DIR/${name}"`;
export const python = (name) => `python3 -S "$HOLDFAST_SCENARIO_DIR/${name}"`;

/** A command that adds a line to the file `seen` beside the scenario, to show the test what runs left. */
export const noting = (command) => `{ ${command}; echo; } >> "$HOLDFAST_SCENARIO_DIR/seen"`;
export const seenIn = (folder) =>
  [...new Set(readFileSync(join(folder, "seen"), "utf8").split("\n"))].filter(Boolean).sort();

/** The live processes whose environment mentions `text`. */
export function processesWith(text) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/environ`, "utf8").includes(text);
    } catch {
      return false;
    }
  });
}
