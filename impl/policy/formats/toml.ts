/** Reads TOML into the tree. One table may be spelled by several headers and dotted keys, so each is noted with it. */
import { DEPTH_LIMIT } from "../../durable/json.js";
import type { Json } from "../values.js";
import { layoutOf } from "./brackets.js";
import { asLines, restOfLine, SyntaxProblem } from "./lines.js";
import { readToml } from "./toml-source.js";
import type { TomlKey, TomlPair, TomlProgram, TomlScalar, TomlSection, TomlValue } from "./toml-source.js";
import { writerOf, type Statement, type Table } from "./toml-writer.js";
import {
  allMembers,
  foreign,
  isChanged,
  membersNamed,
  nodeOf,
  noteKey,
  readMember,
  type Document,
  type Member,
  type Node,
  type Span,
} from "./tree.js";

const spanOf = ({ range: [start, end] }: { range: [number, number] }): Span => ({ start, end });
const nameOf = (key: TomlKey): string => (key.type === "TOMLBare" ? key.name : key.value);
const IN_BRACES = "it is spelled with dotted keys inside an inline table";

class Reader {
  readonly tables = new Map<Node, Table>();
  /** Every place where a member's key is written. */
  readonly keys = new Map<Member, Span[]>();
  readonly statements: Statement[] = [];
  readonly #path: string;
  readonly #text: string;

  constructor(path: string, text: string) {
    this.#path = path;
    this.#text = text;
  }

  #table(kind: "object" | "array", form: Table["form"]): Node {
    // A table that only its subtables spell gets a header with its first value, and must lose it with that value.
    const node: Node = {
      kind,
      members: [],
      onlyObjects: kind === "array",
      layout: form === "implied" ? "" : undefined,
    };
    this.tables.set(node, { form, statements: [], pairs: [] });
    return node;
  }

  #about(node: Node): Table {
    return this.tables.get(node) as Table;
  }

  /** The member `key` of `parent`, which `make` gives if this is its first mention. */
  #mention(parent: Node, key: TomlKey, make: () => Node, rest: Partial<Member> = {}): Node {
    let [member] = membersNamed(parent, nameOf(key));
    if (member === undefined) {
      allMembers(parent).push((member = readMember(nameOf(key), make(), { keySpan: spanOf(key), ...rest })));
      noteKey(parent, member);
    }
    if (!this.keys.get(member)?.push(spanOf(key))) this.keys.set(member, [spanOf(key)]);
    return member.value;
  }

  #requireShallow(depth: number, at: number): void {
    if (depth > DEPTH_LIMIT)
      throw new SyntaxProblem(this.#path, this.#text, at, `it is nested more than ${DEPTH_LIMIT} deep`);
  }

  #scalar(node: TomlScalar): Json {
    if (node.kind === "string" || node.kind === "boolean") return node.value as Json;
    const isExact = typeof node.value === "number" && Math.abs(node.value) <= Number.MAX_SAFE_INTEGER;
    return isExact ? (node.value as number) : foreign(this.#text.slice(...node.range));
  }

  #value(node: TomlValue, depth: number): Node {
    const span = spanOf(node);
    this.#requireShallow(depth, span.start);
    if (node.type === "TOMLValue") return { kind: "scalar", scalar: this.#scalar(node), span };
    const layout = layoutOf(this.#text, span);
    if (node.type === "TOMLArray") {
      const members = node.elements.map((one) =>
        readMember(undefined, this.#value(one, depth + 1), { span: spanOf(one) }),
      );
      return { kind: "array", members, span, layout };
    }
    const table: Node = { kind: "object", members: [], span, layout };
    for (const pair of node.body) this.#pair(table, pair, depth + 1);
    return table;
  }

  /** Returns the tables that the dotted key of `pair` passes through. */
  #pair(table: Node, pair: TomlPair, depth: number): Node[] {
    const { keys } = pair.key;
    const rest = table.span ? { obstacle: IN_BRACES } : {};
    const passed: Node[] = [];
    let parent = table;
    for (const key of keys.slice(0, -1)) {
      passed.push((parent = this.#mention(parent, key, () => this.#table("object", "dotted"), rest)));
    }
    const value = this.#value(pair.value, depth + keys.length);
    this.#mention(parent, keys.at(-1) as TomlKey, () => value, { span: spanOf(pair) });
    return passed;
  }

  #line(owners: readonly Node[], pair: TomlPair): void {
    const table = owners.at(-1) as Node;
    const statement = { ...spanOf(pair), header: false, index: this.statements.length };
    this.statements.push(statement);
    const passed = this.#pair(table, pair, owners.length);
    for (const owner of [...owners, ...passed]) this.#about(owner).statements.push(statement);
    for (const owner of [table, ...passed]) this.#about(owner).pairs.push(statement);
  }

  #section(root: Node, section: TomlSection): void {
    const { keys } = section.key;
    const end = this.#text.indexOf("]", section.key.range[1]) + (section.kind === "array" ? 2 : 1);
    const statement = { start: section.range[0], end, header: true, index: this.statements.length };
    this.statements.push(statement);
    this.#requireShallow(keys.length, statement.start);
    const owners = [root];
    for (const key of keys) {
      const isLast = key === keys.at(-1);
      const appends = isLast && section.kind === "array";
      const make = (): Node => this.#table(appends ? "array" : "object", isLast ? "section" : "implied");
      const node = this.#mention(owners.at(-1) as Node, key, make);
      owners.push(node);
      if (appends) allMembers(node).push(readMember(undefined, this.#table("object", "section")));
      if (node.kind === "array") owners.push((allMembers(node).at(-1) as Member).value);
    }
    Object.assign(this.#about(owners.at(-1) as Node), { form: "section", header: statement });
    Object.assign(owners.at(-1) as Node, { layout: undefined });
    for (const owner of owners) this.#about(owner).statements.push(statement);
    for (const pair of section.body) this.#line(owners, pair);
  }

  read(program: TomlProgram): Node {
    const root = this.#table("object", "section");
    for (const part of program.body[0].body) {
      if (part.type === "TOMLTable") this.#section(root, part);
      else this.#line([root], part);
    }
    return root;
  }
}

export function parseToml(path: string, given: string): Document {
  const { body: text, newline, dress } = asLines(given);
  const program = readToml(path, text);
  const reader = new Reader(path, text);
  const root = readMember(undefined, reader.read(program));
  const { tables, keys, statements } = reader;
  const writer = writerOf({ text, newline, tables, keys, statements });
  return {
    root,
    comments: program.comments.map(({ range }) => range[0]),
    cannotHold(value) {
      if (value === null) return "TOML has no null";
      return typeof value === "string" && /\p{Cs}/u.test(value) ? "TOML cannot hold half a character" : undefined;
    },
    spell: writer.spell,
    quote(member) {
      const parts = isChanged(member)
        ? undefined
        : (tables.get(member.value)?.statements ?? (member.span && [member.span]));
      return parts?.map(({ start, end }) => text.slice(start, end) + restOfLine(text, end)).join("\n");
    },
    recall: (spelling) => ({ ...nodeOf((JSON.parse(spelling) as { value: Json }).value), spelling }),
    write: () => dress(writer.write(root.value)),
  };
}
