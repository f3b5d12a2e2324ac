/** The verbs that write: lock every file, finish what dead runs left, plan them all, and then change them. */
import { dirname } from "node:path";
import { MERGE_ATTEMPT_LIMIT } from "../../spec/policy/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { listConflicts } from "../durable/leftovers.js";
import { lockPathOf } from "../durable/lock.js";
import { isUntrusted } from "../durable/own.js";
import { exists } from "../durable/read.js";
import { recover } from "../durable/recovery.js";
import type { TransactionNote } from "../durable/transaction.js";
import { afterCommit, HoldfastError, isDenied } from "../sys/errors.js";
import { acknowledge, FileChange } from "./change.js";
import { lookAt } from "./inspect.js";
import type { Install } from "./job.js";
import { locate, rejectionFor, type Rejection } from "./load.js";
import { calledOff, combined, reportOf, skipOf, type Report } from "./report.js";
import { inLockOrder, lockedAll, sitesOf, type Site } from "./sites.js";
import { mayWriteIn, unlessShutOut } from "./store/access.js";
import { narrowRecords } from "./store/narrow.js";
import { purge } from "./store/state.js";
import { currentLedger } from "./store/stub.js";
import { finish, transact, unfinishedAt } from "./transaction.js";

type Located = Site & { readonly path: string };

/** What a round under the locks came to: the reports, or something to do without the locks before the next round. */
type Round =
  { readonly reports: Report[] } | { readonly unfinished: TransactionNote | null; readonly install?: Install };

/** Whether the lock of `path` is `absent`, can be taken, or is `barred` to us, as it is in a read-only folder. */
function* lockState(path: string): Op<"absent" | "there" | "barred"> {
  if (!(yield* mayWriteIn(dirname(path)))) return "barred";
  return (yield* exists(lockPathOf(path))) ? "there" : "absent";
}

/**
 * The reports for the sites that need no lock, since nothing can or will be written there. A lock file is never
 * deleted, so an uninstall with nothing to do, and an install that is refused, should not make one.
 */
function* settledWithoutLock(sites: readonly Site[], isAtomic: boolean): Op<Map<Site, Report>> {
  const settled = new Map<Site, Report>();
  for (const site of sites) {
    const { job, path } = site;
    const state = typeof path === "string" ? yield* lockState(path) : "barred";
    if (state === "there" || (state === "absent" && !job.remove && !(isAtomic && sites.length > 1))) continue;
    const { report } = yield* lookAt(site);
    const isIdle = (isAtomic && !report.ok) || skipOf(report) ? true : job.remove === true && !report.changed;
    // A lock that has appeared meanwhile may be that of a run which has changed what we saw.
    if (state === "barred" || (isIdle && (yield* lockState(path as string)) === "absent")) settled.set(site, report);
  }
  return settled;
}

function* recovered(path: string): Op<{ note: TransactionNote | null }> {
  yield* recover(path);
  yield* narrowRecords(path);
  return { note: yield* unfinishedAt(path) };
}

function* applyAll(changes: readonly FileChange[]): Op<void> {
  const [only, second] = changes.filter(({ writes }) => writes);
  // The files that stay as they are get a note too, so that the next command on any file finishes the install.
  if (second) return yield* transact(changes as [FileChange, ...FileChange[]]);
  if (only) yield* only.apply();
  for (const change of changes) if (change !== only) yield* change.apply();
}

/** `sites` are in lock order. `waiting` are the files whose unfinished job has been tried, and has to wait. */
function* round(sites: readonly Located[], isAtomic: boolean, waiting: ReadonlySet<string>): Op<Round> {
  const changes = new Map<Located, FileChange | Rejection>();
  for (const site of sites) {
    const { job, path } = site;
    // While we waited for the lock, the file may have become a link to another.
    if ((yield* locate(job.target)) !== path) return { unfinished: null };
    const state = yield* unlessShutOut(recovered(path));
    const note = "note" in state ? state.note : null;
    if (note && !(note.files.length === 1 && waiting.has(path))) return { unfinished: note };
    const ledger = "refused" in state ? state : yield* currentLedger(path);
    const change = "refused" in ledger ? ledger : new FileChange(job, path, ledger);
    if (change instanceof FileChange) yield* change.plan();
    // It has been mended since, so the job that waited comes first.
    if (note && change instanceof FileChange && !("refused" in change.outcome)) return { unfinished: note };
    changes.set(site, change);
  }
  const planned = [...changes].map(([{ job }, one]) => reportOf(job, one instanceof FileChange ? one.outcome : one));
  const reports: Report[] = [];
  // POLICY-7, POLICY-11: all are planned before any is written, so one refusal changes no file.
  if (planned.some(({ ok, refused }) => (isAtomic ? !ok : refused !== null))) {
    for (const [index, { path }] of sites.entries())
      reports.push({ ...(planned[index] as Report), conflicts: yield* listConflicts(path) });
    return { reports: isAtomic ? calledOff(reports) : reports };
  }
  const all = [...changes.values()].map((one, index) =>
    skipOf(planned[index] as Report) ? undefined : (one as FileChange),
  );
  const made = all.filter((one) => one !== undefined);
  yield* applyAll(made);
  const acknowledged = made[0] && (yield* afterCommit(acknowledge(made[0].job.state, made)));
  for (const [index, change] of all.entries())
    reports.push((change ? acknowledged?.get(change) : planned[index]) as Report);
  if (reports.every(({ pending }) => pending === null))
    for (const change of made) yield* afterCommit(change.forgetDropped());
  return { reports };
}

/**
 * POLICY-4: which files to lock was decided without a lock. A run that came first may have changed those that we left
 * `unlocked`, and so made their locks, or may have added to those that this version must leave.
 */
function* unlessOvertaken(install: Install, unlocked: Iterable<Site>, work: Op<Round>): Op<Round> {
  const filesOf = ({ jobs }: Install): string => jobs.map(({ target }) => target).join("\0");
  const now = install.afresh ? yield* install.afresh() : install;
  if (filesOf(now) !== filesOf(install)) return { unfinished: null, install: now };
  for (const { path } of unlocked)
    if (typeof path === "string" && (yield* lockState(path)) === "there") return { unfinished: null };
  return yield* work;
}

/** A lock file that we may not open, or a name that a stranger has taken, is a refusal like any other. */
function shutOutOf(sites: readonly Located[], error: unknown): Report[] {
  if (!(error instanceof HoldfastError)) throw error;
  if (isUntrusted(error)) return sites.map(({ job }) => reportOf(job, rejectionFor(error)));
  if (!isDenied(error) || !sites.some(({ path }) => lockPathOf(path) === error.path)) throw error;
  const rejection = {
    refused: "unreadable",
    error: `${error.message}. To share the file, let its other users read this lock`,
  } as const;
  return sites.map(({ job }) => reportOf(job, rejection));
}

/** Carries out the jobs of `install` as one step. */
export function* merge(install: Install): Op<Report> {
  const isAtomic = install.targets !== undefined;
  const waiting = new Set<string>();
  for (let rounds = 0; rounds < MERGE_ATTEMPT_LIMIT + 2 * install.jobs.length; rounds++) {
    const sites = yield* sitesOf(install.jobs);
    const reports = yield* settledWithoutLock(sites, isAtomic);
    const inOrder = (): Report[] => sites.map((site) => reports.get(site)).filter((one) => one !== undefined);
    if (isAtomic && inOrder().some(({ ok }) => !ok)) {
      for (const site of sites) if (!reports.has(site)) reports.set(site, (yield* lookAt(site)).report);
      return combined(install, calledOff(inOrder()));
    }
    const byPath = new Map(
      sites.filter((site): site is Located => !reports.has(site)).map((site) => [site.path, site]),
    );
    const paths = yield* inLockOrder([...byPath.keys()]);
    const ordered = paths.map((path) => byPath.get(path) as Located);
    let outcome: Round;
    try {
      // POLICY-4: each file is recovered, read, planned and changed under the locks of all.
      outcome = yield* lockedAll(paths, unlessOvertaken(install, reports.keys(), round(ordered, isAtomic, waiting)));
    } catch (error) {
      outcome = { reports: shutOutOf(ordered, error) };
    }
    if ("reports" in outcome) {
      for (const [index, report] of outcome.reports.entries()) reports.set(ordered[index] as Site, report);
      return combined(install, inOrder());
    }
    install = outcome.install ?? install;
    if (outcome.unfinished) yield* finish(outcome.unfinished);
    if (outcome.unfinished?.files.length === 1) waiting.add(outcome.unfinished.files[0]);
  }
  const path = install.jobs[0]?.target;
  throw new HoldfastError(
    "busy",
    `an unfinished install that includes ${path} could not be finished: try again, as the user who began it`,
    { path },
  );
}

export function* mergeAndPurge(install: Install): Op<Report> {
  const report = yield* merge(install);
  function* purging(): Op<void> {
    const paths = (yield* sitesOf(install.jobs)).flatMap(({ path }) => (typeof path === "string" ? [path] : []));
    yield* purge(paths, install.state);
  }
  if (report.ok && report.pending === null) yield* afterCommit(purging());
  return report;
}
