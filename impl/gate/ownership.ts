/** Claim, heartbeat, release and supersede: what each decides. */
import { dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { exists } from "../durable/read.js";
import * as sys from "../sys/calls.js";
import type { Identity } from "./actor.js";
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
import { activeIn, actorOf, holderKey, isUnchanged, type Assignment, type AssignmentRecord } from "./record.js";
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

function* refuse(reason: RefusalReason, subject: Subject, assignment: Assignment, { key }: Identity): Op<Refusal> {
  return refusal(reason, subject, (yield* join(subject, assignment, { key })).status);
}

/** Taking the lock would make the folders of a mistyped root, for a change that is bound to be refused. */
function* changeExisting(subject: Subject, caller: Identity, reason: RefusalReason, decide: Decide): Op<ChangeResult> {
  if (yield* exists(dirname(subject.folder))) return yield* change(subject, caller, decide);
  return refusal(reason, subject, (yield* observe(subject, caller)).status);
}

/** Gives the subject to the caller. `old` is the active record: the caller's own, or the one that it supersedes. */
function newHold(subject: Subject, old: AssignmentRecord | null, request: Request, now: number): Change {
  const { caller, force } = request;
  const { ttl_seconds: oldTtl, branch: oldBranch, artifact_dir = subject.id } = old ?? ({} as Record<string, unknown>);
  const from = old && holderKey(old) !== caller.key ? { key: holderKey(old), actor: actorOf(old) } : null;
  const human = request.human ?? (old && !from ? actorOf(old)["human"] : undefined);
  const actor = hasText(human) ? { ...caller.actor, human } : caller.actor;
  const ttlSeconds =
    request.ttlSeconds ?? (typeof oldTtl === "number" && oldTtl > 0 ? oldTtl : request.defaultTtlSeconds);
  const branch =
    request.branch ?? (hasText(oldBranch) ? oldBranch : `agent/${segment(caller.key)}/${segment(subject.id)}`);
  const transition = from ? "supersede" : "claim";
  const fields: AssignmentRecord = {
    ...old,
    schema_version: "1.0",
    role: "AssignmentClaimRecord",
    subject_id: subject.id,
    actor,
    actor_key: caller.key,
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
    to_key: caller.key,
    forced_by: force ? caller.key : undefined,
  };
  // A holder that is forced out may be fresh, and would otherwise seem to be at work until its lease lapses.
  const ended = from && force ? [eventOf("release", subject, from.key, now)] : [];
  return {
    events: [{ ...eventOf("claim", subject, caller.key, now), ttlSeconds }, ...ended],
    record: { fields, entry },
    result: { branch: displayText(branch), ...(from && { superseded: from.key }) },
  };
}

/** With `ifFree`, it also gives way to an actor that is fresh but has no record. */
export function claim(subject: Subject, request: Request, ifFree = false): Op<ChangeResult> {
  const { caller } = request;
  return change(subject, caller, function* (assignment) {
    const old = activeIn(assignment);
    if (old && holderKey(old) !== caller.key) return yield* refuse("held-by-another", subject, assignment, caller);
    if (ifFree && !old) {
      const { status } = yield* join(subject, assignment, caller);
      if (status.effective_state !== "free") return refusal("held-by-another", subject, status);
    }
    return newHold(subject, old, request, yield* sys.now());
  });
}

/** Takes the lock, so that an acknowledged heartbeat cannot fall between a successor's decision and its write. */
export function heartbeat(subject: Subject, caller: Identity, throttleSeconds = 0): Op<ChangeResult> {
  const beat = (now: number): Change => ({ events: [eventOf("heartbeat", subject, caller.key, now)] });
  return changeExisting(subject, caller, "no-claim", function* (assignment) {
    const record = activeIn(assignment);
    const holds = record !== null && holderKey(record) === caller.key;
    if (holds && throttleSeconds === 0) return beat(yield* sys.now());
    if (isFenced(assignment.record, caller.key)) return yield* refuse("superseded", subject, assignment, caller);
    const { leases, now } = yield* readLiveness(subject);
    const lease = leases.get(caller.key);
    const open = lease !== undefined && lease.claimed && !lease.released;
    if (!holds && !open) return yield* refuse("no-claim", subject, assignment, caller);
    // Whatever the throttle, the lease is renewed once it is half over.
    const recent = open && now - lease.lastMs < Math.min(throttleSeconds, lease.ttlSeconds / 2) * 1000;
    return throttleSeconds > 0 && recent ? { events: [], result: { throttled: true } } : beat(now);
  });
}

export function release(subject: Subject, { caller, force, reason }: Request): Op<ChangeResult> {
  return changeExisting(subject, caller, "not-holder", function* (assignment) {
    const old = activeIn(assignment);
    if (old === null || (holderKey(old) !== caller.key && !force)) {
      return yield* refuse("not-holder", subject, assignment, caller);
    }
    const key = holderKey(old);
    const now = yield* sys.now();
    const forced = key !== caller.key;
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
  if (old === null || holderKey(old) === caller.key) return "not-reclaimable";
  if (from !== undefined && holderKey(old) !== from) return "hold-changed";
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
  const judged = force ? null : yield* observe(subject, caller);
  if (judged) {
    const reason = objection(judged, request);
    if (reason) return refusal(reason, subject, judged.status);
    // Outside the lock, which the holder needs in order to show life.
    if (graceSeconds > 0) yield* sys.sleep(graceSeconds * 1000);
  }
  return yield* change(subject, caller, function* (assignment) {
    const current = yield* join(subject, assignment, caller);
    const reason = judged ? changeSince(judged, current) : objection(current, request);
    if (reason) return refusal(reason, subject, current.status);
    return newHold(subject, activeIn(assignment), request, yield* sys.now());
  });
}
