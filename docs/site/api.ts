/** What the API pages need beyond the comments in the source. */
import { Comment, CommentTag, Converter, ReflectionKind } from "typedoc";
import type { Application, CommentDisplayPart, Context, DeclarationReflection, Reflection } from "typedoc";
import { blocks, code, table } from "./markdown.js";
import { parseThrows, readMeanings } from "./throws.js";

const SHARED_TAGS: readonly `@${string}`[] = ["@throws", "@example", "@see"];

/** Names each module as it is imported, so that the sidebar tells it from its manual and its specification. */
function nameModules({ project }: Context): void {
  for (const module of project.children ?? []) {
    module.name = `holdfast/${module.name}`;
    (module.comment ??= new Comment()).blockTags.push(new CommentTag("@group", [{ kind: "text", text: "API" }]));
  }
}

const commentOf = (one: Reflection | undefined): Comment | undefined =>
  (one as DeclarationReflection | undefined)?.signatures?.[0]?.comment ?? one?.comment;

/** Stands for a link while its comment is handled as text. */
const LINK = /\uE000(\d+)\uE000/;

/** Turns the list of a `@throws` into a table, in which each code leads to its explanation. */
function tabulate(tag: CommentTag, meanings: ReadonlyMap<string, string>, blocking: boolean): CommentTag {
  const text = tag.content.map((part, at) => (part.kind === "inline-tag" ? `\uE000${at}\uE000` : part.text)).join("");
  const { codes, rest } = parseThrows(text, blocking);
  const link = (name: string): string => `[${code(name)}](../documents/Errors.html#${name.toLowerCase()})`;
  const rows = [...codes].map(([name, when]) => {
    if (!meanings.has(name)) throw new Error(`docs/errors.md does not explain the code ${name}`);
    return [link(name), when.replace(/^./, (letter) => letter.toUpperCase()) || (meanings.get(name) ?? "")];
  });
  const markdown = rows.length > 0 ? blocks(text.split("\n")[0] ?? "", table(["Code", "When"], rows), rest) : text;
  const parts = markdown
    .split(LINK)
    .map((part, index) => (index % 2 ? tag.content[Number(part)] : { kind: "text", text: part }));
  return new CommentTag("@throws", parts as CommentDisplayPart[]);
}

/** A `Sync` form shares the errors, example and links of its asynchronous twin, and a system call those of `sys`. */
function completeFunctions({ project }: Context): void {
  const meanings = readMeanings();
  const functions = project.getReflectionsByKind(ReflectionKind.Function) as DeclarationReflection[];
  const completed = functions.flatMap((one) => {
    const { parent, name, signatures: [signature] = [] } = one;
    if (signature === undefined) return [];
    const source = parent?.kindOf(ReflectionKind.Namespace)
      ? parent
      : parent?.getChildByName(name.replace(/Sync$/, ""));
    const comment = commentOf(one) ?? (signature.comment = new Comment());
    const own = comment.blockTags;
    const lacking = SHARED_TAGS.filter((tag) => !comment.getTag(tag));
    const shared = lacking.flatMap((tag) => commentOf(source)?.getTags(tag) ?? []);
    const tags = [...own, ...shared]
      .map((tag) => (tag.tag === "@throws" ? tabulate(tag, meanings, shared.includes(tag)) : tag.clone()))
      .sort((first, second) => SHARED_TAGS.indexOf(first.tag) - SHARED_TAGS.indexOf(second.tag));
    return [{ comment, tags }];
  });
  // Only now, so that no twin is given a table for a list.
  for (const { comment, tags } of completed) comment.blockTags = tags;
}

export function completeApi(typedoc: Application): void {
  typedoc.converter.on(Converter.EVENT_RESOLVE_BEGIN, nameModules);
  typedoc.converter.on(Converter.EVENT_RESOLVE_END, completeFunctions);
}
