/** Who is calling: a key that is compared exactly, and whether the same session will have it next time. */
import { hostname } from "node:os";
import { sha256 } from "../durable/names.js";
import { startTimeOf } from "../sys/processes.js";
import { hasText, isObject, segment } from "./text.js";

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
  /** Another key under which a record may know this caller. Unless it is `certain`, other actors may have had it too. */
  readonly former?: { readonly key: string; readonly certain: boolean };
  readonly warnings: readonly string[];
}

export type Environment = Readonly<Record<string, string | undefined>>;

type Fields = Partial<Record<keyof Actor, unknown>>;

/** The original's key for an actor. Two actors may share it. */
export function serialised({ runtime, session_id, host, human }: Fields): string {
  return [runtime, session_id, host, ...(hasText(human) ? [human] : [])].map(segment).join(":");
}

/** `~` is in no key of the original's, so text with this ending stands for `value` alone. */
const hashed = (text: string, value: unknown): string =>
  `${segment(text).slice(0, 24)}~${sha256(JSON.stringify(value)).slice(0, 24)}`;

/** GATE-14: the original's key wherever that loses nothing, so that both programs know one session by one key. */
const keyOf = (...parts: [runtime: string, session: string, host: string]): string =>
  parts.map((part) => (segment(part) === part ? part : hashed(part, part))).join(":");

/** Whose a stored key is. One that has lost characters is made whole from the actor that is stored beside it. */
export function exactKey(key: string, actor: unknown): string {
  if (!isObject(actor) || hasText(actor["human"]) || key !== serialised(actor)) return key;
  const { runtime, session_id, host } = actor;
  return hasText(runtime) && hasText(session_id) && hasText(host) ? keyOf(runtime, session_id, host) : key;
}

/** The keys that can only be this caller's. */
export const keysOf = ({ key, former }: Identity): string[] => (former?.certain ? [key, former.key] : [key]);

/** Whether a stored key, and the actor beside it, are the caller's. A given key may also quote the stored one. */
export const isCaller = (caller: Identity, key: string, actor: unknown): boolean =>
  keysOf(caller).includes(exactKey(key, actor)) || (caller.source === "given" && caller.key === key);

/** Whether a key was made, by us or by the original, for a caller with no stable identity. */
export const isUnstableKey = (key: string): boolean => /^(?:[^:]+:anc-[0-9a-f]{12}:[^:]+|unknown-actor-\w+)$/.test(key);

/** The original's runtime for an actor that was named outright. Its claim compares this too. */
export const NAMED_RUNTIME = "explicit-override";

const SESSIONS = [
  ["CLAUDE_CODE_SESSION_ID", "claude-code"],
  ["CODEX_THREAD_ID", "codex"],
  ["CODEX_SESSION_ID", "codex"],
  ["OPENCODE_SESSION_ID", "opencode"],
  ["PI_SESSION_ID", "pi"],
] as const;

/** The variables that are joined by `-` into a job's id, and a pattern that parts the usual ids again. */
type JobId = readonly [parts: RegExp, ...variables: string[]];
const WHOLE = /^(.+)$/s;

/** A marker, its runtime, and the ways to make its job's id, the best first. */
// prettier-ignore
const CI_JOBS: readonly (readonly [string, string, ...JobId[]])[] = [
  ["GITHUB_ACTIONS", "github-actions", [/^([^-]+)(?:-([^-]+)(?=-))?(?:-(.+))?$/, "GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT", "GITHUB_JOB"]],
  ["GITLAB_CI", "gitlab-ci", [WHOLE, "CI_JOB_ID"]],
  ["CIRCLECI", "circleci", [/^(\w{8}(?:-\w{4}){3}-\w{12}|[^-]+)(?:-(.+?)(?:-([^-]+))?)?$/, "CIRCLE_WORKFLOW_ID", "CIRCLE_JOB", "CIRCLE_NODE_INDEX"], [WHOLE, "CIRCLE_BUILD_NUM"]],
  ["JENKINS_URL", "jenkins", [WHOLE, "BUILD_TAG"], [/^(.+?)(?:-([^-]+))?$/, "JOB_NAME", "BUILD_ID"]],
  ["TF_BUILD", "azure-pipelines", [/^([^-]+)(?:-(.+))?$/, "BUILD_BUILDID", "SYSTEM_JOBID"]],
  ["BUILDKITE", "buildkite", [WHOLE, "BUILDKITE_JOB_ID"]],
];

const valueOf = (env: Environment, name: string): string => env[name]?.trim() ?? "";

function jobId(env: Environment, [pattern, ...names]: JobId): string {
  const parts = names.map((name) => valueOf(env, name));
  const id = parts.filter(hasText).join("-");
  const parted = pattern.exec(id) ?? [];
  // GATE-14: `a-1` and `2` join as `a` and `1-2` do.
  return parts.every((part, index) => part === (parted[index + 1] ?? "")) ? id : hashed(id, parts);
}

function ciJob(env: Environment): { runtime: string; session_id: string } | undefined {
  // Azure Pipelines spells its marker `True`.
  const isSet = (marker: string): boolean =>
    marker === "JENKINS_URL" ? hasText(env[marker]) : valueOf(env, marker).toLowerCase() === "true";
  const [, runtime = "", ...ways] = CI_JOBS.find(([marker]) => isSet(marker)) ?? [];
  const session_id = ways.map((way) => jobId(env, way)).find(hasText);
  return session_id === undefined ? undefined : { runtime, session_id };
}

function derived(source: Identity["source"], actor: Actor): Omit<Identity, "warnings"> {
  const key = source === "none" ? "" : keyOf(actor.runtime, actor.session_id, actor.host);
  return { key, stable: source !== "parent" && source !== "none", source, actor };
}

function fromSurroundings(env: Environment, host: string): Omit<Identity, "warnings"> {
  const [variable, own = "cli"] = SESSIONS.find(([name]) => hasText(env[name])) ?? [];
  const runtime = env["CLAUDECODE"] === "1" ? "claude-code" : own;
  if (variable === "CODEX_THREAD_ID") {
    const [thread, session] = [valueOf(env, variable), valueOf(env, "CODEX_SESSION_ID")];
    const session_id = `thread-${sha256(`flow-agents:codex-thread:v1:${thread}`).slice(0, 24)}`;
    // Threads may share a session, so its key is certainly ours only if it is the thread's own id.
    const former = session && { former: { key: keyOf(runtime, session, host), certain: session === thread } };
    return { ...derived("session", { runtime, session_id, host }), ...former };
  }
  if (variable) return derived("session", { runtime, session_id: valueOf(env, variable), host });
  const job = ciJob(env);
  if (job) return derived("ci", { ...job, host });
  const parent = process.ppid;
  if (parent === 0) return derived("none", { runtime, session_id: "", host });
  const session_id = `anc-${sha256(`${parent}:${startTimeOf(parent)}`).slice(0, 12)}`;
  return derived("parent", { runtime, session_id, host });
}

function named(source: "given" | "override", key: string, host: string): Identity {
  const former = source === "override" && segment(key) !== key && { former: { key: segment(key), certain: false } };
  const actor = { runtime: NAMED_RUNTIME, session_id: key, host };
  return { key, stable: true, source, actor, ...former, warnings: [] };
}

/** The first source that names the caller decides. A name is taken as it is. */
export function identify(given: string | undefined, env: Environment, host: string = hostname()): Identity {
  if (given !== undefined) return named("given", given, host);
  const override = valueOf(env, "FLOW_AGENTS_ACTOR");
  if (/[\w.-]|\P{ASCII}/u.test(override) && override.toLowerCase() !== "local")
    return named("override", override, host);
  const warnings = override === "" ? [] : ['FLOW_AGENTS_ACTOR is ignored: it is "local", or has no letter or digit'];
  return { ...fromSurroundings(env, host), warnings };
}
