/** Turns changes to the tree of a TOML file into splices of whole lines. */
import { BracketWriter } from "./brackets.js";
import { lineEnd, lineStart, newlineOfLine, restOfLine, spliced, type Splice } from "./lines.js";
import { dotted, isTable, keyText, spellingOf, suitsSections, TomlPrinter, type Spelling } from "./toml-values.js";
import { allMembers, isChanged, isEdited, isRenamed, isReplaced, Refusal, valueOf } from "./tree.js";
import type { Member, Node, Span } from "./tree.js";

/** A header, or a key with its value. */
export interface Statement extends Span {
  readonly header: boolean;
  readonly index: number;
}

/** A table, or an array of tables, that is not between brackets. An `implied` one is named only in others' headers. */
export interface Table {
  readonly form: "section" | "implied" | "dotted";
  readonly header?: Statement;
  /** All that belongs to it, at any depth, and of those the keys that stand under its own header. */
  readonly statements: Statement[];
  readonly pairs: Statement[];
}

export interface TomlSource {
  readonly text: string;
  readonly newline: string;
  readonly tables: ReadonlyMap<Node, Table>;
  readonly keys: ReadonlyMap<Member, readonly Span[]>;
  readonly statements: readonly Statement[];
}

/** A table's keys from the root, and the last of those which its lines must repeat because no header does. */
interface Place {
  readonly path: readonly string[];
  readonly prefix: readonly string[];
}

/** How many statements before new text decide its style. */
const NEIGHBOURS = 50;

/** For new text after the statement `last`. The keys under the same header decide, if they show anything. */
function printerFor({ text, newline, statements }: TomlSource, last = statements.at(-1)): TomlPrinter {
  const near = statements.slice(Math.max((last?.index ?? 0) - NEIGHBOURS, 0), (last?.index ?? 0) + 1).reverse();
  const pairs = near.filter(({ header }) => !header);
  const shown = (pattern: RegExp): string | undefined =>
    pairs
      .map(({ start, end }) => pattern.exec(text.slice(start, Math.min(end, start + 256)))?.[1])
      .find((one) => one !== undefined);
  const indentOf = (statement: Statement | undefined): string =>
    statement ? text.slice(lineStart(text, statement.start), statement.start) : "";
  const element = shown(/^[\w.-]+ *= *\[(\s*)[^\s\]]/);
  return new TomlPrinter({
    newline: last ? newlineOfLine(text, last.end) : newline,
    equals: shown(/^[\w.-]+(=| = )\S/) ?? " = ",
    literal: shown(/^[\w.-]+ *= *\[?\s*("|'(?![^']*["\\]))/) === "'",
    headerIndent: indentOf(near.find(({ header }) => header)),
    keyIndent: indentOf(pairs[0]),
    elementIndent: element?.includes("\n") ? element.replace(/^[^]*\n/, "") : undefined,
  });
}

/** The tables whose text a ledger has recorded. */
const spelled = new WeakSet<Node>();

class Writer {
  readonly #source: TomlSource;
  readonly #text: string;
  /** For the table that is being changed. */
  #printer: TomlPrinter;
  readonly #brackets: BracketWriter;
  readonly #prefixes = new Map<Member, readonly string[]>();
  /** Where both start at one place, a new key must come before a new header, or it would belong to that header. */
  readonly #pairs: Splice[] = [];
  readonly #sections: Splice[] = [];
  readonly #edits: Splice[] = [];
  /** The first section of the file is deleted, so the next must not begin with a blank line. */
  #opensFile = false;

  constructor(source: TomlSource) {
    const { text, newline } = source;
    this.#source = source;
    this.#text = text;
    this.#printer = printerFor(source);
    this.#brackets = new BracketWriter({
      ...{ text, newline, comment: "#[^\\r\\n]*", gap: " ", key: keyText },
      print: (node) => this.#printer.inline(node),
      printMember: (member) => this.#printer.member(member, this.#prefixes.get(member)),
      flatten: (node) => (node.kind === "array" ? allMembers(node) : this.#leaves(node, []).sort(inTextOrder)),
    });
  }

  /** The members of an inline table, where dotted keys spell the inner ones beside the outer. */
  #leaves(node: Node, prefix: readonly string[]): Member[] {
    return allMembers(node).flatMap((member) => {
      this.#prefixes.set(member, prefix);
      return member.read && !member.span ? this.#leaves(member.value, [...prefix, member.key ?? ""]) : [member];
    });
  }

  #lines(first: Span, last: Span = first): Span {
    return { start: lineStart(this.#text, first.start), end: lineEnd(this.#text, last.end) };
  }

  /** Deletes a line. Its comment stays, and a header takes along the blank line that set it off. */
  #delete(statement: Span & { header?: boolean }): void {
    const text = this.#text;
    let { start, end } = this.#lines(statement);
    const comment = restOfLine(text, statement.end).trim();
    if (statement.header && !comment && start > 0 && restOfLine(text, lineStart(text, start - 1)) === "") {
      start = lineStart(text, start - 1);
    }
    if (statement.header && !comment && start === 0) this.#opensFile = true;
    if (comment) end = statement.end + restOfLine(text, statement.end).length;
    this.#edits.push({ start, end, text: comment });
  }

  #remove(member: Member): void {
    const table = member.read && this.#source.tables.get(member.read.value);
    for (const statement of table?.statements ?? [member.span as Span]) this.#delete(statement);
  }

  /** After the last line of `table`, and after the comments that hang on it. */
  #after(table: Table): number {
    const text = this.#text;
    const last = table.statements.at(-1) as Statement;
    const next = this.#source.statements[last.index + 1];
    const end = lineEnd(text, last.end);
    let at = end;
    while (restOfLine(text, at).trimStart().startsWith("#")) at = lineEnd(text, at);
    return next && at === lineStart(text, next.start) ? end : at;
  }

  /** Before the first header, and before the comments that introduce it unless they open the file. */
  #top(): number {
    const text = this.#text;
    const [first] = this.#source.statements;
    if (first === undefined) return text.length;
    let at = lineStart(text, first.start);
    while (at > 0 && restOfLine(text, lineStart(text, at - 1)).startsWith("#")) at = lineStart(text, at - 1);
    return at === 0 ? lineStart(text, first.start) : at;
  }

  #addPairs(table: Table, place: Place, pairs: readonly [Member, readonly string[]][]): void {
    const last = table.pairs.at(-1) ?? table.header;
    const printer = printerFor(this.#source, last ?? table.statements.at(-1));
    const { newline } = printer.style;
    const indent = last ? this.#text.slice(lineStart(this.#text, last.start), last.start) : "";
    const text = pairs.map(([member, prefix]) => printer.line(member, indent, prefix)).join("");
    if (last || place.path.length === 0) {
      const start = last ? lineEnd(this.#text, last.end) : this.#top();
      this.#pairs.push({ start, end: start, text });
    } else this.#addSections(this.#after(table), `${newline}[${dotted(place.path)}]${newline}${text}`);
  }

  #addSections(start: number, text: string): void {
    this.#sections.push({ start, end: start, text });
  }

  /** Where the sections that `spelling` records used to start, if the text there still allows it. */
  #formerPlace({ next }: Spelling): number {
    const text = this.#text;
    const { statements } = this.#source;
    const header = statements.filter((one) => one.header && text.slice(one.start, one.end) === next?.header)[
      next?.nth ?? 0
    ];
    const end = header ? lineStart(text, header.start) : text.length;
    const start = end - (next?.gap ?? 0);
    const isFree = start >= 0 && lineStart(text, start) === start && !/^[ \t]*[^\s#]/m.test(text.slice(start, end));
    return isFree ? start : end;
  }

  /** Returns false if the new value cannot stand where the old one does, and has to be added like a new member. */
  #replace(member: Member, place: Place): boolean {
    const { value, key = "" } = member;
    const old = member.read?.value as Node;
    const table = this.#source.tables.get(old);
    const spelling = spellingOf(value);
    const statements = table?.statements ?? [];
    const [first = member.span as Span, last = first] = [statements[0], statements.at(-1)];
    const lines = this.#lines(first, last);
    const put = (span: Span, text: string): true => (this.#edits.push({ ...span, text }) > 0) as true;
    if (table === undefined) {
      if (spelling?.form === "dotted") return put(lines, spelling.text);
      if (spelling?.form !== "sections") return put(old.span as Span, this.#printer.inline(value));
    } else if (isScattered(table)) {
      this.#remove(member);
      return false;
    } else if (table.form === "dotted") {
      return put(
        lines,
        spelling?.form === "dotted"
          ? spelling.text
          : this.#printer.member(member, place.prefix) + this.#printer.style.newline,
      );
    } else if (spelling?.form === "sections") return put(lines, spelling.text);
    else if (member.key === undefined || (spelling === undefined && suitsSections(value))) {
      const text = this.#printer.sections(
        value,
        member.key === undefined ? place.path : [...place.path, key],
        member.key === undefined,
      );
      return put(lines, text.slice(this.#printer.style.newline.length));
    }
    // A table that is to be put back leaves its blank line, and the comments in it go with it.
    if (table && !spelled.has(old)) this.#remove(member);
    else put(lines, "");
    return false;
  }

  /** A new table follows the last one beside it: under a header, between braces or as dotted keys. */
  #formFor(node: Node, table: Table, value: Node): "sections" | "inline" | "dotted" {
    if (table.form === "dotted" || !suitsSections(value)) return "inline";
    const sibling = allMembers(node).findLast(({ read }) => read?.value.kind === "object")?.read?.value;
    if (sibling === undefined || !isTable(value) || table.header === undefined) return "sections";
    const form = this.#source.tables.get(sibling)?.form;
    return form === undefined ? "inline" : form === "dotted" ? "dotted" : "sections";
  }

  #add(node: Node, table: Table, place: Place, members: readonly Member[]): void {
    const lines: [Member, readonly string[]][] = [];
    const printer = printerFor(this.#source, table.statements.at(-1));
    const end = (): number => (place.path.length === 0 ? this.#text.length : this.#after(table));
    for (const member of members) {
      const { value, key = "" } = member;
      const spelling = spellingOf(value);
      const form = spelling ? "inline" : this.#formFor(node, table, value);
      if (spelling?.form === "sections") this.#addSections(this.#formerPlace(spelling), spelling.text);
      else if (form === "sections") this.#addSections(end(), printer.sections(value, [...place.path, key]));
      else if (form === "inline") lines.push([member, place.prefix]);
      else for (const one of allMembers(value)) if (!one.removed) lines.push([one, [key]]);
    }
    if (lines.length > 0) this.#addPairs(table, place, lines);
  }

  #elements(node: Node, table: Table, place: Place): void {
    let at = lineStart(this.#text, (table.statements[0] as Statement).start);
    for (const member of allMembers(node)) {
      const inner = member.read && this.#source.tables.get(member.read.value);
      if (isChanged(member)) this.#printer = printerFor(this.#source, (inner ?? table).statements.at(-1));
      if (inner && isChanged(member)) {
        if (member.removed) this.#remove(member);
        else if (!isReplaced(member)) this.#table(member.value, place);
        else if (!this.#replace(member, place))
          this.#addSections(this.#after(inner), this.#printer.sections(member.value, place.path, true));
      }
      if (inner) at = this.#after(inner);
      else if (!member.removed) this.#addSections(at, this.#printer.sections(member.value, place.path, true));
    }
  }

  #table(node: Node, place: Place): void {
    const table = this.#source.tables.get(node) as Table;
    if (node.kind === "array") return this.#elements(node, table, place);
    const added: Member[] = [];
    for (const member of allMembers(node).filter(isChanged)) {
      const { value, key = "" } = member;
      const inner = this.#source.tables.get(value);
      if (member.read) this.#printer = printerFor(this.#source, table.pairs.at(-1) ?? table.statements.at(-1));
      if (member.removed) this.#remove(member);
      else if (!member.read || (isReplaced(member) && !this.#replace(member, place))) added.push(member);
      else if (inner) {
        this.#table(value, {
          path: [...place.path, key],
          prefix: inner.form === "dotted" ? [...place.prefix, key] : [],
        });
      } else if (value.span && isEdited(value))
        this.#edits.push({ ...value.span, text: this.#brackets.edited(value, "") });
      if (isRenamed(member) && !member.removed) this.#rename(member);
    }
    this.#add(node, table, place, added);
    const hasPairs = allMembers(node).some(
      ({ removed, value }) =>
        !removed &&
        (this.#source.tables.get(value)?.form ?? "dotted") === "dotted" &&
        spellingOf(value)?.form !== "sections",
    );
    const hasOthers = allMembers(node).some(({ removed }) => !removed);
    if (table.header && node.formerLayout !== undefined && !hasPairs && hasOthers) this.#delete(table.header);
  }

  #rename(member: Member): void {
    // A key in a line that goes, or that is written anew, is not there to be renamed.
    const isGone = ({ start }: Span): boolean => this.#edits.some((edit) => edit.start <= start && start < edit.end);
    const spans = this.#source.keys.get(member)?.filter((span) => !isGone(span)) ?? [];
    for (const span of spans) this.#edits.push({ ...span, text: keyText(member.key ?? "") });
  }

  write(root: Node): string {
    this.#table(root, { path: [], prefix: [] });
    const text = spliced(this.#text, [...this.#pairs, ...this.#sections, ...this.#edits]);
    const isBlankOurs =
      this.#opensFile || (!/^\r?\n/.test(this.#text) && this.#sections.some((one) => text.startsWith(one.text)));
    return isBlankOurs ? text.replace(/^\r?\n/, "") : text;
  }

  spell({ value: node }: Member): string {
    const text = this.#text;
    const value = valueOf(node);
    const table = this.#source.tables.get(node);
    if (table === undefined) {
      return JSON.stringify({
        value,
        form: "inline",
        text: node.span ? this.#brackets.edited(node, "") : this.#printer.inline(node),
      });
    }
    if (isScattered(table))
      throw new Refusal("its table is spread over the file, and could not be put back: move its parts together");
    spelled.add(node);
    const last = table.statements.at(-1) as Statement;
    const { start, end } = this.#lines(table.statements[0] as Statement, last);
    const { statements } = this.#source;
    const following = statements[last.index + 1];
    const header = following ? text.slice(following.start, following.end) : "";
    const nth = statements
      .slice(0, last.index)
      .filter((one) => one.start < start && text.slice(one.start, one.end) === header).length;
    const next = { header, nth, gap: (following ? lineStart(text, following.start) : text.length) - end };
    return JSON.stringify({
      value,
      form: table.form === "dotted" ? "dotted" : "sections",
      text: text.slice(start, end),
      next,
    });
  }
}

const inTextOrder = (one: Member, other: Member): number =>
  (one.span?.start ?? Number.MAX_SAFE_INTEGER) - (other.span?.start ?? Number.MAX_SAFE_INTEGER);

/** Whether others' lines stand among the table's, or it mixes dotted keys with headers. */
function isScattered({ form, statements }: Table): boolean {
  const [first, last] = [statements[0], statements.at(-1)];
  if (!first || !last) return true;
  return (
    last.index - first.index >= statements.length || (form === "dotted" && statements.some(({ header }) => header))
  );
}

export function writerOf(source: TomlSource): { spell(member: Member): string; write(root: Node): string } {
  return { spell: (member) => new Writer(source).spell(member), write: (root) => new Writer(source).write(root) };
}
