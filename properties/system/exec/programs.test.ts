/** Real programs get their true verdicts. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { onPath } from "../../tests/support/index.js";
import { EXAMPLES, exec } from "./support.js";

const program = (name) => exec(join(EXAMPLES, "programs", `${name}.json`));

test.runIf(onPath("sqlite3"))(
  "SQLite's rollback journal is atomic and durable, and a database without one is not",
  () => {
    expect(program("sqlite-delete-extra").status).toBe(0);
    expect(program("sqlite-off").status).toBe(1);
  },
);

test("git can keep a name and lose the object behind it, but only on the weakest disk", () => {
  const { status, suite } = program("git-commit");
  expect(status).toBe(1);
  expect(suite.counterexample.notes).toEqual([expect.stringContaining("This needs the weakest disk")]);
});

test("gzip can lose both files, unless it is told to sync", () => {
  expect([program("gzip").status, program("gzip-synchronous").status]).toEqual([1, 0]);
});
