/**
 * Mutant schemata: one build that holds every mutant, each behind a switch. A switch is asked only where its mutant
 * would do something else than the shipped code, which the literature calls infection.
 */
import ts from "typescript";
import type { Mutant } from "./mutants.js";
import { GLOBAL } from "./switches.js";

function namesIn(name: ts.BindingName): string[] {
  if (ts.isIdentifier(name)) return [name.text];
  return name.elements.flatMap((element) => (ts.isBindingElement(element) ? namesIn(element.name) : []));
}

/** `text` is one file, and `numbered` has its mutants with their places. */
export function withSwitches(text: string, numbered: readonly (readonly [number, Mutant])[]): string {
  const source = ts.createSourceFile("mutated.ts", text, ts.ScriptTarget.Latest, true);
  const between = (first: ts.Node, last = first): typeof numbered =>
    numbered.filter(([, { from, to }]) => from === first.getStart() && to === last.getEnd());

  function withChildren(node: ts.Node, print: (child: ts.Node) => string): string {
    let [printed, at] = ["", node === source ? 0 : node.getStart()];
    ts.forEachChild(node, (child) => {
      printed += text.slice(at, child.getStart()) + print(child);
      at = child.getEnd();
    });
    return printed + text.slice(at, node.getEnd());
  }

  /** A statement that a swap may move comes twice, so what it declares is declared once, before both. */
  function movable(statement: ts.Statement, print: (node: ts.Node) => string): { names: string[]; code: string } {
    if (!ts.isVariableStatement(statement)) return { names: [], code: print(statement) };
    const { declarations } = statement.declarationList;
    const assignments = declarations.map(
      ({ name, initializer }) => `(${name.getText()} = ${initializer ? print(initializer) : "undefined"});`,
    );
    return { names: declarations.flatMap(({ name }) => namesIn(name)), code: assignments.join("") };
  }

  function block({ statements }: ts.Block): string {
    const swapOf = (first?: ts.Node, second?: ts.Node): number | undefined =>
      first && second && between(first, second)[0]?.[0];
    const printed = statements.map((statement, index) => {
      const next = statements[index + 1] as ts.Statement;
      const [before, after] = [swapOf(statements[index - 1], statement), swapOf(statement, next)];
      const own =
        before === undefined
          ? switched(statement)
          : `if (${GLOBAL}.active !== ${before}) {\n${movable(statement, switched).code}\n}`;
      if (after === undefined) return own;
      const { names, code } = movable(next, (node) => node.getText());
      return `${names.map((name) => `let ${name};`).join("")}if (${GLOBAL}.infects(${after})) {\n${code}\n}\n${own}`;
    });
    return `{\n${printed.join("\n")}\n}`;
  }

  function inner(node: ts.Node): string {
    if (ts.isBlock(node)) return block(node);
    const [bound] = ts.isBinaryExpression(node) ? between(node.operatorToken) : [];
    if (!bound) return withChildren(node, switched);
    const { left, operatorToken, right } = node as ts.BinaryExpression;
    const operators = `"${operatorToken.getText()}", "${bound[1].replacement}"`;
    return `${GLOBAL}.compared(${bound[0]}, ${switched(left)}, ${operators}, ${switched(right)})`;
  }

  function switched(node: ts.Node): string {
    return between(node).reduce((code, [index, { operator, replacement }]) => {
      const infects = `${GLOBAL}.infects(${index})`;
      if (operator === "drop") return `{ if (!${infects}) ${code} }`;
      if (operator === "swallow") return `try { ${code} } catch (swallowed) { if (!${infects}) throw swallowed; }`;
      if (operator === "option") return `(${infects} ? {} : ${code})`;
      return `${GLOBAL}.forced(${index}, ${replacement.endsWith("true)")}, (${code}))`;
    }, inner(node));
  }

  return switched(source);
}
