/** A report as one page that runs no script and loads nothing. */
import type { Counterexample } from "./counterexample.js";
import type { Catch } from "../search/hunt.js";
import type { Report, SuiteReport, Verdict } from "../campaign/tally.js";
import { escapeXml as escape } from "./junit.js";
import { lanes } from "./lanes.js";
import { catchName, describeRace, number, type Replays } from "./text.js";

const STYLE = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
body { max-width: 56rem; margin: 0 auto; padding: 1rem; overflow-wrap: break-word; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #8886; }
table { border-collapse: collapse; margin: 1rem 0; }
th, td { border: 1px solid #8886; padding: 0.3rem 0.6rem; text-align: left; vertical-align: top; }
th { white-space: nowrap; }
code { font-size: 0.85em; overflow-wrap: anywhere; }
summary { cursor: pointer; padding: 0.3rem 0; }
.wide { overflow-x: auto; }
.pass, .violation, .inconclusive { color: #fff; border-radius: 0.3em; padding: 0 0.4em; }
.pass { background: #1a7f37; }
.violation { background: #b3261e; }
.inconclusive { background: #8a5a00; }`;

const badge = (verdict: Verdict, word: string = verdict): string => `<span class="${verdict}">${word}</span>`;

/** The first cell of each row is its heading. */
function table(columns: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return "";
  const head = columns.map((column) => `<th>${escape(column)}</th>`).join("");
  const body = rows.map(
    ([first = "", ...rest]) =>
      `<tr><th>${escape(first)}</th>${rest.map((cell) => `<td>${escape(cell)}</td>`).join("")}</tr>`,
  );
  return `<div class="wide"><table><tr>${head}</tr>\n${body.join("\n")}</table></div>`;
}

function counterexampleHtml(example: Counterexample, replays: Replays): string[] {
  const replay = replays(example);
  return [
    `<p><strong>${escape(example.invariant)}</strong>: ${escape(example.sentence)}</p>`,
    `<p>From the start “${escape(example.scenario.start)}”, in ${example.steps} steps:</p>`,
    `<div class="wide">${lanes(example)}</div>`,
    ...(example.notes ?? []).map((note) => `<p>${escape(note)}</p>`),
    table(["File left", "Content"], Object.entries(example.files)),
    replay === undefined ? "" : `<p>Replay: <code>${escape(replay)}</code></p>`,
  ];
}

function catchHtml(one: Catch, replays: Replays): string[] {
  const { counterexample, flaw, invariant, runs } = one;
  const title = `<strong>${escape(catchName(one))}</strong>. ${escape(flaw)}`;
  if (counterexample === null) {
    return [
      `<p>${badge("violation", "escaped")} ${title} No violation of ${escape(invariant)} in ${number(runs)} runs.</p>`,
    ];
  }
  const summary = `<summary>${badge("pass", "caught")} ${title}</summary>`;
  return ["<details>", summary, ...counterexampleHtml(counterexample, replays), "</details>"];
}

/** The bounds and counts of a check, each under its name. */
export function coverageOf({
  runs,
  realFolderRuns,
  steps,
  faults,
  sweep,
  model,
  sites,
}: SuiteReport): [string, string][] {
  const injected = Object.entries(faults).flatMap(([kind, count]) => (count > 0 ? [`${number(count)} ${kind}`] : []));
  const coverage: [string, string][] = [
    ["Runs", `${number(runs)}, of which ${number(realFolderRuns)} in a real folder`],
    ["Steps", number(steps)],
    ["Faults", injected.join(", ") || "none"],
  ];
  if (sweep.steps > 0) {
    coverage.push(["Sweep", `killed at ${number(sweep.killed)} of the operations' ${number(sweep.steps)} steps`]);
  }
  if (sites) {
    coverage.push(["System-call sites", `${sites.ran} of ${sites.total} ran, and ${sites.faulted} met a fault`]);
    if (sites.neverRan.length > 0) coverage.push(["Sites that never ran", sites.neverRan.join(", ")]);
  }
  if (model) {
    const within = `within ${model.depth} operations, against ${model.laws.length} laws`;
    coverage.push(["Model alone", `${number(model.states)} states ${within}`]);
  }
  return coverage;
}

function checkHtml(suite: SuiteReport): string[] {
  const races = suite.races.map((race) => [
    `${race.complete ? "all" : "only"} ${number(race.states)}`,
    describeRace(race),
  ]);
  const invariants = suite.invariants.map(({ id, sentence, witness, reached }) => [
    id,
    sentence,
    witness === null ? "" : `${number(reached)} runs where ${witness}`,
  ]);
  return [
    table(["Checked", "Count"], coverageOf(suite)),
    table(["States", "Exhaustive search"], races),
    table(["Invariant", "Promise", "Tried in"], suite.violated === null ? invariants : []),
  ];
}

function suiteHtml(suite: SuiteReport, replays: Replays): string[] {
  const { name, verdict, catches, counterexample, model, doubts } = suite;
  const breach = model?.breach;
  return [
    `<h2>${escape(name)} ${badge(verdict)}</h2>`,
    ...suite.notCovered.map((gap) => `<p>Not covered: ${escape(gap)}</p>`),
    ...doubts.map((doubt) => `<p>In doubt: ${escape(doubt)}</p>`),
    breach ? `<p>${escape(`${breach.invariant} is violated by the model itself: ${breach.detail}`)}</p>` : "",
    ...(counterexample ? counterexampleHtml(counterexample, replays) : []),
    ...(catches.length > 0 ? catches.flatMap((one) => catchHtml(one, replays)) : checkHtml(suite)),
  ];
}

/** `footer` says how the check was run. */
export function html(report: Report, replays: Replays, footer: string): string {
  const lines = [
    '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`,
    `<title>holdfast-check: ${report.verdict}</title>`,
    `<style>${STYLE}\n</style>`,
    `<h1>holdfast-check ${badge(report.verdict)}</h1>`,
    `<p>${escape(footer)}</p>`,
    ...report.suites.flatMap((suite) => suiteHtml(suite, replays)),
    "</html>\n",
  ];
  return lines.filter(Boolean).join("\n");
}
