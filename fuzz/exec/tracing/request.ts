/** Reads from a stopped thread what its call would do to the scratch folder. */
import { isUtf8 } from "node:buffer";
import { constants } from "node:fs";
import { Inconclusive } from "../../base/errors.js";
import type { SyscallName } from "./abi.js";
import { FORMS, type IntAt, type Operand, type SyscallEffect } from "./calls.js";
import type { SyscallEntry } from "./linux.js";
import { isLockCommand, lockRequest, type LockRequest } from "./locks.js";
import { descriptorInfo, linkOf, readMemory, readString, sharedMappingAt } from "./proc.js";
import { stat, targetOfLink, targetOfPath, type Target } from "./targets.js";

const { O_APPEND, O_CREAT, O_DSYNC, O_EXCL, O_NOFOLLOW, O_RDWR, O_TRUNC, O_WRONLY } = constants;
const AT_FDCWD = -100;
const AT_REMOVEDIR = 0x200;
const MAP_ANONYMOUS = 0x20;
export const MS_SYNC = 4;
/** RWF_DSYNC and RWF_SYNC. */
const RWF_DURABLE = 0x2 | 0x4;
const RWF_APPEND = 0x10;
const PAGE_BYTES = 4096;
const IOV_LIMIT = 1024;
const RENAMES = ["rename", "renameNoReplace", "exchange"];

export interface Span {
  readonly address: bigint;
  readonly length: number;
}

/** The part of a file that a call reads, writes or syncs. */
interface Extent {
  readonly from: number;
  readonly length: number;
  /** The call gives the place itself, and leaves the descriptor's position alone. */
  readonly positioned: boolean;
  /** A write that returns only once its own bytes are on the disk. */
  readonly durable: boolean;
  /** A write that goes to the end, wherever that is. */
  readonly appends?: boolean;
}

export interface Request {
  readonly name: SyscallName;
  readonly args: readonly bigint[];
  /** The call's name in a trace, such as `open (append)`. */
  readonly label: string;
  readonly effect: SyscallEffect;
  /** A source comes before its destination. */
  readonly targets: readonly Target[];
  /** The descriptor of the last target, or -1. */
  readonly fd: number;
  /** Of an `open`. */
  readonly flags: number;
  /** The memory that a read fills or a write sends. */
  readonly spans: readonly Span[];
  readonly extent: Extent | undefined;
  readonly lock: LockRequest | undefined;
}

function openFlags(tid: number, { name, args }: SyscallEntry, int: IntAt): number {
  if (name === "creat") return O_CREAT | O_WRONLY | O_TRUNC;
  if (name !== "openat2") return int(name === "open" ? 1 : 2);
  const how = readMemory(tid, args[2] ?? 0n, 4);
  return how.length === 4 ? how.readInt32LE() : 0;
}

function openLabel(flags: number): string {
  if (flags & O_CREAT && flags & O_EXCL) return "open (create-new)";
  if (flags & O_TRUNC) return "open (truncate)";
  if (flags & O_APPEND) return "open (append)";
  if (flags & O_CREAT) return "open (create)";
  return flags & (O_WRONLY | O_RDWR) ? "open (write)" : "open";
}

function lockLabel(label: string, { action, exclusive }: LockRequest): string {
  const notes = [!exclusive && action !== "unlock" && "shared", action !== "wait" && action].filter(Boolean);
  return `${label === "fcntl" ? "fcntl lock" : label}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}`;
}

function spansOf(tid: number, { name = "read", args: [, address = 0n, count = 0n] }: SyscallEntry): Span[] {
  if (!/v2?$/.test(name)) return [{ address, length: Number(count) }];
  const vector = readMemory(tid, address, 16 * Math.max(0, Math.min(Number(count), IOV_LIMIT)));
  return Array.from({ length: vector.length >> 4 }, (_, index) => ({
    address: vector.readBigInt64LE(16 * index),
    length: Number(vector.readBigInt64LE(16 * index + 8)),
  }));
}

function offsetAt(tid: number, pointer = 0n): number | undefined {
  const bytes = readMemory(tid, pointer, 8);
  return bytes.length === 8 ? Number(bytes.readBigInt64LE()) : undefined;
}

/** Where the count of a copy is among its arguments. */
export const countPlace = (name: SyscallName): number => (name === "sendfile" ? 3 : 4);

/** Programs ask a copy for far more than its source has. */
function copyLength(tid: number, { name, args, targets: [source] }: Omit<Request, "extent">): number {
  const count = Number(BigInt.asUintN(64, args[countPlace(name)] ?? 0n));
  const [fd, pointer] = name === "sendfile" ? args.slice(1) : args;
  const stats = source?.stats ?? stat(`/proc/${tid}/fd/${fd}`);
  if (!stats?.isFile()) return count;
  return Math.min(count, Number(stats.size) - (offsetAt(tid, pointer) ?? descriptorInfo(tid, Number(fd)).position));
}

function extentOf(tid: number, request: Omit<Request, "extent">): Extent | undefined {
  const { name, args, label, effect, fd, spans, targets } = request;
  if (name === "msync") {
    const length = Math.ceil(Number(args[1]) / PAGE_BYTES) * PAGE_BYTES;
    return { from: sharedMappingAt(tid, args[0] ?? 0n)?.offset ?? 0, length, positioned: true, durable: false };
  }
  if (effect !== "read" && effect !== "write" && effect !== "list") return undefined;
  if (label === "copy" && effect === "read") {
    const [source, pointer] = name === "sendfile" ? args.slice(1) : args;
    const from = offsetAt(tid, pointer) ?? descriptorInfo(tid, Number(source)).position;
    return { from, length: copyLength(tid, request), positioned: false, durable: false };
  }
  const { position, flags } = descriptorInfo(tid, fd);
  const options = name === "pwritev2" ? Number(args[5]) : 0;
  let offset = name.startsWith("p") && args[3] !== -1n ? Number(args[3]) : undefined;
  if (name === "splice" || name === "copy_file_range") offset = offsetAt(tid, args[3]);
  // On Linux even pwrite appends, if the file was opened so.
  const appends = effect === "write" && (flags & O_APPEND || options & RWF_APPEND);
  return {
    from: appends ? Number(targets.at(-1)?.stats?.size ?? 0) : (offset ?? position),
    length: label === "copy" ? copyLength(tid, request) : spans.reduce((sum, { length }) => sum + length, 0),
    positioned: offset !== undefined || (options & RWF_APPEND) !== 0,
    durable: isDurable(flags, options),
    appends: Boolean(appends),
  };
}

/** `flags` are the descriptor's, and `options` those of `pwritev2`. O_SYNC includes O_DSYNC. */
export const isDurable = (flags: number, options: number): boolean => !!(flags & O_DSYNC || options & RWF_DURABLE);

function targetOf(
  root: string,
  tid: number,
  entry: SyscallEntry,
  int: IntAt,
  operand: Operand,
  noFollow: boolean,
): Target {
  if ("fd" in operand) return targetOfLink(root, tid, `fd/${int(operand.fd)}`);
  if ("address" in operand) {
    return targetOfPath(root, tid, sharedMappingAt(tid, entry.args[operand.address] ?? 0n)?.path ?? "/", false);
  }
  const folder = operand.folder === undefined ? AT_FDCWD : int(operand.folder);
  const link = folder === AT_FDCWD ? "cwd" : `fd/${folder}`;
  const bytes = readString(tid, entry.args[operand.path] ?? 0n);
  if (bytes.length === 0) return targetOfLink(root, tid, folder === AT_FDCWD ? "exe" : link);
  const path = bytes.toString();
  const follow = !noFollow && (typeof operand.follow === "boolean" ? operand.follow : operand.follow(int));
  const target = targetOfPath(root, tid, path.startsWith("/") ? path : `${linkOf(tid, link)}/${path}`, follow);
  if (target.path !== null && !isUtf8(bytes)) throw new Inconclusive(`the name ${target.path} is not UTF-8`);
  return target;
}

function requireFollowable({ effect, label, targets: [file] }: Request): void {
  const { stats } = file ?? {};
  if (label === "mknod" || (effect === "open" && stats && (stats.isFIFO() || stats.isCharacterDevice()))) {
    throw new Inconclusive(`${file?.path} is a FIFO or a device, which the disk model does not have`);
  }
}

/** Null for a call that is not a step. */
export function requestOf(root: string, tid: number, entry: SyscallEntry): Request | null {
  const { name, args } = entry;
  const form = name && FORMS[name];
  if (name === undefined || form === undefined) return null;
  const int: IntAt = (index) => Number(BigInt.asIntN(32, args[index] ?? 0n));
  if ((name === "fcntl" && !isLockCommand(int(1))) || (name === "mmap" && int(3) & MAP_ANONYMOUS)) return null;
  // Without MS_SYNC, Linux does nothing.
  if (name === "msync" && !(int(2) & MS_SYNC)) return null;

  const [plainLabel, plainEffect, ...operands] = form;
  const flags = plainEffect === "open" ? openFlags(tid, entry, int) : 0;
  const noFollow = (flags & O_NOFOLLOW) !== 0 || (flags & (O_CREAT | O_EXCL)) === (O_CREAT | O_EXCL);
  const targets = operands.map((operand) => targetOf(root, tid, entry, int, operand, noFollow));
  const [first] = targets;
  if (first && targets.every(({ path }) => path === null)) return null;
  // Every shell looks at its own folder, and nobody can change what it sees.
  if (plainEffect === "look" && first?.path === ".") return null;

  const last = operands.at(-1);
  const fd = last && "fd" in last ? int(last.fd) : -1;
  const lock = plainEffect === "lock" && first ? lockRequest(tid, entry, int, first) : undefined;

  let label = plainLabel;
  if (plainEffect === "open") label = openLabel(flags);
  else if (lock) label = lockLabel(label, lock);
  else if (name === "renameat2") label = RENAMES[int(4)] ?? label;
  else if (name === "unlinkat" && int(2) & AT_REMOVEDIR) label = "rmdir";
  const effect = label === "copy" && targets[1]?.path === null ? "read" : plainEffect;
  const spans = label === "read" || label === "write" ? spansOf(tid, entry) : [];
  const partial = { name, args, label, effect, targets, fd, flags, spans, lock };
  const request = { ...partial, extent: extentOf(tid, partial) };
  requireFollowable(request);
  return request;
}
