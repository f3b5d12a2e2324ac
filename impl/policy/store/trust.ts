/** POLICY-12: what another user has linked leads us only where that user could have written. */
import type { Op, Stat } from "../../../spec/syscalls.js";
import { requireNoSquatter, resolveTarget } from "../../durable/own.js";
import * as sys from "../../sys/calls.js";

/** Such as a file in the Nix store: it is no secret, and policy never changes it. */
export const isFrozen = ({ kind, mode }: Stat): boolean => kind === "file" && (mode & 0o226) === 0o004;

/** POLICY-12: refuses a stranger's `path` in a sticky folder, and a user's link there by which root would write. */
export function* requireNoLure(path: string): Op<void> {
  const entry = yield* sys.lstat(path, "ENOENT", "ENOTDIR");
  if (typeof entry === "string") return;
  yield* requireNoSquatter(path, entry);
  if (entry.kind === "symlink" && (yield* sys.user()) === 0) yield* resolveTarget(path, isFrozen);
}
