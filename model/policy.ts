/**
 * What callers may see of the files that policies are merged into. `shared-file.ts` says how one change meets an
 * editor's save. This adds who owns which entry, and the install, which changes several files or none.
 */
import type { Model, Outcome } from "../spec/model.js";
import { change, decide, holding, save, type Content, type SharedFile } from "./shared-file.js";

export type { Content };
export const UNUSABLE: Content = "unusable";
/** Stands for the content while the file that we made is being deleted. A reader finds no file. */
const DELETED: Content = "deleted";

export type Name = "settings" | "rules";

/** What becomes true together with a change of the file. */
export interface Records {
  /** By owner, the entries that its policy asks for, and of those the ones that it must remove when it leaves. */
  readonly claims: Readonly<Record<string, { readonly wanted: readonly string[]; readonly added: readonly string[] }>>;
  /** Each committed change, such as `acme added`. */
  readonly log: readonly string[];
  /** If we made the file, what we last wrote to it. */
  readonly made: Content | null;
}

/** A removal is a merge that wants nothing. */
export interface Merge {
  readonly owner: string;
  readonly wanted: readonly string[];
}

export interface Target extends Records {
  readonly file: SharedFile<Records>;
  /** This file's part of an install that is committed and not yet over. */
  readonly owed: (Merge & { readonly done: boolean }) | null;
}

export interface State extends Readonly<Record<Name, Target>> {
  /** The owner of the last merge that returned, whose records must be complete. */
  readonly last: string | null;
}

/** A merge of one file, or an install of several, with how far it has got. */
export interface Merging extends Merge {
  readonly op: "merge";
  readonly names: readonly Name[];
  /** The public function that carries it out, if it is not the generator. */
  readonly via?: string;
  /** It also deletes its owner's audit log. */
  readonly purges?: true;
  /** Its policy also has parts that must change nothing, such as a host that is not installed. */
  readonly hasIdleParts?: true;
  /** What it has read and not yet replaced, the file whose fate it awaits, and what it has done that stands. */
  readonly bases?: Partial<Record<Name, Content | null>>;
  readonly awaits?: Name;
  readonly did?: readonly string[];
  readonly committed?: true;
}

export type Operation =
  | { readonly op: "read"; readonly name: Name }
  /** An editor reads, and later saves what it read with its label added. */
  | { readonly op: "edit"; readonly name: Name; readonly label: string }
  | { readonly op: "save"; readonly name: Name; readonly content: Content }
  | ({ readonly op: "plan"; readonly name: Name; readonly asStatus?: true } & Merge)
  | Merging;

export type Result =
  | { readonly content: Content | null }
  | { readonly wouldChange: boolean }
  | { readonly changed: boolean; readonly actions: string; readonly conflicts: number }
  | { readonly refused: true };

type Step = Outcome<State, Operation, Result>;

export const entriesOf = (content: Content | null): string[] =>
  content && content !== DELETED ? content.split("+") : [];
export const contentFrom = (entries: readonly string[]): Content => entries.toSorted().join("+");
export const visible = ({ file }: Target): Content | null => (file.live === DELETED ? null : file.live);
export const untouched = (live: Content | null): Target => ({
  file: holding(live),
  claims: {},
  log: [],
  made: null,
  owed: null,
});

/** POLICY-6: an owner adds what is missing, and drops what it added and nobody wants. */
function merged(
  target: Records,
  base: Content | null,
  { owner, wanted }: Merge,
): { next: Content | null; records: Records } {
  const { [owner]: ours, ...others } = target.claims;
  const leaving = ours?.added.filter((entry) => !wanted.includes(entry)) ?? [];
  const dropped = leaving.filter((entry) => !Object.values(others).some((other) => other.wanted.includes(entry)));
  const kept = entriesOf(base).filter((entry) => !dropped.includes(entry));
  const missing = wanted.filter((entry) => !kept.includes(entry));
  const claim = (wants: readonly string[], added: readonly string[]): Records["claims"][string] => ({
    wanted: wants,
    added: wants.filter((entry) => added.includes(entry)),
  });
  const claims = Object.entries(others).map(([name, one]) => [name, claim(one.wanted, [...one.added, ...leaving])]);
  if (wanted.length > 0) claims.push([owner, claim(wanted, [...(ours?.added ?? []), ...missing])]);
  const actions = [kept.length < entriesOf(base).length && "removed", missing.length > 0 && "added"].filter(Boolean);
  const next = actions.length > 0 ? contentFrom([...kept, ...missing]) : base;
  const log = [...target.log, ...actions.map((action) => `${owner} ${action}`)];
  return {
    next,
    records: {
      claims: Object.fromEntries(claims.sort()),
      log,
      made: base === target.made || base === null ? next : null,
    },
  };
}

const isSpent = ({ made, claims, file }: Target): boolean =>
  made === "" && file.live === "" && Object.keys(claims).length === 0;

/** The ways in which `merge` may get one step further on one file. `over` is set once the file is as it wants. */
function advance(
  state: State,
  op: Merging,
  name: Name,
  merge: Merge,
  isOwn: boolean,
): { next: State; then: Merging; over?: true }[] {
  const target = state[name];
  const { bases: { [name]: base, ...otherBases } = {}, awaits, ...rest } = op;
  const idle = { ...rest, bases: otherBases };
  const having = (part: Partial<Target>): State => ({ ...state, [name]: { ...target, ...part } });
  const noting = ({ log }: Records, ...more: string[]): Merging => {
    const actions = log.slice(target.log.length).map((line) => line.replace(/.* /, ""));
    return isOwn ? { ...idle, did: [...new Set([...(op.did ?? []), ...actions, ...more])].sort() } : idle;
  };
  if (target.file.tentative) {
    return decide(target.file).map(({ file, fate, effects }) =>
      fate === "withdrawn"
        ? { next: having({ file }), then: idle }
        : { next: having({ ...effects, file }), then: awaits === name ? noting(effects) : idle },
    );
  }
  const live = visible(target);
  const { next, records } = merged(target, base === undefined ? live : base, merge);
  if (base === undefined && next !== live)
    return [{ next: state, then: { ...idle, bases: { ...otherBases, [name]: live } } }];
  if (base === undefined) {
    const after = having(records);
    return isSpent(after[name])
      ? [{ next: after, then: { ...noting(records, "deleted"), bases: { ...otherBases, [name]: "" } } }]
      : [{ next: after, then: idle, over: true }];
  }
  const deletes = next === base;
  return change({ ...target.file, live }, base, deletes ? DELETED : (next as Content), records).map(
    ({ file, fate }) => {
      if (fate !== "made") return { next: having({ file }), then: fate === "stale" ? idle : { ...idle, awaits: name } };
      const after = having({ ...records, file });
      if (!isSpent(after[name])) return { next: after, then: noting(records), over: true };
      return { next: after, then: { ...noting(records, "deleted"), bases: { ...otherBases, [name]: "" } } };
    },
  );
}

const NAMES: readonly Name[] = ["settings", "rules"];

/** POLICY-11: each file of a committed install is merged, in any order, before any of them is free for other work. */
function finishing(state: State, op: Merging): Step[] {
  const owing = NAMES.filter((name) => state[name].owed);
  const isDone = owing.every((name) => state[name].owed?.done);
  return owing.flatMap((name): Step[] => {
    const owed = state[name].owed as Merge;
    const work = advance(state, op, name, owed, op.committed === true).map(({ next, then, over }) => ({
      next: over ? { ...next, [name]: { ...next[name], owed: { ...owed, done: true } } } : next,
      then,
    }));
    const isFree = isDone && !state[name].file.tentative;
    return isFree ? [...work, { next: { ...state, [name]: { ...state[name], owed: null } }, then: op }] : work;
  });
}

function returning(before: State, { owner, names, did = [], purges }: Merging): Step {
  const unlogged = (one: Target): Target => ({ ...one, log: one.log.filter((line) => !line.startsWith(`${owner} `)) });
  const state = purges ? { ...before, settings: unlogged(before.settings), rules: unlogged(before.rules) } : before;
  const conflicts = names.reduce((sum, name) => sum + state[name].file.conflicts.length, 0);
  const actions = did.filter((action) => action !== "deleted").join();
  return { next: { ...state, last: owner }, result: { changed: did.length > 0, actions, conflicts }, durable: true };
}

function merging(state: State, op: Merging): Step[] {
  const { names, owner, wanted } = op;
  if (names.some((name) => state[name].owed)) return finishing(state, op);
  if (op.committed) return [returning(state, op)];
  if (names.some((name) => state[name].file.live === UNUSABLE)) return [{ next: state, result: { refused: true } }];
  const [name = "settings", second] = names;
  if (second === undefined) {
    return advance(state, op, name, op, true).map(({ next, then, over }) =>
      over ? returning(next, then) : { next, then },
    );
  }
  const undecided = names.find((one) => state[one].file.tentative);
  if (undecided) return advance(state, op, undecided, op, false).map(({ next, then }) => ({ next, then }));
  const owing = names.map((one) => [one, { ...state[one], owed: { owner, wanted, done: false } }]);
  return [{ next: { ...state, ...Object.fromEntries(owing) }, then: { ...op, committed: true } }];
}

function step(state: State, operation: Operation): Step[] {
  if (operation.op === "merge") return merging(state, operation);
  const { name } = operation;
  const target = state[name];
  const live = visible(target);
  if (operation.op === "read") return [{ next: state, result: { content: live } }];
  if (operation.op === "edit") {
    return [{ next: state, then: { op: "save", name, content: contentFrom([...entriesOf(live), operation.label]) } }];
  }
  if (operation.op === "save") {
    const { content } = operation;
    return [
      {
        next: { ...state, [name]: { ...target, file: save(target.file, content) } },
        result: { content },
        durable: true,
      },
    ];
  }
  // A plan tells what a merge would do after it has decided a tentative change.
  const decided = decide(target.file).map(({ file, fate, effects }) => ({
    ...target,
    ...(fate !== "withdrawn" && effects),
    file,
  }));
  return [target, ...decided].map((one) => ({
    next: state,
    result: { wouldChange: merged(one, visible(one), operation).next !== visible(one) },
  }));
}

export const model: Model<State, Operation, Result> = { step };
