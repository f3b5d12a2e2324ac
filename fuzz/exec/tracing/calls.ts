/** The system calls that can touch a file: what each does, and which of its arguments name the files. */
import type { CallEffect } from "../../suite/faults.js";
import type { SyscallName } from "./abi.js";

export type SyscallEffect = Exclude<CallEffect, "run" | "certain">;

/** Numbers are places in the list of arguments. */
export type Operand =
  | { readonly fd: number }
  | { readonly address: number }
  | { readonly path: number; readonly folder?: number; readonly follow: boolean | ((int: IntAt) => boolean) };

export type IntAt = (index: number) => number;

/** A call's name in a trace, its effect, and its files. */
export type CallShape = readonly [label: string, effect: SyscallEffect, ...operands: Operand[]];

const AT_SYMLINK_NOFOLLOW = 0x100;
const AT_SYMLINK_FOLLOW = 0x400;

const fd = (index = 0): Operand => ({ fd: index });
const followed = { path: 0, follow: true };
const named = (path = 0): Operand => ({ path, follow: false });
const at = (folder = 0, follow: boolean | ((int: IntAt) => boolean) = false): Operand => ({
  folder,
  path: folder + 1,
  follow,
});
const atWithFlags = (flags: number): Operand => at(0, (int) => !(int(flags) & AT_SYMLINK_NOFOLLOW));

/** `close` is left out: others can tell only by the lock that it releases, and that is seen after each step. */
export const FORMS: Readonly<Partial<Record<SyscallName, CallShape>>> = {
  read: ["read", "read", fd()],
  pread64: ["read", "read", fd()],
  readv: ["read", "read", fd()],
  preadv: ["read", "read", fd()],
  preadv2: ["read", "read", fd()],
  write: ["write", "write", fd()],
  pwrite64: ["write", "write", fd()],
  writev: ["write", "write", fd()],
  pwritev: ["write", "write", fd()],
  pwritev2: ["write", "write", fd()],
  sendfile: ["copy", "write", fd(1), fd(0)],
  splice: ["copy", "write", fd(0), fd(2)],
  copy_file_range: ["copy", "write", fd(0), fd(2)],
  open: ["open", "open", followed],
  creat: ["open", "open", followed],
  openat: ["open", "open", at(0, true)],
  openat2: ["open", "open", at(0, true)],
  mmap: ["mmap", "map", fd(4)],
  stat: ["stat", "look", followed],
  lstat: ["stat", "look", named()],
  fstat: ["stat", "look", fd()],
  newfstatat: ["stat", "look", atWithFlags(3)],
  statx: ["stat", "look", atWithFlags(2)],
  access: ["access", "look", followed],
  faccessat: ["access", "look", at(0, true)],
  faccessat2: ["access", "look", atWithFlags(3)],
  readlink: ["readlink", "look", named()],
  readlinkat: ["readlink", "look", at()],
  chdir: ["chdir", "look", followed],
  execve: ["exec", "look", followed],
  getdents: ["readdir", "list", fd()],
  getdents64: ["readdir", "list", fd()],
  truncate: ["truncate", "resize", followed],
  ftruncate: ["truncate", "resize", fd()],
  fallocate: ["fallocate", "resize", fd()],
  chmod: ["chmod", "attributes", followed],
  fchmod: ["chmod", "attributes", fd()],
  fchmodat: ["chmod", "attributes", at(0, true)],
  fchmodat2: ["chmod", "attributes", atWithFlags(3)],
  chown: ["chown", "attributes", followed],
  lchown: ["chown", "attributes", named()],
  fchown: ["chown", "attributes", fd()],
  fchownat: ["chown", "attributes", atWithFlags(4)],
  utime: ["utimes", "attributes", followed],
  utimes: ["utimes", "attributes", followed],
  futimesat: ["utimes", "attributes", at(0, true)],
  utimensat: ["utimes", "attributes", atWithFlags(3)],
  fsync: ["fsync", "sync", fd()],
  fdatasync: ["fdatasync", "sync", fd()],
  msync: ["msync", "sync", { address: 0 }],
  sync: ["sync", "syncAll"],
  syncfs: ["syncfs", "syncAll", fd()],
  mkdir: ["mkdir", "make", named()],
  mkdirat: ["mkdir", "make", at()],
  mknod: ["mknod", "make", named()],
  mknodat: ["mknod", "make", at()],
  symlink: ["symlink", "make", named(1)],
  symlinkat: ["symlink", "make", at(1)],
  rmdir: ["rmdir", "remove", named()],
  unlink: ["unlink", "remove", named()],
  unlinkat: ["unlink", "remove", at()],
  link: ["link", "link", named(), named(1)],
  linkat: ["link", "link", at(0, (int) => (int(4) & AT_SYMLINK_FOLLOW) !== 0), at(2)],
  rename: ["rename", "rename", named(), named(1)],
  renameat: ["rename", "rename", at(), at(2)],
  renameat2: ["rename", "rename", at(), at(2)],
  flock: ["flock", "lock", fd()],
  fcntl: ["fcntl", "lock", fd()],
};

/** After one of these, a signal may end a wait for a lock. */
export const TIMERS: readonly SyscallName[] = ["alarm", "setitimer", "timer_settime"];

export const SLEEPS: readonly SyscallName[] = ["nanosleep", "clock_nanosleep"];

/** The filter has a rule of its own for `mmap`. */
export const WATCHED: readonly SyscallName[] = [
  ...(Object.keys(FORMS) as SyscallName[]).filter((name) => name !== "mmap"),
  ...TIMERS,
  ...SLEEPS,
  "io_uring_setup",
  "io_setup",
];
