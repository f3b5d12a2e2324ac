import { test } from "@fast-check/vitest";
import { afterAll, expect } from "vitest";
import { runSequence, sequences } from "../../sequences.js";
import suite from "../suite.js";

const starts = [
  "new step",
  "held in front of lernie's mark",
  "a packed, stale mark",
  "emptied ref over a packed one",
  "our git died in another agent's clear",
];
const endings = new Set();

test.prop([sequences(suite, { starts, maxCommands: 20, maxStep: 50 })], { seed: 1, numRuns: 30 })(
  "long sequences of every command, with crashes, keep the model",
  (sequence) => {
    for (const { operation, ending } of runSequence(suite, sequence).history) endings.add(`${operation.op} ${ending}`);
  },
);

afterAll(() => expect([...endings]).toEqual(expect.arrayContaining(["set killed", "resume killed", "clear returned"])));
