/** A report for GitHub Actions: annotations on the lines to blame, and Markdown for the step's summary. */
import { relative, sep } from "node:path";
import { printable } from "../../impl/sys/terminal.js";
import { culpritLines } from "./blame/lines.js";
import type { Counterexample } from "./counterexample.js";
import { escapeXml } from "./junit.js";
import { culpritPlace } from "./place.js";
import { acceptLines, conditionRows, gistOf } from "./table-text.js";
import { counterexamplesOf, failingOf, type Report, type SuiteReport } from "./tally.js";
import { catchName, counterexampleLines, headline, summaryOf, type Replays } from "./text.js";

const WIDTH = 120;

const percent = (character: string): string =>
  `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;

function command(name: string, properties: Record<string, string | undefined>, message: string): string {
  const given = Object.entries(properties).flatMap(([key, value]) =>
    value === undefined ? [] : [`${key}=${printable(value).replace(/[%\r\n:,]/g, percent)}`],
  );
  return `::${name} ${given.join(",")}::${printable(message).replace(/[%\r\n]/g, percent)}`;
}

/** GitHub takes a path from the root of the repository, of which the working folder may be a subfolder. */
function locationOf(example: Counterexample): Record<string, string> {
  const place = culpritPlace(example);
  if (place === undefined) return {};
  const parts = relative(process.env["GITHUB_WORKSPACE"] ?? ".", place.file).split(sep);
  return parts[0] === ".." ? {} : { file: parts.join("/"), line: String(place.line) };
}

export function annotationsOf(suite: SuiteReport): string[] {
  const { name, catches, doubts, model, findings, gone } = suite;
  const violations = failingOf(suite).map((example) => {
    const id = findings.find(({ counterexample }) => counterexample === example)?.id;
    const message = [example.sentence, ...(id ? [gistOf(example)] : []), ...culpritLines(example)].join("\n");
    return command(
      "error",
      { ...locationOf(example), title: `${name}: ${id ?? `${example.invariant} is violated`}` },
      message,
    );
  });
  const escaped = catches.filter(({ counterexample }) => counterexample === null);
  return [
    ...violations,
    ...(model?.breach ? [command("error", { title: `${name}: the model is wrong` }, model.breach.detail)] : []),
    ...escaped.map((one) => command("error", { title: `${name}: a broken variant escaped` }, catchName(one))),
    ...gone.map((item) =>
      command(
        "notice",
        { title: `${name}: ${item} is no longer found` },
        "Remove it from accept, so that it stays away.",
      ),
    ),
    ...doubts.map((doubt) => command("warning", { title: `${name}: inconclusive` }, doubt)),
  ];
}

export const annotations = ({ suites }: Report): string[] => suites.flatMap(annotationsOf);

/** Users' text goes inside HTML on one line, where Markdown is not read. */
const html = (tag: string, text: string): string => `<${tag}>${escapeXml(text).replaceAll("\n", "&#10;")}</${tag}>`;

function suiteSummary(suite: SuiteReport, replays: Replays): string[] {
  const items = [
    ...suite.doubts.map((doubt) => `In doubt: ${doubt}`),
    ...suite.notCovered.map((gap) => `Not covered: ${gap}`),
  ];
  const shown = counterexamplesOf(suite);
  const whole = (one: Counterexample): string =>
    html("pre", counterexampleLines(one, replays(one)?.command, WIDTH).join("\n"));
  const row = (tag: string, cells: readonly string[]): string =>
    `<tr>${cells.map((cell) => html(tag, cell)).join("")}</tr>`;
  const rows = conditionRows(suite).map((cells) => row("td", cells));
  const advice = acceptLines(suite);
  return [
    html("h3", summaryOf(suite)),
    ...(rows.length > 0 ? [`<table>${row("th", ["Condition", "Verdict", "Harms"])}${rows.join("")}</table>`] : []),
    ...shown.map(whole),
    ...suite.findings
      .filter(({ counterexample }) => !shown.includes(counterexample))
      .map(({ id, accepted, counterexample }) => {
        const title = html("summary", accepted ? `${id} (accepted)` : id);
        return `<details>${title}${whole(counterexample)}</details>`;
      }),
    ...(advice.length > 0 ? [html("pre", advice.join("\n"))] : []),
    `<ul>${items.map((item) => html("li", item)).join("")}</ul>`,
  ];
}

export function stepSummary(report: Report, replays: Replays): string {
  const suites = report.suites.flatMap((suite) => suiteSummary(suite, replays));
  return `${[html("h2", `holdfast-check: ${headline(report)}`), html("pre", report.command ?? ""), ...suites].join("\n\n")}\n\n`;
}
