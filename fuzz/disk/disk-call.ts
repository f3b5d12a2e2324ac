/** The calls that the in-memory disk answers: the protocols' vocabulary, and what ordinary `node:fs` code adds. */
import { Inconclusive } from "../base/errors.js";
import { constants } from "node:fs";
import type { Call, Kind, OpenMode, Pinned, Stat } from "../../spec/syscalls.js";
import type { Times } from "./inodes.js";

interface NewTimes {
  readonly atimeMs: number;
  readonly mtimeMs: number;
}

/** Without `follow`, a symbolic link is changed itself. */
type OnInode = { readonly path: string; readonly follow: boolean };

export type DiskCall =
  | Exclude<Call, { name: "open" | "read" | "write" | "fsync" | "readdir" | "stat" }>
  /** With `kinds`, each name comes with its kind. */
  | (Call<"readdir"> & { readonly kinds?: true })
  /** With `versions`, the reply has those of a folder's own names, or of all below it. */
  | (Call<"stat"> & { readonly versions?: "names" | "all" })
  /** With `dataOnly` it is `fdatasync`. */
  | (Call<"fsync"> & { readonly dataOnly?: true })
  /** `flags` are those of `fs.constants`, and take the place of `how`. */
  | (Call<"open"> & { readonly flags?: number })
  /** Without a position, a read or write begins at the descriptor's offset, and moves it. */
  | { readonly name: "read"; readonly fd: number; readonly length: number; readonly position?: number | undefined }
  | (Call<"write"> & { readonly position?: number | undefined })
  | ({ readonly name: "futimes"; readonly fd: number } & NewTimes)
  | ({ readonly name: "utimes" } & OnInode & NewTimes)
  | ({ readonly name: "chmod"; readonly mode: number } & OnInode)
  | ({ readonly name: "chown"; readonly uid: number; readonly gid: number } & OnInode);

/** `user` makes the call, if it is not the checker's own. */
type Made = Pinned & { readonly user?: number };

export type OnDescriptor = Exclude<Extract<DiskCall, { fd: number }>, { path: string }> & Made;
export type OnPath = Extract<DiskCall, { path: string }> & Made;

export type Listed = string | readonly [name: string, kind: Kind];

/** For a watcher, by relative path: the inode, and a text that changes with a file. The watched one's path is empty. */
export type Versions = Readonly<Record<string, readonly [inode: string, state: string]>>;

/** The times are there once the disk has been given a clock. */
export type DiskStat = Stat & Partial<Times> & { readonly versions?: Versions };

const { O_APPEND, O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY } = constants;

/** libuv's flag for an open that shares the file with nobody, on Windows. */
export const O_UNSHARED = 0x1000_0000;

const FLAGS: Readonly<Record<OpenMode, number>> = {
  read: O_RDONLY,
  write: O_WRONLY,
  folder: O_RDONLY | O_DIRECTORY,
  "create-new": O_RDWR | O_CREAT | O_EXCL,
  append: O_RDWR | O_CREAT | O_APPEND,
  truncate: O_WRONLY | O_CREAT | O_TRUNC,
};

export const flagsOf = (call: Extract<DiskCall, { name: "open" }>): number =>
  call.flags ?? FLAGS[call.how] | (call.noFollow ? O_NOFOLLOW : 0);
export const has = (flags: number, wanted: number): boolean => (flags & wanted) === wanted;
export const canRead = (flags: number): boolean => !has(flags, O_WRONLY);
export const canWrite = (flags: number): boolean => (flags & (O_WRONLY | O_RDWR)) !== 0;

export const unknownCall = ({ name }: { readonly name: string }): Inconclusive =>
  new Inconclusive(
    `the simulated disk has no call "${name}": only a suite with repeatablePrograms or realFolderOnly can make it`,
  );

/** These act on a name in a folder. The others act on what the name leads to, and so follow a link before a slash. */
const ON_NAME = ["mkdir", "symlink", "unlink", "rmdir", "rename", "renameNoReplace", "exchange"];

const FOLLOWING = ["stat", "readdir", "access", "listxattr", "getxattr", "copyAcl"];

export function follows(call: OnPath): boolean {
  if (call.path.endsWith("/"))
    return !ON_NAME.includes(call.name) && !(call.name === "open" && has(flagsOf(call), O_CREAT));
  if (call.name === "open") return !has(flagsOf(call), O_CREAT | O_EXCL) && !has(flagsOf(call), O_NOFOLLOW);
  return "follow" in call ? call.follow : FOLLOWING.includes(call.name);
}
