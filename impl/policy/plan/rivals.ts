/** The claims of the other installs in a file, by the entry that each is on and by the places that hold it. */
import { Refusal, valueOf, type Document, type Member } from "../formats/tree.js";
import { claimKey, placeOf, type Claim } from "../store/ledger.js";
import { covers, digestOf, groupBy, pathKey, pathName, prefixesOf, same, type Path } from "../values.js";

export interface Rival {
  readonly owner: string;
  /** It is another install of our own owner. */
  readonly isKin: boolean;
  readonly claim: Claim;
}

/** Such a claim replaces or removes its value whole, so nobody else's can lie inside it. */
const isWhole = (claim: Claim): boolean => claim.kind === "value" && claim.policy !== "seed";

export class Rivals {
  readonly #all: readonly Rival[];
  readonly #byKey: Map<string, Rival[]>;
  readonly #peek: (path: Path) => Member | undefined;
  /** A place is known by its path and by its member, since an index and a selector may name one element. */
  readonly #at = new Map<string | Member, Rival[]>();
  readonly #within = new Map<string | Member, Rival[]>();

  constructor(all: readonly Rival[], peek: (path: Path) => Member | undefined) {
    this.#all = all;
    this.#byKey = groupBy(all, ({ claim }) => claimKey(claim));
    this.#peek = peek;
    const file = (index: Map<string | Member, Rival[]>, path: Path, rival: Rival): void => {
      for (const name of this.#namesOf(path)) if (!index.get(name)?.push(rival)) index.set(name, [rival]);
    };
    for (const rival of all) {
      file(this.#at, placeOf(rival.claim), rival);
      for (const prefix of prefixesOf(placeOf(rival.claim))) file(this.#within, prefix, rival);
    }
  }

  #namesOf(path: Path): (string | Member)[] {
    const member = path.some((step) => typeof step !== "string") ? this.#peek(path) : undefined;
    return member ? [pathKey(path), member] : [pathKey(path)];
  }

  get claims(): Claim[] {
    return this.#all.map(({ claim }) => claim);
  }

  on(key: string): readonly Rival[] {
    return this.#byKey.get(key) ?? [];
  }

  at(path: Path): Rival[] {
    return this.#all.length === 0 ? [] : this.#namesOf(path).flatMap((name) => this.#at.get(name) ?? []);
  }

  /** The claims on `path`, or on anything inside it. */
  within(path: Path): Rival[] {
    return this.#all.length === 0 ? [] : this.#namesOf(path).flatMap((name) => this.#within.get(name) ?? []);
  }

  /** Refuses a claim at `path` that lies in a value which another owns whole. `key` is a claim to share. */
  requireOutside(path: Path, key?: string): void {
    const rival = prefixesOf(path)
      .flatMap((prefix) => this.at(prefix))
      .find(({ claim }) => isWhole(claim) && claimKey(claim) !== key);
    if (rival) throw new Refusal(`${rival.owner} owns all of ${pathName(rival.claim.path)}`);
  }

  /** Refuses to take all of the value at `path` while another owner claims a part of it. */
  requireNoneInside(path: Path, key?: string): void {
    const rival = this.within(path).find(({ claim }) => claimKey(claim) !== key);
    if (rival) throw new Refusal(`${rival.owner} has an entry in it, at ${pathName(placeOf(rival.claim))}`);
  }

  /** Passes an entry that we added to the other owners that claim it, so that the last to leave removes it. */
  handOver(claim: Claim, document: Document): boolean {
    const heirs = this.on(claimKey(claim)).filter(({ claim: theirs }) => {
      if (theirs.kind === "hook" && claim.kind === "hook") theirs.amended ??= claim.amended;
      if (theirs.kind === "item" && claim.kind === "item") theirs.overwritten ??= claim.overwritten;
      if (theirs.kind !== "value" || claim.kind !== "value") return true;
      // What they overwrote was ours, so what they must put back is what we overwrote.
      const isSuccessor =
        theirs.overwritten !== undefined && digestOf(valueOf(document.recall(theirs.overwritten))) === claim.left;
      if (!isSuccessor && !covers(claim.value, theirs.value)) return false;
      if (!isSuccessor && theirs.added && !same(claim.value, theirs.value)) return false;
      theirs.overwritten = isSuccessor ? claim.overwritten : (theirs.overwritten ?? claim.overwritten);
      if (!isSuccessor) theirs.left = claim.left;
      return true;
    });
    for (const { claim: theirs } of heirs) theirs.added ||= claim.added;
    return heirs.length > 0;
  }
}
