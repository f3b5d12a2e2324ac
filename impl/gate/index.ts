/**
 * Decides who may publish a piece of work, in the layout of flow-agents. `folder` is a subject's folder: its base name
 * is the subject, and its parent is the root that holds `assignment/` and `liveness/`.
 *
 * @module gate
 */
import {
  BUNDLE,
  type EffectiveState,
  type IssueType,
  type JoinReason,
  type SetName,
  type TakeoverAction,
} from "../../spec/gate/terms.js";
import type { Op } from "../../spec/syscalls.js";
import { absolute } from "../files/names.js";
import { drive } from "../io/async-driver.js";
import type { AsyncOptions, Options } from "../io/options.js";
import { driveSync } from "../io/sync-driver.js";
import type { Identity } from "./actor.js";
import type { TakeoverResult, VerifyResult } from "./advice.js";
import type { ChangeResult } from "./change.js";
import { readDelivered } from "./delivery.js";
import { discover, type Discovery } from "./discover.js";
import type { Status } from "./join.js";
import { deliveryOf, subjectAt, subjectId } from "./layout.js";
import { callerOf, graceOf, inquiryOf, requestOf, rulesOf, secondsOption, textOption } from "./options.js";
import type {
  ActorOptions,
  ClaimOptions,
  ClockOptions,
  HeartbeatOptions,
  PublishOptions,
  ReleaseOptions,
  StatusOptions,
  SupersedeOptions,
  TakeoverOptions,
  VerifyOptions,
} from "./options.js";
import * as ownership from "./ownership.js";
import * as publishing from "./publish.js";
import type { PublishResult } from "./publish.js";
import { shapeIssues, type ShapeIssue, type ShapeRules } from "./shape.js";
import * as asking from "./verify.js";

export { HoldfastError } from "../io/errors.js";
export { InvalidBundleShapeError, NotFreshHolderError } from "./errors.js";
export type { Actor, Environment } from "./actor.js";
export type { Accepted, Refusal, RefusalReason } from "./change.js";
export type { Holder } from "./join.js";
export type {
  ActorOptions,
  ClaimOptions,
  ClockOptions,
  HeartbeatOptions,
  HoldOptions,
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
  Discovery,
  EffectiveState,
  Identity,
  IssueType,
  JoinReason,
  Options,
  PublishResult,
  SetName,
  ShapeIssue,
  ShapeRules,
  Status,
  TakeoverAction,
  TakeoverResult,
  VerifyResult,
};

/** The bytes of a delivered bundle and of each companion that it has, by file name. */
export type Delivery = { readonly "trust.bundle": Uint8Array } & { readonly [Name in SetName]?: Uint8Array };

const claimOp = (folder: string, options: ClaimOptions): Op<ChangeResult> =>
  ownership.claim(subjectAt(folder), requestOf({ ...options, force: false }), options.ifFree);

const heartbeatOp = (folder: string, options: HeartbeatOptions): Op<ChangeResult> =>
  ownership.heartbeat(
    subjectAt(folder),
    requestOf(options).caller,
    secondsOption("the throttle", options.throttleSeconds),
  );

const releaseOp = (folder: string, options: ReleaseOptions): Op<ChangeResult> =>
  ownership.release(subjectAt(folder), requestOf(options));

function supersedeOp(folder: string, options: SupersedeOptions): Op<ChangeResult> {
  const from = textOption("the holder to supersede", options.from);
  return ownership.supersede(subjectAt(folder), { ...requestOf(options), graceSeconds: graceOf(options), from });
}

const statusOp = (folder: string, options: StatusOptions & ClockOptions): Op<Status> =>
  asking.status(subjectAt(folder), inquiryOf(options, options.now));

const verifyOp = (folder: string, options: VerifyOptions & ClockOptions): Op<VerifyResult> =>
  asking.verify(subjectAt(folder), inquiryOf(options, options.now));

const takeoverOp = (folder: string, options: TakeoverOptions & ClockOptions): Op<TakeoverResult> =>
  asking.takeover(subjectAt(folder), inquiryOf(options, options.now), graceOf(options));

function publishOp(folder: string, options: PublishOptions): Op<PublishResult> {
  const repo = options.repo === undefined ? undefined : absolute(options.repo);
  return publishing.publish(subjectAt(folder), { ...inquiryOf(options), ...rulesOf(options), repo });
}

function* readDeliveryOp(repo: string, subject: string): Op<Delivery | null> {
  const set = yield* readDelivered(deliveryOf(absolute(repo), subjectId(subject)));
  return set?.has(BUNDLE) ? (Object.fromEntries([...set].map(([name, { bytes }]) => [name, bytes])) as Delivery) : null;
}

const findDeliveryOp = (repo: string, revision: string): Op<Discovery | null> => discover(absolute(repo), revision);

/** The identity that a call with these options has: the given key, or else the first that the environment yields. */
export function resolveActor(options: ActorOptions = {}): Identity {
  return callerOf(options);
}

/** The issues for which {@link publish} would refuse a parsed bundle, in order. */
export function checkBundle(bundle: unknown, rules: ShapeRules = {}): ShapeIssue[] {
  return shapeIssues(bundle, rulesOf(rules));
}

/** Makes the caller the holder and starts its lease. It is refused while another actor holds, however stale. */
export async function claim(folder: string, options: ClaimOptions & AsyncOptions = {}): Promise<ChangeResult> {
  return drive(claimOp(folder, options), options);
}

/** Like {@link claim}, blocking the thread. */
export function claimSync(folder: string, options: ClaimOptions & Options = {}): ChangeResult {
  return driveSync(claimOp(folder, options), options);
}

/** Renews the caller's lease. A refusal tells a holder that it has been superseded. */
export async function heartbeat(folder: string, options: HeartbeatOptions & AsyncOptions = {}): Promise<ChangeResult> {
  return drive(heartbeatOp(folder, options), options);
}

/** Like {@link heartbeat}, blocking the thread. */
export function heartbeatSync(folder: string, options: HeartbeatOptions & Options = {}): ChangeResult {
  return driveSync(heartbeatOp(folder, options), options);
}

/** Ends the caller's hold and its lease. */
export async function release(folder: string, options: ReleaseOptions & AsyncOptions = {}): Promise<ChangeResult> {
  return drive(releaseOp(folder, options), options);
}

/** Like {@link release}, blocking the thread. */
export function releaseSync(folder: string, options: ReleaseOptions & Options = {}): ChangeResult {
  return driveSync(releaseOp(folder, options), options);
}

/** Waits out the grace, then takes over a lapsed hold if nothing has happened to it meanwhile. */
export async function supersede(folder: string, options: SupersedeOptions & AsyncOptions = {}): Promise<ChangeResult> {
  return drive(supersedeOp(folder, options), options);
}

/** Like {@link supersede}, blocking the thread. */
export function supersedeSync(folder: string, options: SupersedeOptions & Options = {}): ChangeResult {
  return driveSync(supersedeOp(folder, options), options);
}

/** Joins the subject's assignment with its liveness, as the caller sees them. */
export async function status(
  folder: string,
  options: StatusOptions & ClockOptions & AsyncOptions = {},
): Promise<Status> {
  return drive(statusOp(folder, options), options);
}

/** Like {@link status}, blocking the thread. */
export function statusSync(folder: string, options: StatusOptions & ClockOptions & Options = {}): Status {
  return driveSync(statusOp(folder, options), options);
}

/** Says whether the caller could publish now. Only {@link publish} makes that check and the commit one step. */
export async function verify(
  folder: string,
  options: VerifyOptions & ClockOptions & AsyncOptions = {},
): Promise<VerifyResult> {
  return drive(verifyOp(folder, options), options);
}

/** Like {@link verify}, blocking the thread. */
export function verifySync(folder: string, options: VerifyOptions & ClockOptions & Options = {}): VerifyResult {
  return driveSync(verifyOp(folder, options), options);
}

/** Advises the caller how to come to hold the subject, and which branch to resume. */
export async function takeover(
  folder: string,
  options: TakeoverOptions & ClockOptions & AsyncOptions = {},
): Promise<TakeoverResult> {
  return drive(takeoverOp(folder, options), options);
}

/** Like {@link takeover}, blocking the thread. */
export function takeoverSync(folder: string, options: TakeoverOptions & ClockOptions & Options = {}): TakeoverResult {
  return driveSync(takeoverOp(folder, options), options);
}

/**
 * Replaces `delivery/<subject>/` with the subject's bundle and companions, in one step.
 *
 * @throws {@link InvalidBundleShapeError} if the bundle has an issue.
 * @throws {@link NotFreshHolderError} if the bundle is sound, but the caller may not publish.
 */
export async function publish(folder: string, options: PublishOptions & AsyncOptions = {}): Promise<PublishResult> {
  return drive(publishOp(folder, options), options);
}

/** Like {@link publish}, blocking the thread. */
export function publishSync(folder: string, options: PublishOptions & Options = {}): PublishResult {
  return driveSync(publishOp(folder, options), options);
}

/** Returns the files of one publish, even while another is under way, or null if no bundle is delivered. */
export async function readDelivery(
  repo: string,
  subject: string,
  options: AsyncOptions = {},
): Promise<Delivery | null> {
  return drive(readDeliveryOp(repo, subject), options);
}

/** Like {@link readDelivery}, blocking the thread. */
export function readDeliverySync(repo: string, subject: string, options: Options = {}): Delivery | null {
  return driveSync(readDeliveryOp(repo, subject), options);
}

/** Finds the newest delivery that was sealed at `revision` or at an ancestor. Null if nothing is delivered. */
export async function findDelivery(
  repo: string,
  revision: string,
  options: AsyncOptions = {},
): Promise<Discovery | null> {
  return drive(findDeliveryOp(repo, revision), options);
}

/** Like {@link findDelivery}, blocking the thread. */
export function findDeliverySync(repo: string, revision: string, options: Options = {}): Discovery | null {
  return driveSync(findDeliveryOp(repo, revision), options);
}
