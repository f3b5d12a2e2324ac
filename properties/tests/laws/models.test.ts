import { describe, expect, test } from "vitest";
import { searchModel } from "../../../fuzz/search/model-search.js";
import { BUILT_IN, loadSuite } from "../../suites.js";
import { BROKEN_MODELS } from "./broken-models.js";

const suites = await Promise.all(BUILT_IN.map(loadSuite));

describe.each(suites.map((suite) => [suite.spec.name, suite]))("the laws of %s", (_, suite) => {
  test.each(Object.keys(suite.laws).map((id) => [id, ...(BROKEN_MODELS[id] ?? ["no broken model"])]))(
    "%s fails if %s",
    (id, _flaw, start, flawed, commands) => {
      const step = (state, operation, now) =>
        suite.model.step(state, operation, now).map((outcome) => flawed(outcome, state, operation));
      const starts = { [start]: { ...suite.starts[start], ...(commands && { commands }) } };
      const alone = { starts, laws: { [id]: suite.laws[id] }, clockJumpsMs: [] };
      expect(searchModel({ ...suite, ...alone, model: { step } }).breach?.invariant).toBe(id);
      // The test of the suites holds the real model to its laws from the start's own commands.
      if (commands) expect(searchModel({ ...suite, ...alone }).breach).toBeNull();
    },
  );
});
