/**
 * Incremental hashing of the in-memory disk. Each inode and each unsynced entry is hashed once, when it is first seen,
 * and a state's key is the sum of their hashes, which needs no sorting.
 */
import { hash } from "node:crypto";
import { remembered } from "../engine/remembered.js";
import { inodeOf, type Inode, type Inodes } from "./inodes.js";
import { depthsOf, isChange, textOf, type Unsynced } from "./unsynced.js";

/** Four lanes of 32 bits. */
export class Digest {
  #a = 0;
  #b = 0;
  #c = 0;
  #d = 0;

  static of(text: string): Digest {
    const bytes = hash("sha1", text, "binary");
    const lane = (at: number): number =>
      bytes.charCodeAt(at) |
      (bytes.charCodeAt(at + 1) << 8) |
      (bytes.charCodeAt(at + 2) << 16) |
      (bytes.charCodeAt(at + 3) << 24);
    const digest = new Digest();
    [digest.#a, digest.#b, digest.#c, digest.#d] = [lane(0), lane(4), lane(8), lane(12)];
    return digest;
  }

  /** Adds `part` in the role `place`. The order of additions does not show. */
  add(part: Digest, place: Digest): void {
    this.#a = (this.#a + mix(part.#a ^ place.#a)) | 0;
    this.#b = (this.#b + mix(part.#b ^ place.#b)) | 0;
    this.#c = (this.#c + mix(part.#c ^ place.#c)) | 0;
    this.#d = (this.#d + mix(part.#d ^ place.#d)) | 0;
  }

  toString(): string {
    const [a, b, c, d] = [this.#a, this.#b, this.#c, this.#d];
    return String.fromCharCode(a, a >>> 16, b, b >>> 16, c, c >>> 16, d, d >>> 16);
  }
}

/** The finalizer of MurmurHash3. */
function mix(value: number): number {
  value = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  value = Math.imul(value ^ (value >>> 13), 0xc2b2ae35);
  return value ^ (value >>> 16);
}

const LABEL_LIMIT = 100_000;
const labels = new Map<string | number, Digest>();
const digests = new WeakMap<Inode | Unsynced, Digest>();

/** For short texts and numbers that come up again and again. */
export function labelDigest(label: string | number): Digest {
  if (labels.size > LABEL_LIMIT) labels.clear();
  return remembered(labels, label, () => Digest.of(`${typeof label} ${label}`));
}

/** No name holds a slash. */
const listing = (entries: ReadonlyMap<string, string>): string =>
  Array.from(entries, ([name, id]) => `${name}/${id}`)
    .sort()
    .join("/");

function textOfInode(inode: Inode): string {
  if (inode.kind !== "folder") return JSON.stringify(inode);
  return JSON.stringify({ ...inode, entries: listing(inode.entries), synced: listing(inode.synced) });
}

export const inodeDigest = (inode: Inode): Digest => remembered(digests, inode, () => Digest.of(textOfInode(inode)));
const entryDigest = (entry: Unsynced): Digest => remembered(digests, entry, () => Digest.of(textOf(entry)));

/** Covers the inodes that can be reached, now or after a power cut, from `roots`. */
export function treeKey(inodes: Inodes, roots: readonly string[], log: readonly Unsynced[], ordered: boolean): string {
  const ids = new Set(roots);
  for (const entry of log) {
    if (!isChange(entry)) continue;
    for (const { folder, inode } of entry.edits) ids.add(folder).add(inode ?? folder);
  }
  const sum = new Digest();
  for (const id of ids) {
    const inode = inodeOf(inodes, id);
    sum.add(inodeDigest(inode), labelDigest(id));
    if (inode.kind !== "folder") continue;
    for (const child of inode.entries.values()) ids.add(child);
    for (const child of inode.synced.values()) ids.add(child);
  }
  const shown = ordered ? log : log.filter((entry) => isChange(entry) || ids.has(entry.file));
  const depths = depthsOf(shown, ordered);
  for (const [index, entry] of shown.entries()) sum.add(entryDigest(entry), labelDigest(depths[index] ?? 0));
  return sum.toString();
}

/** Equal for two logs only if they hold the same entries in the same order. */
export function orderKey(log: readonly Unsynced[]): string {
  const sum = new Digest();
  for (const [index, entry] of log.entries()) sum.add(entryDigest(entry), labelDigest(index));
  return sum.toString();
}
