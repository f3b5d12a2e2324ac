/** A plan in the making: the file's tree, the claims of each owner, and the actions so far. */
import {
  allMembers,
  isEmpty,
  isReplaced,
  membersOf,
  Refusal,
  valueOf,
  type Document,
  type Member,
  type Node,
} from "../formats/tree.js";
import { claimKey, type Claim, type Ledger, type Scaffold } from "../store/ledger.js";
import { isObject, pathKey, prefixesOf, same, type Json, type Path } from "../values.js";
import { Editor } from "./editor.js";
import { Rivals } from "./rivals.js";
import type { Intent } from "./rules.js";

/** What was done, or would be done, to one surface or hook. */
export interface Action {
  readonly surface: string;
  readonly action:
    "created" | "repaired" | "reseeded" | "removed" | "kept" | "adopted-skip" | "unrepaired" | "refused" | "noop";
  /** Never holds a value from the file. */
  readonly detail: string;
  /** The policy's items that were added or removed, or the command of a hook that was removed. */
  readonly items?: readonly Json[];
  /** The fields of an entry that the operator has changed or added, where that is what the action is about. */
  readonly fields?: readonly string[];
  /** The file that holds a copy of what the action took from the operator. */
  readonly copy?: string;
  /** For a policy with `targets`: the file that the action is on. */
  readonly file?: string;
}

/** An action, with the path of the value that it is about. */
export type PlacedAction = Action & { readonly path: Path };

/** What the planner needs of the file's format and of its folder. */
export interface Medium {
  parse(text: string): Document;
  write(document: Document, before: string): string;
  /** The text of a copy of `member`, and the file to keep it in. */
  copyOf(document: Document, member: Member): { readonly file: string; readonly text: string };
}

export class Draft {
  readonly intent: Intent;
  readonly actions: PlacedAction[] = [];
  readonly warnings: string[] = [];
  /** By file, the copies that must be on the disk before the change is. */
  readonly copies = new Map<string, string>();
  /** Our claims from earlier runs that are not yet renewed or given up, and our claims from now on, by key. */
  readonly earlier = new Map<string, Claim>();
  readonly claims = new Map<string, Claim>();
  readonly scaffolds: Map<string, Scaffold>;
  editor: Editor;
  rivals: Rivals;
  readonly #medium: Medium;
  readonly #ledger: Ledger;
  #text: string;

  /** The draft changes the claims of other owners in `ledger`, so give it a copy. */
  constructor(medium: Medium, text: string, document: Document, ledger: Ledger, intent: Intent) {
    this.intent = intent;
    this.#medium = medium;
    this.#ledger = ledger;
    this.#text = text;
    this.editor = new Editor(document);
    this.rivals = this.#findRivals();
    this.scaffolds = new Map(ledger.scaffolds.map((scaffold) => [pathKey(scaffold.path), scaffold]));
    for (const claim of ledger.holdings.find(({ owner }) => owner === intent.owner)?.claims ?? []) {
      // A version 1 ledger may tell apart matchers that the host ignores. No rule wants the second claim, so it goes.
      const key = claimKey(claim);
      this.earlier.set(this.earlier.has(key) ? `${key} ${this.earlier.size}` : key, claim);
    }
  }

  #findRivals(): Rivals {
    const others = this.#ledger.holdings.filter(({ owner }) => owner !== this.intent.owner);
    const all = others.flatMap(({ owner, claims }) => claims.map((claim) => ({ owner, claim })));
    return new Rivals(all, (path) => this.editor.peek(path));
  }

  text(): string {
    return this.#medium.write(this.editor.document, this.#text);
  }

  /** Goes on from the text as it now is. */
  reread(): void {
    this.#text = this.text();
    this.editor = new Editor(this.#medium.parse(this.#text));
    this.rivals = this.#findRivals();
  }

  note(action: PlacedAction): void {
    this.actions.push(action);
  }

  /** Runs `work`, and turns a refusal into an action. */
  attempt(surface: string, path: Path, work: () => void): void {
    try {
      this.editor.atomically(work);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.note({ surface, path, action: "refused", detail: error.message });
    }
  }

  hold(claim: Claim): void {
    const key = claimKey(claim);
    this.earlier.delete(key);
    this.claims.set(key, this.intent.claim ? { ...claim, added: true } : claim);
  }

  /** Takes a copy of `member` as it is now. Call the result once the change is sure: it gives the copy's file. */
  copy(member: Member): () => string {
    const { file, text } = this.#medium.copyOf(this.editor.document, member);
    return () => (this.copies.set(file, text), file);
  }

  /** The container at `path`, ready for a new member. It is made if need be, with all that leads to it. */
  open(path: Path, kind: "object" | "array", initial: readonly Json[] = []): Node {
    const member = this.editor.find(path);
    const [key, last] = [pathKey(path), path.at(-1)];
    const fresh = kind === "array" ? initial : isObject(last) ? last : {};
    if (member === undefined) {
      const { value } = this.create(path, fresh);
      this.scaffolds.set(key, { path: [...path], initial: [...initial] });
      return value;
    }
    if (member.value.vacant) {
      this.editor.replace(member, fresh);
      this.scaffolds.set(key, { path: [...path], ...(path.length === 0 ? { initial: [] } : { closing: "" }) });
    }
    const { layout, span } = member.value;
    const isOurs = this.scaffolds.get(key)?.initial !== undefined && span === undefined;
    if (layout !== undefined && !isOurs) this.scaffolds.set(key, { path: [...path], closing: layout });
    return this.editor.container(path, kind) as Node;
  }

  /** Puts `value` at `path`, where there is nothing. */
  create(path: Path, value: Json): Member {
    const last = path.at(-1);
    const keyed = typeof last === "string";
    return this.editor.add(this.open(path.slice(0, -1), keyed ? "object" : "array"), keyed ? last : undefined, value);
  }

  /** Adds `items` to the array at `path`. If there is none, it is made with `initial` in front. */
  extend(path: Path, items: readonly Json[], initial: readonly Json[] = []): void {
    const list = this.open(path, "array", initial);
    for (const item of items) this.editor.add(list, undefined, item);
  }

  /** Takes down the scaffolds around `emptied` that hold nothing now, except those in `needed`. */
  prune(emptied: readonly Path[], needed: ReadonlySet<string>): void {
    const around = new Map(emptied.flatMap(prefixesOf).map((path) => [pathKey(path), path]));
    for (const [key, path] of [...around].sort(([, one], [, other]) => other.length - one.length)) {
      const scaffold = this.scaffolds.get(key);
      const member = scaffold && this.editor.peek(path);
      if (!scaffold || !member || member.value.kind === "scalar" || member.obstacle || member.value.obstacle) continue;
      const { value: node } = member;
      if (needed.has(node.kind + key)) continue;
      const { initial = [], closing } = scaffold;
      if (closing !== undefined && allMembers(node).some((one) => one.removed || isReplaced(one)))
        node.formerLayout = closing;
      const last = path.at(-1);
      const bare = isObject(last) ? last : initial;
      const size = Object.keys(bare).length;
      if (size === 0 ? !isEmpty(node) : membersOf(node).length !== size || !same(valueOf(node), bare)) continue;
      if (closing === undefined && !this.editor.holdsComments(node)) this.editor.remove(member);
      this.scaffolds.delete(key);
    }
  }
}
