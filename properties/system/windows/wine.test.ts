import { join } from "node:path";
import { expect, test } from "vitest";
import { run, scratch } from "../../tests/support/index.js";
import { hasWine, windowsNode, windowsPath } from "../../tests/windows/wine.js";

const PUBLIC = join(import.meta.dirname, "../../tests/windows/public.mjs");

function expectAllPassed({ status, stdout, stderr }, skipped) {
  expect(status, stdout + stderr).toBe(0);
  expect(stdout).toMatch(new RegExp(`# pass [1-9]\\d*\\s+# fail 0\\s+# cancelled 0\\s+# skipped ${skipped}\\s`));
}

test.runIf(hasWine)("the public tests pass under Windows' Node", { timeout: 600_000 }, () => {
  const env = { HOLDFAST_TEST_FOLDER: windowsPath(scratch()) };
  expectAllPassed(windowsNode(["--test-reporter=tap", windowsPath(PUBLIC)], { env, timeout: 240_000 }), 1);
});

test("the public tests pass without the addon", () => {
  expectAllPassed(run(process.execPath, ["--test-reporter=tap", PUBLIC], { env: { HOLDFAST_ADDON: "0" } }), 3);
});
