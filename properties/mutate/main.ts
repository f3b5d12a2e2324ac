/** `npm run mutate`: measures how many faults that nobody chose the default check catches. */
import { availableParallelism } from "node:os";
import { posix } from "node:path";
import fc from "fast-check";
import { shardOption } from "../../fuzz/cli/shard-option.js";
import { newProgram, numberOption, runProgram } from "../../impl/cli/command-line.js";
import { badInput } from "../../impl/sys/errors.js";
import { ROOT } from "./copy.js";
import { equivalentIn, staleIn } from "./equivalent.js";
import { allMutants, suitesFor, type Fate, type Mutant } from "./mutants.js";
import { byCommand, byTests, judgePlanted } from "./planted.js";
import { checkSwitched } from "./switched-check.js";

interface Flags {
  readonly seed: number;
  readonly count: number;
  readonly shard?: { readonly index: number; readonly count: number };
  readonly workers: number;
  readonly match?: string;
  readonly check: boolean;
  readonly tests?: boolean;
  readonly plant?: boolean;
  readonly time?: number;
  readonly list?: boolean;
}

function sampleOf(prefixes: readonly string[], { seed, count, shard, match = "" }: Flags): Mutant[] {
  const paths = prefixes.map((prefix) => posix.normalize(prefix));
  const all = allMutants(ROOT, paths).filter(({ id }) => id.includes(match));
  if (all.length === 0)
    throw badInput("no mutant fits: give a path such as impl/mailbox, and see --list for their names");
  const length = Math.min(count, all.length);
  const [sample = []] = fc.sample(fc.shuffledSubarray(all, { minLength: length, maxLength: length }), {
    seed,
    numRuns: 1,
    unbiased: true,
  });
  console.log(`${length} of ${all.length} mutants, with seed ${seed}`);
  return shard ? sample.filter((_, index) => index % shard.count === shard.index - 1) : sample;
}

const describe = ({ id, line }: Mutant): string => `${id} (line ${line})`;

async function main(prefixes: string[], flags: Flags): Promise<void> {
  if (!flags.check && !flags.tests) throw badInput("--no-check needs --tests, or nothing would be tried");
  const sample = sampleOf(prefixes, flags);
  const equivalent = equivalentIn(ROOT);
  for (const id of staleIn(equivalent, allMutants(ROOT, [])))
    console.error(`equivalent.json names no mutant with: ${id}`);
  if (flags.list) return console.log(sample.map(describe).join("\n"));
  const fates = new Map<Mutant, Fate>();
  const judged = sample.filter(({ id }) => !equivalent.has(id));
  const note = (mutant: Mutant, fate: Fate): void => {
    fates.set(mutant, fate);
    console.log(`${fate.by === "nothing" ? "missed" : fate.by} (${fate.how}): ${describe(mutant)}`);
  };
  if (flags.check && flags.plant) await judgePlanted(judged, byCommand, flags.workers, note);
  else if (flags.check) await checkSwitched(judged, { ...flags, suites: suitesFor(judged) }, note);
  const missed = judged.filter((mutant) => fates.get(mutant)?.by !== "check");
  if (flags.tests) await judgePlanted(missed, byTests, flags.workers, note);

  const caught = (...by: Fate["by"][]): Mutant[] =>
    judged.filter((one) => by.includes(fates.get(one)?.by ?? "nothing"));
  const share = ({ length }: Mutant[]): string => `${length} (${Math.floor((100 * length) / (judged.length || 1))}%)`;
  const survivors = caught("nothing", "stalled");
  console.log(`\n${sample.length} mutants, of which ${sample.length - judged.length} are known to be equivalent.`);
  if (flags.check) console.log(`The default check caught ${share(caught("check"))} of the other ${judged.length}.`);
  if (flags.tests) console.log(`With the tests, ${share(caught("check", "tests"))} were caught.`);
  if (survivors.length === 0) return;
  console.log(["\nEach survivor is a blind spot, dead code, or equivalent:", ...survivors.map(describe)].join("\n  "));
  process.exitCode = 1;
}

const program = newProgram("mutate", "Exits 0 only if every sampled mutant is caught or known to be equivalent.")
  .argument("[path...]", "only the mutants under these, such as impl/mailbox")
  .option("--seed <n>", "decides the sample", numberOption(), 1)
  .option("--count <n>", "the size of the sample", numberOption(1), 200)
  .option("--shard <i/n>", "try only the i-th of n equal parts of the sample", shardOption)
  .option("--workers <n>", "mutants at a time", numberOption(1), availableParallelism())
  .option("--match <text>", "only the mutants whose description holds this")
  .option("--tests", "give what the default check misses to the tests of its protocol")
  .option("--no-check", "skip the default check, for mutants that it is known to miss")
  .option("--plant", "run holdfast-check itself on each mutant, which is far slower")
  .option("--time <seconds>", "count a mutant as a survivor if it is not caught by then", numberOption(1))
  .option("--list", "print the sample, and try none of it")
  .addHelpText("after", "\nExamples:\n  npm run mutate -- --seed 7 --tests\n  npm run mutate -- impl/gate --shard 2/4")
  .action(main);
await runProgram(program, process.argv.slice(2), 3);
