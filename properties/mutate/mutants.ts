/**
 * Mutation testing: the mechanical faults that can be planted in the code that makes or orders system calls. Stryker
 * has no operator that drops a `yield*`, swaps two steps or swallows an error, which are the slips that matter here.
 */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { BUILT_IN } from "../suites.js";

export type Operator = "drop" | "swap" | "swallow" | "condition" | "bound" | "option";

export interface Mutant {
  /** Relative to the package's root. */
  readonly path: string;
  readonly line: number;
  readonly operator: Operator;
  /** Names the mutant without its line, so that it keeps its name when other code moves. */
  readonly id: string;
  readonly from: number;
  readonly to: number;
  readonly replacement: string;
}

export interface Fate {
  /** `stalled` is no catch: somebody would notice, but only by waiting. */
  readonly by: "check" | "tests" | "stalled" | "nothing";
  readonly how: string;
}

type Edit = readonly [operator: Operator, first: ts.Node, replacement: string, last?: ts.Node];

/** No suite runs the command, the vendoring or the briefing, which make no promise about crashes. */
const UNCHECKED = /^impl\/(cli|vendor|briefing)\//;
/** Here ordinary functions make or order the calls. Elsewhere only generators do. Some files of `sys` only spell. */
const DRIVING =
  /^impl\/(runtime\/.*|sys\/(?!builtins|calls|errors|git-environment|home|shells|terminal).*|\w+\/index)\.ts$/;

const BOUNDS = new Map([
  [ts.SyntaxKind.LessThanToken, "<="],
  [ts.SyntaxKind.LessThanEqualsToken, "<"],
  [ts.SyntaxKind.GreaterThanToken, ">="],
  [ts.SyntaxKind.GreaterThanEqualsToken, ">"],
]);

function holds(node: ts.Node, test: (inner: ts.Node) => boolean): boolean {
  return test(node) || (ts.forEachChild(node, (child) => holds(child, test)) ?? false);
}

const isStep = (node: ts.Node): boolean => ts.isYieldExpression(node) || ts.isAwaitExpression(node);
const leaves = (node: ts.Node): boolean =>
  ts.isReturnStatement(node) || ts.isThrowStatement(node) || ts.isBreakOrContinueStatement(node);

const swallowsAlready = (node: ts.Node): boolean => /^yield\* (?:bestEffort|sys\.close)\(/.test(node.getText());

/** A swap that used a name before its declaration would not compile. */
function canSwap(first: ts.Statement, second: ts.Statement): boolean {
  if (ts.isFunctionDeclaration(first) || ts.isFunctionDeclaration(second)) return false;
  if (!holds(first, isStep) || !holds(second, isStep) || leaves(second)) return false;
  if (!ts.isVariableStatement(first)) return true;
  const declares = (name: string): boolean =>
    first.declarationList.declarations.some((one) => holds(one.name, (id) => ts.isIdentifier(id) && id.text === name));
  return !holds(second, (node) => ts.isIdentifier(node) && declares(node.text));
}

function* editsOf(node: ts.Node, isPublic: boolean): Generator<Edit> {
  if (
    ts.isExpressionStatement(node) &&
    (isStep(node.expression) || (isPublic && ts.isCallExpression(node.expression)))
  ) {
    yield ["drop", node, "{}"];
    if (isStep(node.expression) && !swallowsAlready(node))
      yield ["swallow", node, `try { ${node.getText()} } catch {}`];
  }
  if (ts.isBlock(node)) {
    for (const [index, second] of node.statements.entries()) {
      const first = node.statements[index - 1];
      if (first && canSwap(first, second)) yield ["swap", first, `${second.getText()}\n${first.getText()}`, second];
    }
  }
  const condition = ts.isIfStatement(node) ? node.expression : ts.isConditionalExpression(node) && node.condition;
  if (condition) {
    // The calls in it are still made, so that the mutant is one fault and not two.
    for (const value of ["true", "false"]) yield ["condition", condition, `(${condition.getText()}, ${value})`];
  }
  const bound = ts.isBinaryExpression(node) && BOUNDS.get(node.operatorToken.kind);
  if (bound) yield ["bound", (node as ts.BinaryExpression).operatorToken, bound];
  if (isPublic && ts.isCallExpression(node)) {
    for (const argument of node.arguments) {
      if (ts.isIdentifier(argument) && /options$/i.test(argument.text)) yield ["option", argument, "{}"];
    }
  }
}

const brief = (text: string): string => text.replace(/\s+/g, " ").slice(0, 90);

export function mutantsIn(path: string, text: string): Mutant[] {
  const source = ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true);
  const isDriving = DRIVING.test(path);
  const mutants: Mutant[] = [];
  const counts = new Map<string, number>();
  const visit = (node: ts.Node, owner: string, isInside: boolean): void => {
    if (isInside) {
      for (const [operator, first, replacement, last = first] of editsOf(node, isDriving)) {
        const [from, to] = [first.getStart(), last.getEnd()];
        const was = operator === "bound" || operator === "option" ? first.parent.getText() : first.getText();
        const kind = operator === "condition" ? `always ${replacement.endsWith("true)")}` : operator;
        const line = source.getLineAndCharacterOfPosition(from).line + 1;
        const what = last === first ? brief(was) : `${brief(was)} WITH ${brief(last.getText())}`;
        const name = `${path} ${owner}: ${kind}: ${what}`;
        const count = (counts.get(name) ?? 0) + 1;
        counts.set(name, count);
        mutants.push({ path, line, operator, id: count === 1 ? name : `${name} #${count}`, from, to, replacement });
      }
    }
    const name = ts.isFunctionDeclaration(node) || ts.isMethodDeclaration(node) ? node.name?.getText() : undefined;
    const enters = ts.isFunctionLike(node) && (isDriving || ("asteriskToken" in node && makesCalls(node)));
    ts.forEachChild(node, (child) => visit(child, name ?? owner, isInside || enters));
  };
  visit(source, "", false);
  return mutants;
}

/** A generator that makes calls delegates, and is typed as an operation. */
function makesCalls({ asteriskToken, type }: { asteriskToken?: unknown; type?: ts.TypeNode | undefined }): boolean {
  return asteriskToken !== undefined && (type?.getText().startsWith("Op<") ?? false);
}

/** In the files that begin with one of `prefixes`, or in all. */
export function allMutants(root: string, prefixes: readonly string[]): Mutant[] {
  return readdirSync(join(root, "impl"), { recursive: true, encoding: "utf8" })
    .map((path) => `impl/${path}`)
    .filter((path) => path.endsWith(".ts") && !UNCHECKED.test(path))
    .filter((path) => prefixes.length === 0 || prefixes.some((prefix) => path.startsWith(prefix)))
    .sort()
    .flatMap((path) => mutantsIn(path, readFileSync(join(root, path), "utf8")));
}

/** The protocol that a mutant is in. Undefined for the code that all are built on. */
export const protocolOf = ({ path }: Mutant): string | undefined =>
  BUILT_IN.find((name) => path.startsWith(`impl/${name}/`));

/** The suites that run the code of these mutants. Any suite may need the shared code, and the quickest go first. */
export function suitesFor(mutants: readonly Mutant[]): string[] {
  return [...new Set(mutants.flatMap((mutant) => protocolOf(mutant) ?? ["files", "mailbox", ...BUILT_IN]))];
}

export const mutated = (text: string, { from, to, replacement }: Mutant): string =>
  text.slice(0, from) + replacement + text.slice(to);
