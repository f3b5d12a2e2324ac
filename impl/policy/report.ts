/** What a verb tells its caller, for one file and for all. */
import type { Install, Job, Verb } from "./job.js";
import type { Refused, Rejection } from "./load.js";
import { distinct, oneLine, type Notice, type Warning } from "./notices.js";
import type { Action } from "./plan/draft.js";
import type { Proposal } from "./proposal.js";

/** What a verb did, or for `status` and `plan` what it would do. */
export interface Report {
  readonly verb: Verb;
  /** The file. For a policy with `targets` it is the first of them. */
  readonly settings_path: string;
  /** False if the file or any surface was refused. `refusals` then says why, in words. */
  readonly ok: boolean;
  readonly refusals: readonly string[];
  readonly changed: boolean;
  /** Why the whole file was left alone. `error` then says so in words, with the line and column of bad syntax. */
  readonly refused: Refused | null;
  readonly error: string | null;
  readonly actions: readonly Action[];
  /** Each is given once, however many files it is about. `notices` has the same ones with their codes. */
  readonly warnings: readonly string[];
  readonly notices: readonly Notice[];
  /** Files holding saves by others that could not be put back. Each is reported until somebody removes it. */
  readonly conflicts: readonly string[];
  /** Why the audit log or the manifest is behind the file. The next run that writes brings them up to date. */
  readonly pending: string | null;
  /** For a policy with `targets`: a report for each. The fields above then cover them all. */
  readonly targets?: readonly TargetReport[];
}

export interface TargetReport extends Omit<Report, "targets"> {
  readonly file: string;
  /** Null, or why the target is left out: by its `when` or `systems`, or since it is refused and need not be merged. */
  readonly skipped: string | null;
}

const blank = (verb: Verb, file: string): Report => ({
  ...{ verb, settings_path: file, ok: true, refusals: [], changed: false, refused: null, error: null },
  ...{ actions: [], warnings: [], notices: [], conflicts: [], pending: null },
});

export function withWarnings(report: Report, more: readonly Warning[]): Report {
  const added = more.map(({ code, message }) => ({ code, message: oneLine(message), files: [report.settings_path] }));
  const notices = distinct([...report.notices, ...added]);
  return { ...report, notices, warnings: notices.map(({ message }) => message) };
}

export const skipOf = ({ notices }: Report): string | undefined =>
  notices.find(({ code }) => code === "target-skipped")?.message.replace(/^.*? is skipped, since /, "");

/** A refusal does not stop the other targets if this one is optional, or if a removal has nothing to do there. */
export function reportOf(job: Job, outcome: Proposal | Rejection): Report {
  const report = plainReport(job, outcome);
  const isIdle =
    job.remove &&
    !job.claim &&
    job.siblings !== undefined &&
    "refused" in outcome &&
    (outcome.isUnrecorded ?? outcome.refused === "not-a-file");
  if (report.ok || !(job.optional || isIdle)) return report;
  const message = `${job.target} is skipped, since it is refused: ${report.refusals.join("; ")}`;
  return withWarnings(blank(job.verb, job.target), [{ code: "target-skipped", message }]);
}

function plainReport({ verb, target }: Job, outcome: Proposal | Rejection): Report {
  if ("refused" in outcome) {
    const error = oneLine(outcome.error);
    return { ...blank(verb, target), refused: outcome.refused, error, ok: false, refusals: [error] };
  }
  const actions = outcome.plan.actions.map(({ path: _, ...action }) => action);
  const refusals = actions.flatMap(({ action, surface, detail }) =>
    action === "refused" ? [oneLine(`${target}, ${surface}: ${detail}`)] : [],
  );
  const changed = outcome.next !== null || outcome.deletes;
  return withWarnings(
    { ...blank(verb, target), ok: refusals.length === 0, refusals, changed, actions },
    outcome.warnings,
  );
}

/** POLICY-11: the reports of an install that one refusal has stopped. Only the refusals are left of what was planned. */
export function calledOff(reports: readonly Report[]): Report[] {
  const culprit = reports.find(({ ok }) => !ok)?.settings_path;
  return reports.map((report) => ({
    ...report,
    ...{ ok: false, changed: false, actions: report.actions.filter(({ action }) => action === "refused") },
    refused: report.refused ?? (report.ok ? "other-target" : "surface"),
    error: report.error ?? report.refusals[0] ?? `${report.settings_path} is left alone, because ${culprit} is refused`,
  }));
}

/** One report for the whole policy, from those of its files. */
export function combined({ verb, targets }: Install, reports: readonly Report[]): Report {
  if (targets === undefined) return reports[0] as Report;
  const each = targets.map(({ file, skipped }) => {
    const report = (skipped === null && reports.find(({ settings_path: path }) => path === file)) || blank(verb, file);
    return { ...report, file, skipped: skipped ?? skipOf(report) ?? null };
  });
  const notices = distinct(reports.flatMap((report) => report.notices));
  const first = reports.find(({ refusals }) => refusals.length > 0);
  return {
    ...blank(verb, targets[0]?.file ?? ""),
    ok: first === undefined,
    refusals: reports.flatMap(({ refusals }) => refusals),
    changed: reports.some(({ changed }) => changed),
    refused: first ? (first.refused ?? "surface") : null,
    error: first?.refusals[0] ?? null,
    actions: reports.flatMap(({ actions, settings_path: file }) => actions.map((action) => ({ ...action, file }))),
    notices,
    warnings: notices.map(({ message, files }) => {
      const where = oneLine(files.length > 2 ? `${files[0]} and ${files.length - 1} more files` : files.join(" and "));
      return message.startsWith(where) ? message : `${where}: ${message}`;
    }),
    conflicts: reports.flatMap(({ conflicts }) => conflicts),
    pending: reports.find(({ pending }) => pending !== null)?.pending ?? null,
    targets: each,
  };
}
