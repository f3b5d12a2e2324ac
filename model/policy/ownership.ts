/** Who owns which entry of a file, and so what a merge makes of it when nothing interferes. */
import type { Content } from "../shared-file.js";

export const entriesOf = (content: Content | null): string[] => (content ? content.split("+") : []);
export const contentFrom = (entries: readonly string[]): Content => entries.toSorted().join("+");
export const without = <T>(all: readonly T[], some: readonly T[]): T[] => all.filter((one) => !some.includes(one));

/** What an install asks of a file. A removal wants nothing. */
export interface Wish {
  readonly owner: string;
  /** Whatever tells it from the owner's other installs: a name, a project, or a variable. */
  readonly scope?: string | undefined;
  readonly wanted: readonly string[];
  /** With `claim`: those that count as added by this install, whoever put them there. */
  readonly takes?: readonly string[] | undefined;
}

/** These lie inside the entry `entry`: an argument that each version has of its own, and what an operator may add. */
export const PARTS: readonly string[] = ["v1", "v2", "v3", "argument", "field"];

export const claimantOf = ({ owner, scope }: Omit<Wish, "wanted">): string => (scope ? `${owner}/${scope}` : owner);

/** The entries that an install wants, and of those the ones that it must take out when it leaves. */
export interface Claim {
  readonly wanted: readonly string[];
  readonly added: readonly string[];
}

/** What becomes true together with a change of the file. */
export interface Records {
  /** By claimant. */
  readonly claims: Readonly<Record<string, Claim>>;
  /** By owner, what each of its changes did: `added` or `removed`. */
  readonly changes: Readonly<Record<string, readonly string[]>>;
  /** If a merge made the file and nobody else has saved it, its content. */
  readonly made: Content | null;
}

const claim = (wanted: readonly string[], added: readonly string[]): Claim => ({
  wanted,
  added: wanted.filter((entry) => added.includes(entry)),
});

const sorted = <T>(byOwner: [string, T][]): Record<string, T> => Object.fromEntries(byOwner.sort());

/**
 * POLICY-6 and POLICY-15: an install adds what is missing, and takes out what it added and nobody wants. What another still wants
 * passes to that one. A file that a merge made goes once it is empty and has no owner.
 */
export function merged(
  { claims, changes, made }: Records,
  found: Content | null,
  wish: Wish,
): { content: Content | null; records: Records } {
  const [{ owner, wanted }, claimant] = [wish, claimantOf(wish)];
  const others = Object.entries(claims).filter(([name]) => name !== claimant);
  const added = [...(claims[claimant]?.added ?? []), ...(wish.takes ?? [])];
  const givenUp = without(added, wanted);
  const unwanted = givenUp.filter((entry) => !others.some(([, other]) => other.wanted.includes(entry)));
  // An upgrade changes only its own parts of an entry, but a removal takes it out whole.
  const kept = without(entriesOf(found), unwanted.includes("entry") ? [...unwanted, ...PARTS] : unwanted);
  const missing = without(wanted, kept);

  const actions = [
    ...(without(entriesOf(found), [...kept, ...PARTS]).length > 0 ? ["removed"] : []),
    ...(missing[0] ? ["added"] : []),
  ];
  const owners = others.map(([name, one]): [string, Claim] => [name, claim(one.wanted, [...one.added, ...givenUp])]);
  if (wanted.length > 0) owners.push([claimant, claim(wanted, [...added, ...missing])]);
  const isSpent = found === "" && made === "" && owners.length === 0;
  const content = isSpent ? null : actions.length > 0 ? contentFrom([...kept, ...missing]) : found;
  const grown = { ...changes, [owner]: [...(changes[owner] ?? []), ...actions] };
  return {
    content,
    records: {
      claims: sorted(owners),
      changes: actions.length > 0 ? sorted(Object.entries(grown)) : changes,
      made: found === null || found === made ? content : null,
    },
  };
}
