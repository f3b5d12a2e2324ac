/** The gate's decisions as data. The model looks them up, and tests hold the implementation to every row. */
import type { Table } from "../specification.js";
import type { EffectiveState, IssueType, JoinReason, TakeoverAction } from "./terms.js";

export interface JoinRow {
  /** Whom the active record names. `assignee` is an issue tracker's assignee with no active record. */
  readonly assignment: "none" | "human" | "assignee" | "caller" | "other";
  /** Whether the holder is fresh or, with no assignment, any actor but the caller. Null where it does not matter. */
  readonly fresh: boolean | null;
  readonly state: EffectiveState;
  readonly reason: JoinReason;
  /** Whether a stable caller may publish. `unless superseded` stops one whose hold was taken away. */
  readonly verify: "pass" | "unless superseded" | "block";
  readonly takeover: TakeoverAction;
  readonly takeoverOk: boolean;
}

// prettier-ignore
export const JOIN: readonly JoinRow[] = [
  { assignment: "none", fresh: true, state: "held", reason: "liveness_claim_present_assignment_lagging", verify: "unless superseded", takeover: "back-off", takeoverOk: false },
  { assignment: "none", fresh: false, state: "free", reason: "no_assignment_no_liveness", verify: "unless superseded", takeover: "claim", takeoverOk: true },
  { assignment: "human", fresh: null, state: "human-held", reason: "assignee_is_human", verify: "block", takeover: "ask-first", takeoverOk: false },
  { assignment: "assignee", fresh: null, state: "human-held", reason: "assignee_without_claim_record", verify: "block", takeover: "ask-first", takeoverOk: false },
  { assignment: "caller", fresh: null, state: "held", reason: "self_is_holder", verify: "pass", takeover: "proceed", takeoverOk: true },
  { assignment: "other", fresh: true, state: "held", reason: "fresh_liveness_heartbeat", verify: "block", takeover: "back-off", takeoverOk: false },
  { assignment: "other", fresh: false, state: "reclaimable", reason: "assignment_present_liveness_stale_or_absent", verify: "block", takeover: "grace-then-supersede", takeoverOk: true },
];

export interface ChangeRow {
  readonly holder: "nobody" | "the caller" | "another, fresh" | "another, stale" | "a person";
  /** Whether each change is accepted. A forced release or supersede is accepted from any holder. */
  readonly claim: boolean;
  readonly release: boolean;
  readonly supersede: boolean;
}

export const CHANGES: readonly ChangeRow[] = [
  { holder: "nobody", claim: true, release: false, supersede: false },
  { holder: "the caller", claim: true, release: true, supersede: false },
  { holder: "another, fresh", claim: false, release: false, supersede: false },
  { holder: "another, stale", claim: false, release: false, supersede: true },
  { holder: "a person", claim: false, release: false, supersede: false },
];

export interface TierRow {
  /** Null where it does not matter. */
  readonly bundle: boolean;
  readonly repository: boolean | null;
  readonly shape: boolean | null;
  readonly hold: boolean | null;
  /** The reason of a skip, the code of an error, or `published`. */
  readonly outcome: string;
}

export const TIERS: readonly TierRow[] = [
  { bundle: false, repository: null, shape: null, hold: null, outcome: "no-bundle" },
  { bundle: true, repository: false, shape: null, hold: null, outcome: "no-repository" },
  { bundle: true, repository: true, shape: false, hold: null, outcome: "RECONCILE_PREFLIGHT_INVALID_SHAPE" },
  { bundle: true, repository: true, shape: true, hold: false, outcome: "VERIFY_HOLD_NOT_FRESH_HOLDER" },
  { bundle: true, repository: true, shape: true, hold: true, outcome: "published" },
];

export interface IdentityRow {
  /** Must be `true`, in any letter case. For Jenkins, any value will do. */
  readonly marker?: string;
  /** Their values, joined by `-`, are the session in the key `<runtime>:<session>:<host>`. */
  readonly variables: readonly string[];
  readonly runtime: string;
  /** The session is instead `thread-` and the first 24 hex digits of the SHA-256 of this text and the value. */
  readonly hashedAfter?: string;
}

export const IDENTITIES: readonly IdentityRow[] = [
  { variables: ["CLAUDE_CODE_SESSION_ID"], runtime: "claude-code" },
  { variables: ["CODEX_THREAD_ID"], runtime: "codex", hashedAfter: "flow-agents:codex-thread:v1:" },
  { variables: ["CODEX_SESSION_ID"], runtime: "codex" },
  { variables: ["OPENCODE_SESSION_ID"], runtime: "opencode" },
  { variables: ["PI_SESSION_ID"], runtime: "pi" },
  {
    marker: "GITHUB_ACTIONS",
    variables: ["GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT", "GITHUB_JOB"],
    runtime: "github-actions",
  },
  { marker: "GITLAB_CI", variables: ["CI_JOB_ID"], runtime: "gitlab-ci" },
  { marker: "CIRCLECI", variables: ["CIRCLE_WORKFLOW_ID", "CIRCLE_JOB", "CIRCLE_NODE_INDEX"], runtime: "circleci" },
  { marker: "CIRCLECI", variables: ["CIRCLE_BUILD_NUM"], runtime: "circleci" },
  { marker: "JENKINS_URL", variables: ["BUILD_TAG"], runtime: "jenkins" },
  { marker: "JENKINS_URL", variables: ["JOB_NAME", "BUILD_ID"], runtime: "jenkins" },
  { marker: "TF_BUILD", variables: ["BUILD_BUILDID", "SYSTEM_JOBID"], runtime: "azure-pipelines" },
  { marker: "BUILDKITE", variables: ["BUILDKITE_JOB_ID"], runtime: "buildkite" },
];

export interface ShapeRow {
  readonly rule: string;
  readonly type: IssueType;
}

/** In the order of a report. A claim gets at most one of the last five. */
export const SHAPE: readonly ShapeRow[] = [
  {
    type: "malformed-bundle",
    rule: "The bundle is not an object, `claims` is not a list, or `evidence` is there and is not.",
  },
  { type: "waiver-on-command-check", rule: "A claim has both a waiver and test evidence." },
  { type: "not-run", rule: "An examined claim asserts, and has test evidence or the type `workflow.check.command`." },
  { type: "laundering", rule: "A run's command masks its exit code, as `; true` and `; exit 0` do." },
  { type: "not-run", rule: "A manifest is given, and lacks a run's command." },
  { type: "status-underivable", rule: "Derived statuses are given, and an examined claim has none." },
  { type: "status-misassertion", rule: "An examined claim's derived status is not its own." },
  { type: "session-local-failed", rule: "An examined claim is `disputed` or `rejected`, waived or not." },
  {
    type: "unwaived-assumed",
    rule: "An examined claim is `assumed`, and has no waiver with `reason` and `approved_by`.",
  },
  { type: "unwaived-session-local", rule: "An examined claim is not `verified`, and has no such waiver." },
];

const code = (text: string): string => `\`${text}\``;
const yesNo = (value: boolean | null): string => (value === null ? "any" : value ? "yes" : "no");

export const TABLES: readonly Table[] = [
  {
    title: "Which invariants hold where",
    limitsPromises: true,
    columns: ["Back end", "A delivery is replaced by", "`guard`", "Invariants"],
    rows: [
      ["Linux or macOS with the addon", "One exchange", "`one-step`", "All. The delivery's folder is never missing."],
      [
        "Without the addon, or on a filesystem with no exchange",
        "Two renames",
        "`two-renames`",
        "All. The folder may be missing, as GATE-12 allows.",
      ],
      [
        "Windows",
        "Two renames",
        "`two-renames`",
        "As without the addon. A publish fails while another program keeps a delivered file open.",
      ],
    ],
  },
  {
    title: "The join of assignment and liveness",
    columns: ["Assignment", "Fresh", "State", "Reason", "Verify", "Takeover", "Takeover ok"],
    rows: JOIN.map((row) => [
      row.assignment,
      yesNo(row.fresh),
      code(row.state),
      code(row.reason),
      row.verify,
      code(row.takeover),
      yesNo(row.takeoverOk),
    ]),
  },
  {
    title: "Which changes are accepted without force",
    columns: ["Holder", "Claim", "Release", "Supersede"],
    rows: CHANGES.map((row) => [row.holder, ...[row.claim, row.release, row.supersede].map(yesNo)]),
  },
  {
    title: "The tiers of a publish",
    columns: ["Bundle exists", "Repository root", "Shape is sound", "Hold passes", "Outcome"],
    rows: TIERS.map((row) => [...[row.bundle, row.repository, row.shape, row.hold].map(yesNo), code(row.outcome)]),
  },
  {
    title: "Stable identities from the environment, after a given key and FLOW_AGENTS_ACTOR",
    columns: ["Marker", "Session", "Runtime"],
    rows: IDENTITIES.map((row) => [
      row.marker ? code(row.marker) : "",
      (row.hashedAfter ? `${code("thread-")} and 24 hex digits of the SHA-256 of ${code(row.hashedAfter)} and ` : "") +
        row.variables.map(code).join(", "),
      code(row.runtime),
    ]),
  },
  { title: "Shape issues", columns: ["Issue", "When"], rows: SHAPE.map((row) => [code(row.type), row.rule]) },
];
