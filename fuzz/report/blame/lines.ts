/** A culprit in words, for every form of report. */
import type { Blame, Culprit, Whereabouts } from "./culprit.js";

/** So many callers are named at once, since a call that is missing is often missing from one of them. */
const NEAR_CALLERS = 2;

function placeWords({ source, function: name, process }: Partial<Whereabouts>): string {
  return process ? `in the process \`${process}\`` : [source, name && `in ${name}`].filter(Boolean).join(", ");
}

function otherPlaces(culprit: Culprit): string[] {
  const { callers = [], others = [], within } = culprit;
  const near = callers
    .filter((caller, at) => caller.function !== (callers[at - 1] ?? culprit).function)
    .slice(0, NEAR_CALLERS);
  const elsewhere = others.filter((other) => ![placeWords(culprit), ""].includes(placeWords(other)));
  const sentences = [
    near.length > 0 && `Step ${culprit.step} is reached from ${near.map(placeWords).join(", and that from ")}.`,
    ...elsewhere.map((other) => `Step ${other.step} is ${other.source ? "at " : ""}${placeWords(other)}.`),
    within?.function && `One call of ${within.function} makes both step ${culprit.step} and step ${others[0]?.step}.`,
  ].filter(Boolean);
  return sentences.length > 0 ? [sentences.join(" ")] : [];
}

/** With `whole`, every frame above the step is listed. */
export function culpritLines({ culprit, suspects }: Partial<Blame>, whole = false): string[] {
  const blamed = culprit ?? suspects;
  if (culprit === undefined) return [];
  if (!blamed) return ["No culprit: no experiment has singled out a step."];
  const place = placeWords(blamed);
  return [
    `${culprit ? "Culprit:" : "No culprit is certain:"} ${blamed.advice}${place && ` (${place})`}.`,
    ...otherPlaces(blamed),
    ...(whole ? (blamed.callers ?? []) : []).map((caller) => `  from ${placeWords(caller)}`),
  ];
}
