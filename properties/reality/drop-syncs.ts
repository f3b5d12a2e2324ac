/** `npm run drop-syncs`: removes each sync in `impl/` in turn, in a copy of the build, and expects a suite to fail. */
import { availableParallelism } from "node:os";
import { newProgram, runProgram } from "../../impl/cli/command-line.js";
import { ROOT } from "../mutate/copy.js";
import { equivalentIn } from "../mutate/equivalent.js";
import { allMutants, suitesFor } from "../mutate/mutants.js";
import { checkSwitched } from "../mutate/switched-check.js";

/** A call of `fsync`, or of a helper that does nothing but sync. */
const SYNC = /: drop: .*\b(sys\.fsync|sync[A-Z]\w*)\(/;

async function main(prefixes: string[]): Promise<void> {
  const drops = allMutants(ROOT, prefixes).filter(({ id }) => SYNC.test(id));
  const equivalent = equivalentIn(ROOT);
  let missed = 0;
  await checkSwitched(drops, { suites: suitesFor(drops), workers: availableParallelism() }, (mutant, { by, how }) => {
    const reason = equivalent.get(mutant.id);
    if (by !== "check" && reason === undefined) missed++;
    console.log(`${mutant.path}:${mutant.line}: ${by === "check" ? how : `NOT NOTICED${reason ? `: ${reason}` : ""}`}`);
  });
  console.log(`${drops.length - missed} of ${drops.length} syncs are needed by a suite, or kept for a stated reason`);
  if (missed > 0 || drops.length === 0) process.exitCode = 1;
}

const program = newProgram("drop-syncs", "Exits 0 only if the loss of each sync fails the default check.")
  .argument("[path...]", "only the syncs under these, such as impl/mailbox")
  .action(main);
await runProgram(program, process.argv.slice(2), 3);
