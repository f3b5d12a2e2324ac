/** The assignment record: who holds a subject. `trail.ts` reads its audit trail. */
import { basename, dirname } from "node:path";
import { RECORD } from "../../spec/gate/schemas.js";
import { FILE_LIMIT_BYTES } from "../../spec/gate/terms.js";
import type { Op } from "../../spec/syscalls.js";
import { decodeJson, parseJson } from "../durable/json.js";
import { locked } from "../durable/lock.js";
import { inside, isWindowsName, sha256 } from "../durable/names.js";
import { inOwnFolder, readOwn } from "../durable/own.js";
import type { FileContent } from "../durable/read.js";
import { fits, misfitIn } from "../durable/schema.js";
import { otherSpellingOf } from "../durable/spelling.js";
import * as sys from "../sys/calls.js";
import { HoldfastError } from "../sys/errors.js";
import { isCaller, serialised, type Identity } from "./actor.js";
import { inMade } from "./folders.js";
import type { Subject } from "./layout.js";
import { isObject, segment } from "./text.js";

/** Only `status` is known to be well formed: other programs write these files too. */
export interface AssignmentRecord {
  readonly status: "claimed" | "released" | "superseded";
  readonly [field: string]: unknown;
}

/** Where a subject's record is or would go, and what is there. */
export interface Assignment {
  readonly path: string;
  readonly file: FileContent | null;
  readonly record: AssignmentRecord | null;
}

const FLAWS: Readonly<Record<string, string>> = {
  schema_version: 'its schema_version is not "1.0"',
  status: "its status is not claimed, released or superseded",
  audit_trail: "its audit_trail is not a list",
};

function badRecord(path: string, problem: string): HoldfastError<"bad-record"> {
  const message = `${problem} Nobody can tell who holds the subject: repair the record, or remove it to free the subject.`;
  return new HoldfastError("bad-record", message, { path });
}

function flawIn(record: unknown): string | null {
  if (!isObject(record)) return "it is not a JSON object";
  return fits(RECORD, record) ? null : (FLAWS[misfitIn(RECORD, record) ?? ""] ?? "it names no actor");
}

/** Whether the record's own subject leads to this file. Only the filesystem knows whether letter case matters. */
function* isInPlace({ subject_id }: AssignmentRecord, subject: Subject): Op<boolean> {
  const name = segment(subject_id ?? subject.id);
  return name === segment(subject.id) || (yield* otherSpellingOf(subject.record)) === `${name}.json`;
}

function* readAt(path: string, subject: Subject): Op<Assignment> {
  const file = yield* readOwn(path, FILE_LIMIT_BYTES);
  if (file === null) return { path, file, record: null };
  let record: unknown;
  try {
    record = parseJson(path, decodeJson(path, file.bytes));
  } catch (error) {
    throw error instanceof HoldfastError ? badRecord(path, error.message.replace(/\.?$/, ".")) : error;
  }
  const flaw = flawIn(record);
  if (flaw !== null) throw badRecord(path, `${path}: ${flaw}.`);
  const sound = record as AssignmentRecord;
  if (yield* isInPlace(sound, subject)) return { path, file, record: sound };
  throw badRecord(path, `${path}: its subject_id does not fit its file name.`);
}

/** Of subjects that the original spells alike, the first to be claimed has its file, and the others one each of ours. */
function* readEither(subject: Subject): Op<Assignment> {
  const readSecond = (): Op<Assignment> =>
    readAt(inside(dirname(subject.record), `.holdfast.${sha256(subject.id)}.json`), subject);
  // The original spells `con!` as `con`, which Windows reserves.
  if (!isWindowsName(basename(subject.record)) && !(yield* sys.can("anyName"))) return yield* readSecond();
  const usual = yield* readAt(subject.record, subject);
  if (usual.record && String(usual.record["subject_id"] ?? subject.id) === subject.id) return usual;
  const own = yield* readSecond();
  return own.record || usual.record ? own : usual;
}

export function readAssignment(subject: Subject): Op<Assignment> {
  const absent: Assignment = { path: subject.record, file: null, record: null };
  return inOwnFolder(dirname(subject.record), absent, () => readEither(subject));
}

/** Runs `body` under the subject's lock, which ends with its holder (GATE-10), with the record as it then is. */
export function withAssignment<T>(subject: Subject, body: (assignment: Assignment) => Op<T>): Op<T> {
  function* readThenRun(): Op<T> {
    return yield* body(yield* readEither(subject));
  }
  return inMade(dirname(subject.record), () => locked(subject.record, readThenRun()));
}

/** Every change shows in the audit trail or its count, so equal bytes mean the very same hold. */
export function isUnchanged({ file: before }: Assignment, { file: after }: Assignment): boolean {
  return before && after ? Buffer.compare(before.bytes, after.bytes) === 0 : before === after;
}

export const activeIn = ({ record }: Assignment): AssignmentRecord | null =>
  record?.status === "claimed" ? record : null;

export const actorOf = ({ actor }: AssignmentRecord): Record<string, unknown> => (isObject(actor) ? actor : {});

/** As the record and the holder's events spell it. */
export function holderKey(record: AssignmentRecord): string {
  const key = record["actor_key"];
  return typeof key === "string" && key !== "" ? key : serialised(actorOf(record));
}

export const isHeldBy = (record: AssignmentRecord, caller: Identity): boolean =>
  isCaller(caller, holderKey(record), record["actor"]);
