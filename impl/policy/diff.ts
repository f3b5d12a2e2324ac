/** A unified diff of two texts, by Myers' algorithm. */

const CONTEXT = 2;
/** Past this many edits the search stops, and all between the first and the last is shown as replaced. */
const EDIT_LIMIT = 2000;

type Line = readonly [sign: " " | "-" | "+", text: string];

const linesOf = (text: string): string[] => (text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/));
const signed = (sign: Line[0], texts: readonly string[]): Line[] => texts.map((text) => [sign, text]);

/** A path through the two texts, newest edit first. `common` lines follow each edit. */
interface Trail {
  readonly x: number;
  readonly common: number;
  readonly edit?: Line;
  readonly before?: Trail;
}

function shortestEdit(old: readonly string[], next: readonly string[]): Line[] {
  const slide = (from: number, diagonal: number, edit?: Line, before?: Trail): Trail => {
    let x = from;
    while (x < old.length && old[x] === next[x - diagonal]) x++;
    return { x, common: x - from, ...(edit && before && { edit, before }) };
  };
  const furthest = new Map([[0, slide(0, 0)]]);
  const goal = old.length - next.length;
  for (let edits = 1; (furthest.get(goal)?.x ?? -1) < old.length; edits++) {
    if (edits > EDIT_LIMIT) return [...signed("-", old), ...signed("+", next)];
    for (let k = -edits; k <= edits; k += 2) {
      const [left, above] = [furthest.get(k - 1), furthest.get(k + 1)];
      const deleted = left && old[left.x];
      const inserted = above && next[above.x - k - 1];
      if (left && deleted !== undefined && !(above && inserted !== undefined && above.x > left.x)) {
        furthest.set(k, slide(left.x + 1, k, ["-", deleted], left));
      } else if (above && inserted !== undefined) furthest.set(k, slide(above.x, k, ["+", inserted], above));
    }
  }
  const pieces: Line[][] = [];
  for (let trail = furthest.get(goal); trail; trail = trail.before) {
    pieces.push(signed(" ", old.slice(trail.x - trail.common, trail.x)), trail.edit ? [trail.edit] : []);
  }
  return pieces.reverse().flat();
}

function compare(old: readonly string[], next: readonly string[]): Line[] {
  const shorter = Math.min(old.length, next.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && old[head] === next[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === next.at(-1 - tail)) tail++;
  const middle = shortestEdit(old.slice(head, old.length - tail), next.slice(head, next.length - tail));
  return [...signed(" ", old.slice(0, head)), ...middle, ...signed(" ", old.slice(old.length - tail))];
}

export function unifiedDiff(path: string, before: string, after: string): string {
  const lines = compare(linesOf(before), linesOf(after));
  const hunks: { old: number; next: number; lines: Line[] }[] = [];
  const passed = { old: 0, next: 0 };
  let open = false;
  for (const [index, line] of lines.entries()) {
    const shown = lines.slice(Math.max(index - CONTEXT, 0), index + CONTEXT + 1).some(([sign]) => sign !== " ");
    if (shown && !open) hunks.push({ ...passed, lines: [] });
    if ((open = shown)) hunks.at(-1)?.lines.push(line);
    if (line[0] !== "+") passed.old++;
    if (line[0] !== "-") passed.next++;
  }
  const body = hunks.map((hunk) => {
    const range = (skipped: number, other: Line[0]): string => {
      const count = hunk.lines.filter(([sign]) => sign !== other).length;
      return `${skipped + Math.min(count, 1)},${count}`;
    };
    const text = hunk.lines.map(([sign, line]) => `${sign}${line}\n`).join("");
    return `@@ -${range(hunk.old, "+")} +${range(hunk.next, "-")} @@\n${text}`;
  });
  return `--- ${before === "" ? "/dev/null" : path}\n+++ ${path}\n${body.join("")}`;
}
