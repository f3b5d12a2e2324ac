/** How new YAML is spelled. It means the same in YAML 1.1, which reads `no` as false and `1:30` as a number. */
import type { Json } from "../values.js";
import { foreignText, isEmpty, membersOf, type Member, type Node } from "./tree.js";

const PLAIN = /^(?:--?)?[A-Za-z/][\w./@+=-]*(?: [\w./-]+)*$/;
const SPECIAL = /^(?:y|n|yes|no|on|off|true|false|null|-?e[-+]?\d+)$/i;
/** JSON leaves these as they are, but YAML 1.1 takes them for line breaks or forbids them. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

export function scalarText(value: Json): string {
  // YAML 1.1 reads an exponent as a number only after a point.
  if (typeof value !== "string") return String(value).replace(/^(-?\d)e/, "$1.0e");
  if (PLAIN.test(value) && !SPECIAL.test(value)) return value;
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return foreignText(value) ?? JSON.stringify(value).replace(UNPRINTABLE, escaped);
}

/** How a value was written before it was overwritten: `block` is all that followed its colon or dash. */
export interface Spelling {
  readonly block?: string;
  readonly flow?: string;
}

export const spellingOf = ({ spelling }: Node): Spelling => JSON.parse(spelling ?? "{}") as Spelling;

export const flowMember = ({ key, value }: Member): string =>
  (key === undefined ? "" : `${scalarText(key)}: `) + flowText(value);

export function flowText(node: Node): string {
  const { flow } = spellingOf(node);
  if (flow !== undefined) return flow;
  if (node.kind === "scalar") return scalarText(node.scalar ?? null);
  const parts = membersOf(node).map(flowMember).join(", ");
  return node.kind === "array" ? `[${parts}]` : `{${parts}}`;
}

export interface BlockStyle {
  readonly newline: string;
  /** How far a mapping, and how far a list, stands to the right of its key. */
  readonly mapIndent: number;
  readonly listIndent: number;
  /** A short list of scalars stands on its key's line. */
  readonly hasFlowLists: boolean;
}

const WIDTH = 80;

export const isSpread = (node: Node): boolean => node.kind !== "scalar" && !isEmpty(node);

/** All that follows the colon or dash of `member`, which starts in `column`. It ends without a line break. */
export function afterIndicator({ key, value }: Member, column: number, style: BlockStyle): string {
  const { block } = spellingOf(value);
  if (block !== undefined) return block;
  const isShort =
    value.kind === "array" &&
    membersOf(value).every((one) => one.value.kind === "scalar") &&
    flowText(value).length <= WIDTH;
  if (!isSpread(value) || (style.hasFlowLists && isShort && key !== undefined)) return ` ${flowText(value)}`;
  const inner = column + (key === undefined ? 2 : value.kind === "array" ? style.listIndent : style.mapIndent);
  const lines = blockLines(membersOf(value), inner, style).slice(0, -style.newline.length);
  return key === undefined ? ` ${lines.slice(inner)}` : style.newline + lines;
}

export function blockLines(members: readonly Member[], column: number, style: BlockStyle): string {
  const head = ({ key }: Member): string => " ".repeat(column) + (key === undefined ? "-" : `${scalarText(key)}:`);
  return members.map((member) => head(member) + afterIndicator(member, column, style) + style.newline).join("");
}
