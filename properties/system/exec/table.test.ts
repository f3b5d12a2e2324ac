/** The table of conditions and findings, and `accept`. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { holdfastCheck, run, scratch } from "../../tests/support/index.js";
import { check, checkByCommand } from "./support.js";

const idsOf = ({ findings }) => findings.map(({ id }) => id);
const UNSYNCED = { setup: "echo old > f", actors: ["echo new > t && mv t f"], faults: ["kill", "power-cut"] };
const ADD = "read n < n; echo $((n + 1)) > t$$; mv t$$ n";

test("each harm of a condition is a finding, worst first, and its trace replays as that finding", () => {
  const { status, suite } = checkByCommand(UNSYNCED);
  expect([status, suite.conditions]).toEqual([1, { alone: "pass", kill: "pass", "power-cut": "violation" }]);
  expect(idsOf(suite)).toEqual(["power-cut:corrupt", "power-cut:lost"]);
  expect(suite.counterexample).toEqual(suite.findings[0].counterexample);
  for (const { id, counterexample } of suite.findings) {
    const replayed = run("sh", ["-c", `${counterexample.replay} --json`]);
    expect([replayed.status, idsOf(replayed.json.suites[0])]).toEqual([1, [id]]);
  }
});

test("an accepted finding hides no other, and one that has gone is mentioned", () => {
  const { suite } = check({ ...UNSYNCED, accept: ["power-cut:corrupt"] });
  expect(suite).toMatchObject({ verdict: "violation", violated: "durability", gone: [] });
  expect(suite.findings.map(({ accepted }) => accepted)).toEqual([true, false]);
  const all = check({ ...UNSYNCED, accept: ["power-cut", "kill:lost"] }).suite;
  expect(all).toMatchObject({ verdict: "pass", counterexample: null, gone: ["kill:lost"] });
});

test("the line that a failing report prints makes it pass", () => {
  const folder = scratch({ "fixture/f": "old\n", "s.json": JSON.stringify(UNSYNCED) });
  const exec = (...args) => holdfastCheck(["exec", "--workers", "1", ...args], { cwd: folder });
  expect(exec("s.json").stdout).toContain('  "accept": ["power-cut:corrupt", "power-cut:lost"],\n');
  const command = ["--from", "fixture", "--faults", "kill", "--", "sh", "-c", "echo new > f"];
  const [, ...pasted] = /^ {2}(--accept) (.*)$/m.exec(exec(...command).stdout);
  expect(exec(...pasted, ...command)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("kill:corrupt (accepted)"),
  });
});

test("JUnit, GitHub and HTML reports show the table", () => {
  const folder = scratch({ "s.json": JSON.stringify({ ...UNSYNCED, accept: ["power-cut:corrupt", "kill"] }) });
  const env = { GITHUB_ACTIONS: "true", GITHUB_STEP_SUMMARY: join(folder, "summary") };
  const { stderr } = holdfastCheck(["exec", "s.json", "--junit", "r.xml", "--html", "r.html"], { cwd: folder, env });
  const [xml, page, summary] = ["r.xml", "r.html", "summary"].map((name) => readFileSync(join(folder, name), "utf8"));
  expect(xml).toContain('tests="4" failures="1" errors="0" skipped="1"');
  expect(xml).toMatch(/name="power-cut:corrupt"><skipped message="accepted[^]*name="power-cut:lost"><failure/);
  expect(stderr.match(/^::\w+ title=.*?(?=::)/gm)).toEqual([
    "::error title=s%3A power-cut%3Alost",
    "::notice title=s%3A kill is no longer found",
  ]);
  for (const text of [page, summary]) expect(text).toContain("<td>violation</td><td>corrupt (accepted), lost</td>");
  const replayed = holdfastCheck(["--replay", "r.html", "--json"], { cwd: folder });
  expect(idsOf(replayed.json.suites[0])).toEqual(["power-cut:lost"]);
});

test("a harm that a race does by itself is not listed again with a fault", () => {
  const { suite } = check({ setup: "echo 0 > n", actors: [ADD, ADD], faults: ["kill"] });
  expect(idsOf(suite)).toEqual(["race:lost"]);
  expect(suite.conditions).toMatchObject({ alone: "pass", race: "violation", kill: "pass" });
});

test("a harm that needs both a race and a fault is listed under both", () => {
  const log = (name) => `exec 3>>log; printf ${name} >&3; printf ${name} >&3`;
  const verify = "case $(cat log) in aba | bab) exit 1; esac";
  const { suite } = check({ setup: ": > log", actors: [log("a"), log("b")], faults: ["kill"], verify });
  expect(idsOf(suite)).toEqual(["race+kill:verify"]);
  expect(suite.conditions).toEqual({ alone: "pass", race: "pass", kill: "pass", "race+kill": "violation" });
});

test("a fault that needs the second actor to go first needs no race", () => {
  const scenario = {
    setup: "mkdir a b",
    actors: [": > a/f; sync a", ": > b/f; sync b; echo saved"],
    faults: ["power-cut"],
  };
  const { suite } = check({
    ...scenario,
    verify: '! grep -q \'"exit":0,"stdout":"saved\' "$HOLDFAST_RESULTS" || [ -e a/f ]',
  });
  expect(idsOf(suite)).toEqual(["power-cut:verify"]);
});

const writers = ["a", "b"].map((name) => `exec 3>>log; for i in 1 2 3 4 5; do printf ${name} >&3; done`);
const CROWDED = { setup: ": > log", actors: writers, faults: ["kill"], verify: "true" };

test("races that outlast the budget leave the other conditions their verdicts", () => {
  const { status, suite } = checkByCommand(CROWDED, {}, ["--runs", "100"]);
  expect([status, suite.runs]).toEqual([3, 100]);
  expect(suite.conditions).toEqual({ alone: "pass", race: "inconclusive", kill: "pass", "race+kill": "inconclusive" });
  expect(checkByCommand(CROWDED, {}, ["--runs", "100", "--accept", "race"]).status).toBe(0);
});

test("a condition with more runs than the budget starves no other", () => {
  const actor = "for name in 1 2 3 4 5 6 7; do : > $name; done; printf ab > f";
  const scenario = { actors: [actor], faults: ["power-cut", "short-write"], verify: "true" };
  const { suite } = checkByCommand(scenario, {}, ["--runs", "20"]);
  expect(suite.conditions).toEqual({ alone: "pass", "short-write": "pass", "power-cut": "inconclusive" });
});

test("a check that has failed does not search a harmed condition to its end, and says so", () => {
  const { suite } = check({ ...CROWDED, faults: [], verify: "grep -q -e aaaaa log && grep -q bbbbb log" });
  expect([idsOf(suite), suite.doubts, suite.runs < 30]).toEqual([["race:verify"], [], true]);
  expect(suite.notCovered).toContainEqual(expect.stringContaining("other harms under race"));
});
