/** Turns changes to the tree of a YAML file into splices. Block style stays block style, and flow stays flow. */
import { BracketWriter } from "./brackets.js";
import { lineEnd, lineStart, newlineOfLine, restOfLine, spliced, type Splice } from "./lines.js";
import { allMembers, commentsIn, isChanged, isEdited, isEmpty, isRenamed, isReplaced, membersOf } from "./tree.js";
import type { Member, Node, Span } from "./tree.js";
import { afterIndicator, blockLines, flowMember, flowText, isSpread, scalarText } from "./yaml-values.js";
import type { BlockStyle, Spelling } from "./yaml-values.js";

export interface YamlSource {
  readonly text: string;
  readonly newline: string;
  readonly comments: readonly number[];
  /** The collections in block style. */
  readonly blocks: ReadonlySet<Node>;
  /** Where each member's colon or dash ends, and where each block scalar does. */
  readonly indicators: ReadonlyMap<Member, number>;
  readonly blockScalars: ReadonlySet<number>;
}

/** How many collections on each side of new text may decide its style. */
const NEIGHBOURS = 50;

export class YamlWriter {
  readonly #source: YamlSource;
  readonly #text: string;
  readonly #root: Member;
  readonly #unended: boolean;
  readonly #style: BlockStyle;
  readonly #brackets: BracketWriter;
  /** The keys whose values are collections, in the order of the text. */
  #models: Member[] | undefined;

  /** `unended`: the file has no final line break, though `source` has. */
  constructor(source: YamlSource, root: Member, unended: boolean) {
    const { text, newline } = source;
    this.#source = source;
    this.#text = text;
    this.#root = root;
    this.#unended = unended;
    const mapIndent = this.#indentOf("object") ?? 2;
    this.#style = { newline, mapIndent, listIndent: this.#indentOf("array") ?? mapIndent, hasFlowLists: false };
    const comment = "#[^\\r\\n]*";
    const print = (node: Node): string => flowText(node);
    const flatten = (node: Node): Member[] => allMembers(node).filter(({ read, span }) => span ?? !read);
    this.#brackets = new BracketWriter({
      text,
      newline,
      comment,
      gap: " ",
      key: scalarText,
      print,
      printMember: flowMember,
      flatten,
    });
  }

  #column({ span }: Member | Node): number {
    const { start } = span as Span;
    return start - lineStart(this.#text, start);
  }

  #indentOf(kind: Node["kind"]): number | undefined {
    const { blocks } = this.#source;
    for (const node of blocks) {
      const model = allMembers(node).find(
        ({ key, span, value }) => key !== undefined && span && value.kind === kind && blocks.has(value),
      );
      const indent = model && this.#column(model.value) - this.#column(model);
      if (indent !== undefined && indent >= (kind === "object" ? 1 : 0)) return indent;
    }
    return undefined;
  }

  /** For new text at `at`. The members that come last before it decide, and then those after it. */
  #styleAt(at: number): BlockStyle {
    const { text, blocks, indicators } = this.#source;
    this.#models ??= [...indicators.keys()]
      .filter(
        ({ key, read }) =>
          key !== undefined && read && read.value.kind !== "scalar" && allMembers(read.value).length > 0,
      )
      .sort((one, other) => (one.span as Span).start - (other.span as Span).start);
    const place = this.#models.findLastIndex(({ span }) => (span as Span).start <= at) + 1;
    const near = [
      ...this.#models.slice(Math.max(place - NEIGHBOURS, 0), place).reverse(),
      ...this.#models.slice(place, place + NEIGHBOURS),
    ];
    const valueOf = ({ read }: Member): Node => read?.value as Node;
    const indentOf = (kind: Node["kind"], least: number): number | undefined =>
      near
        .filter((model) => valueOf(model).kind === kind && blocks.has(valueOf(model)))
        .map((model) => this.#column(valueOf(model)) - this.#column(model))
        .find((indent) => indent >= least);
    const list = near
      .map(valueOf)
      .find((node) => node.kind === "array" && allMembers(node)[0]?.value.kind === "scalar");
    return {
      newline: newlineOfLine(text, at),
      mapIndent: indentOf("object", 1) ?? this.#style.mapIndent,
      listIndent: indentOf("array", 0) ?? this.#style.listIndent,
      hasFlowLists: list !== undefined && !blocks.has(list),
    };
  }

  #splicesFor(member: Member, column: number): Splice[] {
    const { text, blocks, indicators } = this.#source;
    const { value, keySpan, key = "" } = member;
    const span = member.span as Span;
    const newline = newlineOfLine(text, span.end);
    const renaming = keySpan && isRenamed(member) ? [{ ...keySpan, text: scalarText(key) }] : [];
    const after = indicators.get(member) ?? span.end;
    if (isReplaced(member)) {
      const written = afterIndicator(member, column, this.#styleAt(span.end));
      const fills = member.read?.value.vacant && written.startsWith(newline) && isSpread(value);
      // Below a bare key, so that a comment on its line stays there.
      const start = fills ? span.end + restOfLine(text, span.end).length : after;
      return [...renaming, { start, end: fills ? start : span.end, text: written }];
    }
    if (!isEdited(value)) return renaming;
    if (!blocks.has(value))
      return [...renaming, { ...(value.span as Span), text: this.#brackets.edited(value, " ".repeat(column)) }];
    const block = this.#block(value);
    if (!isEmpty(value)) return [...renaming, block];
    const mark = value.formerLayout === undefined ? ` ${flowText({ kind: value.kind })}` : "";
    const isCompact = text.slice(after, block.start).trim() === "" && !text.slice(after, block.start).includes("\n");
    if (isCompact) return [...renaming, { start: after, end: block.end, text: mark + newline + block.text }];
    return [...renaming, { start: after, end: after, text: mark }, block];
  }

  /** The lines of a collection in block style. Its first member may share a line with the dash of its parent. */
  #block(node: Node): Splice {
    const { text, comments, blockScalars } = this.#source;
    const span = node.span as Span;
    const column = this.#column(node);
    const top = lineStart(text, span.start);
    const isCompact = text.slice(top, span.start).trim() !== "";
    const whole = { start: isCompact ? span.start : top, end: lineEnd(text, span.end) };
    const indent = " ".repeat(column);
    const splices: Splice[] = [];
    let [at, previous] = [whole.start, whole.start];
    let style: BlockStyle | undefined;
    let lead = isCompact ? indent : "";
    for (const member of allMembers(node)) {
      if (member.span === undefined) {
        if (member.read || member.removed) continue;
        const lines = blockLines([member], column, (style ??= this.#styleAt(Math.max(at - 1, whole.start))));
        // A line break after a block scalar that ends the file would become part of its value.
        const isBlocked = this.#unended && at === text.length && node.kind === "object" && blockScalars.has(span.end);
        const start = isBlocked ? previous : at;
        splices.push({
          start,
          end: start,
          text: isCompact && start === whole.start ? lines.slice(column) + indent : lines,
        });
        continue;
      }
      previous = Math.max(lineStart(text, member.span.start), whole.start);
      at = lineEnd(text, member.span.end);
      style = undefined;
      if (member.removed) {
        const kept = commentsIn(comments, { start: previous, end: at }).map(
          (one) => indent + text.slice(one, lineEnd(text, one)),
        );
        splices.push({ start: previous, end: at, text: kept.join("") });
        if (previous === whole.start) lead = "";
      } else if (isChanged(member)) for (const splice of this.#splicesFor(member, column)) splices.push(splice);
    }
    const lines =
      lead +
      spliced(
        text,
        splices.sort((one, other) => one.start - other.start || one.end - other.end),
        whole,
      );
    return { ...whole, text: isCompact ? lines.replace(new RegExp(`^ {0,${column}}`), "") : lines };
  }

  write(): string {
    const text = this.#text;
    const { value, read } = this.#root;
    if (read?.value.vacant) {
      // After the marker `...`, the lines would be a second document.
      const end = /^\.\.\.\s/m.exec(text)?.index ?? text.length;
      return text.slice(0, end) + blockLines(membersOf(value), 0, this.#style) + text.slice(end);
    }
    if (!isEdited(value)) return text;
    const isBlock = this.#source.blocks.has(value);
    return spliced(text, [
      isBlock ? this.#block(value) : { ...(value.span as Span), text: this.#brackets.edited(value, "") },
    ]);
  }

  spell(member: Member): Spelling {
    const { span } = member.value;
    if (span === undefined || isChanged(member)) return {};
    const after = this.#source.indicators.get(member);
    const flow = this.#source.blocks.has(member.value) ? {} : { flow: this.#text.slice(span.start, span.end) };
    return after === undefined ? flow : { ...flow, block: this.#text.slice(after, member.span?.end) };
  }
}
