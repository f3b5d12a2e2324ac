/** What a status means for the caller: whether it may publish, and how it could come to hold the subject. */
import type { EffectiveState, JoinReason, TakeoverAction } from "../../spec/gate/terms.js";
import type { Holder, Status } from "./join.js";
import { displayName, displayText } from "./text.js";

export interface VerifyResult {
  readonly ok: boolean;
  readonly effective_state: EffectiveState | "not_evaluated";
  readonly holder?: Holder;
  /** A fixed word for a pass, and for `not_evaluated`. A sentence for a block. */
  readonly reason: string;
  readonly guidance: readonly string[];
  /** Show these: one of them may say that the hold was not checked. */
  readonly warnings: readonly string[];
}

export interface TakeoverResult {
  readonly ok: boolean;
  readonly action: TakeoverAction;
  readonly effective_state: EffectiveState;
  readonly reason: JoinReason;
  readonly holder?: Holder;
  readonly next_steps: readonly string[];
  readonly grace_seconds?: number;
  readonly resume_branch?: string;
}

function shownHolder(status: Status | null): { holder?: Holder } {
  if (!status?.holder) return {};
  const fields = Object.entries(status.holder);
  const cleaned = fields.map(([name, value]) => [name, typeof value === "string" ? displayName(value) : value]);
  return { holder: Object.fromEntries(cleaned) as Holder };
}

/** The status as a sentence that is safe to show. */
export function inWords(subject: string, { reason, holder }: Status): string {
  const name = displayName(subject);
  const who = displayName(holder?.actor ?? holder?.assignee ?? "another actor");
  const seen = holder?.last_at ? `, last seen ${displayName(holder.last_at)}` : "";
  switch (reason) {
    case "liveness_claim_present_assignment_lagging":
      return `${name} is not assigned, but ${who} is working on it${seen}`;
    case "no_assignment_no_liveness":
      return `${name} is free`;
    case "assignee_is_human":
    case "assignee_without_claim_record":
      return `${name} is held by a person, ${who}`;
    case "self_is_holder":
      return `${name} is held by you, ${who}`;
    case "fresh_liveness_heartbeat":
      return `${name} is held by ${who}${seen}`;
    case "assignment_present_liveness_stale_or_absent":
      return `${name} is held by ${who}, whose lease has lapsed`;
  }
}

const ADVICE: Readonly<Record<JoinReason, { readonly action: TakeoverAction; readonly steps: readonly string[] }>> = {
  liveness_claim_present_assignment_lagging: {
    action: "back-off",
    steps: ["Pick other work: this actor is probably about to record its claim."],
  },
  no_assignment_no_liveness: { action: "claim", steps: ["Claim the subject."] },
  assignee_is_human: {
    action: "ask-first",
    steps: ["Ask the person to release the subject. A person's hold never lapses."],
  },
  assignee_without_claim_record: { action: "ask-first", steps: ["Ask the assignee before you work on the subject."] },
  self_is_holder: { action: "proceed", steps: ["Carry on, and keep sending heartbeats."] },
  fresh_liveness_heartbeat: {
    action: "back-off",
    steps: ["Leave the subject to its holder, or ask for it to be released."],
  },
  assignment_present_liveness_stale_or_absent: {
    action: "grace-then-supersede",
    steps: [
      "Supersede the holder. That waits out the grace, and backs off if the holder shows life.",
      "Carry on in the same branch and folder.",
    ],
  },
};

export const isUnassigned = ({ reason }: Status): boolean =>
  reason === "no_assignment_no_liveness" || reason === "liveness_claim_present_assignment_lagging";

function block(subject: string, status: Status, fenced: boolean, hints: readonly string[]): VerifyResult {
  const lost = fenced ? ["Your work may be out of date: look at what was delivered since you lost the hold."] : [];
  const reason = displayText((fenced ? "your hold was superseded, and " : "") + inWords(subject, status));
  const steps = isUnassigned(status) ? ["Claim the subject again before you publish."] : ADVICE[status.reason].steps;
  const guidance = [...lost, ...steps, ...hints];
  return { ok: false, effective_state: status.effective_state, ...shownHolder(status), reason, guidance, warnings: [] };
}

/** For a caller whose identity is stable. `fenced` says that its hold was taken away. */
export function verdict(subject: string, status: Status, fenced: boolean, formerKey?: string): VerifyResult {
  const { effective_state, reason, holder } = status;
  if (reason === "self_is_holder" || (isUnassigned(status) && !fenced)) {
    return { ok: true, effective_state, ...shownHolder(status), reason, guidance: [], warnings: [] };
  }
  const hint = "The holder's key fits you, but may fit others too. If the hold is yours, give that key with --actor.";
  return block(subject, status, fenced, formerKey !== undefined && holder?.actor === formerKey ? [hint] : []);
}

/** For a caller with no stable identity, where the hold cannot be its own. */
export function unidentifiedBlock(subject: string, status: Status, fenced: boolean): VerifyResult {
  // A precomputed state may have been computed for the holder, who is not this caller.
  const reason = status.reason === "self_is_holder" ? "fresh_liveness_heartbeat" : status.reason;
  const hint = "You have no stable identity. Name the actor with --actor or FLOW_AGENTS_ACTOR, or give --advisory.";
  return block(subject, { ...status, reason }, fenced, [hint]);
}

const UNEVALUATED = {
  "actor-identity-unstable-advisory-only": {
    cause: "the caller has no stable identity",
    remedy: "Name the actor, with --actor or FLOW_AGENTS_ACTOR.",
  },
  provider_not_evaluated: {
    cause: "no precomputed state was given for the provider",
    remedy: "Give the state that the provider computed.",
  },
} as const;

/** A hold that cannot be judged passes with a warning, unless `strict`. */
export function unevaluated(reason: keyof typeof UNEVALUATED, status: Status | null, strict: boolean): VerifyResult {
  const { cause, remedy } = UNEVALUATED[reason];
  const warnings = strict ? [] : [`THE HOLD WAS NOT CHECKED, because ${cause}. Another actor may hold the subject.`];
  const guidance = [`The hold cannot be checked, because ${cause}.`, remedy];
  return { ok: !strict, effective_state: "not_evaluated", ...shownHolder(status), reason, guidance, warnings };
}

export function takeoverAdvice(status: Status, branch: unknown, graceSeconds: number): TakeoverResult {
  const { effective_state, reason } = status;
  const { action, steps } = ADVICE[reason];
  const ok = action !== "back-off" && action !== "ask-first";
  const advice = { ok, action, effective_state, reason, ...shownHolder(status), next_steps: [...steps] };
  if (action !== "grace-then-supersede") return advice;
  const resume_branch = typeof branch === "string" ? displayText(branch) : "";
  return { ...advice, grace_seconds: graceSeconds, ...(resume_branch === "" ? {} : { resume_branch }) };
}
