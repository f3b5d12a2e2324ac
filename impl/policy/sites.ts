/** Finds the real file of each job, and takes the locks of several files in the one order that every process uses. */
import { basename, dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { makeFolder } from "../durable/folders.js";
import { locked } from "../durable/lock.js";
import { inside } from "../durable/names.js";
import * as sys from "../sys/calls.js";
import { DENIED, HoldfastError } from "../sys/errors.js";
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

/** Runs `body` holding the locks of `paths`, which are in lock order. */
export const lockedAll = <T>(paths: readonly string[], body: Op<T>): Op<T> =>
  paths.reduceRight((inner, path) => locked(path, inner), body);
