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
import { nameOf } from "../installs/identity.js";
import type { NoticeCode, Warning } from "../notices.js";
import { claimKey, type Claim, type Holding, type Scaffold } from "../store/ledger.js";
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

/** What a ledger says, as one install sees it. */
export interface Standing {
  readonly claims: readonly Claim[];
  readonly others: readonly Holding[];
  readonly scaffolds: readonly Scaffold[];
}

type Subject = Pick<PlacedAction, "surface" | "path">;

export const ADVICE = "restore takes ours and keeps a copy";

export class Draft {
  readonly intent: Intent;
  readonly actions: PlacedAction[] = [];
  readonly warnings: Warning[] = [];
  /** By file, the copies that must be on the disk before the change is. */
  readonly copies = new Map<string, string>();
  /** Our claims from earlier runs that are not yet renewed or given up, and our claims from now on, by key. */
  readonly earlier = new Map<string, Claim>();
  readonly claims = new Map<string, Claim>();
  /** By key, why a hook or item must not be added: it would run beside another version of itself. */
  readonly heldBack = new Map<string, string>();
  /** The commands that `claim` takes for ours, with words that may be the operator's. No report or ledger has them. */
  readonly presumed = new Set<string>();
  readonly scaffolds: Map<string, Scaffold>;
  editor: Editor;
  rivals: Rivals;
  readonly #medium: Medium;
  readonly #others: readonly Holding[];
  #text: string;

  /** The draft changes the claims of the others in `standing`, so give it a copy. */
  constructor(medium: Medium, text: string, document: Document, standing: Standing, intent: Intent) {
    this.intent = intent;
    this.#medium = medium;
    this.#others = standing.others;
    this.#text = text;
    this.editor = new Editor(document);
    this.rivals = this.#findRivals();
    this.scaffolds = new Map(standing.scaffolds.map((scaffold) => [pathKey(scaffold.path), scaffold]));
    for (const claim of standing.claims) {
      // A version 1 ledger may tell apart matchers that the host ignores. No rule wants the second claim, so it goes.
      const key = claimKey(claim);
      this.earlier.set(this.earlier.has(key) ? `${key} ${this.earlier.size}` : key, claim);
    }
  }

  #findRivals(): Rivals {
    const all = this.#others.flatMap((holding) => {
      const isKin = holding.owner === this.intent.owner;
      const owner = isKin ? nameOf(holding) : holding.owner;
      return holding.claims.map((claim) => ({ owner, isKin, claim }));
    });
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

  warn(code: NoticeCode, message: string): void {
    this.warnings.push({ code, message });
  }

  /** Reports the fields of ours that stay as the operator has made them. */
  noteEdits(about: Subject, conflicts: readonly string[], edits: readonly string[]): void {
    if (conflicts.length > 0) {
      const fields = conflicts.join(", ");
      this.warn(
        "conflict",
        `in ${about.surface}, the operator and the policy have both changed ${fields}. Theirs stays; ${ADVICE}`,
      );
      this.note({ ...about, action: "unrepaired", detail: `conflict: both changed ${fields}`, fields: conflicts });
    } else if (edits.length > 0)
      this.note({
        ...about,
        action: "adopted-skip",
        detail: `the operator has changed ${edits.join(", ")}`,
        fields: edits,
      });
  }

  /** Reports a removal that takes the operator's `fields` along. */
  noteTaken(about: Subject & Pick<Action, "items">, fields: readonly string[], copy: string): void {
    this.warn(
      "copied",
      `${about.surface} is removed with the operator's changes to ${fields.join(", ")}: a copy is in ${copy}`,
    );
    const detail = `with the operator's changes, of which a copy is in ${copy}`;
    this.note({ ...about, action: "removed", detail, fields, copy });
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
