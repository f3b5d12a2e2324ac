import { readFileSync } from "node:fs";
import { join } from "node:path";
import { HOLDFAST, holdfastCheck, run, scratch } from "../../tests/support/index.js";

/** A version manager's `python3` is a shell script that takes ten times as long as Python does. */
export const PYTHON = run("python3", ["-c", "import sys; print(sys.executable)"]).stdout.trim();

export const itself = (protocol) => ({ words: [process.execPath, HOLDFAST, protocol], files: {} });
export const shell = (script) => ({ words: ["sh", "port.sh"], files: { "port.sh": script } });

export function python(name, edit = (source) => source) {
  const source = readFileSync(join(import.meta.dirname, "ports", name), "utf8");
  return { words: [PYTHON, "-S", name], files: { [name]: edit(source) } };
}

export const broken = (name) => python(name, (source) => source.replace(/.*# A broken port leaves this out\.\n/, ""));

/** Checks a program that is named by a relative path, from a folder of its own. */
export function port(protocol, flags, { words, files }) {
  const cwd = scratch(files);
  const args = ["port", protocol, "--json", "--workers", "1", ...flags.split(" ").filter(Boolean), "--", ...words];
  const { status, json } = holdfastCheck(args, { cwd, env: { HOME: scratch() } });
  const suite = json.suites?.[0];
  const example = suite?.counterexample;
  const rows = example?.rows.map(({ actor, text }) => `${actor}: ${text}`);
  return { cwd, status, json, suite, example, rows, replay: () => run("sh", ["-c", example.replay], { cwd }) };
}
