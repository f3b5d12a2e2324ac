/**
 * Names a process so that another can tell that it has died. A pid alone would not do: it is used again, and means
 * another process in another container. Only Linux tells the rest, through /proc.
 */
import { fs, IS_LINUX } from "./builtins.js";

interface ProcessStat {
  readonly pid: number;
  readonly parent: number;
  readonly startTime: string;
  /** It has ended, and its parent has not yet asked how. */
  readonly isZombie: boolean;
}

/** Fields 1, 3, 4 and 22 of proc_pid_stat(5). Field 2, the name, may hold spaces. */
function statOf(pid: number | "self"): ProcessStat {
  const text = fs.readFileSync(`/proc/${pid}/stat`, "latin1");
  const rest = text.slice(text.lastIndexOf(")") + 2).split(" ");
  return { pid: parseInt(text, 10), parent: Number(rest[1]), startTime: rest[19] ?? "", isZombie: rest[0] === "Z" };
}

/** Empty if there is no such process, or no /proc. */
export function startTimeOf(pid: number): string {
  try {
    return statOf(pid).startTime;
  } catch {
    return "";
  }
}

function findScope(): string | null {
  try {
    const { pid, parent } = statOf("self");
    // Otherwise this /proc was mounted for another namespace, and its numbers are not ours.
    if (pid !== process.pid || parent !== process.ppid) return null;
    const boot = fs.readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim();
    return `${boot}:${fs.readlinkSync("/proc/self/ns/pid").replace(/\D/g, "")}`;
  } catch {
    return null;
  }
}

let knownScope: string | null | undefined;

/** The boot and the namespace within which our pids mean something. */
function scope(): string | null {
  if (knownScope === undefined) knownScope = IS_LINUX ? findScope() : null;
  return knownScope;
}

/** Undefined where this system cannot name a process. One that has already ended gets a name that {@link hasDied}. */
export function processName(pid: number): string | undefined {
  return scope() === null ? undefined : `${scope()} ${pid} ${startTimeOf(pid)}`;
}

/** False if the process lives, and also if it is out of our sight. */
export function hasDied(name: string): boolean {
  const [where, pid, startTime] = name.split(" ");
  if (where !== scope()) return false;
  try {
    const found = statOf(Number(pid));
    return found.isZombie || found.startTime !== startTime;
  } catch (error) {
    return ["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "");
  }
}
