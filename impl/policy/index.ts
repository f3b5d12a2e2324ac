/**
 * Keeps a tool's entries in a JSON file that belongs to someone else, and loses none of theirs. Each function takes
 * a policy, or the path of a policy file.
 *
 * @module policy
 */
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { absolute } from "../files/names.js";
import { drive } from "../io/async-driver.js";
import { HoldfastError } from "../io/errors.js";
import type { AsyncOptions, Options } from "../io/options.js";
import { driveSync } from "../io/sync-driver.js";
import { settingsPath } from "./claude-code.js";
import type { Action } from "./draft.js";
import * as flagging from "./flags.js";
import type { FlagsReport } from "./flags.js";
import type { Hook, Policy, Surface } from "./format.js";
import * as hardening from "./harden.js";
import type { HardenReport, ScanFinding } from "./harden.js";
import * as inspecting from "./inspect.js";
import type { Drift, PlanReport, StatusReport } from "./inspect.js";
import type { Refused } from "./load.js";
import type { Manifest, Stamp } from "./manifest.js";
import { merge } from "./merge.js";
import type { Job, Report, Verb } from "./proposal.js";
import { loadPolicy, rulesOf, type Loaded } from "./rules.js";
import type { Json, JsonObject, Path } from "./values.js";

export { HoldfastError };
export type { AsyncOptions, Options };
export type { Hook, Json, JsonObject, Path, Policy, Surface };
export type { Action, Drift, Manifest, Refused, ScanFinding, Stamp, Verb };
export type { FlagsReport, HardenReport, PlanReport, Report, StatusReport };

export type PolicySource = Policy | string | URL;

export interface StateOptions {
  /** Holds the manifest and the audit log. The default is `holdfast/<owner>` in `$XDG_STATE_HOME`. */
  readonly state?: string | URL | undefined;
}

export interface PolicyOptions extends StateOptions {
  /** The file to keep the entries in. For a Claude Code policy, the default is the user's settings file. */
  readonly target?: string | URL | undefined;
  /** Values for the policy's `variables`. */
  readonly variables?: Readonly<Record<string, string>> | undefined;
  /** Take entries that are there already and match the policy as ours, as when an older installer wrote them. */
  readonly claim?: boolean | undefined;
}

export interface PlanOptions extends PolicyOptions {
  /** The verb to plan. The default is `"assert"`. */
  readonly verb?: "assert" | "restore" | "remove" | undefined;
}

export interface FlagsOptions extends StateOptions {
  /** Flags to store first. */
  readonly set?: Readonly<Record<string, string | boolean>> | undefined;
}

const load = (policy: PolicySource): Op<Loaded> =>
  loadPolicy(typeof policy === "string" || policy instanceof URL ? absolute(policy) : policy);

function stateOf({ owner }: Policy, { state }: StateOptions): string {
  if (state !== undefined) return resolve(absolute(state));
  const folder = owner.replace(/^\.|[^\w.@-]/gu, (odd) => `%${odd.codePointAt(0)?.toString(16)}`);
  return absolute(join(process.env.XDG_STATE_HOME || join(homedir(), ".local/state"), "holdfast", folder));
}

function* run<T>(work: (job: Job) => Op<T>, verb: Verb, policy: PolicySource, options: PlanOptions): Op<T> {
  const manner = verb === "plan" ? (options.verb ?? "assert") : verb;
  if (verb === "plan" && !["assert", "restore", "remove"].includes(manner)) {
    throw new HoldfastError("bad-input", 'verb must be "assert", "restore" or "remove"');
  }
  const loaded = yield* load(policy);
  const state = stateOf(loaded.policy, options);
  const rules = yield* rulesOf(loaded, state, options.variables);
  if (options.target === undefined && rules.runtime !== "claude-code") {
    const advice = 'give a target, or set "runtime": "claude-code" in the policy';
    throw new HoldfastError("bad-input", `${loaded.source} does not say which file it is for: ${advice}`);
  }
  const target = absolute(options.target ?? settingsPath());
  const { claim } = options;
  return yield* work({
    ...rules,
    verb,
    target,
    state,
    claim,
    restore: manner === "restore",
    remove: manner === "remove",
  });
}

function* runFlags(source: PolicySource, options: FlagsOptions): Op<FlagsReport> {
  const { policy } = yield* load(source);
  return yield* flagging.flags(policy, stateOf(policy, options), options.set ?? {});
}

/** Reports how the file has drifted from the policy. It writes nothing. */
export async function status(policy: PolicySource, options: PolicyOptions & AsyncOptions = {}): Promise<StatusReport> {
  return drive(run(inspecting.status, "status", policy, options), options);
}

/** Like {@link status}, blocking the thread. */
export function statusSync(policy: PolicySource, options: PolicyOptions & Options = {}): StatusReport {
  return driveSync(run(inspecting.status, "status", policy, options), options);
}

/** Reports what an assert would do, with a diff. It writes nothing. */
export async function plan(policy: PolicySource, options: PlanOptions & AsyncOptions = {}): Promise<PlanReport> {
  return drive(run(inspecting.preview, "plan", policy, options), options);
}

/** Like {@link plan}, blocking the thread. */
export function planSync(policy: PolicySource, options: PlanOptions & Options = {}): PlanReport {
  return driveSync(run(inspecting.preview, "plan", policy, options), options);
}

/** Puts the policy's entries into the file, and takes out those that only an earlier version of it had. */
export async function assert(policy: PolicySource, options: PolicyOptions & AsyncOptions = {}): Promise<Report> {
  return drive(run(merge, "assert", policy, options), options);
}

/** Like {@link assert}, blocking the thread. */
export function assertSync(policy: PolicySource, options: PolicyOptions & Options = {}): Report {
  return driveSync(run(merge, "assert", policy, options), options);
}

/** Like {@link assert}, and also resets the seeds and registers again the hooks that the operator has changed. */
export async function restore(policy: PolicySource, options: PolicyOptions & AsyncOptions = {}): Promise<Report> {
  return drive(run(merge, "restore", policy, options), options);
}

/** Like {@link restore}, blocking the thread. */
export function restoreSync(policy: PolicySource, options: PolicyOptions & Options = {}): Report {
  return driveSync(run(merge, "restore", policy, options), options);
}

/** Takes out what this owner added, and puts back the values that it overwrote. */
export async function remove(policy: PolicySource, options: PolicyOptions & AsyncOptions = {}): Promise<Report> {
  return drive(run(merge, "remove", policy, options), options);
}

/** Like {@link remove}, blocking the thread. */
export function removeSync(policy: PolicySource, options: PolicyOptions & Options = {}): Report {
  return driveSync(run(merge, "remove", policy, options), options);
}

/** Asserts, and then grades the Claude Code configuration in the file's folder. */
export async function harden(policy: PolicySource, options: PolicyOptions & AsyncOptions = {}): Promise<HardenReport> {
  return drive(run(hardening.harden, "harden", policy, options), options);
}

/** Like {@link harden}, blocking the thread. */
export function hardenSync(policy: PolicySource, options: PolicyOptions & Options = {}): HardenReport {
  return driveSync(run(hardening.harden, "harden", policy, options), options);
}

/** Returns the policy's flags, after storing those in `set`. A name or value that it lacks fails with `bad-flag`. */
export async function flags(policy: PolicySource, options: FlagsOptions & AsyncOptions = {}): Promise<FlagsReport> {
  return drive(runFlags(policy, options), options);
}

/** Like {@link flags}, blocking the thread. */
export function flagsSync(policy: PolicySource, options: FlagsOptions & Options = {}): FlagsReport {
  return driveSync(runFlags(policy, options), options);
}
