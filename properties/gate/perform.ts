/** The model's commands, carried out by the shipped code. */
import { writeAtomic } from "../../impl/files/write-atomic.js";
import { identify } from "../../impl/gate/actor.js";
import type { ChangeResult } from "../../impl/gate/change.js";
import { readDelivered } from "../../impl/gate/delivery.js";
import { InvalidBundleShapeError, NotFreshHolderError } from "../../impl/gate/errors.js";
import { observe, type Observation } from "../../impl/gate/join.js";
import { subjectAt, type Subject } from "../../impl/gate/layout.js";
import { claim, heartbeat, release, supersede } from "../../impl/gate/ownership.js";
import { publish, type Publication } from "../../impl/gate/publish.js";
import { verify } from "../../impl/gate/verify.js";
import { HoldfastError } from "../../impl/io/errors.js";
import { GRACE_MS, type Operation, type Result } from "../../model/gate.js";
import { BUNDLE, DEFAULT_TTL_SECONDS } from "../../spec/gate/terms.js";
import { Failure, type Op } from "../../spec/syscalls.js";
import { pretend, tamper } from "../tamper.js";
import { bundleText, DELIVERY, deliveryIn, SUBJECT } from "./files.js";

function* accepted(change: Op<ChangeResult>): Op<Result> {
  return { ok: (yield* change).ok };
}

function* publishing(subject: Subject, publication: Publication, doomed = false): Op<Result> {
  try {
    return { ok: (yield* publish(subject, publication)).published };
  } catch (error) {
    if (error instanceof InvalidBundleShapeError) return { ok: false, refused: "shape" };
    if (error instanceof NotFreshHolderError) return { ok: false, refused: "hold" };
    if (doomed && error instanceof HoldfastError && error.code === "unconfirmed") return { ok: false };
    throw error;
  }
}

/** The status and the verdict of one `verify`. */
function* verifying(subject: Subject, inquiry: Publication): Op<Result> {
  let seen: Observation | undefined;
  const { ok } = yield* verify(subject, inquiry, function* (...question) {
    return (seen = yield* observe(...question));
  });
  return { reason: seen?.status.reason, ok };
}

export function* perform(operation: Operation, root: string): Op<Result> {
  const subject = subjectAt(`${root}/${SUBJECT}`);
  const caller = identify("actor" in operation ? operation.actor : "nobody", {}, "box");
  const request = { caller, defaultTtlSeconds: DEFAULT_TTL_SECONDS };
  switch (operation.op) {
    case "claim":
      return yield* accepted(claim(subject, request));
    case "heartbeat":
      return yield* accepted(heartbeat(subject, caller));
    case "release":
    case "forceRelease":
      return yield* accepted(release(subject, { ...request, force: operation.op === "forceRelease" }));
    case "supersede":
      return yield* accepted(supersede(subject, { ...request, graceSeconds: GRACE_MS / 1000 }));
    case "status":
      return yield* verifying(subject, { caller });
    case "publish":
      return yield* publishing(subject, { caller, repo: root });
    case "publishUnconfirmed":
      return yield* tamper(publishing(subject, { caller, repo: root }, true), (call, pathOf) =>
        call.name === "fsync" && pathOf(call.fd) === `${root}/delivery` ? pretend(new Failure("EIO")) : undefined,
      );
    case "edit":
      yield* writeAtomic(`${subject.folder}/${BUNDLE}`, Buffer.from(bundleText(operation.bundle)));
      return { ok: true };
    case "read": {
      const set = [...((yield* readDelivered(`${root}/${DELIVERY}`)) ?? [])];
      return {
        delivery: deliveryIn(Object.fromEntries(set.map(([name, { bytes }]) => [name, Buffer.from(bytes).toString()]))),
      };
    }
    default:
      throw new Error(`${operation.op} is a step of the model, not a command`);
  }
}
