/** The verbs that write: under the file's lock, recover, plan, commit, and then bring the state folder up to date. */
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { MERGE_ATTEMPT_LIMIT, SETTINGS_LIMIT_BYTES } from "../../spec/policy/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { syncFolder } from "../files/folders.js";
import { holding, locked, lockPathOf, openLock } from "../files/lock.js";
import { exists, type FileContent } from "../files/read.js";
import { cleanUpStaged } from "../files/staging.js";
import { listConflicts, recoverSwap } from "../files/swap.js";
import type { Attributes } from "../files/write.js";
import { afterCommit, HoldfastError } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { appendLines, auditPath, completeLines, timestamp } from "./audit.js";
import type { Step } from "./draft.js";
import { commit, recover, storeLedger } from "./journal.js";
import { EMPTY_LEDGER, type Ledger } from "./ledger.js";
import { manifestPath, stamp } from "./manifest.js";
import type { Plan } from "./planner.js";
import { locate, propose, reportOf, type Job, type Proposal, type Report } from "./proposal.js";
import { canonical, pathName } from "./values.js";

const CHANGES: readonly string[] = ["created", "repaired", "reseeded", "removed"];
const NO_EXCHANGE =
  "this filesystem cannot exchange files, so a save made at the very moment of the change may be lost";

/** One run, as it goes from attempt to attempt. */
interface Run {
  readonly job: Job;
  readonly path: string;
  ledger: Ledger;
  /** Some lines in the ledger are from an earlier run, which may have logged a part of them. */
  readonly resumed: boolean;
  /** The changes of attempts that were committed and then forked. */
  readonly done: Step[];
  readonly warnings: Set<string>;
}

function* attributesFor(path: string, base: FileContent | null): Op<Attributes> {
  if (base) return { ...base.stat, insistOnOwner: true };
  // A file that root makes in somebody's folder must be readable by them.
  const { uid, gid } = yield* sys.stat(dirname(path));
  return { mode: 0o600, ...(uid !== 0 && { uid, gid }) };
}

/** POLICY-10: the fields that say what happened. None of them holds a value from the file. */
function fieldsFor(job: Job, plan: Plan, { surface, action, detail, path }: Step): Record<string, string | null> {
  if (job.verb !== "flags") {
    return { surface, action, detail, content_sha256: action === "refused" ? null : plan.digestAt(path) };
  }
  const rule = job.rules.find((one) => pathName(one.path) === pathName(path));
  const type = rule?.kind === "value" && typeof rule.value === "boolean" ? "bool" : "str";
  return { surface: `config:${pathName(path)}`, action: "set", detail: type, content_sha256: null };
}

/** The ledger after `plan`, with its audit lines. A refusal is logged when it first appears. */
function* ledgerAfter({ job, path, ledger }: Run, plan: Plan): Op<Ledger> {
  const { verb, owner, state } = job;
  const known = new Set(ledger.holdings.find((holding) => holding.owner === owner)?.refused);
  const logged = plan.steps.filter(
    ({ action, surface }) =>
      CHANGES.includes(action) || (action === "refused" && verb !== "flags" && !known.has(surface)),
  );
  // Flags are the operator's choices, so nobody claims them.
  const after = verb === "flags" ? ledger : plan.ledger;
  if (logged.length === 0) return after;
  const common = { verb, owner, target: path, ts: timestamp(yield* sys.now()) };
  const id = yield* sys.random();
  const lines = logged.map((step, index) =>
    canonical({ ...common, ...fieldsFor(job, plan, step), id: `${id}-${index}` }),
  );
  return { ...after, unlogged: [...after.unlogged, { state, lines }] };
}

function* updateState({ job, path, resumed }: Run, plan: Plan, lines: readonly string[]): Op<void> {
  // POLICY-8: a write sweeps for itself, but this run may have nothing to write.
  for (const target of [manifestPath(job.state), auditPath(job.state)]) yield* cleanUpStaged(target);
  if (lines.length > 0) yield* (resumed ? completeLines : appendLines)(job.state, lines);
  if (job.verb !== "flags") yield* stamp(job.state, path, job.remove ? { ...job, rules: [] } : job, plan);
}

/** Returns why the state folder could not be brought up to date. The ledger then keeps the lines for the next run. */
function* record(run: Run, { plan, base }: Proposal): Op<string | null> {
  const { job, path, ledger } = run;
  const lines = ledger.unlogged.flatMap((batch) => (batch.state === job.state ? batch.lines : []));
  try {
    // Several files may share one state folder. Its lock is always taken second, so no two runs wait for each other.
    const lock = yield* openLock(lockPathOf(manifestPath(job.state)), 0o700);
    yield* holding(lock, job.state, updateState(run, plan, lines));
    if (lines.length === 0) return null;
    const unlogged = ledger.unlogged.filter((batch) => batch.state !== job.state);
    yield* storeLedger(path, { ...ledger, unlogged }, yield* attributesFor(path, base));
    return null;
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    return error.cause instanceof Error ? error.cause.message : error.message;
  }
}

function* acknowledge(run: Run, proposal: Proposal): Op<Report> {
  const { job, path, done } = run;
  // POLICY-5: also when the file is unchanged, since the ledger may be new, or a dead run's and not yet synced.
  if (proposal.next === null) yield* syncFolder(dirname(path));
  const steps = [...done, ...proposal.plan.steps];
  const report = reportOf(job, { ...proposal, plan: { ...proposal.plan, steps } });
  return {
    ...report,
    changed: report.changed || done.length > 0,
    warnings: [...report.warnings, ...run.warnings],
    pending: yield* record(run, proposal),
    conflicts: yield* listConflicts(path),
  };
}

function* attempt(run: Run, left: number): Op<Report> {
  const { job, path } = run;
  const proposal = yield* propose(job, path, run.ledger);
  if ("refused" in proposal) {
    return { ...reportOf(job, proposal), changed: run.done.length > 0, conflicts: yield* listConflicts(path) };
  }
  const { base, next, plan } = proposal;
  const ledger = yield* ledgerAfter(run, plan);
  if (next === null) {
    // Compared as it would be read back, so that a run with nothing to do writes nothing.
    if (!isDeepStrictEqual(JSON.parse(JSON.stringify(ledger)), run.ledger)) {
      // Otherwise a power cut could keep this ledger, and take back the unsynced save on which it was planned.
      yield* syncFolder(dirname(path));
      yield* storeLedger(path, ledger, yield* attributesFor(path, base));
      run.ledger = ledger;
    }
    return yield* afterCommit(acknowledge(run, proposal));
  }

  if (left === 0) {
    throw new HoldfastError("busy", `${path} keeps being saved by a program that takes no lock: try again`, { path });
  }
  const { outcome, guard } = yield* commit(path, base, next, ledger, yield* attributesFor(path, base));
  if (guard === "reread") run.warnings.add(NO_EXCHANGE);
  if (outcome === "undone") return yield* attempt(run, left - 1);
  run.ledger = ledger;
  if (outcome === "committed") return yield* afterCommit(acknowledge(run, proposal));
  for (const step of plan.steps) if (CHANGES.includes(step.action)) run.done.push(step);
  return yield* afterCommit(attempt(run, left - 1));
}

function* mergeLocked(job: Job, path: string): Op<Report> {
  // `updateJson` takes the same lock, and may have died with somebody's save in its hands.
  yield* recoverSwap(path, SETTINGS_LIMIT_BYTES);
  const ledger = yield* recover(path);
  const resumed = ledger.unlogged.some(({ state }) => state === job.state);
  return yield* attempt({ job, path, ledger, resumed, done: [], warnings: new Set() }, MERGE_ATTEMPT_LIMIT);
}

/** POLICY-4: carries out `job` as one step. */
export function* merge(job: Job): Op<Report> {
  const path = yield* locate(job.target);
  if (typeof path !== "string") return reportOf(job, path);
  // An uninstall should not make the folder that it has nothing to remove from.
  if (job.remove && !(yield* exists(dirname(path)))) return reportOf(job, yield* propose(job, path, EMPTY_LEDGER));
  return yield* locked(path, mergeLocked(job, path));
}
