import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { protocolsOf } from "../../../impl/vendor/upstream.js";
import { filesIn, ROOT } from "../../tests/support/index.js";
import { hasRuntimes, installedProject, manifest, nodeOf, OLDEST_NODES, succeed, write } from "./installed.js";
import { brokenLinks } from "./links.js";

const { folder, project, tarball } = installedProject();

const ours = (name, args, cwd = project) => succeed(join(ROOT, "node_modules/.bin", name), args, { cwd });
const installed = (name, args) => succeed(join(project, "node_modules/.bin", name), args, { cwd: project });

function compile(cwd, moduleResolution, more = {}) {
  const compilerOptions = {
    ...{ strict: true, target: "es2023", types: ["node"], rootDir: ".", outDir: "out", ...more },
    ...{ moduleResolution, module: moduleResolution === "bundler" ? "preserve" : moduleResolution },
  };
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions, include: ["src"], exclude: [] }));
  ours("tsc", [], cwd);
}

const useMailbox = (from) => `
  import { consume, post, readSync } from "${from}";
  await post("state", "typed", "from TypeScript");
  const found = readSync("state", "typed");
  // @ts-expect-error -- the types are real, so a hash that may be null is refused
  const _unchecked: string = found.sha;
  if (found.note !== null) console.log(found.note, (await consume("state", "typed", found.sha)).consumed);`;

test("the mailbox works from the shell", () => {
  const mailbox = (...args) => installed("holdfast", ["mailbox", ...args, "--dir", "state", "--json"]).json;
  mailbox("post", "job", "use the cache");
  const { note, sha } = mailbox("read", "job");
  expect([note, mailbox("consume", "job", "--expect-sha", sha).consumed]).toEqual(["use the cache", true]);
});

test("the mailbox works from TypeScript, and every entry point has types and loads", () => {
  const entries = Object.keys(manifest.exports).filter((entry) => !["./package.json", "./vitest"].includes(entry));
  const imports = entries.map((entry) => `import "holdfast${entry.slice(1)}";`).join("\n");
  write(project, { "src/main.ts": imports + useMailbox("holdfast/mailbox") });
  // Our declarations are checked too, as in a project without skipLibCheck.
  compile(project, "nodenext", { lib: ["es2023"] });
  expect(succeed(process.execPath, ["out/src/main.js"], { cwd: project }).stdout).toBe("from TypeScript true\n");
});

test("holdfast-check runs the mailbox's suite", () => {
  const { json } = installed("holdfast-check", ["mailbox", "--shard", "40/40", "--runs", "8000", "--json"]);
  expect(json.verdict).toBe("pass");
  expect(json.suites[0].faults.kill).toBeGreaterThan(0);
});

test.runIf(hasRuntimes).each(OLDEST_NODES)("both commands and the checker work on Node %s", (version) => {
  const node = (...args) => succeed(nodeOf(version), args, { cwd: project });
  const [command, checker] = Object.values(manifest.bin).map((path) => `node_modules/holdfast/${path}`);
  write(project, {
    "policy.json": JSON.stringify({ owner: "acme", surfaces: [{ path: ["a"], policy: "own", value: 1 }] }),
    "store.mjs": `import fs from "node:fs";
      export const save = (dir) => fs.writeFileSync(dir + "/f", "text");
      export const load = (dir) => fs.existsSync(dir + "/f") && fs.readFileSync(dir + "/f", "utf8");`,
    "check.mjs": `import { checkModule } from "holdfast/check";
      const module = new URL("store.mjs", import.meta.url);
      const recover = (store, dir) => store.load(dir);
      console.log((await checkModule({ module, actors: [(store, dir) => store.save(dir)], recover, faults: ["kill"] })).verdict);`,
  });
  expect(node(command, "policy", "plan", "policy.json", "--target", "s.yaml", "--state", "s").stdout).toContain(
    "+a: 1",
  );
  node(command, "vendor", "add", "mailbox", "--into", version);
  const briefly = ["--shard", "40/40", "--runs", "800", "--workers", "1", "--json"];
  expect(node(checker, "--impl", version, ...briefly).json.verdict).toBe("pass");
  expect(node("check.mjs").stdout).toBe("violation\n");
});

test("the README installs the tarball that npm packs", () => {
  expect(readFileSync(join(ROOT, "README.md"), "utf8")).toContain(
    `npm install /path/to/holdfast/${basename(tarball)} fast-check@4\n`,
  );
});

test("it ships the changelog, and no tests", () => {
  const paths = Object.keys(filesIn(join(project, "node_modules/holdfast")));
  expect(paths).toContain("CHANGELOG.md");
  expect(paths.filter((path) => /\.test\.|(^|\/)tests\/|properties\/(system|examples)\//.test(path))).toEqual([]);
});

test("it ships all that its README, manual and specification link to", () => {
  const files = filesIn(join(project, "node_modules/holdfast"));
  expect(brokenLinks(files)).toEqual([]);
  const { "model/sentinel/laws.ts": _, ...lacking } = files;
  expect(brokenLinks({ ...lacking, "docs/spec/gate.md": "" })).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^docs\/spec\/sentinel\/code.md links to .*laws.ts#L/),
      "docs/spec/gate/code.md links to ../gate.md#gate-1",
    ]),
  );
});

test("publint and attw accept it", () => {
  ours("publint", ["run", tarball, "--strict"]);
  // The checker is an ES module only.
  ours("attw", [tarball, "--no-definitely-typed", "--exclude-entrypoints", "check", "vitest"]);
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
    expect(packages).not.toHaveProperty("koffi");
    mkdirSync(join(into, "node_modules"));
    for (const one of Object.keys(packages)) {
      symlinkSync(join(project, "node_modules", one), join(into, "node_modules", one));
    }
  }
  compile(team, "bundler", { noEmit: true, skipLibCheck: true });
  compile(team, "nodenext", { outDir: ".", skipLibCheck: true, verbatimModuleSyntax: true, noUnusedParameters: true });
  expect(succeed(process.execPath, ["src/main.js"], { cwd: team }).stdout).toBe("from TypeScript true\n");
});
