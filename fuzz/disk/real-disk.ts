/** A real folder, reached through the shipped driver. A shadow in memory knows what has not been synced. */
import fs from "node:fs";
import { loadAddon } from "../../impl/sys/addon.js";
import { Failure, type Call, type Stat } from "../../spec/syscalls.js";
import { UsageError } from "../base/errors.js";
import type { Disk, Snapshot } from "./disk.js";
import { emptyFolder, readSnapshot, writeSnapshot } from "./folder.js";
import { MemoryDisk } from "./memory-disk.js";
import type { DiskOptions } from "./profiles.js";
import { system } from "./seam.js";

const NEVER_WAIT = { durable: true, timeoutMs: 0 };

interface Descriptor {
  readonly actor: number;
  readonly shadowFd: number;
  /** Looked up when a lock first needs it. */
  inode?: bigint;
  locked?: boolean;
}

function errnoOf(reply: unknown): string {
  if (!(reply instanceof Failure)) return "success";
  // POSIX allows either for a folder that is in the way, and XFS differs from the others.
  return reply.errno === "ENOTEMPTY" ? "EEXIST" : reply.errno;
}

export class RealDisk implements Disk {
  readonly root: string;
  protected readonly shadow: MemoryDisk | undefined;
  readonly #perform = system.perform;
  readonly #descriptors = new Map<number, Descriptor>();

  /** Empties `root`, or makes it. Only a disk with a shadow can suffer a simulated power cut. */
  constructor(root: string, shadowed: boolean, options: DiskOptions = {}) {
    // Also in a worker thread, since the shadow has the addon's calls.
    loadAddon();
    this.root = root;
    this.shadow = shadowed ? new MemoryDisk(root, options) : undefined;
    if (fs.existsSync(root)) emptyFolder(root);
    else fs.mkdirSync(root, 0o755);
  }

  perform(actor: number, call: Call): unknown {
    const descriptor = "fd" in call ? this.#descriptors.get(call.fd) : undefined;
    // A stray number could be one of the checker's own descriptors.
    if ("fd" in call && descriptor?.actor !== actor) return new Failure("EBADF");
    const reply = this.#perform(call, NEVER_WAIT);
    const echo = this.shadow?.perform(actor, this.#inShadow(call));
    // Filesystems differ in how they say that a file has no such attribute.
    if (this.shadow && !call.name.endsWith("xattr") && errnoOf(echo) !== errnoOf(reply)) {
      throw new Error(
        `${call.name} gave ${errnoOf(reply)} in ${this.root}, but ${errnoOf(echo)} on the simulated disk`,
      );
    }
    if (call.name === "open" && typeof reply === "number")
      this.#descriptors.set(reply, { actor, shadowFd: echo as number });
    if (call.name === "close") this.#descriptors.delete(call.fd);
    if (call.name === "flock" && reply === true && descriptor) descriptor.locked = true;
    // That time would let a run take another way each time that it is played.
    return Object.hasOwn(Object(reply) as object, "changedMs") ? { ...(reply as Stat), changedMs: 0 } : reply;
  }

  #inShadow(call: Call): Call {
    const shadowOf = (fd: number): number => this.#descriptors.get(fd)?.shadowFd ?? -1;
    const [pin, toPin] = [call.pin, call.toPin].map((one) => one && { ...one, fd: shadowOf(one.fd) });
    const fd = "fd" in call && { fd: shadowOf(call.fd) };
    return fd || pin || toPin ? { ...call, ...fd, ...(pin && { pin }), ...(toPin && { toPin }) } : call;
  }

  isLocked(_actor: number, fd: number): boolean {
    for (const [other, { locked }] of this.#descriptors) {
      if (locked && other !== fd && this.#inodeOf(other) === this.#inodeOf(fd)) return true;
    }
    return false;
  }

  #inodeOf(fd: number): bigint | undefined {
    const descriptor = this.#descriptors.get(fd);
    return descriptor && (descriptor.inode ??= fs.fstatSync(fd, { bigint: true }).ino);
  }

  failSync(actor: number, fd: number): void {
    const descriptor = this.#descriptors.get(fd);
    if (descriptor) this.shadow?.failSync(actor, descriptor.shadowFd);
  }

  openCount(actor: number): number {
    return [...this.#descriptors.values()].filter((descriptor) => descriptor.actor === actor).length;
  }

  closeAll(actor?: number): void {
    for (const [fd, owner] of this.#descriptors) {
      if (actor === undefined || owner.actor === actor) this.perform(owner.actor, { name: "close", fd });
    }
  }

  syncAll(): void {
    this.shadow?.syncAll();
  }

  cutCount(): number {
    return this.shadow?.cutCount() ?? 0;
  }

  cut(choice: number): readonly string[] {
    if (this.shadow === undefined) throw new UsageError("this run cannot have a power cut");
    this.closeAll();
    const lost = this.shadow.cut(choice);
    writeSnapshot(this.root, this.shadow.snapshot());
    return lost;
  }

  text(path: string): string | null {
    const stats = fs.existsSync(`${this.root}/${path}`) && fs.statSync(`${this.root}/${path}`);
    return stats && stats.isFile() ? fs.readFileSync(`${this.root}/${path}`, "utf8") : null;
  }

  snapshot(): Snapshot {
    return readSnapshot(this.root);
  }
}
