/** How the vocabulary maps onto Node: what the two drivers share. */
import { constants, type BigIntStats } from "node:fs";
import { Failure, type Errno, type OpenMode, type Stat } from "../../spec/syscalls.js";

const { O_APPEND, O_CREAT, O_DIRECTORY, O_EXCL, O_NOCTTY, O_NONBLOCK, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY } = constants;
const NEVER_BLOCK = O_NONBLOCK | O_NOCTTY;

export const OPEN_FLAGS: Readonly<Record<OpenMode, number>> = {
  read: O_RDONLY | NEVER_BLOCK,
  write: O_WRONLY | NEVER_BLOCK,
  folder: O_RDONLY | O_DIRECTORY,
  "create-new": O_WRONLY | O_CREAT | O_EXCL,
  append: O_RDWR | O_CREAT | O_APPEND | NEVER_BLOCK,
  truncate: O_WRONLY | O_CREAT | O_TRUNC | NEVER_BLOCK,
};

export const ABSENT = new Failure("ENOENT");

export function toStat(stats: BigIntStats): Stat {
  const mode = Number(stats.mode);
  const type = mode & constants.S_IFMT;
  return {
    kind:
      type === constants.S_IFREG
        ? "file"
        : type === constants.S_IFDIR
          ? "folder"
          : type === constants.S_IFLNK
            ? "symlink"
            : "other",
    inode: `${stats.dev}:${stats.ino}`,
    size: Number(stats.size),
    mode: mode & 0o7777,
    uid: Number(stats.uid),
    gid: Number(stats.gid),
    links: Number(stats.nlink),
  };
}

/** A system error becomes a reply. Anything else is a bug, and is thrown on. */
export function toFailure(error: unknown): Failure {
  const { code, errno } = error as NodeJS.ErrnoException;
  if (typeof errno !== "number" || code === undefined) throw error;
  return new Failure(code as Errno);
}

export function randomDigits(): string {
  return Buffer.from(crypto.getRandomValues(new Uint8Array(8))).toString("hex");
}

/**
 * The pauses between tries for a lock, until the deadline. A blocking `flock` has no deadline and cannot be aborted,
 * so we poll. The pauses stay short and uneven, so that a long waiter does no worse than a newcomer.
 */
export function* lockPauses(timeoutMs: number): Generator<number, void> {
  const deadline = performance.now() + timeoutMs;
  for (let pause = 0.25; ; pause = Math.min(pause * 2, 4)) {
    const left = deadline - performance.now();
    if (left <= 0) return;
    yield Math.min(left, pause * (0.5 + Math.random()));
  }
}
