/** Starts a shell command under `ptrace`, and puts a seccomp filter into it. */
import { constants } from "node:os";
import { HoldfastError } from "../../../impl/sys/errors.js";
import type { SyscallName } from "./abi.js";
import { filterAt } from "./filter.js";
import {
  lastErrno,
  ptrace,
  PTRACE,
  rewrite,
  sendSignal,
  spawn,
  syscallInfo,
  wait,
  WAIT,
  type SyscallEntry,
} from "./linux.js";
import { writeMemory } from "./proc.js";

export const FILE_LIMIT_MIB = 64;
export const SYSCALL_STOP = constants.signals.SIGTRAP | 0x80;

/** Mark syscall stops; follow fork, vfork, clone, exec and seccomp; and kill everything if the tracer dies. */
const OPTIONS = 0x1 | 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000;
const PR_SET_SECCOMP = 22;
const PR_SET_NO_NEW_PRIVS = 38;
const SECCOMP_MODE_FILTER = 2;
/** Well clear of what the shell has on its stack, and within what Linux maps at the start. */
const BELOW_STACK = 8192n;

/** The shell stops so that it can be seized. Its two idle `kill` calls are then turned into `prctl` calls. */
const PREAMBLE = `kill -STOP $$; kill -0 $$; kill -0 $$
umask 022; ulimit -f ${FILE_LIMIT_MIB * 2048} 2>/dev/null
cd "$1" && exec /bin/sh -c "$4" sh </dev/null >>"$2" 2>>"$3"`;

export interface TracedLaunch {
  readonly line: string;
  readonly folder: string;
  readonly stdout: string;
  readonly stderr: string;
  readonly env: readonly string[];
}

function refusal(what: string): HoldfastError {
  const advice = "A container must allow ptrace and seccomp, and the checker cannot run under a debugger or strace -f";
  return new HoldfastError("unsupported", `exec cannot trace its own child: ${what}. ${advice}`);
}

function nextStop(pid: number, flags = 0): number {
  let event = wait(pid, flags);
  while (event === "quiet") event = wait(pid, flags);
  if (event === "alone" || (event.status & 0xff) !== 0x7f) throw refusal("the shell ended at once");
  return event.status >> 8;
}

function nextSyscallStop(pid: number): SyscallEntry | number | null {
  do ptrace(PTRACE.syscall, pid);
  while (nextStop(pid) !== SYSCALL_STOP);
  return syscallInfo(pid);
}

function injectPrctl(pid: number, argsFor: (entry: SyscallEntry) => (number | bigint)[]): void {
  let entry = nextSyscallStop(pid);
  while (typeof entry === "number" || entry?.name !== "kill") entry = nextSyscallStop(pid);
  rewrite(pid, { name: "prctl", args: argsFor(entry) });
  const result = nextSyscallStop(pid);
  if (result !== 0) throw refusal(`prctl gave ${String(result)}`);
  rewrite(pid, { args: entry.args, result: 0 });
}

/** Returns the shell's pid. It is running, and it and all that it starts will stop before each of `calls`. */
export function launch(
  { line, folder, stdout, stderr, env }: TracedLaunch,
  calls: readonly SyscallName[] | null,
): number {
  const pid = spawn(["/bin/sh", "-c", PREAMBLE, "sh", folder, stdout, stderr, line], env);
  try {
    nextStop(pid, WAIT.stopped);
    if (!ptrace(PTRACE.seize, pid, OPTIONS)) throw refusal(`PTRACE_SEIZE gave ${lastErrno()}`);
    nextStop(pid);
    sendSignal(pid, constants.signals.SIGCONT);
    if (calls) {
      injectPrctl(pid, () => [PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0]);
      injectPrctl(pid, ({ stack }) => {
        const address = (stack - BELOW_STACK) & ~15n;
        writeMemory(pid, address, filterAt(address, calls));
        return [PR_SET_SECCOMP, SECCOMP_MODE_FILTER, address, 0, 0];
      });
    }
    ptrace(PTRACE.cont, pid);
    return pid;
  } catch (error) {
    sendSignal(pid, constants.signals.SIGKILL);
    throw error;
  }
}
