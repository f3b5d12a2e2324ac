/**
 * The rows and columns of a check's table. A condition is what happens in a run, a harm is what it does, and a finding
 * is one of each, such as `power-cut:corrupt`.
 */
import * as v from "valibot";
import { HARMS, type Harm } from "../suite/invariants.js";
import { faultKindOf, type FaultKind } from "../suite/scenario.js";
import type { Field } from "../suite/schema.js";

export { HARMS, type Harm };

/** The faults of a test that names none. */
export const STANDARD_FAULTS = ["kill", "signal", "error", "short-write", "power-cut", "clock"] as const;
export const CONDITION_FAULTS = [...STANDARD_FAULTS, "sticky-error", "pause"] as const;
export type ConditionFault = (typeof CONDITION_FAULTS)[number];

export type Condition = "alone" | "overlap" | "race" | ConditionFault | `race+${ConditionFault}`;
export type FindingId = `${Condition}:${Harm}`;

/** In the order of a table. */
export const CONDITIONS: readonly Condition[] = [
  ...(["alone", "overlap", "race"] as const),
  ...CONDITION_FAULTS,
  ...CONDITION_FAULTS.map((fault) => `race+${fault}` as const),
];

/** A run with several faults goes by the one that code is least likely to have promised to survive. */
const RAREST_FIRST: readonly ConditionFault[] = [
  ...(["power-cut", "clock", "pause", "sticky-error"] as const),
  ...(["error", "short-write", "kill", "signal"] as const),
];

/** The condition of a run that met these faults. */
export function conditionOf(company: "alone" | "overlap" | "race", faults: readonly FaultKind[]): Condition {
  const fault = RAREST_FIRST.find((kind) => faults.includes(kind));
  return fault === undefined ? company : company === "race" ? `race+${fault}` : fault;
}

export const faultOf = (condition: Condition): ConditionFault | undefined =>
  CONDITION_FAULTS.find((fault) => condition === fault || condition === `race+${fault}`);

export const isRace = (condition: Condition): boolean => condition.startsWith("race");

export const partsOf = (id: FindingId): [Condition, Harm] => id.split(":") as [Condition, Harm];

/** Worst harm first, and then the plainest condition. */
export function compareFindings(one: FindingId, other: FindingId): number {
  const [[condition, harm], [otherCondition, otherHarm]] = [partsOf(one), partsOf(other)];
  return (
    HARMS.indexOf(harm) - HARMS.indexOf(otherHarm) || CONDITIONS.indexOf(condition) - CONDITIONS.indexOf(otherCondition)
  );
}

/** A harm under `race+<fault>` is news only if neither part shows it alone. */
export function isNews(id: FindingId, found: readonly FindingId[]): boolean {
  const [condition, harm] = partsOf(id);
  const fault = faultOf(condition);
  return !(fault && isRace(condition) && (found.includes(`race:${harm}`) || found.includes(`${fault}:${harm}`)));
}

/** An item of `accept`. */
export type Acceptance = Condition | FindingId;

export function covers(accepted: Acceptance, what: Condition | FindingId): boolean {
  const [condition = ""] = what.split(":");
  return accepted === what || accepted === condition || (accepted === "race" && condition.startsWith("race+"));
}

export const isAccepted = (accept: readonly Acceptance[], what: Condition | FindingId): boolean =>
  accept.some((accepted) => covers(accepted, what));

const squashed = (word: string): string => word.toLowerCase().replace(/[\s_-]/g, "");

/** Letter case, spaces and hyphens do not count. */
export function acceptanceOf(given: string): Acceptance | undefined {
  const [first = "", second, ...rest] = given.split(":");
  const spelt = first.split("+").map((word) => faultKindOf(word) ?? squashed(word));
  const condition = CONDITIONS.find((name) => name === spelt.join("+"));
  const harm = HARMS.find((name) => squashed(name) === squashed(second ?? ""));
  if (condition === undefined || rest.length > 0) return undefined;
  return second === undefined ? condition : harm && `${condition}:${harm}`;
}

const complaint = ({ input }: { input: unknown }): string =>
  `is ${JSON.stringify(input)}, and must be a condition or a finding, such as "race" or "power-cut:lost". ` +
  `The conditions are alone, overlap, race, ${CONDITION_FAULTS.join(", ")} and race+<fault>. ` +
  `The harms are ${HARMS.join(", ")}`;

export const acceptances: Field<Acceptance[]> = v.array(
  v.pipe(
    v.custom<string>((given) => typeof given === "string" && acceptanceOf(given) !== undefined, complaint),
    v.transform((given) => acceptanceOf(given) as Acceptance),
  ),
  'must be a list, such as ["race", "power-cut:lost"]',
);
