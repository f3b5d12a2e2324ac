/** What claim, heartbeat, release and supersede share: the lock, the order of their writes, and their result. */
import { dirname } from "node:path";
import { FILE_LIMIT_BYTES } from "../../spec/gate/terms.js";
import type { Op } from "../../spec/syscalls.js";
import type { Attributes } from "../durable/attributes.js";
import { isUsersOwn, syncFolder } from "../durable/folders.js";
import { lockPathOf } from "../durable/lock.js";
import { beside, sha256 } from "../durable/names.js";
import { requireWithin } from "../durable/read.js";
import { discardingOnError, likenessOf, makeAlike, stageAt, type Likeness } from "../durable/write.js";
import * as sys from "../sys/calls.js";
import { afterCommit } from "../sys/errors.js";
import type { Identity } from "./actor.js";
import { inWords } from "./advice.js";
import { writersIn } from "./folders.js";
import type { Status } from "./join.js";
import type { Subject } from "./layout.js";
import { append, type Growth } from "./liveness/append.js";
import type { LivenessEvent } from "./liveness/events.js";
import { tendIndex } from "./liveness/read-stream.js";
import { withAssignment, type Assignment, type AssignmentRecord } from "./record.js";
import { archivedCount, splitTrail, trailWith, type AuditEntry } from "./trail.js";

export type RefusalReason =
  "held-by-another" | "not-holder" | "no-claim" | "superseded" | "not-reclaimable" | "hold-changed" | "holder-alive";

export interface Refusal {
  readonly ok: false;
  readonly reason: RefusalReason;
  /** A sentence that is safe to show. */
  readonly message: string;
  /** How things stood when the change was refused. */
  readonly status: Status;
}

export interface Accepted {
  readonly ok: true;
  /** The caller's key. */
  readonly actor: string;
  /** The branch in the record, after a claim or a supersede. */
  readonly branch?: string;
  /** The key of the actor whose hold was taken away. */
  readonly superseded?: string;
  /** A heartbeat was not recorded, since the last event is recent enough. */
  readonly throttled?: true;
  readonly warnings: readonly string[];
}

export type ChangeResult = Accepted | Refusal;

export interface Change {
  readonly events: readonly LivenessEvent[];
  readonly record?: { readonly fields: AssignmentRecord; readonly entry: AuditEntry };
  readonly result?: Pick<Accepted, "branch" | "superseded" | "throttled">;
}

const REFUSALS: Readonly<Record<RefusalReason, string>> = {
  "held-by-another": "another actor has the subject",
  "not-holder": "only the holder can release a subject",
  "no-claim": "you have no open claim to keep alive",
  superseded: "your hold was superseded",
  "not-reclaimable": "there is no lapsed hold of another actor to supersede",
  "hold-changed": "the hold is not the one that was judged",
  "holder-alive": "the holder showed life during the grace",
};

export function refusal(reason: RefusalReason, subject: Subject, status: Status): Refusal {
  return { ok: false, reason, message: `${REFUSALS[reason]}: ${inWords(subject.id, status)}`, status };
}

function* commitRecord(staged: string, like: Likeness): Op<void> {
  const { path } = like;
  yield* makeAlike(staged, like);
  yield* sys.rename(staged, path); // The hold changes hands here (GATE-1).
  // GATE-9: otherwise a power cut could give the subject back to the old holder.
  yield* syncFolder(dirname(path));
}

function* appendThenCommit(subject: Subject, events: Change["events"], staged: string, like: Likeness): Op<Growth> {
  // GATE-7: the event goes first, so that no crash leaves a new hold without a lease, for anyone to take.
  const growth = yield* append(subject.stream, events);
  yield* afterCommit(commitRecord(staged, like));
  return growth;
}

const printed = (value: unknown): Uint8Array => Buffer.from(`${JSON.stringify(value, null, 2)}\n`);

/** A change that is repeated after a crash writes the same name again. A record that was begun anew does not. */
function* archive(path: string, before: number, entries: readonly unknown[], like: Likeness): Op<void> {
  const name = `trail-v1-${String(before).padStart(9, "0")}-${sha256(printed(entries[0])).slice(0, 8)}`;
  const staged = beside(path, "new");
  yield* stageAt(staged, printed(entries), like);
  yield* discardingOnError(staged, sys.rename(staged, beside(path, name)));
  // Otherwise a power cut could keep the shorter record and lose these entries.
  yield* syncFolder(dirname(path));
}

/** A first record is for those who can take its lock. Whatever the umask, only its folder's writers may change it. */
function* firstAttributes({ record }: Subject): Op<Attributes> {
  const [lock, folder] = [yield* sys.lstat(lockPathOf(record)), yield* sys.stat(dirname(record))];
  const mode = 0o600 | (lock.mode & 0o044) | writersIn(folder);
  const isGift = isUsersOwn(folder) && (yield* sys.user()) === 0;
  return { mode, uid: isGift ? folder.uid : undefined, gid: isGift || mode & 0o020 ? folder.gid : undefined };
}

function* write(subject: Subject, { path, file, record: old }: Assignment, { events, record }: Change): Op<Growth> {
  if (record === undefined) return yield* append(subject.stream, events);
  const { kept, archived } = splitTrail(trailWith(old, record.entry));
  const count = archivedCount(old) + archived.length;
  const bytes = printed({ ...record.fields, audit_trail: kept, ...(count > 0 && { audit_trail_archived: count }) });
  requireWithin(path, bytes.length, FILE_LIMIT_BYTES);
  const like = yield* likenessOf(path, file ? {} : yield* firstAttributes(subject), file?.stat ?? null);
  if (archived.length > 0) yield* archive(path, archivedCount(old), archived, like);
  const staged = beside(path, "new");
  // Staged before the event is appended, so that a full disk is met while nothing has changed.
  yield* stageAt(staged, bytes, like);
  return yield* discardingOnError(staged, appendThenCommit(subject, events, staged, like));
}

export type Decide = (assignment: Assignment) => Op<Change | Refusal>;

function* decideAndWrite(subject: Subject, assignment: Assignment, decide: Decide): Op<Refusal | (Change & Growth)> {
  const decision = yield* decide(assignment);
  if ("ok" in decision) return decision;
  const growth = decision.events.length === 0 ? { before: 0, after: 0 } : yield* write(subject, assignment, decision);
  return { ...decision, ...growth };
}

/** GATE-1: decides and writes in one step, under the subject's lock. */
export function* change(subject: Subject, caller: Identity, decide: Decide): Op<ChangeResult> {
  const done = yield* withAssignment(subject, (assignment) => decideAndWrite(subject, assignment, decide));
  if ("ok" in done) return done;
  yield* tendIndex(subject, done.before, done.after);
  const unstable = caller.stable
    ? []
    : ["the caller has no stable identity, so a later call may not count as the holder"];
  return { ok: true, actor: caller.key, ...done.result, warnings: [...caller.warnings, ...unstable] };
}
