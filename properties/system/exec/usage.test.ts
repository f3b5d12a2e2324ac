import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../tests/support/index.js";
import { check, checkByCommand, exec } from "./support.js";

const GOOD = { actors: [": > f"], verify: "true" };

test("a file with a BOM and CRLF is read, in a folder whose name needs quoting", () => {
  const scenario = { ...GOOD, verify: 'test -f "$HOLDFAST_SCENARIO_DIR/s.json"' };
  const text = `\ufeff${JSON.stringify(scenario, null, "\t").replaceAll("\n", "\r\n")}\r\n`;
  expect(exec(join(scratch({ "it's $here/s.json": text }), "it's $here/s.json")).status).toBe(0);
});

test.each([
  [{ ...GOOD, setup: "echo no room >&2; exit 4" }, '"setup" exited 4: no room'],
  [{ ...GOOD, verify: "no-such-verifier" }, '"verify" cannot be run'],
  [{ ...GOOD, recover: "no-such-recovery" }, '"recover" cannot be run'],
  [{ ...GOOD, from: "no-such-folder" }, '"from" exited 1'],
  [
    { model: "mailbox", program: "./no-such-port", races: [{ start: "pending", actors: [["steerRead"]] }] },
    '"program" cannot be run',
  ],
])("%j is bad usage, not a violation", (scenario, message) => {
  expect(checkByCommand(scenario)).toMatchObject({ status: 2, json: { error: expect.stringContaining(message) } });
});

test("an actor that cannot be run is not a pass", () => {
  const { status, suite } = check({ ...GOOD, actors: ["no-such-actor"] });
  expect(status).toBe(3);
  expect(suite.doubts[0]).toContain("no-such-actor");
});
