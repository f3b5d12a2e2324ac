/** A plan in the making: the file's tree, the claims of each owner, and the actions so far. */
import { claimKey, type Claim, type Ledger, type Scaffold } from "./ledger.js";
import type { Container, Document, Member, Style } from "./syntax.js";
import { append, holdsComments, membersNamed, membersOf, remove, typeName, valueOf } from "./tree.js";
import { groupBy, pathKey, pathName, prefixesOf, same, type Json, type Path } from "./values.js";

/** What was done, or would be done, to one surface or hook. */
export interface Action {
  readonly surface: string;
  readonly action:
    "created" | "repaired" | "reseeded" | "removed" | "kept" | "adopted-skip" | "unrepaired" | "refused" | "noop";
  /** Never holds a value from the file. */
  readonly detail: string;
  /** The policy's items that were added or removed, or the command of a hook that was removed. */
  readonly items?: readonly Json[];
}

/** An action, with the path of the value that it is about. */
export type Step = Action & { readonly path: Path };

/** Stops the work on one surface, before any of it is changed. */
export class Refusal extends Error {
  /** The entry may well be there, so a claim on it must not be forgotten. */
  readonly ambiguous: boolean;

  constructor(message: string, ambiguous = false) {
    super(message);
    this.ambiguous = ambiguous;
  }
}

export interface Manner {
  /** Overrides what the operator has changed. */
  readonly restore?: boolean | undefined;
  /** Takes entries that were there already as ours. */
  readonly claim?: boolean | undefined;
}

export function containerOf({ value }: Member, kind: Container["kind"], path: Path): Container {
  if (value.kind === kind) return value;
  throw new Refusal(`${pathName(path) || "the top level"} is ${typeName(value)}, not an ${kind}`);
}

export function memberNamed(container: Container, key: string, path: Path): Member | undefined {
  const [member, twin] = membersNamed(container, key);
  if (twin) throw new Refusal(`the key ${pathName([...path, key])} is repeated: keep one of them`, true);
  return member;
}

export class Draft {
  readonly style: Style;
  readonly manner: Manner;
  readonly steps: Step[] = [];
  /** Our claims from earlier runs that are not yet renewed or given up, and our claims from now on, by key. */
  readonly earlier: Map<string, Claim>;
  readonly claims = new Map<string, Claim>();
  readonly scaffolds: Map<string, Scaffold>;
  readonly #root: Member;
  readonly #others: Map<string, { owner: string; claim: Claim }[]>;

  /** The draft changes the claims of other owners in `ledger`, so give it a copy. */
  constructor({ root, style }: Document, ledger: Ledger, owner: string, manner: Manner) {
    const all = ledger.holdings.flatMap((holding) => holding.claims.map((claim) => ({ owner: holding.owner, claim })));
    const ours = all.filter((one) => one.owner === owner);
    this.style = style;
    this.manner = manner;
    this.earlier = new Map(ours.map(({ claim }) => [claimKey(claim), claim]));
    this.scaffolds = new Map(ledger.scaffolds.map((scaffold) => [pathKey(scaffold.path), scaffold]));
    this.#root = root;
    this.#others = groupBy(
      all.filter((one) => one.owner !== owner),
      ({ claim }) => claimKey(claim),
    );
  }

  note(step: Step): void {
    this.steps.push(step);
  }

  /** Runs `work`, and turns a refusal into an action. */
  attempt(surface: string, path: Path, work: () => void): void {
    try {
      work();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.note({ surface, path, action: "refused", detail: error.message });
    }
  }

  hold(claim: Claim): void {
    const key = claimKey(claim);
    this.earlier.delete(key);
    this.claims.set(key, this.manner.claim ? { ...claim, added: true } : claim);
  }

  othersOn(key: string): readonly { readonly owner: string; readonly claim: Claim }[] {
    return this.#others.get(key) ?? [];
  }

  /** Passes an entry that we added to the other owners that claim it, so that the last to leave removes it. */
  handOver(claim: Claim): boolean {
    const heirs = this.othersOn(claimKey(claim));
    for (const { claim: theirs } of heirs) {
      theirs.added ||= claim.added;
      if (theirs.kind === "hook" && claim.kind === "hook") theirs.amended ??= claim.amended;
      if (theirs.kind === "value" && claim.kind === "value") theirs.overwritten ??= claim.overwritten;
    }
    return heirs.length > 0;
  }

  find(path: Path): Member | undefined {
    let member: Member | undefined = this.#root;
    for (const [depth, step] of path.entries()) {
      const here = path.slice(0, depth);
      if (typeof step === "string") member &&= memberNamed(containerOf(member, "object", here), step, here);
      else if (!(member &&= membersOf(containerOf(member, "array", here))[step])) {
        throw new Refusal(`${pathName(here) || "the top level"} has no element ${step}`);
      }
    }
    return member;
  }

  /** Adds to the container at `path`, which exists. */
  add(path: Path, key: string | undefined, value: Json): Member {
    const holder = this.find(path) as Member;
    const { members, closing } = holder.value as Container;
    if (members.length === 0 && !/[\r\n]/.test(closing))
      this.scaffolds.set(pathKey(path), { path: [...path], closing });
    return append(holder, key, value, this.style);
  }

  /** Puts `value` at `path`, where `find` has found nothing, and makes the objects on the way. */
  create(path: Path, value: Json): Member {
    const parent = path.slice(0, -1);
    if (this.find(parent)) return this.add(parent, String(path.at(-1)), value);
    this.create(parent, { [String(path.at(-1))]: value });
    this.scaffolds.set(pathKey(parent), { path: parent, initial: [] });
    return this.find(path) as Member;
  }

  /** Adds `items` to the array at `path`. If there is none, it is made with `initial` in front. */
  extend(path: Path, items: readonly Json[], initial: readonly Json[] = []): void {
    if (this.find(path)) return items.forEach((item) => this.add(path, undefined, item));
    this.create(path, [...initial, ...items]);
    this.scaffolds.set(pathKey(path), { path: [...path], initial: [...initial] });
  }

  delete(path: Path): void {
    remove(this.find(path.slice(0, -1))?.value as Container, this.find(path) as Member);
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

  /** Takes down the scaffolds around `emptied` that hold nothing now, except those in `needed`. */
  prune(emptied: readonly Path[], needed: ReadonlySet<string>): void {
    const around = new Map(emptied.flatMap(prefixesOf).map((path) => [pathKey(path), path]));
    for (const [key, path] of [...around].sort(([, one], [, other]) => other.length - one.length)) {
      const scaffold = needed.has(key) ? undefined : this.scaffolds.get(key);
      const container = scaffold && this.peek(path)?.value;
      if (!scaffold || !container || container.kind === "scalar") continue;
      const { initial = [], closing } = scaffold;
      if (container.size !== initial.length || (container.size > 0 && !same(valueOf(container), initial))) continue;
      if (closing !== undefined && container.closing.trim() === "") container.closing = closing;
      if (closing === undefined && path.length > 0 && !holdsComments(container)) this.delete(path);
      this.scaffolds.delete(key);
    }
  }
}
