import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { holdfastCheck, ROOT, run, scratch } from "../support/index.js";

/** The tutorial's files in the order that it writes them. Each block opens with its file's name. */
const blocks = [...fs.readFileSync(join(ROOT, "docs/tutorial.md"), "utf8").matchAll(/```ts\n(\/\/ (\S+)\n[^]*?)```/g)];

test.each(["module", "commonjs"])("the tutorial goes from a lost update to a pass, in a %s project", (type) => {
  const cwd = scratch({ "package.json": JSON.stringify({ type }), "node_modules/.keep": "" });
  fs.symlinkSync(ROOT, join(cwd, "node_modules/holdfast"));
  fs.symlinkSync(join(ROOT, "node_modules/vitest"), join(cwd, "node_modules/vitest"));
  const write = ([, source, name]) => fs.writeFileSync(join(cwd, name), source);
  expect(blocks.map(([, , name]) => name)).toEqual([
    "counter.ts",
    "model.ts",
    "suite.ts",
    "counter.ts",
    "counter.test.ts",
  ]);

  blocks.slice(0, 3).forEach(write);
  const failed = holdfastCheck(["./suite.ts", "--json"], { cwd });
  const { invariant, scenario, replay } = failed.json.suites[0].counterexample;
  expect({ status: failed.status, invariant }).toEqual({ status: 1, invariant: "COUNTER-1" });
  expect(scenario.actors.flat().map(({ command }) => command)).toEqual(["add", "add"]);
  expect(run("sh", ["-c", replay]).status).toBe(1);

  blocks.slice(3).forEach(write);
  const passed = holdfastCheck(["./suite.ts", "--exhaustive", "--runs", "100", "--json"], { cwd });
  expect(passed.json).toMatchObject({ verdict: "pass", suites: [{ races: [{ complete: true }] }] });
  if (type === "module") {
    expect(run(process.execPath, [join(ROOT, "node_modules/vitest/vitest.mjs"), "run"], { cwd }).status).toBe(0);
  }
});
