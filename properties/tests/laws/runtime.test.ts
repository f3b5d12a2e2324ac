import { expect, test } from "vitest";
import { breachOf, LAWS } from "../../../model/runtime.js";

/** Two updates, one after the other, with one thing changed. A second passes between two events. */
function journal({ first = {}, second = {}, contents = [[1], [1, 2]] } = {}) {
  const update = (id, made, value) => ({
    ...{ id, step: { call: "update" }, within: [], made, runs: [{ from: made + 1, to: made + 3 }], ended: made + 5 },
    ...{ result: { value, changed: true }, kept: [value] },
  });
  const one = { ...update(1, 10, [1]), ...first };
  const calls = [one, { ...update(2, 20, [1, 2]), ...(typeof second === "function" ? second(one) : second) }];
  const shown = [[], ...contents].map((content, index) => ({ at: 4 + 10 * index, content }));
  return { calls, all: calls, shown, rivalUntil: 0, faults: [], timeOf: (at) => at * 1000 };
}

const BROKEN = {
  exclusion: { second: { runs: [{ from: 12, to: 23 }] } },
  abandonment: { second: { code: "aborted", aborted: 22 } },
  durability: { second: { kept: [[1]] } },
  atomicity: { contents: [[1], [2]] },
  lending: { first: { step: { call: "withLock" } }, second: (section) => ({ within: [section], ended: Infinity }) },
  aborts: { second: { aborted: 19 } },
  order: { second: { made: 9 } },
  progress: { second: { code: "io" } },
};

test("two updates in a row break no law", () => {
  expect(breachOf(journal())).toBeUndefined();
});

test.each(LAWS.map(([id, law]) => [id, law.name, law]))("%s: the law %s can fail", (_, name, law) => {
  const broken = journal(BROKEN[name]);
  expect(broken.calls.some((call) => law(broken, call))).toBe(true);
});
