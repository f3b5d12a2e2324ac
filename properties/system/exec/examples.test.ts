import { join } from "node:path";
import { expect, test } from "vitest";
import { holdfastCheck } from "../../tests/support/index.js";
import { checkByCommand, EXAMPLES, exec } from "./support.js";

const example = (name, flags) => exec(join(EXAMPLES, `${name}.json`), flags);

test.each(["shell", "python"])("the %s counter loses an update after one preemption", (language) => {
  const { status, suite } = example(`counters/${language}`);
  expect(status).toBe(1);
  expect(suite.counterexample.detail).toContain("the count is '1' after 2 successful additions");
  expect(suite.counterexample.scenario.actors.flat().flatMap(({ decisions }) => decisions)).toHaveLength(1);
});

test("the shell counter passes under every fault once it locks, renames and syncs", () => {
  const { status, suite } = example("counters/shell-locked");
  expect(status).toBe(0);
  for (const kind of ["kill", "error", "shortWrite", "powerCut"]) expect(suite.faults[kind]).toBeGreaterThan(0);
  expect(suite.races[0].complete).toBe(true);
});

test("the counter that does not sync passes, with what it accepts", () => {
  const { status, suite } = example("counters/shell-unsynced");
  expect([status, suite.findings.map(({ id }) => id), suite.gone]).toEqual([0, suite.accept, []]);
});

test("write-file-atomic reports success after a short write, and the trace replays under another pid", () => {
  const { status, suite, rows, trace } = example("peers/short-write.write-file-atomic");
  expect(status).toBe(1);
  expect(suite.counterexample.detail).toContain("the write succeeded, and the file holds 'the new '");
  expect(rows).toContainEqual(expect.stringMatching(/^A: write settings\.\d+ .*8 of 17 bytes/));
  expect(holdfastCheck(["--replay", trace]).status).toBe(1);
  expect(example("peers/short-write.holdfast").status).toBe(0);
});

test("write-file-atomic loses an acknowledged write to a power cut", () => {
  const { status, suite } = example("peers/power-cut.write-file-atomic");
  expect(status).toBe(1);
  expect(suite.counterexample.detail).toContain("the write succeeded, and the file holds 'the old settings'");
  expect(suite.counterexample.rows.at(-1).lost).toContainEqual(
    expect.stringMatching(/^rename settings\.\d+ → settings/),
  );
});

const conformance = (program, race) => checkByCommand({ model: "mailbox", program, races: [race] });
const RACE = { start: "pending", actors: [["steerConsume"], ["steerRead"]] };

test("a steer-read port without the lock lets a consumed note return, and ours does not", () => {
  const faulty = conformance(`python3 -S '${EXAMPLES}/steer-read/faulty-port.py'`, RACE);
  expect(faulty.status).toBe(1);
  expect(faulty.suite.violated).toMatch(/^MAILBOX-/);
  expect(exec(join(faulty.folder, "scenario.json"), ["--replay", faulty.trace]).status).toBe(1);

  const ours = conformance(`'${process.execPath}' '${EXAMPLES}/../../../dist/impl/cli/main.js' steer-read`, RACE);
  expect(ours.status).toBe(0);
  expect(ours.suite.runs).toBeGreaterThan(1);
});

test.each([
  ["echo hello; :", "not one line of JSON"],
  ["false", "it exited 1"],
  [`echo '{"read":true,"note":null,"sha":null}'; :`, 'where the model allows {"note":"s"}'],
])("the program `%s` does not conform", (program, detail) => {
  const { status, suite } = conformance(program, { start: "pending", actors: [["steerRead"]] });
  expect(status).toBe(1);
  expect(suite.counterexample.detail).toContain(detail);
});
