/** What a test runner makes of a failing check: its annotation, its code frame, and the replay of its trace. */
import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { project } from "../../tests/module/support.js";
import { ROOT, run } from "../../tests/support/index.js";

const STORE = `import fs from "node:fs";
if (typeof __vite_ssr_import__ === "function") console.log("::the module was run by vitest");
export function put(dir, text) {
  fs.writeFileSync(dir + "/t", text);
  fs.renameSync(dir + "/t", dir + "/f");
}
export function tear(dir, text) {
  fs.writeFileSync(dir + "/f", text);
}`;

const options = (call, module = "./store.mjs") =>
  `{ module: "${module}", setup: (store, dir) => store.put(dir, "old"), actors: [(store, dir) => store.${call}(dir, "new")], faults: ["kill"] }`;

/** A project in the subfolder `app` of a repository. */
function repository(files) {
  // As an installed package is. One that is linked would be taken for the project's own source.
  const config = `export default { test: { server: { deps: { external: [/\\/dist\\//] } } } };`;
  const own = Object.entries({
    "store.mjs": STORE,
    "vitest.config.js": config,
    "package.json": '{"type":"module"}',
    ...files,
  });
  const root = project(Object.fromEntries(own.map(([name, text]) => [`app/${name}`, text])));
  const env = { GITHUB_ACTIONS: "true", GITHUB_WORKSPACE: root, NO_COLOR: "1" };
  const cwd = join(root, "app");
  const node = (args, more = {}) => run(process.execPath, args, { cwd, env: { ...env, ...more } });
  return { cwd, node };
}

const VITEST = join(ROOT, "node_modules/vitest/vitest.mjs");
const JEST = join(ROOT, "node_modules/jest/bin/jest.js");
const IMPORTS = `import { describe } from "vitest"; import { crashTest } from "holdfast/vitest";`;
const tracesOf = (cwd) => fs.readdirSync(join(cwd, "holdfast-traces")).map((name) => `holdfast-traces/${name}`);

test("under the example workflow, each failing crashTest has one annotation: at its culprit, or else at itself", () => {
  const workflow = parse(fs.readFileSync(join(ROOT, "docs/examples/crash-tests.yml"), "utf8"));
  const { steps } = workflow.jobs["crash-tests"];
  const [, , ...args] = steps.find((step) => step.run?.startsWith("npx vitest")).run.split(" ");
  const { cwd, node } = repository({
    "node_modules/library/index.mjs": STORE,
    "a.test.js": [
      IMPORTS,
      `crashTest("torn", ${options("tear")});`,
      `crashTest("in a library", ${options("tear", "./node_modules/library/index.mjs")});`,
      `crashTest("no culprit", { module: "./store.mjs", actors: [() => 1] });`,
      `crashTest("sound", ${options("put")});`,
    ].join("\n"),
  });
  const { status, stdout, stderr } = node([VITEST, ...args]);
  const annotations = [...stdout.matchAll(/^::error file=(.*),title=a\.test\.js > (.*),line=(\d+),/gm)];
  expect([status, annotations.map((match) => match.slice(1))], stderr).toEqual([
    1,
    [
      [join(cwd, "store.mjs"), "torn", "8"],
      [join(cwd, "a.test.js"), "in a library", "3"],
      [join(cwd, "a.test.js"), "no culprit", "4"],
    ],
  ]);
  expect((stdout + stderr).match(/^::/gm)).toHaveLength(3);
  expect(stderr).toMatch(/ 8\| {3}fs\.writeFileSync\(dir \+ "\/f", text\);\n +\| {3}\^/);
  expect(steps.at(-1).with.path).toContain("**/holdfast-traces\n");
  expect(tracesOf(cwd)).toHaveLength(2);
});

test("HOLDFAST_REPLAY leaves alone a test of the same name in another file or group", () => {
  const sound = `crashTest("saves", ${options("put")})`;
  const { cwd, node } = repository({
    "a.test.js": `${IMPORTS} crashTest("saves", ${options("tear")}); describe("again", () => ${sound});`,
    "b.test.js": `${IMPORTS} ${sound};`,
  });
  const vitest = (env) => node([VITEST, "run", "--reporter=json", "--no-isolate", "--maxWorkers=1"], env).json;
  vitest({});
  const { testResults } = vitest({ HOLDFAST_REPLAY: tracesOf(cwd)[0] });
  const failures = testResults.flatMap((file) => file.assertionResults.flatMap((one) => one.failureMessages));
  expect(failures).toEqual([expect.stringContaining("only the trace")]);
});

test.each([
  [
    "node:test",
    ["--test", "--test-reporter=spec", "a.test.cjs", "b.test.cjs"],
    'const { test } = require("node:test");',
  ],
  ["Jest", [JEST, "--runInBand", "--testRegex", "test.cjs$"], ""],
])("under %s, formatAnnotations names the line, and a trace replays in its own file only", (_, args, prelude) => {
  const file = (call) => `${prelude} test("saves", async () => { await require("./shared.cjs")(${options(call)}); });`;
  const { cwd, node } = repository({
    "shared.cjs": `const { checkModule, formatAnnotations } = require("holdfast/check");
      module.exports = async (options) => {
        const report = await checkModule(options);
        process.stdout.write(formatAnnotations(report) + "\\n" + report.verdict + " in " + report.scope + "\\n");
      };`,
    "a.test.cjs": file("tear"),
    "b.test.cjs": file("put"),
  });
  expect(node(args).stdout.match(/^::.*?(?=,title)/gm)).toEqual(["::error file=app/store.mjs,line=8"]);
  const { stdout } = node(args, { HOLDFAST_REPLAY: tracesOf(cwd)[0] });
  expect(stdout.match(/^(pass|violation) in \w+/gm).sort()).toEqual(["pass in 1", "violation in only"]);
});
