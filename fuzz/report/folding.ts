/** Chooses the rows of a long trace that a reader needs. */
import { isStep, type Culprit } from "./culprit.js";
import type { Row } from "./trace.js";

/** A trace of up to this many steps is shown whole. */
const SHORT = 24;
/** Fewer steps than this take no more room than the line that would stand for them. */
const SHORTEST_FOLD = 2;
/** Without a culprit every change is shown, up to this many at each end of a stretch. */
const STRETCH_END = 16;

const ROW_LIMIT = 300;
export const DETAIL_LIMIT = 1200;

const CHANGES = /^(p?write|f?truncate|rename|exchange|link|unlink|rmdir|symlink|git )/;
const ORDERS = /^(p?read\d* |f(data)?sync|flock)/;

export type Line =
  | { readonly row: Row; readonly step?: number; readonly mark?: "culprit" | "related" }
  | { readonly actor: string; readonly folded: number };

export interface Foldable {
  readonly rows: readonly Row[];
  readonly culprit?: Culprit | null | undefined;
}

/** A result may be a whole file. Its two ends are enough to know it by. */
export function clipped(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit / 2)} … ${text.slice(-limit / 2)}`;
}

export const textOf = ({ text, shown }: Row): string => clipped(shown ?? text, ROW_LIMIT);

/** With `whole`, nothing is folded. */
export function linesOf({ rows, culprit }: Foldable, whole = false): Line[] {
  const paths = [...(culprit?.advice.matchAll(/`([^`]+)`/g) ?? [])].map(([, path = ""]) => path);
  const concerns = ({ text }: Row): boolean => text.split(/:? /).some((word) => paths.includes(word));
  const matters = (row: Row, at: number): boolean => {
    const next = rows[at + 1];
    const isInterrupted = next === undefined || next.kind === "fault" || next.actor !== row.actor;
    if (row.kind !== "call" || isInterrupted) return true;
    return culprit ? concerns(row) && (CHANGES.test(row.text) || ORDERS.test(row.text)) : CHANGES.test(row.text);
  };
  const isShort = whole || rows.filter(isStep).length <= SHORT;

  const lines: Line[] = [];
  let [step, hidden, shownInStretch] = [0, [] as Line[], 0];
  for (const [at, row] of rows.entries()) {
    if (isStep(row)) step++;
    const mark = !isStep(row)
      ? undefined
      : step === culprit?.step
        ? "culprit"
        : culprit?.related?.includes(step)
          ? "related"
          : undefined;
    const line: Line = { row, ...(isStep(row) && { step }), ...(mark && { mark }) };
    if (row.kind !== "call" || rows[at - 1]?.actor !== row.actor) shownInStretch = 0;
    const nearEnd = (): boolean =>
      rows.slice(at, at + STRETCH_END).filter((one) => one.kind === "call" && one.actor === row.actor).length <
      STRETCH_END;
    if (!isShort && !mark && !(matters(row, at) && (shownInStretch++ < STRETCH_END || nearEnd()))) {
      hidden.push(line);
      continue;
    }
    lines.push(
      ...(hidden.length < SHORTEST_FOLD ? hidden : [{ actor: rows[at - 1]?.actor ?? "", folded: hidden.length }]),
      line,
    );
    hidden = [];
  }
  return lines;
}
