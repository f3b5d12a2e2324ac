import { expect, test } from "vitest";
import { checked } from "./support.js";

const MAKES_A_FOLDER = 'export const act = (dir) => void fs.mkdirSync(dir + "/d", { recursive: true });';

test("one actor is no race, and a fault with no place to strike tests nothing", async () => {
  const report = await checked(MAKES_A_FOLDER, { faults: ["short-write"] });
  expect([report.verdict, report.conditions, report.untested]).toEqual(["pass", { alone: "pass" }, ["short-write"]]);
  expect(report.invariants).toMatchObject([{ id: "progress", sentence: "Every process comes to an end." }]);
  expect(report.text).toContain("invariants that were not put to the test: serial-order, atomicity");
});
