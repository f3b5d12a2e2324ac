import { fc, test } from "@fast-check/vitest";
import { runSequence, sequences } from "../../sequences.js";
import suite from "../suite.js";

test.prop([sequences(suite, { maxStep: 50 })], { seed: 1, numRuns: 50 })(
  "long sequences from every start, with crashes, keep the model",
  (sequence) => void runSequence(suite, sequence),
);

const huge = {
  starts: ["empty folder"],
  commands: () => fc.constantFrom('writeAtomic(prefix: "huge")', "updateJson", "updateText"),
  maxCommands: 5,
};
test.prop([sequences(suite, huge)], { seed: 1, numRuns: 4 })(
  "sequences on a file of over a mebibyte keep the model",
  (sequence) => void runSequence(suite, sequence),
);
