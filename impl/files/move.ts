import type { Op } from "../../spec/syscalls.js";
import { dirname } from "../io/builtins.js";
import { afterCommit } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { syncFolder } from "./folders.js";

function* dropOldName(path: string, to: string): Op<void> {
  // Otherwise a power cut could keep the unlink and lose the link, leaving the file with no name.
  yield* syncFolder(dirname(to));
  yield* sys.unlink(path);
}

/**
 * Renames `path` to `to` unless that name is taken, and never overwrites. On a filesystem that can only link, a
 * kill may leave the file under both names.
 */
export function* moveUnlessTaken(path: string, to: string): Op<"moved" | "taken" | "unsupported"> {
  const renamed = yield* sys.renameNoReplace(path, to, "EEXIST", "EINVAL");
  if (renamed !== "EINVAL") return renamed === "EEXIST" ? "taken" : "moved";
  // Otherwise a power cut could keep the link and undo an earlier rename onto `path`, leaving two different files.
  yield* syncFolder(dirname(path));
  const linked = yield* sys.link(path, to, "EEXIST", "EPERM", "ENOTSUP");
  if (linked !== undefined) return linked === "EEXIST" ? "taken" : "unsupported";
  yield* afterCommit(dropOldName(path, to));
  return "moved";
}
