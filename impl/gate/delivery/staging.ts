/**
 * Where a set is written before it is published, and where the old one goes. Each publisher has a folder of its own
 * there and locks it, so the kernel tells a dead publisher's folder from a paused one's.
 */
import { dirname } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { syncFolder } from "../../durable/folders.js";
import { inside } from "../../durable/names.js";
import { makeOwnFolder, removeOwn } from "../../durable/own.js";
import { closing } from "../../durable/steps.js";
import * as sys from "../../sys/calls.js";
import { bestEffort, HoldfastError } from "../../sys/errors.js";
import { inExisting } from "../folders.js";
import { ASIDE_NAME, deliveriesIn, stagingIn } from "../layout.js";
import { recoverDeliveries } from "./replace.js";
import { removeTree } from "./tree.js";

const ATTEMPT_LIMIT = 100;
const STAGED_NAME = /^[0-9a-f]{16}$/;

function* removeIfFree(fd: number, path: string, repo: string): Op<void> {
  if (!(yield* sys.flock(fd, "try"))) return;
  // GATE-4: this may be an old delivery whose exchange is not durable yet. A power cut would bring it back gutted.
  yield* syncFolder(deliveriesIn(repo), "ENOENT");
  yield* removeTree(path);
}

function* cleanUp(path: string, repo: string): Op<void> {
  const fd = yield* sys.openNoFollow(path, "folder", 0, "ENOTDIR", "ELOOP");
  yield* typeof fd === "string" ? removeOwn(path) : closing(fd, path, removeIfFree(fd, path, repo));
}

/** GATE-10: clears away what dead publishers have left. What it cannot remove stops no publish. */
function* tend(repo: string): Op<void> {
  const staging = stagingIn(repo);
  const names = yield* sys.readdir(staging);
  for (const name of names) if (STAGED_NAME.test(name)) yield* bestEffort(cleanUp(inside(staging, name), repo));
  if (names.includes(ASIDE_NAME)) yield* bestEffort(recoverDeliveries(repo));
}

function* thenRemove<T>(path: string, body: Op<T>): Op<T> {
  let mayReturn = false;
  try {
    return yield* body;
  } catch (error) {
    mayReturn = error instanceof HoldfastError && error.applied === "maybe";
    throw error;
  } finally {
    // An old delivery that a power cut may yet bring back is left whole, for the next clean-up.
    if (!mayReturn) yield* bestEffort(removeTree(path));
  }
}

function* ifOurs<T>(fd: number, path: string, body: (path: string) => Op<T>): Op<{ result: T } | null> {
  // A rival's clean-up may have got to the folder before we locked it.
  if (!(yield* sys.flock(fd, "try"))) return null;
  // EPERM: on Windows a removed folder keeps its name, for nobody to use, while our descriptor is open.
  if (typeof (yield* sys.lstat(path, "ENOENT", "EPERM")) === "string") return null;
  return { result: yield* thenRemove(path, body(path)) };
}

function* withNewFolder<T>(repo: string, mode: number, body: (path: string) => Op<T>): Op<T> {
  yield* tend(repo);
  for (let attempt = 0; attempt < ATTEMPT_LIMIT; attempt++) {
    // GATE-6: not among the deliveries, and under a name of its own.
    const path = inside(stagingIn(repo), yield* sys.random());
    yield* sys.mkdir(path, mode);
    const fd = yield* sys.openNoFollow(path, "folder", 0, "ENOENT", "ENOTDIR", "ELOOP");
    const done = typeof fd === "string" ? null : yield* closing(fd, path, ifOurs(fd, path, body));
    if (done) return done.result;
  }
  throw new HoldfastError("busy", `other publishers kept emptying ${stagingIn(repo)}`, { path: repo });
}

/** Runs `body` with a new, empty folder on the filesystem of `repo`, and then removes whatever has that name. */
export function* withStagingFolder<T>(repo: string, mode: number, body: (path: string) => Op<T>): Op<T> {
  const staging = stagingIn(repo);
  if (!(yield* makeOwnFolder(dirname(staging)))) {
    throw new HoldfastError("bad-input", `the repository root ${repo} does not exist`, { path: repo });
  }
  return yield* inExisting(dirname(staging), function* () {
    yield* makeOwnFolder(staging);
    return yield* inExisting(staging, () => withNewFolder(repo, mode, body));
  });
}
