/** What a check was asked to test, and no run did. No report may list that as checked. */
import { faultOf, isRace, type Condition } from "../scenario/conditions.js";
import type { InvariantId } from "../suite/invariants.js";
import { COUNT_FIELDS, type FaultCounts, type FaultKind } from "../suite/scenario.js";
import type { Suite } from "../suite/suite.js";
import type { Table } from "./table.js";

/** Those that can end an operation midway. */
const INTERRUPTING: readonly FaultKind[] = ["kill", "signal", "error", "sticky-error", "short-write", "power-cut"];

const TESTED_UNDER = new Map<InvariantId, (condition: Condition) => boolean>([
  ["serial-order", (condition) => isRace(condition) || condition === "overlap"],
  ["atomicity", (condition) => INTERRUPTING.some((kind) => kind === faultOf(condition))],
  ["durability", (condition) => faultOf(condition) === "power-cut"],
]);

const WHY_NOT: Readonly<Partial<Record<FaultKind, string>>> = {
  "short-write": "no run had a write to cut short",
  error: "no run had a call that could fail",
  "sticky-error": "no run had a call that could fail",
};

export const wasInjected = (faults: FaultCounts, kind: FaultKind): boolean => faults[COUNT_FIELDS[kind]] > 0;

/** The search of a condition ends with no harm found if its fault has no place to strike. That is no pass. */
export function untestedConditions({ conditions }: Table, faults: FaultCounts): Condition[] {
  return (Object.keys(conditions) as Condition[]).filter((condition) => {
    const fault = faultOf(condition);
    return conditions[condition] === "pass" && fault !== undefined && !wasInjected(faults, fault);
  });
}

/** A line of "not covered" for each of their faults. In a shard, the fault may have fallen to another. */
export function gapsOfUntested(untested: readonly Condition[], isShard: boolean): string[] {
  const kinds = new Set(untested.flatMap((condition) => faultOf(condition) ?? []));
  return [...kinds].map((kind) => {
    const why = isShard ? "this shard had no run with it" : (WHY_NOT[kind] ?? "no run had a place for it");
    return `${kind}, since ${why}`;
  });
}

interface Tried {
  readonly runs: number;
  readonly faults: FaultCounts;
  readonly conditions: Table["conditions"];
}

/** Whether the runs could have violated an invariant that has no witness to say so. */
export function couldViolate(
  id: string,
  { durability, progress }: Partial<Pick<Suite, "durability" | "progress">>,
  { runs, faults, conditions }: Tried,
): boolean {
  if (runs === 0) return false;
  if (id === durability && id !== progress) return wasInjected(faults, "power-cut");
  const names = Object.keys(conditions) as Condition[];
  // A suite has no table, and may use the same ids for promises of its own.
  if (names.length === 0) return true;
  const tests = TESTED_UNDER.get(id as InvariantId) ?? (() => true);
  return names.some((condition) => conditions[condition] !== "inconclusive" && tests(condition));
}
