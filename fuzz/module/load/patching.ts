/** Finds the built-in classes that a file may change. To put back all of them would cost more than a small process does. */
import type { AnyNode, Identifier } from "acorn";
import { GLOBAL_CLASSES } from "../node/inventory.js";

const nameOf = (node: AnyNode | undefined): string | undefined =>
  node?.type === "MemberExpression" && !node.computed ? (node.property as Identifier).name : undefined;

/** Whether the name at the end of `path` is such a class, and it or its prototype is assigned to or handed on. */
export function mayPatch(path: readonly AnyNode[]): boolean {
  const { name } = path.at(-1) as Identifier;
  if (!GLOBAL_CLASSES.has(name)) return false;
  const [outer, parent, node] = path.slice(0, nameOf(path.at(-2)) === "prototype" ? -1 : undefined).slice(-3);
  if (parent?.type === "MemberExpression") {
    if (outer?.type === "AssignmentExpression") return outer.left === parent;
    return outer?.type === "UnaryExpression" ? outer.operator === "delete" : /^__define/.test(nameOf(parent) ?? "");
  }
  if (parent?.type === "CallExpression" || parent?.type === "NewExpression") return parent.callee !== node;
  return !/^(Binary|Unary|Class)/.test(parent?.type ?? "");
}
