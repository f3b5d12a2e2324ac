/**
 * The tree that every format reads a file into, and the only thing that the planner edits. A node that was read knows
 * its range in the text, so a format can splice in the changes and copy every other byte.
 */
import { groupBy, isObject, type Json } from "../values.js";

export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Node {
  readonly kind: "object" | "array" | "scalar";
  /** A scalar's value. */
  readonly scalar?: Json;
  /** Removed members stay in the list, since the format has yet to take out their text. */
  members?: Member[];
  /** Reads the members on first use, so that the parts of a large file which no policy names cost nothing. */
  readonly load?: () => Member[];
  /** Where it was read. A new node has none, and nor has a TOML table, whose text may be scattered. */
  readonly span?: Span;
  /** For a value that is put back: how it was written, in a form that only its format reads. */
  spelling?: string | undefined;
  /** Why nothing in it may be changed. */
  readonly obstacle?: string | undefined;
  /** A list that can hold only objects, as a TOML array of tables can. */
  readonly onlyObjects?: boolean;
  /** Nothing is written here, as in a blank file or after a bare YAML key. The value is null. */
  readonly vacant?: boolean;
  /** What the format must be told again, when our members leave, to give back the text from before they came. */
  readonly layout?: string | undefined;
  /** That `layout`, as an earlier run recorded it. */
  formerLayout?: string;
}

export interface Member {
  key: string | undefined;
  value: Node;
  /** The key and value as they were read. A new member has none. */
  readonly read?: { readonly key: string | undefined; readonly value: Node };
  /** From its key to the end of its value. */
  readonly span?: Span;
  readonly keySpan?: Span | undefined;
  /** Why it may not be replaced or removed. */
  readonly obstacle?: string | undefined;
  /** Why a block does harm where it stands, and whether we put it there. */
  readonly misplacement?: () => { readonly problem: string; readonly mayMove: boolean } | undefined;
  removed?: boolean;
}

/** A file as its format has read it. */
export interface Document {
  readonly root: Member;
  /** Where each comment starts, in order. */
  readonly comments: readonly number[];
  /** What the text has that a strict reader of its format rejects. */
  readonly liberties?: readonly string[];
  /** Why the format cannot write this scalar or key. */
  cannotHold?(value: Json): string | undefined;
  /** How the value of `member` is written, for `recall` to put back. */
  spell(member: Member): string;
  recall(spelling: string): Node;
  /** The text of a member that is as it was read, with its comments, for a person to read. */
  quote?(member: Member): string | undefined;
  /** The text with the changes that were made to the tree. */
  write(): string;
}

/** Stops the work on one surface, and takes back what was done to it. */
export class Refusal extends Error {
  /** The entry may well be there, so a claim on it must not be forgotten. */
  readonly ambiguous: boolean;

  constructor(message: string, ambiguous = false) {
    super(message);
    this.ambiguous = ambiguous;
  }
}

const FOREIGN = "\0\uFDD0";

/** Stands for a scalar that JSON lacks, such as a date, by its text. It equals no value of a policy. */
export const foreign = (text: string): string => FOREIGN + text;
export const foreignText = (value: Json | undefined): string | undefined =>
  typeof value === "string" && value.startsWith(FOREIGN) ? value.slice(FOREIGN.length) : undefined;

export const allMembers = (node: Node): Member[] => (node.members ??= node.load?.() ?? []);
export const membersOf = (node: Node): Member[] => allMembers(node).filter(({ removed }) => !removed);
export const isEmpty = (node: Node): boolean => allMembers(node).every(({ removed }) => removed);

export const readMember = (key: string | undefined, value: Node, rest: Partial<Member> = {}): Member => ({
  key,
  value,
  read: { key, value },
  ...rest,
});

const byKey = new WeakMap<Node, Map<string, Member[]>>();

/** More than one if the key is repeated. */
export function membersNamed(node: Node, key: string): Member[] {
  const index = byKey.get(node) ?? groupBy(allMembers(node), (member) => member.key ?? "");
  byKey.set(node, index);
  return index.get(key)?.filter((member) => !member.removed && member.key === key) ?? [];
}

/** Lets `membersNamed` find a member that is new in `node`, or has a new key. */
export function noteKey(node: Node, member: Member): void {
  const [index, key] = [byKey.get(node), member.key];
  if (index && key !== undefined) index.set(key, [...new Set([...(index.get(key) ?? []), member])]);
}

/** The last of a repeated key wins, as in `JSON.parse`. */
export function valueOf(node: Node): Json {
  if (node.kind === "scalar") return node.scalar ?? null;
  if (node.kind === "array") return membersOf(node).map(({ value }) => valueOf(value));
  return Object.fromEntries(membersOf(node).map(({ key, value }) => [key, valueOf(value)]));
}

export function nodeOf(value: Json): Node {
  if (typeof value !== "object" || value === null) return { kind: "scalar", scalar: value };
  const keyed = isObject(value);
  const members = Object.entries(value).map(([key, part]) => ({ key: keyed ? key : undefined, value: nodeOf(part) }));
  return { kind: keyed ? "object" : "array", members };
}

export function typeName(node: Node): string {
  if (node.kind !== "scalar") return `an ${node.kind}`;
  if (foreignText(node.scalar) !== undefined) return "a special value";
  return valueOf(node) === null ? "null" : `a ${typeof node.scalar}`;
}

export const isReplaced = ({ read, value }: Member): boolean => read !== undefined && read.value !== value;
export const isRenamed = ({ read, key }: Member): boolean => read !== undefined && read.key !== key;

export const isChanged = (member: Member): boolean =>
  member.read ? !!member.removed || isReplaced(member) || isRenamed(member) || isEdited(member.value) : !member.removed;

/** Nothing with an obstacle is ever edited, and not looking inside keeps YAML's aliases from being expanded. */
export const isEdited = (node: Node): boolean =>
  node.obstacle === undefined && (node.formerLayout !== undefined || (node.members?.some(isChanged) ?? false));

/** The offsets of the comments that start within `span`. */
export function commentsIn(comments: readonly number[], span: Span | undefined): number[] {
  const firstFrom = (offset: number): number => {
    let [low, high] = [0, comments.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((comments[middle] as number) < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return span ? comments.slice(firstFrom(span.start), firstFrom(span.end)) : [];
}
