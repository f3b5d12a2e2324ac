/** Reports as people read them. */
import type { Action, HardenReport, PlanReport, Report, StatusReport, TargetReport } from "../../policy/index.js";
import { oneLine } from "../../policy/notices.js";
import { withoutSecrets } from "../../policy/secrets.js";
import { printable } from "../../sys/terminal.js";

export type ColorChoice = "auto" | "always" | "never";

const ITEMS_SHOWN = 10;
const COLORS: readonly (readonly [RegExp, number])[] = [
  [/^(?:---|\+\+\+) /, 1],
  [/^@@/, 36],
  [/^\+/, 32],
  [/^-/, 31],
];

export function wantsColor(choice: ColorChoice): boolean {
  if (choice !== "auto") return choice === "always";
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  return !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== "0" : process.stdout.isTTY && TERM !== "dumb");
}

/** The file's own control characters are escaped first, so the only ones that reach the terminal are ours. */
export function diffText({ diff }: PlanReport, color: boolean): string {
  const painted = (line: string): string => {
    const code = color ? COLORS.find(([pattern]) => pattern.test(line))?.[1] : undefined;
    return code === undefined ? line : `\x1b[${code}m${line}\x1b[0m`;
  };
  return printable(diff).split("\n").map(painted).join("\n");
}

const row = (word: string, subject: string, detail: string): string =>
  oneLine(`${word.padEnd(12)} ${subject}${detail && `: ${detail}`}`);

function actionLines({ action, surface, detail, items = [] }: Action): string[] {
  // Every removal is listed, however many there are.
  const shown = action === "removed" ? items : items.slice(0, ITEMS_SHOWN);
  const lines = shown.map((item) => row("", `  ${withoutSecrets(JSON.stringify(item))}`, ""));
  if (shown.length < items.length) lines.push(row("", `  and ${items.length - shown.length} more`, ""));
  return [row(action, surface, detail), ...lines];
}

function targetText(target: TargetReport): string {
  if (target.skipped !== null) return oneLine(`${target.file}: skipped, since ${target.skipped}`);
  return reportText(target);
}

export function reportText({ verb, settings_path: path, changed, error, actions, refusals, targets }: Report): string {
  if (error !== null) {
    return [...refusals.map((refusal) => `refused: ${refusal}`), ...(targets ? ["no file is changed"] : [])].join("\n");
  }
  if (targets) return targets.map(targetText).join("\n");
  const lines = actions.filter(({ action }) => action !== "noop").flatMap(actionLines);
  const outcome = verb === "plan" ? (changed ? "would change" : "would not change") : changed ? "changed" : "unchanged";
  return [...lines, `${oneLine(path)}: ${outcome}`].join("\n");
}

export function statusText({ drift: { findings, ok, settings_path: path }, targets }: StatusReport): string {
  const lines = findings.map(({ status, surface, detail, file }) =>
    row(status, file ? `${file}, ${surface}` : surface, detail),
  );
  const subject = targets
    ? `${targets.filter(({ skipped }) => skipped === null).length} of ${targets.length} targets apply`
    : path;
  return [...lines, `${oneLine(subject)}: ${ok ? "no drift" : "drifted"}`].join("\n");
}

export function hardenText(report: HardenReport): string {
  const lines = report.scan_findings.map(({ severity, rule, file, where }) => row(severity, rule, `${file}, ${where}`));
  return [reportText(report), ...lines, `grade ${report.scan_grade}, score ${report.scan_score}`].join("\n");
}

/** What goes to standard error beside any report. */
export function noticesOf({ warnings = [], conflicts = [], pending }: Partial<Report>): string {
  const lines = [
    ...warnings.map((warning) => `warning: ${warning}`),
    ...conflicts.map((path) => `conflict: ${path} holds a save that could not be put back: merge it, then delete it`),
    ...(pending ? [`pending: the next assert or remove completes the records: ${pending}`] : []),
  ];
  return lines.map((line) => `${oneLine(line)}\n`).join("");
}
