/** Takes the `import` and `export` declarations out of an ES module, and lists what they said. */
import { tokenizer, type ExportDefaultDeclaration, type Identifier, type Literal, type Program } from "acorn";
import { recursive, type RecursiveVisitors } from "acorn-walk";
import type MagicString from "magic-string";

export interface Imported {
  /** The specifier, as written. */
  readonly from: string;
  /** Null for the whole namespace. */
  readonly name: string | null;
}

export interface Declarations {
  /** Every specifier, in the order in which Node evaluates them. */
  readonly requests: Set<string>;
  /** By local name. */
  readonly imports: Map<string, Imported>;
  /** By exported name: the module's own variable, or what it passes on. */
  readonly exports: Map<string, string | Imported>;
  /** The specifiers of `export *`. */
  readonly stars: string[];
  /** Code that must run before any other module can see this one. */
  prologue: string;
}

const DEFAULT = "__holdfast_default";

const nameOf = (node: Identifier | Literal): string => (node.type === "Identifier" ? node.name : String(node.value));

/** Keeps the line breaks, so that no code moves to another line. */
export function replace(text: MagicString, start: number, end: number, code: string): void {
  text.update(start, end, code + text.original.slice(start, end).replace(/[^\n]/g, ""));
}

/** Where the first token with this label ends. */
function endOfToken(text: MagicString, start: number, end: number, label: string): number {
  for (const token of tokenizer(text.original.slice(start, end), { ecmaVersion: "latest" }))
    if (text.original.slice(start + token.start, start + token.end) === label) return start + token.end;
  return end;
}

function exportDefault(
  { start, end, declaration }: ExportDefaultDeclaration,
  text: MagicString,
  all: Declarations,
): void {
  const opened = endOfToken(text, start, declaration.start, "default");
  const isDeclared = declaration.type === "FunctionDeclaration" || declaration.type === "ClassDeclaration";
  all.exports.set("default", (isDeclared && declaration.id?.name) || DEFAULT);
  if (isDeclared && declaration.id) return replace(text, start, opened, ";");
  if (declaration.type === "FunctionDeclaration") {
    // It stays a declaration, since a cycle may call it before this module has run.
    replace(text, start, opened, ";");
    text.appendLeft(endOfToken(text, declaration.start, declaration.body.start, "(") - 1, ` ${DEFAULT}`);
    all.prologue = `__holdfast.nameDefault(${DEFAULT});`;
    return;
  }
  // As the value of a property, a function or class with no name gets the name "default".
  replace(text, start, opened, `;const ${DEFAULT} = { default:`);
  text.appendLeft(text.original[end - 1] === ";" ? end - 1 : end, "}.default;");
}

export function takeDeclarations({ body }: Program, text: MagicString): Declarations {
  const all: Declarations = { requests: new Set(), imports: new Map(), exports: new Map(), stars: [], prologue: "" };
  const ownNames = {
    VariablePattern: ({ name }: Identifier) => void all.exports.set(name, name),
    Expression: () => undefined,
  } as RecursiveVisitors<null>;
  for (const node of body) {
    const from = "source" in node && node.source ? nameOf(node.source) : undefined;
    if (from !== undefined) all.requests.add(from);
    if (node.type === "ExportDefaultDeclaration") exportDefault(node, text, all);
    else if (node.type === "ExportNamedDeclaration" && node.declaration) {
      const { declaration } = node;
      if (declaration.type === "VariableDeclaration") recursive(declaration, null, ownNames);
      else all.exports.set(declaration.id.name, declaration.id.name);
      replace(text, node.start, declaration.start, ";");
    } else if (/^(Import|Export)/.test(node.type)) replace(text, node.start, node.end, ";");

    if (node.type === "ExportNamedDeclaration") {
      for (const { local, exported } of node.specifiers)
        all.exports.set(nameOf(exported), from === undefined ? nameOf(local) : { from, name: nameOf(local) });
    } else if (node.type === "ExportAllDeclaration" && from !== undefined) {
      if (node.exported) all.exports.set(nameOf(node.exported), { from, name: null });
      else all.stars.push(from);
    } else if (node.type === "ImportDeclaration" && from !== undefined) {
      for (const one of node.specifiers) {
        const whole = one.type === "ImportDefaultSpecifier" ? "default" : null;
        all.imports.set(one.local.name, { from, name: one.type === "ImportSpecifier" ? nameOf(one.imported) : whole });
      }
    }
  }
  for (const [name, local] of all.exports)
    if (typeof local === "string") all.exports.set(name, all.imports.get(local) ?? local);
  return all;
}
