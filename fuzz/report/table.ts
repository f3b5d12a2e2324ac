/** What a check of a module or of exec has found under each condition, and the verdict that follows. */
import {
  compareFindings,
  CONDITIONS,
  covers,
  isAccepted,
  isNews,
  isRace,
  partsOf,
  type Acceptance,
  type Condition,
  type FindingId,
} from "../scenario/conditions.js";
import type { Counterexample } from "./counterexample.js";

export type Verdict = "pass" | "violation" | "inconclusive";

/** A harm that a condition does. */
export interface Finding {
  /** The condition and the harm, such as `power-cut:corrupt`. */
  readonly id: FindingId;
  /** `accept` covers it, so it does not fail the check. */
  readonly accepted: boolean;
  readonly counterexample: Counterexample;
}

export interface Table {
  /** Each condition that was checked. One in which harm was done is a `violation`, even if that is accepted. */
  readonly conditions: Readonly<Partial<Record<Condition, Verdict>>>;
  /** Those that were asked for, and whose fault no run met. They are not among `conditions`. */
  readonly untested: readonly Condition[];
  /** Worst first. */
  readonly findings: readonly Finding[];
  /** The items of `accept`. */
  readonly accept: readonly Acceptance[];
  /** Those of them that no longer cover any finding, though their conditions were checked. */
  readonly gone: readonly Acceptance[];
  /** What `accept` must be for no finding to fail the check. */
  readonly toAccept: readonly Acceptance[];
}

/** What the searches of a check have come to. */
export interface Searched {
  /** Each condition of the check, with the reasons why it cannot pass. */
  readonly doubts: ReadonlyMap<Condition, readonly string[]>;
  /** One that is no news, since a plainer condition shows its harm, needs no counterexample. */
  readonly found: ReadonlyMap<FindingId, Counterexample | undefined>;
  /** The conditions in which harm was done that `alone` shows already. */
  readonly inherited?: ReadonlySet<Condition>;
}

/** The fields of a tally that follow from the table. */
export interface Tabled {
  readonly table: Table;
  /** That of the worst finding which is not accepted. */
  readonly counterexample: Counterexample | null;
  readonly doubts: string[];
}

/** Each doubt once, with its conditions unless all have it. A condition that is accepted whole needs no verdict. */
function doubtsOf({ doubts }: Searched, accept: readonly Acceptance[]): string[] {
  const counted = [...doubts].filter(([condition]) => !isAccepted(accept, condition));
  return [...new Set(counted.flatMap(([, reasons]) => reasons))].map((reason) => {
    const names = counted.filter(([, reasons]) => reasons.includes(reason)).map(([condition]) => condition);
    return names.length === counted.length ? reason : `under ${names.join(", ")}: ${reason}`;
  });
}

export function tabulate(searched: Searched, accept: readonly Acceptance[]): Tabled {
  const ids = [...searched.found.keys()].sort(compareFindings);
  const findings = ids.flatMap((id): Finding[] => {
    const counterexample = searched.found.get(id);
    return counterexample && isNews(id, ids) ? [{ id, accepted: isAccepted(accept, id), counterexample }] : [];
  });
  const isHarmed = (condition: Condition): boolean =>
    searched.inherited?.has(condition) || ids.some((id) => partsOf(id)[0] === condition);
  const verdictOf = (condition: Condition): Verdict =>
    isHarmed(condition) ? "violation" : searched.doubts.get(condition)?.length ? "inconclusive" : "pass";
  const checked = CONDITIONS.filter((condition) => searched.doubts.has(condition) || isHarmed(condition));
  const gone = accept.filter(
    (item) =>
      searched.doubts.get(partsOf(item as FindingId)[0])?.length === 0 && !findings.some(({ id }) => covers(item, id)),
  );
  const conditions = Object.fromEntries(checked.map((condition) => [condition, verdictOf(condition)]));
  const failing = findings.filter(({ accepted }) => !accepted).map(({ id }) => id);
  // Code that fails in a race does so under every fault too. If those have no verdict, only "race" makes the check pass.
  const isUnsettled = [...searched.doubts].some(([name, own]) => isRace(name) && own.length > 0);
  const mayNotRace = isUnsettled && findings.some(({ id }) => id.startsWith("race:"));
  const wanted = [...accept.filter((item) => !gone.includes(item)), ...failing];
  const toAccept = [...new Set(wanted.map((item) => (mayNotRace && covers("race", item) ? "race" : item)))];
  return {
    table: { conditions, untested: [], findings, accept, gone, toAccept },
    counterexample: findings.find(({ accepted }) => !accepted)?.counterexample ?? null,
    doubts: doubtsOf(searched, accept),
  };
}
