/** What a check of a subject leaves out. A pass says no more than was checked, so every report prints this. */
import { isModelled, type Subject } from "../engine/subject.js";
import type { CheckOptions } from "../suite/options.js";
import { COUNT_FIELDS, SUITE_FAULTS } from "../suite/scenario.js";
import { diskOf, faultKindsOf, startsOf } from "../suite/suite.js";
import type { Tally } from "./tally.js";

const DEFAULT_ACTORS = 4;

const otherShards = ({ shard }: CheckOptions): string[] =>
  shard && shard.count > 1 ? [`the other shards: this is ${shard.index} of ${shard.count}`] : [];

function variantGaps(subject: Subject, options: CheckOptions): string[] {
  const variants = isModelled(subject) && options.variant === undefined ? Object.entries(subject.variants ?? {}) : [];
  const unseen = variants.flatMap(([name, { realPowerCutOnly }]) => (realPowerCutOnly ? name : []));
  return [
    "the implementation itself: only its broken variants were run",
    ...otherShards(options),
    ...(unseen.length > 0 ? [`the variants that only a real power cut shows: ${unseen.join(", ")}`] : []),
  ];
}

function searchGaps(subject: Subject, options: CheckOptions): string[] {
  const { exhaustive, runs } = options;
  const whole = subject.realFolderOnly
    ? ["the exhaustive search, which cannot follow other programs"]
    : ["the exhaustive search of every race, and every start on every back end (--exhaustive)"];
  return [
    ...otherShards(options),
    ...(exhaustive && !subject.realFolderOnly ? [] : whole),
    ...(subject.operations && !exhaustive
      ? ["faults and rivals at a step whose code has met them from another start"]
      : []),
    ...(runs === 0 ? ["random runs"] : []),
    `more than ${(isModelled(subject) && subject.actorLimit) || DEFAULT_ACTORS} actors`,
    "more than 3 operations an actor, or 3 faults a run",
  ];
}

export function gapsOf(
  subject: Subject,
  { faults: injected, counterexample }: Pick<Tally, "faults" | "counterexample">,
  options: CheckOptions,
): string[] {
  const stoppedEarly = counterexample !== null && !options.all;
  if (options.mutants) return variantGaps(subject, options);
  const missing = SUITE_FAULTS.filter((kind) =>
    stoppedEarly ? !faultKindsOf(subject).includes(kind) : injected[COUNT_FIELDS[kind]] === 0,
  );
  const disks = new Set(startsOf(subject, options.exhaustive ?? false).map((start) => diskOf(subject, start)));
  const hasCuts = !missing.includes("power-cut");
  return [
    ...(stoppedEarly ? ["whatever follows the first violation (--all goes on)"] : []),
    ...searchGaps(subject, options),
    ...(missing.length > 0 ? [`faults that were not injected: ${missing.join(", ")}`] : []),
    ...(hasCuts ? [`power cuts beyond the disk model (${[...disks].join(", ")})`] : []),
  ];
}
