/** The three largest races of the first release, searched by its checker and by today's, on the same suites. */
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { newProgram, runProgram } from "../../impl/cli/command-line.js";
import { withScratch } from "../../fuzz/disk/folder.js";
import { HOLDFAST_CHECK } from "./checker.js";
import { duration } from "./measure.js";

/** Each suite's largest race, by its place in the list. */
const LARGEST = { sentinel: 0, gate: 0, files: 1 };

/** A suite with nothing to check but that race. */
const suiteText = (release: string, name: string, index: number): string => `
  import suite from ${JSON.stringify(pathToFileURL(join(release, `dist/properties/${name}/suite.js`)))};
  const race = suite.races[${index}];
  const starts = { [race.start]: { ...suite.starts[race.start], commands: [] } };
  export default { ...suite, starts, races: [race], witnesses: {}, runs: 0 };`;

function timed(command: string, suite: string): { ms: number; text: string } {
  const began = performance.now();
  const args = [command, suite, "--exhaustive", "--json"];
  const { verdict, error, suites } = JSON.parse(spawnSync(process.execPath, args, { encoding: "utf8" }).stdout);
  const ms = performance.now() - began;
  if (verdict !== "pass") throw new Error(`${command} did not get to the end of the race: ${verdict ?? error}`);
  return { ms, text: `${duration(ms)}, ${suites[0].races[0].states.toLocaleString("en-US")} states` };
}

function main(release: string, names: string[]): void {
  console.log("| Race | holdfast | The first release | Ratio | Target |\n| --- | --- | --- | --- | --- |");
  for (const [name, index] of Object.entries(LARGEST).filter(([one]) => names.length === 0 || names.includes(one))) {
    withScratch((scratch) => {
      const suite = join(scratch, "suite.mjs");
      writeFileSync(suite, suiteText(release, name, index));
      const ours = timed(HOLDFAST_CHECK, suite);
      const theirs = timed(join(release, "dist/properties/cli/main.js"), suite);
      const ratio = ours.ms / theirs.ms;
      console.log(
        `| ${name} | ${ours.text} | ${theirs.text} | ${ratio.toFixed(2)} | ≤ 0.2${ratio > 0.2 ? ", **missed**" : ""} |`,
      );
    });
  }
}

const program = newProgram("races", "Times the first release's largest races. It takes about a quarter of an hour.")
  .argument("<release>", "the absolute path of the first release, built")
  .argument("[suite...]", `of ${Object.keys(LARGEST).join(", ")} (default: all)`)
  .action(main);
await runProgram(program, process.argv.slice(2));
