/** A report lists only what was put to the test, and a page replays whole. */
import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { holdfastCheck, scratch } from "../../tests/support/index.js";

/** Every form of one check's report. */
function forms(args, files = { "fixture/f": "old\n" }) {
  const cwd = scratch(files);
  const env = { GITHUB_ACTIONS: "true", GITHUB_STEP_SUMMARY: join(cwd, "summary") };
  const { stdout: text } = holdfastCheck(["--junit", "xml", "--html", "page", "--workers", "1", ...args], { cwd, env });
  const [xml, page, summary] = ["xml", "page", "summary"].map((name) => fs.readFileSync(join(cwd, name), "utf8"));
  const [suite] = holdfastCheck(["--json", "--workers", "1", ...args], { cwd }).json.suites;
  return { text, xml, page, summary, suite };
}

const idsOf = ({ invariants }) => invariants.map(({ id }) => id);
const move = (faults) => ["exec", "--from", "fixture", "--faults", faults, "--", "mv", "f", "g"];

test("exec with one actor and no faults lists no race, atomicity or durability", () => {
  const { suite, page, ...others } = forms(move("none"));
  expect([suite.verdict, suite.conditions, idsOf(suite)]).toEqual(["pass", { alone: "pass" }, ["progress"]]);
  expect(page).not.toMatch(/<th>(serial-order|atomicity|durability)|after a crash/);
  for (const form of [page, ...Object.values(others)]) expect(form).toContain("races with another actor");
});

test("a fault that had no place to strike is not tested, in any form", () => {
  const { text, xml, page, summary, suite } = forms(move("kill,short-write"));
  expect(suite).toMatchObject({ verdict: "pass", untested: ["short-write"], races: [{ kinds: ["kill"] }] });
  expect([suite.conditions, idsOf(suite)]).toEqual([{ alone: "pass", kill: "pass" }, ["atomicity", "progress"]]);
  expect(text).toMatch(/^ {2}pass +alone, kill\n {2}not tested +short-write$/m);
  expect(text).toContain("not covered: short-write, since no run had a write to cut short");
  expect(xml).toContain('name="short-write"><skipped message="not tested">');
  for (const form of [page, summary]) expect(form).toMatch(/>short-write<\/t.><td>not tested</);
});

const SUITE = `
  import { defineSuite, sys } from "${join(import.meta.dirname, "../../../dist/fuzz/index.js")}";
  export default defineSuite({
    spec: { name: "flag", invariants: { SET: { sentence: "It is set." }, LASTS: { sentence: "It lasts." } } },
    model: { step: (set, op) => [op === "get" ? { next: set, result: set } : { next: true, result: true }] },
    starts: { unset: { state: false } },
    commands: ["set", "set again"], closing: ["get"], runs: 0, faults: ["kill"],
    races: [{ start: "unset", actors: [["set"], ["set"]], faults: 0, kinds: [], preemptions: 3, quick: true }],
    bind: (command) => command, blame: () => "SET", progress: "SET", durability: "LASTS",
    *perform(op, root) {
      if (op === "get") return (yield* sys.lstat(root + "/flag", "ENOENT")) !== "ENOENT";
      yield* sys.mkdir(root + "/flag", 0o755, "EEXIST");
      return true;
    },
  });`;

test("a suite with no power cut lists no durability", () => {
  const { text, xml, page, suite } = forms(["flag.mjs"], { "flag.mjs": SUITE });
  expect([suite.verdict, idsOf(suite), suite.sweep]).toEqual([
    "pass",
    ["SET"],
    { steps: 2, killed: 2, complete: true },
  ]);
  for (const form of [text, xml, page]) expect(form).not.toContain("It lasts.");
  expect(text).toContain("not covered: invariants that were not put to the test: LASTS");
});

test("a sweep that --time cuts short claims no total, and no invariant has passed", () => {
  // The time ends in the sweep of the second command, once the first has been counted.
  const slow = SUITE.replace('if (op === "get") return (y', (rest) => {
    const wait = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, globalThis.waited ? 0 : 2000)";
    return `if (op === "set again") { ${wait}; globalThis.waited = true; } ${rest}`;
  });
  const { text, xml, page, suite } = forms(["flag.mjs", "--time", "2", "--runs", "0"], { "flag.mjs": slow });
  expect(suite).toMatchObject({ verdict: "inconclusive", sweep: { complete: false } });
  for (const form of [text, page]) expect(form).not.toMatch(/of the operations\S+ \d+ steps/);
  expect(xml).not.toMatch(/<testcase [^>]*><\/testcase>/);
});

test("a sweep and a race that a violation cuts short claim no total and no bound", () => {
  const check = (source) => forms(["flag.mjs"], { "flag.mjs": source });
  const lying = check(SUITE.replace("return true;", 'return op === "set";'));
  expect(lying.text).toContain("killed at 1 step of an unknown number");
  const raced = SUITE.replace("return true;", 'return op !== "lie";').replace(
    '[["set"], ["set"]]',
    '[["set"], ["lie"]]',
  );
  const [race] = check(raced).suite.races;
  expect([race.complete, race.preemptions]).toEqual([false, undefined]);
});

test("a page replays all of its findings, and says which no longer fit", () => {
  const scenario = (actor) => JSON.stringify({ setup: "echo old > f", actors: [actor], faults: ["kill", "power-cut"] });
  const cwd = scratch({ "a.json": scenario("echo new > t && mv t f"), "b.json": scenario("echo new > f") });
  const check = (...args) => holdfastCheck([...args, "--json"], { cwd });
  const findingsOf = ({ suites }) => suites.flatMap(({ name, findings }) => findings.map(({ id }) => `${name} ${id}`));
  const found = findingsOf(check("exec", "a.json", "b.json", "--workers", "1", "--html", "page.html").json);
  expect(found.length).toBeGreaterThan(3);
  expect(findingsOf(check("--replay", "page.html").json)).toEqual(found);

  fs.writeFileSync(join(cwd, "a.json"), scenario("true"));
  const { status, json } = check("exec", "--replay", "page.html");
  expect([status, findingsOf(json)]).toEqual([1, found.filter((one) => one.startsWith("b "))]);
  expect(json.suites.at(-1).doubts[0]).toMatch(/^trace 1 of \d was not replayed: the trace no longer fits/);
  fs.writeFileSync(join(cwd, "b.json"), scenario("true"));
  expect(check("--replay", "page.html").status).toBe(2);
});

test("a page of a suite replays each of its traces", () => {
  const cwd = scratch({
    "a.mjs": SUITE.replace("return true;", "return 1;"),
    "b.mjs": SUITE.replace("return true;", "return 2;"),
  });
  holdfastCheck(["a.mjs", "b.mjs", "--workers", "1", "--html", "page.html"], { cwd });
  expect(holdfastCheck(["--replay", "page.html"], { cwd }).stdout).toMatch(
    /returned 1[^]*returned 2[^]*replayed 2 of the page's 2/,
  );
});
