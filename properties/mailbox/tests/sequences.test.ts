import { test } from "@fast-check/vitest";
import { runSequence, sequences } from "../../sequences.js";
import suite from "../suite.js";

const starts = ["no folder", "links only", "among neighbours"];

test.prop([sequences(suite, { starts, maxStep: 40 })], { seed: 1, numRuns: 40 })(
  "long sequences of operations, some of which crash, keep the model",
  (sequence) => void runSequence(suite, sequence),
);
