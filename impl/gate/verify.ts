/** The three questions that change nothing: status, verify and takeover. */
import type { Op } from "../../spec/syscalls.js";
import { isUnstableKey } from "./actor.js";
import {
  isUnassigned,
  takeoverAdvice,
  unevaluated,
  unidentifiedBlock,
  verdict,
  type TakeoverResult,
  type VerifyResult,
} from "./advice.js";
import { observe, type Observation, type Question, type Status } from "./join.js";
import type { Subject } from "./layout.js";
import { isFenced } from "./trail.js";

export interface Inquiry extends Question {
  /** An issue tracker's answer, which stands in for the files. */
  readonly precomputed?: Status | undefined;
  /** The files are not the authority, so without `precomputed` nothing is known. */
  readonly tracked?: boolean | undefined;
  readonly strict?: boolean | undefined;
  readonly advisory?: boolean | undefined;
}

/** `observe`, or its cheaper form for a caller that holds the lock. */
export type Observer = (subject: Subject, question: Question) => Op<Observation>;

function* look(subject: Subject, inquiry: Inquiry, observer: Observer): Op<Partial<Observation> & { status: Status }> {
  const { caller, precomputed, asOf, assignee } = inquiry;
  return precomputed ? { status: precomputed } : yield* observer(subject, { caller, asOf, assignee });
}

export function* status(subject: Subject, inquiry: Inquiry): Op<Status> {
  return (yield* look(subject, inquiry, observe)).status;
}

/** GATE-13: whether a caller with no stable identity could have the right to publish. */
function mayBeOwn(status: Status, fenced: boolean): boolean {
  const { effective_state, reason, holder } = status;
  if (isUnassigned(status)) return !fenced;
  if (effective_state === "human-held") return false;
  return holder?.actor === undefined ? reason === "self_is_holder" : isUnstableKey(holder.actor);
}

function* judge(subject: Subject, inquiry: Inquiry, observer: Observer): Op<VerifyResult> {
  const { caller, tracked, precomputed, strict = false, advisory } = inquiry;
  if (tracked && !precomputed) return unevaluated("provider_not_evaluated", null, strict || !advisory);
  const { status, assignment } = yield* look(subject, inquiry, observer);
  // GATE-3: by the record's trail, which outlasts the successor's release.
  const fenced = isFenced(assignment?.record ?? null, caller);
  if (caller.stable) return verdict(subject.id, status, fenced, caller.former?.key);
  // GATE-13: any other caller with no stable identity is blocked.
  if (strict || advisory || mayBeOwn(status, fenced)) {
    return unevaluated("actor-identity-unstable-advisory-only", status, strict);
  }
  return unidentifiedBlock(subject.id, status, fenced);
}

export function* verify(subject: Subject, inquiry: Inquiry, observer: Observer = observe): Op<VerifyResult> {
  const result = yield* judge(subject, inquiry, observer);
  return { ...result, warnings: [...inquiry.caller.warnings, ...result.warnings] };
}

export function* takeover(subject: Subject, inquiry: Inquiry, graceSeconds: number): Op<TakeoverResult> {
  const { status, assignment } = yield* look(subject, inquiry, observe);
  return takeoverAdvice(status, assignment?.record?.["branch"], graceSeconds);
}
