/**
 * The line in which processes wait for a `flock`, kept by the kernel. A waiter's ticket is the time of its arrival,
 * and it shows the ticket by holding a shared lock on that byte of the file. These locks (open file description
 * locks) do not interact with `flock`, need no byte to exist, and go when their holder does.
 *
 * The line decides only whose turn it is to try. `flock` alone excludes, so a program that knows no line is safe.
 * It needs the addon, on 64-bit Linux. Elsewhere no ticket is ever shown or seen.
 */
import { IS_LINUX, monotonicMs } from "../../builtins.js";
import { bind } from "./libc.js";

const F_OFD_GETLK = 36;
const F_OFD_SETLK = 37;
const [SHARED, EXCLUSIVE, UNLOCKED] = [0, 1, 2];
/** Far beyond any byte that another program would lock. */
const FIRST_BYTE = 2n ** 62n;

const HAS_LINE = IS_LINUX && /64$/.test(process.arch) && process.arch !== "ppc64";
const fcntl = bind("int fcntl(int, int, void *)");
/** A `struct flock`: type and whence, start, length, pid. */
const range = new BigInt64Array(4);

function onTickets(fd: number, command: number, type: number, from: number, count: number): boolean {
  if (!HAS_LINE || count <= 0) return false;
  range.set([BigInt(type), FIRST_BYTE + BigInt(from), BigInt(count), 0n]);
  return fcntl(fd, command, range) === 0;
}

/** Microseconds on the clock that all processes of a host share. */
export const ticketNow = (): number => Math.floor(monotonicMs() * 1000);

export const showTicket = (fd: number, ticket: number): boolean => onTickets(fd, F_OFD_SETLK, SHARED, ticket, 1);
export const dropTicket = (fd: number, ticket: number): boolean => onTickets(fd, F_OFD_SETLK, UNLOCKED, ticket, 1);

/** Some ticket of another waiter that lies between these two, if there is one. */
export function ticketBetween(fd: number, after: number, before: number): number | undefined {
  if (!onTickets(fd, F_OFD_GETLK, EXCLUSIVE, after + 1, before - after - 1)) return undefined;
  const [type = 0n, start = 0n, length] = range;
  // Another program's lock on the whole file covers our bytes too.
  return Number(type & 0xffffn) === SHARED && length === 1n ? Number(start - FIRST_BYTE) : undefined;
}
