/** What a check of a suite leaves out. A pass says no more than was checked, so every report prints this. */
import type { CheckOptions } from "../campaign/jobs.js";
import type { Tally } from "../campaign/tally.js";
import { FAULT_KINDS } from "../suite/scenario.js";
import { diskOf, faultKindsOf, startsOf, type Suite } from "../suite/suite.js";

const DEFAULT_ACTORS = 4;

function searchGaps(suite: Suite, { exhaustive, runs, shard }: CheckOptions): string[] {
  const parts = shard && shard.count > 1 ? [`the other shards: this is ${shard.index} of ${shard.count}`] : [];
  const race = suite.fixed?.at(-1);
  if (race)
    return [...parts, `runs with other actors, or with more than ${race.faults} fault${race.faults === 1 ? "" : "s"}`];
  const whole = suite.realFolderOnly
    ? ["the exhaustive search, which cannot follow other programs"]
    : ["the exhaustive search of every race, and every start on every back end (--exhaustive)"];
  return [
    ...parts,
    ...(exhaustive && !suite.realFolderOnly ? [] : whole),
    ...(runs === 0 ? ["random runs"] : []),
    `more than ${suite.actorLimit ?? DEFAULT_ACTORS} actors`,
    "more than 3 operations an actor, or 3 faults a run",
  ];
}

export function gapsOf(
  suite: Suite,
  { faults: injected, counterexample }: Pick<Tally, "faults" | "counterexample">,
  options: CheckOptions,
): string[] {
  const stoppedEarly = counterexample !== null && !options.all;
  if (options.mutants) return ["the implementation itself: only its broken variants were run"];
  // A module's options spell the faults with hyphens, and have no clock jump.
  const kinds = FAULT_KINDS.filter((kind) => !suite.fixed || kind !== "clock-jump");
  const missing = kinds
    .filter((kind) => (stoppedEarly ? !faultKindsOf(suite).includes(kind) : injected[kind] === 0))
    .map((kind) => (suite.fixed ? kind.replace(/[A-Z]/, (capital) => `-${capital.toLowerCase()}`) : kind));
  const disks = new Set(startsOf(suite, options.exhaustive ?? false).map((start) => diskOf(suite, start)));
  const hasCuts = faultKindsOf(suite).includes("power-cut");
  return [
    ...(stoppedEarly ? [`whatever follows the first violation (${suite.fixed ? "all: true" : "--all"} goes on)`] : []),
    ...searchGaps(suite, options),
    ...(missing.length > 0 ? [`faults that were not injected: ${missing.join(", ")}`] : []),
    ...(hasCuts ? [`power cuts beyond the disk model (${[...disks].join(", ")})`] : []),
  ];
}
