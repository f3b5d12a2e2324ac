import { test } from "@fast-check/vitest";
import fc from "fast-check";
import { runSequence, sequences } from "../../sequences.js";
import suite from "../suite.js";

const COMMANDS = "begin beginOverdue write seal publish abandon peek take giveBack wait exists invalidate prune".split(
  " ",
);
const options = {
  starts: ["two producers fetching", "no folder", "a producer that died", "among neighbours"],
  commands: () => fc.constantFrom(...COMMANDS, "begin", "publish"),
  maxStep: 50,
};

test.prop([sequences(suite, options)], { seed: 1, numRuns: 40 })(
  "long sequences of operations, some of which crash, keep the model",
  (sequence) => void runSequence(suite, sequence),
);
