import { test } from "@fast-check/vitest";
import fc from "fast-check";
import { runSequence, sequences } from "../../sequences.js";
import suite from "../suite.js";

const COMMANDS =
  "post replace merge land read consume consumeStale receipt receiptByA clear list prune steerRead".split(" ");
const options = {
  starts: ["pending", "no folder", "stranded behind a note", "consumed, among neighbours"],
  commands: () => fc.constantFrom(...COMMANDS, "read", "consume"),
};

test.prop([sequences(suite, options)], { seed: 1, numRuns: 40 })(
  "long sequences of operations, some of which crash, keep the model",
  (sequence) => void runSequence(suite, sequence),
);
