/** The join of assignment and liveness, from which every decision starts. */
import type { EffectiveState, JoinReason } from "../../spec/gate/terms.js";
import type { Op } from "../../spec/syscalls.js";
import * as sys from "../sys/calls.js";
import { HoldfastError } from "../sys/errors.js";
import { keysOf, serialised, type Identity } from "./actor.js";
import type { Subject } from "./layout.js";
import { isFresh } from "./liveness/events.js";
import { readLiveness, type Liveness } from "./liveness/read-stream.js";
import {
  activeIn,
  actorOf,
  holderKey,
  isHeldBy,
  isUnchanged,
  readAssignment,
  type Assignment,
  type AssignmentRecord,
} from "./record.js";
import { instantOf } from "./stamps.js";
import { hasText } from "./text.js";

const ATTEMPT_LIMIT = 100;
const DAY_MS = 86_400_000;

export interface Holder {
  readonly actor?: string;
  /** The last event of a fresh actor, or the claim of a stale holder. */
  readonly last_at?: string;
  /** Whole days since a person claimed the subject. */
  readonly idle_days?: number;
  readonly assignee?: string;
}

/** Values are as the files have them: clean them before you show them. */
export interface Status {
  readonly effective_state: EffectiveState;
  readonly reason: JoinReason;
  readonly holder: Holder | null;
}

export interface Question {
  readonly caller: Identity;
  /** The time to judge by, in place of the clock. */
  readonly asOf?: number | undefined;
  /** Whom an issue tracker names as the subject's assignee. */
  readonly assignee?: string | undefined;
}

export interface Observation {
  readonly assignment: Assignment;
  readonly status: Status;
  /** Absent where the record alone decides. */
  readonly liveness?: Liveness;
}

export const STATES: Readonly<Record<JoinReason, EffectiveState>> = {
  liveness_claim_present_assignment_lagging: "held",
  no_assignment_no_liveness: "free",
  assignee_is_human: "human-held",
  assignee_without_claim_record: "human-held",
  self_is_holder: "held",
  fresh_liveness_heartbeat: "held",
  assignment_present_liveness_stale_or_absent: "reclaimable",
};

const because = (reason: JoinReason, holder: Holder | null): Status => ({
  effective_state: STATES[reason],
  reason,
  holder,
});

const claimedAt = ({ claimed_at }: AssignmentRecord): string => (typeof claimed_at === "string" ? claimed_at : "");

function humanHeld(record: AssignmentRecord, now: number): Status {
  const days = Math.max(0, Math.floor((now - instantOf(claimedAt(record))) / DAY_MS));
  const actor = serialised(actorOf(record));
  return because("assignee_is_human", Number.isNaN(days) ? { actor } : { actor, idle_days: days });
}

function unassigned({ leases, now }: Liveness, caller: Identity): Status {
  for (const [actor, lease] of leases) {
    if (keysOf(caller).includes(actor) || !isFresh(lease, now)) continue;
    return because("liveness_claim_present_assignment_lagging", { actor, last_at: lease.lastAt });
  }
  return because("no_assignment_no_liveness", null);
}

function heldByAnother(record: AssignmentRecord, { leases, now }: Liveness): Status {
  const actor = holderKey(record);
  const lease = leases.get(actor);
  if (lease && isFresh(lease, now)) return because("fresh_liveness_heartbeat", { actor, last_at: lease.lastAt });
  return because("assignment_present_liveness_stale_or_absent", { actor, last_at: claimedAt(record) });
}

/** Joins a record that has been read with the stream. The answer stays true for as long as the caller holds the lock. */
export function* join(subject: Subject, assignment: Assignment, { caller, asOf, assignee }: Question): Op<Observation> {
  const record = activeIn(assignment);
  if (record === null) {
    if (assignee !== undefined) return { assignment, status: because("assignee_without_claim_record", { assignee }) };
  } else if (hasText(actorOf(record)["human"])) {
    return { assignment, status: humanHeld(record, asOf ?? (yield* sys.now())) };
  } else if (isHeldBy(record, caller)) {
    return { assignment, status: because("self_is_holder", { actor: holderKey(record) }) };
  }
  const liveness = yield* readLiveness(subject, asOf);
  return { assignment, liveness, status: record ? heldByAnother(record, liveness) : unassigned(liveness, caller) };
}

/** Joins without the lock. The record is read again, so that it and the stream were as seen at one moment. */
export function* observe(subject: Subject, question: Question): Op<Observation> {
  let assignment = yield* readAssignment(subject);
  for (let attempt = 0; attempt < ATTEMPT_LIMIT; attempt++) {
    const observation = yield* join(subject, assignment, question);
    if (observation.liveness === undefined) return observation;
    assignment = yield* readAssignment(subject);
    if (isUnchanged(observation.assignment, assignment)) return observation;
  }
  throw new HoldfastError("busy", `${assignment.path} keeps changing: try again`, { path: assignment.path });
}
