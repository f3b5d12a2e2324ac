/** Finds and changes values in a document's tree. A refusal takes back the changes of its surface, by an undo log. */
import {
  allMembers,
  commentsIn,
  membersNamed,
  membersOf,
  nodeOf,
  noteKey,
  Refusal,
  typeName,
  valueOf,
} from "../formats/tree.js";
import type { Document, Member, Node } from "../formats/tree.js";
import { covers, isList, isObject, pathName, same, type Json, type Path, type Selector } from "../values.js";
import { align } from "./three-way.js";

const nameOf = (path: Path): string => pathName(path) || "the top level";

export function containerOf({ value }: Member, kind: "object" | "array", path: Path): Node {
  if (value.kind === kind) return value;
  throw new Refusal(`${nameOf(path)} is ${typeName(value)}, not an ${kind}`);
}

export function memberNamed(container: Node, key: string, path: Path): Member | undefined {
  const [member, twin] = membersNamed(container, key);
  if (twin) throw new Refusal(`the key ${pathName([...path, key])} is repeated: keep one of them`, true);
  return member;
}

function selected(list: Node, selector: Selector, path: Path): Member | undefined {
  const has = (node: Node, key: string, value: Json): boolean => {
    const field = membersNamed(node, key).at(-1)?.value;
    return field?.kind === "scalar" && field.scalar === value;
  };
  const fields = Object.entries(selector);
  const [member, twin] = membersOf(list).filter(
    ({ value }) => value.kind === "object" && fields.every((field) => has(value, ...field)),
  );
  if (twin) throw new Refusal(`several elements are ${pathName([...path, selector])}: keep one of them`, true);
  return member;
}

export class Editor {
  readonly document: Document;
  /** Some value was put back by its spelling, so the tree must be read again before more is changed. */
  hasRecalled = false;
  #undo: (() => void)[] = [];

  constructor(document: Document) {
    this.document = document;
  }

  /** Runs `work`, and takes back its changes if it throws. */
  atomically(work: () => void): void {
    const mark = this.#undo.length;
    try {
      work();
    } catch (error) {
      for (const undo of this.#undo.splice(mark).reverse()) undo();
      throw error;
    }
  }

  find(path: Path): Member | undefined {
    let member: Member | undefined = this.document.root;
    for (const [depth, step] of path.entries()) {
      const here = path.slice(0, depth);
      const kind = typeof step === "string" ? "object" : "array";
      const node: Node | undefined = member && !member.value.vacant ? containerOf(member, kind, here) : undefined;
      if (typeof step === "string") member = node && memberNamed(node, step, here);
      else if (typeof step === "object") member = node && selected(node, step, here);
      else if (!(member = node && membersOf(node)[step])) throw new Refusal(`${nameOf(here)} has no element ${step}`);
    }
    return member;
  }

  /** Like `find`, but a path that is blocked leads to nothing. */
  peek(path: Path): Member | undefined {
    try {
      return this.find(path);
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }

  /** The container at `path`, unless nothing is written there. */
  container(path: Path, kind: "object" | "array"): Node | undefined {
    const member = this.find(path);
    return member && !member.value.vacant ? containerOf(member, kind, path) : undefined;
  }

  holdsComments({ span }: Node): boolean {
    return commentsIn(this.document.comments, span).length > 0;
  }

  #requireFree(...parts: readonly (Member | Node)[]): void {
    const obstacle = parts.find((part) => part.obstacle !== undefined)?.obstacle;
    if (obstacle !== undefined) throw new Refusal(`it cannot be changed, because ${obstacle}`, true);
  }

  #nodeOf(value: Json): Node {
    const check = (part: Json): void => {
      if (isObject(part)) Object.keys(part).forEach(check);
      if (typeof part === "object" && part !== null) return Object.values(part).forEach(check);
      const problem = this.document.cannotHold?.(part);
      if (problem !== undefined) throw new Refusal(problem);
    };
    check(value);
    return nodeOf(value);
  }

  #set<Field extends "key" | "value" | "removed">(member: Member, field: Field, value: Member[Field]): void {
    this.#requireFree(member);
    const old = member[field];
    member[field] = value;
    this.#undo.push(() => (member[field] = old));
  }

  /** Adds a member at the end, or before the member `next`. */
  add(container: Node, key: string | undefined, value: Json, next?: Member): Member {
    this.#requireFree(container);
    if (container.onlyObjects && !isObject(value))
      throw new Refusal("it is an array of tables, which can hold nothing else");
    const member: Member = { key, value: this.#nodeOf(value) };
    const members = allMembers(container);
    members.splice(next ? members.indexOf(next) : members.length, 0, member);
    noteKey(container, member);
    this.#undo.push(() => (member.removed = true));
    return member;
  }

  replace(member: Member, value: Json): void {
    this.#set(member, "value", this.#nodeOf(value));
  }

  /** Puts back a value that `Document.spell` recorded. */
  recall(member: Member, spelling: string): void {
    this.#set(member, "value", this.document.recall(spelling));
    this.hasRecalled = true;
  }

  remove(member: Member): void {
    this.#set(member, "removed", true);
  }

  rename(container: Node, member: Member, key: string): void {
    this.#set(member, "key", key);
    noteKey(container, member);
  }

  /** Makes `member` hold `value` by the smallest changes, so that the comments and spellings of the rest stay. */
  patch(member: Member, value: Json, path: Path): void {
    const node = member.value;
    const found = valueOf(node);
    if (same(found, value)) return;
    if (isList(found) && isList(value)) return this.#patchList(node, found, value, path);
    if (!isObject(found) || !isObject(value)) return this.replace(member, value);
    for (const inner of membersOf(node)) if (!Object.hasOwn(value, inner.key ?? "")) this.remove(inner);
    for (const [key, part] of Object.entries(value)) {
      const inner = memberNamed(node, key, path);
      if (inner) this.patch(inner, part, [...path, key]);
      else this.add(node, key, part);
    }
  }

  #patchList(list: Node, found: readonly Json[], wanted: readonly Json[], path: Path): void {
    const members = membersOf(list);
    for (const { start, end, inserted } of align(found, wanted)) {
      for (const [offset, part] of inserted.entries()) {
        if (start + offset < end) this.patch(members[start + offset] as Member, part, [...path, start + offset]);
        else this.add(list, undefined, part, members[end]);
      }
      for (const member of members.slice(start + inserted.length, end)) this.remove(member);
    }
  }

  /** Sets what `value` names, and leaves the other keys of its objects. `before` sees each path that changes. */
  overlay(member: Member, value: Json, path: Path, before: (path: Path) => void): void {
    const node = member.value;
    if (covers(valueOf(node), value)) return;
    if (node.kind !== "object" || !isObject(value)) {
      before(path);
      return this.replace(member, value);
    }
    for (const [key, part] of Object.entries(value)) {
      const inner = memberNamed(node, key, path);
      if (inner) this.overlay(inner, part, [...path, key], before);
      else this.add(node, key, part);
    }
  }
}
