/** Traces each invariant to the sources: the laws that state it, and the code that keeps it. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../impl/vendor/upstream.js";
import { keeperGaps, keepersOf, type Keeper } from "./keepers.js";
import type { Protocol } from "./protocols.js";
import { lawGaps, statedLawsOf, type StatedLaw } from "./stated-laws.js";

export interface Sources {
  readonly keepers: readonly Keeper[];
  readonly laws: readonly StatedLaw[];
}

export const sourcesOf = (root = PACKAGE_ROOT): Sources => ({ keepers: keepersOf(root), laws: statedLawsOf(root) });

/** Each way in which the sources and the specifications of all protocols do not match. */
export function sourceGaps({ keepers, laws }: Sources, protocols: readonly Protocol[]): string[] {
  const invariants = protocols.flatMap(({ spec }) => Object.keys(spec.invariants));
  const diskRules = readFileSync(join(PACKAGE_ROOT, "docs/disk-model.md"), "utf8").match(/(?<=^\| )DISK-\d+/gm) ?? [];
  return [...keeperGaps(keepers, invariants, diskRules), ...protocols.flatMap((one) => lawGaps(laws, one))];
}
