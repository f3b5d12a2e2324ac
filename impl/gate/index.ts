/**
 * Decides who may publish a piece of work, in the layout of flow-agents. `folder` is a subject's folder: its base name
 * is the subject, and its parent is the root that holds `assignment/` and `liveness/`.
 *
 * @module gate
 */
import type { EffectiveState, Guard, IssueType, JoinReason, SetName, TakeoverAction } from "../../spec/gate/terms.js";
import { checked, enter, enterSync, type AsyncOptions, type Options } from "../runtime/entry.js";
import type { Identity } from "./actor.js";
import type { TakeoverResult, VerifyResult } from "./advice.js";
import type { ChangeResult } from "./change.js";
import type { Discovery } from "./delivery/discover.js";
import { shapeIssues, type ShapeIssue, type ShapeRules } from "./delivery/shape.js";
import type { Status } from "./join.js";
import * as operations from "./operations.js";
import type { Delivery } from "./operations.js";
import {
  callerOf,
  OPTION_TYPES,
  rulesOf,
  type ActorOptions,
  type AnyPublishOptions,
  type ClaimOptions,
  type ClockOptions,
  type HeartbeatOptions,
  type PublishFolderOptions,
  type PublishOptions,
  type ReleaseOptions,
  type StatusOptions,
  type SupersedeOptions,
  type TakeoverOptions,
  type VerifyOptions,
} from "./options.js";
import type { AnyPublishResult, PublishFolderResult, PublishResult } from "./publish.js";

export { HoldfastError } from "../sys/errors.js";
export { InvalidBundleShapeError, NotFreshHolderError } from "./errors.js";
export type { Actor, Environment } from "./actor.js";
export type { Accepted, Refusal, RefusalReason } from "./change.js";
export type { Check, CheckIssue } from "./delivery/check.js";
export type { Holder } from "./join.js";
export type {
  ActorOptions,
  ClaimOptions,
  ClockOptions,
  HeartbeatOptions,
  HoldOptions,
  PublishFolderOptions,
  PublishOptions,
  ReleaseOptions,
  StatusOptions,
  SupersedeOptions,
  TakeoverOptions,
  VerifyOptions,
} from "./options.js";
export type { Published, Skipped } from "./publish.js";
export type {
  AsyncOptions,
  ChangeResult,
  Delivery,
  Discovery,
  EffectiveState,
  Guard,
  Identity,
  IssueType,
  JoinReason,
  Options,
  PublishFolderResult,
  PublishResult,
  SetName,
  ShapeIssue,
  ShapeRules,
  Status,
  TakeoverAction,
  TakeoverResult,
  VerifyResult,
};

/**
 * The identity that a call with these options has: the given key, or else the first that the environment yields.
 *
 * @throws {@link HoldfastError}
 * - `bad-input` if an option is wrong.
 * @example
 * ```js
 * const { key, stable } = resolveActor();
 * ```
 * @see [The manual](../../docs/gate-reference.md#actors) and [the specification](../../docs/spec/gate.md).
 */
export function resolveActor(options: ActorOptions = {}): Identity {
  return checked(options, OPTION_TYPES, () => callerOf(options));
}

/**
 * The issues for which {@link publish} would refuse a parsed bundle, in order. It touches no file.
 *
 * @throws {@link HoldfastError}
 * - `bad-input` if the rules are malformed.
 * @example
 * ```js
 * const issues = checkBundle({ claims: [] }, { manifest: ["npm test"] });
 * ```
 * @see [The manual](../../docs/gate-reference.md#bundle-shape) and [the specification](../../docs/spec/gate.md).
 */
export function checkBundle(bundle: unknown, rules: ShapeRules = {}): ShapeIssue[] {
  return checked(rules, {}, () => shapeIssues(bundle, rulesOf(rules)));
}

/**
 * Makes the caller the holder and starts its lease. It is refused while another actor holds, however stale.
 *
 * @throws {@link HoldfastError}
 * - `bad-record` if the subject's record is damaged.
 * - `bad-input`, `too-large`, `not-a-file`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```js
 * const claimed = await claim("work/site", { actor: "ann", ttlSeconds: 600 });
 * if (!claimed.ok) console.error(claimed.message);
 * ```
 * @see [The manual](../../docs/gate.md#a-first-publish) and [the specification](../../docs/spec/gate.md).
 */
export async function claim(folder: string, options: ClaimOptions & AsyncOptions = {}): Promise<ChangeResult> {
  return enter(options, OPTION_TYPES, () => operations.claim(folder, options));
}

/** Like {@link claim}, blocking the thread. */
export function claimSync(folder: string, options: ClaimOptions & Options = {}): ChangeResult {
  return enterSync(options, OPTION_TYPES, () => operations.claim(folder, options));
}

/**
 * Renews the caller's lease. A refusal tells a holder that it has been superseded.
 *
 * @throws {@link HoldfastError}
 * - `bad-record` if the subject's record is damaged.
 * - `bad-input`, `too-large`, `not-a-file`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```js
 * const { ok } = await heartbeat("work/site", { actor: "ann", throttleSeconds: 60 });
 * ```
 * @see [The manual](../../docs/gate.md#commands) and [the specification](../../docs/spec/gate.md).
 */
export async function heartbeat(folder: string, options: HeartbeatOptions & AsyncOptions = {}): Promise<ChangeResult> {
  return enter(options, OPTION_TYPES, () => operations.heartbeat(folder, options));
}

/** Like {@link heartbeat}, blocking the thread. */
export function heartbeatSync(folder: string, options: HeartbeatOptions & Options = {}): ChangeResult {
  return enterSync(options, OPTION_TYPES, () => operations.heartbeat(folder, options));
}

/**
 * Ends the caller's hold and its lease.
 *
 * @throws {@link HoldfastError}
 * - `bad-record` if the subject's record is damaged.
 * - `bad-input`, `too-large`, `not-a-file`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```js
 * await release("work/site", { actor: "ann" });
 * ```
 * @see [The manual](../../docs/gate.md#commands) and [the specification](../../docs/spec/gate.md).
 */
export async function release(folder: string, options: ReleaseOptions & AsyncOptions = {}): Promise<ChangeResult> {
  return enter(options, OPTION_TYPES, () => operations.release(folder, options));
}

/** Like {@link release}, blocking the thread. */
export function releaseSync(folder: string, options: ReleaseOptions & Options = {}): ChangeResult {
  return enterSync(options, OPTION_TYPES, () => operations.release(folder, options));
}

/**
 * Waits out the grace, then takes over a lapsed hold if nothing has happened to it meanwhile.
 *
 * @throws {@link HoldfastError}
 * - `bad-record` if the subject's record is damaged.
 * - `bad-input`, `too-large`, `not-a-file`, `untrusted`, `busy`, `aborted`, `unsupported`, `io` or `unconfirmed`.
 * @example
 * ```js
 * const { ok } = await supersede("work/site", { actor: "bob", from: "ann", graceSeconds: 10 });
 * ```
 * @see [The manual](../../docs/gate.md#taking-over) and [the specification](../../docs/spec/gate.md).
 */
export async function supersede(folder: string, options: SupersedeOptions & AsyncOptions = {}): Promise<ChangeResult> {
  return enter(options, OPTION_TYPES, () => operations.supersede(folder, options));
}

/** Like {@link supersede}, blocking the thread. */
export function supersedeSync(folder: string, options: SupersedeOptions & Options = {}): ChangeResult {
  return enterSync(options, OPTION_TYPES, () => operations.supersede(folder, options));
}

/**
 * Says who holds the subject, and whether that actor has been seen lately.
 *
 * @throws {@link HoldfastError}
 * - `bad-record` if the subject's record is damaged.
 * - `busy` if the record keeps changing, or no descriptor is left.
 * - `bad-input`, `too-large`, `not-a-file`, `untrusted`, `aborted`, `unsupported` or `io`.
 * @example
 * ```js
 * const { effective_state, holder } = await status("work/site", { actor: "bob" });
 * ```
 * @see [The manual](../../docs/gate.md#commands) and [the specification](../../docs/spec/gate.md).
 */
export async function status(
  folder: string,
  options: StatusOptions & ClockOptions & AsyncOptions = {},
): Promise<Status> {
  return enter(options, OPTION_TYPES, () => operations.status(folder, options));
}

/** Like {@link status}, blocking the thread. */
export function statusSync(folder: string, options: StatusOptions & ClockOptions & Options = {}): Status {
  return enterSync(options, OPTION_TYPES, () => operations.status(folder, options));
}

/**
 * Says whether the caller could publish now. Only {@link publish} makes that check and the commit one step.
 *
 * @throws {@link HoldfastError}
 * - `bad-record` if the subject's record is damaged.
 * - `busy` if the record keeps changing, or no descriptor is left.
 * - `bad-input`, `too-large`, `not-a-file`, `untrusted`, `aborted`, `unsupported` or `io`.
 * @example
 * ```js
 * const { ok, guidance } = await verify("work/site", { actor: "ann", strict: true });
 * ```
 * @see [The manual](../../docs/gate.md#commands) and [the specification](../../docs/spec/gate.md).
 */
export async function verify(
  folder: string,
  options: VerifyOptions & ClockOptions & AsyncOptions = {},
): Promise<VerifyResult> {
  return enter(options, OPTION_TYPES, () => operations.verify(folder, options));
}

/** Like {@link verify}, blocking the thread. */
export function verifySync(folder: string, options: VerifyOptions & ClockOptions & Options = {}): VerifyResult {
  return enterSync(options, OPTION_TYPES, () => operations.verify(folder, options));
}

/**
 * Advises the caller how to come to hold the subject, and which branch to resume. It changes nothing.
 *
 * @throws {@link HoldfastError}
 * - `bad-record` if the subject's record is damaged.
 * - `busy` if the record keeps changing, or no descriptor is left.
 * - `bad-input`, `too-large`, `not-a-file`, `untrusted`, `aborted`, `unsupported` or `io`.
 * @example
 * ```js
 * const { action, resume_branch } = await takeover("work/site", { actor: "bob" });
 * ```
 * @see [The manual](../../docs/gate.md#taking-over) and [the specification](../../docs/spec/gate.md).
 */
export async function takeover(
  folder: string,
  options: TakeoverOptions & ClockOptions & AsyncOptions = {},
): Promise<TakeoverResult> {
  return enter(options, OPTION_TYPES, () => operations.takeover(folder, options));
}

/** Like {@link takeover}, blocking the thread. */
export function takeoverSync(folder: string, options: TakeoverOptions & ClockOptions & Options = {}): TakeoverResult {
  return enterSync(options, OPTION_TYPES, () => operations.takeover(folder, options));
}

/**
 * Replaces `delivery/<subject>/` with the folder `from` or, without that, with the subject's bundle and companions.
 * No takeover can come between its check of the hold and the replacement.
 *
 * @throws {@link HoldfastError}
 * - `RECONCILE_PREFLIGHT_INVALID_SHAPE` as an {@link InvalidBundleShapeError}, if the bundle has an issue or `check`
 *   returns one.
 * - `VERIFY_HOLD_NOT_FRESH_HOLDER` as a {@link NotFreshHolderError}, if the work is sound but the caller may not
 *   publish.
 * - `no-bundle`, `no-files` or `no-repository`.
 * - `invalid-json` if the bundle is not JSON.
 * - `unsupported` if the old delivery cannot be moved, an ACL cannot be kept, or the system lacks a call.
 * - `bad-record` if the subject's record is damaged.
 * - `bad-input`, `too-large`, `not-a-file`, `untrusted`, `busy`, `aborted`, `io` or `unconfirmed`.
 *
 * What `check` throws passes through.
 * @example
 * ```js
 * const check = (copy) => (existsSync(`${copy}/index.html`) ? [] : ["there is no index.html"]);
 * const { warnings } = await publish("work/site", { actor: "ann", from: "dist", check });
 * ```
 * @see [The manual](../../docs/gate.md#publishing) and [the specification](../../docs/spec/gate.md).
 */
export function publish(folder: string, options: PublishFolderOptions & AsyncOptions): Promise<PublishFolderResult>;
export function publish(folder: string, options?: PublishOptions & AsyncOptions): Promise<PublishResult>;
export async function publish(
  folder: string,
  options: AnyPublishOptions & AsyncOptions = {},
): Promise<AnyPublishResult> {
  return enter(options, OPTION_TYPES, () => operations.publish(folder, options));
}

/** Like {@link publish}, blocking the thread. */
export function publishSync(folder: string, options: PublishFolderOptions & Options): PublishFolderResult;
export function publishSync(folder: string, options?: PublishOptions & Options): PublishResult;
export function publishSync(folder: string, options: AnyPublishOptions & Options = {}): AnyPublishResult {
  enterSync(options, OPTION_TYPES, () => operations.turn(folder));
  return enterSync(options, OPTION_TYPES, () => operations.publish(folder, options));
}

/**
 * Returns the files of one publish, even while another is under way, or null if nothing is delivered.
 *
 * @throws {@link HoldfastError}
 * - `too-large` if the delivery is past 1 GiB, or another limit.
 * - `busy` if publishes keep overtaking it, or no descriptor is left.
 * - `not-a-file` if the bundle or a companion is a link to something that is no file.
 * - `bad-input`, `untrusted`, `aborted`, `unsupported` or `io`.
 * @example
 * ```js
 * const files = await readDelivery(".", "site");
 * console.log(files?.["index.html"]?.length);
 * ```
 * @see [The manual](../../docs/gate.md#reading-a-delivery) and [the specification](../../docs/spec/gate.md).
 */
export async function readDelivery(
  repo: string,
  subject: string,
  options: AsyncOptions = {},
): Promise<Delivery | null> {
  return enter(options, OPTION_TYPES, () => operations.readDelivery(repo, subject));
}

/** Like {@link readDelivery}, blocking the thread. */
export function readDeliverySync(repo: string, subject: string, options: Options = {}): Delivery | null {
  return enterSync(options, OPTION_TYPES, () => operations.readDelivery(repo, subject));
}

/**
 * Finds the newest delivered bundle that was sealed at `revision` or at an ancestor. Null if there is none at all.
 *
 * @throws {@link HoldfastError}
 * - `bad-input` if `revision` names no commit, or an argument is wrong.
 * - `unsupported` if there is no git, or the system lacks a call.
 * - `io` if git refuses the repository, or a system call fails.
 * - `busy` if publishes keep overtaking it, or no descriptor is left.
 * - `not-a-file` if the bundle or a companion is a link to something that is no file.
 * - `too-large`, `untrusted` or `aborted`.
 * @example
 * ```js
 * const found = await findDelivery(".", "HEAD");
 * const accepted = found?.owns && found.kind === "bundle";
 * ```
 * @see [The manual](../../docs/gate-reference.md#finding-a-delivery) and [the specification](../../docs/spec/gate.md).
 */
export async function findDelivery(
  repo: string,
  revision: string,
  options: AsyncOptions = {},
): Promise<Discovery | null> {
  return enter(options, OPTION_TYPES, () => operations.findDelivery(repo, revision));
}

/** Like {@link findDelivery}, blocking the thread. */
export function findDeliverySync(repo: string, revision: string, options: Options = {}): Discovery | null {
  return enterSync(options, OPTION_TYPES, () => operations.findDelivery(repo, revision));
}
