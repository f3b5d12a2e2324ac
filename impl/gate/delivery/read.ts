/** Reads the files of one publish, while others may be under way. */
import { DELIVERY_LIMIT_BYTES, FILE_LIMIT_BYTES, isSetName } from "../../../spec/gate/terms.js";
import type { Op } from "../../../spec/syscalls.js";
import { lockPathOf } from "../../durable/lock.js";
import { inside } from "../../durable/names.js";
import { inOwnFolder, openOwn } from "../../durable/own.js";
import { exists, readFile, readOpenFile, requireWithin, type FileContent } from "../../durable/read.js";
import { closing } from "../../durable/steps.js";
import * as sys from "../../sys/calls.js";
import { HoldfastError } from "../../sys/errors.js";
import { inAside } from "../folders.js";
import { asideOf, deliveriesIn, deliveryOf } from "../layout.js";
import { lockedAside } from "./aside.js";
import { twinOf } from "./spelling.js";
import { listNamed, listTree } from "./tree.js";

const ATTEMPT_LIMIT = 100;

/** By path, relative to the delivery's folder. */
export type FileSet = Map<string, FileContent>;

/** Throws ENOENT if the folder is moved meanwhile, so that a missing file is never taken for one that was not there. */
function* readListed(folder: string, name: string): Op<FileContent> {
  const path = inside(folder, name);
  const fd = yield* openOwn(path, "read", 0);
  return yield* closing(fd, path, readOpenFile(fd, path, DELIVERY_LIMIT_BYTES));
}

/** Links are left out, except that the bundle and its companions are read through theirs. */
function* readFiles(folder: string, only: readonly string[] | undefined): Op<FileSet> {
  const entries = yield* only ? listNamed(folder, only) : listTree(folder);
  const files = entries.filter(({ stat }) => stat.kind === "file");
  const size = files.reduce((sum, { stat }) => sum + stat.size, 0);
  requireWithin(folder, size, DELIVERY_LIMIT_BYTES);
  const set: FileSet = new Map();
  for (const { name, stat } of entries) {
    const linked = stat.kind === "symlink" && isSetName(name);
    if (stat.kind !== "file" && !linked) continue;
    const file = yield* linked ? readFile(inside(folder, name), FILE_LIMIT_BYTES) : readListed(folder, name);
    if (file) set.set(name, file);
  }
  return set;
}

function* isStill(fd: number, folder: string): Op<boolean> {
  // The descriptor keeps the inode from being used again, and a folder that was replaced never comes back.
  const named = yield* sys.stat(folder, "ENOENT");
  return named !== "ENOENT" && named.inode === (yield* sys.fstat(fd)).inode;
}

function* readIfStill(fd: number, folder: string, only: readonly string[] | undefined): Op<FileSet | null> {
  try {
    const set = yield* readFiles(folder, only);
    return (yield* isStill(fd, folder)) ? set : null;
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    if (error.errno === "ENOENT" || !(yield* isStill(fd, folder))) return null;
    throw error;
  }
}

/** GATE-4: the files of one publish, never some of two. Null if there is no such folder. It takes no lock. */
export function* readFolder(folder: string, only?: readonly string[]): Op<FileSet | null> {
  for (let attempt = 0; attempt < ATTEMPT_LIMIT; attempt++) {
    const fd = yield* sys.openNoFollow(folder, "folder", 0, "ENOENT", "ENOTDIR", "ELOOP");
    if (typeof fd !== "number") return null;
    const set = yield* closing(fd, folder, readIfStill(fd, folder, only));
    if (set) return set;
  }
  throw new HoldfastError("busy", `${folder} keeps being published: try again`, { path: folder });
}

export interface Delivered {
  /** Where the files lie: the delivery's folder or, until it is recovered, the place where it was set aside. */
  readonly folder: string;
  readonly files: FileSet;
}

/** GATE-6: where letter case is ignored, the folder may be another subject's. */
function* readExactly(folder: string, only: readonly string[] | undefined): Op<Delivered | null> {
  const files = yield* readFolder(folder, only);
  return files && (only || (yield* twinOf(folder)) === null) ? { folder, files } : null;
}

function* readEither(path: string, aside: string, only: readonly string[] | undefined): Op<Delivered | null> {
  return (yield* readExactly(path, only)) ?? (yield* readExactly(aside, only));
}

/** The delivery of `id`, or only some names at its top. It takes a lock only where two renames may hide it. */
export function* readDelivered(repo: string, id: string, only?: readonly string[]): Op<Delivered | null> {
  const [path, aside] = [deliveryOf(repo, id), asideOf(repo, id)];
  return yield* inOwnFolder(deliveriesIn(repo), null, function* () {
    const found = yield* readExactly(path, only);
    if (found !== null || !(yield* exists(lockPathOf(aside)))) return found;
    // GATE-12: under the lock no publisher is between its renames, unless it died there.
    return yield* inAside(repo, null, () => lockedAside(repo, id, readEither(path, aside, only)));
  });
}
