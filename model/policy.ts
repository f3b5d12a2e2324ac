import type { Model, Outcome } from "../spec/model.js";

/** The entries of the file in order, joined by `+`. */
export type Content = string;
export const UNUSABLE: Content = "unusable";

/** What one merge makes true, all at once. */
export interface Facts {
  readonly live: Content | null;
  /** By owner, the entries that its policy asks for, and of those the ones that it must remove when it leaves. */
  readonly claims: Readonly<Record<string, { readonly wanted: readonly string[]; readonly added: readonly string[] }>>;
  /** Each committed change, such as `acme repaired`. */
  readonly log: readonly string[];
}

export interface State extends Facts {
  /** The live content is an operator's save. */
  readonly saved: boolean;
  /** Such a save, which a merge has displaced, and the facts that hold if that merge stands. */
  readonly displaced: { readonly save: Content; readonly by: Facts } | null;
  readonly conflicts: readonly Content[];
}

/** A removal is a merge that wants nothing. `forked` says that an earlier attempt of this merge stands. */
export interface Merge {
  readonly owner: string;
  readonly wanted: readonly string[];
  readonly forked?: true;
}

export type Operation =
  | { readonly op: "read" }
  /** An editor reads, and later saves what it read with its label added. */
  | { readonly op: "edit"; readonly label: string }
  | { readonly op: "save"; readonly content: Content }
  | ({ readonly op: "merge" | "settle" } & Merge)
  | ({ readonly op: "commit"; readonly base: Content | null } & Merge);

export type Result = { readonly content: Content | null } | { readonly changed: boolean } | { readonly refused: true };

export const entriesOf = (content: Content | null): string[] => (content ? content.split("+") : []);

/** POLICY-6: an owner adds what is missing, and drops what it added and nobody wants. */
function merged({ claims, log }: Facts, base: Content | null, { owner, wanted }: Merge): Facts {
  const { [owner]: ours, ...others } = claims;
  const leaving = ours?.added.filter((entry) => !wanted.includes(entry)) ?? [];
  const dropped = leaving.filter((entry) => !Object.values(others).some((other) => other.wanted.includes(entry)));
  const kept = entriesOf(base).filter((entry) => !dropped.includes(entry));
  const missing = wanted.filter((entry) => !kept.includes(entry));
  const holding = (wants: readonly string[], added: readonly string[]): Facts["claims"][string] => ({
    wanted: wants,
    added: wants.filter((entry) => added.includes(entry)),
  });
  const next = Object.entries(others).map(([name, one]) => [name, holding(one.wanted, [...one.added, ...leaving])]);
  if (wanted.length > 0) next.push([owner, holding(wanted, [...(ours?.added ?? []), ...missing])]);
  const actions = [kept.length < entriesOf(base).length && "removed", missing.length > 0 && "repaired"].filter(Boolean);
  return {
    live: actions.length > 0 ? [...kept, ...missing].join("+") : base,
    claims: Object.fromEntries(next.sort()),
    log: [...log, ...actions.map((action) => `${owner} ${action}`)],
  };
}

/** POLICY-2: a displaced save goes back. If a later save has forked the history, one of the two becomes a conflict. */
function settlements({ displaced, ...state }: State): { next: State; stands: boolean }[] {
  if (displaced === null || state.live === null) return [];
  const { save, by } = displaced;
  const settled = { ...state, displaced: null, saved: true };
  if (state.live === by.live) return [{ next: { ...settled, live: save }, stands: false }];
  const fork = (live: Content, lost: Content): { next: State; stands: boolean } => ({
    next: { ...settled, ...by, live, conflicts: [...state.conflicts, lost] },
    stands: true,
  });
  return [fork(state.live, save), fork(save, state.live)];
}

function step(state: State, operation: Operation): Outcome<State, Operation, Result>[] {
  const { live } = state;
  if (operation.op === "read") return [{ next: state, result: { content: live } }];
  if (operation.op === "edit") {
    return [{ next: state, then: { op: "save", content: [...entriesOf(live), operation.label].join("+") } }];
  }
  if (operation.op === "save") {
    const { content } = operation;
    return [{ next: { ...state, live: content, saved: true }, result: { content }, durable: true }];
  }
  const { owner, wanted, forked } = operation;
  const again = { op: "merge", owner, wanted, ...(forked && { forked }) } as const;
  if (operation.op === "settle") {
    return settlements(state).map(({ next, stands }) => ({ next, then: stands ? { ...again, forked: true } : again }));
  }
  if (state.displaced) return settlements(state).map(({ next }) => ({ next, then: again }));
  if (live === UNUSABLE) return [{ next: state, result: { refused: true } }];

  const base = operation.op === "commit" ? operation.base : live;
  const by = merged(state, base, operation);
  if (by.live === base) return [{ next: { ...state, ...by, live }, result: { changed: !!forked }, durable: true }];
  if (operation.op !== "commit") return [{ next: state, then: { ...again, op: "commit", base } }];
  if (live === base) return [{ next: { ...state, ...by, saved: false }, result: { changed: true }, durable: true }];
  const retry = { next: state, then: again };
  if (!state.saved || live === null) return [retry];
  return [
    retry,
    { next: { ...state, live: by.live, displaced: { save: live, by } }, then: { ...again, op: "settle" } },
  ];
}

export const model: Model<State, Operation, Result> = { step };
