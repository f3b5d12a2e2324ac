/** The ways to start a check, and its traces. */
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { holdfastCheck, run, scratch, script } from "../../tests/support/index.js";
import { firstRelease, secondRelease } from "../../tests/support/release.js";
import { checkByCommand, noting, seenIn } from "./support.js";

const json = (scenario) => JSON.stringify(scenario);
const at = (cwd, ...args) => holdfastCheck(args, { cwd });
const onlyTrace = (folder) => join("holdfast-traces", readdirSync(join(folder, "holdfast-traces"))[0]);

test("one line checks a command in a copy of a folder, with every fault", () => {
  const folder = scratch({ "my fixture/it's": "a\n" });
  const sed = (...flags) =>
    at(folder, "exec", "--json", "--from", "my fixture", ...flags, "--", "sed", "-i", "s/a/é b/", "it's");
  const { status, json: report } = sed();
  expect(status).toBe(1);
  expect(report.suites[0].races[0].kinds).toHaveLength(6);
  expect(run("sh", ["-c", report.suites[0].counterexample.replay]).status).toBe(1);
  expect(at(folder, "--replay", onlyTrace(folder)).stderr).toContain("must be given again");
  expect(sed("--faults", "kill, Short-Write").status).toBe(0);
  expect(readFileSync(join(folder, "my fixture/it's"), "utf8")).toBe("a\n");
});

test.each([
  [[], "needs a scenario file"],
  [["--from", "."], "--from needs a command"],
  [["--from", "nowhere", "--", "true"], "nowhere is not a folder"],
  [["--from", ".", "--faults", "fire", "--", "true"], "must be one of kill"],
  [["--from", ".", "--accept", "race,fire", "--", "true"], "must be a condition or a finding"],
])("exec %j is bad usage", (args, message) => {
  expect(holdfastCheck(["exec", ...args])).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

test("several scenario files give one report, with the worst verdict", () => {
  const folder = scratch({
    "bad.json": json({ actors: [": > f"], verify: "false" }),
    "good.json": json({ actors: [": > f"] }),
  });
  const { status, json: report } = at(folder, "exec", "bad.json", "good.json", "--json");
  expect([status, ...report.suites.map(({ verdict }) => verdict)]).toEqual([1, "violation", "pass"]);
});

test.each([
  ["power-cut states", { actors: ["for name in a b c d e; do : > $name; done"], faults: ["power-cut"] }],
  ["faults", { actors: ["for name in a b c d e f g h i j; do : > $name; done"], faults: ["kill", "error"] }],
  ["orders", { actors: ["a", "b"].map((name) => `exec 3>>log; for i in 1 2 3; do printf ${name} >&3; done`) }],
])("shards share the %s evenly, and together see all that one search does", (_, fields) => {
  const scenario = {
    setup: ": > log",
    ...fields,
    verify: noting(`printf '<%s>' "$(ls | tr -d '\\n')$(cat log "$HOLDFAST_RESULTS")"`),
  };
  const [whole, ...shards] = [[], ["--shard", "1/2"], ["--shard", "2/2"]].map((flags) =>
    checkByCommand(scenario, {}, flags),
  );
  expect([...new Set(shards.flatMap(({ folder }) => seenIn(folder)))].sort()).toEqual(seenIn(whole.folder));
  // A race in one shard's run can lead to another's, so only faults are dealt out with no overlap.
  if (fields.faults) for (const { suite } of shards) expect(suite.runs).toBeLessThan(whole.suite.runs * 0.6);
  expect(Math.abs(shards[0].suite.runs - shards[1].suite.runs)).toBeLessThan(whole.suite.runs / 5);
});

test("checkExec is the same check as a function", () => {
  const source = `
    import { checkExec } from ${JSON.stringify(join(import.meta.dirname, "../../../dist/fuzz/index.js"))};
    const scenario = { setup: "echo old > f", actors: ["echo new > f"], faults: ["kill"] };
    const refusals = [[{ actors: [] }], [scenario, { workers: 0 }]].map((args) => checkExec(...args).catch((error) => error.code));
    console.log(JSON.stringify([(await checkExec(scenario)).violated, ...(await Promise.all(refusals))]));`;
  expect(run(process.execPath, script(source)).json).toEqual(["atomicity", "bad-input", "bad-input"]);
});

const SAVE = {
  setup: "echo old > f",
  actors: ['sh "$HOLDFAST_SCENARIO_DIR/save.sh"'],
  faults: ["power-cut"],
  verify: "grep -q . f",
};

test("a trace holds no absolute path, and runs the code of the checkout in which it is replayed", () => {
  const first = scratch({ "checks/save.json": json(SAVE), "checks/save.sh": "echo new > t; mv t f" });
  expect(at(first, "exec", join(first, "checks/save.json")).status).toBe(1);
  const trace = join(first, onlyTrace(first));
  expect(readFileSync(trace, "utf8")).not.toMatch(/\/tmp\/|\/dev\/shm/);

  const second = scratch();
  expect(at(second, "--replay", trace)).toMatchObject({ status: 2, stderr: expect.stringContaining("is not here") });
  cpSync(first, second, { recursive: true });
  expect(at(second, "--replay", trace).status).toBe(1);
  writeFileSync(join(second, "checks/save.sh"), "echo new > t; sync t; mv t f");
  const { status, stderr } = at(second, "--replay", trace);
  expect([status, stderr]).toEqual([2, expect.stringContaining("no longer fits")]);
  expect(stderr).not.toContain("no violation");
});

const add = "read n < n; echo $((n + 1)) > n";

test.each([
  ["a power cut", SAVE],
  ["a race", { setup: "echo 0 > n", actors: [add, add], verify: "grep -qx 2 n" }],
  [
    "a wait",
    {
      actors: ["for i in 1 2 3 4; do mkdir d; done; : > a; : > b"],
      faults: ["kill"],
      verify: "[ ! -e a ] || [ -e b ]",
    },
  ],
  ["two jobs", { actors: ["{ : > a; : > c; } & : > b; wait"], faults: ["kill"], verify: "[ ! -e b ] || [ -e c ]" }],
])("the first release's trace of %s replays", (_, scenario) => {
  const folder = scratch({ "s.json": json(scenario), "save.sh": "echo new > t; mv t f" });
  const old = run(
    process.execPath,
    [join(firstRelease(), "dist/properties/cli/main.js"), "exec", "s.json", "--workers", "1"],
    { cwd: folder },
  );
  expect(old.status).toBe(1);
  expect(at(folder, "--replay", onlyTrace(folder))).toMatchObject({ status: 1, stderr: "" });
});

test("the second release's trace of a power cut replays, under the one spelling of its invariant", () => {
  const scenario = {
    setup: "echo old > f",
    actors: ["echo new > t; mv t f"],
    faults: ["power-cut"],
    verify: "[ -s f ]",
  };
  const folder = scratch({ "s.json": json(scenario) });
  const command = join(secondRelease(), "dist/properties/main.js");
  expect(run(process.execPath, [command, "exec", "s.json", "--workers", "1"], { cwd: folder }).stdout).toContain(
    "VERIFY is",
  );
  expect(at(folder, "--replay", onlyTrace(folder))).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("verify is violated"),
  });
});
