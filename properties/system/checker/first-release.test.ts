import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { holdfastCheck, run, scratch } from "../../tests/support/index.js";
import { firstRelease } from "../../tests/support/release.js";

/** The first release's own mailbox suite stands for one that a user wrote against it. */
function oldSuite(changes) {
  const path = JSON.stringify(join(firstRelease(), "dist/properties/mailbox/suite.js"));
  return scratch({ "suite.mjs": `import suite from ${path}; export default { ...suite, ${changes} };` });
}

test("the first release's traces, of races and of power cuts, replay step for step", () => {
  const cwd = oldSuite(`variants: { original: suite.variants.original, cut: Object.values(suite.variants).find(
    ({ breaks }) => breaks === "MAILBOX-7") }`);
  const command = join(firstRelease(), "dist/properties/cli/main.js");
  const { json } = run(process.execPath, [command, "./suite.mjs", "--mutants", "--workers", "1", "--json"], { cwd });
  const traces = fs.readdirSync(join(cwd, "holdfast-traces")).map((name) => join("holdfast-traces", name));
  const replayed = traces.map((trace) => holdfastCheck(["--replay", trace, "--json"], { cwd }).json);
  const stepsOf = ({ counterexample }) => counterexample.rows.map(({ text }) => text).join("\n");
  expect(replayed.map(({ suites, error }) => error ?? stepsOf(suites[0])).sort()).toEqual(
    json.suites[0].catches.map(stepsOf).sort(),
  );
  expect(replayed.map(({ suites }) => stepsOf(suites[0])).join()).toContain("POWER CUT");
});
