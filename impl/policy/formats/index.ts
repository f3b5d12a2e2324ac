/** The formats by name. Each reads a text into the same tree, and splices the tree's changes back into the text. */
import { PARSED_LIMIT_BYTES, SETTINGS_LIMIT_BYTES } from "../../../spec/policy/limits.js";
import { dialectOf, type Declared, type Dialect } from "../blocks/languages.js";
import type { Place } from "../schema.js";
import { covers, same } from "../values.js";
import { parseJson } from "./json.js";
import { SyntaxProblem, UnsafeEdit } from "./lines.js";
import { parseText } from "./text.js";
import { parseToml } from "./toml.js";
import { allMembers, isChanged, isEmpty, membersOf, valueOf, type Document, type Node } from "./tree.js";
import { parseYaml } from "./yaml.js";

export type FormatName = "json" | "toml" | "yaml" | "text";

export interface Format extends Declared {
  readonly format: FormatName;
  /** For text: the name that shows its language, and where new blocks go, by their names. */
  readonly target?: string | undefined;
  readonly places?: Readonly<Record<string, Place>> | undefined;
}

export const formatOfFile = (path: string): FormatName =>
  /\.toml$/i.test(path) ? "toml" : /\.ya?ml$/i.test(path) ? "yaml" : "json";

/** The TOML and YAML parsers build a tree of the whole file, which takes many times its size. */
export const limitOf = ({ format }: Format): number =>
  format === "toml" || format === "yaml" ? PARSED_LIMIT_BYTES : SETTINGS_LIMIT_BYTES;

export const dialectFor = (format: Format, text: string): Dialect => dialectOf(format.target ?? "", text, format);

/** `path` names the text in errors. */
export function parse(how: Format, path: string, text: string): Document {
  const { format } = how;
  if (format === "text") return parseText(path, text, dialectFor(how, text), how.places);
  const bare = format === "json" ? -1 : text.search(/\r(?!\n)/);
  if (bare !== -1)
    throw new SyntaxProblem(path, text, bare, "a line ends in a carriage return alone: save it with LF or CRLF");
  return { json: parseJson, toml: parseToml, yaml: parseYaml }[format](path, text);
}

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

function readsBack(format: Format, path: string, text: string, wanted: Node): boolean {
  try {
    return means(parse(format, path, text).root.value, wanted);
  } catch (error) {
    if (error instanceof SyntaxProblem) return false;
    throw error;
  }
}

/** The value of a text in a format, or what is wrong with its syntax. */
function meaningOf(format: FormatName, path: string, text: string): Node | SyntaxProblem {
  try {
    return parse({ format }, path, text).root.value;
  } catch (error) {
    if (error instanceof SyntaxProblem) return error;
    throw error;
  }
}

/** Blocks in a file that has a parser here must leave it readable, and new ones must leave its values as they are. */
function requireSameMeaning(how: Format, path: string, before: string, text: string, blocks: Node): void {
  const { language, isHook } = dialectFor(how, before);
  const added = allMembers(blocks).filter(({ read, removed }) => !read && !removed);
  if (isHook && language !== "sh" && how.language === undefined && added.length > 0)
    throw new UnsafeEdit(
      `${path} is a hook that no POSIX shell runs: if the block is in its language, give the target that "language"`,
    );
  if (language !== "toml" && language !== "yaml" && language !== "json") return;
  if (Math.max(before.length, text.length) > limitOf({ format: language }))
    throw new UnsafeEdit(`${path} is too large to check that a block leaves it valid ${language}`);
  const old = meaningOf(language, path, before);
  if (old instanceof SyntaxProblem) return;
  const next = meaningOf(language, path, text);
  if (next instanceof SyntaxProblem)
    throw new UnsafeEdit(
      `${path} would no longer be readable with the block, which would give ${next.message.slice(path.length + 2)}`,
    );
  const onlyAdds = allMembers(blocks).every((one) => (one.read ? !isChanged(one) : !how.places?.[one.key ?? ""]));
  if (onlyAdds && !old.vacant && !covers(valueOf(next), valueOf(old)))
    throw new UnsafeEdit(
      `${path} has values that the block would change: use a surface with a path, or give the block a "place"`,
    );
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
  if (format.format === "text") requireSameMeaning(format, path, before, text, value);
  if (readsBack(format, path, text, value)) return text;
  // The text of a value that is put back may no longer fit, as when its key was indented since.
  forgetSpellings(value);
  const plain = document.write();
  if (readsBack(format, path, plain, value)) return plain;
  throw new UnsafeEdit(`${path} is laid out so that the change would alter other values in it: make it by hand`);
}
