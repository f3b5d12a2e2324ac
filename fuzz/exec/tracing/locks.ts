/** Advisory locks: what a call asks for, what a job holds, and whether the one must wait for the other. */
import type { IntAt } from "./calls.js";
import type { SyscallEntry } from "./linux.js";
import { descriptorInfo, descriptorsOf, readMemory } from "./proc.js";
import { inodeOf, targetOfLink, type Target } from "./targets.js";
import type { TracedJob, Tracee } from "./tracer.js";

export interface Range {
  /** `flock` and `fcntl` locks do not exclude each other. */
  readonly family: "flock" | "fcntl";
  readonly exclusive: boolean;
  readonly from: number;
  readonly to: number;
}

export interface LockRequest extends Range {
  readonly action: "wait" | "try" | "unlock" | "test";
}

export interface Lock extends Range {
  readonly inode: string;
  readonly path: string;
  /** As `fdinfo` gives it. */
  readonly line: string;
  /** Set for a POSIX lock, which belongs to a process and not to a descriptor. */
  readonly pid: number | null;
}

const LOCK = { exclusive: 2, noWait: 4, unlock: 8 };
/** F_GETLK, F_SETLK and F_SETLKW, and the same for open file descriptions. */
const FCNTL_ACTIONS: Readonly<Record<number, LockRequest["action"]>> = {
  5: "test",
  6: "try",
  7: "wait",
  36: "test",
  37: "try",
  38: "wait",
};
const F_WRLCK = 1;
const F_UNLCK = 2;

export const isLockCommand = (command: number): boolean => command in FCNTL_ACTIONS;

export function lockRequest(
  tid: number,
  { name, args }: SyscallEntry,
  int: IntAt,
  file: Target,
): LockRequest | undefined {
  if (name === "flock") {
    const action = int(1) & LOCK.unlock ? "unlock" : int(1) & LOCK.noWait ? "try" : "wait";
    return { action, family: "flock", exclusive: (int(1) & LOCK.exclusive) !== 0, from: 0, to: Infinity };
  }
  const flock = readMemory(tid, args[2] ?? 0n, 24);
  const action = FCNTL_ACTIONS[int(1)];
  if (action === undefined || flock.length < 24) return undefined;
  const type = flock.readInt16LE();
  const origin = [0, descriptorInfo(tid, int(0)).position, Number(file.stats?.size)][flock.readInt16LE(2)] ?? 0;
  const start = origin + Number(flock.readBigInt64LE(8));
  const length = Number(flock.readBigInt64LE(16));
  return {
    action: type === F_UNLCK ? "unlock" : action,
    family: "fcntl",
    exclusive: type === F_WRLCK,
    from: Math.min(start, start + length),
    to: length === 0 ? Infinity : Math.max(start, start + length) - 1,
  };
}

/** Asks the kernel, since a lock also moves and ends with `fork`, `dup2`, `exec` and `exit`. */
export function locksOf(root: string, job: TracedJob): Lock[] {
  return [...new Set([...job.threads].map(({ pid }) => pid))].flatMap((pid) =>
    descriptorsOf(pid).flatMap((fd) => {
      const { path, stats } = targetOfLink(root, pid, `fd/${fd}`);
      if (path === null || stats === undefined) return [];
      return descriptorInfo(pid, fd).locks.flatMap((line): Lock[] => {
        const [kind, mode, access, , , from, to] = line.split(/\s+/);
        if (mode !== "ADVISORY") return [];
        const range = { exclusive: access === "WRITE", from: Number(from), to: to === "EOF" ? Infinity : Number(to) };
        const family = kind === "FLOCK" ? "flock" : "fcntl";
        return [{ ...range, family, inode: inodeOf(stats), path, line, pid: kind === "POSIX" ? pid : null }];
      });
    }),
  );
}

export function excludes(lock: Lock, wanted: LockRequest, inode: string): boolean {
  const overlaps = lock.inode === inode && lock.from <= wanted.to && wanted.from <= lock.to;
  return overlaps && lock.family === wanted.family && (lock.exclusive || wanted.exclusive);
}

/** Whether `lock`, which the thread's own job holds, is one that a call on `fd` would only change. */
export const isOwn = (lock: Lock, { tid, pid }: Tracee, fd: number): boolean =>
  lock.pid === pid || descriptorInfo(tid, fd).locks.includes(lock.line);

/** The parts of `locks` that `others` do not have in the same mode. The kernel merges and splits ranges as it goes. */
export function without(locks: readonly Lock[], others: readonly Lock[]): Lock[] {
  const subtract = (lock: Lock, other: Lock): Lock[] => {
    const sameKind = other.inode === lock.inode && other.family === lock.family && other.exclusive === lock.exclusive;
    if (!sameKind || other.to < lock.from || lock.to < other.from) return [lock];
    return [
      ...(lock.from < other.from ? [{ ...lock, to: other.from - 1 }] : []),
      ...(other.to < lock.to ? [{ ...lock, from: other.to + 1 }] : []),
    ];
  };
  return others.reduce((left, other) => left.flatMap((lock) => subtract(lock, other)), [...locks]);
}
