/**
 * Shows a command a wall clock that is ahead, or stopped. Programs read the time from the vDSO, with no system call, so that is
 * hidden from each as it starts. The kernel still stamps files with the true time.
 */
import type { SyscallName } from "./abi.js";
import { WALL_CLOCKS } from "./filter.js";
import { rewrite, stackOf, type SyscallEntry } from "./linux.js";
import { orElse, readMemory, writeMemory } from "./proc.js";

export const CLOCK_CALLS: readonly SyscallName[] = ["clock_gettime", "gettimeofday", "time"];

const AT_IGNORE = 1n;
const AT_SYSINFO_EHDR = 33n;
/** Room for the addresses of 8,000 arguments and variables. */
const STACK_BYTES = 64 * 1024;
/** A stopped clock moves after so many readings, or a loop that waits for some time of day would never end. */
const STILL_READINGS = 256;
const MS_PER_READING = 100;

const isWallClock = (id: bigint): boolean => WALL_CLOCKS.includes(Number(BigInt.asIntN(32, id)));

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
  if (result < 0 || (name === "clock_gettime" && !isWallClock(first))) return result;
  const address = name === "clock_gettime" ? second : first;
  const stored = readMemory(tid, address, 8);
  if (stored.length === 8) writeWord(tid, address, stored.readBigInt64LE() + BigInt(seconds));
  return name === "time" ? result + seconds : result;
}

/** One command's wall clock, which stands at `ms`. It answers a call that reads it, and leaves any other alone. */
export function stoppedClock(ms: number): (tid: number, entry: SyscallEntry) => void {
  let readings = 0;
  return (tid, { name, args: [first = 0n, second = 0n] }) => {
    if (name === undefined || !CLOCK_CALLS.includes(name) || (name === "clock_gettime" && !isWallClock(first))) return;
    const now = ms + Math.max(0, ++readings - STILL_READINGS) * MS_PER_READING;
    const seconds = Math.floor(now / 1000);
    const [address, perMs] = name === "clock_gettime" ? [second, 1_000_000] : [first, 1000];
    if (address !== 0n) writeWord(tid, address, BigInt(seconds));
    if (address !== 0n && name !== "time") writeWord(tid, address + 8n, BigInt((now % 1000) * perMs));
    rewrite(tid, { name: null, result: name === "time" ? seconds : 0 });
  };
}
