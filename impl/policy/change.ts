/** The change of one file, whose lock the caller holds: plan, stage, replace, and plan again if an editor was first. */
import { dirname } from "node:path";
import { MERGE_ATTEMPT_LIMIT } from "../../spec/policy/limits.js";
import type { Op, Stat } from "../../spec/syscalls.js";
import { syncFolder } from "../durable/folders.js";
import { commit, prepare, recoverJournal, type Prepared } from "../durable/journal.js";
import { listConflicts } from "../durable/leftovers.js";
import { removeUnlessChanged } from "../durable/replace.js";
import { afterCommit, bestEffort, HoldfastError } from "../sys/errors.js";
import { withLeaving } from "./installs/history.js";
import type { Job } from "./job.js";
import type { Rejection } from "./load.js";
import type { Warning } from "./notices.js";
import type { PlacedAction } from "./plan/draft.js";
import { propose, type Proposal } from "./proposal.js";
import { reportOf, withWarnings, type Report } from "./report.js";
import { newFileAttributes } from "./store/access.js";
import { hideFromGit } from "./store/git.js";
import { filling, keep } from "./store/kept.js";
import { EMPTY_LEDGER, type Ledger } from "./store/ledger.js";
import { dropLedgerBesideLink } from "./store/linked.js";
import { narrowRecords } from "./store/narrow.js";
import { isChange, ledgerAfter, updateState, type Unrecorded } from "./store/state.js";
import {
  isSameLedger,
  isSpent,
  promote,
  replaceLedger,
  stagedLedger,
  storeStub,
  stubBytes,
  succeeding,
} from "./store/stub.js";

const NO_EXCHANGE: Warning = {
  code: "no-exchange",
  message: "files cannot be exchanged here, so a save made at the very moment of the change may be lost",
};

/** An ACL shows its change in the inode's time. */
const accessOf = (stat: Stat | null | undefined): string => [stat?.mode, stat?.uid, stat?.gid, stat?.changedMs].join();

function* whyFailed(op: Op<void>): Op<string | null> {
  try {
    yield* op;
    return null;
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    return error.cause instanceof Error ? error.cause.message : error.message;
  }
}

export class FileChange {
  readonly job: Job;
  readonly path: string;
  /** The latest plan, or why there is none. */
  outcome: Proposal | Rejection = { refused: "unreadable", error: "it has not been read" };
  #ledger: Ledger;
  #nextLedger: Ledger;
  #isStaged = false;
  #prepared: Prepared | undefined;
  /** Some audit lines in the ledger are from an earlier run. */
  readonly #resumed: boolean;
  /** The changes of attempts that were committed and then forked. */
  readonly #done: PlacedAction[] = [];
  readonly #warnings: Warning[] = [];

  /** The file has been recovered, and `ledger` read since. */
  constructor(job: Job, path: string, ledger: Ledger) {
    this.job = job;
    this.path = path;
    this.#ledger = this.#nextLedger = ledger;
    this.#resumed = ledger.unlogged.some(({ state }) => state === job.state);
  }

  /** Whether the plan changes the file or its ledger. */
  get writes(): boolean {
    return (
      !("refused" in this.outcome) && (this.outcome.next !== null || !isSameLedger(this.#nextLedger, this.#ledger))
    );
  }

  *plan(): Op<void> {
    this.#isStaged = false;
    const outcome = (this.outcome = yield* propose(this.job, this.path, this.#ledger));
    if ("refused" in outcome) return;
    const { job } = this;
    const after = yield* ledgerAfter(job, this.path, this.#ledger, outcome.plan);
    const next = job.dropped ? withLeaving(after, job, job.dropped) : after;
    this.#nextLedger = outcome.next === null && isSpent(next) ? EMPTY_LEDGER : yield* succeeding(this.#ledger, next);
  }

  /** Does all that can fail for want of space or permission, and leaves the file as it is. `more` is kept with the ledger. */
  *stage(...more: [file: string, text: string][]): Op<void> {
    if ("refused" in this.outcome || this.#isStaged) return;
    const { path } = this;
    const { base, next, plan, mode } = this.outcome;
    if (next) this.#warnings.push(...(yield* hideFromGit(path, this.job.home)));
    const files = new Map([...plan.copies, ...stagedLedger(path, this.#ledger, this.#nextLedger), ...more]);
    if (next === null) yield* keep(path, files, mode);
    else {
      this.#prepared = yield* prepare(path, base, next, base ? {} : yield* newFileAttributes(path, mode), {
        keep: (staging) => filling(path, files, mode, staging),
        recordWith: (fields) => stubBytes(this.#nextLedger, fields),
      });
    }
    this.#isStaged = true;
  }

  /** Carries out the plan. Once this returns, the file and its claims are durable. */
  *apply(attempts = MERGE_ATTEMPT_LIMIT): Op<void> {
    const { path, outcome } = this;
    if ("refused" in outcome) return;
    if (outcome.next === null) {
      if (this.writes) {
        yield* this.#tidyingOnError(this.stage());
        // Otherwise a power cut could keep this ledger, and take back the unsynced save on which it was planned.
        yield* syncFolder(dirname(path));
        if (isSpent(this.#nextLedger)) yield* this.#replaceLedger(this.#nextLedger);
        else {
          yield* this.#tidyingOnError(storeStub(path, this.#nextLedger));
          this.#ledger = this.#nextLedger;
        }
      }
      // POLICY-5: also when nothing is written, since the ledger may be a dead run's and not yet synced.
      yield* afterCommit(syncFolder(dirname(path)));
      return yield* afterCommit(this.#deleteIfEmptied(outcome));
    }
    if (attempts === 0) {
      throw new HoldfastError("busy", `${path} keeps being saved by a program that takes no lock: try again`, { path });
    }
    yield* this.#tidyingOnError(this.stage());
    const prepared = this.#prepared as Prepared;
    const { outcome: fate, guard } = yield* commit(prepared);
    if (guard === "reread") this.#warnings.push(NO_EXCHANGE);
    if (fate === "undone") return yield* this.#again(attempts); // An editor was first (POLICY-2).
    this.#ledger = this.#nextLedger;
    // The records were narrowed before the plan. Since then there may be a conflict, or the file may have been closed.
    if (fate === "forked" || accessOf(prepared.like.stat) !== accessOf(outcome.base?.stat))
      yield* afterCommit(narrowRecords(path));
    if (fate === "committed") return yield* afterCommit(this.#deleteIfEmptied(outcome));
    this.#done.push(...outcome.plan.actions.filter(isChange));
    yield* afterCommit(this.#again(attempts));
  }

  /** For steps before the commit. Otherwise each failed or aborted merge would leave one more staged ledger. */
  *#tidyingOnError(steps: Op<void>): Op<void> {
    try {
      yield* steps;
    } catch (error) {
      yield* bestEffort(this.#unstage());
      throw error;
    }
  }

  /** A journal that stays may yet need what is kept, so it goes first. */
  *#unstage(): Op<void> {
    yield* recoverJournal(this.path, false);
    yield* this.tidy();
  }

  *#replaceLedger(next: Ledger): Op<void> {
    this.#ledger = yield* replaceLedger(this.path, this.#ledger, next);
  }

  *#again(attempts: number): Op<void> {
    yield* this.plan();
    yield* this.apply(attempts - 1);
  }

  /** The ledger says that we made the file until it is gone, so the next run deletes it if this one dies. */
  *#deleteIfEmptied({ deletes, base, next }: Proposal): Op<void> {
    if (!deletes || base === null) return;
    // Otherwise a power cut could bring back the journal of the change that emptied it, beside no file.
    yield* syncFolder(dirname(this.path));
    yield* removeUnlessChanged(this.path, { ...base, bytes: next ?? base.bytes });
    yield* syncFolder(dirname(this.path));
    yield* this.#replaceLedger({ ...this.#ledger, made: undefined });
    yield* syncFolder(dirname(this.path));
  }

  /** After `apply`: tidies up, and returns what the state folder is to learn of this file. */
  *conclude(): Op<Unrecorded | null> {
    const { job, path, outcome } = this;
    if (!("refused" in outcome) && outcome.hasJoined) yield* dropLedgerBesideLink(job.target);
    yield* this.tidy();
    if ("refused" in outcome) return null;
    const lines = this.#ledger.unlogged.flatMap((batch) => (batch.state === job.state ? batch.lines : []));
    return { job, path, plan: outcome.plan, lines, resumed: this.#resumed || outcome.hasJoined };
  }

  /** POLICY-3: only once the lines are in the log. */
  *#forgetLogged(): Op<void> {
    const unlogged = this.#ledger.unlogged.filter(({ state }) => state !== this.job.state);
    if (unlogged.length < this.#ledger.unlogged.length) yield* this.#replaceLedger({ ...this.#ledger, unlogged });
  }

  /** Call it once the records of every file of the install are complete. */
  *forgetDropped(): Op<void> {
    const next = withLeaving(this.#ledger, this.job, undefined);
    if (next.leaving?.length === this.#ledger.leaving?.length) return;
    yield* this.#replaceLedger(next);
    yield* this.tidy();
  }

  /** Call it once the change has no note. What it fails to do, the next merge does. */
  tidy(): Op<void> {
    return bestEffort(promote(this.path, this.#ledger));
  }

  /** `pending` is why the state folder could not be brought up to date. The ledger then keeps the lines for the next run. */
  *report(pending: string | null): Op<Report> {
    const { job, outcome } = this;
    const isRefused = "refused" in outcome;
    const whole = isRefused
      ? outcome
      : { ...outcome, plan: { ...outcome.plan, actions: [...this.#done, ...outcome.plan.actions] } };
    const report = withWarnings(reportOf(job, whole), this.#warnings);
    return {
      ...report,
      changed: report.changed || this.#done.length > 0,
      pending: isRefused ? null : (pending ?? (yield* whyFailed(this.#forgetLogged()))),
      conflicts: yield* listConflicts(this.path),
    };
  }
}

/** After `apply`: writes the audit log and the manifest of the install's `state`, and reports on each change. */
export function* acknowledge(state: string, changes: readonly FileChange[]): Op<Map<FileChange, Report>> {
  const files: Unrecorded[] = [];
  for (const change of changes) {
    const file = yield* change.conclude();
    if (file) files.push(file);
  }
  const pending = yield* whyFailed(updateState(state, files));
  const reports = new Map<FileChange, Report>();
  for (const change of changes) reports.set(change, yield* change.report(pending));
  return reports;
}
