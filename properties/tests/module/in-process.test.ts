import fs from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { check, defineSuite, formatReport } from "../../../fuzz/index.js";
import { callExport } from "../../../fuzz/module/in-process.js";
import { ROOT, scratch } from "../support/index.js";

const script = new URL("fixtures/counting.ts", import.meta.url).href;

function counter(library: string, env = {}) {
  const module = pathToFileURL(join(library, "impl/files/index.ts")).href;
  return defineSuite<number, { op: string }, unknown>({
    spec: {
      name: "counter",
      invariants: { COUNTS: { sentence: "" }, ENDS: { sentence: "" }, LASTS: { sentence: "" } },
    },
    model: {
      step: (count, { op }) =>
        op === "get" ? [{ next: count, result: count }] : [{ next: count + 1, result: count + 1, durable: true }],
    },
    starts: { zero: { state: 0, files: { count: "0" } } },
    commands: ["add", "addSync"],
    bind: (op) => ({ op }),
    perform: ({ op }, root) => callExport({ root, module, script, name: op, args: [`${root}/count`], env }),
    closing: ["get"],
    sweep: { recovery: [] },
    faults: ["kill", "power-cut", "pause"],
    blame: () => "COUNTS",
    progress: "ENDS",
    durability: "LASTS",
  });
}

/** A copy of the implementation with one edit. */
function edited(file: string, before: string | RegExp, after: string) {
  const copy = scratch();
  for (const part of ["impl", "spec"]) fs.cpSync(join(ROOT, part), join(copy, part), { recursive: true });
  fs.symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  const source = fs.readFileSync(join(copy, file), "utf8");
  expect(source.replace(before, after)).not.toBe(source);
  fs.writeFileSync(join(copy, file), source.replace(before, after));
  return copy;
}

test.each([{}, { HOLDFAST_ADDON: "0" }])(
  "public functions are operations of a suite, with the environment %j",
  (env) => {
    const report = check(counter(ROOT, env), { runs: 10 });
    expect(report.verdict, formatReport(report)).toBe("pass");
    expect(report.faults.powerCut).toBeGreaterThan(0);
  },
);

test("a driver that does not wait for its sync is caught", () => {
  const copy = edited("impl/runtime/pool.ts", "fs.fsync(fd, done)", "(fs.fsync(fd, () => undefined), done(null))");
  const { counterexample } = check(counter(copy), { runs: 0 });
  expect(counterexample?.rows.map(({ text }) => text)).toContain("POWER CUT");
});

test("a driver whose lock does not exclude is caught", () => {
  const copy = edited("impl/sys/locks.ts", /(export function\* tryLock\(.*\{)/, "$1 return true;");
  expect(check(counter(copy), { runs: 0 }).counterexample?.scenario.actors).toHaveLength(2);
});
