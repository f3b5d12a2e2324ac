/** What a publish delivers: the subject's bundle with its companions, or any folder. */
import { BUNDLE, FILE_LIMIT_BYTES, isSetName, SET_NAMES } from "../../../spec/gate/terms.js";
import type { Op, Stat } from "../../../spec/syscalls.js";
import { syncFolder } from "../../durable/folders.js";
import { decodeJson, parseJson } from "../../durable/json.js";
import { inside } from "../../durable/names.js";
import { resolveTarget } from "../../durable/own.js";
import { readFile, readOpenFile, requireFile, type FileContent } from "../../durable/read.js";
import { closing } from "../../durable/steps.js";
import { stageAt } from "../../durable/write.js";
import * as sys from "../../sys/calls.js";
import { DENIED, HoldfastError } from "../../sys/errors.js";
import { InvalidBundleShapeError } from "../errors.js";
import { inExisting } from "../folders.js";
import { deliveriesIn, stagingIn } from "../layout.js";
import { displayText } from "../text.js";
import { attributesLike, heirIn } from "./access.js";
import { shapeIssues, type ShapeRules } from "./shape.js";
import { copyTree, fitToStaging, listTree } from "./tree.js";

const NAMES_SHOWN = 10;

export interface Staged {
  readonly files: readonly string[];
  readonly warnings: readonly string[];
}

export interface Source {
  readonly folder: string;
  /** The mode with which the delivery's folder is made. */
  readonly mode: number;
  /** Throws if this source cannot be published into `repo`. It writes nothing. */
  vet(repo: string): Op<void>;
  /** Writes the set into the empty folder `staged`, durably. */
  stage(staged: string): Op<Staged>;
}

function listed(names: readonly string[]): string {
  const shown = names.slice(0, NAMES_SHOWN).map((name) => JSON.stringify(displayText(name)));
  return shown.join(", ") + (names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "");
}

/** GATE-11: a warning that names what the subject's folder holds besides a set. Lock files are nobody's work. */
export function* leftOutOf(folder: string): Op<string[]> {
  const names = yield* sys.readdir(folder, "ENOENT", "ENOTDIR", ...DENIED);
  const isOurs = (name: string): boolean => isSetName(name) || /^\.holdfast\.|\.lockdir$/.test(name);
  const others = typeof names === "string" ? [] : names.filter((name) => !isOurs(name));
  if (others.length === 0) return [];
  const advice = `Only ${BUNDLE} and its companions are, unless you name a whole folder with --from or the option from`;
  return [`not published: ${listed(others)}. ${advice}.`];
}

/** GATE-19: root copies nothing through a user's link that leads where that user has no say. */
function* vetted(path: string): Op<string> {
  const entry = (yield* sys.user()) === 0 ? yield* sys.lstat(path, "ENOENT", "ENOTDIR") : "ENOENT";
  return typeof entry !== "string" && entry.kind === "symlink" ? (yield* resolveTarget(path)).path : path;
}

function* readVetted(given: string): Op<FileContent | null> {
  if ((yield* sys.user()) !== 0) return yield* readFile(given, FILE_LIMIT_BYTES);
  const path = yield* vetted(given);
  // It may have become a link since we looked.
  const fd = yield* sys.openNoFollow(path, "read", 0, "ENOENT");
  return fd === "ENOENT" ? null : yield* closing(fd, path, readOpenFile(fd, path, FILE_LIMIT_BYTES));
}

function* stageSet(folder: string, bundle: FileContent, staged: string): Op<Staged> {
  const files: string[] = [];
  yield* fitToStaging(staged);
  const heir = yield* heirIn(staged);
  for (const name of SET_NAMES) {
    const file = name === BUNDLE ? bundle : yield* readVetted(inside(folder, name));
    if (file === null) continue;
    yield* stageAt(inside(staged, name), file.bytes, yield* attributesLike(inside(folder, name), file.stat, heir));
    files.push(name);
  }
  // GATE-4: otherwise the commit could reach the disk first, and publish a folder that lacks some files.
  yield* syncFolder(staged);
  return { files, warnings: yield* leftOutOf(folder) };
}

/** Null if `folder` has no bundle. */
export function* bundleSource(folder: string, rules: ShapeRules): Op<Source | null> {
  yield* vetted(folder);
  const path = inside(folder, BUNDLE);
  // GATE-5: the only read of the bundle. These bytes are checked, and these bytes are staged.
  const bundle = yield* readVetted(path);
  if (bundle === null) return null;
  return {
    folder,
    mode: 0o777,
    // eslint-disable-next-line require-yield -- the bundle has been read already
    *vet() {
      const issues = shapeIssues(parseJson(path, decodeJson(path, bundle.bytes)), rules);
      if (issues.length > 0) throw new InvalidBundleShapeError(path, issues);
    },
    stage: (staged) => inExisting(staged, () => stageSet(folder, bundle, staged)),
  };
}

/** Each publish would otherwise copy the one before it, or its own copy. */
function* requireNoDeliveryIn(folder: string, stats: readonly Stat[], repo: string): Op<void> {
  for (const path of [repo, deliveriesIn(repo), stagingIn(repo)]) {
    const ours = yield* sys.stat(path, "ENOENT");
    if (ours === "ENOENT" || !stats.some(({ inode }) => inode === ours.inode)) continue;
    const message = `${folder} holds ${path}, where it would be delivered: publish a folder that lies apart from it`;
    throw new HoldfastError("bad-input", message, { path: folder });
  }
}

/** Null if there is no file in `folder`, so that a build which made nothing does not wipe the delivery. */
export function* folderSource(given: string): Op<Source | null> {
  const folder = yield* vetted(given);
  const top = yield* sys.stat(folder, "ENOENT", "ENOTDIR");
  if (typeof top === "string" || top.kind !== "folder") {
    const problem = typeof top === "string" ? "does not exist" : "is not a folder";
    throw new HoldfastError("bad-input", `${folder} cannot be published: it ${problem}`, { path: folder });
  }
  const entries = yield* listTree(folder);
  const files = entries.filter(({ stat }) => stat.kind !== "folder");
  if (files.length === 0) return null;
  for (const { name, stat } of files) if (stat.kind !== "symlink") requireFile(inside(folder, name), stat);
  return {
    folder,
    mode: 0o700,
    vet: (repo) => requireNoDeliveryIn(folder, [top, ...entries.map(({ stat }) => stat)], repo),
    *stage(staged) {
      const outward = yield* copyTree(folder, top, entries, staged);
      const warning = `these links lead out of the folder, and what they point to is not published: ${listed(outward)}`;
      return { files: files.map(({ name }) => name), warnings: outward.length > 0 ? [warning] : [] };
    },
  };
}
