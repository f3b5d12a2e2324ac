/** The page that shows the model: a diagram by Graphviz, and the same steps as a table. */
import { instance } from "@viz-js/viz";
import { MODEL_DEPTH } from "../../fuzz/search/model-search.js";
import type { Specification } from "../../spec/specification.js";
import type { Machine, Arrow } from "./machine.js";
import { blocks, code, picture, prose, table } from "./markdown.js";

const viz = await instance();
const FONT = { fontname: "Helvetica", fontsize: 12 };

const sourceLink = (path: string): string => `[${code(path)}](../../../${path})`;

const stateName = (index: number): string => `S${index + 1}`;

function grouped(steps: readonly Arrow[], keyOf: (step: Arrow) => string): [Arrow, ...Arrow[]][] {
  const groups = new Map<string, [Arrow, ...Arrow[]]>();
  for (const step of steps) {
    const group = groups.get(keyOf(step));
    if (group) group.push(step);
    else groups.set(keyOf(step), [step]);
  }
  return [...groups.values()];
}

/** Graphviz reads a backslash in a label as an escape. */
const label = (lines: readonly string[]): string => lines.map((line) => line.replaceAll("\\", "\\\\")).join("\\n");

export function diagramOf({ states, steps }: Machine): string {
  const moves = steps.filter(({ from, to }) => from !== to);
  const svg = viz.renderString(
    {
      graphAttributes: { bgcolor: "white", pad: 0.2, nodesep: 0.3, ranksep: 0.4 },
      nodeAttributes: { ...FONT, shape: "box", style: "rounded,filled", color: "#0b4f9e", margin: "0.2,0.08" },
      edgeAttributes: { ...FONT, fontsize: 11, color: "#8c959f", arrowsize: 0.7 },
      nodes: states.map(({ fields, isStart }, index) => ({
        name: stateName(index),
        attributes: { label: label([stateName(index), ...fields]), fillcolor: isStart ? "#dcebff" : "white" },
      })),
      edges: grouped(moves, ({ from, to }) => `${from} ${to}`).map((group) => ({
        tail: stateName(group[0].from),
        head: stateName(group[0].to),
        attributes: { label: label([...new Set(group.map(({ operation }) => ` ${operation} `))]) },
      })),
    },
    { format: "svg_inline" },
  );
  // The comments name the version of Graphviz.
  return svg.replace(/<!--[^]*?-->\n/g, "").replace("<svg ", '<svg xmlns="http://www.w3.org/2000/svg" ');
}

function describeMoves(group: readonly Arrow[], stateCount: number): string {
  const sorted = group.toSorted((one, other) => one.from - other.from || one.to - other.to);
  const stays = sorted.filter(({ from, to }) => from === to).map(({ from }) => stateName(from));
  const moves = sorted
    .filter(({ from, to }) => from !== to)
    .map(({ from, to }) => `${stateName(from)}→${stateName(to)}`);
  const staying = stays.length === stateCount ? "stays in any state" : `stays in ${stays.join(", ")}`;
  return [moves.join(", "), stays.length > 0 ? staying : ""].filter(Boolean).join("; ");
}

export function modelSection(
  { name, terms = {} }: Specification,
  { states, steps, omitted }: Machine,
  diagramPath: string,
): string {
  const rows = grouped(steps, ({ operation }) => operation)
    .flatMap((ofOperation) => grouped(ofOperation, ({ outcome }) => outcome))
    .map((group) => [code(group[0].operation), code(group[0].outcome), describeMoves(group, states.length)]);
  return blocks(
    `The model, ${sourceLink(`model/${name}.ts`)}, says what callers may see, with no word of files or locks. The checker ` +
      "compares every run of the real code with it. It could be wrong itself, so each of its steps must keep [the laws](code.md).",
    `The diagram shows the states that a search of the model reaches within ${MODEL_DEPTH} operations. Runs begin in the shaded ones. ` +
      "To keep it small, a content, name or time appears only as `set` or `none`, and an operation that changes nothing " +
      "is only in the table below. A result marked *durable* survives a power cut. An operation that *goes on with* " +
      "another step is not atomic: others may act between the two, and a kill may end it there." +
      (omitted.length > 0 ? ` States that differ only in ${omitted.map(code).join(", ")} are drawn as one.` : ""),
    picture(`The states of ${name}`, diagramPath),
    table(
      ["Term here and in traces", "Meaning"],
      Object.entries(terms).map(([words, meaning]) => [words.split(", ").map(code).join(", "), prose(meaning)]),
    ),
    table(["Step", "Result", "States"], rows),
  );
}

/** For a protocol that stores nothing, and so has no states to draw. */
export function lawsSection({ name }: Specification): string {
  return blocks(
    `The model, ${sourceLink(`model/${name}.ts`)}, says what each situation leads to. Its laws are in ` +
      `${sourceLink(`model/${name}/laws.ts`)}. The real code is compared with both, on seeded random inputs.`,
  );
}
