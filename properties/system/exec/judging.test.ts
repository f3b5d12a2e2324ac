/** `recover`, the serial oracle, and runs that prove nothing. */
import { expect, test } from "vitest";
import { check, checkByCommand, verdictOf } from "./support.js";

const REPLACE = "echo new > t && sync t && mv t f";
const replacing = (actor, fields) => ({
  setup: "echo old > f",
  actors: [actor],
  faults: ["kill", "power-cut"],
  ...fields,
});

test.each([
  [null, replacing(`${REPLACE} && sync .`)],
  ["durability", replacing(REPLACE)],
  [null, replacing(REPLACE, { durable: false })],
  ["atomicity", replacing("echo new > f; sync f")],
  ["serial-order", { setup: "echo 0 > n", actors: Array(2).fill("read n < n; echo $((n + 1)) > t$$; mv t$$ n") }],
])("without verify, %s is violated by %j", (invariant, scenario) => {
  expect(check(scenario).suite).toMatchObject({ violated: invariant, doubts: [] });
});

test("output that differs from run to run asks for a verify", () => {
  const { status, suite } = check({ actors: ["echo $$ > f"] });
  expect(status).toBe(3);
  expect(suite.doubts[0]).toContain("give a verify");
});

const JOURNAL = "echo new > t && sync t && mv t journal && sync .";
const recovering = (recover, faults) =>
  replacing(JOURNAL, { recover: `if [ -e journal ]; then ${recover}; fi; cat f`, faults, faultLimit: 2 });

test("a kill strikes recover, which then runs again", () => {
  const hasty = recovering("read x < journal; rm journal; echo $x > f", ["kill"]);
  expect(check(hasty).rows.filter((row) => /^Z: (recover|KILLED)/.test(row))).toHaveLength(3);
  expect(verdictOf({ ...hasty, faults: [] })).toBe("pass");
});

test("so does a second power cut, and the trace of both replays", () => {
  const copying = (sync) => recovering(`read x < journal; echo $x 1<> f; ${sync} rm journal`, ["power-cut"]);
  expect(verdictOf(copying(""))).toBe("violation");
  expect(verdictOf(copying("sync f;"))).toBe("pass");

  const afterCrash = {
    setup: ": > f",
    actors: [": > dirty; sync .; rm dirty; sync ."],
    faults: ["power-cut"],
    verify: "[ ! -e busy ]",
  };
  const recover = "if [ -e dirty ]; then : > busy; rm dirty busy; fi";
  expect(verdictOf({ ...afterCrash, recover })).toBe("pass");
  const { status, rows, replay } = checkByCommand({ ...afterCrash, recover, faultLimit: 2 });
  expect([status, rows.filter((row) => row.endsWith("POWER CUT")).length]).toEqual([1, 2]);
  expect(replay().status).toBe(1);
});

test("a recover that shows nothing cannot make a broken actor pass", () => {
  const doubtsWith = (actor, recover) => check(replacing(actor, { recover, faults: ["kill"] })).suite.doubts;
  expect(doubtsWith("echo new > f", "cat missing")).toEqual([expect.stringContaining("recover never succeeds")]);
  expect(doubtsWith("echo new > f", "rm -f t")).toEqual([expect.stringContaining("recover gives nothing")]);
  expect(doubtsWith(REPLACE, "rm -f t")).toEqual([]);
});

test("each serial run starts without what the last left beside the folder", () => {
  expect(verdictOf({ setup: "mkdir ../staging", actors: [": > ../staging/t; mv ../staging/t f"] })).toBe("pass");
});

test("an actor that works and then always fails is named in a pass", () => {
  const { suite } = check({ actors: [": > f; echo broken >&2; exit 1"], verify: "true" });
  expect(suite.notCovered).toContainEqual(expect.stringMatching(/actor A succeeds.*broken/));
});

test("verify hears what recover printed", () => {
  const verify = `[ "$(cat "$HOLDFAST_RECOVERED")" = '{"exit":3,"stdout":"x"}' ]`;
  expect(verdictOf({ actors: [": > f"], recover: "printf x; exit 3", verify })).toBe("pass");
});

test.each([
  ["echo no licence >&2; exit 2", "true", "died before it changed anything: it exited 2: no licence"],
  ["cat missing", "false", "missing: No such file"],
  ['echo x > "$HOLDFAST_SCENARIO_DIR/f"', "true", "did nothing in the scratch folder"],
  ["no-such-program > out", "true", "cannot be run"],
  ["sh ./missing.sh; echo done", "true", "did nothing in the scratch folder"],
  ["ls; mkdir ../beside", "true", "did nothing in the scratch folder"],
  ["[ ! -e f ]", "true", "did nothing in the scratch folder"],
  ["exec 9<.; flock 9; echo no table >&2; exit 1", "true", "died before it changed anything"],
  ['[ -e f ]; echo x > "$HOLDFAST_SCENARIO_DIR/f"', "[ -e f ]", "did nothing in the scratch folder"],
])("the actor `%s` has checked nothing, though verify is `%s`", (actor, verify, doubt) => {
  const { status, suite } = check({ actors: [": > other", actor], verify });
  expect(status).toBe(3);
  expect(suite.doubts).toEqual([expect.stringContaining(doubt)]);
});

test("an actor that only looks at what another changes has been checked", () => {
  expect(verdictOf({ setup: ": > f", actors: ["echo good >> f", "grep -q bad f"], verify: "true" })).toBe("pass");
});

test("a failure with no fault and no preemption is called what it is", () => {
  const { status, suite } = check({ actors: [": > f"], faults: ["kill"], verify: "[ -e g ]" });
  expect(status).toBe(1);
  expect(suite.counterexample.notes).toEqual([expect.stringContaining("verify or the program is wrong to begin with")]);
});
