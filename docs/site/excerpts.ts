/** Stretches of the project's own source, as the pages show and link them. */
import { readdirSync } from "node:fs";
import { join, relative, sep } from "node:path";
import ts from "typescript";
import { readSource } from "../../impl/vendor/text.js";
import { blocks, code, listing } from "./markdown.js";

/** The name of an invariant, or of a rule of the disk model. The names of standards look the same. */
export const ID = /\b(?!(?:SHA|UTF|ISO|RFC)-)[A-Z]{3,}-\d+\b/g;

/** The link has the rest of a longer one. */
const SHOWN_LINE_LIMIT = 26;

export interface Excerpt {
  /** From the package's root. */
  readonly path: string;
  /** Counted from 1. */
  readonly first: number;
  readonly last: number;
  readonly lines: readonly string[];
  /** The declaration that it lies in, if any. */
  readonly name: string | undefined;
}

/** The sources below `folder` that name an invariant. Each one's `fileName` is its path from `root`. */
export function sourcesWithIds(root: string, folder: string): ts.SourceFile[] {
  const paths = readdirSync(join(root, folder), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && /\.[cm]?ts$/.test(entry.name))
    .map((entry) => relative(root, join(entry.parentPath, entry.name)).replaceAll(sep, "/"));
  return paths.sort().flatMap((path) => {
    const text = readSource(join(root, path))?.text ?? "";
    return text.match(ID) ? ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true) : [];
  });
}

export const lineAt = (source: ts.SourceFile, position: number): number =>
  source.getLineAndCharacterOfPosition(position).line + 1;

/** The name of the outermost declaration around `node`, and of the member if that is a class. */
export function nameAround(node: ts.Node): string | undefined {
  const top = ts.findAncestor(node, ({ parent }) => parent !== undefined && ts.isSourceFile(parent));
  const member = ts.findAncestor(node, ({ parent }) => parent === top && ts.isClassDeclaration(parent));
  const declared = top && ts.isVariableStatement(top) ? top.declarationList.declarations[0] : top;
  const names = [declared, member].flatMap((one) => (one as ts.NamedDeclaration | undefined)?.name?.getText() ?? []);
  return names.join(".") || undefined;
}

/** The whole lines between two positions of `source`. */
export function excerptOf(source: ts.SourceFile, from: number, to: number, name?: string): Excerpt {
  const [first, last] = [lineAt(source, from), lineAt(source, to)];
  return { path: source.fileName, first, last, lines: source.text.split("\n").slice(first - 1, last), name };
}

/** A link to the lines, in the form that git hosts know. `root` leads from the page to the package's root. */
export function linkTo({ path, first, last }: Excerpt, root: string, words: string): string {
  return `[${words}](${root}${path}#L${first}${last > first ? `-L${last}` : ""})`;
}

/** The lines, under a caption that links to them. */
export function shown(excerpt: Excerpt, root: string, caption: string): string {
  const { path, first, last, lines } = excerpt;
  const indent = Math.min(...lines.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  const kept = lines.length > SHOWN_LINE_LIMIT ? lines.slice(0, SHOWN_LINE_LIMIT - 4) : lines;
  const rest = kept === lines ? [] : [`// … and ${lines.length - kept.length} more lines`];
  const place = code(`${path}:${first}${last > first ? `-${last}` : ""}`);
  return blocks(
    `${caption} ${linkTo(excerpt, root, place)}:`,
    listing([...kept.map((line) => line.slice(indent)), ...rest], "ts"),
  );
}
