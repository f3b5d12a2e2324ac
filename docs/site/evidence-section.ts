/** The page that shows how each invariant is checked, and that the check can fail. */
import { isDeepStrictEqual } from "node:util";
import type { Counterexample } from "../../fuzz/report/counterexample.js";
import type { Foldable } from "../../fuzz/report/folding.js";
import { coverageOf } from "../../fuzz/report/html.js";
import type { Catch, SuiteReport } from "../../fuzz/report/tally.js";
import { number } from "../../fuzz/report/text.js";
import { describeValue } from "../../fuzz/report/trace.js";
import { listedOf } from "../../fuzz/suite/history.js";
import { splitPlatform } from "../../fuzz/suite/platforms.js";
import {
  canCut,
  faultKindsOf,
  findStart,
  startOf,
  withVariant,
  type Start,
  type Suite,
} from "../../fuzz/suite/suite.js";
import type { Evidence, FlawCatch, LawCatch } from "./evidence.js";
import { blocks, code, folded, list, listing, picture, plural, prose, section, table, wrapped } from "./markdown.js";

/** Saves a counterexample's picture, and gives its path. */
export type Draw = (one: Catch, example: Counterexample & Foldable) => string;

/** Not the bare id, which is the heading of its definition. */
export const evidenceHeading = (id: string): string => `Evidence for ${id}`;

function startRow([name, { state, lacks = [] }]: [string, Start<unknown>]): string[] {
  const poorer = lacks.length > 0 ? `, on a filesystem without ${lacks.map(code).join(", ")}` : "";
  return [code(name), code(describeValue(state)) + poorer];
}

function boundsBlocks(suite: Suite, report: SuiteReport | undefined): string {
  return blocks(
    "## Bounds of the check",
    "A pass holds only for what the checker tried, which this section lists. It injects these [faults](../../checker.md#faults): " +
      `${faultKindsOf(suite).map(code).join(", ")}. The checker [writes the scenarios](../../checker.md#the-searches) ` +
      "from the operations. Every run begins with one of these sets of files, which we call starts, or with what a " +
      "history of operations and crashes has made of one.",
    canCut(suite) ? "" : "Some of its steps are other programs, so no power cut is simulated.",
    table(["Start", "The model's state"], Object.entries(suite.starts).map(startRow)),
    section(
      "A probe is an operation that the model leaves out. Each call of these fails in turn:",
      list(Object.entries(suite.probes ?? {}).map(([name, { invariant }]) => prose(`${name} (${invariant})`))),
    ),
    report
      ? blocks(
          `${code(`holdfast-check ${report.name} --exhaustive`)} was run for this page. Its verdict is **${report.verdict}**.`,
          table(["Checked", "Count"], coverageOf(report)),
        )
      : "**This page has no verdict and no counts**, since it was made without checking the shipped code. To get them, " +
          `run ${code(`holdfast-check ${suite.spec.name} --exhaustive`)}, or build the site with ${code("npm run docs")}.`,
  );
}

/** A variant may bring starts of its own, which the table of starts does not list. */
function describeStart(suite: Suite, variant: string, name: string): string {
  const start = startOf(withVariant(suite, variant), name);
  if (start === findStart(suite, name) || splitPlatform(listedOf(name))) return `the start ${code(name)}`;
  const [like] = Object.entries(suite.starts).find(([, { state }]) => isDeepStrictEqual(state, start.state)) ?? [];
  return like === undefined ? `the state ${code(describeValue(start.state))}` : `a start like ${code(like)}`;
}

function blameWords({ counterexample, step }: FlawCatch): string {
  const { advice } = counterexample?.culprit ?? {};
  const blame = advice
    ? `The checker blames ${prose(advice).replace(/^step \d+/, "$&, which")}.`
    : "The checker names no culprit.";
  if (step === undefined)
    return `${blame} No step of this run is wrong in itself: the variant leaves one out, or changes an answer.`;
  return advice ? blame : `${blame} The variant parts from the shipped code at step ${step}.`;
}

function blameBlocks({ catches }: Evidence): string {
  const names = (fits: (one: FlawCatch) => boolean): string =>
    [...new Set(catches.filter((one) => one.counterexample && fits(one)).map(({ variant }) => code(variant)))].join(
      ", ",
    ) || "none";
  return blocks(
    "## Where the checker lays the blame",
    "Each [culprit](../../checker.md#the-culprit) is held against the shipped code. It must be a step that the variant " +
      "changed or wrongly allowed, or one whose sync it dropped or whose failure it ignored.",
    list([
      `Variants with no such step: ${names(({ step }) => step === undefined)}.`,
      `Variants that have one, where no experiment singles it out: ${names(({ step, isBlamed }) => step !== undefined && !isBlamed)}.`,
    ]),
  );
}

function catchBlocks(suite: Suite | undefined, one: FlawCatch, draw: Draw, isFirst: boolean): string {
  const { variant, finding, flaw, invariant, counterexample } = one;
  // A finding's name may open with a short label, such as "M1", which means nothing on this page.
  const fault = finding?.replace(/^[A-Z]\d+[,:] /, "");
  const heading = `**Broken variant ${code(variant)}.** ${prose(flaw)}${fault === undefined ? "" : ` The fault shown is “${prose(fault)}”.`}`;
  if (counterexample === null) return `${heading} **It was not caught.**`;
  const { scenario, steps } = counterexample;
  const from = suite ? describeStart(suite, variant, scenario.start) : code(scenario.start);
  const image = picture(`How ${variant} violates ${invariant}`, draw(one, { ...counterexample, flaw: one.step }));
  return blocks(
    `${heading} From ${from}, it is caught in ${plural(steps, "step")}.`,
    blameWords(one),
    isFirst ? image : folded("Show the run", image),
  );
}

function lawCatchBlocks({ variant, flaw, counterexample }: LawCatch): string {
  const heading = `**Broken variant ${code(variant)}.** ${prose(flaw)}`;
  if (counterexample == null) return `${heading} **It was not caught.**`;
  const lines = counterexample.split("\n").flatMap((line) => wrapped(line, 4));
  return blocks(`${heading} It is caught by these calls:`, listing(lines));
}

function invariantBlocks(evidence: Evidence, id: string, draw: Draw): string {
  const { spec, suite, catches, lawCatches, counts } = evidence;
  const { sentence = "", check = "" } = spec.invariants[id] ?? {};
  const witness = suite?.witnesses?.[id];
  const reached = counts?.report?.invariants.find((one) => one.id === id)?.reached;
  const tried = counts?.laws[id];
  const steps = (one: Catch): number => one.counterexample?.steps ?? Infinity;
  const shortestFirst = catches.filter((one) => one.invariant === id).sort((one, other) => steps(one) - steps(other));
  const forRealCuts = Object.entries(suite?.variants ?? {}).filter(
    ([, one]) => one.realPowerCutOnly && one.breaks === id,
  );
  return blocks(
    `## ${evidenceHeading(id)}`,
    `> ${id}: ${prose(sentence)}`,
    list([
      `**Check.** ${prose(check)}` +
        (tried === undefined
          ? ""
          : ` It was tried on ${plural(tried.runs, "input")}, and ${number(tried.reached)} put it to the test.`),
      ...(witness
        ? [
            `**Witness.** The promise is put to the test in a run where ${prose(witness.situation)}. Without such a run, the check does not pass.` +
              (reached === undefined ? "" : ` This check had ${number(reached)}.`),
          ]
        : []),
    ]),
    ...shortestFirst.map((one, index) => catchBlocks(suite, one, draw, index === 0)),
    ...lawCatches.filter((one) => one.invariant === id).map(lawCatchBlocks),
    ...forRealCuts.map(
      ([name, { flaw }]) =>
        `**Broken variant ${code(name)}.** ${prose(flaw)} Only \`npm run power-cuts\` can catch it.`,
    ),
  );
}

export function evidenceSection(evidence: Evidence, draw: Draw): string {
  const { spec, suite, counts } = evidence;
  return blocks(
    "A check that cannot fail proves nothing. So each invariant has at least one *broken variant*: the protocol with " +
      "one deliberate flaw. The checker must catch it, and the run that does shows why the shipped code does otherwise.",
    suite
      ? "Each picture is the shortest failing run that was found. Every process has a column, and time runs down. " +
          "`Z` is a new process that looks at the files after the others have ended. `a1` is the value that `A` writes " +
          "in its first operation, and `‹…›` is how a file's content begins. The flawed step is yellow, and steps that do not matter are folded away."
      : "",
    suite ? boundsBlocks(suite, counts?.report) : "",
    suite ? blameBlocks(evidence) : "",
    ...Object.keys(spec.invariants).map((id) => invariantBlocks(evidence, id, draw)),
  );
}
