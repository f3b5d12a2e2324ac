import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";
import { holdfastCheck, ROOT, run, scratch } from "../../tests/support/index.js";

export const EXAMPLES = join(ROOT, "docs/examples/exec");

/** A version manager's `python3` is a shell script that takes ten times as long as Python does. */
const PYTHON = run("python3", ["-c", "import sys; print(sys.executable)"]).stdout.trim();
const env = { PATH: `${dirname(PYTHON)}:${process.env.PATH}` };

/** `suite` is the one suite of the JSON report. */
function told(json) {
  const suite = json.suites?.[0];
  return { json, suite, rows: suite?.counterexample?.rows.map(({ actor, text }) => `${actor}: ${text}`) };
}

/** Checks a scenario file with the command. */
export function exec(path, flags = []) {
  const { status, json } = holdfastCheck(["exec", path, "--json", "--workers", "1", ...flags], { env });
  const command = json.suites?.[0].counterexample?.replay;
  const replay = () => run("sh", ["-c", command], { env });
  return { status, ...told(json), replay, trace: /--replay (\S+)/.exec(command)?.[1] };
}

const saved = (scenario, files) => scratch({ ...files, "scenario.json": JSON.stringify(scenario) });

/** Checks `scenario`, saved beside `files`, with the command. */
export function checkByCommand(scenario, files = {}, flags = []) {
  const folder = saved(scenario, files);
  return { folder, ...exec(join(folder, "scenario.json"), flags) };
}

const STATUS = { pass: 0, violation: 1, inconclusive: 3 };
const answered = new Int32Array(new SharedArrayBuffer(4));
const { port1, port2 } = new MessageChannel();
let checker;

/** The same search without the command, and so without a saved trace. */
export function check(scenario, files = {}) {
  const folder = saved(scenario, files);
  const options = { workerData: { port: port2, answered }, transferList: [port2], env: { ...process.env, ...env } };
  checker ??= new Worker(join(import.meta.dirname, "checker-thread.js"), { ...options, execArgv: [] });
  checker.unref();
  Atomics.store(answered, 0, 0);
  port1.postMessage(join(folder, "scenario.json"));
  Atomics.wait(answered, 0, 0, 170_000);
  const json = receiveMessageOnPort(port1)?.message ?? { error: "the checker did not answer" };
  if (json.error) throw new Error(json.error);
  return { folder, status: STATUS[json.suites[0].verdict], ...told(json) };
}

export const verdictOf = (scenario, files) => check(scenario, files).suite.verdict;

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
