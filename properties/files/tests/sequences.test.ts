import { fc, test } from "@fast-check/vitest";
import { runSequence, sequences } from "../../sequences.js";
import suite from "../suite.js";

/** The operations take turns, so plain writes and locked ones can be mixed without a race. */
const EVERY =
  "read isLocked write writeLong writeStream writeFailing appendLocked update updateText updateNothing updateUnawaited updateGroup".split(
    " ",
  );
/** Those whose closing commands both write and update, and so clean up after every command. */
const starts = ["present", "neighbours", "long prefix", "displaced by an update"];

test.prop([sequences(suite)], { seed: 1, numRuns: 16 })("sequences from every start keep the model", (sequence) => {
  runSequence(suite, sequence);
});

test.prop([sequences(suite, { starts, commands: () => fc.constantFrom(...EVERY), maxStep: 50 })], {
  seed: 1,
  numRuns: 40,
})("sequences of every command keep the model", (sequence) => void runSequence(suite, sequence));

const huge = {
  starts: ["present"],
  commands: () => fc.constantFrom("writeHuge", "update", "updateText"),
  maxCommands: 5,
};
test.prop([sequences(suite, huge)], { seed: 1, numRuns: 4 })(
  "sequences on a file of over a mebibyte keep the model",
  (sequence) => void runSequence(suite, sequence),
);
