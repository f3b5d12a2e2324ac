/**
 * The vocabulary in which every protocol is written. A protocol is a generator that yields one {@link Call} at a
 * time, and a driver answers each with its result or a {@link Failure}.
 */

export type Errno = `E${string}`;

/** How a file is opened. No mode blocks on a FIFO, and no descriptor is inherited by a child. */
export type OpenMode =
  | "read"
  | "write"
  /** A folder, to sync or lock it. */
  | "folder"
  /** A file that must not exist yet, for reading and writing. */
  | "create-new"
  /** Created if absent, for reading and for writing at the end. */
  | "append"
  /** Created if absent, emptied if not. */
  | "truncate";

export type Kind = "file" | "folder" | "symlink" | "other";

export interface Stat {
  readonly kind: Kind;
  /** Equal for two names or descriptors exactly when they are one inode. */
  readonly inode: string;
  /** For a folder, a rough measure of its names, and 0 where the system gives none. */
  readonly size: number;
  /** Permission bits only. */
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  /** How many names a file has: 0 once it is unlinked. */
  readonly links: number;
  /** When the content last changed, in Unix milliseconds. A simulated disk may leave it out. */
  readonly modifiedMs?: number;
  /** When anything about it last changed, its ACL included. A simulated disk may leave it out. */
  readonly changedMs?: number;
}

/** A program to run to its end, without a shell. */
export interface Program {
  readonly command: string;
  readonly args: readonly string[];
  readonly cwd?: string;
  /** Changes to our own environment; null removes a variable. */
  readonly env?: Readonly<Record<string, string | null>>;
  readonly stdin?: Uint8Array;
  /** Descriptors that the child gets as 3, 4 and so on. It shares their locks, even if we die. */
  readonly inherit?: readonly number[];
  /** After this long the program is killed, and the call fails with ETIMEDOUT. */
  readonly timeoutMs?: number | undefined;
  /** Past this many bytes of output the program is killed, and the call fails with ENOBUFS. */
  readonly outputLimit?: number | undefined;
  /**
   * An existing file that gets the program's output instead of us, so that it is kept even if we die. With
   * `durable`, each of its writes is on the disk before the program goes on.
   */
  readonly log?: { readonly path: string; readonly durable: boolean } | undefined;
}

export interface Exit {
  /** Null when a signal ended the program. */
  readonly status: number | null;
  readonly stdout: Uint8Array;
  readonly stderr: Uint8Array;
}

/** What a system may have or lack. `spec/back-ends.ts` says which has what. */
export type Capability =
  /** `exchange` and `renameNoReplace` exist. A filesystem may still refuse them with EINVAL. */
  | "exchange"
  | "symlinks"
  /** Extended attributes can be read and set, and a file's ACL is one of them. */
  | "attributes"
  /** Files have an owner, a group and permission bits. */
  | "permissions"
  /** A name may hold any character but `/` and NUL, and no name is reserved. */
  | "anyName"
  /** A child that inherits a descriptor shares its lock. */
  | "inheritedLocks"
  /** A file can be replaced or removed, and its folder renamed, whoever has it open. */
  | "replaceOpenFiles";

/** What every POSIX system can do, and Windows cannot. The other capabilities need the addon. */
export const POSIX_CAPABILITIES: readonly Capability[] = [
  "symlinks",
  "permissions",
  "anyName",
  "inheritedLocks",
  "replaceOpenFiles",
];

/** How old a `recent` listing may be. A write learns from one what dead writers have staged (FILES-5). */
export const LISTING_AGE_MS = 100;

/** Each call's arguments and result. Paths are absolute. */
export interface Vocabulary {
  /** With `noFollow` it fails on a symbolic link: with ELOOP, or with ENOTDIR for a folder. */
  open: { args: { path: string; how: OpenMode; mode: number; noFollow?: boolean }; result: number };
  close: { args: { fd: number }; result: void };
  read: { args: { fd: number; length: number; position: number }; result: Uint8Array };
  /** May write fewer bytes than it was given. */
  write: { args: { fd: number; bytes: Uint8Array }; result: number };
  ftruncate: { args: { fd: number; size: number }; result: void };
  fsync: { args: { fd: number }; result: void };
  fstat: { args: { fd: number }; result: Stat };
  fchmod: { args: { fd: number; mode: number }; result: void };
  fchown: { args: { fd: number; uid: number; gid: number }; result: void };
  /** Fails with ENOTSUP if there can be no extended attribute, and with ENOSYS if we cannot read them. */
  listxattr: { args: { path: string }; result: readonly string[] };
  /** Fails as `listxattr` does, and with ENODATA if there is no such attribute. */
  getxattr: { args: { path: string; attribute: string }; result: Uint8Array };
  fsetxattr: { args: { fd: number; attribute: string; bytes: Uint8Array }; result: void };
  /** Fails as `getxattr` does. */
  fremovexattr: { args: { fd: number; attribute: string }; result: void };
  /**
   * Where ACLs are no attributes that we can read: gives the new file `fd` the ACL of `path`, in place of any that it
   * has inherited. `mode` is the one that it will get. Fails with ENOSYS unless that is done, or is shown to be needless.
   */
  copyAcl: { args: { path: string; fd: number; mode: number }; result: void };
  /** Whether anybody has the file open for writing. False where that cannot be told. `fd` is open for reading. */
  hasWriter: { args: { fd: number }; result: boolean };
  /** Whether another descriptor holds the lock. Asking keeps no caller of `flock` from getting it. */
  isLocked: { args: { fd: number }; result: boolean };
  /**
   * An exclusive lock on a file or folder, held until `fd` is closed. False if it was not free at once or, with
   * `wait`, by the deadline. Fails with ENOLCK where there is no lock that the kernel frees.
   */
  flock: { args: { fd: number; wait: boolean }; result: boolean };
  stat: { args: { path: string }; result: Stat };
  lstat: { args: { path: string }; result: Stat };
  /** Fails as a write by the effective user to this file or folder would: with EACCES, EPERM or EROFS. */
  access: { args: { path: string }; result: void };
  readlink: { args: { path: string }; result: string };
  /** Names in sorted order. With `recent`, a driver may repeat an answer that is younger than `LISTING_AGE_MS`. */
  readdir: { args: { path: string; recent?: boolean }; result: readonly string[] };
  mkdir: { args: { path: string; mode: number }; result: void };
  rmdir: { args: { path: string }; result: void };
  unlink: { args: { path: string }; result: void };
  symlink: { args: { text: string; path: string }; result: void };
  link: { args: { path: string; to: string }; result: void };
  /** `unique` promises that the name `path` is never used again, so that a driver may make the call twice. */
  rename: { args: { path: string; to: string; unique?: boolean }; result: void };
  /** Fails with EEXIST where `rename` would overwrite, and with EINVAL where the filesystem cannot do it. */
  renameNoReplace: { args: { path: string; to: string }; result: void };
  /** Swaps two existing names in one step. Fails with EINVAL where the filesystem cannot do it. */
  exchange: { args: { path: string; to: string }; result: void };
  run: { args: { program: Program }; result: Exit };
  /** The wall clock, in Unix milliseconds. It may jump either way. */
  now: { args: object; result: number };
  /** Milliseconds from an arbitrary origin, for deadlines. */
  monotonic: { args: object; result: number };
  /** With `retry` it is a pause between two tries of one call, which no abort ends and no later call overtakes. */
  sleep: { args: { ms: number; retry?: boolean }; result: void };
  /** Sixteen hexadecimal digits. */
  random: { args: object; result: string };
  /** False when the caller needs to survive only a kill, so that work which only serves a sync can be skipped. */
  durable: { args: object; result: boolean };
  /** The effective user's id, and 0 where there is none. It is no step of a run. */
  user: { args: object; result: number };
  /** Like `durable`, it concerns no other process, so it is no step of a run. */
  can: { args: { capability: Capability }; result: boolean };
  /**
   * Calls the user's function. Only the asynchronous driver can wait for a promise. With `section`, the calls that the
   * function makes may use the locks that this operation holds.
   */
  invoke: { args: { callback: () => unknown; section?: boolean }; result: unknown };
}

/** An open folder, through which a call reaches the paths below it, whatever has been put under its name since. */
export interface Pin {
  readonly fd: number;
  readonly path: string;
}

/** The pins of a call's `path` and of its `to`. */
export interface Pinned {
  readonly pin?: Pin;
  readonly toPin?: Pin;
}

export type CallName = keyof Vocabulary;
export type Call<Name extends CallName = CallName> = {
  [N in Name]: { readonly name: N } & Pinned & Vocabulary[N]["args"];
}[Name];
export type ResultOf<Name extends CallName> = Vocabulary[Name]["result"];

const FAILURE = Symbol.for("holdfast.Failure");

/** The reply to a call that failed. It is a value, since most failures are expected and a stack trace is costly. */
export class Failure {
  readonly [FAILURE] = true;
  readonly errno: Errno;

  constructor(errno: Errno) {
    this.errno = errno;
  }

  /** By a mark, since a bundler or a TypeScript loader may give a suite its own copy of this class. */
  static [Symbol.hasInstance](reply: unknown): reply is Failure {
    return typeof reply === "object" && reply !== null && FAILURE in reply;
  }
}

/** An operation, or part of one, that ends with a `T`. Nothing happens until a driver runs it or `yield*` does. */
export type Op<T> = Generator<Call, T, unknown>;
