import { expect, test } from "vitest";
import { subjectOf } from "../../../fuzz/exec/scenario/load-subject.js";
import { parseScenario } from "../../../fuzz/exec/scenario/scenario-file.js";
import { CATALOG } from "../../suites.js";

const GOOD = { actors: [": > f"], verify: "true" };
const race = (fields) => ({
  model: "mailbox",
  program: "x",
  races: [{ start: "pending", actors: [["steerRead"]], ...fields }],
});

test.each([
  [[], "s.json: it must be an object"],
  [{ verify: "true" }, '"actors" is missing'],
  [{ actors: Array(7).fill("true") }, '"verify" is needed with more than 6 actors'],
  [{ ...GOOD, disk: "windows" }, '"disk" is "windows", and must be one of weakest, ordered'],
  [{ ...GOOD, durable: "no" }, '"durable" must be true or false'],
  [{ ...GOOD, recover: "" }, '"recover" must not be empty'],
  [{ ...GOOD, patience: -1 }, '"patience" must be a number of seconds'],
  [{ actor: ["true"], verify: "true" }, '"actor" is not known'],
  [{ ...GOOD, actors: "true" }, '"actors" must be a list'],
  [{ ...GOOD, actors: [] }, '"actors" must not be empty'],
  [{ ...GOOD, actors: Array(17).fill("true") }, '"actors" may list at most 16'],
  [{ ...GOOD, actors: ["true", ["true"]] }, '"actors[1]" must be a shell command'],
  [{ ...GOOD, verify: " " }, '"verify" must not be empty'],
  [{ ...GOOD, setup: "a\0b" }, '"setup" must not hold a NUL'],
  [{ ...GOOD, faults: "kill" }, '"faults" must be a list'],
  [{ ...GOOD, faults: ["kill", "fire"] }, '"faults[1]" is "fire", and must be one of kill, signal'],
  [{ ...GOOD, faults: ["clock"] }, '"faults[0]" is "clock", and must be one of'],
  [{ ...GOOD, accept: "race" }, '"accept" must be a list'],
  [{ ...race(), accept: ["kill:sad"] }, '"accept[0]" is "kill:sad", and must be a condition or a finding'],
  [{ ...GOOD, faultLimit: 1.5 }, '"faultLimit" must be a whole number'],
  [{ ...GOOD, timeout: "5" }, '"timeout" must be a number of seconds'],
  [{ ...GOOD, format: 2 }, '"format" must be 1'],
  [{ ...race(), model: "gate" }, '"model" must be "mailbox"'],
  [{ ...race(), verify: "true" }, '"verify" is not known'],
  [race({ start: "full" }), '"races[0].start" is "full"'],
  [race({ actors: [["steerRead", "post"]] }), '"races[0].actors[0][1]" is "post"'],
])("%j is refused by the name of its field", async (json, message) => {
  await expect(async () => subjectOf(parseScenario("s.json", json, CATALOG.execModels))).rejects.toThrow(message);
});

test("a fault may be spelt in any letter case, with or without hyphens", () => {
  const { content } = parseScenario("s.json", { ...GOOD, faults: ["powerCut", "Power-Cut", " short_write"] });
  expect(content.faults).toEqual(["power-cut", "short-write"]);
});
