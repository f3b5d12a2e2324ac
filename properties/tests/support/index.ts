import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { onTestFinished } from "vitest";

export const ROOT = join(import.meta.dirname, "../../..");
export const HOLDFAST = join(ROOT, "dist/impl/cli/holdfast.cjs");
export const HOLDFAST_CHECK = join(ROOT, "dist/properties/main.js");

/** A folder holding `files`, removed when the test ends. */
export function scratch(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "holdfast-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** A folder in `.cache/`, which `fill` fills the first time that it is asked for. It appears whole or not at all. */
export function cachedFolder(name, fill) {
  const folder = join(realpathSync(ROOT), ".cache", name);
  if (existsSync(folder)) return folder;
  mkdirSync(dirname(folder), { recursive: true });
  const staged = mkdtempSync(`${folder}-`);
  try {
    fill(staged);
    renameSync(staged, folder);
  } catch (error) {
    // Another test may have filled it meanwhile.
    if (!existsSync(folder)) throw error;
  } finally {
    rmSync(staged, { recursive: true, force: true });
  }
  return folder;
}

/** Every regular file under `folder`, by relative path. */
export function filesIn(folder, encoding = "utf8") {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, encoding)]));
}

/** Runs a program to its end. `env` adds to the test's environment; `json` parses what it printed. */
export function run(program, args, { env = {}, ...options } = {}) {
  const settings = { encoding: "utf8", input: "", maxBuffer: 2 ** 28, env: { ...process.env, ...env }, ...options };
  const { status, stdout, stderr } = spawnSync(program, args, settings);
  return {
    status,
    stdout,
    stderr,
    get json() {
      return JSON.parse(stdout);
    },
  };
}

/** Where a program is, if it is installed. Tests that need one are skipped without it, and `.ci/run` installs them. */
export const onPath = (name) => run("sh", ["-c", `command -v ${name}`]).stdout.trim() || undefined;

export const holdfast = (args, options) => run(process.execPath, [HOLDFAST, ...args], options);
export const holdfastCheck = (args, options) =>
  run(process.execPath, [HOLDFAST_CHECK, ...args], { cwd: scratch(), ...options });

/** Arguments that make Node run `source` as a module, with `holdfast/x` naming the built package. */
export function script(source) {
  const built = source.replace(/"holdfast\/(\w+)"/g, (_, name) => JSON.stringify(`${ROOT}/dist/impl/${name}/index.js`));
  return ["--input-type=module", "--eval", built];
}

/** Starts `script(source)` in a child, which is killed when the test ends. */
export function start(source) {
  const child = spawn(process.execPath, script(source), { stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  return { child, spoke: once(child.stdout, "data"), exited: once(child, "exit").then(([status]) => status) };
}
