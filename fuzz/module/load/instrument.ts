/**
 * Rewrites one file as the body of a function, each call of which makes a fresh copy of the module. No code moves to
 * another line.
 *
 * CommonJS becomes Node's own wrapper. An ES module becomes a generator: up to its `yield` it trades a getter of each
 * of its exports for a getter of each of its imports, and then it runs.
 */
import { parse, type AnyNode, type Identifier, type Node } from "acorn";
import { ancestor, type AncestorVisitors } from "acorn-walk";
import MagicString from "magic-string";
import { replace, takeDeclarations, type Declarations } from "./declarations.js";
import { mayPatch } from "./patching.js";
import { isFunction, References } from "./references.js";

/** What rewritten code calls, under the name `__holdfast`. */
export interface Hooks {
  /** Opens every `catch`, `finally` and loop body. It throws if the process is no more. */
  guard(): void;
  /** The process's own values of the globals that it does not share. */
  readonly globals: object;
  readonly meta: object;
  /** `require`, `__filename` and `__dirname`, which test runners give to an ES module too. */
  readonly commonJs: object;
  import(name: unknown): Promise<unknown>;
  link(exports: Getter[]): Getter[];
  nameDefault(declared: object): void;
  /** Is given the built-in classes that the file may change. */
  borrow(shared: readonly unknown[]): void;
}

export type Getter = () => unknown;

export interface EsModule extends Declarations {
  /** The variables that it gives getters of, in their order. */
  readonly locals: readonly string[];
  readonly awaits: boolean;
}

export interface Instrumented {
  /** It has one line more than the file, at its start. */
  readonly body: string;
  readonly edits: MagicString;
  /** Undefined for CommonJS. */
  readonly esModule: EsModule | undefined;
}

export interface SourceKind {
  readonly sourceType: "module" | "commonjs";
  /** The names of {@link Hooks.globals}. */
  readonly globals: readonly string[];
  /** Whether an ES module gets {@link Hooks.commonJs}. */
  readonly mixes: boolean;
}

const GUARD = "__holdfast.guard();";
const COMMON_JS = ["require", "__filename", "__dirname"];

export function instrument(code: string, { sourceType, globals, mixes }: SourceKind): Instrumented {
  const program = parse(code, { ecmaVersion: "latest", sourceType, allowHashBang: true });
  const edits = new MagicString(code);
  if (code.startsWith("#!")) edits.update(0, 2, "//");
  const declarations = sourceType === "module" ? takeDeclarations(program, edits) : undefined;
  const references = new References(declarations?.imports.keys() ?? []);
  const [names, patched] = [new Set<string>(), new Set<string>()];
  let awaits = false;

  const awaiting = (path: readonly AnyNode[]): void => void (awaits ||= !path.some(isFunction));
  const guard = (body: AnyNode | null | undefined): void => {
    if (body?.type === "BlockStatement") edits.appendLeft(body.start + 1, GUARD);
    else if (body) edits.prependRight(body.start, `{${GUARD}`).appendLeft(body.end, "}");
  };
  const guardBody = ({ body }: { body: AnyNode }): void => guard(body);
  ancestor(program, {
    Identifier(node, _, path) {
      names.add(node.name);
      references.used(node, path);
      if (mayPatch(path)) patched.add(node.name);
    },
    VariablePattern: (node: Node, _: unknown, path: AnyNode[]) => references.bound(node as Identifier, path),
    ForStatement: guardBody,
    ForInStatement: guardBody,
    WhileStatement: guardBody,
    DoWhileStatement: guardBody,
    CatchClause: guardBody,
    TryStatement: ({ finalizer }) => guard(finalizer),
    ForOfStatement(node, _, path) {
      guard(node.body);
      if (node.await) awaiting(path);
    },
    AwaitExpression: (_node, _, path) => awaiting(path),
    VariableDeclaration: ({ kind }, _, path) => (kind === "await using" ? awaiting(path) : undefined),
    ImportExpression: ({ start }) => void edits.update(start, start + "import".length, "__holdfast.import"),
    MetaProperty: ({ meta, start, end }) =>
      meta.name === "import" ? replace(edits, start, end, "__holdfast.meta") : undefined,
  } as AncestorVisitors<unknown>);
  // An empty template calls the getter. Unlike `()`, it also does so after `new`.
  for (const { node, isShorthand } of references.all())
    edits.prependLeft(node.end, isShorthand ? `: ${node.name}\`\`` : "``");

  const taking = (all: readonly string[], from: keyof Hooks): string => {
    const used = all.filter((name) => names.has(name));
    return used.length > 0 ? `var {${used.join()}} = __holdfast.${from};` : "";
  };
  const outer = taking(globals, "globals") + (patched.size > 0 ? `__holdfast.borrow([${[...patched].join()}]);` : "");
  if (declarations === undefined) {
    const body = `${outer} return function (exports, require, module, __filename, __dirname) {\n${edits.toString()}\n};`;
    return { body, edits, esModule: undefined };
  }
  const locals = [...new Set([...declarations.exports.values()].filter((local) => typeof local === "string"))];
  const getters = locals.map((local) => `() => ${local}`).join();
  const linking = `${declarations.prologue} const [${[...declarations.imports.keys()].join()}] = __holdfast.link([${getters}]);`;
  const opening = `${outer}${mixes ? taking(COMMON_JS, "commonJs") : ""} return ${awaits ? "async " : ""}function* () {`;
  const body = `${opening} "use strict"; ${linking} yield;\n${edits.toString()}\n};`;
  return { body, edits, esModule: { ...declarations, locals, awaits } };
}
