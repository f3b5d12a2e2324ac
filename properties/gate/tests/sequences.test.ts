import { test } from "@fast-check/vitest";
import { afterAll, expect } from "vitest";
import { runSequence, sequences } from "../../sequences.js";
import suite from "../suite.js";

const starts = ["nothing yet", "lapsed", "long stream", "a whole folder"];
const endings = new Set();

function run(sequence) {
  for (const { operation, ending } of runSequence(suite, sequence).history) endings.add(`${operation.op} ${ending}`);
}

test.prop([sequences(suite, { starts, maxStep: 80 })], { seed: 1, numRuns: 40 })(
  "long sequences of every command, with crashes, keep the model",
  run,
);

const withoutExchange = { starts: ["no exchange"], maxStep: 130, maxCommands: 15 };
test.prop([sequences(suite, withoutExchange)], { seed: 1, numRuns: 20 })(
  "so do they where a delivery is replaced by two renames",
  run,
);

afterAll(() =>
  expect([...endings]).toEqual(expect.arrayContaining(["publish killed", "claim killed", "publish threw"])),
);
