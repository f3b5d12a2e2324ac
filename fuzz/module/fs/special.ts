/** `/proc` and `/dev`, as a module's processes see them. */
import { Failure } from "../../../spec/syscalls.js";
import { follows, type OnPath } from "../../disk/disk-call.js";
import { isBelow, SIMULATED } from "../../disk/layout.js";
import { perGuest, running } from "../guest.js";
import { isOutsideFd, onlyLooks, openText, performOutside } from "./outside.js";
import { FIRST_PID, PARENT_PID, place } from "./place.js";

const IN_PROCESS = /^\/proc\/(self|thread-self|\d+)(?:\/(.*))?$/;
const STREAMS = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];
const BOOT_ID = "/proc/sys/kernel/random/boot_id";
/** These say nothing of the real process that is not true of a simulated one. */
const AS_REAL = /^(exe|limits|cgroup|mounts|mountinfo|maps|ns(\/\w+)?)$/;

export const isSpecial = (path: string): boolean =>
  isBelow(path, "/proc") || (isBelow(path, "/dev") && !isBelow(path, "/dev/shm"));

/** By descriptor. */
const openedPaths = perGuest(() => new Map<number, string>());
export const noteOpened = (fd: number, path: string): void => void openedPaths().set(fd, path);
export const noteClosed = (fd: number): void => void openedPaths().delete(fd);
export const openedPath = (fd: number): string | undefined => openedPaths().get(fd);

const isOwn = (who: string): boolean => who.endsWith("self") || Number(who) === running().identity.pid;

interface Lead {
  readonly path: string;
  readonly pin?: { readonly fd: number; readonly path: string };
}

/** Where a path leads that goes through one of the process's own links. */
function leadOf(path: string, follow: boolean): Lead | Failure | undefined {
  const [, who, inside = ""] = IN_PROCESS.exec(path.replace(/^\/dev\/fd\//, "/proc/self/fd/")) ?? [];
  const [, link, number, rest = ""] = /^(cwd|root|fd\/(\d+))(\/.*)?$/.exec(inside) ?? [];
  if (who === undefined || link === undefined || !isOwn(who) || (!follow && rest === "")) return undefined;
  if (number === undefined) return { path: (link === "cwd" ? place().cwd : "/.") + rest };
  const fd = Number(number);
  const opened = STREAMS[fd] ?? openedPath(fd);
  if (opened === undefined) return new Failure("ENOENT");
  const isPinned = !isOutsideFd(fd) && isBelow(opened, SIMULATED);
  return { path: opened + rest, ...(isPinned && { pin: { fd, path: opened } }) };
}

/** With `again`, the call has new paths, which must be resolved in their turn. */
export function throughProcess(call: OnPath): { readonly call: OnPath; readonly again: boolean } | Failure {
  const [from, to] = [leadOf(call.path, follows(call)), "to" in call ? leadOf(call.to, false) : undefined];
  if (from instanceof Failure) return from;
  if (to instanceof Failure) return to;
  const second = to && { to: to.path, ...(to.pin && { toPin: to.pin }) };
  return { call: { ...call, ...from, ...second }, again: from !== undefined || to !== undefined };
}

/** While a module is checked, this function is the simulated one, and asking is a step. */
export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ESRCH") return false;
    throw error;
  }
}

export const parentOf = (pid: number): number => (pid <= PARENT_PID ? 0 : PARENT_PID);

/** When it started, which tells two processes with one pid apart. For the first of them, it is the pid. */
export function startOf(pid: number): number {
  const { pid: own, seed } = running().identity;
  return pid === own ? FIRST_PID + seed : pid;
}

function textOf(pid: number, file: string): string | undefined {
  const [parent, uid] = [parentOf(pid), process.getuid?.() ?? 0];
  switch (file) {
    case "stat": {
      // The start is field 22.
      const fields = Array<number>(48).fill(0).with(0, pid).with(1, pid).with(15, 1).with(17, startOf(pid));
      return `${pid} (node) S ${parent} ${fields.join(" ")}\n`;
    }
    case "status":
      return `Name:\tnode\nState:\tS (sleeping)\nTgid:\t${pid}\nPid:\t${pid}\nPPid:\t${parent}\nUid:${`\t${uid}`.repeat(4)}\n`;
    case "comm":
      return "node\n";
    case "cmdline":
      return process.argv.map((word) => `${word}\0`).join("");
    default:
      return undefined;
  }
}

function madeUp(call: OnPath, text: string | undefined): unknown {
  if (call.name === "open") return openText(text ?? "");
  if (call.name === "readlink") return new Failure("EINVAL");
  if (call.name === "readdir")
    return text === undefined ? running().unseen(`lists ${call.path}`) : new Failure("ENOTDIR");
  const [kind, mode] = text === undefined ? ["folder", 0o555] : ["file", 0o444];
  const owner = { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
  return { kind, mode, inode: `proc${call.path}`, size: 0, links: 1, ...owner };
}

function inProcess(call: OnPath, who: string, file: string): unknown {
  const pid = isOwn(who) ? running().identity.pid : Number(who);
  if (pid === 0 || !isAlive(pid)) return new Failure("ENOENT");
  if (call.name === "readlink" && isOwn(who)) {
    if (who === "self" && file === "") return String(pid);
    const lead = leadOf(call.path, true);
    if (lead) return lead instanceof Failure ? lead : lead.path;
  }
  const text = textOf(pid, file);
  if (text !== undefined || file === "" || file === "fd") return madeUp(call, text);
  if (AS_REAL.test(file)) return performOutside({ ...call, path: `/proc/self/${file}` }, true);
  return running().unseen(`looks at ${call.path}, which simulated processes do not have`);
}

export function performSpecial(call: OnPath): unknown {
  const path = call.path.replace(/(.)\/$/, "$1");
  // A simulated process has no terminal.
  if (path === "/dev/tty" && call.name === "open") return new Failure("ENXIO");
  if (!isBelow(path, "/proc") || !onlyLooks(call)) return performOutside(call, onlyLooks(call));
  if (path === BOOT_ID) return madeUp(call, "00000000-0000-4000-8000-000000000000\n");
  if (path === "/proc") return madeUp(call, undefined);
  const [, who, file = ""] = IN_PROCESS.exec(path) ?? [];
  return who === undefined ? performOutside(call, true) : inProcess({ ...call, path }, who, file);
}
