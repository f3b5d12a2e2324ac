/** Reads the file and plans its change. The verbs that write and those that only look both start here. */
import { SETTINGS_LIMIT_BYTES } from "../../spec/policy/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { requireFile, type FileContent } from "../files/read.js";
import { resolveTarget } from "../files/target.js";
import type { Action, Manner } from "./draft.js";
import { claimKey, type Ledger } from "./ledger.js";
import { loadPatiently, rejectionFor, type Refused, type Rejection } from "./load.js";
import { plan, type Plan } from "./planner.js";
import type { Rules } from "./rules.js";
import { parse, type Document } from "./syntax.js";
import { typeName } from "./tree.js";

export type Verb = "status" | "plan" | "assert" | "restore" | "remove" | "harden" | "flags";

export interface Job extends Rules, Manner {
  readonly verb: Verb;
  /** The file as the caller named it, and the state folder. */
  readonly target: string;
  readonly state: string;
  /** Takes the owner's entries out. */
  readonly remove?: boolean | undefined;
}

/** What a verb did, or for `status` and `plan` what it would do. */
export interface Report {
  readonly verb: Verb;
  readonly settings_path: string;
  readonly changed: boolean;
  /** Why the whole file was left alone. `error` then says so in words, with the line and column of bad syntax. */
  readonly refused: Refused | null;
  readonly error: string | null;
  readonly actions: readonly Action[];
  readonly warnings: readonly string[];
  /** Files holding saves by others that could not be put back. Each is reported until somebody removes it. */
  readonly conflicts: readonly string[];
  /** Why the audit log or the manifest is behind the file. The next run that writes brings them up to date. */
  readonly pending: string | null;
}

export interface Proposal {
  readonly base: FileContent | null;
  readonly before: string;
  readonly plan: Plan;
  /** The new content, if it differs. */
  readonly next: Uint8Array | null;
  readonly warnings: readonly string[];
}

/** The file that the target's links lead to. */
export function* locate(target: string): Op<string | Rejection> {
  try {
    const { path, stat } = yield* resolveTarget(target);
    if (stat) requireFile(path, stat);
    return path;
  } catch (error) {
    return rejectionFor(error);
  }
}

/** The kind of value that the policy takes the whole file to be. */
function rootKind({ rules }: Job): "object" | "array" | undefined {
  const rule = rules.find(({ kind }) => kind !== "operator");
  return (
    rule && (typeof rule.path[0] === "number" || (rule.kind === "items" && !rule.path.length) ? "array" : "object")
  );
}

function obstacleTo(path: string, base: FileContent | null, next: Uint8Array): Rejection | undefined {
  if (next.length > SETTINGS_LIMIT_BYTES) {
    const error = `${path} would grow to ${next.length} bytes, over the limit of ${SETTINGS_LIMIT_BYTES}`;
    return { refused: "oversized", error };
  }
  if (base && base.stat.links > 1) {
    const error = `${path} has another hard link, which a change would leave behind: use a symbolic link`;
    return { refused: "hard-link", error };
  }
  if (base && !(base.stat.mode & 0o200)) {
    return { refused: "read-only", error: `${path} is read-only: make it writable to allow the change` };
  }
  return undefined;
}

/** `ledger`, as if the owner had also added every entry that matches the policy. */
function claiming(job: Job, scratch: Document, ledger: Ledger): Ledger {
  const { owner } = job;
  const isOurs = (holding: Ledger["holdings"][number]): boolean => holding.owner === owner;
  const others = ledger.holdings.filter((holding) => !isOurs(holding));
  // A dry run of a first assert. With our earlier claims, it would forget those that the policy no longer has.
  const matching = plan(scratch, { ...ledger, holdings: others }, job).ledger.holdings.find(isOurs)?.claims ?? [];
  const earlier = ledger.holdings.find(isOurs)?.claims ?? [];
  // The last wins: what we did add is on record best, with the value that it overwrote.
  const claims = [...earlier, ...matching, ...earlier.filter(({ added }) => added)];
  const distinct = new Map(claims.map((claim) => [claimKey(claim), claim]));
  return { ...ledger, holdings: [...others, { owner, claims: [...distinct.values()], refused: [] }] };
}

function planFor(job: Job, read: () => Document, document: Document, ledger: Ledger): Plan {
  if (!job.remove) return plan(document, ledger, job);
  return plan(document, job.claim ? claiming(job, read(), ledger) : ledger, { owner: job.owner, rules: [] });
}

export function* propose(job: Job, path: string, ledger: Ledger): Op<Proposal | Rejection> {
  const loaded = yield* loadPatiently(path);
  if (loaded && "refused" in loaded) return loaded;
  const kind = rootKind(job);
  const before = loaded?.text ?? (kind === "array" ? "[]\n" : "{}\n");
  const read = (): Document => parse(path, before);
  const document = loaded?.document ?? read();
  const root = document.root.value;
  if (kind && root.kind !== kind) {
    return { refused: "not-an-object", error: `${path} holds ${typeName(root)}, not an ${kind}` };
  }
  const planned = planFor(job, read, document, ledger);
  const base = loaded?.file ?? null;
  const next = planned.text === before ? null : Buffer.from(planned.text);
  const warnings = job.remove ? [] : [...job.warnings];
  if (job.runtime === "claude-code" && document.liberties.size > 0) {
    const found = [...document.liberties].join(" and ");
    warnings.push(`${job.target} has ${found}. Claude Code reads strict JSON only, and may ignore the whole file`);
  }
  return (next && obstacleTo(path, base, next)) ?? { base, before: base ? before : "", plan: planned, next, warnings };
}

export function reportOf(job: Job, outcome: Proposal | Rejection): Report {
  const blank = { verb: job.verb, settings_path: job.target, changed: false, refused: null, error: null };
  const rest = { actions: [], warnings: [], conflicts: [], pending: null };
  if ("refused" in outcome) return { ...blank, ...rest, ...outcome };
  const actions = outcome.plan.steps.map(({ path: _, ...action }) => action);
  return { ...blank, ...rest, changed: outcome.next !== null, actions, warnings: outcome.warnings };
}
