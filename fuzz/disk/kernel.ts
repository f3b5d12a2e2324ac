/** Answers system calls on the in-memory disk, with the errors that Linux gives and in its order. */
import { unknownCall } from "./disk-call.js";
import { constants } from "node:fs";
import { dirname } from "node:path";
import { ACL } from "../../impl/sys/access.js";
import { Failure, type Errno, type Pin } from "../../spec/syscalls.js";
import { Descriptors, type Descriptor } from "./descriptors.js";
import { BLOCK_BYTES } from "./dirty-file.js";
import {
  canRead,
  canWrite,
  flagsOf,
  follows,
  has,
  type DiskStat,
  type OnDescriptor,
  type OnPath,
  type Versions,
} from "./disk-call.js";
import { toContent } from "./disk.js";
import { allAt, type Edit, type Inode, type Times } from "./inodes.js";
import { deviceOf, shortPath } from "./layout.js";
import { fail, isTooLong, linking, locate, removal, renaming, setting, type Place } from "./names.js";
import { newFile, newFolder, newSymlink, type Tree } from "./tree.js";
import { inodeDigest } from "./tree-key.js";
import { changeRefusal, createdBy, pathRefusal } from "./users.js";
import { isForbidden, Windows } from "./windows.js";

const { O_APPEND, O_CREAT, O_DIRECTORY, O_DSYNC, O_EXCL, O_RDWR, O_TRUNC } = constants;

type Named<Name> = Extract<OnPath | OnDescriptor, { name: Name }>;
type Attributing = Named<"fchmod" | "chmod" | "fchown" | "chown" | "futimes" | "utimes">;

let ownUmask: number | undefined;
/** Read on first use, which is after the command has set it. */
const umask = (): number => (ownUmask ??= process.umask());

export class Kernel {
  readonly tree: Tree;
  descriptors = Descriptors.NONE;
  clock: number | undefined;
  readonly #root: string;
  /** Inodes are numbered per actor, so that the order of unrelated calls does not show in a state. */
  #created: Readonly<Record<number, number>> = {};
  numbering = "";

  constructor(root: string, tree: Tree) {
    this.#root = root;
    this.tree = tree;
  }

  copy(): Kernel {
    const copy = this.on(this.tree.copy());
    copy.descriptors = this.descriptors;
    return copy;
  }

  /** The path of the tree's topmost folder. */
  get base(): string {
    return this.tree.isMachine ? "" : dirname(this.#root);
  }

  /** A kernel with nothing open, which goes on with this one's time and its numbers for new inodes. */
  on(tree: Tree): Kernel {
    const copy = new Kernel(this.#root, tree);
    copy.clock = this.clock;
    copy.#created = this.#created;
    copy.numbering = this.numbering;
    return copy;
  }

  key(): string {
    return this.descriptors.key(this.tree) + (this.clock ?? "");
  }

  isUnchangedCopyOf({ descriptors, clock, tree }: Kernel): boolean {
    return this.descriptors === descriptors && this.clock === clock && this.tree.isUnchangedCopyOf(tree);
  }

  get #windows(): Windows | undefined {
    return this.tree.options.profile === "windows" ? new Windows(this.tree, this.descriptors.of()) : undefined;
  }

  onDescriptor(actor: number, call: OnDescriptor): unknown {
    const descriptor = this.descriptors.find(actor, call.fd);
    if (descriptor === undefined) return fail("EBADF");
    const refusal = this.#windows?.descriptorRefusal(call, descriptor);
    if (refusal) return refusal;
    const { inode: id, flags } = descriptor;
    switch (call.name) {
      case "close":
        return this.close(descriptor);
      case "read":
        return this.#read(descriptor, call);
      case "write":
        return this.#write(descriptor, call);
      case "ftruncate":
        return canWrite(flags) && this.tree.get(id).kind === "file" ? this.#resize(id, call.size) : fail("EINVAL");
      case "fsync":
        return this.tree.sync(id, call.dataOnly);
      case "fstat":
        return this.#stat(id);
      case "fchmod":
      case "fchown":
      case "futimes":
        return this.#attribute(id, call);
      case "fsetxattr":
        return this.#extend(id, call, call.attribute, toContent(call.bytes));
      case "fremovexattr":
        return this.#extend(id, call, call.attribute, undefined);
      case "hasWriter":
        return this.descriptors.of().some((other) => other.inode === id && canWrite(other.flags));
      case "isLocked":
        return this.descriptors.isLocked(actor, call.fd);
      case "flock":
        if (this.descriptors.isLocked(actor, call.fd)) return false;
        this.descriptors = this.descriptors.with({ ...descriptor, locked: true });
        return true;
      default:
        throw unknownCall(call);
    }
  }

  onPath(actor: number, call: OnPath): unknown {
    const place = this.#locate(actor, call.pin, call.path, follows(call), call.name === "mkdir" ? "EINVAL" : "ENOENT");
    if (place instanceof Failure) return place;
    if (isTooLong(place.name) && (!("to" in call) || call.name === "link")) return fail("ENAMETOOLONG");
    const refusal = this.#windows?.refusal(call, place) ?? this.#userRefusal(actor, call, place);
    if (refusal) return refusal;
    switch (call.name) {
      case "open":
        return this.#open(actor, call, place);
      case "mkdir":
      case "symlink":
        if (place.inode !== undefined) return fail("EEXIST");
        if (call.name === "mkdir") this.#create(actor, call, place, newFolder(call.mode & ~umask()));
        else if (place.slash) return fail("ENOENT");
        else this.#create(actor, call, place, newSymlink(call.text));
        return undefined;
      case "unlink":
      case "rmdir":
        return this.#remove(call, place);
      case "rename":
      case "renameNoReplace":
      case "exchange": {
        const to = this.#locate(actor, call.toPin, call.to, false);
        if (to instanceof Failure) return to;
        if (deviceOf(place.folder) !== deviceOf(to.folder)) return fail("EXDEV");
        const edits = call.name === "exchange" ? undefined : this.#windows?.renaming(call.name, place, to);
        return this.#change(call, edits ?? renaming(this.tree, call.name, place, to));
      }
    }
    if (place.inode === undefined) return fail("ENOENT");
    const inode = this.tree.get(place.inode);
    if (place.slash && inode.kind !== "folder") return fail("ENOTDIR");
    switch (call.name) {
      case "link": {
        const to = this.#locate(actor, call.toPin, call.to, false);
        return to instanceof Failure ? to : this.#change(call, linking(this.tree, place, to));
      }
      case "listxattr":
        return Object.keys(inode.extended ?? {});
      case "getxattr": {
        const value = inode.extended?.[call.attribute];
        return value === undefined ? fail("ENODATA") : Buffer.from(value, "latin1");
      }
      case "copyAcl": {
        const copy = this.descriptors.find(actor, call.fd);
        return copy ? this.#extend(copy.inode, call, ACL, inode.extended?.[ACL]) : fail("EBADF");
      }
      case "access":
        return undefined;
      case "readlink":
        return inode.kind === "symlink" ? inode.text : fail("EINVAL");
      case "readdir": {
        if (inode.kind !== "folder") return fail("ENOTDIR");
        const names = [...inode.entries.keys()].sort();
        return call.kinds ? names.map((name) => [name, this.tree.get(inode.entries.get(name) ?? "").kind]) : names;
      }
      case "chmod":
      case "chown":
      case "utimes":
        return this.#attribute(place.inode, call);
      case "stat":
        if (!call.versions) return this.#stat(place.inode);
        return {
          ...this.#stat(place.inode),
          versions: this.#versions(place.inode, "", call.versions === "all" ? Infinity : 1),
        };
      case "lstat":
        return this.#stat(place.inode);
      default:
        throw unknownCall(call);
    }
  }

  close(descriptor: Descriptor): void {
    this.descriptors = this.descriptors.without(descriptor);
    const windows = this.#windows;
    if (windows === undefined) return;
    const { actor, inode: id, flags } = descriptor;
    const { deleted, ...inode } = this.tree.get(id);
    if (deleted) {
      if (windows.isOpen(id)) return;
      this.tree.set(id, inode);
      for (const { description, ...edit } of deleted) this.tree.change({ description, edits: [edit] });
      return;
    }
    // What a start's set-up wrote, as a negative actor, was scanned long ago.
    const isScanned = this.tree.options.scanner !== false && actor >= 0 && canWrite(flags);
    if (isScanned && inode.kind === "file" && inode.content !== "") this.tree.set(id, { ...inode, scanned: true });
  }

  #locate(
    actor: number,
    pin: Pin | undefined,
    path: string,
    follow: boolean,
    forbidden: Errno = "ENOENT",
  ): Place | Failure {
    if (this.tree.options.profile === "windows" && isForbidden(path.slice(this.base.length))) return fail(forbidden);
    const pinned = pin && this.descriptors.find(actor, pin.fd);
    // A folder that has been removed takes no new name.
    if (pinned && this.tree.get(pinned.inode).links === 0 && path !== pin?.path) return fail("ENOENT");
    return locate(this.tree, this.base, path, follow, pin && pinned && { ...pin, inode: pinned.inode });
  }

  #userRefusal(actor: number, call: OnPath, place: Place): Failure | undefined {
    if (call.user === undefined) return undefined;
    const to = "to" in call ? this.#locate(actor, call.toPin, call.to, false) : undefined;
    return to instanceof Failure ? undefined : pathRefusal(this.tree, call.user, call, place, to);
  }

  /** Sets an extended attribute, or removes it. */
  #extend(id: string, call: OnPath | OnDescriptor, name: string, value: string | undefined): Failure | undefined {
    const { extended: before = {}, ...inode } = this.tree.get(id);
    if (before[name] === value) return undefined;
    const refusal = call.user === undefined ? undefined : changeRefusal(call.user, inode, call);
    if (refusal) return refusal;
    const entries = Object.entries({ ...before, [name]: value }).filter(([, each]) => each !== undefined);
    this.tree.set(
      id,
      entries.length === 0 ? inode : { ...inode, extended: Object.fromEntries(entries.sort()) as never },
    );
    this.#touch(id, "ctimeMs");
    return undefined;
  }

  #stat(id: string): DiskStat {
    const inode = this.tree.get(id);
    const { kind, mode, uid, gid, links } = inode;
    const folderSize = this.#windows ? 0 : BLOCK_BYTES;
    const size =
      kind === "file" ? inode.content.length : kind === "symlink" ? Buffer.byteLength(inode.text) : folderSize;
    const stat = { kind, inode: id, size, mode, uid, gid, links };
    return this.clock === undefined ? stat : { ...stat, ...timesOf(inode), modifiedMs: timesOf(inode).mtimeMs };
  }

  #versions(id: string, path: string, depth: number): Versions {
    const inode = this.tree.get(id);
    // A sync is no change to a watcher.
    const state = inode.kind === "file" ? inodeDigest({ ...inode, synced: "", holes: [] }).toString() : "";
    const below = inode.kind === "folder" && depth > 0 ? [...inode.entries].sort() : [];
    const others = below.map(([name, child]) => this.#versions(child, path ? `${path}/${name}` : name, depth - 1));
    return Object.assign({ [path]: [id, state] }, ...others) as Versions;
  }

  #open(actor: number, call: Named<"open">, place: Place): number | Failure {
    // The driver opens a folder for writing on Windows, which syncs no other kind of handle.
    const flags = flagsOf(call) | (this.#windows && call.flags === undefined && call.how === "folder" ? O_RDWR : 0);
    let id = place.inode;
    if (has(flags, O_CREAT) && place.slash) return fail("EISDIR");
    if (id === undefined) {
      if (!has(flags, O_CREAT)) return fail("ENOENT");
      id = this.#create(actor, call, place, newFile(call.mode & ~umask()));
    } else {
      const { kind } = this.tree.get(id);
      if (has(flags, O_CREAT | O_EXCL)) return fail("EEXIST");
      if ((has(flags, O_DIRECTORY) || place.slash) && kind !== "folder") return fail("ENOTDIR");
      if (kind === "symlink") return fail("ELOOP");
      const needsFile = has(flags, O_TRUNC) || (!this.#windows && (canWrite(flags) || has(flags, O_CREAT)));
      if (kind === "folder" && needsFile) return fail("EISDIR");
      if (has(flags, O_TRUNC)) this.#resize(id, 0);
    }
    const fd = this.descriptors.nextFd(actor);
    this.descriptors = this.descriptors.with({ actor, fd, inode: id, flags, offset: 0, locked: false });
    return fd;
  }

  #read(descriptor: Descriptor, { position, length }: Named<"read">): Uint8Array | Failure {
    const inode = this.tree.get(descriptor.inode);
    if (!canRead(descriptor.flags)) return fail("EBADF");
    if (inode.kind !== "file") return fail("EISDIR");
    const from = position ?? descriptor.offset;
    const bytes = Buffer.from(inode.content.slice(from, from + length), "latin1");
    if (position === undefined)
      this.descriptors = this.descriptors.with({ ...descriptor, offset: from + bytes.length });
    return bytes;
  }

  #write(descriptor: Descriptor, { position, bytes }: Named<"write">): number | Failure {
    const { inode: id, flags, offset } = descriptor;
    const inode = this.tree.get(id);
    if (!canWrite(flags)) return fail("EBADF");
    if (inode.kind !== "file") return fail("EISDIR");
    if (bytes.length === 0) return 0;
    // Linux appends even when it is given a position.
    const from = has(flags, O_APPEND) ? inode.content.length : (position ?? offset);
    this.tree.write(id, from, toContent(bytes));
    this.#touch(id, "mtimeMs");
    if (has(flags, O_DSYNC)) this.tree.syncRange(id, from, from + bytes.length);
    if (position === undefined)
      this.descriptors = this.descriptors.with({ ...descriptor, offset: from + bytes.length });
    return bytes.length;
  }

  #resize(id: string, size: number): void {
    this.tree.resize(id, size);
    this.#touch(id, "mtimeMs");
  }

  #attribute(id: string, call: Attributing): Failure | undefined {
    const inode = this.tree.get(id);
    const refusal = call.user === undefined ? undefined : changeRefusal(call.user, inode, call);
    if (refusal) return refusal;
    if ("mode" in call) this.tree.set(id, { ...inode, mode: call.mode });
    else if ("uid" in call) {
      this.tree.set(id, {
        ...inode,
        uid: call.uid < 0 ? inode.uid : call.uid,
        gid: call.gid < 0 ? inode.gid : call.gid,
      });
    } else this.tree.set(id, { ...inode, times: { ...timesOf(inode), atimeMs: call.atimeMs, mtimeMs: call.mtimeMs } });
    this.#touch(id, "ctimeMs");
    return undefined;
  }

  /** A change of content is a change of the inode too. */
  #touch(id: string, time: "mtimeMs" | "ctimeMs"): void {
    if (this.clock === undefined) return;
    const inode = this.tree.get(id);
    this.tree.set(id, { ...inode, times: { ...timesOf(inode), ctimeMs: this.clock, [time]: this.clock } });
  }

  #create(actor: number, call: OnPath, place: Place, blank: Inode): string {
    const inode = call.user === undefined ? blank : createdBy(call.user, this.tree.get(place.folder), blank);
    const count = (this.#created[actor] ?? 0) + 1;
    this.#created = { ...this.#created, [actor]: count };
    this.numbering = JSON.stringify(this.#created);
    const id = `${deviceOf(place.folder)}${actor}.${count}`;
    this.tree.set(id, this.clock === undefined ? inode : { ...inode, times: allAt(this.clock) });
    this.#change(call, [setting(place, id)]);
    return id;
  }

  #remove(call: Named<"unlink" | "rmdir">, place: Place): Failure | undefined {
    const edits = removal(this.tree, call.name, place);
    if (edits instanceof Failure || place.inode === undefined || !this.#windows?.keepsName(place.inode)) {
      return this.#change(call, edits);
    }
    const inode = this.tree.get(place.inode);
    const pending = { ...setting(place, undefined), description: this.#describe(call) };
    this.tree.set(place.inode, { ...inode, deleted: [...(inode.deleted ?? []), pending] });
    return undefined;
  }

  #describe(call: OnPath): string {
    const paths = ("to" in call ? [call.path, call.to] : [call.path]).map((path) =>
      this.tree.isMachine ? shortPath(path) : path.slice(this.#root.length + 1),
    );
    return `${call.name === "open" ? "create" : call.name} ${paths.join(" → ")}`;
  }

  #change(call: OnPath, edits: Edit[] | Failure): Failure | undefined {
    if (edits instanceof Failure) return edits;
    if (edits.length === 0) return undefined;
    this.tree.change({ description: this.#describe(call), edits });
    for (const { folder, inode } of edits) {
      this.#touch(folder, "mtimeMs");
      if (inode !== undefined) this.#touch(inode, "ctimeMs");
    }
    return undefined;
  }
}

const timesOf = ({ times }: Inode): Times => times ?? allAt(0);
