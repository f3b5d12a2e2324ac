/**
 * What callers and operators may see of the files that policies are merged into.
 *
 * - A merge gives a file the content that `policy/ownership.ts` says. If an editor saves meanwhile, `shared-file.ts`
 *   says what may show, and the merge goes on from the save.
 * - An install is a merge of several files. They change one at a time, so an interrupted one may show in any of them.
 *   The next merge finds it whole or absent.
 * - The two files are a project. A copy of it starts with the same files and claims, and has nothing else in common.
 */
import type { Model, Outcome } from "../spec/model.js";
import {
  claimantOf,
  contentFrom,
  entriesOf,
  merged,
  PARTS,
  without,
  type Records,
  type Wish,
} from "./policy/ownership.js";
import { change, decide, giveBack, holding, save, type Content, type SharedFile } from "./shared-file.js";

export { contentFrom, entriesOf, PARTS, type Content };
export const UNUSABLE: Content = "unusable";
/** What a tentative deletion shows. A reader finds no file. */
const GONE: Content = "gone";

export const NAMES = ["settings", "rules"] as const;
export type Name = (typeof NAMES)[number];

export interface Target extends Records {
  readonly file: SharedFile<Records>;
  /** By owner, how many of its changes are sure to be in its audit log. The rest follow with its next merge. */
  readonly logged: Readonly<Record<string, number>>;
  /** POLICY-9: the claimants whose manifests are sure to have a stamp for it (true), or to have none (false). */
  readonly stamped: Readonly<Record<string, boolean | undefined>>;
}

/** A wish for several files. */
interface Version extends Wish {
  /** A file that only an earlier version of the policy listed, and of which nothing is wanted now. */
  readonly dropped?: Name | undefined;
}

/** An install that will be whole, whatever becomes of its caller. */
export interface Install extends Version {
  /** The files that do not show it yet. */
  readonly behind: readonly Name[];
  /** The files that have had no merge since. If an editor takes its entries out of one, they may come back. */
  readonly fresh: readonly Name[];
}

export interface State extends Readonly<Record<Name, Target>> {
  readonly install: Install | null;
  /** The claimant of the last merge that returned, and the files that its manifest therefore describes. */
  readonly last: { readonly claimant: string; readonly names: readonly Name[] } | null;
  /** A link, or a file of a stranger's, stands under the name of a record. */
  readonly isPlanted?: true;
  readonly copy?: State;
}

/**
 * A merge's try at one file: the content that it found there, that its change is `shown` and hides a save, or that it
 * has `forked` and may yet give the later save its place back.
 */
type Attempt = { readonly found: Content | null } | "shown" | "forked";

export interface Merge extends Version {
  readonly op: "merge";
  readonly names: readonly Name[];
  /** It also deletes its owner's audit log. */
  readonly purges?: true;
  /** An editor saves this in the settings, if the merge comes to replace them. */
  readonly meets?: Content | undefined;
  /** The rest is set while it runs. It has its `report` once the files are as it wants them. */
  readonly attempts?: Partial<Record<Name, Attempt | undefined>>;
  readonly did?: readonly string[];
  readonly isInstalling?: true;
  readonly report?: Result;
}

export type Operation = (InProject & { readonly inCopy?: true }) | { readonly op: "copy" };

type InProject =
  | Merge
  | ({ readonly op: "plan"; readonly name: Name } & Wish)
  | { readonly op: "read"; readonly name: Name }
  /** An editor reads, and later saves what it read with its label added. */
  | { readonly op: "edit"; readonly name: Name; readonly label: string }
  | { readonly op: "save"; readonly name: Name; readonly content: Content }
  /** The operator adds a part to our entry, with a tool that takes the lock. */
  | { readonly op: "extend"; readonly name: Name; readonly part: string }
  /** A `writeAtomic`. It is no editor's save, so no change hides it even for a moment. */
  | { readonly op: "write"; readonly name: Name; readonly content: Content };

export type Result =
  | { readonly content: Content | null }
  | { readonly wouldChange: boolean }
  | { readonly changed: boolean; readonly actions: string; readonly conflicts: number }
  | { readonly refused: true }
  | { readonly copied: true };

type Step = Outcome<State, Operation, Result>;

export const visible = ({ file }: Target): Content | null => (file.live === GONE ? null : file.live);

export function untouched(live: Content | null): Target {
  return { file: holding(live), claims: {}, changes: {}, made: null, logged: {}, stamped: {} };
}

interface Move {
  readonly target: Target;
  readonly attempt?: Attempt;
  readonly did?: readonly string[];
  /** The file is as the wish has it. */
  readonly isMet?: boolean;
}

/** What may happen next to a file that is being brought to `wish`. */
function moves(target: Target, wish: Wish, attempt?: Attempt): Move[] {
  const { file } = target;
  const news = ({ changes }: Records): readonly string[] =>
    changes[wish.owner]?.slice(target.changes[wish.owner]?.length) ?? [];
  if (file.tentative) {
    return decide(file).map(({ file, fate, effects }) =>
      fate === "withdrawn"
        ? { target: { ...target, file } }
        : {
            target: { ...target, ...effects, file },
            did: attempt === "shown" ? news(effects) : [],
            ...(fate === "forked" && { attempt: "forked" as const }),
          },
    );
  }
  if (attempt === "forked") return [{ target }, { target: { ...target, file: giveBack(file) } }];
  if (typeof attempt !== "object") {
    const { content, records } = merged(target, file.live, wish);
    if (content === file.live) return [{ target: { ...target, ...records }, isMet: true }];
    return [{ target, attempt: { found: file.live }, did: content === null ? ["deleted"] : [] }];
  }
  const { content, records } = merged(target, attempt.found, wish);
  if (content === attempt.found) return [{ target }];
  return change(file, attempt.found, content ?? GONE, records).map(({ file, fate }): Move => {
    if (fate !== "made") return { target: { ...target, file }, ...(fate === "tentative" && { attempt: "shown" }) };
    // A file that this change has emptied may have yet to go.
    const isMet = merged(records, content, wish).content === content;
    return { target: { ...target, ...records, file: { ...file, live: content } }, did: news(records), isMet };
  });
}

/** The {@link moves} of one file, as steps of `op`. It reports only what it does for its own wish. */
function advance(state: State, op: Merge, name: Name, wish: Version): { next: State; then: Merge; isMet: boolean }[] {
  const isOwn = wish === op || op.isInstalling;
  const here = wish.dropped === name ? { ...wish, wanted: [] } : wish;
  // Until the merge returns, its stamp may be there or not.
  const { [claimantOf(wish)]: _, ...stamped } = state[name].stamped;
  return moves({ ...state[name], stamped }, here, op.attempts?.[name]).map(
    ({ target, attempt, did = [], isMet = false }) => ({
      next: { ...state, [name]: target },
      then: {
        ...op,
        attempts: { settings: op.attempts?.settings, rules: op.attempts?.rules, [name]: attempt },
        did: [...new Set([...(op.did ?? []), ...(isOwn ? did : [])])].sort(),
      },
      isMet,
    }),
  );
}

/** A merge that is killed from here on has changed its files, and may not have logged that. */
function reporting(state: State, op: Merge): Step {
  const { names, did = [] } = op;
  const conflicts = names.flatMap((name) => state[name].file.conflicts).length;
  const report = { changed: did.length > 0, actions: without(did, ["deleted"]).join(), conflicts };
  return { next: state, then: { ...op, report } };
}

/** POLICY-3 and POLICY-5: when a merge returns, its files and its owner's log are complete, and stay so. */
function returning(state: State, op: Merge, result: Result): Step {
  const { owner, names, purges } = op;
  function audited(name: Name): Target {
    const { stamped, claims } = state[name];
    const target = names.includes(name)
      ? { ...state[name], stamped: { ...stamped, [claimantOf(op)]: claimantOf(op) in claims } }
      : state[name];
    const changes = purges ? { ...target.changes, [owner]: [] } : target.changes;
    const count = changes[owner]?.length;
    const isKnown = count !== undefined && (purges || names.includes(name));
    return isKnown ? { ...target, changes, logged: { ...target.logged, [owner]: count } } : target;
  }
  return {
    next: {
      ...state,
      settings: audited("settings"),
      rules: audited("rules"),
      last: { claimant: claimantOf(op), names },
    },
    result,
    durable: true,
  };
}

/** The steps of a merge on files that no earlier install has left behind. */
function ownSteps(state: State, op: Merge): Step[] {
  const { names, owner, scope, wanted, takes, dropped } = op;
  if (state.isPlanted) return [{ next: state, result: { refused: true } }];
  // POLICY-7, and POLICY-11: one file that cannot be read stops them all.
  if (names.some((name) => state[name].file.live === UNUSABLE)) return [{ next: state, result: { refused: true } }];
  const name = names.length === 1 ? names[0] : names.find((one) => state[one].file.tentative);
  if (name) {
    return advance(state, op, name, op).map(({ next, then, isMet }) =>
      isMet ? reporting(next, then) : { next, then },
    );
  }
  if (op.isInstalling) return [reporting(state, op)];
  const install = {
    owner,
    ...(scope && { scope }),
    wanted,
    ...(takes && { takes }),
    ...(dropped && { dropped }),
    behind: names,
    fresh: names,
  };
  return [{ next: { ...state, install }, then: { ...op, isInstalling: true } }];
}

/** POLICY-11: the files of an install catch up in any order, and a merge of any of them waits until all have. */
function mergeSteps(state: State, op: Merge): Step[] {
  if (op.report) return [returning(state, op, op.report)];
  const { install } = state;
  if (!install?.fresh.some((name) => op.names.includes(name))) return ownSteps(state, op);
  const catchingUp = install.fresh.flatMap((name) =>
    advance(state, op, name, install).map(({ next, then, isMet }) => ({
      next: isMet ? { ...next, install: { ...install, behind: without(install.behind, [name]) } } : next,
      then,
    })),
  );
  if (install.behind.length > 0) return catchingUp;
  const fresh = without(install.fresh, op.names);
  return [...catchingUp, ...ownSteps({ ...state, install: fresh.length > 0 ? { ...install, fresh } : null }, op)];
}

function meeting(state: State, { meets, ...op }: Merge): Step[] {
  const { settings } = state;
  return meets === undefined || op.report
    ? []
    : [{ next: { ...state, settings: { ...settings, file: save(settings.file, meets) } }, then: op }];
}

function stepInProject(state: State, operation: InProject): Step[] {
  if (operation.op === "merge") return [...mergeSteps(state, operation), ...meeting(state, operation)];
  const { name } = operation;
  const target = state[name];
  switch (operation.op) {
    case "read":
      return [{ next: state, result: { content: visible(target) } }];
    case "edit": {
      const content = contentFrom([...entriesOf(visible(target)), operation.label]);
      return [{ next: state, then: { op: "save", name, content } }];
    }
    case "save": {
      const { content } = operation;
      const next = { ...state, [name]: { ...target, file: save(target.file, content) } };
      return [{ next, result: { content }, durable: true }];
    }
    case "extend": {
      const found = entriesOf(visible(target));
      const content = contentFrom(found.includes("entry") ? [...new Set([...found, operation.part])] : found);
      return [
        {
          next: { ...state, [name]: { ...target, file: { ...target.file, live: content } } },
          result: { content },
          durable: true,
        },
      ];
    }
    case "write": {
      const { content } = operation;
      // It decides a tentative change first, as every holder of the lock does.
      if (target.file.tentative) {
        const decided = moves(target, { owner: "", wanted: [] });
        return decided.map((move) => ({ next: { ...state, [name]: move.target }, then: operation }));
      }
      const file = { ...target.file, live: content, byEditor: false };
      return [{ next: { ...state, [name]: { ...target, file } }, result: { content }, durable: true }];
    }
    case "plan": {
      if (state.isPlanted) return [{ next: state, result: { wouldChange: false } }];
      // It may speak of the file as it is, or as it will be once a tentative change is decided.
      const decided = target.file.tentative ? moves(target, operation).map((move) => move.target) : [];
      return [target, ...decided].map((one) => ({
        next: state,
        result: { wouldChange: merged(one, visible(one), operation).content !== visible(one) },
      }));
    }
  }
}

/** POLICY-15: what is done in one project leaves the other as it is. */
function step(state: State, operation: Operation): Step[] {
  if (operation.op === "copy") return [{ next: { ...state, copy: state }, result: { copied: true }, durable: true }];
  if (!operation.inCopy || !state.copy) return stepInProject(state, operation);
  return stepInProject(state.copy, operation).map((outcome) => ({
    ...outcome,
    next: { ...state, copy: outcome.next },
    ...("then" in outcome && { then: { ...outcome.then, inCopy: true } }),
  }));
}

export const model: Model<State, Operation, Result> = { step };
