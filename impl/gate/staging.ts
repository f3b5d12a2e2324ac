/**
 * Where a set is written before it is published, and where the old one goes. Each publisher has a folder of its own
 * there and locks it, so the kernel tells a dead publisher's folder from a paused one's.
 */
import { dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { closing } from "../files/descriptors.js";
import { syncFolder } from "../files/folders.js";
import { inside } from "../files/names.js";
import { exists } from "../files/read.js";
import { bestEffort, HoldfastError } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { deliveriesIn } from "./layout.js";

const ATTEMPT_LIMIT = 100;
const STAGED_NAME = /^[0-9a-f]{16}$/;

/** Git never looks into a folder named `.git`. An ignore file would itself show until it had been written. */
const stagingIn = (repo: string): string => inside(repo, ".holdfast.staging/.git");

/** Follows no link. A rival may be removing the same tree. */
export function* removeTree(folder: string): Op<void> {
  const names = yield* sys.readdir(folder, "ENOENT");
  if (names === "ENOENT") return;
  for (const name of names) {
    // Linux refuses to unlink a folder with EISDIR, and macOS with EPERM.
    const refused = yield* sys.unlink(inside(folder, name), "ENOENT", "EISDIR", "EPERM");
    if (refused === undefined || refused === "ENOENT") continue;
    if ((yield* sys.lstat(inside(folder, name))).kind === "folder") yield* removeTree(inside(folder, name));
  }
  yield* sys.rmdir(folder, "ENOENT");
}

function* removeIfFree(fd: number, path: string, repo: string): Op<void> {
  if (!(yield* sys.flock(fd, "try"))) return;
  // GATE-4: this may be an old delivery whose exchange is not durable yet. A power cut would bring it back gutted.
  yield* syncFolder(deliveriesIn(repo), "ENOENT");
  yield* removeTree(path);
}

function* sweep(path: string, repo: string): Op<void> {
  const fd = yield* sys.open(path, "folder");
  yield* closing(fd, path, removeIfFree(fd, path, repo));
}

function* prepare(repo: string): Op<void> {
  const staging = stagingIn(repo);
  const names = yield* sys.readdir(staging, "ENOENT");
  if (names !== "ENOENT") {
    for (const name of names) if (STAGED_NAME.test(name)) yield* bestEffort(sweep(inside(staging, name), repo));
    return;
  }
  if ((yield* sys.mkdir(dirname(staging), 0o777, "EEXIST", "ENOENT")) === "ENOENT") {
    throw new HoldfastError("bad-input", `the repository root ${repo} does not exist`, { path: repo });
  }
  yield* sys.mkdir(staging, 0o777, "EEXIST");
}

function* ifOurs<T>(fd: number, path: string, body: (path: string) => Op<T>): Op<{ result: T } | null> {
  // A rival's sweep may have got to the folder before we locked it.
  return (yield* sys.flock(fd, "try")) && (yield* exists(path)) ? { result: yield* body(path) } : null;
}

/** Runs `body` with a new, empty folder on the filesystem of `repo`. Whatever it leaves there, a later call sweeps. */
export function* withStagingFolder<T>(repo: string, body: (path: string) => Op<T>): Op<T> {
  yield* prepare(repo);
  for (let attempt = 0; attempt < ATTEMPT_LIMIT; attempt++) {
    const path = inside(stagingIn(repo), yield* sys.random());
    yield* sys.mkdir(path, 0o777);
    const fd = yield* sys.open(path, "folder", "ENOENT");
    const done = fd === "ENOENT" ? null : yield* closing(fd, path, ifOurs(fd, path, body));
    if (done) return done.result;
  }
  throw new HoldfastError("busy", `other publishers kept emptying ${stagingIn(repo)}`, { path: repo });
}
