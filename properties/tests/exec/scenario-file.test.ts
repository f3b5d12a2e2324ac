import { join } from "node:path";
import { expect, test } from "vitest";
import { subjectOf } from "../../../fuzz/exec/scenario/load-subject.js";
import { parseScenario } from "../../../fuzz/exec/scenario/scenario-file.js";
import { CATALOG } from "../../suites.js";
import { scratch } from "../support/index.js";
import { check, checkByCommand, exec } from "./support.js";

const GOOD = { actors: [": > f"], verify: "true" };
const race = (fields) => ({
  model: "mailbox",
  program: "x",
  races: [{ start: "pending", actors: [["steerRead"]], ...fields }],
});

test.each([
  [[], "s.json must be a JSON object"],
  [{ verify: "true" }, '"actors" is missing'],
  [{ actors: Array(7).fill("true") }, '"verify" is needed with more than 6 actors'],
  [{ ...GOOD, disk: "windows" }, '"disk" is "windows", and must be "weakest" or "ordered"'],
  [{ ...GOOD, durable: "no" }, '"durable" must be true or false'],
  [{ ...GOOD, recover: "" }, '"recover" must not be empty'],
  [{ ...GOOD, patience: -1 }, '"patience" must be a number of seconds'],
  [{ actor: ["true"], verify: "true" }, '"actor" is not a field here'],
  [{ ...GOOD, actors: "true" }, '"actors" must be a list'],
  [{ ...GOOD, actors: [] }, '"actors" must not be empty'],
  [{ ...GOOD, actors: Array(17).fill("true") }, '"actors" may list at most 16'],
  [{ ...GOOD, actors: ["true", ["true"]] }, '"actors[1]" must be a shell command'],
  [{ ...GOOD, verify: " " }, '"verify" must not be empty'],
  [{ ...GOOD, setup: "a\0b" }, '"setup" must not hold a NUL'],
  [{ ...GOOD, faults: "kill" }, '"faults" must be a list'],
  [{ ...GOOD, faults: ["kill", "fire"] }, '"faults[1]" is "fire", and must be one of kill, error'],
  [{ ...GOOD, faultLimit: 1.5 }, '"faultLimit" must be a whole number'],
  [{ ...GOOD, timeout: "5" }, '"timeout" must be a number of seconds'],
  [{ ...GOOD, format: 2 }, '"format" must be 1'],
  [{ ...race(), model: "gate" }, '"model" must be "mailbox"'],
  [{ ...race(), verify: "true" }, '"verify" is not a field here'],
  [race({ start: "full" }), '"races[0].start" is "full"'],
  [race({ actors: [["steerRead", "post"]] }), '"races[0].actors[0][1]" is "post"'],
])("%j is refused by the name of its field", async (json, message) => {
  await expect(async () => subjectOf(parseScenario("s.json", json, CATALOG.execModels))).rejects.toThrow(message);
});

test("a fault may be spelt as a report spells it", () => {
  const { content } = parseScenario("s.json", { ...GOOD, faults: ["power-cut", "Power-Cut", " short_write"] });
  expect(content.faults).toEqual(["power-cut", "short-write"]);
});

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
  [{ ...race(), program: "./no-such-port" }, '"program" cannot be run'],
])("%j is bad usage, not a violation", (scenario, message) => {
  expect(checkByCommand(scenario)).toMatchObject({ status: 2, json: { error: expect.stringContaining(message) } });
});

test("an actor that cannot be run is not a pass", () => {
  const { status, suite } = check({ ...GOOD, actors: ["no-such-actor"] });
  expect(status).toBe(3);
  expect(suite.doubts[0]).toContain("no-such-actor");
});
