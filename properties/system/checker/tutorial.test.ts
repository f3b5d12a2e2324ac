import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { holdfastCheck, ROOT, run, scratch } from "../../tests/support/index.js";

/** The tutorial's files in the order that it writes them. Each block opens with its file's name. */
const blocks = [...fs.readFileSync(join(ROOT, "docs/tutorial.md"), "utf8").matchAll(/```ts\n(\/\/ (\S+)\n[^]*?)```/g)];

function project(type: string) {
  const cwd = scratch({ "package.json": JSON.stringify({ type }), "node_modules/.keep": "" });
  fs.symlinkSync(ROOT, join(cwd, "node_modules/holdfast"));
  fs.symlinkSync(join(ROOT, "node_modules/vitest"), join(cwd, "node_modules/vitest"));
  const write = ([, source, name]) => fs.writeFileSync(join(cwd, name), source);
  const vitest = () =>
    run(process.execPath, [join(ROOT, "node_modules/vitest/vitest.mjs"), "run"], { cwd, env: { NO_COLOR: "1" } });
  return { cwd, write, vitest };
}

test("the tutorial has the files that these tests write", () => {
  const names = [
    "tickets.ts",
    "tickets.test.ts",
    "tickets.ts",
    "counter.ts",
    "model.ts",
    "suite.ts",
    "counter.ts",
    "counter.test.ts",
  ];
  expect(blocks.map(([, , name]) => name)).toEqual(names);
});

test("the tutorial's crashTest fails with the line at fault, and passes once the module is fixed", () => {
  const { cwd, write, vitest } = project("commonjs");
  blocks.slice(0, 2).forEach(write);
  const failed = vitest();
  expect(failed.status).toBe(1);
  expect(failed.stderr).toMatch(/serial-order is violated/);
  expect(failed.stderr).toMatch(/tickets\.ts:6/);
  expect(fs.readdirSync(join(cwd, "holdfast-traces"))).toHaveLength(1);

  write(blocks[2]);
  expect(vitest()).toMatchObject({ status: 0 });
});

test.each(["module", "commonjs"])("the tutorial's suite goes from a lost update to a pass, in a %s project", (type) => {
  const { cwd, write, vitest } = project(type);
  blocks.slice(3, 6).forEach(write);
  const failed = holdfastCheck(["./suite.ts", "--json"], { cwd });
  const { invariant, scenario, replay } = failed.json.suites[0].counterexample;
  expect({ status: failed.status, invariant }).toEqual({ status: 1, invariant: "COUNTER-1" });
  expect(scenario.actors.flat().map(({ command }) => command)).toEqual(["add", "add"]);
  expect(run("sh", ["-c", replay], { cwd }).status).toBe(1);

  blocks.slice(6).forEach(write);
  const passed = holdfastCheck(["./suite.ts", "--exhaustive", "--runs", "100", "--json"], { cwd });
  expect(passed.json).toMatchObject({ verdict: "pass", suites: [{ races: [{ complete: true }] }] });
  if (type === "module") expect(vitest().status).toBe(0);
});
