/** Reports for people. */
import { printable } from "../../impl/io/terminal.js";
import type { Counterexample } from "./counterexample.js";
import type { Catch } from "../search/hunt.js";
import type { RaceReport, SuiteReport } from "../campaign/tally.js";
import type { Row } from "./trace.js";

const COLUMN = { narrowest: 8, widest: 44 };
/** The room that the last column should still have. */
const TEXT_WIDTH = 64;
const GUTTER = 5;

export const number = (value: number): string => value.toLocaleString("en-US");

function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  let rest = text;
  while (rest.length > width) {
    const space = rest.lastIndexOf(" ", width);
    const end = space > 4 ? space : width;
    lines.push(rest.slice(0, end));
    rest = `    ${rest.slice(end).trimStart()}`;
  }
  return [...lines, rest];
}

/** One column per actor, with the steps numbered. A line has one actor, so its text may run over the later columns. */
export function traceLines(rows: readonly Row[], width: number): string[] {
  const actors = [...new Set(rows.map(({ actor }) => actor))].sort();
  const spare = Math.floor((width - GUTTER - TEXT_WIDTH) / Math.max(actors.length - 1, 1));
  const column = Math.min(Math.max(spare, COLUMN.narrowest), COLUMN.widest);
  const rule = "│".padEnd(column);
  const heading = actors.map((actor) => `│ ${actor === "Z" ? "Z (afterwards)" : actor}`.padEnd(column));
  const lines = [`step ${heading.join("")}`.trimEnd()];
  let step = 0;
  for (const { actor, kind, text: words, lost, source } of rows) {
    const text = source === undefined ? words : `${words}  (${source})`;
    const left = `${rule.repeat(actors.indexOf(actor))}│ `;
    const room = Math.max(width - GUTTER - left.length, TEXT_WIDTH / 2);
    const losses = lost && (lost.length > 0 ? lost.map((loss) => `  lost: ${loss}`) : ["  nothing was lost"]);
    const texts = [kind === "begin" || kind === "fault" ? text : `  ${text}`, ...(losses ?? [])];
    for (const [index, part] of texts.flatMap((one) => wrap(printable(one), room)).entries()) {
      const margin = index === 0 && (kind === "call" || kind === "spoiled") ? `${++step} ` : "";
      lines.push(margin.padStart(GUTTER) + left + part);
    }
  }
  return lines;
}

export function counterexampleLines(example: Counterexample, replay: string | undefined, width: number): string[] {
  const files = Object.entries(example.files).map(([path, content]) => `  ${path}  ${content}`.trimEnd());
  return [
    `${example.invariant} is violated: ${example.sentence}`,
    `From the start "${example.scenario.start}", in ${example.steps} steps:`,
    "",
    ...traceLines(example.rows, width),
    "",
    `At the end, ${example.detail}.`,
    ...(example.notes ?? []),
    files.length > 0 ? "Files left:" : "No files are left.",
    ...files,
    ...(replay === undefined ? [] : [`Replay: ${replay}`]),
  ];
}

export function describeRace({
  start,
  actors,
  faults,
  kinds,
  preemptions,
}: Omit<RaceReport, "states" | "complete">): string {
  const programs = actors.map((program) => program.join(", ")).join(" ‖ ");
  const bound = preemptions === undefined ? "" : `; every schedule with up to ${preemptions} preemptions`;
  return `from "${start}", ${programs}; ${faults === 0 ? "no faults" : `up to ${faults} of ${kinds.join(", ")}`}${bound}`;
}

export const catchName = ({ variant, finding }: Catch): string =>
  finding === null ? variant : `${variant} (${finding})`;

/** Gives the command that replays a counterexample, if it has been saved. */
export type Replays = (example: Counterexample) => string | undefined;

function catchLines(one: Catch, replays: Replays): string[] {
  const { counterexample, invariant, runs, others } = one;
  if (counterexample === null) {
    const instead = others.length > 0 ? `, only of ${others.join(", ")}` : "";
    return [`  ESCAPED  ${catchName(one)}: no violation of ${invariant} in ${number(runs)} runs${instead}`];
  }
  const replay = replays(counterexample);
  return [
    `  caught   ${catchName(one)}: ${invariant} in ${counterexample.steps} steps, at run ${number(runs)}`,
    ...(replay === undefined ? [] : [`           ${replay}`]),
  ];
}

function coverageLines(report: SuiteReport): string[] {
  const { runs, realFolderRuns, steps, faults, sweep, races, model, invariants, sites } = report;
  const injected = Object.entries(faults).flatMap(([kind, count]) => (count > 0 ? [`${number(count)} ${kind}`] : []));
  return [
    `  ${number(runs)} runs, ${number(realFolderRuns)} of them in a real folder; ${number(steps)} steps`,
    `  faults: ${injected.join(", ") || "none"}`,
    ...(sweep.steps > 0
      ? [`  sweep: killed at ${number(sweep.killed)} of the operations' ${number(sweep.steps)} steps`]
      : []),
    ...(sites ? [`  system-call sites: ${sites.ran} of ${sites.total} ran, and ${sites.faulted} met a fault`] : []),
    ...(sites?.neverRan ?? []).map((site) => `    never ran: ${site}`),
    ...races.map((race) => `  ${race.complete ? "all" : "only"} ${number(race.states)} states ${describeRace(race)}`),
    ...(model
      ? [
          `  model alone: ${number(model.states)} states within ${model.depth} operations, against ${model.laws.length} laws`,
        ]
      : []),
    ...(report.violated === null ? invariants : []).flatMap(({ id, sentence, witness, reached }) => [
      `  ${id}  ${sentence}`,
      ...(witness === null ? [] : [`  ${" ".repeat(id.length)}  tried in ${number(reached)} runs where ${witness}`]),
    ]),
  ];
}

export function suiteText(report: SuiteReport, replays: Replays, width: number): string {
  const { name, verdict, catches, counterexample, model, doubts } = report;
  const lines = [
    `${name}: ${verdict}`,
    ...(catches.length > 0 ? catches.flatMap((one) => catchLines(one, replays)) : coverageLines(report)),
    ...report.notCovered.map((gap) => `  not covered: ${gap}`),
    ...doubts.map((doubt) => `  in doubt: ${doubt}`),
    ...(model?.breach ? ["", `${model.breach.invariant} is violated by the model itself: ${model.breach.detail}`] : []),
    ...(counterexample ? ["", ...counterexampleLines(counterexample, replays(counterexample), width)] : []),
  ];
  return printable(lines.join("\n"));
}
