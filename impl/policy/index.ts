/**
 * Keeps a tool's entries in configuration files that belong to someone else, and loses none of theirs. Each function
 * takes a policy, or the path of a policy file.
 *
 * @module policy
 */
import { resolve } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { absolute } from "../durable/names.js";
import { enter, enterSync, type AsyncOptions, type Options, type OptionTypes } from "../runtime/entry.js";
import type { Request } from "../runtime/request.js";
import { HoldfastError } from "../sys/errors.js";
import * as hardening from "./claude-code/harden.js";
import type { HardenReport, ScanFinding } from "./claude-code/harden.js";
import { settingsPath } from "./claude-code/settings.js";
import * as flagging from "./flags.js";
import type { FlagsReport } from "./flags.js";
import * as inspecting from "./inspect.js";
import type { Drift, PlanReport, StatusReport } from "./inspect.js";
import type { Install, Verb } from "./job.js";
import type { Refused } from "./load.js";
import { merge, mergeAndPurge } from "./merge.js";
import type { Notice, NoticeCode } from "./notices.js";
import type { Action } from "./plan/draft.js";
import type { Report, TargetReport } from "./report.js";
import { loadPolicy, resolveInstall, stateOf, type Invocation } from "./resolve.js";
import {
  checkPolicy,
  type Block,
  type Hook,
  type Installer,
  type Place,
  type Policy,
  type Surface,
  type System,
  type Target,
} from "./schema.js";
import type { Manifest, Stamp } from "./store/manifest.js";
import type { Json, JsonObject, Path, Selector } from "./values.js";

export { HoldfastError };
export type { AsyncOptions, Options };
export type { Block, Hook, Installer, Json, JsonObject, Path, Place, Policy, Selector, Surface, System, Target };
export type { Action, Drift, Manifest, Notice, NoticeCode, Refused, ScanFinding, Stamp, Verb };
export type { FlagsReport, HardenReport, PlanReport, Report, StatusReport, TargetReport };

export type PolicySource = Policy | Installer | string | URL;

export interface StateOptions {
  /** Holds the manifest and the audit log. The default is `holdfast/<owner>` in `$XDG_STATE_HOME`. */
  readonly state?: string | URL | undefined;
}

export interface PolicyOptions extends StateOptions {
  /** The file, for a policy without `targets`. For a Claude Code policy, the default is the user's settings file. */
  readonly target?: string | URL | undefined;
  /** Values for the policy's `variables`. */
  readonly variables?: Readonly<Record<string, string>> | undefined;
  /** Tells this install apart from the owner's others, in place of the policy's own `scope`. */
  readonly scope?: string | undefined;
  /** Take entries that are there already and match the policy as ours, as when an older installer wrote them. */
  readonly claim?: boolean | undefined;
}

export interface PlanOptions extends PolicyOptions {
  /** The verb to plan. The default is `"assert"`. */
  readonly verb?: "assert" | "restore" | "remove" | undefined;
}

export interface RemoveOptions extends PolicyOptions {
  /** Also delete the audit log and the lock files. It is safe only while no other process uses holdfast on the files. */
  readonly purge?: boolean | undefined;
}

export interface FlagsOptions extends StateOptions {
  /** Flags to store first. */
  readonly set?: Readonly<Record<string, string | boolean>> | undefined;
}

const TYPES: OptionTypes = { target: "path", state: "path", variables: "object", scope: "string", claim: "boolean" };
const PLAN_TYPES: OptionTypes = { ...TYPES, verb: ["assert", "restore", "remove"] };
const REMOVE_TYPES: OptionTypes = { ...TYPES, purge: "boolean" };
const FLAGS_TYPES: OptionTypes = { state: "path", set: "object" };

function invocationOf(verb: Verb, given: PolicySource, options: PlanOptions): Invocation {
  const manner = verb === "plan" ? options.verb : verb;
  const [cwd, source] = [process.cwd(), "the argument"];
  const isPath = typeof given === "string" || given instanceof URL;
  const variables = { ...options.variables };
  const odd = Object.keys(variables).find((name) => !["string", "number", "boolean"].includes(typeof variables[name]));
  if (odd !== undefined) throw new HoldfastError("bad-input", `the variable ${odd} must be a string`);
  if (options.scope?.trim() === "") throw new HoldfastError("bad-input", "the scope must not be blank");
  return {
    ...{ verb, cwd, env: { ...process.env }, variables, scope: options.scope },
    policy: isPath ? absolute(given) : { policy: checkPolicy(source, given), source, folder: cwd },
    target: options.target === undefined ? undefined : absolute(options.target),
    state: options.state === undefined ? undefined : absolute(options.state),
    ...{ claim: options.claim, restore: manner === "restore", remove: manner === "remove" },
  };
}

function request<T>(
  work: (install: Install) => Op<T>,
  verb: Verb,
  policy: PolicySource,
  options: PlanOptions,
): Request<T> {
  const invocation = invocationOf(verb, policy, options);
  function* op(): Op<T> {
    return yield* work(yield* resolveInstall(invocation));
  }
  // Where the policy names the files, they are not known yet, so all such calls share the default's queue.
  return { file: invocation.target ?? resolve(settingsPath(invocation.env)), op: op() };
}

function flagsRequest(given: PolicySource, options: FlagsOptions): Request<FlagsReport> {
  const [invocation, set] = [invocationOf("flags", given, { state: options.state }), { ...options.set }];
  function* op(): Op<FlagsReport> {
    const { policy } = yield* loadPolicy(invocation.policy);
    return yield* flagging.flags(policy, stateOf(policy, invocation), set);
  }
  return { file: resolve(invocation.state ?? settingsPath(invocation.env)), op: op() };
}

/**
 * Reports how the files have drifted from the policy. It writes nothing.
 *
 * @throws {@link HoldfastError}
 * - `invalid-json` if the policy's file is not JSON.
 * - `bad-input` if that file is missing, the policy is not valid, or an option is wrong.
 * - `not-a-file` if the policy's path names a folder or the like.
 * - `too-large` if the policy, or a record of an install, is past a limit.
 * - `busy`, `aborted`, `unsupported` or `io`.
 *
 * A target that cannot be read or edited is a refusal, which is a result.
 * @example
 * ```js
 * const { drift } = await status("policy.json");
 * if (!drift.ok) console.log(drift.findings);
 * ```
 * @see [The manual](../../docs/policy.md) and [the specification](../../docs/spec/policy.md)
 */
export async function status(policy: PolicySource, options: PolicyOptions & AsyncOptions = {}): Promise<StatusReport> {
  return enter(options, TYPES, () => request(inspecting.status, "status", policy, options));
}

/** Like {@link status}, blocking the thread. */
export function statusSync(policy: PolicySource, options: PolicyOptions & Options = {}): StatusReport {
  return enterSync(options, TYPES, () => request(inspecting.status, "status", policy, options));
}

/**
 * Reports what an assert would do, with one diff for all the files. It writes nothing.
 *
 * @throws {@link HoldfastError}
 * - `invalid-json` if the policy's file is not JSON.
 * - `bad-input` if that file is missing, the policy is not valid, or an option is wrong.
 * - `not-a-file` if the policy's path names a folder or the like.
 * - `too-large` if the policy, or a record of an install, is past a limit.
 * - `busy`, `aborted`, `unsupported` or `io`.
 *
 * A target that cannot be read or edited is a refusal, which is a result.
 * @example
 * ```js
 * console.log((await plan("policy.json", { verb: "remove" })).diff);
 * ```
 * @see [The manual](../../docs/policy.md) and [the specification](../../docs/spec/policy.md)
 */
export async function plan(policy: PolicySource, options: PlanOptions & AsyncOptions = {}): Promise<PlanReport> {
  return enter(options, PLAN_TYPES, () => request(inspecting.preview, "plan", policy, options));
}

/** Like {@link plan}, blocking the thread. */
export function planSync(policy: PolicySource, options: PlanOptions & Options = {}): PlanReport {
  return enterSync(options, PLAN_TYPES, () => request(inspecting.preview, "plan", policy, options));
}

/**
 * Puts the policy's entries into its files, and takes out those that only an earlier version of it had.
 *
 * @throws {@link HoldfastError}
 * - `invalid-json` if the policy's file is not JSON.
 * - `bad-input` if that file is missing, the policy is not valid, or an option is wrong.
 * - `not-a-file` if the policy's path names a folder or the like.
 * - `too-large` if the policy, or a record of an install, is past a limit.
 * - `untrusted` if a link or a stranger's file is in the way of an install that a dead run left unfinished.
 * - `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 *
 * A target that cannot be read or edited is a refusal, which is a result.
 * @example
 * ```js
 * const report = await assert("policy.json");
 * if (!report.ok) throw new Error(report.refusals.join("\n"));
 * ```
 * @see [The manual](../../docs/policy.md) and [the specification](../../docs/spec/policy.md)
 */
export async function assert(policy: PolicySource, options: PolicyOptions & AsyncOptions = {}): Promise<Report> {
  return enter(options, TYPES, () => request(merge, "assert", policy, options));
}

/** Like {@link assert}, blocking the thread. */
export function assertSync(policy: PolicySource, options: PolicyOptions & Options = {}): Report {
  return enterSync(options, TYPES, () => request(merge, "assert", policy, options));
}

/**
 * Like {@link assert}, and also resets the seeds, entries, blocks and hooks that the operator has changed.
 *
 * @throws {@link HoldfastError}
 * - `invalid-json` if the policy's file is not JSON.
 * - `bad-input` if that file is missing, the policy is not valid, or an option is wrong.
 * - `not-a-file` if the policy's path names a folder or the like.
 * - `too-large` if the policy, or a record of an install, is past a limit.
 * - `untrusted` if a link or a stranger's file is in the way of an install that a dead run left unfinished.
 * - `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 *
 * A target that cannot be read or edited is a refusal, which is a result.
 * @example
 * ```js
 * await restore("policy.json");
 * ```
 * @see [The manual](../../docs/policy.md) and [the specification](../../docs/spec/policy.md)
 */
export async function restore(policy: PolicySource, options: PolicyOptions & AsyncOptions = {}): Promise<Report> {
  return enter(options, TYPES, () => request(merge, "restore", policy, options));
}

/** Like {@link restore}, blocking the thread. */
export function restoreSync(policy: PolicySource, options: PolicyOptions & Options = {}): Report {
  return enterSync(options, TYPES, () => request(merge, "restore", policy, options));
}

/**
 * Takes out what this owner added, and puts back the values that it overwrote.
 *
 * @throws {@link HoldfastError}
 * - `invalid-json` if the policy's file is not JSON.
 * - `bad-input` if that file is missing, the policy is not valid, or an option is wrong.
 * - `not-a-file` if the policy's path names a folder or the like.
 * - `too-large` if the policy, or a record of an install, is past a limit.
 * - `untrusted` if a link or a stranger's file is in the way of an install that a dead run left unfinished.
 * - `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 *
 * A target that cannot be read or edited is a refusal, which is a result.
 * @example
 * ```js
 * for (const warning of (await remove("policy.json")).warnings) console.warn(warning);
 * ```
 * @see [The manual](../../docs/policy.md) and [the specification](../../docs/spec/policy.md)
 */
export async function remove(policy: PolicySource, options: RemoveOptions & AsyncOptions = {}): Promise<Report> {
  return enter(options, REMOVE_TYPES, () => request(options.purge ? mergeAndPurge : merge, "remove", policy, options));
}

/** Like {@link remove}, blocking the thread. */
export function removeSync(policy: PolicySource, options: RemoveOptions & Options = {}): Report {
  return enterSync(options, REMOVE_TYPES, () =>
    request(options.purge ? mergeAndPurge : merge, "remove", policy, options),
  );
}

/**
 * Asserts, and then grades the Claude Code configuration in the file's folder.
 *
 * @throws {@link HoldfastError}
 * - `invalid-json` if the policy's file is not JSON.
 * - `bad-input` if that file is missing, the policy is not valid, or an option is wrong.
 * - `not-a-file` if the policy's path names a folder or the like.
 * - `too-large` if the policy, or a record of an install, is past a limit.
 * - `untrusted` if a link or a stranger's file is in the way of an install that a dead run left unfinished.
 * - `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 *
 * A target that cannot be read or edited is a refusal, which is a result.
 * @example
 * ```js
 * const { scan_grade } = await harden("policy.json");
 * ```
 * @see [The manual](../../docs/policy.md) and [the specification](../../docs/spec/policy.md)
 */
export async function harden(policy: PolicySource, options: PolicyOptions & AsyncOptions = {}): Promise<HardenReport> {
  return enter(options, TYPES, () => request(hardening.harden, "harden", policy, options));
}

/** Like {@link harden}, blocking the thread. */
export function hardenSync(policy: PolicySource, options: PolicyOptions & Options = {}): HardenReport {
  return enterSync(options, TYPES, () => request(hardening.harden, "harden", policy, options));
}

/**
 * Returns the policy's flags, after storing those in `set`.
 *
 * @throws {@link HoldfastError}
 * - `bad-flag` if the policy lacks a name or a value in `set`.
 * - `invalid-json` if the policy's file is not JSON, or `config.json` is unusable.
 * - `bad-input` if the policy's file is missing, the policy is not valid, or an option is wrong.
 * - `too-large`, `not-a-file`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```js
 * await flags("policy.json", { set: { strict: true } });
 * ```
 * @see [The manual](../../docs/policy.md) and [the specification](../../docs/spec/policy.md)
 */
export async function flags(policy: PolicySource, options: FlagsOptions & AsyncOptions = {}): Promise<FlagsReport> {
  return enter(options, FLAGS_TYPES, () => flagsRequest(policy, options));
}

/** Like {@link flags}, blocking the thread. */
export function flagsSync(policy: PolicySource, options: FlagsOptions & Options = {}): FlagsReport {
  return enterSync(options, FLAGS_TYPES, () => flagsRequest(policy, options));
}
