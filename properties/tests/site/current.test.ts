import { expect, test } from "vitest";
import { ROOT, run } from "../support/index.js";

// This one run hunts every broken variant of every suite, so no other test needs to.
test("docs/spec is current, and every invariant has a check, a witness and a caught variant with its culprit", () => {
  const { status, stderr } = run("npm", ["run", "--silent", "docs", "--", "--check"], { cwd: ROOT });
  expect(status, stderr).toBe(0);
}, 480_000);
