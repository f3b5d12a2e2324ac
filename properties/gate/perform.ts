/** The model's commands, carried out by the shipped code, with the options that a user gives. */
import { syncFolder } from "../../impl/durable/folders.js";
import { stageAt } from "../../impl/durable/write.js";
import type { ChangeResult } from "../../impl/gate/change.js";
import type { ActorOptions, AnyPublishOptions } from "../../impl/gate/options.js";
import * as sys from "../../impl/sys/calls.js";
import { afterCommit, HoldfastError } from "../../impl/sys/errors.js";
import { BUNDLE } from "../../spec/gate/terms.js";
import { Failure, type Op } from "../../spec/syscalls.js";
import { pretend, tamper, type Tampering } from "../tamper.js";
import { nameOf, optionsOf } from "./actors.js";
import { callerOf, type Caller } from "./calling.js";
import type { Operation, Result } from "./devices.js";
import { bundleText, DELIVERY, deliveryIn, LINKED_REPO, NEIGHBOUR, SUBJECT } from "./files.js";
import { copiesAccess, swap, visit } from "./visits.js";

const TIERS: Readonly<Record<string, string>> = {
  RECONCILE_PREFLIGHT_INVALID_SHAPE: "shape",
  VERIFY_HOLD_NOT_FRESH_HOLDER: "hold",
};

const textOf = (bytes: Uint8Array): string => Buffer.from(bytes).toString();

function* changing(change: Op<ChangeResult>): Op<Result> {
  const result = yield* change;
  if (!result.ok) return { ok: false, refused: result.reason };
  return { ok: true, superseded: result.superseded && nameOf(result.superseded), throttled: result.throttled ?? false };
}

function* publishing(gate: Caller, folder: string, options: AnyPublishOptions): Op<Result> {
  try {
    const { published, warnings } = yield* gate("publish", folder, options);
    return { ok: published, leftOut: warnings.some((warning) => /(?<![\w/-])site\b/.test(warning)) };
  } catch (error) {
    const refused = error instanceof HoldfastError && TIERS[error.code];
    if (refused) return { ok: false, refused };
    throw error;
  }
}

function* refusedWith(code: string, op: Op<Result>): Op<Result> {
  try {
    return yield* op;
  } catch (error) {
    if (error instanceof HoldfastError && error.code === code) return { ok: false };
    throw error;
  }
}

/** Once the new delivery is in place, no sync of the deliveries succeeds. */
function failingLastSync(): Tampering {
  let isInPlace = false;
  return (call, pathOf) => {
    isInPlace ||= "to" in call && [call.path, call.to].some((path) => path.endsWith(`/${DELIVERY}`));
    const fails = isInPlace && call.name === "fsync" && pathOf(call.fd).endsWith("/delivery");
    return fails ? pretend(new Failure("EIO")) : undefined;
  };
}

/** It is written outside the subject's folder, so that the folder never holds a file that is no part of the work. */
function* editing(root: string, bundle: string): Op<Result> {
  const draft = `${root}/draft-${yield* sys.random()}`;
  yield* stageAt(draft, Buffer.from(bundleText(bundle)));
  yield* sys.rename(draft, `${root}/${SUBJECT}/${BUNDLE}`);
  yield* afterCommit(syncFolder(`${root}/${SUBJECT}`));
  return { ok: true };
}

export function* perform(
  operation: Operation,
  root: string,
  as: (name: string) => ActorOptions = optionsOf,
): Op<Result> {
  const folder = `${root}/${SUBJECT}`;
  const actor = "actor" in operation ? operation.actor : "nina";
  const caller = { ...as(actor), ...("advisory" in operation && { advisory: operation.advisory }) };
  const gate = callerOf(root, operation.form);
  const forced = { ...caller, force: true, reason: "why" };
  switch (operation.op) {
    case "claim": {
      const { ifFree, ttlSeconds, human } = operation;
      return yield* changing(gate("claim", folder, { ...caller, ifFree, ttlSeconds, human: human && "Zoë" }));
    }
    case "heartbeat":
      return yield* changing(gate("heartbeat", folder, { ...caller, throttleSeconds: operation.throttleSeconds }));
    case "release":
    case "forceRelease":
      return yield* changing(gate("release", folder, operation.op === "release" ? caller : forced));
    case "supersede": {
      const { graceMs, from } = operation;
      return yield* changing(gate("supersede", folder, { ...caller, graceSeconds: graceMs / 1000, from }));
    }
    case "forceSupersede":
      return yield* changing(gate("supersede", folder, forced));
    case "status": {
      const { effective_state, reason, holder } = yield* gate("status", folder, caller);
      const seen = effective_state === "held" && Date.parse(holder?.last_at ?? "");
      return {
        state: effective_state,
        reason,
        holder: holder?.actor ? nameOf(holder.actor) : null,
        ...(seen && { seen }),
      };
    }
    case "verify": {
      const { effective_state, ok } = yield* gate("verify", folder, caller);
      return { state: effective_state, ok };
    }
    case "takeover": {
      const { effective_state, reason, action, ok } = yield* gate("takeover", folder, caller);
      return { state: effective_state, reason, action, ok };
    }
    case "publish":
      return yield* publishing(gate, folder, { ...caller, repo: root, ...(operation.whole && { from: folder }) });
    case "publishUnconfirmed":
      return yield* refusedWith(
        "unconfirmed",
        tamper(publishing(gate, folder, { ...caller, repo: root }), failingLastSync()),
      );
    case "twin":
      return yield* refusedWith(
        "bad-input",
        publishing(gate, `${root}/${SUBJECT.toUpperCase()}`, { ...caller, repo: root }),
      );
    case "linked": {
      const repo = `${root}/${LINKED_REPO}`;
      return yield* refusedWith("not-a-file", publishing(gate, `${repo}/${SUBJECT}`, { ...caller, repo }));
    }
    case "visit":
    case "swap":
      yield* operation.op === "visit" ? visit(`${root}/${operation.path}`) : swap(root, operation.path);
      return { ok: true };
    case "copyAccess":
      return { ok: yield* copiesAccess(root) };
    case "neighbour":
      return yield* publishing(gate, `${root}/${NEIGHBOUR}`, { ...caller, repo: root });
    case "edit":
      return yield* editing(root, operation.bundle);
    case "read": {
      const files = Object.entries((yield* gate("readDelivery", root, SUBJECT)) ?? {});
      return { delivery: deliveryIn(Object.fromEntries(files.map(([name, bytes]) => [name, textOf(bytes)]))) };
    }
    default:
      throw new Error(`${operation.op} is a step of the model, not a command`);
  }
}
