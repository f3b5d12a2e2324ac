import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { protocolsOf } from "../../impl/vendor/upstream.js";
import { filesIn, ROOT, run } from "./support/index.js";

const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const folder = mkdtempSync(join(tmpdir(), "holdfast-test-"));
const project = join(folder, "project");
const tarball = join(folder, `holdfast-${manifest.version}.tgz`);

/** npm needs its own settings and cache to reach the registry. */
const NPM_ENV = { HOME: process.env.HOLDFAST_TEST_REAL_HOME };

function succeed(program, args, options) {
  const result = run(program, args, { cwd: project, ...options });
  expect(result.status, result.stdout + result.stderr).toBe(0);
  return result;
}

const ours = (name, args, options) => succeed(join(ROOT, "node_modules/.bin", name), args, options);
const installed = (name, args) => succeed(join(project, "node_modules/.bin", name), args);

function compile(cwd, moduleResolution, more = {}) {
  const compilerOptions = {
    ...{ strict: true, target: "es2023", types: ["node"], rootDir: ".", outDir: "out", ...more },
    ...{ moduleResolution, module: moduleResolution === "bundler" ? "preserve" : moduleResolution },
  };
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions, include: ["src"], exclude: [] }));
  ours("tsc", [], { cwd });
}

function write(cwd, files) {
  mkdirSync(join(cwd, "src"), { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
}

const useMailbox = (from) => `
  import { consume, post, readSync } from "${from}";
  await post("state", "typed", "from TypeScript");
  const found = readSync("state", "typed");
  // @ts-expect-error -- the types are real, so a hash that may be null is refused
  const _unchecked: string = found.sha;
  if (found.note !== null) console.log(found.note, (await consume("state", "typed", found.sha)).consumed);`;

beforeAll(() => {
  // Packed from a copy without scripts, since building again would rewrite dist under the other tests.
  const source = join(folder, "source");
  cpSync(ROOT, source, { recursive: true, filter: (path) => !["node_modules", ".git"].includes(basename(path)) });
  writeFileSync(join(source, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  succeed("npm", ["pack", "--pack-destination", folder], { cwd: source, env: NPM_ENV });

  write(project, { "package.json": '{ "type": "module" }' });
  const types = `@types/node@${manifest.devDependencies["@types/node"]}`;
  succeed("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", tarball, types], { env: NPM_ENV });
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

test("the mailbox works from the shell", () => {
  const mailbox = (...args) => installed("holdfast", ["mailbox", ...args, "--dir", "state", "--json"]).json;
  mailbox("post", "job", "use the cache");
  const { note, sha } = mailbox("read", "job");
  expect([note, mailbox("consume", "job", "--expect-sha", sha).consumed]).toEqual(["use the cache", true]);
});

test("the mailbox works from TypeScript, and every entry point has types and loads", () => {
  const entries = Object.keys(manifest.exports).filter((entry) => !entry.endsWith(".json"));
  const imports = entries.map((entry) => `import "holdfast${entry.slice(1)}";`).join("\n");
  write(project, { "src/main.ts": imports + useMailbox("holdfast/mailbox") });
  // Our declarations are checked too, as in a project without skipLibCheck.
  compile(project, "nodenext", { lib: ["es2023"] });
  expect(succeed(process.execPath, ["out/src/main.js"]).stdout).toBe("from TypeScript true\n");
});

test("holdfast-check runs the mailbox's suite", () => {
  const { json } = installed("holdfast-check", ["mailbox", "--shard", "40/40", "--runs", "8000", "--json"]);
  expect(json.verdict).toBe("pass");
  expect(json.suites[0].faults.kill).toBeGreaterThan(0);
});

test("publint and attw accept it as an ES module package", () => {
  ours("publint", ["run", tarball, "--strict"]);
  ours("attw", [tarball, "--profile", "esm-only", "--no-definitely-typed"]);
});

test("each protocol's copy compiles under nodenext and bundler, and runs, with just the packages that add names", () => {
  const team = join(folder, "team");
  const protocols = protocolsOf();
  const loads = protocols.map((name) => `import "./${name}/impl/${name}/index.js";`).join("\n");
  write(team, {
    "package.json": '{ "type": "module" }',
    "src/main.ts": loads + useMailbox("./mailbox/impl/mailbox/index.js"),
  });
  mkdirSync(join(team, "node_modules"));
  symlinkSync(join(project, "node_modules/@types"), join(team, "node_modules/@types"));
  for (const name of protocols) {
    const into = join(team, "src", name);
    const { packages } = installed("holdfast", ["vendor", "add", name, "--into", into, "--json"]).json;
    expect(filesIn(into).LICENSE).toContain("MIT License");
    // Each copy gets its own packages, so that one cannot make up for what another failed to name.
    mkdirSync(join(into, "node_modules"));
    for (const one of Object.keys(packages)) {
      symlinkSync(join(project, "node_modules", one), join(into, "node_modules", one));
    }
  }
  compile(team, "bundler", { noEmit: true, skipLibCheck: true });
  compile(team, "nodenext", { outDir: ".", skipLibCheck: true, verbatimModuleSyntax: true, noUnusedParameters: true });
  expect(succeed(process.execPath, ["src/main.js"], { cwd: team }).stdout).toBe("from TypeScript true\n");
});
