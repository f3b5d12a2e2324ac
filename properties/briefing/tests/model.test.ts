import fc from "fast-check";
import { expect, test } from "vitest";
import { start } from "../../../model/briefing.js";
import { laws as modelLaws } from "../../../model/briefing/laws.js";
import { briefing } from "../../../spec/briefing.js";
import { laws, shipped, variants } from "../laws.js";
import { situations } from "../situations.js";

test.each(Object.entries(modelLaws))("the model keeps %s", (_, holds) => {
  const orLate = fc.oneof(
    situations,
    situations.map((situation) => ({ ...situation, answer: "late" })),
  );
  fc.assert(
    fc.property(orLate, (situation) => holds(situation, start(situation))),
    { seed: 1, numRuns: 500 },
  );
});

test.each(Object.keys(briefing.invariants))("%s holds, is put to the test, and has a broken variant", async (id) => {
  const { reached, counterexample } = await laws[id](shipped);
  expect(counterexample).toBeNull();
  expect(reached).toBeGreaterThan(0);
  expect(Object.values(variants).map(({ breaks }) => breaks)).toContain(id);
});

test.each(Object.entries(variants))("%s is caught with each seed", async (_, { breaks, implementation }) => {
  const seeds = implementation.sessionStart === shipped.sessionStart ? [1, 2, 3, 4, 5] : [1, 2];
  for (const seed of seeds) expect((await laws[breaks](implementation, seed)).counterexample).not.toBeNull();
});
