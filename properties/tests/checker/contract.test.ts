import fs from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { check, formatReport, sys } from "../../../fuzz/index.js";
import { callExport } from "../../../fuzz/module/in-process.js";
import { parseTrace } from "../../../fuzz/report/replay.js";
import { scratch } from "../support/index.js";
import { counter, get, race } from "./counter.js";

test.each(["power-cut", "powerCut", "POWER_CUT"])("a suite may call a fault %s", (name) => {
  const suite = { ...counter, faults: [name], races: [race([["increment"]], { faults: 1, kinds: [name] })], runs: 0 };
  const report = check(suite);
  expect(report).toEqual(
    check({ ...suite, faults: ["power-cut"], races: [{ ...suite.races[0], kinds: ["power-cut"] }] }),
  );
  expect(report.faults.powerCut).toBeGreaterThan(0);
  expect(formatReport(report)).toMatch(/faults: \d+ power-cut\n[^]*up to 1 of power-cut/);
});

test("a report counts faults under the fields that the manual gives", () => {
  expect(Object.keys(check({ ...counter, commands: [] }).faults).join(", ")).toBe(
    "kill, error, stickyError, shortWrite, powerCut, pause, clockJump, signal, clock",
  );
});

test("a stored trace may spell its faults without hyphens", () => {
  const faults = [
    { kind: "stickyError", errno: "EIO" },
    { kind: "shortWrite" },
    { kind: "powerCut", choice: 1 },
    { kind: "clockJump", ms: 5 },
  ];
  const scenario = { start: "zero", actors: [], closing: faults.map((fault) => ({ at: 0, fault })) };
  const trace = parseTrace("t.json", { format: 1, suite: "counter", invariant: "COUNT", scenario, steps: [] });
  expect(trace.scenario.closing.map(({ fault }) => fault.kind)).toEqual([
    "sticky-error",
    "short-write",
    "power-cut",
    "clock-jump",
  ]);
});

describe("what cannot be simulated is no violation", () => {
  const reading = (perform, more = {}) =>
    check({ ...counter, commands: ["get"], closing: [], faults: ["error"], runs: 0, perform, ...more });

  const after = (extra) =>
    function* (_, root) {
      yield* extra(root);
      return yield* get(root);
    };

  const logging = (root) => (fs.appendFileSync(`${root}/log`, "get\n"), []);

  test.each([
    ["a log written with node:fs", logging, "calls node:fs itself"],
    ["a path outside the root", () => sys.stat("/"), "outside the folder"],
    ["a call that the disk lacks", (root) => [{ name: "statfs", path: root }], 'no call "statfs"'],
  ])("%s", (_, extra, doubt) => {
    expect(reading(after(extra), { disk: "windows" })).toMatchObject({
      verdict: "inconclusive",
      doubts: [expect.stringContaining(doubt)],
    });
  });

  test("a log that only the real folder shows", () => {
    const atEnd = (view) => (view.text("log") === null ? null : { invariant: "COUNT", detail: "a stray file" });
    expect(reading(after(logging), { atEnd }).verdict).toBe("inconclusive");
  });

  test("a log written while a start is set up", () => {
    const starts = { zero: { ...counter.starts.zero, setup: (root) => after(logging)(null, root) } };
    expect(reading(counter.perform, { starts, disk: "windows" }).verdict).toBe("inconclusive");
  });

  test.each([
    [3000, "pass"],
    [12_000, "inconclusive"],
  ])("an operation with %i more calls gives %s", (count, verdict) => {
    function* many(root) {
      for (let index = 0; index < count; index++) yield* sys.stat(`${root}/${index}`, "ENOENT");
    }
    const starts = { zero: { ...counter.starts.zero, commands: [], closing: ["get"] } };
    expect(reading(after(many), { starts }).verdict).toBe(verdict);
  });

  test.each([
    ['console.log("get")', "pass"],
    ['fs.appendFileSync(path + ".log", "get")', "pass"],
    ['fs.appendFileSync(path + ".more", "get")', "inconclusive"],
    ['fs.appendFileSync(path + "/../../../log", "get")', "pass"],
    ['fs.writeFileSync(path + "/../../../log", "get")', "inconclusive"],
    ['fs.createWriteStream(path + "/../../../log", { flags: "a" }).write("get")', "pass"],
    ['fs.createWriteStream(path, { flags: "a" }).write("get")', "inconclusive"],
    ["fs.statfsSync(path)", "inconclusive"],
  ])("a public function that calls %s gives %s", (code, verdict) => {
    const folder = scratch({ "get.mjs": `import fs from "node:fs"; export function get(path) { ${code}; return 0; }` });
    const module = pathToFileURL(join(folder, "get.mjs")).href;
    const report = reading((_, root) => callExport({ root, module, name: "get", args: [`${root}/count`] }));
    expect(report.verdict, formatReport(report)).toBe(verdict);
  });
});
