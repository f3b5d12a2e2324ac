/** The three tiers, in order, and the fenced commit. */
import { dirname } from "node:path";
import { BUNDLE, FILE_LIMIT_BYTES, SET_NAMES, type SetName } from "../../spec/gate/terms.js";
import type { Op } from "../../spec/syscalls.js";
import { makeFolder, syncFolder } from "../files/folders.js";
import { decodeJson, parseJson } from "../files/json-syntax.js";
import { locked } from "../files/lock.js";
import { inside } from "../files/names.js";
import { readFile } from "../files/read.js";
import { stageAt } from "../files/write.js";
import { afterCommit, bestEffort, HoldfastError } from "../io/errors.js";
import * as sys from "../io/sys.js";
import type { VerifyResult } from "./advice.js";
import { readSet, type FileSet } from "./delivery.js";
import { InvalidBundleShapeError, NotFreshHolderError } from "./errors.js";
import { workTreeAround } from "./git.js";
import { join, type Observation, type Question } from "./join.js";
import { deliveryOf, type Subject } from "./layout.js";
import { readAssignment } from "./record.js";
import { shapeIssues, type ShapeRules } from "./shape.js";
import { removeTree, withStagingFolder } from "./staging.js";
import { verify, type Inquiry, type Observer } from "./verify.js";

export interface Published {
  readonly published: true;
  /** The delivery's folder. */
  readonly path: string;
  readonly files: readonly SetName[];
  /** As in the result of `verify`, at the moment of the commit. */
  readonly effective_state: VerifyResult["effective_state"];
  readonly reason: string;
  /** Show these: one of them may say that the hold was not checked. */
  readonly warnings: readonly string[];
}

/** The soft tier found nothing to publish, or nowhere to publish it. */
export interface Skipped {
  readonly published: false;
  readonly skipped: true;
  readonly reason: "no-bundle" | "no-repository";
  readonly warnings: readonly string[];
}

export type PublishResult = Published | Skipped;

export interface Publication extends Inquiry, ShapeRules {
  /** An absolute path. The default is the git work tree around the subject's folder. */
  readonly repo?: string | undefined;
}

function* requireHold(subject: Subject, inquiry: Inquiry, observer?: Observer): Op<VerifyResult> {
  const result = yield* verify(subject, inquiry, observer);
  if (!result.ok) throw new NotFreshHolderError(result);
  return result;
}

function* observeDurably(subject: Subject, question: Question): Op<Observation> {
  const assignment = yield* readAssignment(subject);
  // Its writer may have died before the sync. A power cut would then keep our delivery and revive the old holder.
  if (assignment.record) yield* syncFolder(dirname(assignment.path));
  return yield* join(subject, assignment, question);
}

/** Afterwards `staged` is the old delivery, if there was one. */
function* putInPlace(staged: string, path: string): Op<void> {
  const refused = yield* sys.rename(staged, path, "ENOTEMPTY", "EEXIST", "ENOTDIR"); // Commit point of a first delivery.
  if (refused === undefined) return;
  if (refused === "ENOTDIR") {
    throw new HoldfastError("not-a-file", `${path} is a file or a link, where a folder belongs: move it away`, {
      path,
    });
  }
  // Commit point of any other.
  if ((yield* sys.exchange(staged, path, "EINVAL")) === undefined) return;
  const message = `${path} cannot be replaced in one step on this filesystem: remove it, then publish again`;
  throw new HoldfastError("unsupported", message, { path });
}

/** GATE-2: runs under the lock, so the hold cannot change hands between the check and the commit. */
function* commit(subject: Subject, inquiry: Inquiry, staged: string, path: string): Op<VerifyResult> {
  const hold = yield* requireHold(subject, inquiry, observeDurably);
  yield* makeFolder(dirname(path));
  yield* putInPlace(staged, path);
  // Otherwise a power cut could bring the old delivery back.
  yield* afterCommit(syncFolder(dirname(path)));
  return hold;
}

function* stageAndCommit(
  subject: Subject,
  inquiry: Inquiry,
  set: FileSet,
  staged: string,
  path: string,
): Op<VerifyResult> {
  let mayReturn = false;
  try {
    for (const [name, { bytes, stat }] of set) yield* stageAt(inside(staged, name), bytes, { mode: stat.mode & 0o777 });
    // Otherwise the exchange could reach the disk first, and publish a folder that lacks some files.
    yield* syncFolder(staged);
    return yield* locked(subject.record, commit(subject, inquiry, staged, path));
  } catch (error) {
    mayReturn = error instanceof HoldfastError && error.applied === "maybe";
    throw error;
  } finally {
    // An old delivery that a power cut may yet bring back is left whole, for the next sweep.
    if (!mayReturn) yield* bestEffort(removeTree(staged));
  }
}

/** A publish discards the old delivery, with whatever else is in it. */
function* requireApart({ folder }: Subject, path: string): Op<void> {
  const old = yield* sys.stat(path, "ENOENT");
  if (old === "ENOENT") return;
  if (!folder.startsWith(`${path}/`) && old.inode !== (yield* sys.stat(folder)).inode) return;
  throw new HoldfastError("bad-input", `${folder} would be replaced by its own delivery: keep it elsewhere`, { path });
}

const skipped = (reason: Skipped["reason"], ...warnings: string[]): Skipped => ({
  published: false,
  skipped: true,
  reason,
  warnings,
});

export function* publish(subject: Subject, publication: Publication): Op<PublishResult> {
  const source = inside(subject.folder, BUNDLE);
  // GATE-5: the only read of the bundle. These bytes are checked, and these bytes are staged.
  const bundle = yield* readFile(source, FILE_LIMIT_BYTES);
  if (bundle === null) return skipped("no-bundle");
  const repo = publication.repo ?? (yield* workTreeAround(subject.folder));
  if (repo === null) return skipped("no-repository", `${subject.folder} is in no git work tree, and no root was given`);

  const issues = shapeIssues(parseJson(source, decodeJson(source, bundle.bytes)), publication);
  if (issues.length > 0) throw new InvalidBundleShapeError(source, issues);

  // This check decides nothing for good. It lets a zombie be refused before it writes anything.
  yield* requireHold(subject, publication);
  const path = deliveryOf(repo, subject.id);
  yield* requireApart(subject, path);
  const set: FileSet = new Map([[BUNDLE, bundle], ...(yield* readSet(subject.folder, SET_NAMES.slice(1)))]);
  const hold = yield* withStagingFolder(repo, (staged) => stageAndCommit(subject, publication, set, staged, path));
  const { effective_state, reason, warnings } = hold;
  return { published: true, path, files: [...set.keys()], effective_state, reason, warnings };
}
