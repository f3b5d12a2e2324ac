import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { holdfastCheck } from "../../tests/support/index.js";
import { check, checkByCommand, exec, noting, seenIn } from "./support.js";

const appends = (...words) => words.map((word) => `printf ${word} >&3`).join("; ");

test("every order of conflicting calls is run, and each about once", () => {
  const actors = [appends("a", "b"), appends("c", "d"), appends("e")].map((line) => `exec 3>>log; ${line}`);
  const { status, suite, folder } = check({
    setup: ": > log",
    actors,
    verify: noting("read -r all < log; printf $all"),
  });
  expect(status).toBe(0);
  // 5! / (2! 2!)
  expect(seenIn(folder)).toHaveLength(30);
  expect(suite.runs).toBe(30);
});

test("actors that share no file need one run", () => {
  const { status, suite } = check({ actors: ["echo 1 > a; echo 2 > a", "echo 1 > b; echo 2 > b"], verify: "true" });
  expect([status, suite.runs]).toEqual([0, 1]);
});

test("three actors take a lock in every order", () => {
  const actors = ["a", "b", "c"].map((name) => `exec 9<log; flock 9; printf ${name} >> log`);
  const { folder } = check({ setup: ": > log", actors, verify: noting("cat log") });
  expect(seenIn(folder)).toEqual(["abc", "acb", "bac", "bca", "cab", "cba"]);
});

test("a lock that is polled for is searched to the end", () => {
  const add = "until mkdir lock 2>/dev/null; do :; done; read n < n; echo $((n + 1)) > n; rmdir lock";
  const { status, suite } = check({
    setup: "echo 0 > n",
    actors: [add, add],
    verify: "read n < n; [ $n = 2 ]",
    patience: 0.1,
  });
  expect(status).toBe(0);
  expect(suite.runs).toBeGreaterThan(2);
});

test("verify hears each actor's status and output, with null for one that was killed", () => {
  const scenario = { actors: ["printf x; : > a; printf y; exit 3"], faults: ["kill"] };
  const { folder } = check({ ...scenario, verify: noting('cat "$HOLDFAST_RESULTS"') });
  expect(seenIn(folder)).toEqual([
    '[{"exit":3,"stdout":"xy"}]',
    '[{"exit":null,"stdout":"x"}]',
    '[{"exit":null,"stdout":"xy"}]',
  ]);
});

test("a power cut leaves each state of the disk model, and takes nothing that setup or a sync has kept", () => {
  const states = (actor) => {
    const verify = noting(`grep -q '"exit":0' "$HOLDFAST_RESULTS" && printf '<%s>' "$(tr '\\0' 0 < f)"`);
    return seenIn(check({ setup: "printf old > f", actors: [actor], faults: ["power-cut"], verify }).folder);
  };
  expect(states("printf abcd > t; mv t f")).toEqual(["<0000>", "<>", "<ab>", "<abcd>", "<old>"]);
  expect(states("printf abcd > t; sync t; mv t f")).toEqual(["<abcd>", "<old>"]);
  expect(states("printf abcd > t; sync t; mv t f; sync .")).toEqual(["<abcd>"]);
});

test("an error strikes one call, and a sticky one every later call too", () => {
  const left = (fault) => {
    const scenario = { setup: ": > f", actors: ["exec 3>>f; printf a >&3; printf b >&3"], faults: [fault] };
    return seenIn(check({ ...scenario, verify: noting("printf :; cat f") }).folder);
  };
  expect(left("error")).toEqual([":", ":a", ":ab", ":b"]);
  expect(left("sticky-error")).toEqual([":", ":a", ":ab"]);
});

test("a fault that needs two kills is found only when the limit allows two", () => {
  const verify = `[ "$(grep -o null "$HOLDFAST_RESULTS" | wc -l)" -lt 2 ]`;
  const scenario = { actors: [": > a", ": > b"], faults: ["kill"], verify };
  expect(check(scenario).status).toBe(0);
  expect(check({ ...scenario, faultLimit: 2 }).status).toBe(1);
});

test("a spent budget is not a pass", () => {
  const { status, suite } = checkByCommand({ actors: ["echo a >> f", "echo b >> f"], verify: "true" }, {}, [
    "--runs",
    "1",
  ]);
  expect(status).toBe(3);
  expect(suite.doubts[0]).toContain("--runs");
  expect(suite.races[0].complete).toBe(false);
});

test("an actor that does not repeat itself makes the verdict inconclusive", () => {
  const once = 'flag="$HOLDFAST_SCENARIO_DIR/flag"; [ -e "$flag" ] && test -e x; : > "$flag"; echo a >> f; echo a >> f';
  const { status, suite } = check({ actors: [once, "echo b >> f"], verify: "true" });
  expect(status).toBe(3);
  expect(suite.doubts[0]).toContain("other calls");
});

test("a trace replays whatever the temporary names are, and is refused once the program has changed", () => {
  const add = 'sh "$HOLDFAST_SCENARIO_DIR/add.sh"';
  const script = "read n < n; t=$(mktemp XXXXXX); echo $((n + 1)) $$ > $t; mv $t n";
  const scenario = { setup: "echo 0 > n", actors: [add, add], verify: "read n _ < n; [ $n = 2 ]" };
  const { trace, folder } = checkByCommand(scenario, { "add.sh": script.replace("read n", "read n _") });
  expect(JSON.parse(readFileSync(trace, "utf8")).steps).toContainEqual(
    expect.stringMatching(/^A: open \(create-new\) <name \d>$/),
  );
  expect(holdfastCheck(["--replay", trace]).status).toBe(1);
  expect(exec(join(folder, "scenario.json"), ["--replay", trace]).status).toBe(1);

  writeFileSync(join(folder, "add.sh"), `exec 9<.; flock 9; ${script}`);
  expect(holdfastCheck(["--replay", trace])).toMatchObject({ status: 2, stderr: expect.stringContaining("no longer") });
  writeFileSync(join(folder, "scenario.json"), JSON.stringify({ ...scenario, actors: ["true", "true"] }));
  expect(holdfastCheck(["--replay", trace]).stderr).toContain("its actors have changed");
});
