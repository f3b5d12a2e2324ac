/** The three largest races of the first release, searched by its checker and by today's, on the same suites. */
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { HOLDFAST_CHECK } from "./checker.js";
import { duration, type Row } from "./measure.js";

/** Each suite's largest race, by its place in the list. */
export const LARGEST_RACES = { sentinel: 0, gate: 0, files: 1 };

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

export function* raceRows(release: string, scratch: string, only?: string): Generator<Row> {
  for (const [name, index] of Object.entries(LARGEST_RACES)) {
    if (only !== undefined && name !== only) continue;
    const suite = join(scratch, `${name}.mjs`);
    writeFileSync(suite, suiteText(release, name, index));
    const ours = timed(HOLDFAST_CHECK, suite);
    const theirs = timed(join(release, "dist/properties/cli/main.js"), suite);
    const [work, ratio] = [`The largest race of ${name}`, ours.ms / theirs.ms];
    yield { work, ours: ours.text, beside: theirs.text, ratio, target: { atMost: 0.2 } };
  }
}
