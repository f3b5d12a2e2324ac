/** What the source says of each exported function: its `@throws`, and the codes that the code below it can construct. */
import { join, relative } from "node:path";
import ts from "typescript";
import { ROOT } from "../../tests/support/index.js";

/**
 * The codes that a function stops: in its `try` blocks, and in the operations that it is given. The key "f > g" is for
 * a `g` whose work is done later, where `f` stops them.
 */
export type Catchers = Readonly<Record<string, readonly string[] | "all">>;

export interface Exported {
  /** Its comment's `@throws`, or the empty string. */
  readonly throws: string;
  /** Each code that can get out, with the shortest chain of names that leads to where it is made. */
  constructed(catchers: Catchers): Map<string, string>;
}

/** A code that is spelled out or a declaration that is named, with the functions that might stop what it throws. */
interface Mention {
  readonly what: string | ts.Node;
  readonly guards: readonly string[];
}

/** Their codes depend on a signal, an errno or other calls, so only a run can tell which apply. */
const DRIVERS = /^impl\/(runtime\/.*|sys\/(driver|calls)\.ts.*|sys\/errors\.ts callError)$/;

const nameOf = (node: ts.Node) => (node as ts.NamedDeclaration).name?.getText() ?? "";
const placeOf = (node: ts.Node) => `${relative(ROOT, node.getSourceFile().fileName)} ${nameOf(node)}`;
const isTopLevel = (node: ts.Node) =>
  !ts.isSourceFile(node) && ts.isSourceFile(ts.isVariableDeclaration(node) ? node.parent.parent.parent : node.parent);

/** `HoldfastError` itself, or a function that passes its first argument on to it. */
const takesCode = (node: ts.Node) =>
  nameOf(node) === "HoldfastError" || /^[^(]*\(code: \w*ErrorCode\b/.test(node.getText());

/** The functions of each of `files`, by name. */
export function readSource(files: readonly string[]): Record<string, Record<string, Exported>> {
  const options = { noLib: true, types: [], module: ts.ModuleKind.NodeNext };
  // Names are only looked up, so no package's types are needed.
  const fileExists = (path) => !relative(ROOT, path).includes("node_modules") && ts.sys.fileExists(path);
  const host = { ...ts.createCompilerHost(options, true), fileExists };
  const program = ts.createProgram(
    files.map((file) => join(ROOT, file)),
    options,
    host,
  );
  const checker = program.getTypeChecker();
  const resolved = (symbol?: ts.Symbol) =>
    symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;

  function symbolAt(name: ts.Node): ts.Symbol | undefined {
    if (!ts.isIdentifier(name)) return undefined;
    const { parent } = name;
    if (ts.isPropertyAccessExpression(parent) && parent.name === name) {
      const owner = symbolAt(parent.expression);
      const isModule = owner && owner.flags & ts.SymbolFlags.ValueModule;
      return isModule ? resolved(checker.tryGetMemberInModuleExports(name.text, owner)) : undefined;
    }
    if ((parent as ts.NamedDeclaration).name === name && !ts.isShorthandPropertyAssignment(parent)) return undefined;
    return resolved(checker.resolveName(name.text, name, ts.SymbolFlags.Value | ts.SymbolFlags.Alias, false));
  }

  const declarationsAt = (name: ts.Node) => symbolAt(name)?.declarations?.filter(isTopLevel) ?? [];

  function* mentionsIn(owner: ts.Node, node = owner, guards: readonly string[] = []): Generator<Mention> {
    if (ts.isTypeNode(node) && !ts.isExpressionWithTypeArguments(node)) return;
    for (const what of declarationsAt(node)) yield { what, guards: [...guards, `${nameOf(owner)} > ${nameOf(what)}`] };
    const call = ts.isCallExpression(node) || ts.isNewExpression(node) ? node : undefined;
    const [first] = call?.arguments ?? [];
    if (call && first && ts.isStringLiteral(first)) {
      const isSubclass =
        call.expression.kind === ts.SyntaxKind.SuperKeyword && /extends HoldfastError/.test(owner.getText());
      if (isSubclass || declarationsAt(call.expression).some(takesCode)) yield { what: first.text, guards };
    }
    const children: ts.Node[] = [];
    node.forEachChild((child) => void children.push(child));
    for (const child of children) {
      const isTried = ts.isTryStatement(node) && node.catchClause && child === node.tryBlock;
      const isOperation =
        call && child !== call.expression && (ts.isCallExpression(child) || ts.isArrowFunction(child));
      const more = isTried ? [nameOf(owner)] : isOperation ? [call.expression.getText()] : [];
      yield* mentionsIn(owner, child, [...guards, ...more]);
    }
  }

  const known = new Map<ts.Node, Mention[]>();

  function mentionsOf(node: ts.Node): Mention[] {
    if (!known.has(node)) known.set(node, DRIVERS.test(placeOf(node)) ? [] : [...mentionsIn(node)]);
    return known.get(node)!;
  }

  /** Each code below `start`, by way of the mentions that `pass`. */
  function codesBelow(start: ts.Node, pass: (mention: Mention) => boolean): Map<string, string> {
    const chains = new Map<string | ts.Node, string>([[start, nameOf(start)]]);
    for (const [node, chain] of chains) {
      for (const { what } of typeof node === "string" ? [] : mentionsOf(node).filter(pass)) {
        if (!chains.has(what)) chains.set(what, typeof what === "string" ? chain : `${chain} > ${nameOf(what)}`);
      }
    }
    return new Map([...chains].filter((entry): entry is [string, string] => typeof entry[0] === "string"));
  }

  function constructed(start: ts.Node, catchers: Catchers): Map<string, string> {
    const stops = (name: string, code: string) =>
      Object.hasOwn(catchers, name) && (catchers[name] === "all" || catchers[name]!.includes(code));
    return new Map(
      [...codesBelow(start, () => true).keys()].flatMap((code) => {
        const chain = codesBelow(start, ({ guards }) => !guards.some((name) => stops(name, code))).get(code);
        return chain === undefined ? [] : [[code, chain] as const];
      }),
    );
  }

  function exportsOf(file: string): Record<string, Exported> {
    const module = checker.getSymbolAtLocation(program.getSourceFile(join(ROOT, file))!)!;
    const functions = checker.getExportsOfModule(module).flatMap((one) => {
      const forms = resolved(one)?.declarations?.filter(ts.isFunctionDeclaration) ?? [];
      if (forms.length === 0) return [];
      const comment =
        ts
          .getJSDocCommentsAndTags(forms[0]!)[0]
          ?.getText()
          .replace(/^ *\*\/? ?/gm, "") ?? "";
      const throws = /^@throws ((?:(?!^@)[^])*)/m.exec(comment)?.[1] ?? "";
      return [[one.name, { throws, constructed: (catchers) => constructed(forms.at(-1)!, catchers) }]];
    });
    return Object.fromEntries(functions);
  }

  return Object.fromEntries(files.map((file) => [file, exportsOf(file)]));
}
