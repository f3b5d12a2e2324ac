import { basename } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { STICKY } from "../durable/folders.js";
import { inside } from "../durable/names.js";
import { exists } from "../durable/read.js";
import * as sys from "../sys/calls.js";
import { afterCommit } from "../sys/errors.js";
import { isOursAt } from "./formats.js";
import { invalidated, record, syncChanges, withKey, type Held } from "./held.js";
import type { Pair, Slot } from "./layout.js";
import { locate } from "./locate.js";
import { belongsTo } from "./look.js";

/** SENTINEL-11: both files, and what a killed writer left: ours staged, the original's as `<file>.tmp.<pid>`. */
function* erase({ slot, folder }: Held): Op<void> {
  function* remove(path: string): Op<void> {
    // A stranger's file is never served, and we may not be allowed to remove it.
    if (!(folder.mode & STICKY) || (yield* isOursAt(path))) yield* sys.unlink(path, "ENOENT");
  }
  const pairs: Pair[] = [slot];
  for (const pair of slot.shared) if (yield* belongsTo(slot.key, pair)) pairs.push(pair);
  // The sentinel first, which is what stops the original's reader.
  const files = pairs.flatMap(({ sentinel, payload }) => [sentinel, payload]);
  for (const path of files) yield* remove(path);

  const names = files.map((path) => basename(path));
  const staged = [slot.staged.payload, slot.staged.sentinel].map((path) => basename(path));
  const isLeftover = (name: string): boolean =>
    staged.includes(name) || (name.includes(".tmp.") && names.includes(name.replace(/\.tmp\.\d+$/, "")));
  // The original leaves no other sign of such a file, and its pid cannot be guessed, so the whole folder is listed.
  for (const name of (yield* sys.readdir(slot.folder)).filter(isLeftover)) yield* remove(inside(slot.folder, name));
}

export function* invalidateHeld(held: Held): Op<{ invalidated: true }> {
  yield* record(held, invalidated(held.ledger, held.seals)); // Commit point (SENTINEL-4).
  // SENTINEL-2: otherwise a power cut could keep the unlinks and lose the ledger, with its fence and its highest token.
  yield* syncChanges(held);
  yield* afterCommit(erase(held));
  yield* syncChanges(held);
  return { invalidated: true };
}

function* isInUse({ key, ledger, shared }: Slot): Op<boolean> {
  for (const pair of shared) if (yield* belongsTo(key, pair)) return true;
  return yield* exists(ledger);
}

export function* invalidate(named: Slot): Op<{ invalidated: true }> {
  const slot = yield* locate(named);
  const { successor } = slot;
  // SENTINEL-4: what the former name hides would be served once a prune has removed that.
  if (successor && (yield* isInUse(successor))) yield* withKey(successor, invalidateHeld);
  return yield* withKey(slot, invalidateHeld);
}
