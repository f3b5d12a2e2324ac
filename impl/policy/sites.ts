/** Finds the real file of each job, and takes the locks of several files in the one order that every process uses. */
import { basename, dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { makeFolder } from "../durable/folders.js";
import { acquire } from "../durable/lock.js";
import { inside } from "../durable/names.js";
import * as sys from "../sys/calls.js";
import { DENIED, HoldfastError, naming } from "../sys/errors.js";
import type { Job } from "./job.js";
import { locate, type Rejection } from "./load.js";
import { requireApart } from "./rules-of.js";
import { groupBy } from "./values.js";

/** A job, and the file that its target's links lead to. */
export interface Site {
  readonly job: Job;
  readonly path: string | Rejection;
}

/** Equal for two spellings of one file, as through a link to its folder. */
function* identityOf(path: string): Op<string> {
  const folder = yield* sys.stat(dirname(path), "ENOENT", "ENOTDIR", ...DENIED);
  if (typeof folder !== "string") return `${folder.inode}/${basename(path)}`;
  return dirname(path) === path ? path : inside(yield* identityOf(dirname(path)), basename(path));
}

/** Targets that are one file, as when `CLAUDE.md` is a link to `AGENTS.md`, become one job. */
function joined(one: Job, other: Job): Job {
  const source = `the policy for ${one.target} and ${other.target}, which are one file,`;
  if (one.format !== other.format) throw new HoldfastError("bad-input", `${source} gives two formats`);
  const rules = [...new Map([...one.rules, ...other.rules].map((rule) => [JSON.stringify(rule), rule])).values()];
  requireApart(source, rules);
  const places = (one.places ?? other.places) ? { ...one.places, ...other.places } : undefined;
  return {
    ...one,
    rules,
    places,
    optional: one.optional && other.optional,
    warnings: [...one.warnings, ...other.warnings],
  };
}

export function* sitesOf(jobs: readonly Job[]): Op<Site[]> {
  const sites = new Map<unknown, Site>();
  for (const job of jobs) {
    const path = yield* locate(job.target);
    const identity = typeof path === "string" && jobs.length > 1 ? yield* identityOf(path) : path;
    const twin = sites.get(identity);
    sites.set(identity, twin ? { ...twin, job: joined(twin.job, job) } : { job, path });
  }
  return [...sites.values()];
}

/** By name, and then by the folder's inode, so that the order is the same however a path is spelled. */
export function* inLockOrder(paths: readonly string[]): Op<string[]> {
  const ordered: string[] = [];
  const byName = groupBy(paths, (path) => basename(path).toLowerCase());
  for (const name of [...byName.keys()].sort()) {
    const namesakes = byName.get(name) as string[];
    const inodes = new Map<string, string>();
    for (const path of namesakes.length > 1 ? namesakes : []) {
      // A folder has no inode until it is made.
      if ((yield* sys.stat(dirname(path), "ENOENT")) === "ENOENT") yield* makeFolder(dirname(path));
      inodes.set(path, (yield* sys.stat(dirname(path))).inode);
    }
    ordered.push(...namesakes.sort((one, other) => ((inodes.get(one) ?? "") < (inodes.get(other) ?? "") ? -1 : 1)));
  }
  return ordered;
}

/** The last first. A close that fails does not keep the others open. */
function* closeAll(fds: number[]): Op<void> {
  try {
    for (let fd = fds.pop(); fd !== undefined; fd = fds.pop()) yield* sys.close(fd);
  } finally {
    if (fds.length > 0) yield* closeAll(fds);
  }
}

function* takeLock(path: string): Op<number> {
  const stat = yield* sys.lstat(path, "ENOENT");
  return yield* acquire({ path, stat: stat === "ENOENT" ? null : stat });
}

/**
 * Runs `body` holding the locks of `paths`, which are in lock order. `take` gives a locked descriptor, or null to go
 * without. The holds are not nested, since each call of `body` would pass through every one of them.
 */
export function* lockedAll<T>(
  paths: readonly string[],
  body: Op<T>,
  take: (path: string) => Op<number | null> = takeLock,
): Op<T> {
  const fds: number[] = [];
  let last: string | undefined;
  try {
    for (const path of paths) {
      const fd = yield* take(path);
      if (fd === null) continue;
      fds.push(fd);
      last = path;
    }
    return yield* body;
  } catch (error) {
    throw last === undefined ? error : naming(last, error);
  } finally {
    yield* closeAll(fds);
  }
}
