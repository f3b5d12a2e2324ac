/** How new TOML is spelled. All of it is TOML 1.0. */
import { foreignText, isEmpty, membersOf, type Member, type Node } from "./tree.js";

const quoted = (text: string): string => JSON.stringify(text).replaceAll("\x7f", "\\u007F");
export const keyText = (key: string): string => (/^[\w-]+$/.test(key) ? key : quoted(key));
export const dotted = (keys: readonly string[]): string => keys.map(keyText).join(".");

/** How a value was written before it was overwritten: after its `=`, as lines of dotted keys, or as sections. */
export interface Spelling {
  readonly form: "inline" | "dotted" | "sections";
  readonly text: string;
  /** For sections: the next header, which of its kind that is, and how many characters lay in between. */
  readonly next?: { readonly header: string; readonly nth: number; readonly gap: number };
}

export const spellingOf = ({ spelling }: Node): Spelling | undefined =>
  spelling === undefined ? undefined : (JSON.parse(spelling) as Spelling);

export const isTable = (node: Node): boolean => node.kind === "object" && !isEmpty(node);

/** Whether `node` reads best under headers of its own. */
export const suitsSections = (node: Node): boolean =>
  isTable(node) || (node.kind === "array" && !isEmpty(node) && membersOf(node).every(({ value }) => isTable(value)));

export interface TomlStyle {
  readonly newline: string;
  readonly equals: string;
  /** Strings are in single quotes. */
  readonly literal: boolean;
  /** What stands before a header, and before a key. */
  readonly headerIndent: string;
  readonly keyIndent: string;
  /** What stands before each element, where arrays have a line for each. */
  readonly elementIndent: string | undefined;
}

export class TomlPrinter {
  readonly style: TomlStyle;

  constructor(style: TomlStyle) {
    this.style = style;
  }

  inline(node: Node): string {
    const spelling = spellingOf(node);
    if (spelling?.form === "inline") return spelling.text;
    if (node.kind !== "scalar") {
      const parts = membersOf(node).map((member) => this.member(member));
      if (node.kind === "array") return `[${parts.join(", ")}]`;
      return parts.length === 0 ? "{}" : `{ ${parts.join(", ")} }`;
    }
    const { scalar } = node;
    if (typeof scalar !== "string") return String(scalar);
    return foreignText(scalar) ?? (this.style.literal && !/['\p{Cc}]/u.test(scalar) ? `'${scalar}'` : quoted(scalar));
  }

  /** `prefix` holds the dotted keys that lead to it. */
  member({ key, value }: Member, prefix: readonly string[] = []): string {
    return (key === undefined ? "" : dotted([...prefix, key]) + this.style.equals) + this.inline(value);
  }

  /** A member that has a line of its own, which starts with `indent`. */
  line(member: Member, indent: string, prefix: readonly string[] = []): string {
    const { newline, equals, elementIndent } = this.style;
    const { key = "", value } = member;
    const isSpread = elementIndent !== undefined && value.kind === "array" && !isEmpty(value) && !spellingOf(value);
    if (!isSpread) return indent + this.member(member, prefix) + newline;
    const elements = membersOf(value).map((one) => `${elementIndent}${this.member(one)},${newline}`);
    return `${indent}${dotted([...prefix, key])}${equals}[${newline}${elements.join("")}${indent}]${newline}`;
  }

  /** Each section is whole lines, after a blank one. */
  sections(node: Node, path: readonly string[], isElement = false): string {
    if (node.kind === "array")
      return membersOf(node)
        .map(({ value }) => this.sections(value, path, true))
        .join("");
    const inner = membersOf(node).filter(({ value }) => suitsSections(value));
    const pairs = membersOf(node).filter(({ value }) => !suitsSections(value));
    const header = isElement ? `[[${dotted(path)}]]` : `[${dotted(path)}]`;
    const { newline, headerIndent, keyIndent } = this.style;
    const isImplied = !isElement && pairs.length === 0 && inner.length > 0;
    const lines = isImplied
      ? []
      : [newline, headerIndent + header + newline, ...pairs.map((pair) => this.line(pair, keyIndent))];
    const below = inner.map(({ key = "", value }) => this.sections(value, [...path, key]));
    return [...lines, ...below].join("");
  }
}
