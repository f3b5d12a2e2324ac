import { dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { afterCommit, bestEffort } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { closing } from "./descriptors.js";
import { makeFolder, syncFolder } from "./folders.js";
import { requireFile } from "./read.js";
import { openStaged, cleanUpOverflow, type Staged } from "./staging.js";
import { resolveTarget } from "./target.js";
import { discardingOnError, fill, stagingMode, type Attributes } from "./write.js";

function* commit(staged: Staged, path: string, bytes: Uint8Array, attributes: Attributes): Op<void> {
  yield* fill(staged.fd, staged.stat, bytes, attributes);
  yield* sys.rename(staged.path, path); // Commit point: readers see the new content from here on.
}

/** Replaces `path` with `bytes`, taking no lock. Once this returns, the content survives a power cut (FILES-2). */
export function* writeAtomic(path: string, bytes: Uint8Array, overrides: Attributes = {}): Op<void> {
  const target = yield* resolveTarget(path);
  const folder = dirname(target.path);
  if (target.stat === null) yield* makeFolder(folder);
  else requireFile(target.path, target.stat);

  const attributes = { ...target.stat, ...overrides };
  const staged = yield* openStaged(target.path, stagingMode(attributes));
  try {
    const committing = discardingOnError(staged.path, commit(staged, target.path, bytes, attributes));
    yield* closing(staged.fd, target.path, committing);
  } finally {
    yield* bestEffort(cleanUpOverflow(target.path));
  }
  // Otherwise a power cut could bring the old content back.
  yield* afterCommit(syncFolder(folder));
}
