/** A report as one page that runs no script and loads nothing. */
import type { Counterexample } from "./counterexample.js";
import { culpritLines } from "./blame/lines.js";
import { clipped, linesOf } from "./folding.js";
import { escapeXml as escape } from "./junit.js";
import { lanes } from "./lanes.js";
import { acceptLines, conditionRows, gistOf } from "./table-text.js";
import type { Verdict } from "./table.js";
import { counterexamplesOf, wasTested, type Catch, type Report, type SuiteReport } from "./tally.js";
import {
  counted,
  catchName,
  headline,
  injectedWords,
  legendOf,
  number,
  raceRows,
  reachedWords,
  sweepWords,
  type Replays,
} from "./text.js";

const STYLE = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
body { max-width: 56rem; margin: 0 auto; padding: 1rem; overflow-wrap: break-word; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #8886; }
table { border-collapse: collapse; margin: 1rem 0; }
th, td { border: 1px solid #8886; padding: 0.3rem 0.6rem; text-align: left; vertical-align: top; }
th { white-space: nowrap; }
code, kbd { font-size: 0.85em; overflow-wrap: anywhere; }
summary { cursor: pointer; padding: 0.3rem 0; }
.wide { overflow-x: auto; }
.culprit { border-left: 0.3rem solid #e0a800; background: #e0a80022; padding: 0.5rem 0.8rem; }
.legend, .swipe { font-size: 0.85em; opacity: 0.8; }
@media (min-width: 56rem) { .swipe { display: none; } }
pre { white-space: pre-wrap; }
.caught { background: #0b4f9e; }
.accepted { background: #57606a; }
.pass, .violation, .inconclusive, .caught, .accepted { color: #fff; border-radius: 0.3em; padding: 0 0.4em; }
.pass { background: #1a7f37; }
.violation { background: #b3261e; }
.inconclusive { background: #8a5a00; }`;

const badge = (kind: Verdict | "caught" | "accepted", word: string = kind): string =>
  `<span class="${kind}">${escape(word)}</span>`;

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

const GIST_LIMIT = 200;
const TRACE_URL = "data:application/json;base64,";

/** The traces that a page of {@link html} carries. */
export function tracesIn(page: string): string[] {
  const urls = page.split(`href="${TRACE_URL}`).slice(1);
  return urls.map((rest) => Buffer.from(rest.slice(0, rest.indexOf('"')), "base64").toString());
}

const picture = (svg: string): string =>
  `<p class="swipe">Swipe sideways for the rest →</p><div class="wide">${svg}</div>`;

function counterexampleHtml(example: Counterexample, replays: Replays): string[] {
  const saved = replays(example);
  const lines = linesOf(example);
  const isFolded = lines.some((line) => "folded" in line);
  const url = saved && TRACE_URL + Buffer.from(JSON.stringify(saved.trace, null, 2)).toString("base64");
  return [
    `<p><strong>${escape(example.invariant)}</strong>: ${escape(example.sentence)}</p>`,
    ...(example.culprit === undefined
      ? []
      : [`<p class="culprit">${escape(culpritLines(example).join(" ")).replace(/`([^`]*)`/g, "<code>$1</code>")}</p>`]),
    `<p>From the start “${escape(example.scenario.start)}”, in ${example.steps} steps:</p>`,
    picture(lanes(example)),
    `<p class="legend">${escape(legendOf(example.rows, lines))}${example.culprit ? " The culprit is yellow." : ""}</p>`,
    isFolded ? `<details><summary>Show every step</summary>${picture(lanes(example, true))}</details>` : "",
    ...(example.notes ?? []).map((note) => `<p>${escape(note)}</p>`),
    table(["File left", "Content"], Object.entries(example.files)),
    saved?.command === undefined ? "" : `<p>Replay: <code>${escape(saved.command)}</code></p>`,
    url
      ? `<p><a download="trace.json" href="${url}">Save the trace</a> to replay it in any checkout, or give this page to --replay.</p>`
      : "",
  ];
}

function catchHtml(one: Catch, replays: Replays, isOpen: boolean): string[] {
  const { counterexample, flaw, invariant, runs } = one;
  const title = `<strong>${escape(catchName(one))}</strong>. ${escape(flaw)}`;
  if (counterexample === null) {
    return [
      `<p>${badge("violation", "escaped")} ${title} No violation of ${escape(invariant)} in ${number(runs)} runs.</p>`,
    ];
  }
  const summary = `<summary>${badge("caught")} ${title}</summary>`;
  return [
    isOpen ? "<details open>" : "<details>",
    summary,
    ...counterexampleHtml(counterexample, replays),
    "</details>",
  ];
}

/** The table, and its findings worst first. The first that fails the check is open, and its trace is the page's first. */
function findingsHtml(suite: SuiteReport, replays: Replays): string[] {
  const advice = acceptLines(suite);
  const findings = suite.findings.toSorted((one, other) => Number(one.accepted) - Number(other.accepted));
  return [
    table(["Condition", "Verdict", "Harms"], conditionRows(suite)),
    advice.length > 0 ? `<pre>${escape(advice.join("\n"))}</pre>` : "",
    ...findings.flatMap(({ id, accepted, counterexample }) => [
      counterexample === suite.counterexample ? "<details open>" : "<details>",
      `<summary>${badge(accepted ? "accepted" : "violation")} <strong>${escape(id)}</strong>. ${escape(clipped(gistOf(counterexample), GIST_LIMIT))}</summary>`,
      ...counterexampleHtml(counterexample, replays),
      "</details>",
    ]),
  ];
}

/** The bounds and counts of a check, each under its name. */
export function coverageOf(report: SuiteReport): [string, string][] {
  const { runs, realFolderRuns, steps, faults, model, sites } = report;
  const [injected, reached, sweep] = [injectedWords(faults), reachedWords(report), sweepWords(report)];
  const coverage: [string, string][] = [
    ["Runs", `${number(runs)}, of which ${number(realFolderRuns)} in a real folder`],
    ["Steps", number(steps)],
    ["Faults", injected.join(", ") || "none"],
  ];
  if (reached) coverage.push(["Starts", reached]);
  if (sweep) coverage.push(["Sweep", sweep]);
  if (sites) {
    coverage.push(["System-call sites", `${sites.ran} of ${sites.total} ran, and ${sites.faulted} met a fault`]);
    if (sites.neverRan.length > 0) coverage.push(["Sites that never ran", sites.neverRan.join(", ")]);
  }
  if (model) {
    const within = `with every path of ${counted(model.depth, "operation")}, against ${model.laws.length} laws`;
    coverage.push(["Model alone", `${number(model.states)} states ${within}`]);
  }
  return coverage;
}

function checkHtml(suite: SuiteReport): string[] {
  const invariants = suite.invariants
    .filter(wasTested)
    .map(({ id, sentence, witness, reached }) => [
      id,
      sentence,
      witness === null ? "" : `${number(reached)} runs where ${witness}`,
    ]);
  return [
    table(["Checked", "Count"], coverageOf(suite)),
    table(["States", "Exhaustive search"], raceRows(suite)),
    table(
      ["Invariant", "Promise", "Tried in"],
      suite.violated === null && suite.findings.length === 0 ? invariants : [],
    ),
  ];
}

/** Green is kept for code that passed, and a caught variant is code that did not. */
const verdictBadge = (verdict: Verdict, suites: readonly SuiteReport[]): string =>
  badge(
    verdict === "pass" && suites.some(({ catches }) => catches.length > 0) ? "caught" : verdict,
    headline({ verdict, suites }),
  );

function suiteHtml(suite: SuiteReport, replays: Replays): string[] {
  const { name, verdict, catches, model, doubts, notCovered, scope } = suite;
  const breach = model?.breach;
  return [
    `<h2>${escape(name)} ${verdictBadge(verdict, [suite])}</h2>`,
    catches.length > 0
      ? "<p>A broken variant is a copy of the protocol with a deliberate flaw. Catching it shows that the check can fail. It says nothing of the shipped code.</p>"
      : "",
    ...doubts.map((doubt) => `<p>In doubt: ${escape(doubt)}</p>`),
    breach ? `<p>${escape(`${breach.invariant} is violated by the model itself: ${breach.detail}`)}</p>` : "",
    ...findingsHtml(suite, replays),
    ...counterexamplesOf(suite)
      .filter((example) => suite.findings.every(({ counterexample }) => counterexample !== example))
      .flatMap((example) => counterexampleHtml(example, replays)),
    ...catches.flatMap((one) => catchHtml(one, replays, catches.length === 1)),
    notCovered.length > 0
      ? `<h3>Not covered</h3><ul>${notCovered.map((gap) => `<li>${escape(gap)}</li>`).join("")}</ul>`
      : "",
    ...(catches.length > 0
      ? []
      : ["<h3>Checked</h3>", scope ? `<pre>  ${escape(scope)}</pre>` : "", ...checkHtml(suite)]),
  ];
}

/** `footer` says how the check was run. */
export function html(report: Report, replays: Replays, footer: string): string {
  const lines = [
    '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`,
    `<title>holdfast-check: ${escape(headline(report))}</title>`,
    `<style>${STYLE}\n</style>`,
    `<h1>holdfast-check ${verdictBadge(report.verdict, report.suites)}</h1>`,
    `<p>${report.command ? `<kbd>${escape(report.command)}</kbd>: ` : ""}${escape(footer)}</p>`,
    ...report.suites.flatMap((suite) => suiteHtml(suite, replays)),
    "</html>\n",
  ];
  return lines.filter(Boolean).join("\n");
}
