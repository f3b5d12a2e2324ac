import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import * as hold from "../../../impl/hold/index.js";
import { built, killedAfter } from "../../gate/tests/releases.js";
import { gitLocksIn, markOf, newRepo } from "../../hold/tests/repositories.js";
import { scratch } from "../../tests/support/index.js";
import { firstRelease, secondRelease } from "../../tests/support/release.js";

const RELEASE = firstRelease();
const old = (path = "index") => built(RELEASE, `hold/${path}`);
const QUICK = { durability: "process", timeoutMs: 0 };

test.each([firstRelease, secondRelease])("an agent that a release parked resumes (%#)", (release) => {
  const [repo, ran] = [newRepo(), []];
  const step = () => ({ calls: [{ id: "t1", name: "bash" }], answered: [] });
  const harness = { step, run: ({ id }) => ran.push(id), commit() {} };
  built(release(), "hold/index").beginSync(repo, "a", {
    ...harness,
    control: () => ({ verdict: "hold", reason: "why" }),
  });
  expect(hold.listSync(repo).marks).toEqual([{ agent: "a", state: "held", mark: markOf("t1") }]);
  expect([hold.resumeSync(repo, "a", harness).outcome, ran, hold.listSync(repo).marks]).toEqual([
    "completed",
    ["t1"],
    [],
  ]);
});

test.each([
  ["set", markOf("t2", "é"), markOf("t2", "é")],
  ["clear", "t1", null],
])("what the first release's %s leaves at any step opens whole", (name, argument, outcome) => {
  const start = newRepo();
  old().setSync(start, "a", markOf("t1"), QUICK);
  const seen = new Set();
  for (let steps = 0, more = true; more; steps++) {
    const repo = scratch();
    cpSync(start, repo, { recursive: true });
    more = killedAfter(RELEASE, old("write")[name](old("layout").placeOf(repo, "a"), argument), steps);
    const { mark, cleared } = hold.clearSync(repo, "a", "t1", QUICK);
    seen.add(JSON.stringify(mark));
    expect([cleared, gitLocksIn(repo)]).toEqual([mark?.tool_use_id === "t1", []]);
  }
  expect([...seen].map((text) => JSON.parse(text))).toEqual([markOf("t1"), outcome]);
});
