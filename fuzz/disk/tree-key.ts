/**
 * Incremental hashing of the in-memory disk. Each name, content and unsynced entry is hashed once, when it is first
 * seen, and a state's key is a sum of their hashes, which needs no sorting.
 */
import { hash } from "node:crypto";
import { attached, remembered } from "../base/remembered.js";
import { inodeOf, type FileInode, type Inode, type Inodes } from "./inodes.js";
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

  lane(index: 0 | 1 | 2): number {
    return index === 0 ? this.#a : index === 1 ? this.#b : this.#c;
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
/** A longer text is not kept as a label, which would keep it alive. */
const LABEL_LENGTH_LIMIT = 1024;
const labels = new Map<string | number, Digest>();

/** For short texts and numbers that come up again and again. */
export function labelDigest(label: string | number): Digest {
  let digest = labels.get(label);
  if (digest !== undefined) return digest;
  if (labels.size > LABEL_LIMIT) labels.clear();
  labels.set(label, (digest = Digest.of(`${typeof label} ${label}`)));
  return digest;
}

/** A digest of its own for each name, to tell the parts of a sum apart. No label has one of them. */
function roles<Name extends string>(...names: Name[]): Record<Name, Digest> {
  return Object.fromEntries(names.map((name) => [name, Digest.of(`role ${name}`)])) as Record<Name, Digest>;
}

const AS = roles("mode", "uid", "gid", "links", "content", "synced", "entries", "syncedEntries", "name", "rest");
const listings = attached<ReadonlyMap<string, string>, Digest>();
const entries = attached<Unsynced, Digest>();
const unusual = new WeakMap<Inode, Digest>();

function sumOfListing(listing: ReadonlyMap<string, string>): Digest {
  const sum = new Digest();
  for (const [name, id] of listing) {
    const named = new Digest();
    named.add(labelDigest(name), AS.name);
    sum.add(labelDigest(id), named);
  }
  return sum;
}

const listingDigest = (listing: ReadonlyMap<string, string>): Digest =>
  remembered(listings, listing, () => sumOfListing(listing));

const isShort = ({ content, synced, holes, scanned }: FileInode): boolean =>
  content.length + synced.length < LABEL_LENGTH_LIMIT && holes.length === 0 && !scanned;

/** Most inodes are a sum of labels, which is far quicker to make than a hash. */
export function inodeDigest(inode: Inode): Digest {
  if (inode.kind === "symlink" || (inode.kind === "file" && !isShort(inode))) {
    return remembered(unusual, inode, () => Digest.of(JSON.stringify(inode)));
  }
  const sum = new Digest();
  sum.add(labelDigest(inode.mode), AS.mode);
  sum.add(labelDigest(inode.uid), AS.uid);
  sum.add(labelDigest(inode.gid), AS.gid);
  sum.add(labelDigest(inode.links), AS.links);
  const { times, deleted, extended } = inode;
  if (times || deleted || extended) sum.add(labelDigest(JSON.stringify([times, deleted, extended])), AS.rest);
  if (inode.kind === "file") {
    sum.add(labelDigest(inode.content), AS.content);
    sum.add(labelDigest(inode.synced), AS.synced);
  } else {
    sum.add(listingDigest(inode.entries), AS.entries);
    sum.add(listingDigest(inode.synced), AS.syncedEntries);
  }
  return sum;
}

function entryDigest(entry: Unsynced): Digest {
  return remembered(entries, entry, () => {
    const text = textOf(entry);
    return text.length < LABEL_LENGTH_LIMIT ? labelDigest(text) : Digest.of(text);
  });
}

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
