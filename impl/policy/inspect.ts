/** The verbs that only look. They create nothing, not even a lock file. */
import { dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { listConflicts } from "../durable/leftovers.js";
import { lockOrClose, lockPathOf } from "../durable/lock.js";
import { openOwn, requireNoSquatter } from "../durable/own.js";
import { exists } from "../durable/read.js";
import * as sys from "../sys/calls.js";
import { DENIED } from "../sys/errors.js";
import { unifiedDiff } from "./diff.js";
import type { Install } from "./job.js";
import { maskFor } from "./masking.js";
import type { Action } from "./plan/draft.js";
import { propose, type Proposal } from "./proposal.js";
import { calledOff, combined, reportOf, skipOf, type Report } from "./report.js";
import { inLockOrder, lockedAll, sitesOf, type Site } from "./sites.js";
import { unlessShutOut } from "./store/access.js";
import { readManifest, type Manifest } from "./store/manifest.js";
import { foreseeLedger } from "./store/stub.js";

export interface PlanReport extends Report {
  /** One unified diff of all the files, for people to read. All that is not ours is hidden in it. */
  readonly diff: string;
}

export interface Drift {
  readonly surface: string;
  readonly status: "missing" | "diverged" | "adopted" | "refused" | "unreadable";
  /** The surface without its prefix, or the file. */
  readonly where: string;
  readonly detail: string;
  /** For a policy with `targets`: the file that has drifted. */
  readonly file?: string;
}

export interface StatusReport extends Report {
  readonly drift: {
    readonly settings_path: string;
    readonly runtime: string;
    /** True if every finding is `adopted`. An assert then leaves the file as it is. */
    readonly ok: boolean;
    readonly findings: readonly Drift[];
  };
  readonly manifest: Manifest | null;
  readonly manifest_error: string | null;
}

interface Look {
  readonly report: Report;
  readonly proposal?: Proposal;
}

/** Plans the job of `site` on what recovery would leave. It takes no lock. */
export function* lookAt({ job, path }: Site): Op<Look> {
  const foreseen = typeof path === "string" ? yield* foreseeLedger(path) : path;
  if ("refused" in foreseen) return { report: reportOf(job, foreseen) };
  const { ledger, source, interrupted } = foreseen;
  const outcome = yield* propose(job, path as string, ledger, source);
  const behind = interrupted || ledger.unlogged.some(({ state }) => state === job.state);
  const pending = behind ? "an earlier run did not finish" : null;
  const report = { ...reportOf(job, outcome), pending, conflicts: yield* listConflicts(path as string) };
  return "refused" in outcome || skipOf(report) ? { report } : { report, proposal: outcome };
}

/** A look holds those locks that exist, so that no install is seen halfway. */
function* takeIfThere(path: string): Op<number | null> {
  const entry = yield* sys.lstat(lockPathOf(path), "ENOENT", ...DENIED);
  if (typeof entry === "string") return null;
  yield* requireNoSquatter(lockPathOf(path), entry);
  const lock = yield* openOwn(lockPathOf(path), "read", 0, "ENOENT", ...DENIED);
  return typeof lock === "number" ? yield* lockOrClose(lock, path) : null;
}

function* lookAtEach(sites: readonly Site[]): Op<Look[]> {
  const looks: Look[] = [];
  for (const site of sites) looks.push(yield* lookAt(site));
  return looks;
}

function* look({ jobs }: Install): Op<Look[]> {
  const sites = yield* sitesOf(jobs);
  const paths: string[] = [];
  for (const { path } of sites) if (typeof path === "string" && (yield* exists(dirname(path)))) paths.push(path);
  const looks = yield* unlessShutOut(lockedAll(yield* inLockOrder(paths), lookAtEach(sites), takeIfThere));
  return "refused" in looks ? sites.map(({ job }) => ({ report: reportOf(job, looks) })) : looks;
}

/** A policy with `targets` changes nothing if anything is refused, and its plan says the same. */
const isCalledOff = ({ targets }: Install, reports: readonly Report[]): boolean =>
  targets !== undefined && reports.some(({ ok }) => !ok);

export function* preview(install: Install): Op<PlanReport> {
  const looks = yield* look(install);
  const reports = looks.map(({ report }) => report);
  if (isCalledOff(install, reports)) return { ...combined(install, calledOff(reports)), diff: "" };
  const diffs = looks.map(({ report, proposal }) => {
    if (!proposal || !report.changed) return "";
    return unifiedDiff(
      report.settings_path,
      proposal.base && proposal.before,
      proposal.deletes ? null : proposal.plan.text,
      maskFor(proposal.plan.ours, proposal.isText),
    );
  });
  return { ...combined(install, reports), diff: diffs.join("") };
}

function driftOf({ surface, action, detail, items }: Action): Drift[] {
  const found = (status: Drift["status"], words: string): Drift[] => [
    { surface, status, where: surface.replace(/^settings:/, ""), detail: words },
  ];
  if (action === "noop" || action === "kept") return [];
  if (action === "created") return found("missing", "");
  if (action === "adopted-skip") return found("adopted", detail);
  if (action === "refused") return found("refused", detail);
  if (action === "removed") return found("diverged", "the policy no longer has an entry that is there");
  if (items) return found("missing", `${items.length} of the policy's items`);
  return found("diverged", { overwritten: "another value", updated: "an earlier value of ours" }[detail] ?? detail);
}

function findingsOf({ actions, refused, error, settings_path: where }: Report): Drift[] {
  if (error === null) return actions.flatMap(driftOf);
  const status = ["read-only", "hard-link", "unsafe-edit", "untrusted"].includes(refused ?? "")
    ? "refused"
    : "unreadable";
  return [{ surface: "settings", status, where, detail: error }];
}

export function* status(install: Install): Op<StatusReport> {
  const reports = (yield* look(install)).map(({ report }) => report);
  const report = combined(install, isCalledOff(install, reports) ? calledOff(reports) : reports);
  const findings = reports.flatMap((one) =>
    findingsOf(one).map((finding) => (install.targets ? { ...finding, file: one.settings_path } : finding)),
  );
  const ok = findings.every(({ status }) => status === "adopted");
  const manifest = yield* readManifest(install.state);
  return {
    ...report,
    drift: { settings_path: report.settings_path, runtime: install.jobs[0]?.runtime ?? "json", ok, findings },
    ...(typeof manifest === "string"
      ? { manifest: null, manifest_error: manifest }
      : { manifest, manifest_error: null }),
  };
}
