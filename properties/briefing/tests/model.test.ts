import fc from "fast-check";
import { expect, test } from "vitest";
import { start, turn } from "../../../model/briefing.js";
import { laws as modelLaws, turnLaws } from "../../../model/briefing/laws.js";
import { briefing } from "../../../spec/briefing.js";
import { laws, shipped, variants } from "../laws.js";
import { situations } from "../situations.js";

/** What each broken model makes of the start that the real one gives. */
const FLAWS = {
  "BRIEFING-2": ({ shows }) => ({ shows: shows.replace(" with its age", "") }),
  "BRIEFING-8": ({ requests }) => ({ requests: requests && "claude-code" }),
  "BRIEFING-9": ({ shows }) => shows === "summary with its age" && { shows: "cold notice" },
  "BRIEFING-10": ({ shows }) => ({ claimsRequest: shows === "cold notice" }),
  "BRIEFING-11": ({ asks }) => asks && { shows: "summary" },
};

const drawn = fc.sample(situations, { seed: 1, numRuns: 500 });
const samples = [...drawn, ...drawn.map((situation) => ({ ...situation, answer: "late" }))];

test.each(Object.entries(modelLaws))("the model keeps %s, and a broken one does not", (id, holds) => {
  const broken = (situation) => ({ ...start(situation), ...FLAWS[id](start(situation)) });
  expect(samples.find((situation) => !holds(situation, start(situation)))).toBeUndefined();
  expect(samples.some((situation) => !holds(situation, broken(situation)))).toBe(true);
});

test("the model keeps BRIEFING-3, and one that does only what is wanted does not", () => {
  const keeps = (model) =>
    [true, false].every((wants) => [true, false].every((has) => turnLaws["BRIEFING-3"](has, model(wants, has))));
  expect(keeps(turn)).toBe(true);
  expect(keeps((wants) => ({ inject: wants }))).toBe(false);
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
