import { expect, test } from "vitest";
import { searchModel } from "../../../fuzz/search/model-search.js";
import suite from "../../policy/suite.js";

/** The suite's starts have few commands, since each costs a sweep. The model alone can afford more. */
test.each([
  ["two files", ["install", "assertBeta"]],
  ["two files", ["install", "saveRules"]],
  ["made", ["remove", "purge", "save"]],
  ["installed", ["remove", "assertBeta", "edit"]],
  ["two installs", ["assertScoped", "removeScoped", "remove"]],
  ["copied", ["upgradeProjectCopy", "uninstallProject"]],
])("from %s, with %j, the model keeps its laws", (start, commands) => {
  const { breach, states } = searchModel({ ...suite, starts: { [start]: { ...suite.starts[start], commands } } });
  expect([breach, states > 20]).toEqual([null, true]);
});
