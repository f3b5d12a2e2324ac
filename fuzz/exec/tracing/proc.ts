/** What `/proc` tells of a traced thread. One may die at any moment, so each answer has a form for "gone". */
import fs from "node:fs";
import { constants } from "node:os";
import { abiOf } from "./abi.js";

const PATH_LIMIT_BYTES = 4096;
const { SIGCHLD, SIGCONT, SIGURG, SIGWINCH } = constants.signals;
const HARMLESS_SIGNALS = [SIGCHLD, SIGCONT, SIGURG, SIGWINCH].reduce((set, one) => set | (1n << BigInt(one - 1)), 0n);

export function orElse<T>(fallback: T, look: () => T): T {
  try {
    return look();
  } catch {
    return fallback;
  }
}

const textOf = (tid: number, file: string): string => orElse("", () => fs.readFileSync(`/proc/${tid}/${file}`, "utf8"));

/** The words of the command line, with spaces between them. */
export const commandOf = (tid: number): string => textOf(tid, "cmdline").replaceAll("\0", " ").trim();
export const linkOf = (tid: number, name: string): string => orElse("", () => fs.readlinkSync(`/proc/${tid}/${name}`));
export const descriptorsOf = (tid: number): number[] => orElse([], () => fs.readdirSync(`/proc/${tid}/fd`).map(Number));

function withMemory<T>(tid: number, flags: "r" | "r+", use: (fd: number) => T): T {
  const fd = fs.openSync(`/proc/${tid}/mem`, flags);
  try {
    return use(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** Shorter than `length` where the memory ends. */
export function readMemory(tid: number, address: bigint, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  const count = orElse(0, () => withMemory(tid, "r", (fd) => fs.readSync(fd, bytes, 0, length, address)));
  return bytes.subarray(0, count);
}

export function writeMemory(tid: number, address: bigint, bytes: Buffer): void {
  withMemory(tid, "r+", (fd) => fs.writeSync(fd, bytes, 0, bytes.length, Number(address)));
}

export function readString(tid: number, address: bigint): Buffer {
  const bytes = readMemory(tid, address, PATH_LIMIT_BYTES);
  return bytes.subarray(0, Math.max(bytes.indexOf(0), 0));
}

export function descriptorInfo(tid: number, fd: number): { position: number; flags: number; locks: string[] } {
  const text = textOf(tid, `fdinfo/${fd}`);
  return {
    position: Number(/^pos:\s*(\d+)/m.exec(text)?.[1] ?? 0),
    flags: parseInt(/^flags:\s*(\d+)/m.exec(text)?.[1] ?? "0", 8),
    locks: [...text.matchAll(/^lock:\s*\d+: (.*)$/gm)].map(([, line = ""]) => line),
  };
}

export interface Mapping {
  readonly path: string;
  /** The place in the file of the address that was asked for. */
  readonly offset: number;
}

/** The file whose shared mapping holds `address`. */
export function sharedMappingAt(tid: number, address: bigint): Mapping | undefined {
  const mappings = textOf(tid, "maps").matchAll(/^(\w+)-(\w+) ...s (\w+) \S+ \d+ +(.*)$/gm);
  for (const [, from = "", to = "", offset = "", path = ""] of mappings) {
    const within = address - BigInt(`0x${from}`);
    if (within >= 0n && address < BigInt(`0x${to}`)) return { path, offset: parseInt(offset, 16) + Number(within) };
  }
  return undefined;
}

/** `R` running, `S` asleep, `D` waiting in the kernel, `t` stopped for us, `Z` ended; empty if gone. */
export function stateOf(tid: number): string {
  const text = textOf(tid, `task/${tid}/stat`);
  return text.charAt(text.lastIndexOf(")") + 2);
}

/** Gives a thread's sets of signals by their names, such as `SigBlk`. */
function signalSetsOf(tid: number): (name: string) => bigint {
  const text = textOf(tid, "status");
  return (name) => BigInt(`0x${new RegExp(`^${name}:\\s*(\\w+)`, "m").exec(text)?.[1] ?? 0}`);
}

/** Whether a signal is waiting that would interrupt a call. */
export function isSignalled(tid: number): boolean {
  const set = signalSetsOf(tid);
  return ((set("SigPnd") | set("ShdPnd")) & ~(set("SigBlk") | set("SigIgn") | HARMLESS_SIGNALS)) !== 0n;
}

/** What a thread would do with a signal. One that it has `blocked` waits, or goes to another thread. */
export function dispositionOf(tid: number, signal: number): "blocked" | "caught" | "ignored" | "default" {
  const set = signalSetsOf(tid);
  const has = (name: string): boolean => (set(name) & (1n << BigInt(signal - 1))) !== 0n;
  return has("SigBlk") ? "blocked" : has("SigCgt") ? "caught" : has("SigIgn") ? "ignored" : "default";
}

/** Whether a thread is in a call that only another thread or process can end. */
export function waitsWithoutDeadline(tid: number): boolean {
  const [number, , , , timeout] = textOf(tid, "syscall").split(" ");
  const name = abiOf().names.get(Number(number || NaN));
  if (name === "futex") return timeout === "0x0";
  return name === "wait4" || name === "waitid" || name === "read" || name === "pause" || name === "rt_sigsuspend";
}

const TIMER_ABSTIME = 1n;
const FUTEX_COMMAND = 127n;
const FUTEX_WAIT_BITSET = 9n;
/** A moment beyond this is on the wall clock, since no machine has been up for thirty years. */
const WALL_CLOCK_MS = 1e12;

/** At most how long a sleeping thread has until its own deadline. Infinite if it has none. */
export function deadlineOf(tid: number): number {
  const [number, ...words] = textOf(tid, "syscall").trim().split(" ");
  const arg = (index: number): bigint => BigInt(words[index] ?? 0);
  const milliseconds = (index: number): number => {
    const given = Number(BigInt.asIntN(32, arg(index)));
    return given < 0 ? Infinity : given;
  };
  const time = (index: number, isMoment = false, fractionsPerMs = 1e6): number => {
    const fields = readMemory(tid, arg(index), 16);
    if (fields.length < 16) return Infinity;
    const ms = Number(fields.readBigInt64LE()) * 1000 + Number(fields.readBigInt64LE(8)) / fractionsPerMs;
    if (!isMoment) return ms;
    return ms - (ms > WALL_CLOCK_MS ? Date.now() : Number(process.hrtime.bigint()) / 1e6);
  };
  switch (abiOf().names.get(Number(number || NaN))) {
    case "nanosleep":
      return time(0);
    case "clock_nanosleep":
      return time(2, (arg(1) & TIMER_ABSTIME) !== 0n);
    case "futex":
      return time(3, (arg(1) & FUTEX_COMMAND) === FUTEX_WAIT_BITSET);
    case "select":
      return time(4, false, 1e3);
    case "pselect6":
      return time(4);
    case "ppoll":
      return time(2);
    case "poll":
      return milliseconds(2);
    case "epoll_wait":
    case "epoll_pwait":
      return milliseconds(3);
    default:
      return Infinity;
  }
}
