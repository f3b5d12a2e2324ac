/** The C calls that tracing needs, made through koffi. */
import { createRequire } from "node:module";
import { constants } from "node:os";
import type Koffi from "koffi";
import { HoldfastError } from "../../../impl/sys/errors.js";
import { abiOf, numberOf, type SyscallName } from "./abi.js";

function loadKoffi(): typeof Koffi {
  try {
    return createRequire(import.meta.url)("koffi") as typeof Koffi;
  } catch (error) {
    const cause = (error as Error).message.split("\n")[0];
    throw new HoldfastError("unsupported", `exec needs the optional dependency koffi, so install it: ${cause}`);
  }
}

const koffi = loadKoffi();
const libc = koffi.load(null);
const c = {
  ptrace: libc.func("long ptrace(long, long, long, long)"),
  syscall: libc.func("long syscall(long, long, long, long, long)"),
  waitpid: libc.func("int waitpid(int, void *, int)"),
  kill: libc.func("int kill(int, int)"),
  sigaction: libc.func("int sigaction(int, void *, void *)"),
  dlsym: libc.func("uintptr_t dlsym(void *, const char *)"),
  spawn: libc.func("int posix_spawn(void *, const char *, void *, void *, const char **, const char **)"),
  initAttributes: libc.func("int posix_spawnattr_init(void *)"),
  setFlags: libc.func("int posix_spawnattr_setflags(void *, short)"),
  setDefaultSignals: libc.func("int posix_spawnattr_setsigdefault(void *, void *)"),
};

export const PTRACE = { cont: 7, syscall: 24, eventMessage: 0x4201, seize: 0x4206 } as const;
const GET_REGISTERS = 0x4204;
const SET_REGISTERS = 0x4205;
const GET_SYSCALL_INFO = 0x420e;
const NT_PRSTATUS = 1;
const NT_ARM_SYSTEM_CALL = 0x404;

export const WAIT = { noHang: 1, stopped: 2 } as const;
/** Threads too, but only those that this thread traces: other workers have their own. */
const WAIT_OWN = 0x40000000 | 0x20000000;
/** Default signal handling, an empty signal mask, and a session of its own, which Ctrl-C does not reach. */
const SPAWN_FLAGS = 0x04 | 0x08 | 0x80;
const TICK_SIGNAL = 50;
const TICK_NS = 20_000_000n;
const SIGEV_THREAD_ID = 4;

const reply = Buffer.alloc(512);
const vector = Buffer.alloc(16);
const replyAddress = koffi.address(reply);

/** Node's own function for this lacks ECHILD and EDEADLK. Of two names for one number, the first is the usual. */
const ERRNO_NAMES = new Map(
  Object.entries(constants.errno)
    .map(([name, number]) => [number, name] as const)
    .reverse(),
);

export const errnoName = (errno: number): string => ERRNO_NAMES.get(errno) ?? `errno ${errno}`;
export const lastErrno = (): string => errnoName(koffi.errno());
export const sendSignal = (pid: number, signal: number): void => void c.kill(pid, signal);
export const signalThread = (pid: number, tid: number, signal: number): void =>
  void c.syscall(numberOf("tgkill"), pid, tid, signal, 0);

/** False if the thread has died, which a later {@link wait} reports. */
export const ptrace = (request: number, tid: number, data: number | bigint = 0, address = 0): boolean =>
  c.ptrace(request, tid, address, data) !== -1;

export function eventMessage(tid: number): number | null {
  return ptrace(PTRACE.eventMessage, tid, replyAddress) ? reply.readInt32LE() : null;
}

/** `quiet` if a tick came first or, with `noHang`, nothing has happened. `alone` if there is nobody to wait for. */
export function wait(pid: number, flags = 0): { tid: number; status: number } | "quiet" | "alone" {
  const tid = c.waitpid(pid, reply, flags | WAIT_OWN) as number;
  if (tid > 0) return { tid, status: reply.readInt32LE() };
  return tid < 0 && lastErrno() === "ECHILD" ? "alone" : "quiet";
}

/** Starts a child that Node does not know, and so never waits for. */
export function spawn(argv: readonly string[], env: readonly string[]): number {
  const attributes = Buffer.alloc(512);
  c.initAttributes(attributes);
  c.setFlags(attributes, SPAWN_FLAGS);
  c.setDefaultSignals(attributes, Buffer.alloc(128).fill(0xff, 0, 4));
  const errno = c.spawn(reply, argv[0], null, attributes, [...argv, null], [...env, null]) as number;
  if (errno !== 0) throw new HoldfastError("io", `${argv[0]} does not start: ${errnoName(errno)}`);
  return reply.readInt32LE();
}

export interface SyscallEntry {
  /** Undefined for a call that is not in our table, or is made by another processor's convention. */
  readonly name: SyscallName | undefined;
  readonly args: readonly bigint[];
  readonly stack: bigint;
}

/** The call that a stopped thread is entering, or the result of the one that it is leaving. */
export function syscallInfo(tid: number): SyscallEntry | number | null {
  if (!ptrace(GET_SYSCALL_INFO, tid, replyAddress, 88)) {
    if (lastErrno() === "ESRCH") return null;
    throw new HoldfastError("unsupported", "exec needs Linux 5.3 or later, for PTRACE_GET_SYSCALL_INFO");
  }
  if (reply[0] === 2) return Number(reply.readBigInt64LE(24));
  const { audit, names } = abiOf();
  return {
    name: reply.readUInt32LE(4) === audit ? names.get(reply.readInt32LE(24)) : undefined,
    args: [32, 40, 48, 56, 64, 72].map((offset) => reply.readBigInt64LE(offset)),
    stack: reply.readBigInt64LE(16),
  };
}

/** The stack pointer of a stopped thread, also where it is not at a call. */
export const stackOf = (tid: number): bigint | null =>
  ptrace(GET_SYSCALL_INFO, tid, replyAddress, 88) ? reply.readBigInt64LE(16) : null;

function transfer(request: number, tid: number, set: number, registers: Buffer): void {
  vector.writeBigUInt64LE(koffi.address(registers));
  vector.writeBigUInt64LE(BigInt(registers.length), 8);
  ptrace(request, tid, koffi.address(vector), set);
}

export interface Rewrite {
  /** Null skips the call. */
  readonly name?: SyscallName | null;
  readonly args?: readonly (bigint | number)[];
  readonly result?: number;
}

/** Changes the call at which a thread is stopped. */
export function rewrite(tid: number, { name, args = [], result }: Rewrite): void {
  const places = abiOf().registers;
  const registers = Buffer.alloc(512);
  const put = (place: number, value: bigint | number): void => void registers.writeBigInt64LE(BigInt(value), place * 8);
  transfer(GET_REGISTERS, tid, NT_PRSTATUS, registers);
  for (const [index, value] of args.entries()) put(places.args[index] as number, value);
  if (result !== undefined) put(places.result, result);
  const number = name ? numberOf(name) : -1;
  if (name !== undefined && places.number !== null) put(places.number, number);
  transfer(SET_REGISTERS, tid, NT_PRSTATUS, registers.subarray(0, Number(vector.readBigUInt64LE(8))));
  if (name === undefined || places.number !== null) return;
  put(0, number);
  transfer(SET_REGISTERS, tid, NT_ARM_SYSTEM_CALL, registers.subarray(0, 4));
}

/** `waitpid` has no timeout, so a timer interrupts this thread at every tick. Returns what stops it. */
export function startTicking(): () => void {
  const call = (name: SyscallName, ...args: (number | bigint)[]): number =>
    c.syscall(numberOf(name), ...[...args, 0, 0, 0, 0].slice(0, 4)) as number;
  const action = Buffer.alloc(152);
  // The handler only has to return, and JavaScript cannot run in one.
  action.writeBigUInt64LE(BigInt(c.dlsym(null, "getpid") as number));
  c.sigaction(TICK_SIGNAL, action, null);

  const event = Buffer.alloc(128);
  event.writeInt32LE(TICK_SIGNAL, 8);
  event.writeInt32LE(SIGEV_THREAD_ID, 12);
  event.writeInt32LE(call("gettid"), 16);
  if (call("timer_create", 1, koffi.address(event), replyAddress) !== 0) {
    throw new HoldfastError("unsupported", `exec needs a timer, and timer_create gave ${lastErrno()}`);
  }
  const timer = reply.readInt32LE();
  const times = Buffer.alloc(128);
  for (const offset of [8, 24]) times.writeBigInt64LE(TICK_NS, offset);
  call("timer_settime", timer, 0, koffi.address(times));
  return () => void call("timer_delete", timer);
}
