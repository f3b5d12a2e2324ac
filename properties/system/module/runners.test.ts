// A test runner's sandbox changes nothing: what a test's own functions do is simulated there too.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../../tests/module/support.js";
import { ROOT } from "../../tests/support/index.js";

const STORE = `import fs from "node:fs"; export const put = (dir, text) => fs.writeFileSync(dir + "/f", text); export const now = () => Date.now();`;

/** With `checkModule`, `writeFileSync`, `readFile` and `homedir` in scope. */
const TESTS = `
  const options = { module: "./store.mjs", traces: false, setup: (_, dir) => writeFileSync(dir + "/f", "old") };
  test("a torn write is found", async () => {
    const recover = (_, dir) => readFile(dir + "/f", "utf8");
    const report = await checkModule({ ...options, actors: [(store, dir) => store.put(dir, "new")], recover, faults: ["kill"] });
    expect(report.verdict).toBe("violation");
  }, 60_000);
  test("a function of the test is a simulated process", async () => {
    process.env.FROM_TEST = "yes";
    const actor = async (store, dir) => {
      store.put(dir, String(Math.random()));
      await new Promise((done) => setTimeout(done, 3_600_000));
      process.env.HOME = "/elsewhere";
      return { same: new Date().getTime() === store.now(), home: homedir(), given: [process.env.FROM_TEST] };
    };
    const verify = ({ results }) => expect(results).toStrictEqual([{ same: true, home: "/elsewhere", given: ["yes"] }]);
    const report = await checkModule({ ...options, actors: [actor], verify, faults: [] });
    expect([report.verdict, report.doubts, report.counterexample?.detail]).toEqual(["pass", [], undefined]);
    expect(process.env.HOME).not.toBe("/elsewhere");
  }, 60_000);`;

const IMPORTS = `import { writeFileSync } from "fs"; import { readFile } from "node:fs/promises"; import { homedir } from "node:os";
  import { checkModule } from "holdfast/check";`;
const REQUIRES = `const { writeFileSync } = require("fs"), { readFile } = require("fs/promises"), os = require("os");
  const { checkModule } = require("holdfast/check"), homedir = () => os.homedir();`;

function run(files: Record<string, string>, ...args: string[]) {
  const cwd = project({ "store.mjs": STORE, ...files });
  const env = { PATH: process.env.PATH, HOME: cwd, NO_COLOR: "1" };
  const { stdout, stderr } = spawnSync(process.execPath, args, { cwd, env, encoding: "utf8", timeout: 150_000 });
  return stdout + stderr;
}

const JEST = join(ROOT, "node_modules/jest/bin/jest.js");

test("Jest works with no configuration, in CommonJS", () => {
  expect(run({ "package.json": "{}", "a.test.js": REQUIRES + TESTS }, JEST)).toMatch(/Tests: +2 passed, 2 total/);
});

test("Jest works with ES modules", () => {
  expect(run({ "a.test.js": IMPORTS + TESTS }, "--experimental-vm-modules", JEST)).toMatch(/Tests: +2 passed, 2 total/);
});

test.each(["threads", "vmThreads", "vmForks"])("vitest's pool %s works", (pool) => {
  // As an installed package is. One that is linked would be taken for the project's own source.
  const config = `export default { test: { server: { deps: { external: [/\\/dist\\//] } } } };`;
  const files = {
    "vitest.config.js": config,
    "a.test.js": `import { expect, test } from "vitest"; ${IMPORTS}${TESTS}`,
  };
  expect(run(files, join(ROOT, "node_modules/vitest/vitest.mjs"), "run", `--pool=${pool}`)).toMatch(
    /Tests +2 passed \(2\)/,
  );
});

test("an import of the file that require resolves has the checker's names", () => {
  const source = `const file = require.resolve("holdfast/check");
    import(file).then(({ checkModule }) => console.log(typeof checkModule));`;
  expect(spawnSync(process.execPath, ["-e", source], { cwd: project({}), encoding: "utf8" }).stdout).toBe("function\n");
});
