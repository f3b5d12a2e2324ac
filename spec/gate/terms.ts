/** The gate's names, defaults and limits. */

export const BUNDLE = "trust.bundle";
export const CHECKPOINT = "trust.checkpoint.json";
/** A set is the bundle and whichever of its companions exist. */
export const SET_NAMES = [
  BUNDLE,
  CHECKPOINT,
  "trust.checkpoint.intoto.json",
  "trust.checkpoint.sig.json",
  "trust.checkpoint.attestation.json",
] as const;
export type SetName = (typeof SET_NAMES)[number];

export const isSetName = (name: string): name is SetName => (SET_NAMES as readonly string[]).includes(name);

export const DEFAULT_TTL_SECONDS = 1800;
export const DEFAULT_GRACE_SECONDS = 60;
/** An event stamped further ahead of the clock than this does not count until the clock catches up. */
export const SKEW_LIMIT_SECONDS = 300;

export const GRACE_LIMIT_SECONDS = 86_400;
export const TEXT_LIMIT_BYTES = 4096;
export const FILE_LIMIT_BYTES = 64 * 1024 * 1024;
export const LINE_LIMIT_BYTES = 1024 * 1024;
/** For a folder that is published or read whole. */
export const DEPTH_LIMIT = 100;
export const ENTRY_LIMIT = 500_000;
/** The most that `readDelivery` holds in memory. */
export const DELIVERY_LIMIT_BYTES = 1024 * 1024 * 1024;
/** A record keeps this many of its newest audit entries. Older ones are archived, in batches of at least the second. */
export const TRAIL_KEPT = 50;
export const TRAIL_BATCH = 20;
/** A stream is indexed once this much of it is not. */
export const UNINDEXED_LIMIT_BYTES = 32 * 1024;

/** How a delivery was put in place. */
export type Guard = "one-step" | "two-renames";
export type EffectiveState = "free" | "held" | "human-held" | "reclaimable";
export type JoinReason =
  | "liveness_claim_present_assignment_lagging"
  | "no_assignment_no_liveness"
  | "assignee_is_human"
  | "assignee_without_claim_record"
  | "self_is_holder"
  | "fresh_liveness_heartbeat"
  | "assignment_present_liveness_stale_or_absent";
export type TakeoverAction = "claim" | "proceed" | "back-off" | "ask-first" | "grace-then-supersede";
export type IssueType =
  | "check-failed"
  | "malformed-bundle"
  | "waiver-on-command-check"
  | "not-run"
  | "laundering"
  | "status-underivable"
  | "status-misassertion"
  | "session-local-failed"
  | "unwaived-assumed"
  | "unwaived-session-local";

/** Why the soft tier skips a publish. In strict mode each is the code of an error. */
export const SKIPPED = {
  "no-bundle": "the subject has no trust.bundle",
  "no-files": "the folder has no files",
  "no-repository": "there is no repository root",
} as const;
