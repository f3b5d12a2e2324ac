import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import * as hold from "../../../impl/hold/index.js";
import { built, holder, killedAfter } from "../../gate/tests/releases.js";
import { ROOT, scratch } from "../../tests/support/index.js";
import { firstRelease } from "../../tests/support/release.js";
import { failure, gitLocksIn, markOf, newRepo } from "./repositories.js";

const RELEASE = firstRelease();
const old = (path = "index") => built(RELEASE, `hold/${path}`);
const QUICK = { durability: "process", timeoutMs: 0 };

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

const SET = (place) => `load("hold/write").set(${place}, ${JSON.stringify(markOf("t1"))})`;
const WINDOW = (place) => `load("hold/window").runWindow({ place: ${place} }, false)`;

test.each([
  ["the first release", RELEASE, {}, () => hold],
  ["today's", ROOT, {}, old],
  ["today's without the addon", ROOT, { HOLDFAST_ADDON: "0" }, old],
])(
  "a process of %s keeps the other release from the marks and the lease, until it dies",
  async (_, from, env, other) => {
    const repo = newRepo();
    const place = `load("hold/layout").placeOf(${JSON.stringify(repo)}, "a")`;
    const kills = await Promise.all([SET, WINDOW].map((source) => holder(from, source(place), env)));
    const set = () => other().setSync(repo, "b", markOf("t2"), QUICK);
    const resume = () =>
      other().resumeSync(repo, "a", { step: () => ({ calls: [], answered: [] }), run() {}, commit() {} });
    expect([failure(set).code, resume().outcome]).toEqual(["busy", "leased"]);
    await Promise.all(kills.map((kill) => kill()));
    expect([set().state, resume().outcome]).toEqual(["held", "completed"]);
  },
);
