import fc from "fast-check";
import { expect, test } from "vitest";
import { withVariant } from "../../../fuzz/suite/suite.js";
import files from "../../files/suite.js";
import { runSequence, sequences } from "../../sequences.js";

test("sequences are long, and crash in every way", () => {
  const stories = fc.sample(sequences(files), { seed: 1, numRuns: 12 }).map((one) => runSequence(files, one));
  expect(Math.max(...stories.map(({ history }) => history.length))).toBeGreaterThan(20);
  const endings = new Set(stories.flatMap(({ history }) => history.map(({ ending }) => ending)));
  expect([...endings].sort()).toEqual(["killed", "power-cut", "returned", "threw"]);
});

test("a missing sync is found, and shrunk to a few commands", () => {
  const broken = withVariant(files, "no-folder-sync");
  const property = fc.property(sequences(broken, { starts: ["empty folder"] }), (one) => void runSequence(broken, one));
  const { counterexample, errorInstance } = fc.check(property, { seed: 1, numRuns: 50 });
  expect(errorInstance.message).toMatch(/^FILES-\d+ is violated[^]*POWER CUT/);
  expect(String(counterexample[0].commands).match(/\[[ABC]: /g).length).toBeLessThanOrEqual(3);
});
