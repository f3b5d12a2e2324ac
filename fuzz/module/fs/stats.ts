/** The disk's answers as Node's `Stats` and `Dirent`. */
import { hash } from "node:crypto";
import fs from "node:fs";
import type { Kind } from "../../../spec/syscalls.js";
import { remembered } from "../../base/remembered.js";
import type { DiskStat } from "../../disk/disk-call.js";
import { deviceOf } from "../../disk/layout.js";

const { S_IFCHR, S_IFDIR, S_IFLNK, S_IFREG } = fs.constants;
const TYPE_BITS = { file: S_IFREG, folder: S_IFDIR, symlink: S_IFLNK, other: S_IFCHR };
/** libuv's numbers for the types of a folder's entries. */
export const ENTRY_TYPES = { file: 1, folder: 2, symlink: 3, other: 0 };
const BLOCK_BYTES = 4096;

const BIG_SAMPLE = fs.statSync(process.execPath, { bigint: true });
const BIG_STATS = Object.getPrototypeOf(BIG_SAMPLE) as object;
/** A later Node makes the dates only when they are asked for. */
const HAS_DATES = Object.hasOwn(BIG_SAMPLE, "mtime");
const STATFS_SAMPLE = fs.statfsSync(process.execPath);

const RealDate = Date;
const dateOf = (ms: number): Date => new RealDate(Math.round(ms));
const nanosecondsOf = (ms: number): bigint => BigInt(Math.round(ms * 1000)) * 1000n;

const inodeNumbers = new Map<string, number>();

/** A real disk's inodes are "device:number". The simulated disk's have names, from which a number is derived. */
function numbersOf(inode: string): { dev: number; ino: number } {
  const [dev = "", ino] = inode.split(":");
  if (ino !== undefined) return { dev: Number(dev), ino: Number(ino) };
  return {
    dev: deviceOf(inode) === "" ? 1 : 2,
    ino: remembered(inodeNumbers, inode, () => parseInt(hash("sha1", inode).slice(0, 10), 16)),
  };
}

export function statsOf(stat: DiskStat, options: unknown): fs.Stats {
  const big = (options as { bigint?: boolean } | undefined)?.bigint === true;
  const as = big ? (value: number) => BigInt(Math.floor(value)) : (value: number) => value;
  const { kind, size, atimeMs = 0, mtimeMs = 0, ctimeMs = 0, birthtimeMs = 0 } = stat;
  const { dev, ino } = numbersOf(stat.inode);
  const stats = Object.assign(Object.create(big ? BIG_STATS : fs.Stats.prototype) as fs.Stats, {
    dev: as(dev),
    mode: as(ino === 0 ? 0 : TYPE_BITS[kind] | stat.mode),
    // A folder is also named by its own `.`.
    nlink: as(kind === "folder" && stat.links === 1 ? 2 : stat.links),
    uid: as(stat.uid),
    gid: as(stat.gid),
    rdev: as(0),
    blksize: as(BLOCK_BYTES),
    ino: as(ino),
    size: as(size),
    blocks: as(kind === "symlink" ? 0 : Math.ceil(size / BLOCK_BYTES) * 8),
    atimeMs: as(atimeMs),
    mtimeMs: as(mtimeMs),
    ctimeMs: as(ctimeMs),
    birthtimeMs: as(birthtimeMs),
  });
  if (HAS_DATES) {
    const [atime, mtime, ctime, birthtime] = [atimeMs, mtimeMs, ctimeMs, birthtimeMs].map(dateOf);
    Object.assign(stats, { atime, mtime, ctime, birthtime });
  }
  if (!big) return stats;
  const [atimeNs, mtimeNs, ctimeNs, birthtimeNs] = [atimeMs, mtimeMs, ctimeMs, birthtimeMs].map(nanosecondsOf);
  return Object.assign(stats, { atimeNs, mtimeNs, ctimeNs, birthtimeNs });
}

/** An ext4 of 1 TiB that is half full, whatever has been written. A full disk is a fault. */
const SPACE: Readonly<Record<string, number>> = {
  ...{ type: 0xef53, bsize: BLOCK_BYTES, frsize: BLOCK_BYTES },
  ...{ blocks: 2 ** 28, bfree: 2 ** 27, bavail: 2 ** 27, files: 2 ** 26, ffree: 2 ** 25 },
};

export function statfsOf(options: unknown): object {
  const as = (options as { bigint?: boolean } | undefined)?.bigint === true ? BigInt : Number;
  const fields = Object.keys(STATFS_SAMPLE).map((name) => [name, as(SPACE[name] ?? 0)] as const);
  return Object.assign(
    Object.create(Object.getPrototypeOf(STATFS_SAMPLE) as object) as object,
    Object.fromEntries(fields),
  );
}

const Entry = fs.Dirent as unknown as new (name: string | Buffer, type: number, folder: string) => fs.Dirent;

export const entryOf = (name: string | Buffer, kind: Kind, folder: string): fs.Dirent =>
  new Entry(name, ENTRY_TYPES[kind], folder);
