/** `holdfast-check port` catches a broken port of each protocol. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { broken, port, python } from "./support.js";

test("MAILBOX-7: a post that does not sync the folder that it made is caught, and passes once it does", () => {
  const flags = "--verbs post --faults power-cut --runs 45";
  const { cwd, status, suite, example, rows, replay } = port("mailbox", flags, broken("post.py"));
  expect([status, suite.violated, suite.findings[0].id]).toEqual([1, "MAILBOX-7", "power-cut:lost"]);
  expect(rows[0]).toMatch(/^A: PROGRAM post job --dir \. --json <<< /);
  expect(example.detail).toMatch(/^holdfast's read returned \{"note":null\}/);
  expect(example.culprit.advice).toMatch(/creates `steer`/);
  expect(replay().status).toBe(1);

  const mended = python("post.py");
  writeFileSync(join(cwd, "post.py"), mended.files["post.py"]);
  expect(replay()).toMatchObject({ status: 2, stderr: expect.stringContaining("no longer fits") });
  // Its temporary names, its moves and its way of locking are not holdfast's.
  expect(port("mailbox", flags, mended).suite.conditions).toEqual({ alone: "pass", race: "pass", "power-cut": "pass" });
});

test("SENTINEL-4: a peek that serves withdrawn text is caught", () => {
  const { status, suite, example } = port("sentinel", "--verbs peek --faults none", python("peek.py"));
  expect([status, suite.violated, suite.findings[0].id]).toEqual([1, "SENTINEL-4", "alone:wrong-answer"]);
  expect(example.detail).toMatch(/^the program's peek returned \{"served":"\w+".* allows \{"served":null/);
});

test("GATE-12: a read that does not notice a publish beside it is caught", () => {
  const { status, suite, rows, replay } = port("gate", "--verbs read --faults none", broken("read.py"));
  expect([status, suite.violated, suite.findings[0].id]).toEqual([1, "GATE-12", "race:wrong-answer"]);
  expect(rows).toContainEqual(expect.stringMatching(/^B: holdfast gate publish /));
  expect(replay().status).toBe(1);
});

test("HOLD-7: a set that leaves its dead git's lock unaccounted for is caught", () => {
  const { status, suite, example, rows } = port("hold", "--verbs set --faults kill", python("set.py"));
  expect([status, suite.violated, suite.findings[0].id]).toEqual([1, "HOLD-7", "kill:unusable"]);
  expect(rows).toContain("A: KILLED");
  expect(example.detail).toBe("repo.git/refs/litany/held/a.lock is still there");
});
