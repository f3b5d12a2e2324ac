/** The model's commands, carried out by the public functions, with the options that a user gives. */
import { basename } from "node:path";
import { syncFolder } from "../../impl/durable/folders.js";
import { stageAt } from "../../impl/durable/write.js";
import type { ActorOptions, Guard, HoldOptions, VerifyOptions } from "../../impl/gate/index.js";
import * as sys from "../../impl/sys/calls.js";
import { afterCommit, bestEffort, HoldfastError } from "../../impl/sys/errors.js";
import { GIVEN_HOLDER, type Caller, type Terms } from "../../model/gate.js";
import { BUNDLE } from "../../spec/gate/terms.js";
import type { Op } from "../../spec/syscalls.js";
import type { Manner } from "../public-calls.js";
import { tamper } from "../tamper.js";
import { keyOf, optionsOf } from "./actors.js";
import { callsOf, publish, type Publishing } from "./calling.js";
import type { Operation, Result } from "./devices.js";
import { bundleText, deliveryIn, LINKED_REPO, NEIGHBOUR, SUBJECT } from "./files.js";
import { adviceOf, changeOf, publicationOf, statusOf, verdictOf } from "./results.js";
import { copiesAccess, swap, visit } from "./visits.js";

export const TIERS: Readonly<Record<string, string>> = {
  RECONCILE_PREFLIGHT_INVALID_SHAPE: "shape",
  VERIFY_HOLD_NOT_FRESH_HOLDER: "hold",
};

const textOf = (bytes: Uint8Array): string => Buffer.from(bytes).toString();

function* publishing(
  root: string,
  manner: Manner,
  folder: string,
  options: Publishing,
  isChecked?: boolean,
): Op<Result> {
  const path = `${options.repo}/delivery/${basename(folder)}`;
  let guard: Guard = "one-step";
  try {
    const result = yield* tamper(publish(root, manner, folder, options, isChecked), (call) => {
      if (call.name === "rename" && call.path === path) guard = "two-renames";
      return undefined;
    });
    return publicationOf(result, path, guard);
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

/** It is written outside the subject's folder, so that the folder never holds a file that is no part of the work. */
function* editing(root: string, bundle: string): Op<Result> {
  const draft = `${root}/draft-${yield* sys.random()}`;
  yield* stageAt(draft, Buffer.from(bundleText(bundle)));
  yield* sys.rename(draft, `${root}/${SUBJECT}/${BUNDLE}`);
  yield* afterCommit(syncFolder(`${root}/${SUBJECT}`));
  return { ok: true };
}

export const termsOf = ({ ttlSeconds, human, branch, reason }: Terms & { reason?: string }): HoldOptions => ({
  ...{ ttlSeconds, branch, reason },
  human: human && "Zoë",
});

export function questionOf({
  assignee,
  given,
  tracked,
  strict,
  advisory,
  at,
}: Partial<Caller>): VerifyOptions & { now?: Date } {
  const isFree = given === "no_assignment_no_liveness";
  const precomputed =
    given &&
    ({
      effective_state: isFree ? "free" : "held",
      reason: given,
      holder: isFree ? null : { actor: GIVEN_HOLDER },
    } as const);
  return { assignee, precomputed, provider: tracked && "tracker", strict, advisory, ...(at && { now: new Date(at) }) };
}

export function* perform(
  operation: Operation,
  root: string,
  as: (name: string) => ActorOptions = optionsOf,
): Op<Result> {
  const folder = `${root}/${SUBJECT}`;
  const caller = as("actor" in operation ? operation.actor : "nina");
  const gate = callsOf(root, operation);
  const forced = { force: true, reason: "why" };
  switch (operation.op) {
    case "claim":
      return changeOf(yield* gate.claim(folder, { ...caller, ...termsOf(operation), ifFree: operation.ifFree }));
    case "heartbeat":
      return changeOf(yield* gate.heartbeat(folder, { ...caller, throttleSeconds: operation.throttleSeconds }));
    case "release":
      return changeOf(yield* gate.release(folder, { ...caller, reason: operation.reason }));
    case "forceRelease":
      return changeOf(yield* gate.release(folder, { ...caller, ...forced }));
    case "supersede":
    case "forceSupersede": {
      const manner = operation.op === "supersede" ? { graceSeconds: operation.graceMs / 1000 } : forced;
      const from = operation.from && keyOf(operation.from);
      return changeOf(yield* gate.supersede(folder, { ...caller, ...termsOf(operation), ...manner, from }));
    }
    case "status":
      return statusOf(yield* gate.status(folder, { ...caller, ...questionOf(operation) }));
    case "verify":
      return verdictOf(yield* gate.verify(folder, { ...caller, ...questionOf(operation) }));
    case "takeover": {
      const graceSeconds = (operation.graceMs ?? 0) / 1000;
      return adviceOf(yield* gate.takeover(folder, { ...caller, ...questionOf(operation), graceSeconds }));
    }
    case "publish": {
      const { whole, checked } = operation;
      const options = { ...caller, ...questionOf(operation), repo: root, ...(whole && { from: folder }) };
      return yield* publishing(root, operation, folder, options, whole ?? checked);
    }
    case "twin":
      return yield* refusedWith(
        "bad-input",
        publishing(root, {}, `${root}/${SUBJECT.toUpperCase()}`, { ...caller, repo: root }),
      );
    case "linked": {
      const repo = `${root}/${LINKED_REPO}`;
      return yield* refusedWith("not-a-file", publishing(root, {}, `${repo}/${SUBJECT}`, { ...caller, repo }));
    }
    case "visit":
    case "swap":
      yield* operation.op === "visit" ? visit(`${root}/${operation.path}`) : bestEffort(swap(root, operation.path));
      return { ok: true };
    case "copyAccess":
      return { ok: yield* copiesAccess(root) };
    case "neighbour":
      return yield* publishing(root, {}, `${root}/${NEIGHBOUR}`, { ...caller, repo: root });
    case "edit":
      return yield* editing(root, operation.bundle);
    case "read": {
      const files = Object.entries((yield* gate.readDelivery(root, SUBJECT)) ?? {});
      return { delivery: deliveryIn(Object.fromEntries(files.map(([name, bytes]) => [name, textOf(bytes)]))) };
    }
    default:
      throw new Error(`${operation.op} is a step of the model, not a command`);
  }
}
