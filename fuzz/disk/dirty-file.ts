/**
 * DISK-1: what a power cut may leave of a file with unsynced writes. The kernel writes each dirty block back when it
 * likes, and records the size apart from them. So each block, and the size, may be as it was at any moment since the
 * last sync. A block that was never written back reads as zeros if it lies beyond the old size.
 */
import { hash } from "node:crypto";
import { remembered } from "../base/remembered.js";
import type { FileInode, Patch } from "./inodes.js";
import { isWrite, type Modification, type Write } from "./unsynced.js";

export const BLOCK_BYTES = 4096;
const SECTOR_BYTES = 512;

/** A moment since the last sync: `done` modifications are complete, and the next has got as far as `offset`. */
export interface Moment {
  readonly done: number;
  readonly offset?: number;
}

/** From which moment each part of the file is on the disk. */
export interface Fate {
  readonly size: Moment;
  /** By block number. The others are from the moment `rest`. */
  readonly blocks?: ReadonlyMap<number, Moment>;
  readonly rest: Moment;
  readonly holes?: readonly Patch[];
  /** For the report. Empty if nothing was lost. */
  readonly words: readonly string[];
}

/** One part of the file that is not as a reader saw it. */
export type Loss = { readonly words: string } & (
  { readonly size: Moment } | { readonly block: number; readonly at: Moment } | { readonly hole: Patch }
);

export interface Remains {
  readonly content: string;
  /** Equal for two contents of one file exactly when they are. */
  readonly key: string;
}

const SYNCED: Moment = { done: 0 };
export const roundUp = (offset: number): number => Math.ceil(offset / BLOCK_BYTES) * BLOCK_BYTES;
const endOf = ({ from, bytes }: Patch): number => from + bytes.length;

/** Each block that a range touches, with the part of the range that is in it. */
export function* blocksOf(from: number, to: number): Generator<[block: number, from: number, to: number]> {
  for (let at = from; at < to; at = roundUp(at + 1)) {
    yield [Math.floor(at / BLOCK_BYTES), at, Math.min(to, roundUp(at + 1))];
  }
}

export class DirtyFile {
  readonly #inode: FileInode;
  readonly #modifications: readonly Modification[];
  /** The size at the last sync, then after each modification. */
  readonly #sizes: number[];
  readonly #remains = new Map<Fate, Remains>();
  readonly #byKey = new Map<string, Remains>();
  #inOrder: readonly Fate[] | undefined;
  #parts: readonly (readonly Loss[])[] | undefined;
  readonly whole: Fate;

  constructor(inode: FileInode, modifications: readonly Modification[]) {
    this.#inode = inode;
    this.#modifications = modifications;
    this.#sizes = [inode.synced.length];
    for (const [index, one] of modifications.entries()) {
      this.#sizes.push(isWrite(one) ? Math.max(this.#sizeAt({ done: index }), endOf(one)) : one.size);
    }
    this.whole = this.asOf(modifications.length);
  }

  #sizeAt({ done, offset = 0 }: Moment): number {
    return Math.max(this.#sizes[done] ?? 0, offset);
  }

  /** The file as it was after `done` modifications. */
  asOf(done: number): Fate {
    const words = done === 0 ? "all that was unsynced" : "its later writes";
    return { size: { done }, rest: { done }, words: done === this.#modifications.length ? [] : [words] };
  }

  /** The fates in which the blocks went to the disk in the order of their writes. The one that loses nothing is last. */
  inOrder(): readonly Fate[] {
    if (this.#inOrder) return this.#inOrder;
    const { size: now } = this.whole;
    const fates: Fate[] = [];
    for (const [done, one] of this.#modifications.entries()) {
      fates.push(this.asOf(done));
      if (!isWrite(one) || one.bytes.length < 2) continue;
      const torn = { done, offset: one.from + (one.bytes.length >> 1) };
      fates.push({ size: torn, rest: torn, words: ["torn"] });
    }
    fates.push({ size: now, rest: SYNCED, words: ["zeroed"] });
    // ext4 records a file's growth to the end of its last block apart from the growth beyond it.
    const blockEnd = roundUp(this.#sizeAt(SYNCED));
    const crossing = this.#sizes.findIndex((size) => size > blockEnd) - 1;
    if (blockEnd > this.#sizeAt(SYNCED) && crossing >= 0) {
      const size = { done: crossing, offset: blockEnd };
      fates.push({ size, rest: now, words: ["torn at the end of a block"] });
      fates.push({ size, rest: SYNCED, words: ["zeroed to the end of a block"] });
    }
    const holes = this.#inode.holes.filter(({ cause }) => cause === "failed sync");
    if (holes.length > 0) fates.push({ ...this.whole, holes, words: ["dropped by a failed sync"] });
    return (this.#inOrder = [...fates, this.whole]);
  }

  /** For each part that can be lost by itself, the ways to lose it, with the worst first. */
  parts(): readonly (readonly Loss[])[] {
    if (this.#parts) return this.#parts;
    const holes = this.#inode.holes.map((hole) => [
      { hole, words: `bytes ${hole.from} to ${endOf(hole) - 1}, which a ${hole.cause} left as they were` },
    ]);
    const parts = [this.#sizeLosses(), ...this.#blockLosses(), ...holes];
    return (this.#parts = parts.filter((losses) => losses.length > 0));
  }

  #sizeLosses(): Loss[] {
    const moments = this.#modifications.flatMap((one, done): Moment[] => {
      const [before, after] = [this.#sizeAt({ done }), this.#sizeAt({ done: done + 1 })];
      if (before === after) return [];
      const blockEnds = isWrite(one) ? [...blocksOf(before, after)].slice(0, -1) : [];
      return [{ done }, ...blockEnds.map(([, , offset]) => ({ done, offset }))];
    });
    return moments.map((size) => ({ size, words: `its size, which is ${this.#sizeAt(size)} bytes` }));
  }

  #blockLosses(): Loss[][] {
    const byBlock = new Map<number, Loss[]>();
    for (const [done, one] of this.#modifications.entries()) {
      const size = this.#sizeAt({ done });
      // A truncation zeroes the rest of its last block, which may reach the disk before the new size, or after it.
      const [start, end] = isWrite(one) ? [one.from, endOf(one)] : [one.size, Math.min(size, roundUp(one.size))];
      for (const [block, from, to] of blocksOf(start, end)) {
        const losses = remembered(byBlock, block, () => []);
        const range = `bytes ${from} to ${to - 1}`;
        const verb = isWrite(one) ? "write" : "zeroing";
        losses.push({ block, at: { done }, words: `the ${verb} of ${range}, and any later one to their block` });
        const offset = isWrite(one) ? tearIn(from, to, size) : null;
        if (offset !== null) losses.push({ block, at: { done, offset }, words: `${range}, torn at ${offset}` });
      }
    }
    return [...byBlock.values()];
  }

  /** `fate` with these parts lost too. */
  losing(losses: readonly Loss[], fate = this.whole): Fate {
    const blocks = new Map(fate.blocks);
    const holes = [...(fate.holes ?? [])];
    let { size } = fate;
    for (const loss of losses) {
      if ("size" in loss) ({ size } = loss);
      else if ("hole" in loss) holes.push(loss.hole);
      else blocks.set(loss.block, loss.at);
    }
    return { size, blocks, rest: fate.rest, holes, words: [...fate.words, ...losses.map(({ words }) => words)] };
  }

  /** `fate`, with no change of size that came after the first `done` modifications. */
  sizedAsOf(done: number, fate: Fate): Fate {
    const size = this.#sizeAt({ done });
    const isLater = fate.size.done > done || (fate.size.done === done && this.#sizeAt(fate.size) > size);
    const changes = this.#sizes.slice(done).some((later) => later !== size);
    if (!isLater || !changes) return fate;
    // An append is torn by its size, which is now another.
    const untorn = fate.size.offset === undefined || fate.rest.offset === undefined ? fate : this.asOf(fate.rest.done);
    return this.losing([{ size: { done }, words: `its size, which is ${size} bytes` }], untorn);
  }

  remainsOf(fate: Fate): Remains {
    return remembered(this.#remains, fate, () => {
      const bytes = this.#build(fate);
      const key = hash("sha1", bytes, "base64");
      return remembered(this.#byKey, key, () => ({ key, content: bytes.toString("latin1") }));
    });
  }

  #build({ size, blocks, rest, holes = [] }: Fate): Buffer {
    const bytes = Buffer.alloc(this.#sizeAt(size));
    const put = (text: string, at: number): void => void (at < bytes.length && bytes.write(text, at, "latin1"));
    const zero = (from: number, to: number): void =>
      void bytes.fill(0, Math.min(from, bytes.length), Math.min(to, bytes.length));
    put(this.#inode.synced, 0);
    for (const hole of holes) put(hole.bytes, hole.from);
    // Past a truncation that was lost, the file still has its old blocks, and later writes went to new ones.
    let freedFrom = Infinity;
    for (const [index, one] of this.#modifications.entries()) {
      if (isWrite(one)) {
        for (const [block, from, to] of blocksOf(one.from, Math.min(endOf(one), freedFrom))) {
          put(arrived(one, from, to, index, blocks?.get(block) ?? rest), from);
        }
      } else if (one.size < this.#sizeAt({ done: index })) {
        const { done } = blocks?.get(Math.floor(one.size / BLOCK_BYTES)) ?? rest;
        if (done > index) zero(one.size, Math.min(freedFrom, roundUp(one.size)));
        if (index < size.done) zero(roundUp(one.size), Infinity);
        else freedFrom = Math.min(freedFrom, roundUp(one.size));
      }
    }
    return bytes;
  }
}

/** What had arrived at `moment` of the given range of the `index`-th modification. */
function arrived(write: Write, from: number, to: number, index: number, { done, offset = from }: Moment): string {
  const end = index < done ? to : index === done ? Math.min(to, offset) : from;
  return end > from ? write.bytes.slice(from - write.from, end - write.from) : "";
}

/** Where to tear a write to one block: between two sectors if it spans them, or else halfway through an overwrite. */
function tearIn(from: number, to: number, size: number): number | null {
  const middle = (from + to) >> 1;
  const sector = Math.round(middle / SECTOR_BYTES) * SECTOR_BYTES;
  if (from < sector && sector < to) return sector;
  return from < middle && middle < size ? middle : null;
}
