/** Lays out rows as the Markdown tables of docs/benchmarks.md. */
import type { Row } from "./measure.js";

export type Rows = Iterable<Row> | AsyncIterable<Row>;

export const line = (cells: readonly (string | number)[]): string => `| ${cells.join(" | ")} |`;
export const head = (columns: readonly string[]): string => `${line(columns)}\n${line(columns.map(() => "---"))}`;

const rounded = (ratio: number): string => ratio.toFixed(ratio >= 100 ? 0 : ratio >= 0.1 ? 2 : 3);

function verdictOf({ ratio, target, isUnfinished }: Row): string {
  if (!target) return "";
  const [bound, met] =
    "atMost" in target
      ? [`≤ ${target.atMost}`, ratio <= target.atMost]
      : [`≥ ${+target.atLeast.toFixed(2)}`, ratio >= target.atLeast];
  return met && !isUnfinished ? bound : `${bound}, **missed**`;
}

const cellsOf = (row: Row): string[] => [row.work, row.ours, row.beside, rounded(row.ratio), verdictOf(row)];

/** Yields each line as soon as its row is measured. `ours` and `beside` head the two columns of figures. */
export async function* table(sources: readonly Rows[], ours = "holdfast", beside = "Beside"): AsyncGenerator<string> {
  let isFirst = true;
  for (const rows of sources) {
    for await (const row of rows) {
      if (isFirst) yield head(["Work", ours, beside, "Ratio", "Target"]);
      isFirst = false;
      yield line(cellsOf(row));
    }
  }
}
