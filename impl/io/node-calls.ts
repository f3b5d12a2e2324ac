/** How the vocabulary maps onto Node: what the two drivers share. */
import type { BigIntStats, Stats } from "node:fs";
import { Failure, type Errno, type Kind, type OpenMode, type Stat } from "../../spec/syscalls.js";
import { builtin, fs, IS_WINDOWS } from "./builtins.js";

const { O_APPEND, O_CREAT, O_DIRECTORY, O_EXCL, O_NOCTTY, O_NONBLOCK, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY } =
  fs.constants;
/** Windows has neither flag, and an undefined one counts as 0. */
const NEVER_BLOCK = O_NONBLOCK | O_NOCTTY;

export const OPEN_FLAGS: Readonly<Record<OpenMode, number>> = {
  read: O_RDONLY | NEVER_BLOCK,
  write: O_WRONLY | NEVER_BLOCK,
  // Windows syncs a folder only through a handle that may write.
  folder: IS_WINDOWS ? O_RDWR : O_RDONLY | O_DIRECTORY,
  "create-new": O_RDWR | O_CREAT | O_EXCL,
  append: O_RDWR | O_CREAT | O_APPEND | NEVER_BLOCK,
  truncate: O_WRONLY | O_CREAT | O_TRUNC | NEVER_BLOCK,
};

/** How Linux reports a damaged filesystem. Node knows no name for it. */
const EUCLEAN = 117;

/** By the type bits of a mode, which are the same on every system. */
const KINDS: Readonly<Record<number, Kind>> = { 4: "folder", 8: "file", 10: "symlink" };

const ABSENT = new Failure("ENOENT");

/** Asks for big integers, which are slow, only if an inode's number needs them. */
export function statOf(look: (bigint: boolean) => Stats | BigIntStats | undefined): Stat | Failure {
  let stats = look(false);
  if (stats && !Number.isSafeInteger(stats.ino)) stats = look(true);
  if (!stats) return ABSENT;
  const mode = Number(stats.mode);
  return {
    kind: KINDS[mode >> 12] ?? "other",
    inode: `${stats.dev}:${stats.ino}`,
    size: Number(stats.size),
    mode: mode & 0o7777,
    uid: Number(stats.uid),
    gid: Number(stats.gid),
    links: Number(stats.nlink),
    modifiedMs: Math.floor(Number(stats.mtimeMs)),
  };
}

let errnoNames: Map<number, Errno> | undefined;

/** libuv has no name for some errnos, such as ENOLCK and EDQUOT. The system's own table has. */
export function errnoName(number: number): Errno {
  // Reversed, so that of two names for one number the first wins: EAGAIN, and not EWOULDBLOCK.
  const named = (): [string, number][] => Object.entries({ ...builtin("node:os").constants.errno, EUCLEAN }).reverse();
  errnoNames ??= new Map(named().map(([name, value]) => [value, name as Errno]));
  return errnoNames.get(number) ?? `E${number}`;
}

/** A system error becomes a reply. Anything else is a bug, and is thrown on. */
export function toFailure(error: unknown): Failure {
  const { code, errno } = error as NodeJS.ErrnoException;
  if (typeof errno !== "number" || code === undefined) throw error;
  return new Failure(code.startsWith("E") ? (code as Errno) : errnoName(Math.abs(errno)));
}

/** They keep names apart and guard no secret, so they are not worth the milliseconds that loading crypto takes. */
export function randomDigits(): string {
  // Half a word at a time, since only small integers are quick to print.
  const part = (salt: number): string =>
    ((((Math.random() * 2 ** 16) ^ salt) & 0xffff) + 0x10000).toString(16).slice(1);
  return part(process.pid) + part(process.hrtime()[1]) + part(0) + part(0);
}
