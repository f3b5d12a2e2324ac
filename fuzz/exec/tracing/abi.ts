/** What differs between processors: the numbers of the system calls, and where the registers are. */
import { HoldfastError } from "../../../impl/sys/errors.js";

/** Each call's number on x86-64 and on arm64, which lacks the older calls. The arm64 column is untested. */
const NUMBERS = {
  read: [0, 63],
  write: [1, 64],
  open: [2, null],
  stat: [4, null],
  fstat: [5, 80],
  lstat: [6, null],
  poll: [7, null],
  lseek: [8, 62],
  mmap: [9, 222],
  ioctl: [16, 29],
  pread64: [17, 67],
  pwrite64: [18, 68],
  readv: [19, 65],
  writev: [20, 66],
  access: [21, null],
  select: [23, null],
  msync: [26, 227],
  pause: [34, null],
  nanosleep: [35, 101],
  alarm: [37, null],
  setitimer: [38, 103],
  sendfile: [40, 71],
  execve: [59, 221],
  wait4: [61, 260],
  kill: [62, 129],
  fcntl: [72, 25],
  flock: [73, 32],
  fsync: [74, 82],
  fdatasync: [75, 83],
  truncate: [76, 45],
  ftruncate: [77, 46],
  getdents: [78, null],
  chdir: [80, 49],
  rename: [82, null],
  mkdir: [83, null],
  rmdir: [84, null],
  creat: [85, null],
  link: [86, null],
  unlink: [87, null],
  symlink: [88, null],
  readlink: [89, null],
  chmod: [90, null],
  fchmod: [91, 52],
  chown: [92, null],
  fchown: [93, 55],
  lchown: [94, null],
  gettimeofday: [96, 169],
  rt_sigsuspend: [130, 133],
  utime: [132, null],
  mknod: [133, null],
  prctl: [157, 167],
  sync: [162, 81],
  gettid: [186, 178],
  time: [201, null],
  futex: [202, 98],
  io_setup: [206, 0],
  getdents64: [217, 61],
  timer_create: [222, 107],
  timer_settime: [223, 110],
  timer_delete: [226, 111],
  clock_gettime: [228, 113],
  clock_nanosleep: [230, 115],
  epoll_wait: [232, null],
  tgkill: [234, 131],
  utimes: [235, null],
  waitid: [247, 95],
  openat: [257, 56],
  mkdirat: [258, 34],
  mknodat: [259, 33],
  fchownat: [260, 54],
  futimesat: [261, null],
  newfstatat: [262, 79],
  unlinkat: [263, 35],
  renameat: [264, 38],
  linkat: [265, 37],
  symlinkat: [266, 36],
  readlinkat: [267, 78],
  fchmodat: [268, 53],
  faccessat: [269, 48],
  pselect6: [270, 72],
  ppoll: [271, 73],
  splice: [275, 76],
  utimensat: [280, 88],
  epoll_pwait: [281, 22],
  fallocate: [285, 47],
  preadv: [295, 69],
  pwritev: [296, 70],
  syncfs: [306, 267],
  renameat2: [316, 276],
  copy_file_range: [326, 285],
  preadv2: [327, 286],
  pwritev2: [328, 287],
  statx: [332, 291],
  io_uring_setup: [425, 425],
  openat2: [437, 437],
  faccessat2: [439, 439],
  fchmodat2: [452, 452],
} as const;

export type SyscallName = keyof typeof NUMBERS;

export interface Abi {
  /** How seccomp names this calling convention. */
  readonly audit: number;
  readonly numbers: ReadonlyMap<SyscallName, number>;
  readonly names: ReadonlyMap<number, SyscallName>;
  /** Places in the general registers, in words. arm64 keeps the call's number in a register set of its own. */
  readonly registers: { readonly args: readonly number[]; readonly result: number; readonly number: number | null };
}

function column(index: 0 | 1): Pick<Abi, "numbers" | "names"> {
  const pairs = Object.entries(NUMBERS).flatMap(([name, { [index]: number }]) =>
    number === null ? [] : [[name as SyscallName, number] as const],
  );
  return { numbers: new Map(pairs), names: new Map(pairs.map(([name, number]) => [number, name])) };
}

const ABIS: Readonly<Record<string, Abi>> = {
  x64: { audit: 0xc000003e, ...column(0), registers: { args: [14, 13, 12, 7, 9, 8], result: 10, number: 15 } },
  arm64: { audit: 0xc00000b7, ...column(1), registers: { args: [0, 1, 2, 3, 4, 5], result: 0, number: null } },
};

export function abiOf(platform: string = process.platform, arch: string = process.arch): Abi {
  const abi = platform === "linux" ? ABIS[arch] : undefined;
  if (abi) return abi;
  const message = `exec needs Linux on x86-64 or arm64, and this is ${platform} on ${arch}: use a container or a VM`;
  throw new HoldfastError("unsupported", message);
}

export const numberOf = (name: SyscallName): number => abiOf().numbers.get(name) ?? -1;
