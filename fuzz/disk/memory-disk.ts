/** A filesystem in memory, with inodes, hard links, locks and unsynced state. It does not enforce permissions. */
import { basename, dirname } from "node:path";
import { Failure, type Call, type OpenMode, type Stat } from "../../spec/syscalls.js";
import { UsageError } from "../suite/suite.js";
import { toContent, toText, type CopyableDisk, type Snapshot } from "./disk.js";
import type { Edit, Inode } from "./inodes.js";
import { fail, isTooLong, linking, locate, removal, renaming, setting, type Place } from "./names.js";
import type { CutState } from "./power-cut.js";
import type { DiskOptions, Tried } from "./profiles.js";
import { Digest, inodeDigest, labelDigest } from "./tree-key.js";
import { newFile, newFolder, newSymlink, Tree } from "./tree.js";

interface Descriptor {
  readonly actor: number;
  readonly fd: number;
  readonly inode: string;
  readonly how: OpenMode;
  readonly offset: number;
  readonly locked: boolean;
}

type OnDescriptor = Extract<Call, { fd: number }>;
type OnPath = Extract<Call, { path: string }>;

const FIRST_FD = 3;

let ownUmask: number | undefined;
/** Read on first use, which is after the command has set it. */
const umask = (): number => (ownUmask ??= process.umask());

export class MemoryDisk implements CopyableDisk {
  readonly root: string;
  readonly #base: string;
  readonly #tree: Tree;
  #descriptors: readonly Descriptor[] = [];
  /** Inodes are numbered per actor, so that the order of unrelated calls does not show in a state. */
  #created: Readonly<Record<number, number>> = {};

  constructor(root = "/holdfast/run", from: DiskOptions | Tree = {}) {
    this.root = root;
    this.#base = dirname(root);
    this.#tree = from instanceof Tree ? from : Tree.holding(basename(root), from);
  }

  copy(): MemoryDisk {
    const copy = new MemoryDisk(this.root, this.#tree.copy());
    copy.#descriptors = this.#descriptors;
    copy.#created = this.#created;
    return copy;
  }

  key(): string {
    const open = new Digest();
    for (const { actor, fd, inode, how, offset, locked } of this.#descriptors) {
      open.add(inodeDigest(this.#tree.get(inode)), labelDigest(`${actor} ${fd} ${inode} ${how} ${offset} ${locked}`));
    }
    return this.#tree.key() + open.toString();
  }

  isUnchangedCopyOf(original: MemoryDisk): boolean {
    return this.#descriptors === original.#descriptors && this.#tree.isUnchangedCopyOf(original.#tree);
  }

  /** Finer than {@link key}: these disks also give the same numbers to new inodes and to the states of a power cut. */
  exactKey(): string {
    return `${this.key()} ${JSON.stringify(this.#created)} ${this.#tree.changeOrder()}`;
  }

  stopTracking(): void {
    this.#tree.stopTracking();
  }

  perform(actor: number, call: Call): unknown {
    if ("path" in call) return this.#onPath(actor, call);
    if (!("fd" in call)) throw new UsageError(`the call "${call.name}" needs a real folder: set realFolderOnly`);
    const descriptor = this.#find(actor, call.fd);
    return descriptor ? this.#onDescriptor(descriptor, call) : fail("EBADF");
  }

  isLocked(actor: number, fd: number): boolean {
    const own = this.#find(actor, fd);
    return this.#descriptors.some((other) => other.locked && other !== own && other.inode === own?.inode);
  }

  failSync(actor: number, fd: number): void {
    const descriptor = this.#find(actor, fd);
    if (descriptor) this.#tree.failSync(descriptor.inode);
  }

  openCount(actor: number): number {
    return this.#descriptors.filter((descriptor) => descriptor.actor === actor).length;
  }

  closeAll(actor?: number): void {
    this.#descriptors = this.#descriptors.filter((descriptor) => actor !== undefined && descriptor.actor !== actor);
  }

  syncAll(): void {
    this.#tree.syncAll();
  }

  cuts(): readonly CutState[] {
    return this.#tree.cuts();
  }

  get cutsTruncated(): boolean {
    return this.#tree.cutsTruncated;
  }

  get cutsTried(): Tried | null {
    return this.#tree.cutsTried;
  }

  cutCount(): number {
    return this.cuts().length;
  }

  cut(choice: number): readonly string[] {
    const state = this.cuts()[choice];
    if (state === undefined) throw new UsageError(`a power cut here has no state number ${choice}`);
    this.load(state.snapshot);
    return state.lost;
  }

  /** Starts again from `snapshot`, with nothing open and nothing unsynced. */
  load(snapshot: Snapshot): void {
    this.#descriptors = [];
    this.#tree.load(snapshot);
  }

  text(path: string): string | null {
    const place = locate(this.#tree, this.#base, `${this.root}/${path}`, true);
    const inode = place instanceof Failure || place.inode === undefined ? undefined : this.#tree.get(place.inode);
    return inode?.kind === "file" ? toText(inode.content) : null;
  }

  snapshot(): Snapshot {
    return this.#tree.snapshot();
  }

  #find(actor: number, fd: number): Descriptor | undefined {
    return this.#descriptors.find((descriptor) => descriptor.actor === actor && descriptor.fd === fd);
  }

  #update(descriptor: Descriptor, changes: Partial<Descriptor>): void {
    this.#descriptors = this.#descriptors.map((other) => (other === descriptor ? { ...other, ...changes } : other));
  }

  #stat(id: string): Stat {
    const inode = this.#tree.get(id);
    const size =
      inode.kind === "file" ? inode.content.length : inode.kind === "symlink" ? Buffer.byteLength(inode.text) : 0;
    return { kind: inode.kind, inode: id, size, mode: inode.mode, uid: inode.uid, gid: inode.gid, links: inode.links };
  }

  #onDescriptor(descriptor: Descriptor, call: OnDescriptor): unknown {
    const { actor, inode: id, how } = descriptor;
    const inode = this.#tree.get(id);
    const writable = inode.kind === "file" && how !== "read";
    switch (call.name) {
      case "close":
        this.#descriptors = this.#descriptors.filter((other) => other !== descriptor);
        return undefined;
      case "read":
        if (inode.kind !== "file") return fail("EISDIR");
        if (how !== "read" && how !== "append") return fail("EBADF");
        return Buffer.from(inode.content.slice(call.position, call.position + call.length), "latin1");
      case "write": {
        if (!writable) return fail("EBADF");
        if (call.bytes.length === 0) return 0;
        const from = how === "append" ? inode.content.length : descriptor.offset;
        this.#tree.write(id, from, toContent(call.bytes));
        this.#update(descriptor, { offset: from + call.bytes.length });
        return call.bytes.length;
      }
      case "ftruncate":
        return writable ? this.#tree.resize(id, call.size) : fail("EINVAL");
      case "fsync":
        return this.#tree.sync(id);
      case "fstat":
        return this.#stat(id);
      case "fchmod":
        return this.#tree.set(id, { ...inode, mode: call.mode });
      case "fchown":
        return this.#tree.set(id, { ...inode, uid: call.uid, gid: call.gid });
      case "flock":
        if (this.isLocked(actor, call.fd)) return false;
        this.#update(descriptor, { locked: true });
        return true;
    }
  }

  #onPath(actor: number, call: OnPath): unknown {
    const follow =
      call.name === "stat" || call.name === "readdir" || (call.name === "open" && call.how !== "create-new");
    const place = locate(this.#tree, this.#base, call.path, follow);
    if (place instanceof Failure) return place;
    if (isTooLong(place.name) && (!("to" in call) || call.name === "link")) return fail("ENAMETOOLONG");
    switch (call.name) {
      case "open":
        return this.#open(actor, call, place);
      case "mkdir":
      case "symlink": {
        if (place.inode !== undefined) return fail("EEXIST");
        this.#create(
          actor,
          call,
          place,
          call.name === "mkdir" ? newFolder(call.mode & ~umask()) : newSymlink(call.text),
        );
        return undefined;
      }
      case "unlink":
      case "rmdir":
        return this.#change(call, removal(this.#tree, call.name, place));
      case "link":
      case "rename":
      case "renameNoReplace":
      case "exchange": {
        // `link` finds its source before it looks at the new name. The renames first find both folders.
        if (call.name === "link" && place.inode === undefined) return fail("ENOENT");
        const to = locate(this.#tree, this.#base, call.to, false);
        if (to instanceof Failure) return to;
        return this.#change(
          call,
          call.name === "link" ? linking(this.#tree, place, to) : renaming(this.#tree, call.name, place, to),
        );
      }
    }
    if (place.inode === undefined) return fail("ENOENT");
    const inode = this.#tree.get(place.inode);
    if (call.name === "readlink") return inode.kind === "symlink" ? inode.text : fail("EINVAL");
    if (call.name === "readdir") return inode.kind === "folder" ? [...inode.entries.keys()].sort() : fail("ENOTDIR");
    return this.#stat(place.inode);
  }

  #open(actor: number, call: Call<"open">, place: Place): number | Failure {
    const { how } = call;
    let id = place.inode;
    if (id === undefined) {
      if (how === "read" || how === "write" || how === "folder") return fail("ENOENT");
      id = this.#create(actor, call, place, newFile(call.mode & ~umask()));
    } else {
      const isFolder = this.#tree.get(id).kind === "folder";
      if (how === "create-new") return fail("EEXIST");
      if (how === "folder" && !isFolder) return fail("ENOTDIR");
      if (isFolder && how !== "folder" && how !== "read") return fail("EISDIR");
      if (how === "truncate") this.#tree.resize(id, 0);
    }
    let fd = FIRST_FD;
    while (this.#find(actor, fd)) fd++;
    this.#descriptors = [...this.#descriptors, { actor, fd, inode: id, how, offset: 0, locked: false }];
    return fd;
  }

  #create(actor: number, call: OnPath, place: Place, inode: Inode): string {
    const count = (this.#created[actor] ?? 0) + 1;
    this.#created = { ...this.#created, [actor]: count };
    const id = `${actor}.${count}`;
    this.#tree.set(id, inode);
    this.#change(call, [setting(place, id)]);
    return id;
  }

  #change(call: OnPath, edits: Edit[] | Failure): Failure | undefined {
    if (edits instanceof Failure) return edits;
    const paths = ("to" in call ? [call.path, call.to] : [call.path]).map((path) => path.slice(this.root.length + 1));
    const description = `${call.name === "open" ? "create" : call.name} ${paths.join(" → ")}`;
    if (edits.length > 0) this.#tree.change({ description, edits });
    return undefined;
  }
}
