/** Brings the state folder up to date with a change: the audit log and the manifest. */
import { dirname } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { recordPath } from "../../durable/journal.js";
import { holding, lockPathOf, openLock } from "../../durable/lock.js";
import { inOwnFolder } from "../../durable/own.js";
import { exists } from "../../durable/read.js";
import * as sys from "../../sys/calls.js";
import { bestEffort } from "../../sys/errors.js";
import { holdingOf } from "../installs/identity.js";
import type { Job } from "../job.js";
import type { PlacedAction } from "../plan/draft.js";
import type { Plan } from "../plan/planner.js";
import { canonical, pathName } from "../values.js";
import { auditPath, log, timestamp } from "./audit.js";
import type { Ledger } from "./ledger.js";
import { manifestPath, stamp, type Merged } from "./manifest.js";
import { dropStaged, requireSoundState } from "./state-folder.js";

export const isChange = ({ action }: PlacedAction): boolean =>
  ["created", "repaired", "reseeded", "removed"].includes(action);

/** POLICY-10: the fields that say what happened. None of them holds a value from the file. */
function fieldsFor(
  job: Job,
  plan: Plan,
  { surface, action, detail, path }: PlacedAction,
): Record<string, string | null> {
  if (job.verb !== "flags") {
    return { surface, action, detail, content_sha256: action === "refused" ? null : plan.digestAt(path) };
  }
  const rule = job.rules.find((one) => pathName(one.path) === pathName(path));
  const type = rule?.kind === "value" && typeof rule.value === "boolean" ? "bool" : "str";
  return { surface: `config:${pathName(path)}`, action: "set", detail: type, content_sha256: null };
}

/** The ledger that follows `before` by `plan`, with its audit lines. A refusal is logged when it first appears. */
export function* ledgerAfter(job: Job, path: string, before: Ledger, plan: Plan): Op<Ledger> {
  const { verb, owner, state } = job;
  const known = new Set(holdingOf(before, job)?.refused);
  const logged = plan.actions.filter(
    (one) => isChange(one) || (one.action === "refused" && verb !== "flags" && !known.has(one.surface)),
  );
  // Flags are the operator's choices, so nobody claims them.
  const after = verb === "flags" ? before : plan.ledger;
  if (logged.length === 0) return after;
  const scope = job.installation?.identity.scope;
  const common = { verb, owner, ...(scope !== undefined && { scope }), target: path, ts: timestamp(yield* sys.now()) };
  const id = yield* sys.random();
  const lines = logged.map((one, index) =>
    canonical({ ...common, ...fieldsFor(job, plan, one), id: `${id}-${index}` }),
  );
  return { ...after, unlogged: [...after.unlogged, { state, lines }] };
}

/** A merged file, with the audit lines that wait in its ledger. */
export interface Unrecorded extends Merged {
  readonly lines: readonly string[];
  /** Some of `lines` are from an earlier run, which may have logged a part of them. */
  readonly resumed: boolean;
}

function* update(state: string, files: readonly Unrecorded[]): Op<void> {
  // POLICY-8: a write cleans up for itself, but this run may have nothing to write.
  yield* dropStaged(manifestPath(state));
  const [lines, resumed] = [files.flatMap((one) => one.lines), files.some((one) => one.resumed)];
  yield* log(state, lines, resumed);
  const stamped = files.filter(({ job }) => job.verb !== "flags");
  if (stamped.length > 0) yield* stamp(state, stamped);
}

/** Records all the files of an install at once, so that the log and the manifest are each written once. */
export function* updateState(state: string, files: readonly Unrecorded[]): Op<void> {
  if (files.length === 0) return;
  if (files.every(({ job, lines }) => job.remove && lines.length === 0) && !(yield* exists(state))) return;
  yield* requireSoundState(state);
  // Several installs may share one state folder. Its lock is always taken last, so no two runs wait for each other.
  const lock = yield* openLock(lockPathOf(manifestPath(state)), 0o700);
  yield* holding(lock, state, update(state, files));
}

/**
 * Deletes what an uninstall otherwise leaves: the locks of `paths` that no owner uses, and the audit log once the
 * manifest is gone. A process that has one of those locks open would no longer exclude the next, so the caller must
 * know that there is none.
 */
export function* purge(paths: readonly string[], state: string): Op<void> {
  for (const path of paths) if (!(yield* exists(recordPath(path)))) yield* bestEffort(sys.unlink(lockPathOf(path)));
  yield* bestEffort(purgeState(state));
}

function* purgeState(state: string): Op<void> {
  yield* requireSoundState(state);
  if (yield* exists(manifestPath(state))) return;
  const path = auditPath(state);
  yield* bestEffort(inOwnFolder(dirname(path), undefined, () => sys.unlink(path)));
  yield* bestEffort(sys.unlink(lockPathOf(manifestPath(state))));
  for (const folder of [dirname(path), state]) yield* bestEffort(sys.rmdir(folder));
}
