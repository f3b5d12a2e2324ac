/** A filesystem in memory, with inodes, hard links, locks and unsynced state. `users.ts` says whose calls it refuses. */
import { basename } from "node:path";
import { Failure } from "../../spec/syscalls.js";
import { UsageError } from "../base/errors.js";
import { Descriptors } from "./descriptors.js";
import { unknownCall, type DiskCall } from "./disk-call.js";
import { toText, type CopyableDisk, type Snapshot } from "./disk.js";
import { Kernel } from "./kernel.js";
import { MEMORY_ROOT, observedPart } from "./layout.js";
import { locate } from "./names.js";
import type { CutState } from "./power-cut.js";
import type { DiskOptions, Tried } from "./profiles.js";
import { Tree } from "./tree.js";

export { MEMORY_ROOT };

export class MemoryDisk implements CopyableDisk {
  readonly root: string;
  readonly #kernel: Kernel;
  readonly #tree: Tree;

  constructor(root = MEMORY_ROOT, from: DiskOptions | Kernel = {}) {
    this.root = root;
    this.#kernel = from instanceof Kernel ? from : new Kernel(root, Tree.holding(basename(root), from));
    this.#tree = this.#kernel.tree;
  }

  /** A disk with every path from `/` on, which begins with `whole`. Its snapshots have the observed files only. */
  static machine(whole: Snapshot, options: DiskOptions): MemoryDisk {
    return new MemoryDisk(MEMORY_ROOT, new Kernel(MEMORY_ROOT, Tree.machine(whole, options)));
  }

  /** A machine's copy with everything durable and nothing open. */
  settled(options = this.#tree.options): MemoryDisk {
    const closed = this.copy();
    closed.closeAll();
    return new MemoryDisk(this.root, closed.#kernel.on(Tree.machine(closed.#tree.snapshot(), options)));
  }

  copy(): MemoryDisk {
    return new MemoryDisk(this.root, this.#kernel.copy());
  }

  key(): string {
    return this.#tree.key() + this.#kernel.key();
  }

  isUnchangedCopyOf(original: MemoryDisk): boolean {
    return this.#kernel.isUnchangedCopyOf(original.#kernel);
  }

  /** Finer than {@link key}: these disks also give the same numbers to new inodes and to the states of a power cut. */
  exactKey(): string {
    return this.key() + this.#tree.changeOrder() + this.#kernel.numbering;
  }

  stopTracking(): void {
    this.#tree.stopTracking();
  }

  setClock(ms: number): void {
    this.#kernel.clock = ms;
  }

  perform(actor: number, call: DiskCall): unknown {
    if ("path" in call) return this.#kernel.onPath(actor, call);
    if ("fd" in call) return this.#kernel.onDescriptor(actor, call);
    throw unknownCall(call);
  }

  isLocked(actor: number, fd: number): boolean {
    return this.#kernel.descriptors.isLocked(actor, fd);
  }

  failSync(actor: number, fd: number): void {
    const descriptor = this.#kernel.descriptors.find(actor, fd);
    if (descriptor) this.#tree.failSync(descriptor.inode);
  }

  openCount(actor: number): number {
    return this.#kernel.descriptors.of(actor).length;
  }

  closeAll(actor?: number): void {
    for (const descriptor of this.#kernel.descriptors.of(actor)) this.#kernel.close(descriptor);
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
    this.#kernel.descriptors = Descriptors.NONE;
    this.#tree.load(snapshot);
  }

  text(path: string): string | null {
    const place = locate(this.#tree, this.#kernel.base, `${this.root}/${path}`, true);
    const inode = place instanceof Failure || place.inode === undefined ? undefined : this.#tree.get(place.inode);
    return inode?.kind === "file" ? toText(inode.content) : null;
  }

  snapshot(): Snapshot {
    return this.#tree.isMachine ? observedPart(this.#tree.snapshot()) : this.#tree.snapshot();
  }
}
