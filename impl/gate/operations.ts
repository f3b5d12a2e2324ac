/** Each public function's arguments, checked and made into a request for the entry layer. */
import { BUNDLE, isSetName, type SetName } from "../../spec/gate/terms.js";
import type { Op } from "../../spec/syscalls.js";
import { absolute, beside } from "../durable/names.js";
import { enter } from "../runtime/entry.js";
import type { Request } from "../runtime/request.js";
import * as sys from "../sys/calls.js";
import type { TakeoverResult, VerifyResult } from "./advice.js";
import type { ChangeResult } from "./change.js";
import { discover, type Discovery } from "./delivery/discover.js";
import { readDelivered } from "./delivery/read.js";
import type { Status } from "./join.js";
import { requireLegalHere, subjectAt, subjectId, type Subject } from "./layout.js";
import type * as given from "./options.js";
import { graceOf, inquiryOf, publicationOf, requestOf, secondsOption, textOption } from "./options.js";
import * as ownership from "./ownership.js";
import * as publishing from "./publish.js";
import * as asking from "./verify.js";

/**
 * The bytes of each delivered file, by its path in the delivery. A delivery that was published with `from` has
 * `trust.bundle` only if that folder had it.
 */
export type Delivery = { readonly "trust.bundle": Uint8Array } & { readonly [Name in SetName]?: Uint8Array } & {
  readonly [path: string]: Uint8Array;
};

function* onSubject<T>({ id }: Pick<Subject, "id">, op: Op<T>): Op<T> {
  yield* requireLegalHere(id);
  return yield* op;
}

/** A question takes no lock, and still comes after the changes that this process has asked for. */
function question<T>(folder: string, ask: (subject: Subject) => Op<T>): Request<T> {
  const subject = subjectAt(folder);
  return { file: subject.record, lockFree: true, op: onSubject(subject, ask(subject)) };
}

/** The changes that one process makes to a subject run in the order made. */
function changing(folder: string, change: (subject: Subject) => Op<ChangeResult>): Request<ChangeResult> {
  const subject = subjectAt(folder);
  return { file: subject.record, op: onSubject(subject, change(subject)) };
}

export const claim = (folder: string, options: given.ClaimOptions): Request<ChangeResult> =>
  changing(folder, (subject) => ownership.claim(subject, requestOf({ ...options, force: false }), options.ifFree));

export function heartbeat(folder: string, options: given.HeartbeatOptions): Request<ChangeResult> {
  const throttleSeconds = secondsOption("the throttle", options.throttleSeconds);
  return changing(folder, (subject) => ownership.heartbeat(subject, requestOf(options).caller, throttleSeconds));
}

export const release = (folder: string, options: given.ReleaseOptions): Request<ChangeResult> =>
  changing(folder, (subject) => ownership.release(subject, requestOf(options)));

export function supersede(folder: string, options: given.SupersedeOptions): Request<ChangeResult> {
  const from = textOption("the holder to supersede", options.from);
  const takeover = { ...requestOf(options), graceSeconds: graceOf(options), from };
  return changing(folder, (subject) => ownership.supersede(subject, takeover));
}

export const status = (folder: string, options: given.StatusOptions & given.ClockOptions): Request<Status> =>
  question(folder, (subject) => asking.status(subject, inquiryOf(options, options.now)));

export const verify = (folder: string, options: given.VerifyOptions & given.ClockOptions): Request<VerifyResult> =>
  question(folder, (subject) => asking.verify(subject, inquiryOf(options, options.now)));

export function takeover(folder: string, options: given.TakeoverOptions & given.ClockOptions): Request<TakeoverResult> {
  return question(folder, (subject) => asking.takeover(subject, inquiryOf(options, options.now), graceOf(options)));
}

/** Does nothing, after the changes to the subject that this process has asked for. */
export const turn = (folder: string): Request<unknown> => question(folder, sys.user);

export function publish(folder: string, options: given.AnyPublishOptions): Request<publishing.AnyPublishResult> {
  const subject = subjectAt(folder);
  const publication = publicationOf(options);
  const op = onSubject(subject, publishing.publish(subject, publication));
  if (publication.from === undefined && publication.check === undefined) return { file: subject.record, op };
  // A copy or a check may take minutes. It has a queue of its own, so that the holder's heartbeats go on meanwhile.
  const opening = (): Promise<unknown> => enter({}, {}, () => turn(subject.folder));
  return {
    file: beside(subject.record, "publish"),
    lockFree: true,
    isPatient: true,
    opening,
    callback: publication.check,
    op,
  };
}

function* filesOf(repo: string, id: string): Op<Delivery | null> {
  yield* requireLegalHere(id);
  const files = [...((yield* readDelivered(repo, id))?.files ?? [])];
  // Companions without their bundle are not a delivery.
  if (files.every(([name]) => isSetName(name) && name !== BUNDLE)) return null;
  return Object.fromEntries(files.map(([name, { bytes }]) => [name, bytes])) as Delivery;
}

export const readDelivery = (repo: string, subject: string): Request<Delivery | null> => ({
  op: filesOf(absolute(repo), subjectId(subject)),
});

export const findDelivery = (repo: string, revision: string): Request<Discovery | null> => ({
  op: discover(absolute(repo), revision),
});
