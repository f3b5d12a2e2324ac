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

/** `R` running, `S` asleep, `D` waiting in the kernel, `t` stopped for us, `Z` ended; empty if gone. */
export function stateOf(tid: number): string {
  const text = textOf(tid, `task/${tid}/stat`);
  return text.charAt(text.lastIndexOf(")") + 2);
}

/** Whether a signal is waiting that would interrupt a call. */
export function isSignalled(tid: number): boolean {
  const text = textOf(tid, "status");
  const set = (name: string): bigint => BigInt(`0x${new RegExp(`^${name}:\\s*(\\w+)`, "m").exec(text)?.[1] ?? 0}`);
  return ((set("SigPnd") | set("ShdPnd")) & ~(set("SigBlk") | set("SigIgn") | HARMLESS_SIGNALS)) !== 0n;
}

/** Whether a thread is in a call that only another thread or process can end. */
export function waitsWithoutDeadline(tid: number): boolean {
  const [number, , , , timeout] = textOf(tid, "syscall").split(" ");
  const name = abiOf().names.get(Number(number || NaN));
  if (name === "futex") return timeout === "0x0";
  return name === "wait4" || name === "waitid" || name === "read" || name === "pause" || name === "rt_sigsuspend";
}
