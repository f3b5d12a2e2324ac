/**
 * Writes a collection between brackets, with commas: all of JSON, TOML's arrays and inline tables, and YAML's flow
 * style. Taking out a member that was added gives back the text as it was, and comments beside a member stay.
 */
import { newlineOfLine } from "./lines.js";
import { allMembers, isChanged, isEdited, isRenamed, isReplaced, type Member, type Node, type Span } from "./tree.js";

export interface Brackets {
  readonly text: string;
  readonly newline: string;
  /** The source of a pattern for one comment. */
  readonly comment: string;
  /** What follows a comma where the collection does not show it. */
  readonly gap: string;
  /** One level of indentation, if an empty collection opens onto lines of its own when it gets a member. */
  readonly unit?: string;
  key(key: string): string;
  /** A new value. `indent` is that of its first line, or null if it must stay on one line. */
  print(node: Node, indent: string | null): string;
  printMember(member: Member, indent: string | null): string;
  /** The syntax for new text beside the first of `models`. The others hold that one, innermost first. */
  near?(models: readonly Written[]): Brackets;
  /** The members in the order of the text, where that is not the order of the tree. */
  flatten?(node: Node): Member[];
}

export type Written = Member & { readonly span: Span };

function indentAfter(before: string): string | null {
  const start = Math.max(before.lastIndexOf("\n"), before.lastIndexOf("\r")) + 1;
  return start === 0 ? null : (/^[ \t]*/.exec(before.slice(start))?.[0] ?? "");
}

/** What an empty collection has between its brackets, if adding a member would change that. */
export const layoutOf = (text: string, { start, end }: Span): string | undefined =>
  end - start < 4096
    ? /^[[{](?:[ \t]*\/\*(?:[^*]|\*(?!\/))*\*\/)*([ \t]*)[\]}]$/.exec(text.slice(start, end))?.[1]
    : undefined;

export class BracketWriter {
  readonly #syntax: Brackets;
  readonly #trivia: RegExp;
  readonly #sameLine: RegExp;
  readonly #comments: RegExp;
  /** The members that are being written, innermost first. */
  readonly #holders: Written[] = [];

  constructor(syntax: Brackets) {
    this.#syntax = syntax;
    this.#trivia = new RegExp(`[ \\t\\r\\n]+|${syntax.comment}`, "y");
    this.#sameLine = new RegExp(`[ \\t]*(?:${syntax.comment})`, "y");
    this.#comments = new RegExp(syntax.comment, "g");
  }

  /** The text of a node that was read, with its changes. `indent` is null unless its member begins a line. */
  edited(node: Node, indent: string | null): string {
    const span = node.span as Span;
    return isEdited(node) ? this.#collection(node, span, indent) : this.#syntax.text.slice(span.start, span.end);
  }

  #skip(pattern: RegExp, from: number): number {
    let at = (pattern.lastIndex = from);
    while (pattern.test(this.#syntax.text)) at = pattern.lastIndex;
    return at;
  }

  /** Whether text that follows `trivia` on its line would become part of a comment. */
  #endsInComment(trivia: string): boolean {
    const last = trivia.match(this.#comments)?.at(-1);
    return last !== undefined && !last.startsWith("/*") && trivia.endsWith(last);
  }

  /** What follows a member: `after` up to its comma, if it has one, and then the comments on that line. */
  #tail({ span }: Written): { after: string; comma: boolean; trail: string; end: number } {
    const { text } = this.#syntax;
    const next = this.#skip(this.#trivia, span.end);
    const comma = text[next] === ",";
    const from = comma ? next + 1 : span.end;
    const end = this.#skip(this.#sameLine, from);
    return { after: comma ? text.slice(span.end, next) : "", comma, trail: text.slice(from, end), end };
  }

  #member(member: Written, indent: string | null): string {
    const { text } = this.#syntax;
    const { span, keySpan, key = "", value } = member;
    if (!isChanged(member)) return text.slice(span.start, span.end);
    const { start } = member.read?.value.span ?? { start: span.end };
    const head =
      keySpan && isRenamed(member)
        ? text.slice(span.start, keySpan.start) + this.#syntax.key(key) + text.slice(keySpan.end, start)
        : text.slice(span.start, start);
    if (isReplaced(member)) return head + this.#near(member).print(value, indent);
    this.#holders.unshift(member);
    const edited = this.edited(value, indent);
    this.#holders.shift();
    return head + edited;
  }

  #near(model: Written | undefined): Brackets {
    const models = [...(model ? [model] : []), ...this.#holders];
    const { text, near } = this.#syntax;
    if (models[0] === undefined) return this.#syntax;
    return near?.(models) ?? { ...this.#syntax, newline: newlineOfLine(text, models[0].span.end) };
  }

  /** What goes before a new member, and the indentation of its lines: both follow the member `like`. */
  #placing(
    syntax: Brackets,
    written: Written[],
    like: number,
    open: number,
    outer: string | null,
  ): [string, string | null] {
    const { text, newline, unit, gap } = syntax;
    const [previous, model] = [written[like - 1], written[like]];
    if (!model) return outer === null || unit === undefined ? [gap, null] : [newline + outer + unit, outer + unit];
    const before = text.slice(previous ? this.#tail(previous).end : open, model.span.start);
    const indent = indentAfter(before);
    if (indent !== null) return [newline + indent, indent];
    // In `[{ … }]` over several lines, the next element opens beside the closing brace and spreads as well.
    const spreads = model.key === undefined && /^[[{][ \t]*[\r\n]/.test(text.slice(model.span.start, model.span.end));
    return [previous && /^[ \t]*$/.test(before) ? before : gap, spreads ? outer : null];
  }

  #collection(node: Node, span: Span, outer: string | null): string {
    const { text, newline, unit } = this.#syntax;
    const members = (this.#syntax.flatten?.(node) ?? allMembers(node)).filter((one) => one.span || !one.removed);
    const written = members.filter((member): member is Written => member.span !== undefined);
    const [first, last] = [members.findIndex((one) => !one.removed), members.findLastIndex((one) => !one.removed)];
    const trailingComma = written.length > 0 && this.#tail(written.at(-1) as Written).comma;
    const open = this.#skip(this.#sameLine, span.start + 1);
    let [result, inComment] = [text.charAt(span.start), false];
    const add = (piece: string, isTrivia: boolean): void => {
      if (piece === "") return;
      // The line break that ended a comment may have gone with a removed member.
      result +=
        inComment && !/^[\r\n]/.test(piece)
          ? `${newline}${outer ?? ""}${unit === undefined ? " " : ""}${piece}`
          : piece;
      inComment = isTrivia && this.#endsInComment(piece);
    };
    add(text.slice(span.start + 1, open), true);

    let [at, passed] = [open, 0];
    let local: Brackets | undefined;
    for (const [index, member] of members.entries()) {
      const comma = index < last || trailingComma ? "," : "";
      if (member.span === undefined) {
        local ??= this.#near(written[Math.max(passed - 1, 0)]);
        const [before, indent] = this.#placing(local, written, Math.max(passed - 1, 0), open, outer);
        const lead = index === first && !/[\r\n]/.test(before) ? "" : before;
        add(lead + local.printMember(member, indent) + comma, false);
        continue;
      }
      passed++;
      local = undefined;
      const { after, trail, end } = this.#tail(member as Written);
      const before = text.slice(at, member.span.start);
      if (member.removed) for (const comments of [before.trimEnd(), after.trimEnd(), trail]) add(comments, true);
      else {
        add(before, false);
        add(this.#member(member as Written, indentAfter(before) ?? this.#cuddled(member as Written, outer)), false);
        add(after + comma, false);
        add(trail, true);
      }
      at = end;
    }
    let closing = text.slice(at, span.end - 1);
    if (last === -1 && closing.trim() === "") closing = node.formerLayout ?? closing;
    const opened = written.length === 0 && last !== -1 && outer !== null && unit !== undefined;
    if (opened && !/[\r\n]/.test(closing)) closing += (local?.newline ?? newline) + outer;
    add(closing + text.charAt(span.end - 1), false);
    return result;
  }

  /** A member that does not begin a line, but runs over several, is indented like its collection. */
  #cuddled(member: Written, outer: string | null): string | null {
    const { start, end } = member.span;
    return isChanged(member) && this.#syntax.text.slice(start, end).includes("\n") ? outer : null;
  }
}
