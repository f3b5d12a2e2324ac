import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { holdfastCheck, ROOT, run, scratch } from "../../tests/support/index.js";

const [TUTORIAL, SUITES] = ["tutorial", "suites"].map((page) => fs.readFileSync(join(ROOT, `docs/${page}.md`), "utf8"));
/** The files of both pages, in the order that they write them. Each block opens with its file's name. */
const blocks = [...(TUTORIAL + SUITES).matchAll(/```ts\n(\/\/ (\S+)\n[^]*?)```/g)];

function project(type: string) {
  const cwd = scratch({ "package.json": JSON.stringify({ type }), "node_modules/.keep": "" });
  fs.symlinkSync(ROOT, join(cwd, "node_modules/holdfast"));
  for (const name of ["vitest", "fast-check"])
    fs.symlinkSync(join(ROOT, "node_modules", name), join(cwd, "node_modules", name));
  const write = ([, source, name]) => fs.writeFileSync(join(cwd, name), source);
  const vitest = () =>
    run(process.execPath, [join(ROOT, "node_modules/vitest/vitest.mjs"), "run"], { cwd, env: { NO_COLOR: "1" } });
  return { cwd, write, vitest };
}

test("the pages have the files that these tests write", () => {
  const tutorial = ["tickets.ts", "tickets.test.ts", "tickets.ts", "tickets.test.ts"];
  const suite = ["counter.ts", "model.ts", "suite.ts", "counter.ts", "counter.test.ts"];
  expect(blocks.map(([, , name]) => name)).toEqual([...tutorial, ...suite]);
});

const withOptions = ([whole, source, name], more) => [
  whole,
  source.replace("  recover:", `  ${more}\n  recover:`),
  name,
];

test("the tutorial's test prints its table, and passes with the line that it prints", () => {
  const { write, vitest } = project("commonjs");
  // On a busy machine a minute may not reach the whole table.
  [blocks[0], withOptions(blocks[1], "time: 170, work: 3000,")].forEach(write);
  const { status, stderr } = vitest();
  expect(status).toBe(1);
  for (const line of /```text\n([^]*?)\n```/.exec(TUTORIAL)![1].split("\n"))
    expect(stderr.replace(/ +/g, " ")).toContain(line.replace(/ +/g, " "));
  expect(stderr).toMatch(/tickets\.ts:16/);
  write(withOptions(blocks[1], `runs: 0, faults: ["power-cut"], ${/accept: \[.*/.exec(stderr)![0]}`));
  expect(vitest()).toMatchObject({ status: 0, stdout: expect.stringContaining("race:lost (accepted)") });
}, 400_000);

test("the fixed module keeps the tutorial's model, and one that ignores its count does not", () => {
  const { write, vitest } = project("module");
  [blocks[2], withOptions(blocks[3], "runs: 0, faults: [],")].forEach(write);
  expect(vitest()).toMatchObject({ status: 0 });
  write(["", blocks[2][1].replace("ticket + count", "ticket + 1"), "tickets.ts"]);
  expect(vitest()).toMatchObject({ status: 1, stderr: expect.stringContaining("alone:corrupt") });
});

test.each(["module", "commonjs"])("the manual's suite goes from a lost update to a pass, in a %s project", (type) => {
  const { cwd, write, vitest } = project(type);
  blocks.slice(4, 7).forEach(write);
  const failed = holdfastCheck(["./suite.ts", "--json"], { cwd });
  const { invariant, scenario, replay } = failed.json.suites[0].counterexample;
  expect({ status: failed.status, invariant }).toEqual({ status: 1, invariant: "COUNTER-1" });
  expect(scenario.actors.flat().map(({ command }) => command)).toEqual(["add", "add"]);
  expect(run("sh", ["-c", replay], { cwd }).status).toBe(1);

  blocks.slice(7).forEach(write);
  const passed = holdfastCheck(["./suite.ts", "--exhaustive", "--runs", "100", "--json"], { cwd });
  expect(passed.json.verdict).toBe("pass");
  expect(passed.json.suites[0].races).toContainEqual(
    expect.objectContaining({ actors: [["add"], ["add"]], complete: true }),
  );
  if (type === "module") expect(vitest().status).toBe(0);
});
