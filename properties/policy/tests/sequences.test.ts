import { test } from "@fast-check/vitest";
import { runSequence, sequences } from "../../sequences.js";
import suite from "../suite.js";

const starts = ["present", "no file", "two files", "every kind", "an entry", "project at home"];

test.prop([sequences(suite, { starts, maxCommands: 12, maxStep: 160 })], {
  seed: Number(process.env.SEED ?? 1),
  numRuns: Number(process.env.RUNS ?? 25),
})("long sequences of merges, installs and edits, each of which may crash, keep the model", (sequence) => {
  runSequence(suite, sequence);
});
