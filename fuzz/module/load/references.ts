/** Finds the uses of a module's imports, leaving out the names that an inner scope declares for itself. */
import type { AnyNode, Identifier } from "acorn";

export const isFunction = ({ type }: AnyNode): boolean => type.includes("Function");

const isBlock = ({ type }: AnyNode): boolean => /^(Program|(Static)?Block|For|Switch)(In|Of)?(Statement)?$/.test(type);

const isInPattern = ({ type }: AnyNode): boolean => /^(Identifier|RestElement|\w+Pattern)$/.test(type);

/** Where `var` puts its names: in the body of a function, which its parameters do not see. */
const holdsVars = (node: AnyNode, at: number, path: readonly AnyNode[]): boolean =>
  at === 0 || node.type === "StaticBlock" || (node.type === "BlockStatement" && isFunction(path[at - 1] as AnyNode));

/** The scope in which the pattern at the end of `path` declares its name. None, if it only assigns to it. */
function scopeOf(path: readonly AnyNode[]): AnyNode | undefined {
  const at = path.findLastIndex((node) => !isInPattern(node));
  const [owner, above] = [path[at] as AnyNode, path.slice(0, at)];
  if (owner.type === "VariableDeclarator") {
    const declaration = above.at(-1);
    return above.findLast(
      declaration?.type === "VariableDeclaration" && declaration.kind === "var" ? holdsVars : isBlock,
    );
  }
  if ((owner.type === "FunctionDeclaration" || owner.type === "ClassDeclaration") && owner.id === path.at(-1))
    return above.findLast(isBlock);
  return isFunction(owner) || owner.type === "ClassExpression" || owner.type === "CatchClause" ? owner : undefined;
}

export interface NameUse {
  readonly node: Identifier;
  /** As in `{ name }`. */
  readonly isShorthand: boolean;
}

/** Is told of each identifier as a walk meets it, with the nodes that lead down to it. */
export class References {
  readonly #names: ReadonlySet<string>;
  readonly #uses: NameUse[] = [];
  readonly #shadows = new Map<string, AnyNode[]>();

  constructor(names: Iterable<string>) {
    this.#names = new Set(names);
  }

  used(node: Identifier, path: readonly AnyNode[]): void {
    if (!this.#names.has(node.name)) return;
    const parent = path.at(-2);
    // The walk also meets the name in `export * as name`, which is no variable.
    if (parent?.type === "ExportAllDeclaration") return;
    this.#uses.push({ node, isShorthand: parent?.type === "Property" && parent.shorthand });
  }

  bound({ name }: Identifier, path: readonly AnyNode[]): void {
    const scope = this.#names.has(name) ? scopeOf(path) : undefined;
    if (scope === undefined) return;
    // The value that a `switch` looks at lies outside the scope of its cases.
    const extent = scope.type === "SwitchStatement" ? { ...scope, start: scope.discriminant.end } : scope;
    this.#shadows.set(name, [...(this.#shadows.get(name) ?? []), extent]);
  }

  all(): NameUse[] {
    return this.#uses.filter(
      ({ node }) => !this.#shadows.get(node.name)?.some(({ start, end }) => start <= node.start && node.end <= end),
    );
  }
}
