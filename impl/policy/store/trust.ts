/** POLICY-12: what another user has written or linked leads us only where that user could have written. */
import { dirname } from "node:path";
import type { Op, Stat } from "../../../spec/syscalls.js";
import { STICKY } from "../../durable/folders.js";
import { requireNoSquatter, resolveTarget } from "../../durable/own.js";
import * as sys from "../../sys/calls.js";
import { DENIED, refusal } from "../../sys/errors.js";

/** Whether those who wrote `author` may write `entry`. Of their groups we know only the one that `author` has. */
function isOpenTo({ uid, gid }: Stat, entry: Stat): boolean {
  if (uid !== 0 && uid === entry.uid) return true;
  return !(entry.mode & STICKY) && Boolean(entry.mode & (gid === entry.gid ? 0o022 : 0o002));
}

/** Whether `author`, a record or a link, can have come only from us or from root. */
function* speaksForUs({ kind, uid, gid, mode }: Stat): Op<boolean> {
  if (!(yield* sys.can("permissions"))) return true;
  if (uid !== 0) return uid === (yield* sys.user());
  return kind === "symlink" || !(mode & (gid === 0 ? 0o002 : 0o022)) || (yield* sys.user()) !== 0;
}

/** Whether we may change `path`, whose last part is no link, on the word of `author`. */
export function* mayLeadTo(author: Stat, path: string): Op<boolean> {
  if (yield* speaksForUs(author)) return true;
  for (const place of [path, dirname(path)]) {
    const entry = yield* sys.lstat(place, "ENOENT", "ENOTDIR", ...DENIED);
    const found = typeof entry !== "string" && entry.kind === "symlink" ? yield* sys.stat(place, "ENOENT") : entry;
    if (typeof found !== "string" && isOpenTo(author, found)) return true;
  }
  return false;
}

/** Refuses a stranger's `path` in a sticky folder, and a user's link there by which root would write for that user. */
export function* requireNoLure(path: string): Op<void> {
  const entry = yield* sys.lstat(path, "ENOENT", "ENOTDIR");
  if (typeof entry === "string") return;
  yield* requireNoSquatter(path, entry);
  if (entry.kind !== "symlink" || (yield* sys.user()) !== 0) return;
  const { path: real, stat } = yield* resolveTarget(path);
  // Such as a file in the Nix store: it is no secret, and is never changed.
  const isFrozen = stat?.kind === "file" && (stat.mode & 0o226) === 0o004;
  if (isFrozen || (yield* mayLeadTo(entry, real))) return;
  const problem = `is a link of the user ${entry.uid} to ${real}, which that user may not write`;
  throw refusal("untrusted", path, `${problem}: remove it, or name its destination`);
}
