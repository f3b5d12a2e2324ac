/** `npm run bench`: prints the table of docs/benchmarks.md. */
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, release, tmpdir } from "node:os";
import { join } from "node:path";
import { Argument } from "commander";
import { newProgram, numberOption, runProgram } from "../../impl/cli/command-line.js";
import { campaignRows } from "./campaign.js";
import { checkerRows } from "./checker.js";
import { commandRows } from "./commands.js";
import { crowdRows, filesRows } from "./files.js";
import { libraryRows } from "./library.js";
import { lockRows } from "./locks.js";
import type { Row } from "./measure.js";
import { moduleRows } from "./module.js";
import { largeFileRows } from "./policy-large.js";
import { sizeRows } from "./sizes.js";

const GROUPS = {
  library: libraryRows,
  files: filesRows,
  locks: lockRows,
  crowd: crowdRows,
  commands: commandRows,
  checker: checkerRows,
  module: moduleRows,
  policy: largeFileRows,
  sizes: sizeRows,
};

interface Flags {
  readonly disk: string;
  readonly tmpfs: string;
  readonly campaign?: number;
}

const rounded = (ratio: number): string => (ratio >= 100 ? ratio.toFixed(0) : ratio.toFixed(2));

function line({ work, ours, beside, ratio, withoutAddon, target }: Row): string {
  const [bound, met] =
    "atMost" in target
      ? [`≤ ${target.atMost}`, ratio <= target.atMost]
      : [`≥ ${+target.atLeast.toFixed(2)}`, ratio >= target.atLeast];
  return `| ${work} | ${ours} | ${beside} | ${rounded(ratio)} | ${bound}${met ? "" : ", **missed**"} | ${withoutAddon === undefined ? "" : rounded(withoutAddon)} |`;
}

async function main(groups: (keyof typeof GROUPS)[], flags: Flags): Promise<void> {
  const disk = mkdtempSync(join(flags.disk, "holdfast-bench-"));
  const tmpfs = mkdtempSync(join(flags.tmpfs, "holdfast-bench-"));
  const places = { disk: () => mkdtempSync(`${disk}/`), tmpfs: () => mkdtempSync(`${tmpfs}/`) };
  console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, kernel ${release()}, Node ${process.version}\n`);
  console.log(
    "| Work | holdfast | Beside | Ratio | Target | Ratio without the addon |\n| --- | --- | --- | --- | --- | --- |",
  );
  try {
    const chosen = groups.length > 0 ? groups.map((group) => GROUPS[group]) : Object.values(GROUPS);
    const sources = flags.campaign === undefined ? chosen.map((rows) => rows(places)) : [campaignRows(flags.campaign)];
    for (const rows of sources) for await (const row of rows) console.log(line(row));
  } finally {
    for (const folder of [disk, tmpfs]) rmSync(folder, { recursive: true, force: true });
  }
}

const program = newProgram("bench", "Measures holdfast beside its peers, and prints ratios as a Markdown table.")
  .addArgument(new Argument("[group...]", "what to measure (default: all)").choices(Object.keys(GROUPS)))
  .option("--disk <folder>", "a folder on a real disk", tmpdir())
  .option("--tmpfs <folder>", "a folder in memory", "/dev/shm")
  .option("--campaign <seconds>", "measure only the memory of a campaign this long", numberOption(10))
  .action(main);
await runProgram(program, process.argv.slice(2));
