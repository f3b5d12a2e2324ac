/** Reads YAML into the tree, and marks what an edit could not change without changing something else. */
import type * as Yaml from "yaml";
import { PARSED_LIMIT_MARKS } from "../../../spec/policy/limits.js";
import { DEPTH_LIMIT } from "../../durable/json.js";
import type { Json } from "../values.js";
import { layoutOf } from "./brackets.js";
import { yamlLibrary } from "./libraries.js";
import { asLines, lineNumber, lineStart, restOfLine, SyntaxProblem, tooDense } from "./lines.js";
import {
  allMembers,
  foreign,
  isChanged,
  nodeOf,
  readMember,
  valueOf,
  type Document,
  type Member,
  type Node,
  type Span,
} from "./tree.js";
import { YamlWriter, type YamlSource } from "./yaml-writer.js";

type Parsed = Yaml.ParsedNode;
type Item = Yaml.CST.CollectionItem;
type Token = Yaml.CST.SourceToken;

/** A few aliases of aliases can stand for more values than memory holds. */
const EXPANSION_LIMIT = 5_000_000;
const TRIVIA = ["space", "newline", "comment", "comma"];
const isPlainTag = (tag: string | undefined): boolean =>
  tag === undefined || /^tag:yaml\.org,2002:(?:map|seq|str|int|float|bool|null)$/.test(tag);

const marksIn = (tokens: readonly Token[] = []): Token[] => tokens.filter(({ type }) => !TRIVIA.includes(type));
const endOf = ({ offset, source }: Token): number => offset + source.length;

/** The composer would make an `Error` for each slip and warning, and a file may have a million. */
function keepFirstError(composer: Yaml.Composer): void {
  const inner = composer as unknown as {
    onError(at: unknown, code: string, message: string, isWarning?: boolean): void;
  };
  const { onError } = inner;
  let isFirst = true;
  inner.onError = (at, code, message, isWarning) => {
    if (isWarning || !isFirst) return;
    isFirst = false;
    onError(at, code, message);
  };
}

class Reader implements YamlSource {
  readonly blocks = new Set<Node>();
  readonly indicators = new Map<Member, number>();
  readonly blockScalars = new Set<number>();
  readonly text: string;
  readonly newline: string;
  readonly comments: number[] = [];
  readonly #path: string;
  readonly #yaml = yamlLibrary();
  /** What each alias stands for, and where the anchors that are in use stand, in order. */
  readonly #targets = new Map<Yaml.Alias, Parsed>();
  readonly #shared = new Set<Parsed>();
  readonly #nodes = new Map<Parsed, { node: Node; size: number }>();
  #size = 0;
  /** The anchor in use that was read last. */
  #lastShared: Parsed | undefined;

  constructor(path: string, text: string, newline: string) {
    this.#path = path;
    this.text = text;
    this.newline = newline;
  }

  #fail(at: number, problem: string): never {
    throw new SyntaxProblem(this.#path, this.text, at, problem);
  }

  /** The lexer alone keeps nothing, so a text that is over the limit costs little. */
  #requireSparse(): void {
    const { Lexer, CST } = this.#yaml;
    let [marks, blanks, isScalar] = [0, 0, false];
    for (const lexeme of new Lexer().lex(this.text)) {
      if (!isScalar && /^(?:[-?:,[{]$|[#&!%]|---|\.\.\.)/.test(lexeme)) marks++;
      else blanks++;
      // Each mark brings a few other lexemes, and blank lines bring nothing else.
      if (marks > PARSED_LIMIT_MARKS || blanks > 10 * PARSED_LIMIT_MARKS) throw tooDense(this.#path);
      isScalar = lexeme === CST.SCALAR;
    }
  }

  #tokens(): Yaml.CST.Token[] {
    if (this.text.length > PARSED_LIMIT_MARKS) this.#requireSparse();
    const { Lexer, Parser, CST } = this.#yaml;
    const parser = new Parser();
    const tokens: Yaml.CST.Token[] = [];
    let isScalar = false;
    for (const lexeme of new Lexer().lex(this.text)) {
      if (!isScalar && lexeme.startsWith("#")) this.comments.push(parser.offset);
      isScalar = lexeme === CST.SCALAR;
      tokens.push(...parser.next(lexeme));
      if (tokens.at(-1)?.type === "error") break;
      if (parser.stack.length > DEPTH_LIMIT) this.#fail(parser.offset, `it is nested more than ${DEPTH_LIMIT} deep`);
    }
    return [...tokens, ...parser.end()];
  }

  read(): Node {
    const { Composer, visit, isAlias } = this.#yaml;
    // Resolving a tag such as `!!omap` would rebuild its collection, and lose the ranges of the members.
    const composer = new Composer({
      keepSourceTokens: true,
      uniqueKeys: false,
      schema: "core",
      resolveKnownTags: false,
    });
    keepFirstError(composer);
    const [document, second] = composer.compose(this.#tokens(), true, this.text.length);
    const [error] = document?.errors ?? [];
    // POLICY-16: what follows the colon is the file's own text.
    if (error) this.#fail(error.pos[0], `not valid YAML (${error.message.replace(/(?<=\w): .*/s, "")})`);
    if (second) this.#fail(second.range[0], "a second YAML document starts here, and a policy can merge only one");
    const anchors = new Map<string, Parsed>();
    visit(document ?? null, {
      Node: (_, node) => {
        if (!isAlias(node)) return void (node.anchor && anchors.set(node.anchor, node as Parsed));
        const target =
          anchors.get(node.source) ??
          this.#fail(node.range?.[0] ?? 0, "not valid YAML (no anchor has the name of this alias)");
        this.#targets.set(node, target);
        this.#shared.add(target);
      },
    });
    const top = document?.contents ?? null;
    // A program's own tag on the whole file only names the kind of file.
    if (top && !top.tag?.startsWith("tag:yaml.org")) delete top.tag;
    return this.#node(top, 0, undefined);
  }

  #sharing(node: Parsed): string {
    return `the anchor &${node.anchor} on ${lineNumber(this.text, this.text.lastIndexOf(`&${node.anchor}`, node.range[0]))} shares it with another place`;
  }

  /** `at` is where a value that is left out would stand. */
  #node(parsed: Parsed | null, at: number, inherited: string | undefined): Node {
    if (parsed === null) return { kind: "scalar", vacant: true, span: { start: at, end: at }, obstacle: inherited };
    const before = this.#size++;
    const isShared = this.#shared.has(parsed);
    const node = this.#content(parsed, at, inherited ?? (isShared ? this.#sharing(parsed) : undefined));
    if (isShared) this.#nodes.set((this.#lastShared = parsed), { node, size: this.#size - before });
    return node;
  }

  #content(parsed: Parsed, at: number, obstacle: string | undefined): Node {
    const { isAlias, isScalar } = this.#yaml;
    const span = { start: parsed.range[0], end: parsed.range[1] };
    if (isAlias(parsed)) return this.#alias(parsed, span);
    if (!isScalar(parsed)) {
      const tagged = isPlainTag(parsed.tag) ? undefined : `it has the tag ${parsed.tag}`;
      return this.#collection(parsed, span, obstacle ?? tagged);
    }
    if (span.start === span.end) {
      return {
        kind: "scalar",
        scalar: parsed.value === "" ? "" : null,
        vacant: !parsed.tag,
        span: { start: at, end: at },
        obstacle,
      };
    }
    if (parsed.srcToken?.type === "block-scalar") {
      span.end -= /\r?\n$/.exec(this.text.slice(span.end - 2, span.end))?.[0].length ?? 0;
      this.blockScalars.add(span.end);
    }
    const { value } = parsed;
    const isPlain =
      typeof value === "number" ? Math.abs(value) <= Number.MAX_SAFE_INTEGER : typeof value !== "object" || !value;
    const isJson = isPlain && isPlainTag(parsed.tag);
    const tag = parsed.tag?.startsWith("!") ? `${parsed.tag} ` : "";
    return {
      kind: "scalar",
      scalar: isJson ? (value as Json) : foreign(tag + this.text.slice(span.start, span.end)),
      span,
    };
  }

  #alias(alias: Yaml.Alias, span: Span): Node {
    const obstacle = `it is the alias *${alias.source}, whose anchor other places may share`;
    const target = this.#nodes.get(this.#targets.get(alias) as Parsed);
    // An alias inside its own anchor has no end.
    if (target === undefined) return { kind: "scalar", scalar: foreign(`*${alias.source}`), span };
    this.#size += target.size;
    if (this.#size > EXPANSION_LIMIT)
      this.#fail(span.start, `its aliases stand for more than ${EXPANSION_LIMIT} values`);
    const { kind, scalar = null } = target.node;
    return { kind, scalar, members: allMembers(target.node), span, obstacle };
  }

  #collection(parsed: Yaml.YAMLMap.Parsed | Yaml.YAMLSeq.Parsed, span: Span, inherited: string | undefined): Node {
    const token = parsed.srcToken;
    const isMap = this.#yaml.isMap(parsed);
    const obstacle = inherited ?? (token ? undefined : "it is a pair without braces in a list");
    const items = ((token?.items ?? []) as Item[]).filter((item) => item.value ?? item.sep ?? marksIn(item.start)[0]);
    const members = parsed.items.map((part, index) =>
      this.#yaml.isPair<Parsed, Parsed>(part)
        ? this.#member(part.srcToken ?? items[index], part.key, part.value, obstacle)
        : this.#member(items[index], undefined, part as Parsed, obstacle),
    );
    const isBlock = token !== undefined && token.type !== "flow-collection";
    const extent = isBlock
      ? { start: members[0]?.span?.start ?? span.start, end: members.at(-1)?.span?.end ?? span.end }
      : span;
    const node: Node = {
      ...{ kind: isMap ? "object" : "array", span: extent, obstacle },
      members: isMap ? this.#withMerged(members) : members,
      layout: isBlock ? undefined : layoutOf(this.text, span),
    };
    if (isBlock) this.blocks.add(node);
    return node;
  }

  /** Adds the members that `<<` brings in. A key of ours beside them would hide all that they hold. */
  #withMerged(members: Member[]): Member[] {
    const merged = members
      .filter(({ key }) => key === "<<")
      .flatMap(({ value }) => (value.kind === "array" ? allMembers(value).map((one) => one.value) : [value]));
    const known = new Set(members.map(({ key }) => key));
    const obstacle = "it comes from an anchor, through the merge key <<";
    const inherited = merged
      .flatMap(allMembers)
      .filter(({ key }) => key !== undefined && known.size < known.add(key).size);
    return [...members, ...inherited.map(({ key, value }) => readMember(key, { ...value, obstacle }, { obstacle }))];
  }

  #member(
    item: Item | undefined,
    key: Parsed | null | undefined,
    value: Parsed | null,
    inherited: string | undefined,
  ): Member {
    const sharedBefore = this.#lastShared;
    const marks = [...marksIn(item?.start), ...marksIn(item?.sep)];
    const indicator = marks.findLast(({ type }) => type === "map-value-ind" || type === "seq-item-ind");
    const keyNode = key === undefined ? undefined : this.#node(key, marks[0]?.offset ?? 0, inherited);
    const keySpan = keyNode?.span?.start === keyNode?.span?.end ? undefined : keyNode?.span;
    const marksEnd = Math.max(keySpan?.end ?? 0, ...marks.map(endOf));
    const node = this.#node(value, marksEnd, inherited);
    const { start, end } = node.span as Span;
    const span = {
      start: Math.min(start, keySpan?.start ?? start, marks[0]?.offset ?? start),
      end: Math.max(end, marksEnd),
    };
    const shared = this.#lastShared === sharedBefore ? undefined : this.#lastShared;
    const bare = keyNode && !indicator ? "its key has no colon" : undefined;
    const obstacle = inherited ?? (shared ? this.#sharing(shared) : bare);
    const member = readMember(keyNode && this.#name(keyNode), bare ? { ...node, vacant: false } : node, {
      span,
      keySpan,
      obstacle,
    });
    if (indicator) this.indicators.set(member, endOf(indicator));
    return member;
  }

  #name(key: Node): string {
    const text = this.text.slice(key.span?.start, key.span?.end);
    if (text === "<<") return text;
    return key.kind !== "scalar"
      ? foreign(JSON.stringify(valueOf(key)))
      : typeof key.scalar === "string"
        ? key.scalar
        : text;
  }
}

export function parseYaml(path: string, given: string): Document {
  const { body, newline, dress } = asLines(given);
  const reader = new Reader(path, body, newline);
  const root = readMember(undefined, reader.read());
  const writer = new YamlWriter(reader, root, !given.endsWith("\n"));
  return {
    root,
    comments: reader.comments,
    cannotHold: (value) =>
      typeof value === "string" && /\p{Cs}/u.test(value) ? "YAML cannot hold half a character" : undefined,
    spell: (member) => JSON.stringify({ value: valueOf(member.value), ...writer.spell(member) }),
    quote: (member) =>
      member.span && !isChanged(member)
        ? body.slice(lineStart(body, member.span.start), member.span.end) + restOfLine(body, member.span.end)
        : undefined,
    recall: (spelling) => ({ ...nodeOf((JSON.parse(spelling) as { value: Json }).value), spelling }),
    write: () => dress(writer.write()),
  };
}
