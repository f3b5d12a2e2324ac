/** A counterexample as a picture: one lane per actor, with time running down. The SVG needs nothing outside itself. */
import { printable } from "../../impl/sys/terminal.js";
import type { Counterexample } from "./counterexample.js";
import { clipped, DETAIL_LIMIT, linesOf, textOf, type Foldable, type Line } from "./folding.js";
import { escapeXml } from "./junit.js";
import type { Row } from "./trace.js";

const WIDTH = 840;
const GUTTER = 36;
const NARROWEST_LANE = 240;
const PADDING = 10;
const LINE = 17;
const HEADER = 28;
/** Of a 12-pixel monospace font, rounded up. */
const CHARACTER = 7.3;
const HANGING_INDENT = 2;

const INK = { plain: "#1f2328", quiet: "#656d76", fault: "#b3261e", operation: "#0b4f9e" };
const FILL = {
  header: "#eaeef2",
  rule: "#d0d7de",
  operation: "#eef5ff",
  edge: "#9cc2f0",
  fault: "#ffe3e0",
  culprit: "#ffd866",
  flaw: "#ffd866",
  related: "#fff3c4",
};
/** Calls that only look, or only handle a descriptor. They are drawn faint, so that the others stand out. */
const QUIET = ["open", "close", "look", "other"];

/** Breaks after a space, or else after a slash, comma or dot, or else anywhere. */
export function wrap(text: string, columns: number): string[] {
  const lines: string[] = [];
  let rest = [...printable(text).replace(/\s/g, " ")];
  for (let room = columns; rest.length > room; room = columns - HANGING_INDENT) {
    const breaks = [" ", "/", ",", "."].map((mark) => rest.lastIndexOf(mark, room - 1) + 1);
    const end = breaks.find((place) => place > room / 3) ?? room;
    lines.push(rest.slice(0, end).join("").trimEnd());
    rest = rest.slice(end);
  }
  return [...lines, rest.join("")];
}

const rect = (x: number, y: number, width: number, height: number, paint: string): string =>
  `<rect x="${x}" y="${y}" width="${width}" height="${height}" ${paint}/>`;

const label = (x: number, y: number, text: string, paint: string): string =>
  `<text x="${x}" y="${y + LINE - 4}" ${paint}>${escapeXml(text)}</text>`;

const paragraph = (x: number, y: number, lines: readonly string[], paint: string): string[] =>
  lines.map((line, index) => label(x + (index > 0 ? HANGING_INDENT * 7 : 0), y + index * LINE, line, paint));

function inkOf({ kind, act }: Row): string {
  if (kind === "call") return `fill="${act && QUIET.includes(act.action) ? INK.quiet : INK.plain}"`;
  return `fill="${kind === "begin" || kind === "return" ? INK.operation : INK.fault}" font-weight="bold"`;
}

class Drawing {
  readonly width: number;
  /** Operations lie behind the bands of faults, and text in front of both. */
  readonly #layers: [string[], string[], string[]] = [[], [], []];
  readonly #actors: readonly string[];
  readonly #lane: number;
  /** By actor: where its running operation began. */
  readonly #running = new Map<string, number>();
  #y = HEADER + 2;

  constructor(actors: readonly string[]) {
    this.#actors = actors;
    this.#lane = Math.max(NARROWEST_LANE, Math.floor((WIDTH - GUTTER) / Math.max(actors.length, 1)));
    this.width = Math.max(WIDTH, GUTTER + this.#lane * actors.length);
  }

  #left(actor: string): number {
    return GUTTER + this.#actors.indexOf(actor) * this.#lane;
  }

  #write(x: number, width: number, texts: readonly string[], ink: string, band?: string): void {
    const top = this.#y;
    for (const text of texts) {
      const lines = wrap(text, Math.floor((width - 2 * PADDING) / CHARACTER));
      this.#layers[2].push(...paragraph(x + PADDING, this.#y, lines, ink));
      this.#y += lines.length * LINE;
    }
    if (band) this.#layers[1].push(rect(x + 4, top, width - 8, this.#y - top + 1, `fill="${band}"`));
  }

  #end(actor: string): void {
    const top = this.#running.get(actor);
    if (top === undefined) return;
    const paint = `rx="4" fill="${FILL.operation}" stroke="${FILL.edge}"`;
    this.#layers[0].push(rect(this.#left(actor) + 3, top - 2, this.#lane - 6, this.#y - top + 4, paint));
    this.#running.delete(actor);
  }

  add({ row, step, mark }: Extract<Line, { row: Row }>): void {
    const { actor, kind, text, lost, source } = row;
    if (lost) {
      for (const other of this.#actors) this.#end(other);
      this.#y += 8;
      const losses = lost.length > 0 ? lost.map((loss) => `lost: ${loss}`) : ["nothing was lost"];
      return this.#write(GUTTER, this.width - GUTTER, [text, ...losses], inkOf(row), FILL.fault);
    }
    if (kind === "begin") this.#running.set(actor, (this.#y += 8));
    if (step !== undefined) {
      this.#layers[2].push(label(GUTTER - 6, this.#y, String(step), `fill="${INK.quiet}" text-anchor="end"`));
    }
    const words = [textOf(row), source && `(${source})`, mark && mark !== "related" && `◀ ${mark}`]
      .filter(Boolean)
      .join(" ");
    const band = mark ? FILL[mark] : kind === "fault" || kind === "spoiled" ? FILL.fault : undefined;
    this.#write(
      this.#left(actor),
      this.#lane,
      [words],
      mark ? `fill="${INK.plain}" font-weight="bold"` : inkOf(row),
      band,
    );
    if (kind === "return" || kind === "throw" || row.ends === "dead") this.#end(actor);
  }

  fold(actor: string, steps: number): void {
    this.#write(this.#left(actor), this.#lane, [`… ${steps} steps`], `fill="${INK.quiet}" font-style="italic"`);
  }

  finish(verdict: string): { height: number; shapes: string[] } {
    for (const actor of this.#actors) this.#end(actor);
    const lanes = this.#actors.flatMap((actor) => [
      rect(this.#left(actor), 0, 1, this.#y + 6, `fill="${FILL.rule}"`),
      label(this.#left(actor) + PADDING, 5, actor === "Z" ? "Z (afterwards)" : actor, 'font-weight="bold"'),
    ]);
    this.#y += 12;
    this.#write(0, this.width, [verdict], `fill="${INK.fault}" font-weight="bold"`, FILL.fault);
    const height = this.#y + 6;
    const ground = [
      rect(0.5, 0.5, this.width - 1, height - 1, `fill="#fff" stroke="${FILL.rule}"`),
      rect(1, 1, this.width - 2, HEADER - 1, `fill="${FILL.header}"`),
    ];
    return { height, shapes: [...ground, ...lanes, ...this.#layers.flat()] };
  }
}

export function lanes(example: Pick<Counterexample, "invariant" | "detail"> & Foldable, whole = false): string {
  const { invariant, detail, rows } = example;
  const drawing = new Drawing([...new Set(rows.map(({ actor }) => actor))].sort());
  for (const line of linesOf(example, whole)) {
    if ("row" in line) drawing.add(line);
    else drawing.fold(line.actor, line.folded);
  }
  const { height, shapes } = drawing.finish(`${invariant} is violated: ${clipped(detail, DETAIL_LIMIT)}.`);
  const size = `width="${drawing.width}" height="${height}" viewBox="0 0 ${drawing.width} ${height}"`;
  const font = `font-family="ui-monospace, Menlo, 'DejaVu Sans Mono', monospace" font-size="12" fill="${INK.plain}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" role="img" ${size} ${font}>`,
    `<title>${escapeXml(`A run that violates ${invariant}`)}</title>`,
    ...shapes,
    "</svg>",
    "",
  ].join("\n");
}
