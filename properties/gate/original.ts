/** The algorithm of flow-agents 3.3.0, one system call at a time. It never syncs, and it writes files in place. */
import { readFile } from "../../impl/durable/read.js";
import { closing } from "../../impl/durable/steps.js";
import { writeAll } from "../../impl/durable/write.js";
import { checkBundle } from "../../impl/gate/index.js";
import * as sys from "../../impl/sys/calls.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import { rowOf, type Event } from "../../model/gate.js";
import { BUNDLE, FILE_LIMIT_BYTES, SET_NAMES } from "../../spec/gate/terms.js";
import type { Op } from "../../spec/syscalls.js";
import { GRACE_MS, type Operation, type Result } from "./devices.js";
import { DELIVERY, eventLine, RECORD, recordText, STREAM, SUBJECT } from "./files.js";
import { perform } from "./perform.js";

/** It polls for 30 s. A few tries show the same, in fewer steps. */
const LOCK_TRIES = 3;

function* textAt(path: string): Op<string | null> {
  const file = yield* readFile(path, FILE_LIMIT_BYTES);
  return file && Buffer.from(file.bytes).toString();
}

function* put(path: string, how: "append" | "truncate", text: string): Op<void> {
  const fd = yield* sys.create(path, how, 0o666);
  yield* closing(fd, path, writeAll(fd, Buffer.from(text)));
}

function parsed<T>(text: string): T | null {
  try {
    return JSON.parse(text) as T;
  } catch {
    return null;
  }
}

function* holderIn(root: string): Op<string | null> {
  const text = yield* textAt(`${root}/${RECORD}`);
  if (text === null) return null;
  const record = parsed<{ status: string; actor_key: string }>(text);
  if (record === null) throw new HoldfastError("invalid-json", "the record is corrupt");
  return record.status === "claimed" ? record.actor_key : null;
}

function* eventsIn(root: string): Op<Event[]> {
  const lines = ((yield* textAt(`${root}/${STREAM}`)) ?? "").split("\n");
  const events = lines.flatMap((line) => parsed<Omit<Event, "at"> & { at: string; subjectId: string }>(line) ?? []);
  return events
    .filter(({ subjectId }) => subjectId === SUBJECT)
    .map(({ type, actor, at }) => ({ type, actor, at: Date.parse(at) }));
}

/** Its table is ours, so only its protocol can be at fault. */
function* join(
  root: string,
  caller: string,
): Op<ReturnType<typeof rowOf> & { holder: string | null; events: Event[] }> {
  const holder = yield* holderIn(root);
  const view = { hold: { holder, superseded: [], serial: 0 }, events: yield* eventsIn(root) };
  return { ...rowOf(view, caller, yield* sys.now()), holder, events: view.events };
}

function* record(root: string, type: Event["type"], actor: string): Op<void> {
  yield* put(`${root}/${STREAM}`, "append", eventLine({ type, actor, at: yield* sys.now() }));
}

function* inLockFolder<T>(path: string, body: Op<T>): Op<T> {
  for (let tries = 1; (yield* sys.mkdir(path, 0o777, "EEXIST")) === "EEXIST"; tries++) {
    if (tries === LOCK_TRIES) throw new HoldfastError("busy", `${path} is locked`);
    yield* sys.sleep(20);
  }
  try {
    return yield* body;
  } finally {
    yield* sys.rmdir(path);
  }
}

function* replaceHolder(root: string, from: string | null, to: string): Op<boolean> {
  if ((yield* holderIn(root)) !== from) return false;
  yield* put(`${root}/${RECORD}`, "truncate", recordText({ holder: to, superseded: [], serial: 0 }));
  return true;
}

/** A successor that does all that it is advised to: it waits, asks again, and then says that it is there. */
function* supersede(root: string, actor: string): Op<Result> {
  const first = yield* join(root, actor);
  if (first.state !== "reclaimable") return { ok: false, refused: "not-reclaimable" };
  yield* sys.sleep(GRACE_MS);
  const { state, holder } = yield* join(root, actor);
  const lock = `${root}/assignment/.${SUBJECT}.lockdir`;
  const ok = state === "reclaimable" && (yield* inLockFolder(lock, replaceHolder(root, holder, actor)));
  if (!ok) return { ok, refused: state === "reclaimable" || holder !== first.holder ? "hold-changed" : "holder-alive" };
  yield* record(root, "claim", actor);
  return { ok, superseded: holder ?? undefined };
}

function* checkThenCopy(root: string, actor: string): Op<Result> {
  const bundle = parsed((yield* textAt(`${root}/${SUBJECT}/${BUNDLE}`)) ?? "");
  if (checkBundle(bundle).length > 0) return { ok: false, refused: "shape" };
  if ((yield* join(root, actor)).verify === "block") return { ok: false, refused: "hold" };
  for (const name of SET_NAMES) {
    const text = yield* textAt(`${root}/${SUBJECT}/${name}`);
    if (text !== null) yield* put(`${root}/${DELIVERY}/${name}`, "truncate", text);
  }
  return { ok: true, leftOut: false };
}

export function* performOriginal(operation: Operation, root: string): Op<Result> {
  switch (operation.op) {
    case "heartbeat":
      if (!(yield* eventsIn(root)).some(({ type, actor }) => type === "claim" && actor === operation.actor)) {
        return { ok: false, refused: "no-claim" };
      }
      yield* record(root, "heartbeat", operation.actor);
      // No part of the original: this look only tells a finding whether the heartbeat came before a takeover.
      yield* textAt(`${root}/${RECORD}`);
      return { ok: true, throttled: false };
    case "supersede":
      return yield* supersede(root, operation.actor);
    case "status": {
      const { state, reason, actor, events } = yield* join(root, operation.actor);
      const stamps = events.filter((event) => event.actor === actor).map(({ at }) => at);
      return { status: { state, reason, ...(actor && { holder: actor }), seen: Math.max(0, ...stamps) } };
    }
    case "publish":
      return yield* inLockFolder(`${root}/${SUBJECT}/.workflow-sidecar.lockdir`, checkThenCopy(root, operation.actor));
    default:
      return yield* perform(operation, root);
  }
}
