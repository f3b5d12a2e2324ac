/**
 * Shows a command a wall clock that is ahead. Programs read the time from the vDSO, with no system call, so that is
 * hidden from each as it starts. The kernel still stamps files with the true time.
 */
import type { SyscallName } from "./abi.js";
import { stackOf, type SyscallEntry } from "./linux.js";
import { orElse, readMemory, writeMemory } from "./proc.js";

export const CLOCK_CALLS: readonly SyscallName[] = ["clock_gettime", "gettimeofday", "time"];

/** CLOCK_REALTIME, CLOCK_REALTIME_COARSE and CLOCK_TAI. */
const WALL_CLOCKS = [0n, 5n, 11n];
const AT_IGNORE = 1n;
const AT_SYSINFO_EHDR = 33n;
/** Room for the addresses of 8,000 arguments and variables. */
const STACK_BYTES = 64 * 1024;

function writeWord(tid: number, address: bigint, value: bigint): void {
  const word = Buffer.alloc(8);
  word.writeBigInt64LE(value);
  orElse(undefined, () => writeMemory(tid, address, word));
}

/** For a thread that has just called exec. Its stack holds a count, two lists that end in 0, and then pairs. */
export function hideVdso(tid: number): void {
  const stack = stackOf(tid) ?? 0n;
  const bytes = readMemory(tid, stack, STACK_BYTES);
  const words = Array.from({ length: bytes.length >> 3 }, (_, index) => bytes.readBigInt64LE(index * 8));
  const variablesEnd = words.indexOf(0n, Number(words[0] ?? 0) + 2);
  for (let index = variablesEnd + 1; variablesEnd !== -1 && words[index]; index += 2) {
    if (words[index] === AT_SYSINFO_EHDR) writeWord(tid, stack + BigInt(index * 8), AT_IGNORE);
  }
}

/** Adds `seconds` to the time that a finished call has stored, and gives the result that it should have. */
export function advance(tid: number, { name, args }: SyscallEntry, result: number, seconds: number): number {
  const [first = 0n, second = 0n] = args;
  if (result < 0 || (name === "clock_gettime" && !WALL_CLOCKS.includes(BigInt.asIntN(32, first)))) return result;
  const address = name === "clock_gettime" ? second : first;
  const stored = readMemory(tid, address, 8);
  if (stored.length === 8) writeWord(tid, address, stored.readBigInt64LE() + BigInt(seconds));
  return name === "time" ? result + seconds : result;
}
