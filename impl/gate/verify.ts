/** The three questions that change nothing: status, verify and takeover. */
import type { Op } from "../../spec/syscalls.js";
import type { Identity } from "./actor.js";
import { takeoverAdvice, unevaluated, verdict, type TakeoverResult, type VerifyResult } from "./advice.js";
import { observe, type Observation, type Question, type Status } from "./join.js";
import type { Subject } from "./layout.js";
import { isFenced } from "./trail.js";

export interface Inquiry extends Omit<Question, "key"> {
  readonly caller: Identity;
  /** An issue tracker's answer, which stands in for the files. */
  readonly precomputed?: Status | undefined;
  /** The files are not the authority, so without `precomputed` nothing is known. */
  readonly tracked?: boolean | undefined;
  readonly strict?: boolean | undefined;
}

/** `observe`, or its cheaper form for a caller that holds the lock. */
export type Observer = (subject: Subject, question: Question) => Op<Observation>;

function* look(subject: Subject, inquiry: Inquiry, observer: Observer): Op<Partial<Observation> & { status: Status }> {
  const { caller, precomputed, asOf, assignee } = inquiry;
  return precomputed ? { status: precomputed } : yield* observer(subject, { key: caller.key, asOf, assignee });
}

export function* status(subject: Subject, inquiry: Inquiry): Op<Status> {
  return (yield* look(subject, inquiry, observe)).status;
}

function* judge(subject: Subject, inquiry: Inquiry, observer: Observer): Op<VerifyResult> {
  const { caller, tracked, precomputed, strict = false } = inquiry;
  if (tracked && !precomputed) return unevaluated("provider_not_evaluated", null, strict);
  // Even for an unstable caller, so that it hears of the holder, and of a bad record.
  const { status, assignment } = yield* look(subject, inquiry, observer);
  if (!caller.stable) return unevaluated("actor-identity-unstable-advisory-only", status, strict);
  return verdict(subject.id, status, isFenced(assignment?.record ?? null, caller.key));
}

export function* verify(subject: Subject, inquiry: Inquiry, observer: Observer = observe): Op<VerifyResult> {
  const result = yield* judge(subject, inquiry, observer);
  return { ...result, warnings: [...inquiry.caller.warnings, ...result.warnings] };
}

export function* takeover(subject: Subject, inquiry: Inquiry, graceSeconds: number): Op<TakeoverResult> {
  const { status, assignment } = yield* look(subject, inquiry, observe);
  return takeoverAdvice(status, assignment?.record?.["branch"], graceSeconds);
}
