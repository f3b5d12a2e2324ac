/** `npm run bench`: prints the tables of docs/benchmarks.md, and the one of docs/exec.md. */
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, release, tmpdir } from "node:os";
import { join } from "node:path";
import { Argument } from "commander";
import { newProgram, numberOption, runProgram } from "../../impl/cli/command-line.js";
import { campaignRows } from "./campaign.js";
import { checkerRows } from "./checker.js";
import { commandRows } from "./commands.js";
import { idRows } from "./crowds.js";
import { programLines } from "./exec.js";
import { floorRows } from "./floor.js";
import { libraryRows } from "./library.js";
import { lockRows } from "./locks.js";
import type { Places } from "./measure.js";
import { mechanismRows } from "./mechanisms.js";
import { moduleRows } from "./module.js";
import { givenOverlay, mountedOverlays, NO_OVERLAY } from "./overlay.js";
import { largeFileRows } from "./policy-large.js";
import { table } from "./table.js";
import { pollingRows, surveyRows } from "./verdicts.js";
import { wideLines, type WideFlags } from "./wide/report.js";

interface Flags extends WideFlags {
  readonly disk: string;
  readonly tmpfs: string;
  readonly overlay?: string;
  readonly campaign?: number;
}

type Group = (places: Places, flags: Flags) => Iterable<string> | AsyncIterable<string>;

/** The groups that run when none is named. Each prints one table. */
const USUAL = {
  library: (places) => table([libraryRows(places)]),
  floor: (places) => table([floorRows(places)], "Its system calls alone"),
  other: (places) => table([lockRows(places), mechanismRows(places), commandRows(places)]),
  policy: (places) => table([largeFileRows(places)]),
  checker: (places) => table([checkerRows(places)]),
  module: (places) => table([moduleRows(places)]),
  polling: (places) => table([pollingRows(places)]),
  survey: (places) => table([surveyRows(places)]),
  ids: (places) => table([idRows(places)]),
  wide: wideLines,
} satisfies Record<string, Group>;

const GROUPS = {
  ...USUAL,
  programs: ({ disk }) => programLines(disk()),
} satisfies Record<string, Group>;

function choose(names: readonly (keyof typeof GROUPS)[], { campaign }: Flags): [string, Group][] {
  if (campaign !== undefined) return [["campaign", () => table([campaignRows(campaign)])]];
  return names.length > 0 ? names.map((name) => [name, GROUPS[name]]) : Object.entries(USUAL);
}

async function main(names: (keyof typeof GROUPS)[], flags: Flags): Promise<void> {
  const chosen = choose(names, flags);
  const disk = mkdtempSync(join(flags.disk, "holdfast-bench-"));
  const tmpfs = mkdtempSync(join(flags.tmpfs, "holdfast-bench-"));
  const given = flags.overlay && mkdtempSync(join(flags.overlay, "holdfast-bench-"));
  const { overlay, unmount } = given ? { overlay: givenOverlay(given), unmount: undefined } : mountedOverlays(disk);
  const places = { disk: () => mkdtempSync(`${disk}/`), tmpfs: () => mkdtempSync(`${tmpfs}/`), overlay };
  console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, kernel ${release()}, Node ${process.version}`);
  if (!overlay) console.log(NO_OVERLAY);
  try {
    for (const [name, group] of chosen) {
      console.log(`\n${name}:\n`);
      for await (const line of group(places, flags)) console.log(line);
    }
  } finally {
    unmount?.();
    for (const folder of [disk, tmpfs, given]) if (folder) rmSync(folder, { recursive: true, force: true });
  }
}

const groups = new Argument("[group...]", `what to measure (default: ${Object.keys(USUAL).join(" ")})`);
const program = newProgram("bench", "Measures holdfast beside its peers, and prints ratios as Markdown tables.")
  .addArgument(groups.choices(Object.keys(GROUPS)))
  .option("--disk <folder>", "a folder on a real disk", tmpdir())
  .option("--tmpfs <folder>", "a folder in memory", "/dev/shm")
  .option("--overlay <folder>", "a folder on an overlay (default: mount some, which needs root)")
  .option("--all", "in the wide timing, time every form in every place, and print every row")
  .option("--scenes <words>", "run only the wide timing's scenes whose protocol and unit contain these words")
  .option("--campaign <seconds>", "measure only the memory of a campaign this long", numberOption(10))
  .action(main);
await runProgram(program, process.argv.slice(2));
