/** The inodes of the in-memory disk, and which changes to them have not been synced. */
import { CrashStates, snapshotEntry } from "./crash-states.js";
import type { Snapshot, SnapshotEntry } from "./disk.js";
import { edited, inodeOf, OWNER, patched, resized, walk, type Inode } from "./inodes.js";
import { deviceOf, shortPath } from "./layout.js";
import { CUT_LIMIT, listCuts, type Cuts, type CutState } from "./power-cut.js";
import type { DiskOptions, Tried } from "./profiles.js";
import * as syncing from "./syncing.js";
import { orderKey, treeKey } from "./tree-key.js";
import { isChange, isResize, isWrite, settledBySync, type Change, type Unsynced } from "./unsynced.js";

/** The folder that holds the root, which on a machine is `/`, and the root. */
export const BASE = "base";
export const ROOT = "root";

const NO_ENTRIES: ReadonlyMap<string, string> = new Map();

export const newFile = (mode: number, content = ""): Inode => ({
  kind: "file",
  ...OWNER,
  mode,
  content,
  synced: content,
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

/** The states of one power cut are held at once, so large files get fewer, down to {@link FEWEST_CUTS}. */
const CUT_BYTES = 256 * 2 ** 20;
const FEWEST_CUTS = 16;

export class Tree {
  readonly options: DiskOptions;
  /** Whether it has every path, and not only those below the root. */
  readonly isMachine: boolean;
  #inodes = new Map<string, Inode>();
  /** The map is shared with a copy until either changes it. */
  #shared = false;
  /** What is unsynced, oldest first. Null once no power cut can follow: then nothing is tracked. */
  #log: readonly Unsynced[] | null = [];
  #key: string | undefined;
  #cuts: Cuts | undefined;

  private constructor(options: DiskOptions, isMachine = false) {
    this.options = options;
    this.isMachine = isMachine;
  }

  static machine(whole: Snapshot, options: DiskOptions): Tree {
    const tree = new Tree(options, true);
    tree.load(whole);
    return tree;
  }

  /** The folder whose contents a snapshot has, and a power cut can change. */
  get #top(): string {
    return this.isMachine ? BASE : ROOT;
  }

  static holding(rootName: string, options: DiskOptions = {}): Tree {
    const tree = new Tree(options);
    tree.set(BASE, { ...newFolder(0o700), links: 1 });
    tree.set(ROOT, newFolder(0o755));
    tree.change({ description: "", edits: [{ folder: BASE, name: rootName, inode: ROOT }] });
    tree.syncAll();
    return tree;
  }

  get #ordered(): boolean {
    return this.options.profile === "ordered";
  }

  copy(): Tree {
    const copy = new Tree(this.options, this.isMachine);
    copy.#inodes = this.#inodes;
    copy.#shared = this.#shared = true;
    copy.#log = this.#log;
    copy.#key = this.#key;
    copy.#cuts = this.#cuts;
    return copy;
  }

  isUnchangedCopyOf(original: Tree): boolean {
    return this.#inodes === original.#inodes && this.#log === original.#log;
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

  #setLog(log: readonly Unsynced[]): void {
    this.#log = log;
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
    if (this.#log) this.#setLog([...this.#log, ...this.#halvesOf(change)]);
  }

  /** DISK-5: btrfs can keep both names of a file that moved between folders. A folder never has two. */
  #halvesOf(change: Change): Change[] {
    const { description, edits } = change;
    const arrival = edits.find(({ inode }) => inode !== undefined);
    const departure = edits.find(({ inode }) => inode === undefined);
    if (this.#ordered || edits.length > 2 || !arrival?.inode || !departure || arrival.folder === departure.folder)
      return [change];
    if (this.get(arrival.inode).kind === "folder") return [change];
    return [
      { description, edits: [arrival] },
      { description: `the removal of the old name in ${description}`, edits: [departure], arrival },
    ];
  }

  /** Writes `bytes`, one character per byte, at the offset `from`. */
  write(id: string, from: number, bytes: string): void {
    if (bytes === "") return;
    const file = this.get<"file">(id);
    this.set(id, { ...file, content: patched(file.content, { from, bytes }) });
    if (this.#log) this.#setLog([...this.#log, { file: id, from, bytes, dropped: false }]);
  }

  resize(id: string, size: number): void {
    const file = this.get<"file">(id);
    if (size === file.content.length) return;
    this.set(id, { ...file, content: resized(file.content, size) });
    if (this.#log) this.#setLog([...this.#log, { file: id, size }]);
  }

  /** Gives a file new content. Without the range that was `written`, it is one write of all that differs. */
  rewrite(id: string, content: string, written?: readonly [number, number]): void {
    const old = this.get<"file">(id).content;
    if (written) return this.write(id, written[0], content.slice(...written));
    const base = resized(old, content.length);
    let [from, to] = [0, content.length];
    while (from < to && base[from] === content[from]) from++;
    while (from < to && base[to - 1] === content[to - 1]) to--;
    if (content.length < old.length || from === to) this.resize(id, content.length);
    if (from < to) this.write(id, from, content.slice(from, content.length > old.length ? undefined : to));
  }

  /** With `dataOnly` it is `fdatasync`, which Linux's filesystems tell from `fsync` only for a file. */
  sync(id: string, dataOnly = false): void {
    if (this.#log === null) return;
    const inode = this.get(id);
    if (this.#ordered) {
      const isFile = inode.kind === "file";
      const reach =
        isFile && dataOnly
          ? syncing.dataReach(id, this.#log, inode.synced.length)
          : syncing.orderedReach(id, this.#log, isFile && inode.content.length > inode.synced.length);
      this.#settleInOrder(id, reach);
    }
    if (inode.kind === "file") this.#syncFile(id, (before) => syncing.wholeFile(id, before));
    else this.#settle(settledBySync(this.#log, id));
  }

  /** Makes the bytes from `from` up to `to` durable, and no others. */
  syncRange(id: string, from: number, to: number): void {
    if (this.#log === null) return;
    const { content, synced } = this.get<"file">(id);
    if (this.#ordered && Math.min(to, content.length) > synced.length) this.#settleInOrder(id, this.#log.length);
    this.#syncFile(id, (before) => syncing.range(id, before, from, to));
  }

  #syncFile(id: string, sync: (before: syncing.Synced) => syncing.Synced): void {
    const { file, log } = sync({ file: this.get<"file">(id), log: this.#log ?? [] });
    this.set(id, file);
    this.#setLog(log);
  }

  #settle(changes: readonly Change[]): void {
    if (changes.length === 0) return;
    for (const edit of changes.flatMap(({ edits }) => edits)) {
      const folder = this.get<"folder">(edit.folder);
      this.set(edit.folder, { ...folder, synced: edited(folder.synced, edit) });
    }
    const settled = new Set<Unsynced>(changes);
    this.#setLog(this.#log?.filter((entry) => !settled.has(entry)) ?? []);
  }

  #settleInOrder(id: string, reach: number): void {
    // The temporary folder's journal is not that of the other files.
    if (deviceOf(id) !== "") return;
    const log = this.#log ?? [];
    const reached = log.slice(0, reach);
    for (const file of new Set(reached.filter(isResize).map(({ file }) => file))) {
      this.#syncFile(file, (before) => syncing.truncations(file, before, before.log.length - (log.length - reach)));
    }
    this.#settle(reached.filter(isChange));
  }

  /** DISK-6: Linux marks the pages clean after a failed sync, so a second sync succeeds without writing them. */
  failSync(id: string, from = 0, to = Infinity): void {
    const isHit = (entry: Unsynced): boolean =>
      isWrite(entry) && entry.file === id && entry.from < to && from < entry.from + entry.bytes.length;
    if (this.#log?.some(isHit)) this.#setLog(this.#log.map((one) => (isHit(one) ? { ...one, dropped: true } : one)));
  }

  /** Like `syncfs`, which brings back nothing that a failed sync dropped. */
  syncAll(): void {
    if (this.#log === null) return;
    for (const id of new Set(this.#log.flatMap((entry) => (isChange(entry) ? [] : [entry.file])))) {
      this.#syncFile(id, (before) => syncing.wholeFile(id, before));
    }
    this.#settle(this.#log.filter(isChange));
  }

  /** Forgets what is on the disk too, so that it cannot tell two states apart. */
  stopTracking(): void {
    if (this.#log === null) return;
    this.#log = null;
    for (const [id, inode] of this.#inodes) {
      if (inode.kind === "file") this.set(id, { ...inode, synced: "", holes: [] });
      if (inode.kind === "folder") this.set(id, { ...inode, synced: NO_ENTRIES });
    }
  }

  snapshot(): Snapshot {
    const paths = [...walk(this.#inodes, this.#top, (id) => this.get<"folder">(id).entries)];
    return new Map(paths.map(([path, id]) => [path, snapshotEntry(id, this.get(id))]));
  }

  /** The distinct states that a power cut could leave or, if they are too many, representative ones. */
  cuts(): readonly CutState[] {
    return this.#listed().states;
  }

  /** Which states {@link cuts} has, unless it has them all. */
  get cutsTried(): Tried | null {
    return this.#listed().tried;
  }

  get cutsTruncated(): boolean {
    return this.cutsTried !== null;
  }

  #listed(): Cuts {
    if (this.#cuts) return this.#cuts;
    if (this.#log === null) return { states: [{ key: "", snapshot: this.snapshot(), lost: [] }], tried: null };
    const shown = (path: string): string => (this.isMachine ? shortPath(`/${path}`) : path);
    const crash = new CrashStates(this.#inodes, this.#top, this.#log, this.#ordered, shown);
    const bytes = [...crash.files.keys()].reduce((sum, id) => sum + this.get<"file">(id).content.length, 1);
    const limit = Math.min(this.options.cutLimit ?? CUT_LIMIT, Math.max(FEWEST_CUTS, Math.floor(CUT_BYTES / bytes)));
    return (this.#cuts = listCuts(crash, limit));
  }

  /** Replaces everything below the root with `snapshot`, all of it durable. */
  load(snapshot: Snapshot): void {
    const names = new Map([[this.#top, new Map<string, string>()]]);
    const links = new Map<string, number>();
    for (const [path, { kind, inode }] of snapshot) {
      const slash = path.lastIndexOf("/");
      names.get(snapshot.get(path.slice(0, Math.max(slash, 0)))?.inode ?? this.#top)?.set(path.slice(slash + 1), inode);
      links.set(inode, (links.get(inode) ?? 0) + 1);
      if (kind === "folder") names.set(inode, new Map());
    }
    const tracked = this.#log !== null;
    const fresh = new Map(this.isMachine ? [] : [[BASE, this.get(BASE)]]);
    for (const entry of [{ kind: "folder", mode: 0o755, inode: this.#top } as const, ...snapshot.values()]) {
      const entries = names.get(entry.inode) ?? NO_ENTRIES;
      const inode =
        entry.kind === "symlink"
          ? newSymlink(entry.text)
          : entry.kind === "file"
            ? { ...newFile(entry.mode, entry.content), synced: tracked ? entry.content : "" }
            : { ...newFolder(entry.mode), entries, synced: tracked ? entries : NO_ENTRIES };
      const { times, owner, extended } = entry as SnapshotEntry;
      const kept = { ...owner, ...(times && { times }), ...(extended && { extended }) };
      fresh.set(entry.inode, { ...inode, ...kept, links: links.get(entry.inode) ?? 1 } as Inode);
    }
    this.#inodes = fresh;
    this.#shared = false;
    this.#key = this.#cuts = undefined;
    this.#log &&= [];
  }

  /** Equal for two trees only if no call or power cut can tell them apart, files that are only open aside. */
  key(): string {
    return (this.#key ??= treeKey(this.#inodes, [this.#top], this.#log ?? [], this.#ordered));
  }

  /** With {@link key}, this decides which number each state of a power cut has. */
  changeOrder(): string {
    return this.#log ? orderKey(this.#log) : "untracked";
  }
}
