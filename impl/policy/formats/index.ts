/** The formats by name. Each reads a text into the same tree, and splices the tree's changes back into the text. */
import { PARSED_LIMIT_BYTES, SETTINGS_LIMIT_BYTES } from "../../../spec/policy/limits.js";
import { same } from "../values.js";
import { parseJson } from "./json.js";
import { SyntaxProblem } from "./lines.js";
import { parseText, type CommentSyntax } from "./text.js";
import { parseToml } from "./toml.js";
import { allMembers, isEmpty, membersOf, valueOf, type Document, type Node } from "./tree.js";
import { parseYaml } from "./yaml.js";

export type FormatName = "json" | "toml" | "yaml" | "text";

export interface Format {
  readonly format: FormatName;
  /** For text: how the markers of a new block are written. */
  readonly comment?: CommentSyntax | undefined;
}

export const formatOfFile = (path: string): FormatName =>
  /\.toml$/i.test(path) ? "toml" : /\.ya?ml$/i.test(path) ? "yaml" : "json";

/** The TOML and YAML parsers build a tree of the whole file, which takes many times its size. */
export const limitOf = ({ format }: Format): number =>
  format === "toml" || format === "yaml" ? PARSED_LIMIT_BYTES : SETTINGS_LIMIT_BYTES;

/** `path` names the text in errors. */
export function parse({ format, comment }: Format, path: string, text: string): Document {
  if (format === "text") return parseText(path, text, comment);
  const bare = format === "json" ? -1 : text.search(/\r(?!\n)/);
  if (bare !== -1)
    throw new SyntaxProblem(path, text, bare, "a line ends in a carriage return alone: save it with LF or CRLF");
  return { json: parseJson, toml: parseToml, yaml: parseYaml }[format](path, text);
}

/** The changes to a tree could not be written without changing something else. */
export class UnsafeEdit extends Error {}

/** A collection that lost its last member may have no text left to show that it is there. */
const isSpent = (node: Node): boolean =>
  node.kind !== "scalar" && allMembers(node).length > 0 && membersOf(node).every(({ value }) => isSpent(value));

function means(found: Node, wanted: Node): boolean {
  if (found.vacant && wanted.kind !== "scalar") return isEmpty(wanted);
  if (found.kind !== wanted.kind) return false;
  if (found.kind === "scalar") return same(valueOf(found), valueOf(wanted));
  const parts = (node: Node): Map<string | number, Node> =>
    new Map(membersOf(node).map(({ key, value }, index) => [key ?? index, value]));
  const [there, expected] = [parts(found), parts(wanted)];
  if ([...there.keys()].some((key) => !expected.has(key))) return false;
  return [...expected].every(([key, part]) => (there.has(key) ? means(there.get(key) as Node, part) : isSpent(part)));
}

function readsBack(format: Format, text: string, wanted: Node): boolean {
  try {
    return means(parse(format, "", text).root.value, wanted);
  } catch (error) {
    if (error instanceof SyntaxProblem) return false;
    throw error;
  }
}

function forgetSpellings(node: Node): void {
  node.spelling = undefined;
  if (node.obstacle === undefined) for (const { value } of node.members ?? []) forgetSpellings(value);
}

/**
 * The text of `document`, which was read from `before`. In TOML and YAML what a line means depends on the
 * lines around it, so the result is read back, and must hold the planned values and no others.
 */
export function write(format: Format, path: string, before: string, document: Document): string {
  const text = document.write();
  const { value } = document.root;
  // A text over the limit is refused for its size, and reading it back would be the very cost that the limit bars.
  if (format.format === "json" || text === before || Buffer.byteLength(text) > limitOf(format)) return text;
  if (readsBack(format, text, value)) return text;
  // The text of a value that is put back may no longer fit, as when its key was indented since.
  forgetSpellings(value);
  const plain = document.write();
  if (readsBack(format, plain, value)) return plain;
  throw new UnsafeEdit(`${path} is laid out so that the change would alter other values in it: make it by hand`);
}
