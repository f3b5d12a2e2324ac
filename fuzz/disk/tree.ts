/** The inodes of the in-memory disk, and which changes to them have not been synced. */
import { hash } from "node:crypto";
import { remembered } from "../engine/remembered.js";
import type { Snapshot } from "./disk.js";
import { commonPrefixLength, edited, editsKey, inodeOf, inStandardOrder, walk } from "./inodes.js";
import type { Change, FileInode, Inode } from "./inodes.js";
import { CUT_LIMIT, cutStates, settledBySync, snapshotEntry, type CutState } from "./power-cut.js";

/** The folder that holds the root, and the root. */
export const BASE = "base";
export const ROOT = "root";

const NO_ENTRIES: ReadonlyMap<string, string> = new Map();
const OWNER = { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0, links: 0 };

export const newFile = (mode: number, content = ""): Inode => ({
  kind: "file",
  ...OWNER,
  mode,
  content,
  earlier: [],
  holes: [],
});
export const newFolder = (mode: number): Inode => ({
  kind: "folder",
  ...OWNER,
  mode,
  entries: NO_ENTRIES,
  synced: NO_ENTRIES,
});
export const newSymlink = (text: string): Inode => ({ kind: "symlink", ...OWNER, mode: 0o777, text });

const inodeKeys = new WeakMap<Inode, string>();

/** No name holds a slash. */
const listing = (entries: ReadonlyMap<string, string>): string =>
  Array.from(entries, ([name, id]) => `${name}/${id}`)
    .sort()
    .join("/");

function dataOf(inode: Inode): unknown[] {
  if (inode.kind === "file") return [inode.content, inode.earlier, inode.holes];
  return inode.kind === "folder" ? [listing(inode.entries), listing(inode.synced)] : [inode.text];
}

function keyOf(inode: Inode): string {
  const { kind, mode, uid, gid, links } = inode;
  return remembered(inodeKeys, inode, () => `${kind} ${mode} ${uid} ${gid} ${links}${JSON.stringify(dataOf(inode))}`);
}

export class Tree {
  #inodes = new Map<string, Inode>();
  /** The map is shared with a copy until either changes it. */
  #shared = false;
  /** Unsynced changes to folders, oldest first. Null once no power cut can follow: then nothing is tracked. */
  #changes: readonly Change[] | null = [];
  #key: string | undefined;
  #cuts: readonly CutState[] | undefined;

  static holding(rootName: string): Tree {
    const tree = new Tree();
    tree.set(BASE, { ...newFolder(0o700), links: 1 });
    tree.set(ROOT, newFolder(0o755));
    tree.change({ description: "", edits: [{ folder: BASE, name: rootName, inode: ROOT }] });
    tree.syncAll();
    return tree;
  }

  copy(): Tree {
    const copy = new Tree();
    copy.#inodes = this.#inodes;
    copy.#shared = this.#shared = true;
    copy.#changes = this.#changes;
    copy.#key = this.#key;
    copy.#cuts = this.#cuts;
    copy.cutsTruncated = this.cutsTruncated;
    return copy;
  }

  isUnchangedCopyOf(original: Tree): boolean {
    return this.#inodes === original.#inodes && this.#changes === original.#changes;
  }

  get<Kind extends Inode["kind"] = Inode["kind"]>(id: string): Extract<Inode, { kind: Kind }> {
    return inodeOf<Kind>(this.#inodes, id);
  }

  set(id: string, inode: Inode): void {
    if (this.#shared) this.#inodes = new Map(this.#inodes);
    this.#shared = false;
    this.#inodes.set(id, inode);
    this.#key = this.#cuts = undefined;
  }

  change(change: Change): void {
    const relink = (id: string | undefined, by: number): void => {
      if (id !== undefined) this.set(id, { ...this.get(id), links: this.get(id).links + by });
    };
    for (const edit of change.edits) {
      const folder = this.get<"folder">(edit.folder);
      this.set(edit.folder, { ...folder, entries: edited(folder.entries, edit) });
      relink(folder.entries.get(edit.name), -1);
      relink(edit.inode, 1);
    }
    this.#changes &&= [...this.#changes, change];
  }

  /** Gives a file new content, of which the range `written` comes from a write. */
  rewrite(id: string, content: string, written: readonly [number, number] = [0, 0]): void {
    const file = this.get<"file">(id);
    if (this.#changes === null) return this.set(id, { ...file, content });
    const holes = file.holes.filter(([from, to]) => from < content.length && (from < written[0] || to > written[1]));
    this.set(id, { ...file, content, earlier: [...file.earlier, file.content], holes });
  }

  sync(id: string): void {
    if (this.#changes === null) return;
    const inode = this.get(id);
    if (inode.kind === "file") return this.set(id, { ...inode, earlier: [] });
    const settled = settledBySync(this.#changes, id);
    for (const edit of settled.flatMap(({ edits }) => edits)) {
      const folder = this.get<"folder">(edit.folder);
      this.set(edit.folder, { ...folder, synced: edited(folder.synced, edit) });
    }
    this.#changes = this.#changes.filter((change) => !settled.includes(change));
  }

  /** DISK-6: Linux marks the pages clean after a failed sync, so a second sync succeeds without writing them. */
  failSync(id: string): void {
    const file: Inode = this.get(id);
    if (file.kind !== "file" || file.earlier[0] === undefined) return;
    const hole = [commonPrefixLength(file.earlier[0], file.content), file.content.length] as const;
    this.set(id, { ...file, holes: [...file.holes, hole] } satisfies FileInode);
  }

  syncAll(): void {
    for (const [id, inode] of this.#inodes) {
      if (inode.kind === "file" && inode.earlier.length + inode.holes.length > 0) {
        this.set(id, { ...inode, earlier: [], holes: [] });
      }
      if (inode.kind === "folder") this.set(id, { ...inode, synced: this.#changes ? inode.entries : NO_ENTRIES });
    }
    this.#changes &&= [];
  }

  stopTracking(): void {
    this.#changes = null;
    this.syncAll();
  }

  snapshot(): Snapshot {
    const paths = [...walk(this.#inodes, ROOT, (id) => this.get<"folder">(id).entries)];
    return new Map(paths.map(([path, id]) => [path, snapshotEntry(id, this.get(id))]));
  }

  /** The distinct states that a power cut could leave, up to {@link CUT_LIMIT} of them. */
  cuts(): readonly CutState[] {
    if (this.#cuts) return this.#cuts;
    const states = new Map<string, CutState>();
    let tried = 0;
    for (const state of cutStates(this.#inodes, ROOT, this.#changes ?? [])) {
      // Of the ways to reach one state, the last loses least, and so explains it best.
      states.set(JSON.stringify([...state.snapshot]), state);
      if (++tried === CUT_LIMIT) break;
    }
    this.cutsTruncated = tried === CUT_LIMIT;
    return (this.#cuts = [...states.values()]);
  }

  /** Whether the last list of {@link cuts} stopped at the limit. */
  cutsTruncated = false;

  /** Replaces everything below the root with `snapshot`, all of it durable. */
  load(snapshot: Snapshot): void {
    const fresh = new Map([
      [BASE, this.get(BASE)],
      [ROOT, { ...newFolder(0o755), links: 1 }],
    ]);
    for (const entry of snapshot.values()) {
      if (entry.kind === "symlink") fresh.set(entry.inode, newSymlink(entry.text));
      else fresh.set(entry.inode, entry.kind === "file" ? newFile(entry.mode, entry.content) : newFolder(entry.mode));
    }
    this.#inodes = fresh;
    for (const [path, { inode }] of snapshot) {
      const slash = path.lastIndexOf("/");
      const folder = snapshot.get(path.slice(0, Math.max(slash, 0)))?.inode ?? ROOT;
      this.change({ description: "", edits: [{ folder, name: path.slice(slash + 1), inode }] });
    }
    this.syncAll();
  }

  /** Equal for two trees only if no call or power cut can tell them apart, open files aside. */
  key(): string {
    if (this.#key !== undefined) return this.#key;
    const changes = inStandardOrder(this.#changes ?? []);
    const ids = new Set([ROOT]);
    for (const { edits } of changes) for (const { folder, inode = ROOT } of edits) ids.add(folder).add(inode);
    for (const id of ids) {
      const inode = this.get(id);
      if (inode.kind === "folder")
        for (const child of [...inode.entries.values(), ...inode.synced.values()]) ids.add(child);
    }
    const inodes = [...ids].sort().map((id) => id + this.inodeKey(id));
    return (this.#key = hash("sha1", inodes.join() + changes.map(editsKey).join(), "base64"));
  }

  changeOrder(): string {
    return this.#changes?.map(editsKey).join() ?? "untracked";
  }

  inodeKey(id: string): string {
    return keyOf(this.get(id));
  }
}
