import { dirname } from "node:path";
import { JSON_LIMIT_BYTES, UPDATE_ATTEMPT_LIMIT } from "../../spec/files.js";
import type { Op } from "../../spec/syscalls.js";
import { afterCommit, HoldfastError } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { syncFolder } from "./folders.js";
import { formatDocument, parseDocument } from "./json-document.js";
import { locked } from "./lock.js";
import { readFile, requireFile, requireWithin } from "./read.js";
import { listConflicts, recoverSwap, replaceUnlessChanged, type Guard } from "./swap.js";
import { resolveTarget } from "./target.js";
import type { Attributes } from "./write.js";

export interface UpdateResult<T> {
  /** What the update returned, and the file now holds. */
  readonly value: T;
  /** False if the file held that value already, and was left alone. */
  readonly changed: boolean;
  /** Files holding saves by others that could not be put back. Each is reported until somebody removes it. */
  readonly conflicts: readonly string[];
  /** `"reread"` if the filesystem cannot exchange, so that a save without the lock might have been overwritten. */
  readonly guard: Guard;
}

export type Update<T> = (current: T | undefined) => T | Promise<T>;

function* acknowledge<T>(path: string, result: Omit<UpdateResult<T>, "conflicts">): Op<UpdateResult<T>> {
  // Also when nothing changed: what we read may come from a writer that was killed before its own sync.
  yield* syncFolder(dirname(path));
  return { ...result, conflicts: yield* listConflicts(path) };
}

/** The work of `updateJson`, for a caller that holds the lock of `path` and has followed its links. */
export function* updateJsonLocked<T>(path: string, update: Update<T>, overrides: Attributes): Op<UpdateResult<T>> {
  yield* recoverSwap(path, JSON_LIMIT_BYTES);
  for (let attempt = 0; attempt < UPDATE_ATTEMPT_LIMIT; attempt++) {
    const base = yield* readFile(path, JSON_LIMIT_BYTES);
    const document = base && parseDocument(path, base.bytes);
    const value = yield* sys.invoke(() => update(document?.value as T | undefined));
    const next = formatDocument(path, value, document);
    if (next === null) return yield* acknowledge(path, { value, changed: false, guard: "exchange" });

    requireWithin(path, next.length, JSON_LIMIT_BYTES);
    const { replaced, guard } = yield* replaceUnlessChanged(path, base, next, JSON_LIMIT_BYTES, overrides);
    if (replaced) return yield* afterCommit(acknowledge(path, { value, changed: true, guard }));
  }
  throw new HoldfastError("busy", `${path} keeps being saved by a program that takes no lock: try again`, { path });
}

/** FILES-3: reads, updates and replaces a JSON file as one step. `update` runs again if a rival saved meanwhile. */
export function* updateJson<T>(path: string, update: Update<T>, overrides: Attributes = {}): Op<UpdateResult<T>> {
  const target = yield* resolveTarget(path);
  if (target.stat !== null) requireFile(target.path, target.stat);
  return yield* locked(target.path, updateJsonLocked(target.path, update, overrides));
}
