/** Finds the source of each law in `model/`: whatever a table there gives for an invariant's id, other than a text. */
import ts from "typescript";
import { excerptOf, ID, nameAround, sourcesWithIds, type Excerpt } from "./excerpts.js";
import type { Protocol } from "./protocols.js";

export interface StatedLaw extends Excerpt {
  readonly id: string;
}

/** A table is an object, or a list of pairs. */
function entryOf(node: ts.Node): readonly ts.Node[] {
  if (ts.isPropertyAssignment(node)) return [node.name, node.initializer];
  return ts.isArrayLiteralExpression(node) && node.elements.length === 2 ? node.elements : [];
}

function lawsIn(source: ts.SourceFile): StatedLaw[] {
  const laws: StatedLaw[] = [];
  function visit(node: ts.Node): void {
    const [key, law] = entryOf(node);
    const id = key && ts.isStringLiteral(key) ? key.text : "";
    if (!law || id.match(ID)?.[0] !== id || ts.isStringLiteral(law)) return void ts.forEachChild(node, visit);
    // A law that is given by its name is shown where it is declared.
    const stated = (ts.isIdentifier(law) && source.statements.find((one) => nameAround(one) === law.text)) || node;
    laws.push({ ...excerptOf(source, stated.getStart(source, true), stated.end), id });
  }
  visit(source);
  return laws;
}

export const statedLawsOf = (root: string): StatedLaw[] => sourcesWithIds(root, "model").flatMap(lawsIn);

/** Each invariant must have either a law or the reason why it has none. */
export function lawGaps(laws: readonly StatedLaw[], { spec, unstated = {} }: Protocol): string[] {
  const file = `model/${spec.name}/laws.ts`;
  const own = laws.map(({ id }) => id).filter((id) => id.startsWith(`${spec.name.toUpperCase()}-`));
  return [...new Set([...Object.keys(spec.invariants), ...own, ...Object.keys(unstated)])].flatMap((id) => {
    if (!Object.hasOwn(spec.invariants, id)) return `model/ names ${id}, which no specification has`;
    if (own.includes(id)) return id in unstated ? `${id} has a law, and ${file} lists it as unstated` : [];
    return id in unstated ? [] : `${id} has no law: write one in ${file}, or list it there as unstated`;
  });
}
