/** Who is calling: a key that is compared exactly, and whether the same session will have it next time. */
import { hostname } from "node:os";
import { sha256 } from "../durable/names.js";
import { startTimeOf } from "../sys/processes.js";
import { hasText, segment } from "./text.js";

/** An actor as a record describes it. */
export interface Actor {
  readonly runtime: string;
  readonly session_id: string;
  readonly host: string;
  readonly human?: string | undefined;
}

export interface Identity {
  /** Empty if nothing identifies the caller. */
  readonly key: string;
  /** An unstable key may differ between two calls of one session, so its own hold can look like another's. */
  readonly stable: boolean;
  readonly source: "given" | "override" | "session" | "ci" | "parent" | "none";
  readonly actor: Actor;
  readonly warnings: readonly string[];
}

export type Environment = Readonly<Record<string, string | undefined>>;

export function serialised({ runtime, session_id, host, human }: Partial<Record<keyof Actor, unknown>>): string {
  return [runtime, session_id, host, ...(hasText(human) ? [human] : [])].map(segment).join(":");
}

const SESSIONS = [
  ["CLAUDE_CODE_SESSION_ID", "claude-code"],
  ["CODEX_SESSION_ID", "codex"],
  ["OPENCODE_SESSION_ID", "opencode"],
  ["PI_SESSION_ID", "pi"],
] as const;

/** A marker, its runtime, and the lists of variables that may make its job id, the best first. */
const CI_JOBS: readonly (readonly [string, string, ...string[][]])[] = [
  ["GITHUB_ACTIONS", "github-actions", ["GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT", "GITHUB_JOB"]],
  ["GITLAB_CI", "gitlab-ci", ["CI_JOB_ID"]],
  ["CIRCLECI", "circleci", ["CIRCLE_WORKFLOW_ID", "CIRCLE_JOB", "CIRCLE_NODE_INDEX"], ["CIRCLE_BUILD_NUM"]],
  ["JENKINS_URL", "jenkins", ["BUILD_TAG"], ["JOB_NAME", "BUILD_ID"]],
  ["TF_BUILD", "azure-pipelines", ["BUILD_BUILDID", "SYSTEM_JOBID"]],
  ["BUILDKITE", "buildkite", ["BUILDKITE_JOB_ID"]],
];

function ciJob(env: Environment): { runtime: string; session_id: string } | undefined {
  // Azure Pipelines spells its marker `True`.
  const isSet = (marker: string): boolean =>
    marker === "JENKINS_URL" ? hasText(env[marker]) : env[marker]?.trim().toLowerCase() === "true";
  const [, runtime = "", ...lists] = CI_JOBS.find(([marker]) => isSet(marker)) ?? [];
  const ids = lists.map((names) => names.flatMap((name) => env[name]?.trim() || []).join("-"));
  const session_id = ids.find(hasText);
  return session_id === undefined ? undefined : { runtime, session_id };
}

/** The first source that names the caller decides. A `given` key is taken as it is. */
export function identify(given: string | undefined, env: Environment, host: string = hostname()): Identity {
  const warnings: string[] = [];
  const session = SESSIONS.find(([name]) => hasText(env[name]));
  const runtime = env["CLAUDECODE"] === "1" ? "claude-code" : (session?.[1] ?? "cli");
  const found = (
    source: Identity["source"],
    part: { runtime?: string; session_id: string },
    key?: string,
  ): Identity => {
    const actor = { runtime, ...part, host };
    return { key: key ?? serialised(actor), stable: source !== "parent" && source !== "none", source, actor, warnings };
  };
  if (given !== undefined) return found("given", { session_id: given }, given);

  const override = env["FLOW_AGENTS_ACTOR"]?.trim() ?? "";
  if (/[\w.-]/.test(override) && override.toLowerCase() !== "local") {
    return found("override", { session_id: segment(override) }, segment(override));
  }
  if (override !== "") warnings.push('FLOW_AGENTS_ACTOR is ignored: it is "local", or has no letter or digit');

  if (session) return found("session", { session_id: env[session[0]]?.trim() ?? "" });
  const job = ciJob(env);
  if (job) return found("ci", job);
  const parent = process.ppid;
  if (parent === 0) return found("none", { session_id: "" }, "");
  return found("parent", { session_id: `anc-${sha256(`${parent}:${startTimeOf(parent)}`).slice(0, 12)}` });
}
