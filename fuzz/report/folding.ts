/** Chooses the rows of a long trace that a reader needs. */
import { remembered } from "../base/remembered.js";
import { changes, claims, folderOf, triesChange, type Act } from "./acts.js";
import type { Blame } from "./blame/culprit.js";
import { isStep, type Row } from "./trace.js";

/** A trace of up to this many steps is shown whole. */
const SHORT = 24;
/** Fewer steps than this take no more room than the line that would stand for them. */
const SHORTEST_FOLD = 2;

const ROW_LIMIT = 300;
export const DETAIL_LIMIT = 1200;

export type Line =
  | { readonly row: Row; readonly step?: number; readonly mark?: "culprit" | "flaw" | "related" }
  | { readonly actor: string; readonly folded: number };

export interface Foldable extends Partial<Blame> {
  readonly rows: readonly Row[];
  /** The step that is known to be wrong, in a broken variant whose run has no culprit. */
  readonly flaw?: number | undefined;
}

/** A result may be a whole file. Its two ends are enough to know it by. */
export function clipped(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit / 2)} … ${text.slice(-limit / 2)}`;
}

export const textOf = ({ text, shown }: Row): string => clipped(shown ?? text, ROW_LIMIT);

/** For each step, the files that its paths name just before it. A file stays the same under a new name. */
function filesOf(acts: readonly Act[]): Map<Act, object[]> {
  const named = new Map<string, object>();
  return new Map(
    acts.map((act) => {
      const files = act.paths.map((path) => remembered(named, path, () => ({})));
      const [[from = "", to], [moved = {}, replaced = {}]] = [act.paths, files];
      if (changes(act) && to !== undefined) named.set(to, moved);
      if (changes(act) && act.action === "exchange") named.set(from, replaced);
      if (changes(act) && (act.action === "rename" || act.action === "remove")) named.delete(from);
      return [act, files];
    }),
  );
}

/** The files that are locked, and the names that serve as locks: more than one step tries to be the one to make them. */
function locksIn(acts: readonly Act[]): Set<string> {
  const pathsOf = (fits: (act: Act) => boolean): string[] => acts.filter(fits).flatMap(({ paths }) => paths.slice(-1));
  const [removed, locked] = ["remove", "lock"].map((wanted) => pathsOf(({ action }) => action === wanted));
  const [freed, claimed] = [new Set(removed), new Set<string>()];
  const contested = pathsOf((act) => claims(act) || act.action === "create" || act.action === "truncate").filter(
    (path) => claimed.size === claimed.add(path).size && freed.has(path),
  );
  return new Set([...(locked ?? []), ...contested]);
}

/** Whether a step may bear on those that are `named`, or on anything if none is. */
function bearingOn(acts: readonly Act[], named: readonly Act[]): (act: Act) => boolean {
  const [names, files] = [new Set(named.flatMap(({ paths }) => paths)), filesOf(acts)];
  const concerned = new Set(named.flatMap((act) => files.get(act) ?? []));
  const concerns = (act: Act): boolean =>
    act.paths.some((path) => names.has(path)) || (files.get(act) ?? []).some((file) => concerned.has(file));
  const folders = new Set([...names].map(folderOf));
  const locks = locksIn(acts);
  return (act) => {
    const { action, paths, refused } = act;
    if (action === "lock" || ((triesChange(act) || act.refused) && paths.some((path) => locks.has(path)))) return true;
    if (named.length === 0) return changes(act) || action === "read" || action === "sync";
    if (action === "sync" || action === "list") return concerns(act) || paths.some((path) => folders.has(path));
    const isQuiet = action === "close" || (action === "open" && !refused);
    return action === "run" || (!isQuiet && concerns(act));
  };
}

const isRepeat = (row: Row, other: Row | undefined): boolean =>
  other?.actor === row.actor && other.kind === "call" && JSON.stringify(other.act) === JSON.stringify(row.act);

/** With `whole`, nothing is folded. */
export function linesOf({ rows, culprit, suspects, flaw }: Foldable, whole = false): Line[] {
  const acts = rows.flatMap(({ act }) => act ?? []);
  const blamed = culprit ?? suspects;
  const numbers = [flaw ?? [], blamed?.step ?? [], blamed?.related ?? []].flat();
  const bears = bearingOn(
    acts,
    numbers.flatMap((number) => acts[number - 1] ?? []),
  );
  const matters = (row: Row, at: number): boolean => {
    const [previous, next] = [rows[at - 1], rows[at + 1]];
    const isInterrupted = next === undefined || next.kind === "fault" || next.actor !== row.actor;
    if (row.kind !== "call" || isInterrupted) return true;
    // Of a long write, its first and last part say all.
    return row.act !== undefined && bears(row.act) && !(isRepeat(row, previous) && isRepeat(row, next));
  };
  const isShort = whole || rows.filter(isStep).length <= SHORT;

  const lines: Line[] = [];
  let [step, hidden] = [0, [] as Line[]];
  for (const [at, row] of rows.entries()) {
    if (isStep(row)) step++;
    const mark =
      isStep(row) &&
      numbers.includes(step) &&
      (step === culprit?.step ? "culprit" : step === flaw ? "flaw" : "related");
    const line: Line = { row, ...(isStep(row) && { step }), ...(mark && { mark }) };
    if (!isShort && !mark && !matters(row, at)) {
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
