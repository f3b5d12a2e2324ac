import type { Op } from "../../spec/syscalls.js";
import { inside } from "../files/names.js";
import * as sys from "../io/sys.js";
import { findClaim } from "./claim.js";
import { heldBox, withFolder } from "./held.js";
import { idOf, plainBox } from "./layout.js";

export interface ListResult {
  /** The ids that have a pending note, sorted, each once. */
  readonly ids: readonly string[];
}

/** Of the folder's `names`, the ids that have a pending note. The caller holds the lock. */
export function* pendingIds(folder: string, folderFd: number, names: readonly string[]): Op<Set<string>> {
  const ids = new Set<string>();
  for (const name of names) {
    const id = idOf(name);
    if (id === null) continue;
    const path = inside(folder, name);
    const stat = yield* sys.lstat(path, "ENOENT");
    if (stat === "ENOENT" || stat.kind !== "file") continue;
    // Only a claim with a second name can be a consumed note that a power cut has left behind.
    const held = stat.links > 1 ? yield* heldBox(plainBox(folder, id), folderFd) : null;
    if (held?.claim !== path || (yield* findClaim(held))) ids.add(id);
  }
  return ids;
}

/** MAILBOX-12: under the lock, so that a note on its way between its two names is not missed. */
export function list(folder: string): Op<ListResult> {
  return withFolder(folder, { ids: [] }, function* (folderFd): Op<ListResult> {
    return { ids: [...(yield* pendingIds(folder, folderFd, yield* sys.readdir(folder)))].sort() };
  });
}
