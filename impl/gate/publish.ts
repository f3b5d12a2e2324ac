/** The three tiers of a publish, in order, and its fenced commit. */
import { dirname } from "node:path";
import { SKIPPED, type Guard, type SetName } from "../../spec/gate/terms.js";
import type { Op } from "../../spec/syscalls.js";
import { syncFolder } from "../durable/folders.js";
import { inside } from "../durable/names.js";
import * as sys from "../sys/calls.js";
import { DENIED, HoldfastError } from "../sys/errors.js";
import type { VerifyResult } from "./advice.js";
import { requireChecked, type Check } from "./delivery/check.js";
import { workTreeAround } from "./delivery/git.js";
import { replaceDelivery, requireDeliveries } from "./delivery/replace.js";
import type { ShapeRules } from "./delivery/shape.js";
import { bundleSource, folderSource, leftOutOf, type Source } from "./delivery/source.js";
import { withStagingFolder } from "./delivery/staging.js";
import { NotFreshHolderError } from "./errors.js";
import { join, type Observation, type Question } from "./join.js";
import { deliveryOf, type Subject } from "./layout.js";
import { withAssignment, type Assignment } from "./record.js";
import { verify, type Inquiry, type Observer } from "./verify.js";

export interface Published<Name extends string = SetName> {
  readonly published: true;
  /** The delivery's folder. */
  readonly path: string;
  /** Each file and link that was published, by its path in the delivery. */
  readonly files: readonly Name[];
  /** `"two-renames"` is the weaker promise: a program that opens `path` by itself may have found it missing. */
  readonly guard: Guard;
  /** As in the result of `verify`, at the moment of the commit. */
  readonly effective_state: VerifyResult["effective_state"];
  readonly reason: string;
  /** Show these: they may say that the hold was not checked, or that files were left out. */
  readonly warnings: readonly string[];
}

/** The soft tier found nothing to publish, or nowhere to publish it. */
export interface Skipped<Reason extends string = "no-bundle" | "no-repository"> {
  readonly published: false;
  readonly skipped: true;
  readonly reason: Reason;
  readonly warnings: readonly string[];
}

export type PublishResult = Published | Skipped;
/** The result of a publish with `from`. */
export type PublishFolderResult = Published<string> | Skipped<"no-files" | "no-repository">;
export type AnyPublishResult = PublishResult | PublishFolderResult;

/** Its paths are absolute. */
export interface Publication extends Inquiry, ShapeRules {
  readonly repo?: string | undefined;
  readonly from?: string | undefined;
  readonly check?: Check | undefined;
}

function* requireHold(subject: Subject, inquiry: Inquiry, observer?: Observer): Op<VerifyResult> {
  const result = yield* verify(subject, inquiry, observer);
  if (!result.ok) throw new NotFreshHolderError(result);
  return result;
}

function* observeDurably(subject: Subject, assignment: Assignment, question: Question): Op<Observation> {
  // GATE-9: its writer may have died before the sync, and a power cut would then revive the old holder.
  if (assignment.record) yield* syncFolder(dirname(assignment.path));
  return yield* join(subject, assignment, question);
}

/** GATE-2: runs under the lock, so the hold cannot change hands between the check and the commit. */
function commit(subject: Subject, inquiry: Inquiry, repo: string, staged: string): Op<[VerifyResult, Guard]> {
  return withAssignment(subject, function* (assignment): Op<[VerifyResult, Guard]> {
    const hold = yield* requireHold(subject, inquiry, (_, question) => observeDurably(subject, assignment, question));
    return [hold, yield* replaceDelivery(repo, subject.id, staged)];
  });
}

/** A publish discards the old delivery with all that is in it, so `folder` must not lie there, under any spelling. */
function* requireOutside(folder: string, repo: string, delivery: string): Op<void> {
  const old = yield* sys.stat(delivery, "ENOENT");
  if (old === "ENOENT") return;
  const ends = [(yield* sys.stat(repo)).inode];
  for (let path = folder; ; path = inside(path, "..")) {
    const stat = yield* sys.stat(path, "ENOENT", "ENAMETOOLONG", ...DENIED);
    if (typeof stat === "string" || ends.includes(stat.inode)) return;
    if (stat.inode === old.inode) {
      const message = `${folder} would be replaced by its own delivery: keep it elsewhere`;
      throw new HoldfastError("bad-input", message, { path: delivery });
    }
    ends.push(stat.inode);
  }
}

function* deliver(subject: Subject, publication: Publication, source: Source, repo: string): Op<Published<string>> {
  const { check } = publication;
  const path = deliveryOf(repo, subject.id);
  yield* source.vet(repo);
  // Before the staging folder is tended, which may put a delivery back.
  yield* requireDeliveries(repo);
  // This decides nothing for good, but refuses an old holder before it writes. A check must have its say first.
  if (!check) yield* requireHold(subject, publication);
  for (const folder of new Set([source.folder, subject.folder])) yield* requireOutside(folder, repo, path);
  return yield* withStagingFolder(repo, source.mode, function* (staged) {
    const { files, warnings } = yield* source.stage(staged);
    if (check) yield* requireChecked(check, staged, source.folder);
    const [hold, guard] = yield* commit(subject, publication, repo, staged);
    const { effective_state, reason } = hold;
    return { published: true, path, files, guard, effective_state, reason, warnings: [...hold.warnings, ...warnings] };
  });
}

const skipped = <Reason extends string>(reason: Reason, warnings: readonly string[]): Skipped<Reason> => ({
  published: false,
  skipped: true,
  reason,
  warnings,
});

function* deliverOrSkip(subject: Subject, publication: Publication): Op<AnyPublishResult> {
  const { from } = publication;
  const source = yield* from === undefined ? bundleSource(subject.folder, publication) : folderSource(from);
  if (source === null) {
    return from === undefined
      ? skipped("no-bundle", yield* leftOutOf(subject.folder))
      : skipped("no-files", [`${from} has no files, so the delivery stays as it is`]);
  }
  const repo = publication.repo ?? (yield* workTreeAround(subject.folder));
  if (repo !== null) return yield* deliver(subject, publication, source, repo);
  return skipped("no-repository", [`${subject.folder} is in no git work tree, and no root was given`]);
}

export function* publish(subject: Subject, publication: Publication): Op<AnyPublishResult> {
  const result = yield* deliverOrSkip(subject, publication);
  if (result.published || !publication.strict) return result;
  const message = `${subject.folder} was not published: ${SKIPPED[result.reason]}`;
  throw new HoldfastError(result.reason, message, { path: subject.folder });
}
