/** `npm run drop-syncs`: removes each sync in `impl/` in turn, in a copy of the build, and expects a suite to fail. */
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { newProgram, runProgram } from "../../impl/cli/command-line.js";
import { BUILT_IN, loadSuite } from "../suites.js";

const ROOT = join(import.meta.dirname, "../../..");
/** A call of `fsync`, or of a helper that does nothing but sync. */
const SITE = /(?<!function\* ?)\b(?:sys\.fsync|sync[A-Z]\w*)(?=\()/g;

interface Site {
  /** Relative to the root, without its extension. */
  readonly module: string;
  readonly line: number;
  /** The built module without this call. */
  readonly dropped: string;
}

function sitesIn(module: string): Site[] {
  const source = readFileSync(join(ROOT, `${module}.ts`), "utf8");
  const built = readFileSync(join(ROOT, "dist", `${module}.js`), "utf8");
  const lines = [...source.matchAll(SITE)].map(({ index }) => source.slice(0, index).split("\n").length);
  const calls = [...built.matchAll(SITE)];
  if (calls.length !== lines.length) throw new Error(`the build of ${module} is out of date: run npm run build`);
  return calls.map(({ 0: name, index }, place) => ({
    module,
    line: lines[place] ?? 0,
    dropped: `${built.slice(0, index)}(function* () {})${built.slice(index + name.length)}`,
  }));
}

/** Commands that could notice the loss, cheapest first. Shared code may be needed by any suite. */
async function judgesOf(module: string): Promise<string[][]> {
  const folder = module.split("/")[1] ?? "";
  const names =
    folder === "files" ? [...new Set(["files", "mailbox", ...BUILT_IN])] : BUILT_IN.filter((name) => name === folder);
  const suites = await Promise.all(names.map(loadSuite));
  const simulated = names.filter((_, index) => !suites[index]?.realFolderOnly);
  const check = "dist/properties/main.js";
  return [
    ...names.map((name) => [check, name, "--runs", "0"]),
    ...simulated.map((name) => [check, name, "--exhaustive"]),
    ...names.filter((name) => !simulated.includes(name)).map((name) => ["dist/properties/reality/power-cuts.js", name]),
  ];
}

/** The suite that fails and the invariant that it names, or null if all pass. */
async function noticed({ module, dropped }: Site, copy: string): Promise<string | null> {
  const path = join(copy, "dist", `${module}.js`);
  const intact = readFileSync(path);
  writeFileSync(path, dropped);
  try {
    for (const args of await judgesOf(module)) {
      const { status, stdout } = spawnSync(process.execPath, args, { cwd: copy, encoding: "utf8" });
      const [, invariant] = /^(\S+) is violated/m.exec(stdout) ?? [];
      if (status === 1 && invariant) return `${args[1]} fails ${invariant}`;
    }
    return null;
  } finally {
    writeFileSync(path, intact);
  }
}

async function main(prefixes: string[]): Promise<void> {
  const sites = readdirSync(join(ROOT, "impl"), { recursive: true, encoding: "utf8" })
    .flatMap((path) => (path.endsWith(".ts") ? [`impl/${path.slice(0, -3)}`] : []))
    .filter((module) => prefixes.length === 0 || prefixes.some((prefix) => `${module}.ts`.startsWith(prefix)))
    .sort()
    .flatMap(sitesIn);
  const copy = mkdtempSync(join(tmpdir(), "holdfast-drop-syncs-"));
  try {
    for (const name of ["dist", "package.json"]) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
    symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
    let missed = 0;
    for (const site of sites) {
      const verdict = await noticed(site, copy);
      if (verdict === null) missed++;
      console.log(`${site.module}.ts:${site.line}: ${verdict ?? "NOT NOTICED"}`);
    }
    console.log(`${sites.length - missed} of ${sites.length} syncs are needed by a suite`);
    if (missed > 0 || sites.length === 0) process.exitCode = 1;
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}

const program = newProgram("drop-syncs", "Exits 0 only if the loss of each sync fails a suite.")
  .argument("[path...]", "only the syncs under these, such as impl/mailbox")
  .action(main);
await runProgram(program, process.argv.slice(2), 3);
