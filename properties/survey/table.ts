/** The table of docs/survey.md, from the `conditions` and `findings` of each report. */
import type { SuiteReport } from "../../fuzz/index.js";
import {
  CONDITIONS,
  faultOf,
  isRace,
  partsOf,
  type Condition,
  type FindingId,
} from "../../fuzz/scenario/conditions.js";
import type { Confirmation } from "./confirm.js";
import { PACKAGES } from "./packages.js";

export interface Surveyed {
  readonly name: string;
  readonly report: Pick<SuiteReport, "conditions" | "findings">;
  /** A finding has none if exec was not run. */
  readonly confirmations: Readonly<Partial<Record<FindingId, Confirmation>>>;
}

const isMixed = (condition: Condition): boolean => isRace(condition) && faultOf(condition) !== undefined;
const line = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;

function markOf(confirmation: Confirmation | undefined): string {
  if (!confirmation?.confirmed) return " (unconfirmed)";
  return { exec: "", verify: "¹", dates: "²" }[confirmation.by];
}

function harmsUnder({ report, confirmations }: Surveyed, condition: Condition): string {
  const own = report.findings.filter(({ id }) => partsOf(id)[0] === condition);
  return own.map(({ id }) => `**${partsOf(id)[1]}**${markOf(confirmations[id])}`).join(", ");
}

/** All of `race+<fault>` share a cell, since a report lists only the harms there that neither part shows alone. */
function mixedCell(surveyed: Surveyed): string {
  const { conditions } = surveyed.report;
  const mixed = CONDITIONS.filter((condition) => isMixed(condition) && condition in conditions);
  const told = mixed.flatMap((condition) => {
    const words = harmsUnder(surveyed, condition) || (conditions[condition] === "inconclusive" && "inconclusive");
    return words ? `${faultOf(condition)}: ${words}` : [];
  });
  return told.join("; ") || (mixed.every((condition) => conditions[condition] === "pass") ? "pass" : "nothing new");
}

export function tableOf(rows: readonly Surveyed[]): string {
  const plain = CONDITIONS.filter((one) => !isMixed(one) && rows.some(({ report }) => one in report.conditions));
  const head = ["Package", ...[...plain, "race+<fault>"].map((condition) => `\`${condition}\``)];
  const body = rows.map((row) => [
    `${row.name} ${PACKAGES[row.name]}`,
    ...plain.map((condition) => harmsUnder(row, condition) || (row.report.conditions[condition] ?? "")),
    mixedCell(row),
  ]);
  return [head, head.map(() => "---"), ...body].map(line).join("\n");
}

/** How many findings are confirmed, and why each of the others is not. */
export function summaryOf(rows: readonly Surveyed[]): string {
  const all = rows.flatMap(({ name, report, confirmations }) =>
    report.findings.map(({ id }) => ({ name, id, confirmation: confirmations[id] })),
  );
  const count = all.filter(({ confirmation }) => confirmation?.confirmed).length;
  const reasons = all.flatMap(({ name, id, confirmation }) =>
    confirmation?.confirmed === false ? `- ${name}, \`${id}\`: ${confirmation.reason}.` : [],
  );
  const total = `Real processes have confirmed ${count} of the ${all.length} findings.`;
  return [total, ...(reasons.length > 0 ? ["", ...reasons] : [])].join("\n");
}
