/** Reports for people. */
import { printable } from "../../impl/sys/terminal.js";
import { COUNT_FIELDS, FAULT_KINDS, faultKinds, type FaultCounts } from "../suite/scenario.js";
import type { Race } from "../suite/suite.js";
import { culpritLines } from "./blame/lines.js";
import type { Counterexample } from "./counterexample.js";
import { clipped, DETAIL_LIMIT, linesOf, textOf, type Line } from "./folding.js";
import { acceptLines, tableLines } from "./table-text.js";
import { counterexamplesOf, wasTested, type Catch, type RaceReport, type Report, type SuiteReport } from "./tally.js";
import type { Row } from "./trace.js";

const COLUMN = { narrowest: 8, widest: 44 };
/** The room that the last column should still have. */
const TEXT_WIDTH = 64;
const GUTTER = 5;
const FILE_LIMIT = 20;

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
export function traceLines(rows: readonly Row[], width: number, lines = linesOf({ rows }, true)): string[] {
  const actors = [...new Set(rows.map(({ actor }) => actor))].sort();
  const spare = Math.floor((width - GUTTER - TEXT_WIDTH) / Math.max(actors.length - 1, 1));
  const column = Math.min(Math.max(spare, COLUMN.narrowest), COLUMN.widest);
  const rule = "│".padEnd(column);
  const heading = actors.map((actor) => `│ ${actor === "Z" ? "Z (afterwards)" : actor}`.padEnd(column));
  const drawn = [`step ${heading.join("")}`.trimEnd()];
  for (const line of lines) {
    const left = `${rule.repeat(actors.indexOf("row" in line ? line.row.actor : line.actor))}│ `;
    if (!("row" in line)) {
      drawn.push(`${" ".repeat(GUTTER)}${left}  … ${line.folded} steps`);
      continue;
    }
    const { row, step, mark } = line;
    const { kind, lost, source } = row;
    const text = [textOf(row), source && `(${source})`, mark === "culprit" && "◀ culprit"].filter(Boolean).join("  ");
    const room = Math.max(width - GUTTER - left.length, TEXT_WIDTH / 2);
    const losses = lost && (lost.length > 0 ? lost.map((loss) => `  lost: ${loss}`) : ["  nothing was lost"]);
    const texts = [kind === "begin" || kind === "fault" ? text : `  ${text}`, ...(losses ?? [])];
    for (const [index, part] of texts.flatMap((one) => wrap(printable(one), room)).entries()) {
      drawn.push((index === 0 && step ? `${step} ` : "").padStart(GUTTER) + left + part);
    }
  }
  return drawn;
}

/** Explains only the signs that this trace has. */
export function legendOf(rows: readonly Row[], lines: readonly Line[]): string {
  const signs = [
    "Each actor has a column, time runs down, and a numbered step is one system call.",
    rows.some(({ actor }) => actor === "Z") && "Z is a new process that runs after the others.",
    rows.some((row) => textOf(row).includes("‹")) && "‹…› is how some content begins.",
    rows.some(({ kind }) => kind === "fault" || kind === "spoiled") &&
      "Capitals mark a fault that the checker injected.",
    lines.some((line) => "folded" in line) && "… stands for steps that are folded away.",
  ];
  return signs.filter(Boolean).join(" ");
}

/** With `whole`, no step is folded and every file is listed. */
export function counterexampleLines(
  example: Counterexample,
  replay: string | undefined,
  width: number,
  whole = false,
): string[] {
  const files = Object.entries(example.files).map(([path, content]) => `  ${path}  ${content}`.trimEnd());
  const listed =
    whole || files.length <= FILE_LIMIT
      ? files
      : [...files.slice(0, FILE_LIMIT), `  and ${files.length - FILE_LIMIT} more`];
  const lines = linesOf(example, whole);
  return [
    `${example.invariant} is violated: ${example.sentence}`,
    ...culpritLines(example, whole),
    `From the start "${example.scenario.start}"${example.history ? `, after ${example.history}` : ""}, in ${example.steps} step${example.steps === 1 ? "" : "s"}:`,
    "",
    ...traceLines(example.rows, width, lines),
    "",
    `At the end, ${whole ? example.detail : clipped(example.detail, DETAIL_LIMIT)}.`,
    ...(example.notes ?? []),
    files.length > 0 ? "Files left:" : "No files are left.",
    ...listed,
    ...wrap(`Legend: ${legendOf(example.rows, lines)}`, width),
    ...(replay === undefined ? [] : [`Replay: ${replay}`]),
  ];
}

export function describeRace({ start, actors, faults, kinds, preemptions }: Race): string {
  const programs = actors.map((program) => program.join(", ")).join(" ‖ ");
  const bound = preemptions === undefined ? "" : `; every schedule with up to ${preemptions} preemptions`;
  return `from "${start}", ${programs}; ${faults === 0 ? "no faults" : `up to ${faults} of ${faultKinds(kinds).join(", ")}`}${bound}`;
}

/** A finding's name may open with a label such as "M1", which would pass for an invariant's number. */
export const catchName = ({ variant, finding }: Catch): string =>
  finding === null ? variant : `${variant} (${finding.replace(/^[A-Z]\d+[,:] /, "")})`;

export interface Saved {
  readonly trace: object;
  /** The command that replays it, if it could be written to a file. */
  readonly command: string | undefined;
}

export type Replays = (example: Counterexample) => Saved | undefined;

function catchLines(one: Catch, replays: Replays): string[] {
  const { counterexample, invariant, runs, others } = one;
  if (counterexample === null) {
    const instead = others.length > 0 ? `, only of ${others.join(", ")}` : "";
    return [`  ESCAPED  ${catchName(one)}: no violation of ${invariant} in ${number(runs)} runs${instead}`];
  }
  const replay = replays(counterexample)?.command;
  return [
    `  caught   ${catchName(one)}: ${invariant} in ${counterexample.steps} steps, at run ${number(runs)}`,
    ...[...culpritLines(counterexample), replay ?? []].flat().map((line) => `           ${line}`),
  ];
}

export const injectedWords = (faults: FaultCounts): string[] =>
  FAULT_KINDS.flatMap((kind) =>
    faults[COUNT_FIELDS[kind]] > 0 ? `${number(faults[COUNT_FIELDS[kind]])} ${kind}` : [],
  );

/** Past this many, races are summed up. */
const LISTED_RACES = 12;

export function sweepWords({ sweep: { steps, killed, complete } }: SuiteReport): string | undefined {
  if (steps === 0) return undefined;
  return complete
    ? `killed at ${number(killed)} of the operations' ${number(steps)} steps`
    : `killed at ${counted(killed, "step")} of an unknown number, since only a part of the sweep was run`;
}

/** A start counts once its search has ended. */
export function reachedWords({ reached: { listed, starts, unvisited }, sweep }: SuiteReport): string | undefined {
  const left = unvisited > 0 ? `, and ${number(unvisited)} more were left out` : "";
  const which = sweep.complete ? "listed" : "of those listed";
  return listed > 0 ? `${number(listed)} ${which}, from which histories reached ${number(starts)}${left}` : undefined;
}

/** The states of each race, and what it is. */
export function raceRows({ races }: SuiteReport): [string, string][] {
  const rowOf = (race: RaceReport): [string, string] => [
    `${race.complete ? "all" : "only"} ${number(race.states)}`,
    describeRace(race),
  ];
  if (races.length <= LISTED_RACES) return races.map(rowOf);
  const groups = [races.filter(({ complete }) => complete), races.filter(({ complete }) => !complete)];
  return groups.flatMap((some, at): [string, string][] =>
    some.length > 0
      ? [
          [
            `${at === 0 ? "all" : "only"} ${number(sum(some.map(({ states }) => states)))}`,
            `of ${counted(some.length, "race")}`,
          ],
        ]
      : [],
  );
}

function coverageLines(report: SuiteReport): string[] {
  const { runs, realFolderRuns, steps, faults, probes, model, invariants, sites } = report;
  const [reached, sweep] = [reachedWords(report), sweepWords(report)];
  const injected = injectedWords(faults);
  return [
    ...(report.scope === undefined ? [] : [`  ${report.scope}`]),
    `  ${counted(runs, "run")}${realFolderRuns > 0 ? `, ${number(realFolderRuns)} of them in a real folder` : ""}; ${counted(steps, "step")}`,
    `  faults: ${injected.join(", ") || "none"}`,
    ...(reached ? [`  starts: ${reached}`] : []),
    ...(sweep ? [`  sweep: ${sweep}`] : []),
    ...(probes.ran > 0
      ? [`  probes: ${counted(probes.failedCalls, "call")} of ${counted(probes.ran, "operation")} failed in turn`]
      : []),
    ...(sites ? [`  system-call sites: ${sites.ran} of ${sites.total} ran, and ${sites.faulted} met a fault`] : []),
    ...(sites?.neverRan ?? []).map((site) => `    never ran: ${site}`),
    ...(report.scope === undefined ? raceRows(report) : []).map(([states, race]) => `  ${states} states ${race}`),
    ...(model
      ? [
          `  model alone: ${number(model.states)} states, with every path of ${counted(model.depth, "operation")}, against ${model.laws.length} laws`,
        ]
      : []),
    ...(report.violated === null && report.findings.length === 0 && report.scope === undefined
      ? invariants.filter(wasTested)
      : []
    ).flatMap(({ id, sentence, witness, reached }) => [
      `  ${id}  ${sentence}`,
      ...(witness === null ? [] : [`  ${" ".repeat(id.length)}  tried in ${number(reached)} runs where ${witness}`]),
    ]),
  ];
}

export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

function countsOf(suites: readonly SuiteReport[]): string {
  const catches = suites.flatMap((suite) => suite.catches);
  const caught = catches.filter(({ counterexample }) => counterexample !== null);
  if (catches.length > 0) return `caught ${caught.length} of ${counted(catches.length, "planted fault")}`;
  const states = sum(suites.flatMap(({ races }) => races.map((race) => race.states)));
  const sites = suites.flatMap((suite) => suite.sites ?? []);
  const accepted = suites.flatMap(({ findings }) => findings.filter((finding) => finding.accepted));
  return [
    ...(accepted.length > 0 ? [counted(accepted.length, "accepted finding")] : []),
    counted(sum(suites.map(({ runs }) => runs)), "run"),
    counted(sum(suites.flatMap(({ faults }) => Object.values(faults))), "fault"),
    ...(states > 0 ? [counted(states, "state")] : []),
    ...(sites.length > 0
      ? [`${sum(sites.map(({ ran }) => ran))} of ${sum(sites.map(({ total }) => total))} call sites`]
      : []),
  ].join(", ");
}

export const summaryOf = (suite: SuiteReport): string => `${suite.name}: ${suite.verdict} (${countsOf([suite])})`;

/** A check of broken variants passes when it finds faults, which must not look like a pass of the code. */
export function headline({ verdict, suites }: Pick<Report, "verdict" | "suites">): string {
  const names = [...new Set(suites.flatMap(({ catches }) => catches.map(({ variant }) => variant)))];
  if (names.length === 0 || verdict === "inconclusive") return verdict;
  if (names.length === 1) return `the broken variant ${names.join()} ${verdict === "pass" ? "was caught" : "escaped"}`;
  return verdict === "pass" ? "every broken variant was caught" : "a broken variant escaped";
}

export function suiteText(report: SuiteReport, replays: Replays, width: number, whole = false): string {
  const { name, verdict, catches, model, doubts } = report;
  const examples = counterexamplesOf(report);
  const hasTable = Object.keys(report.conditions).length > 0;
  const advice = acceptLines(report);
  const others = report.findings.filter(({ counterexample }) => !examples.includes(counterexample));
  const lines = [
    `${name}: ${verdict}${catches.length > 0 ? ` (${headline({ verdict, suites: [report] })})` : ""}`,
    ...(hasTable ? ["", ...tableLines(report, width)] : []),
    ...examples.flatMap((example, index) => [
      "",
      ...report.findings.filter((finding) => finding.counterexample === example).map(({ id }) => `${id}:`),
      ...(examples.length > 1 ? [`Violation ${index + 1} of ${examples.length}`] : []),
      ...counterexampleLines(example, replays(example)?.command, width, whole),
    ]),
    ...others.flatMap(({ id, counterexample }, index) => {
      const replay = replays(counterexample)?.command;
      if (whole) return ["", `${id}:`, ...counterexampleLines(counterexample, replay, width, whole)];
      return replay === undefined
        ? []
        : [...(index === 0 && examples.length === 0 ? [""] : []), `Replay ${id}: ${replay}`];
    }),
    ...(model?.breach ? ["", `${model.breach.invariant} is violated by the model itself: ${model.breach.detail}`] : []),
    ...(advice.length > 0 ? ["", ...advice] : []),
    ...(hasTable ? ["", "Checked:"] : report.violated === null ? [] : ["", "Checked until then:"]),
    ...doubts.map((doubt) => `  in doubt: ${doubt}`),
    ...(catches.length > 0 ? catches.flatMap((one) => catchLines(one, replays)) : coverageLines(report)),
    ...report.notCovered.map((gap) => `  not covered: ${gap}`),
  ];
  return printable(lines.join("\n"));
}

/** For a pass that has accepted findings, or no longer has some. */
export const formatTable = (report: SuiteReport): string =>
  printable([`${report.name}: ${report.verdict}`, ...tableLines(report, 120), ...acceptLines(report)].join("\n"));

/** Each gap once, with the suites that have it unless all do. */
function sharedGaps(suites: readonly SuiteReport[]): string {
  const gaps = [...new Set(suites.flatMap(({ notCovered }) => notCovered))].map((gap) => {
    const names = suites.filter(({ notCovered }) => notCovered.includes(gap)).map(({ name }) => name);
    return names.length === suites.length ? gap : `${gap} [${names.join(", ")}]`;
  });
  return `Not covered: ${gaps.join("; ")}.`;
}

/** Of several suites, one that passed gets one line unless `verbose`. `footer` says how the check was run. */
export function reportText(report: Report, replays: Replays, footer: string, width: number, verbose = false): string {
  const { verdict, suites, command } = report;
  const brief =
    verbose || suites.length === 1 ? [] : suites.filter((suite) => suite.verdict === "pass" && suite.gone.length === 0);
  const full = suites
    .filter((suite) => !brief.includes(suite))
    .map((suite) => suiteText(suite, replays, width, verbose));
  const ending = [
    ...brief.map(summaryOf),
    ...(brief.length > 0 ? wrap(`${sharedGaps(brief)} For more, add --verbose.`, width) : []),
    `${verdict}: ${[suites.length > 1 ? countsOf(suites) : [], footer].flat().join("; ")}${command ? ` (${command})` : ""}`,
  ];
  return `${[...full, printable(ending.join("\n"))].join("\n\n")}\n`;
}
