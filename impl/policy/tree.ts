/** Edits a syntax tree and prints it. Removing a member that was appended gives back the text as it was. */
import { endsInLineComment, type Container, type Document, type Member, type Node, type Style } from "./syntax.js";
import { groupBy, isObject, type Json } from "./values.js";

const byKey = new WeakMap<Container, Map<string, Member[]>>();

export const membersOf = (container: Container): Member[] => container.members.filter(({ removed }) => !removed);

/** More than one if the key is repeated. */
export function membersNamed(container: Container, key: string): Member[] {
  const index = byKey.get(container) ?? groupBy(container.members, (member) => member.key ?? "");
  byKey.set(container, index);
  return index.get(key)?.filter(({ removed }) => !removed) ?? [];
}

/** The value as `JSON.parse` gives it: the last of a repeated key wins. */
export function valueOf(node: Node): Json {
  if (node.kind === "scalar") return JSON.parse(node.text) as Json;
  if (node.kind === "array") return membersOf(node).map(({ value }) => valueOf(value));
  return Object.fromEntries(membersOf(node).map(({ key, value }) => [key, valueOf(value)]));
}

export function typeName(node: Node): string {
  if (node.kind !== "scalar") return `an ${node.kind}`;
  return node.text === "null" ? "null" : `a ${typeof valueOf(node)}`;
}

export function replace(member: Member, value: Json, style: Style): void {
  if (typeof value !== "object" || value === null) {
    member.value = { kind: "scalar", text: JSON.stringify(value) };
    return;
  }
  const kind = isObject(value) ? "object" : "array";
  member.value = { kind, opening: "", members: [], size: 0, trailingComma: false, closing: "" };
  for (const [key, part] of Object.entries(value)) append(member, kind === "object" ? key : undefined, part, style);
}

/** Adds a member to the container that `holder` holds, laid out like the member before it. */
export function append(holder: Member, key: string | undefined, value: Json, style: Style): Member {
  const container = holder.value as Container;
  const last = container.members.at(-1);
  const indent = last ? last.indent : holder.indent === null ? null : holder.indent + style.unit;
  let before = indent === null ? "" : style.newline + indent;
  if (indent === null && last) {
    const showsSpacing = container.members.length > 1 && /^[ \t]*$/.test(last.before);
    before = showsSpacing ? last.before : style.colon.endsWith(" ") ? " " : "";
  }
  if (indent !== null && !last && !/[\r\n]/.test(container.closing)) container.closing += style.newline + holder.indent;

  const head = key === undefined ? "" : JSON.stringify(key) + style.colon;
  const member: Member = { before, key, head, value: container, after: "", trail: "", indent, removed: false };
  replace(member, value, style);
  container.members.push(member);
  container.size++;
  if (key !== undefined) byKey.get(container)?.set(key, [member]);
  return member;
}

export function remove(container: Container, member: Member): void {
  member.removed = true;
  container.size--;
}

/** The comments beside a member, without the blanks that only placed it. */
const commentsBeside = ({ before, after, trail }: Member): string[] => [before.trimEnd(), after.trimEnd(), trail];

/** Whether a comment stands anywhere between the brackets of `node`. */
export function holdsComments(node: Node): boolean {
  if (node.kind === "scalar") return false;
  const own = [node.opening, node.closing.trim(), ...node.members.flatMap(commentsBeside)];
  return own.some((text) => text !== "") || membersOf(node).some(({ value }) => holdsComments(value));
}

export function print(node: Node, style: Style): string {
  if (node.kind === "scalar") return node.text;
  let text = node.kind === "object" ? "{" : "[";
  let inComment = false;
  const add = (piece: string, isTrivia: boolean): void => {
    if (piece === "") return;
    // The line break that ended a comment may have gone with a removed member.
    text += inComment && !/^[\r\n]/.test(piece) ? style.newline + piece : piece;
    inComment = isTrivia && endsInLineComment(piece);
  };
  add(node.opening, true);
  let left = node.size;
  for (const member of node.members) {
    if (member.removed) {
      for (const comments of commentsBeside(member)) add(comments, true);
      continue;
    }
    const comma = --left > 0 || node.trailingComma ? "," : "";
    add(member.before + member.head + print(member.value, style) + member.after + comma, false);
    add(member.trail, true);
  }
  add(node.closing + (node.kind === "object" ? "}" : "]"), false);
  return text;
}

export const textOf = ({ root, style }: Document): string => root.before + print(root.value, style) + root.after;
