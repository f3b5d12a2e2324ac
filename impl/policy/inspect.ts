/** The verbs that only look. They create nothing, not even a lock file. */
import type { Op } from "../../spec/syscalls.js";
import { holding, lockPathOf } from "../files/lock.js";
import { listConflicts } from "../files/swap.js";
import * as sys from "../io/sys.js";
import { unifiedDiff } from "./diff.js";
import type { Action } from "./draft.js";
import { foresee } from "./journal.js";
import { readManifest, type Manifest } from "./manifest.js";
import { locate, propose, reportOf, type Job, type Proposal, type Report } from "./proposal.js";
import { withoutSecrets } from "./secrets.js";

export interface PlanReport extends Report {
  /** A unified diff for people to read. Values that look like secrets are hidden in it. */
  readonly diff: string;
}

export interface Drift {
  readonly surface: string;
  readonly status: "missing" | "diverged" | "adopted" | "refused" | "unreadable";
  /** The surface without its prefix, or the file. */
  readonly where: string;
  readonly detail: string;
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

function* lookAt(job: Job, path: string): Op<Look> {
  const { ledger, source, interrupted } = yield* foresee(path);
  const outcome = yield* propose(job, source, ledger);
  const behind = interrupted || ledger.unlogged.some(({ state }) => state === job.state);
  const pending = behind ? "an earlier run did not finish" : null;
  const report = { ...reportOf(job, outcome), pending, conflicts: yield* listConflicts(path) };
  return "refused" in outcome ? { report } : { report, proposal: outcome };
}

function* look(job: Job): Op<Look> {
  const path = yield* locate(job.target);
  if (typeof path !== "string") return { report: reportOf(job, path) };
  const lock = yield* sys.open(lockPathOf(path), "read", "ENOENT", "EACCES");
  return yield* typeof lock === "number" ? holding(lock, path, lookAt(job, path)) : lookAt(job, path);
}

export function* preview(job: Job): Op<PlanReport> {
  const { report, proposal } = yield* look(job);
  const diff = proposal?.next ? unifiedDiff(job.target, proposal.before, proposal.plan.text) : "";
  return { ...report, diff: withoutSecrets(diff) };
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

export function* status(job: Job): Op<StatusReport> {
  const { report } = yield* look(job);
  const findings = report.actions.flatMap(driftOf);
  if (report.error !== null) {
    const status = report.refused === "read-only" || report.refused === "hard-link" ? "refused" : "unreadable";
    findings.push({ surface: "settings", status, where: job.target, detail: report.error });
  }
  const ok = findings.every(({ status }) => status === "adopted");
  const manifest = yield* readManifest(job.state);
  return {
    ...report,
    drift: { settings_path: job.target, runtime: job.runtime, ok, findings },
    ...(typeof manifest === "string"
      ? { manifest: null, manifest_error: manifest }
      : { manifest, manifest_error: null }),
  };
}
