/** Reads from a stopped thread what its call would do to the scratch folder. */
import { isUtf8 } from "node:buffer";
import { constants } from "node:fs";
import type { SyscallName } from "./abi.js";
import { FORMS, type Effect, type IntAt, type Operand } from "./calls.js";
import type { Entry } from "./linux.js";
import { isLockCommand, lockRequest, type LockRequest } from "./locks.js";
import { descriptorInfo, linkOf, readMemory, readString } from "./proc.js";
import { targetOfLink, targetOfPath, type Target } from "./targets.js";
import { Inconclusive } from "./tracer.js";

const { O_APPEND, O_CREAT, O_EXCL, O_NOFOLLOW, O_RDWR, O_TRUNC, O_WRONLY } = constants;
const AT_FDCWD = -100;
const AT_REMOVEDIR = 0x200;
const MAP_ANONYMOUS = 0x20;
const IOV_LIMIT = 1024;
const RENAMES = ["rename", "renameNoReplace", "exchange"];

export interface Span {
  readonly address: bigint;
  readonly length: number;
}

export interface Request {
  readonly name: SyscallName;
  readonly args: readonly bigint[];
  /** The call's name in a trace, such as `open (append)`. */
  readonly label: string;
  readonly effect: Effect;
  /** A source comes before its destination. */
  readonly targets: readonly Target[];
  /** The descriptor of the last target, or -1. */
  readonly fd: number;
  /** Of an `open`. */
  readonly flags: number;
  /** The memory that a read fills or a write sends. */
  readonly spans: readonly Span[];
  /** Where in the file it does so, if the call says. */
  readonly offset: number | undefined;
  readonly lock: LockRequest | undefined;
}

function openFlags(tid: number, { name, args }: Entry, int: IntAt): number {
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

function spansOf(tid: number, { name = "read", args: [, address = 0n, count = 0n] }: Entry): Span[] {
  if (!/v2?$/.test(name)) return [{ address, length: Number(count) }];
  const vector = readMemory(tid, address, 16 * Math.max(0, Math.min(Number(count), IOV_LIMIT)));
  return Array.from({ length: vector.length >> 4 }, (_, index) => ({
    address: vector.readBigInt64LE(16 * index),
    length: Number(vector.readBigInt64LE(16 * index + 8)),
  }));
}

function targetOf(root: string, tid: number, entry: Entry, int: IntAt, operand: Operand, noFollow: boolean): Target {
  if ("fd" in operand) return targetOfLink(root, tid, `fd/${int(operand.fd)}`);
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

function requireFollowable(tid: number, { effect, label, fd, targets: [file] }: Request): void {
  if (effect === "map" && descriptorInfo(tid, fd).flags & O_RDWR) {
    throw new Inconclusive(`${file?.path} has a shared writable mmap, whose writes make no system call`);
  }
  const { stats } = file ?? {};
  if (label === "mknod" || (effect === "open" && stats && (stats.isFIFO() || stats.isCharacterDevice()))) {
    throw new Inconclusive(`${file?.path} is a FIFO or a device, which the disk model does not have`);
  }
}

/** Null for a call that is not a step. */
export function requestOf(root: string, tid: number, entry: Entry): Request | null {
  const { name, args } = entry;
  const form = name && FORMS[name];
  if (name === undefined || form === undefined) return null;
  const int: IntAt = (index) => Number(BigInt.asIntN(32, args[index] ?? 0n));
  if ((name === "fcntl" && !isLockCommand(int(1))) || (name === "mmap" && int(3) & MAP_ANONYMOUS)) return null;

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
  const moves = label === "read" || label === "write";
  const offset = moves && name.startsWith("p") && args[3] !== -1n ? Number(args[3]) : undefined;
  const spans = moves ? spansOf(tid, entry) : [];
  const request = { name, args, label, effect, targets, fd, flags, spans, offset, lock };
  requireFollowable(tid, request);
  return request;
}
