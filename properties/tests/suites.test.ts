import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseTrace } from "../../fuzz/report/replay.js";
import { Simulator } from "../../fuzz/engine/run.js";
import { searchModel } from "../../fuzz/search/model-search.js";
import { BUILT_IN, loadSuite } from "../suites.js";
import { holdfastCheck, ROOT, scratch } from "./support/index.js";

describe.each(BUILT_IN)("%s", (name) => {
  test("passes, with every witness reached and a kill at every step", () => {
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

  const folder = join(ROOT, "properties", name, "traces");
  for (const file of existsSync(folder) ? readdirSync(folder) : []) {
    test(`no longer has the fault of ${file}`, async () => {
      const { scenario } = parseTrace(file, JSON.parse(readFileSync(join(folder, file), "utf8")));
      const simulator = new Simulator(await loadSuite(name), scratch());
      for (const nearby of around(scenario, simulator.quickest === "memory" ? 8 : 0)) {
        expect(simulator.run(nearby, simulator.quickest).breach, JSON.stringify(nearby)).toBeNull();
      }
    });
  }
});

/** A fix adds calls, which shifts the steps that a trace names and renumbers its power cut's states. Try those too. */
function* around(scenario, reach) {
  for (let shift = 0; shift <= reach; shift++) {
    for (let choice = 0; choice <= reach * 2; choice++) {
      const moved = (key, value) => (key === "choice" ? value + choice : value);
      const shifted = JSON.parse(JSON.stringify(scenario), moved);
      const last = shifted.actors
        .flat()
        .flatMap(({ decisions }) => decisions)
        .at(-1);
      if (last) last.at += shift;
      yield shifted;
    }
  }
}
