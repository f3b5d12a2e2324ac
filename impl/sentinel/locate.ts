/** Finds the files of a key with a newer letter, which the original and holdfast 0.1.0 named by their own Unicode. */
import { basename } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import * as sys from "../sys/calls.js";
import { isOriginalPayload, originalName, pairOf, pathsOf, type Slot } from "./layout.js";

/** SENTINEL-6: the slot that is in use. We never make a ledger under the former name, so all agree on which that is. */
export function* locate(slot: Slot): Op<Slot> {
  if (!slot.needsSearch) return slot;
  const { folder, key } = slot;
  const listed = yield* sys.readdir(folder, "ENOENT");
  const wanted = originalName(key);
  // Most names are passed over quickly: one in ASCII is its own original name, and the key's ledger is not in ASCII.
  const near = listed === "ENOENT" ? [] : listed.filter((file) => file.startsWith(wanted) || /[^ -~]/.test(file));
  // HFS+ lists an accented letter in two parts, however it was written.
  const files = new Set(near.flatMap((file) => [file, file.normalize()]));
  const names = [...files].filter(isOriginalPayload).map((file) => basename(file, ".buffer.json"));
  const sharing = names.filter((name) => originalName(name) === wanted);
  const hashed = (shared: string[]): Slot => ({
    ...slot,
    needsSearch: false,
    shared: shared.map((name) => pairOf(folder, name)),
  });
  // SENTINEL-13: by the listing, since where case is ignored another key's ledger would answer to this name.
  if (!files.has(`.holdfast.${key}.ledger`)) return hashed(sharing);
  const successor = hashed(sharing.filter((name) => name !== key));
  return { ...pathsOf(folder, key), key, shared: [], needsSearch: false, successor };
}
