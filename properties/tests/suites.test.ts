import { describe, expect, test } from "vitest";
import { searchModel } from "../../fuzz/search/model-search.js";
import { BUILT_IN, loadSuite } from "../suites.js";
import { holdfastCheck } from "./support/index.js";

describe.each(BUILT_IN)("%s", (name) => {
  test("passes, with every witness reached and a kill at every step", { timeout: 400_000 }, () => {
    const { status, json } = holdfastCheck([name, "--json"]);
    const [suite] = json.suites;
    expect({ status, violated: suite.violated, doubts: suite.doubts }).toEqual({
      status: 0,
      violated: null,
      doubts: [],
    });
    expect(suite.invariants.filter(({ reached }) => reached === 0)).toEqual([]);
    expect(suite.sweep.steps).toBeGreaterThan(0);
    expect(suite.sweep.killed).toBe(suite.sweep.steps);
  });

  test("has a model that keeps its own laws", async () => {
    const { breach, laws, states } = searchModel(await loadSuite(name));
    expect(breach).toBeNull();
    expect(laws.length).toBeGreaterThan(0);
    expect(states).toBeGreaterThan(1);
  });
});
