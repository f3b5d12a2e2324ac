import { test } from "@fast-check/vitest";
import fc from "fast-check";
import { runSequence, sequences } from "../../sequences.js";
import suite from "../suite.js";

const ONE_FILE = [
  "assert",
  "remove",
  "assertBeta",
  "removeBeta",
  "assertKinds",
  "upgradeKinds",
  "assertKindsBeta",
  "assertScoped",
  "removeScoped",
  "edit",
  "read",
];
const TWO_FILES = [
  "install",
  "uninstall",
  "installBeta",
  "assertBeta",
  "assertRulesBeta",
  "edit",
  "editRules",
  "read",
  "readRules",
];
const commands = (start) => fc.constantFrom(...(start === "two files" ? TWO_FILES : ONE_FILE));

test.prop([sequences(suite, { starts: ["present", "made", "two files"], commands, maxCommands: 15, maxStep: 160 })], {
  seed: Number(process.env.SEED ?? 1),
  numRuns: Number(process.env.RUNS ?? 25),
})("long sequences of merges, installs and edits, each of which may crash, keep the model", (sequence) => {
  runSequence(suite, sequence);
});
