/** The options of the public functions, checked and turned into what the operations take. */
import { types } from "node:util";
import {
  DEFAULT_GRACE_SECONDS,
  DEFAULT_TTL_SECONDS,
  GRACE_LIMIT_SECONDS,
  TEXT_LIMIT_BYTES,
  type JoinReason,
} from "../../spec/gate/terms.js";
import { absolute } from "../durable/names.js";
import { requireType, type OptionTypes } from "../runtime/entry.js";
import { badInput } from "../sys/errors.js";
import { identify, keysOf, type Environment, type Identity } from "./actor.js";
import type { Check } from "./delivery/check.js";
import type { ShapeRules } from "./delivery/shape.js";
import { STATES, type Holder, type Status } from "./join.js";
import type { Request } from "./ownership.js";
import type { Publication } from "./publish.js";
import { instantOf } from "./stamps.js";
import { displayName, hasText, isObject } from "./text.js";
import type { Inquiry } from "./verify.js";

export interface ActorOptions {
  /** The caller's key, compared exactly. The default comes from the environment: see `resolveActor`. */
  readonly actor?: string | undefined;
  /** Stands in for `process.env`. */
  readonly env?: Environment | undefined;
  /** Stands in for the host name. */
  readonly host?: string | undefined;
}

export interface HoldOptions extends ActorOptions {
  /** How long the lease lasts after each event. The default is that of the hold replaced, or else 1,800. */
  readonly ttlSeconds?: number | undefined;
  /** The branch that a successor is to resume. The default is that of the hold replaced, or `agent/<actor>/<subject>`. */
  readonly branch?: string | undefined;
  /** The name of the person for whom the subject is held. Such a hold never lapses, and blocks every publish. */
  readonly human?: string | undefined;
  /** Goes into the audit trail. */
  readonly reason?: string | undefined;
}

export interface ClaimOptions extends HoldOptions {
  /** Also give way to an actor that is fresh but has no record. */
  readonly ifFree?: boolean | undefined;
}

export interface HeartbeatOptions extends ActorOptions {
  /** Record nothing if the last event is younger than this, and than half of the lease. The default is 0. */
  readonly throttleSeconds?: number | undefined;
}

export interface ReleaseOptions extends ActorOptions {
  /** Take the hold away from whoever has it, fresh or human. It needs a `reason`, and is marked in the audit trail. */
  readonly force?: boolean | undefined;
  /** Goes into the audit trail. */
  readonly reason?: string | undefined;
}

export interface SupersedeOptions extends HoldOptions, ReleaseOptions {
  /** How long to wait for the holder to show life. The default is 60. */
  readonly graceSeconds?: number | undefined;
  /** Refuse unless this is the holder's key. */
  readonly from?: string | undefined;
}

export interface StatusOptions extends ActorOptions {
  /** Whom an issue tracker names as assignee. With no active record, the subject is then `human-held`. */
  readonly assignee?: string | undefined;
  /** The status that an issue tracker's provider computed for this caller. The files are then not consulted. */
  readonly precomputed?: Status | { readonly effective: Status } | undefined;
}

export interface ClockOptions {
  /** The time to judge by: a date, or ISO 8601 text with a zone. The default is the clock. */
  readonly now?: Date | string | undefined;
}

export interface VerifyOptions extends StatusOptions {
  /** Who keeps assignments. Any but the default, `"local-file"`, needs `precomputed`. */
  readonly provider?: string | undefined;
  /** Refuse when the hold cannot be judged, instead of passing with a warning. A publish also fails instead of skipping. */
  readonly strict?: boolean | undefined;
  /** Pass a caller with no stable identity whoever holds, or a provider with no state, with a warning, as flow-agents does. */
  readonly advisory?: boolean | undefined;
}

export interface TakeoverOptions extends StatusOptions {
  /** The grace to advise. The default is 60. */
  readonly graceSeconds?: number | undefined;
}

export interface PublishOptions extends VerifyOptions, ShapeRules {
  /** The folder that gets `delivery/`. The default is the git work tree around the subject's folder. */
  readonly repo?: string | undefined;
  /** A further check of the bundle and its companions, once the bundle's shape has passed. */
  readonly check?: Check | undefined;
}

export interface PublishFolderOptions extends VerifyOptions, Pick<PublishOptions, "repo"> {
  /** The folder to publish, with all that is in it, in place of the subject's bundle. */
  readonly from: string;
  /** The shape tier. Without one, any folder passes. */
  readonly check?: Check | undefined;
}

export type AnyPublishOptions = PublishOptions & { readonly from?: string | undefined };

/** Options that are not listed here have a check of their own below. */
export const OPTION_TYPES: OptionTypes = {
  env: "object",
  ifFree: "boolean",
  force: "boolean",
  strict: "boolean",
  advisory: "boolean",
  check: "function",
};

export function textOption(name: string, value: string | undefined): string | undefined {
  if (value === undefined || (hasText(value) && Buffer.byteLength(value) <= TEXT_LIMIT_BYTES)) return value;
  throw badInput(`${name} must be text that is not blank, of at most ${TEXT_LIMIT_BYTES} bytes`);
}

export function secondsOption(name: string, value: number | undefined, least = 0, most = 2 ** 32): number | undefined {
  if (value === undefined || (typeof value === "number" && value >= least && value <= most)) return value;
  throw badInput(`${name} must be from ${least} to ${most} seconds, not ${String(value)}`);
}

/** The original's overrides. As there, anything but a whole number above 0 is ignored. */
function secondsIn({ env = process.env }: ActorOptions, name: string): number | undefined {
  const text = env[`FLOW_AGENTS_LIVENESS_${name}_SECONDS`]?.trim() ?? "";
  return (/^\d{1,9}$/.test(text) && Number(text)) || undefined;
}

export function graceOf(options: TakeoverOptions): number {
  const seconds = options.graceSeconds ?? secondsIn(options, "HEARTBEAT_THROTTLE");
  return secondsOption("the grace", seconds, 0, GRACE_LIMIT_SECONDS) ?? DEFAULT_GRACE_SECONDS;
}

export function callerOf({ actor, env = process.env, host }: ActorOptions): Identity {
  const caller = identify(textOption("the actor", actor), env, textOption("the host", host));
  if (caller.source === "override") textOption("FLOW_AGENTS_ACTOR", caller.key);
  return caller;
}

export function requestOf(options: HoldOptions & ReleaseOptions): Request {
  const caller = callerOf(options);
  if (caller.key === "") throw badInput("nothing identifies the caller: name the actor");
  const reason = textOption("the reason", options.reason);
  const force = options.force === true;
  if (force && reason === undefined) throw badInput("forcing needs a reason, for the audit trail");
  return {
    caller,
    ttlSeconds: secondsOption("the TTL", options.ttlSeconds, 0.001),
    defaultTtlSeconds: secondsIn(options, "TTL") ?? DEFAULT_TTL_SECONDS,
    branch: textOption("the branch", options.branch),
    human: textOption("the person's name", options.human),
    reason,
    force,
  };
}

function timeOf(now: Date | string | undefined): number | undefined {
  if (now === undefined) return undefined;
  // Not `instanceof`, which fails for a date from another realm, as under Jest.
  const ms = types.isDate(now) ? now.getTime() : instantOf(String(now).trim());
  if (!Number.isNaN(ms)) return ms;
  throw badInput(`${JSON.stringify(String(now))} is not a time with a zone, such as 2030-03-10T12:00:00Z`);
}

const HOLDER_TYPES = { actor: "string", last_at: "string", idle_days: "number", assignee: "string" } as const;

/** A state that cannot be understood is an error: waving it through would open the gate to a typing mistake. */
function precomputedOf(state: unknown, caller: Identity): Status {
  const malformed = (problem: string): Error => badInput(`the precomputed state is malformed: ${problem}`);
  // The original's providers print it inside a larger report.
  const value = isObject(state) && "effective" in state ? state["effective"] : state;
  if (!isObject(value)) throw malformed("it is not an object");
  const reason = value["reason"] as JoinReason;
  if (typeof reason !== "string" || !Object.hasOwn(STATES, reason))
    throw malformed("its reason is not one of the join's");
  const effective_state = STATES[reason];
  if (value["effective_state"] !== effective_state) throw malformed(`${reason} needs the state ${effective_state}`);
  const given = value["holder"] ?? null;
  if (given === null) return { effective_state, reason, holder: null };
  if (!isObject(given)) throw malformed("its holder is not an object");
  const fields = Object.entries(HOLDER_TYPES).filter(([name]) => (given[name] ?? null) !== null);
  for (const [name, type] of fields)
    if (typeof given[name] !== type) throw malformed(`holder.${name} is not a ${type}`);
  const holder: Holder = Object.fromEntries(fields.map(([name]) => [name, given[name]]));
  if (reason === "self_is_holder" && caller.stable && !keysOf(caller).includes(holder.actor ?? caller.key)) {
    throw malformed(`it was computed for ${displayName(holder.actor ?? "")}, who is not the caller`);
  }
  return { effective_state, reason, holder };
}

export function inquiryOf(options: VerifyOptions, now?: Date | string): Inquiry {
  const caller = callerOf(options);
  if (options.strict && options.advisory) throw badInput("the gate cannot be both strict and advisory");
  return {
    caller,
    asOf: timeOf(now),
    assignee: textOption("the assignee", options.assignee),
    precomputed: options.precomputed === undefined ? undefined : precomputedOf(options.precomputed, caller),
    tracked: (textOption("the provider", options.provider) ?? "local-file") !== "local-file",
    strict: options.strict === true,
    advisory: options.advisory === true,
  };
}

export function rulesOf({ manifest = null, derived = null }: ShapeRules): ShapeRules {
  const isCommand = (one: unknown): boolean => typeof (isObject(one) ? one["command"] : one) === "string";
  if (manifest !== null && !(Array.isArray(manifest) && manifest.every(isCommand))) {
    throw badInput('the manifest must be a list of commands, each a string or {"id", "command"}');
  }
  const isStatus = (one: unknown): boolean => one === null || typeof one === "string";
  if (derived !== null) requireType("the derived statuses", derived, "object");
  if (derived !== null && !Object.values(derived).every(isStatus)) {
    throw badInput("the derived statuses must be an object that gives each claim's id a status or null");
  }
  // Copied, so that the caller may change its own while the call waits.
  const commands = manifest && manifest.map((one) => (typeof one === "string" ? one : one.command));
  return { manifest: commands, derived: derived && { ...derived } };
}

export function publicationOf(options: AnyPublishOptions): Publication {
  const { check } = options;
  const [repo, from] = [options.repo, options.from].map((path) => (path === undefined ? undefined : absolute(path)));
  const rules = rulesOf(options);
  if (from !== undefined && (rules.manifest ?? rules.derived) !== null) {
    throw badInput("a manifest and derived statuses are rules for a bundle, and a whole folder is not held to them");
  }
  return { ...inquiryOf(options), ...rules, repo, from, check };
}
