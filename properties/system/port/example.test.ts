/** The manual's Python sentinel, which was written from the specification's pages alone. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../../impl/vendor/upstream.js";
import { run } from "../../tests/support/index.js";
import { port, PYTHON } from "./support.js";

const example = (name) => join(PACKAGE_ROOT, "docs/examples/port", name);

test("it passes the vectors", () => {
  const vectors = join(PACKAGE_ROOT, "docs/spec/sentinel/vectors.json");
  const { status, stdout } = run(PYTHON, ["-B", example("run_vectors.py"), vectors]);
  expect(status, stdout).toBe(0);
});

test("its publish keeps the model, under races and crashes", () => {
  const program = { words: [PYTHON, "-S", example("sentinel.py")], files: {} };
  const { suite } = port("sentinel", "--verbs publish --runs 60", program);
  expect(suite.conditions, JSON.stringify(suite.doubts)).toMatchObject({
    race: "pass",
    kill: "pass",
    "power-cut": "pass",
  });
});
