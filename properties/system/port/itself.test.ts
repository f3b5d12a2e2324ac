/** `holdfast-check port` passes holdfast. One verb of each protocol is enough to go through all that a pass needs. */
import { expect, test } from "vitest";
import { itself, port } from "./support.js";

const CRASHES = { alone: "pass", race: "pass", kill: "pass", "power-cut": "pass" };

test.each([
  ["mailbox", "--verbs post --runs 42", CRASHES],
  ["sentinel", "--verbs abandon --runs 30", CRASHES],
  ["gate", "--verbs heartbeat --runs 30", CRASHES],
  // A cut here once kept git's lock, and lost the first line of the journal.
  ["hold", "--verbs set --faults power-cut --runs 75", { alone: "pass", race: "pass", "power-cut": "pass" }],
])("holdfast's own %s passes", (protocol, flags, conditions) => {
  const { status, suite } = port(protocol, flags, itself(protocol));
  expect([status, suite.conditions], JSON.stringify(suite.doubts)).toEqual([0, conditions]);
  expect(suite.notCovered).toContainEqual(expect.stringContaining("the verbs that holdfast did"));
});
