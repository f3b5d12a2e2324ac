/** Claim, heartbeat, release and supersede: what each decides. */
import { dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { exists } from "../durable/read.js";
import * as sys from "../sys/calls.js";
import { exactKey, serialised, type Actor, type Identity } from "./actor.js";
import {
  change,
  refusal,
  type Change,
  type ChangeResult,
  type Decide,
  type Refusal,
  type RefusalReason,
} from "./change.js";
import { join, observe, type Observation } from "./join.js";
import type { Subject } from "./layout.js";
import type { LivenessEvent } from "./liveness/events.js";
import { readLiveness } from "./liveness/read-stream.js";
import {
  activeIn,
  actorOf,
  holderKey,
  isHeldBy,
  isUnchanged,
  type Assignment,
  type AssignmentRecord,
} from "./record.js";
import { eventStamp, recordStamp } from "./stamps.js";
import { displayText, hasText, segment } from "./text.js";
import { isFenced, type AuditEntry } from "./trail.js";

export interface Request {
  readonly caller: Identity;
  /** What is left out is inherited from the hold that is refreshed or superseded. */
  readonly ttlSeconds?: number | undefined;
  readonly branch?: string | undefined;
  readonly human?: string | undefined;
  /** For a hold that inherits none. */
  readonly defaultTtlSeconds: number;
  readonly reason?: string | undefined;
  readonly force?: boolean | undefined;
}

const eventOf = (type: LivenessEvent["type"], { id }: Subject, actor: string, now: number): LivenessEvent => ({
  type,
  subjectId: id,
  actor,
  at: eventStamp(now),
});

function* refuse(reason: RefusalReason, subject: Subject, assignment: Assignment, caller: Identity): Op<Refusal> {
  return refusal(reason, subject, (yield* join(subject, assignment, { caller })).status);
}

/** Taking the lock would make the folders of a mistyped root, for a change that is bound to be refused. */
function* changeExisting(subject: Subject, caller: Identity, reason: RefusalReason, decide: Decide): Op<ChangeResult> {
  if (yield* exists(dirname(subject.folder))) return yield* change(subject, caller, decide);
  return refusal(reason, subject, (yield* observe(subject, { caller })).status);
}

/** A holder keeps the key that its record has, and the actor that the key was made from, so its writer still knows it. */
function asRecorded(own: AssignmentRecord | null, caller: Identity): { key: string; actor: Actor } {
  if (own === null) return caller;
  const [key, stored] = [holderKey(own), actorOf(own)];
  const isName = key === caller.key && key !== serialised(stored);
  return { key, actor: isName ? { ...stored, ...caller.actor } : { ...caller.actor, ...stored } };
}

/** Gives the subject to the caller. An active record is the caller's own, or the one that it supersedes. */
function newHold(subject: Subject, assignment: Assignment, request: Request, now: number): Change {
  const { caller, force, human } = request;
  const old = activeIn(assignment);
  const { ttl_seconds: oldTtl, branch: oldBranch, artifact_dir = subject.id } = old ?? ({} as Record<string, unknown>);
  const from = old && !isHeldBy(old, caller) ? { key: holderKey(old), actor: actorOf(old) } : null;
  const { key, actor: described } = asRecorded(from ? null : old, caller);
  const actor = human === undefined ? described : { ...described, human };
  const ttlSeconds =
    request.ttlSeconds ?? (typeof oldTtl === "number" && oldTtl > 0 ? oldTtl : request.defaultTtlSeconds);
  const branch =
    request.branch ?? (hasText(oldBranch) ? oldBranch : `agent/${segment(caller.key)}/${segment(subject.id)}`);
  const transition = from ? "supersede" : "claim";
  const fields: AssignmentRecord = {
    // GATE-16: other programs keep fields of their own here, over a release too.
    ...assignment.record,
    schema_version: "1.0",
    role: "AssignmentClaimRecord",
    subject_id: subject.id,
    actor,
    actor_key: key,
    claimed_at: recordStamp(now),
    ttl_seconds: ttlSeconds,
    branch,
    artifact_dir,
    status: "claimed",
  };
  const entry: AuditEntry = {
    at: recordStamp(now),
    transition,
    from_actor: from?.actor ?? null,
    to_actor: actor,
    reason: request.reason ?? transition,
    from_key: from?.key ?? null,
    to_key: key,
    forced_by: force ? caller.key : undefined,
  };
  // A holder that is forced out may be fresh, and would otherwise seem to be at work until its lease lapses.
  const ended = from && force && from.key !== key ? [eventOf("release", subject, from.key, now)] : [];
  return {
    events: [{ ...eventOf("claim", subject, key, now), ttlSeconds }, ...ended],
    record: { fields, entry },
    result: { branch: displayText(branch), ...(from && { superseded: from.key }) },
  };
}

/** With `ifFree`, it also gives way to an actor that is fresh but has no record. */
export function claim(subject: Subject, request: Request, ifFree = false): Op<ChangeResult> {
  const { caller } = request;
  return change(subject, caller, function* (assignment) {
    const old = activeIn(assignment);
    // GATE-1: even a hold that has lapsed is only ever superseded.
    if (old && !isHeldBy(old, caller)) return yield* refuse("held-by-another", subject, assignment, caller);
    if (ifFree && !old) {
      const { status } = yield* join(subject, assignment, { caller });
      if (status.effective_state !== "free") return refusal("held-by-another", subject, status);
    }
    return newHold(subject, assignment, request, yield* sys.now());
  });
}

/** Takes the lock, so that an acknowledged heartbeat cannot fall between a successor's decision and its write. */
export function heartbeat(subject: Subject, caller: Identity, throttleSeconds = 0): Op<ChangeResult> {
  return changeExisting(subject, caller, "no-claim", function* (assignment) {
    const record = activeIn(assignment);
    const holds = record !== null && isHeldBy(record, caller);
    const { key } = asRecorded(holds ? record : null, caller);
    const beat = (now: number): Change => ({ events: [eventOf("heartbeat", subject, key, now)] });
    if (holds && throttleSeconds === 0) return beat(yield* sys.now());
    if (isFenced(assignment.record, caller)) return yield* refuse("superseded", subject, assignment, caller);
    const { leases, now } = yield* readLiveness(subject);
    const lease = leases.get(key);
    const open = lease !== undefined && lease.claimed && !lease.released;
    // GATE-14: a holder whose stored key lost characters may have its lease under ours.
    if (!holds && (!open || (record && holderKey(record) === key)))
      return yield* refuse("no-claim", subject, assignment, caller);
    // Whatever the throttle, the lease is renewed once it is half over.
    const recent = open && now - lease.lastMs < Math.min(throttleSeconds, lease.ttlSeconds / 2) * 1000;
    return throttleSeconds > 0 && recent ? { events: [], result: { throttled: true } } : beat(now);
  });
}

export function release(subject: Subject, { caller, force, reason }: Request): Op<ChangeResult> {
  return changeExisting(subject, caller, "not-holder", function* (assignment) {
    const old = activeIn(assignment);
    // GATE-1: without force, only the holder.
    if (old === null || (!isHeldBy(old, caller) && !force)) {
      return yield* refuse("not-holder", subject, assignment, caller);
    }
    const key = holderKey(old);
    const now = yield* sys.now();
    const forced = !isHeldBy(old, caller);
    const entry: AuditEntry = {
      at: recordStamp(now),
      transition: "release",
      from_actor: actorOf(old),
      to_actor: null,
      reason: reason ?? "release",
      from_key: key,
      to_key: null,
      forced_by: forced ? caller.key : undefined,
    };
    return {
      events: [eventOf("release", subject, key, now)],
      record: { fields: { ...old, status: "released" }, entry },
      result: forced ? { superseded: key } : {},
    };
  });
}

export interface Takeover extends Request {
  readonly graceSeconds: number;
  /** The key that the caller means to replace. */
  readonly from?: string | undefined;
}

function objection({ assignment, status }: Observation, { caller, force, from }: Takeover): RefusalReason | null {
  const old = activeIn(assignment);
  if (old === null || isHeldBy(old, caller)) return "not-reclaimable";
  if (from !== undefined && from !== holderKey(old) && from !== exactKey(holderKey(old), old["actor"]))
    return "hold-changed";
  return force || status.effective_state === "reclaimable" ? null : "not-reclaimable";
}

const holderLastSeen = ({ liveness, status }: Observation): number | undefined =>
  liveness?.leases.get(status.holder?.actor ?? "")?.lastMs;

/** GATE-7: nothing may have happened to the hold since it was `judged`. */
function changeSince(judged: Observation, current: Observation): RefusalReason | null {
  if (!isUnchanged(judged.assignment, current.assignment)) return "hold-changed";
  // A lease shorter than the grace may have been renewed and have lapsed again.
  const silent = current.status.effective_state === "reclaimable" && holderLastSeen(current) === holderLastSeen(judged);
  return silent ? null : "holder-alive";
}

export function* supersede(subject: Subject, request: Takeover): Op<ChangeResult> {
  const { caller, force, graceSeconds } = request;
  const judged = force ? null : yield* observe(subject, { caller });
  if (judged) {
    const reason = objection(judged, request);
    if (reason) return refusal(reason, subject, judged.status);
    // GATE-7: the grace passes outside the lock, which the holder needs in order to show life.
    if (graceSeconds > 0) yield* sys.sleep(graceSeconds * 1000);
  }
  return yield* change(subject, caller, function* (assignment) {
    const current = yield* join(subject, assignment, { caller });
    const reason = judged ? changeSince(judged, current) : objection(current, request);
    if (reason) return refusal(reason, subject, current.status);
    return newHold(subject, assignment, request, yield* sys.now());
  });
}
