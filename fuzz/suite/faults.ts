/** Which faults can strike which calls, on the simulated disk and in a traced process alike. */
import { constants } from "node:fs";
import type { Call, CallName, Errno } from "../../spec/syscalls.js";
import type { DiskCall } from "../disk/disk-call.js";
import type { Fault } from "./scenario.js";

/**
 * By what a call does: the errors that can be injected into it. A full disk still lets files be read and removed,
 * which is how a clean-up comes to destroy the only copy.
 */
const FAILS = {
  look: "unless full",
  list: "unless full",
  open: "unless full",
  read: "unless full",
  map: "unless full",
  lock: "unless full",
  resize: "unless full",
  attributes: "unless full",
  remove: "unless full",
  syncAll: "unless full",
  run: "unless full",
  write: "always",
  sync: "always",
  make: "always",
  link: "always",
  rename: "always",
  /** It reports no error that code could act on: a close, an unlock, a look at the clock. */
  certain: "never",
} as const;

export type CallEffect = keyof typeof FAILS;

export function effectCanFail(effect: CallEffect, errno: Errno): boolean {
  return FAILS[effect] === "always" || (FAILS[effect] === "unless full" && errno !== "ENOSPC");
}

/**
 * What each kind of call can give by its manual page, whatever the files are like: a failing device, a full disk, no
 * more descriptors, a security module's refusal, a mount point, a filesystem without the call. Code falls back on these.
 */
const ERRNOS: Readonly<Record<CallEffect, readonly Errno[]>> = {
  look: ["EIO", "EACCES"],
  list: ["EIO", "EACCES", "EMFILE"],
  open: ["EIO", "EACCES", "EMFILE"],
  read: ["EIO"],
  map: ["EIO", "ENOMEM"],
  lock: ["EIO", "ENOLCK"],
  resize: ["EIO", "EPERM"],
  attributes: ["EIO", "EPERM"],
  remove: ["EIO", "EACCES", "EPERM", "EBUSY"],
  syncAll: ["EIO"],
  run: ["EIO"],
  write: ["EIO", "ENOSPC"],
  sync: ["EIO", "ENOSPC", "EINVAL"],
  make: ["EIO", "ENOSPC", "EACCES", "EROFS"],
  link: ["EIO", "ENOSPC", "EPERM", "EXDEV"],
  rename: ["EIO", "ENOSPC", "EACCES", "EPERM", "EBUSY", "EXDEV"],
  certain: [],
};

/** `onDescriptor`: a look at an open file has no path to be refused. */
export const errnosOfEffect = (effect: CallEffect, onDescriptor: boolean): readonly Errno[] =>
  effect === "look" && onDescriptor ? ["EIO"] : ERRNOS[effect];

const NAMES: Readonly<Partial<Record<CallEffect, readonly string[]>>> = {
  list: ["readdir"],
  open: ["open"],
  read: ["read"],
  lock: ["flock"],
  resize: ["ftruncate"],
  attributes: ["fchmod", "fchown", "futimes", "chmod", "chown", "utimes", "fsetxattr", "fremovexattr", "copyAcl"],
  remove: ["rmdir", "unlink"],
  run: ["run"],
  write: ["write"],
  sync: ["fsync"],
  make: ["mkdir", "symlink"],
  link: ["link"],
  rename: ["rename", "renameNoReplace", "exchange"],
  certain: ["close", "now", "monotonic", "sleep", "alive", "hasWriter", "begin"],
};
const EFFECTS = new Map(
  Object.entries(NAMES).flatMap(([effect, names]) => names.map((name) => [name, effect as CallEffect])),
);
const CHANGES = new Set<CallEffect>([
  "resize",
  "attributes",
  "remove",
  "run",
  "write",
  "sync",
  "make",
  "link",
  "rename",
]);

function creates(call: DiskCall): boolean {
  if (call.name !== "open") return false;
  if (call.flags !== undefined) return (call.flags & (constants.O_CREAT | constants.O_TRUNC)) !== 0;
  return call.how !== "read" && call.how !== "write" && call.how !== "folder";
}

const effectOf = (call: Call): CallEffect => (creates(call) ? "make" : (EFFECTS.get(call.name) ?? "look"));

/** Whether a kill or power cut after `call` could leave something else than one before it. */
export const changesDisk = (call: Call): boolean => CHANGES.has(effectOf(call));

export const canFail = (call: Call, errno: Errno): boolean => effectCanFail(effectOf(call), errno);

const DAY_MS = 86_400_000;

/** The faults that only whole processes can meet. */
export const PROCESS_FAULTS: readonly Fault[] = [
  { kind: "signal", signal: "SIGINT" },
  { kind: "signal", signal: "SIGTERM" },
  { kind: "clock", ms: -DAY_MS },
  { kind: "clock", ms: DAY_MS },
  { kind: "error", errno: "ENOSPC", short: true },
];

const UNTIMED_FAULTS: readonly Fault[] = [
  { kind: "kill" },
  { kind: "error", errno: "EIO" },
  { kind: "sticky-error", errno: "ENOSPC" },
  { kind: "sticky-error", errno: "EIO" },
  { kind: "short-write" },
  { kind: "pause" },
];

/** Every fault but the power cuts, whose number depends on the disk. */
export function plainFaults(clockJumpsMs: readonly number[] = []): readonly Fault[] {
  if (clockJumpsMs.length === 0) return UNTIMED_FAULTS;
  return UNTIMED_FAULTS.concat(clockJumpsMs.map((ms) => ({ kind: "clock-jump", ms })));
}

const OTHER_FAULTS = [...UNTIMED_FAULTS.filter(({ kind }) => kind !== "error"), ...PROCESS_FAULTS];

/** The same for a whole process that is about to make `call`, with each errno that the call can give. */
export function processFaults(call: Call | undefined): readonly Fault[] {
  const errnos = call ? errnosOfEffect(effectOf(call), "fd" in call) : [];
  return [...OTHER_FAULTS, ...errnos.map((errno): Fault => ({ kind: "error", errno })).reverse()];
}

/** What a filesystem without the call answers. */
export const lackingErrno = (name: CallName): Errno => (name === "link" || name === "symlink" ? "EPERM" : "EINVAL");
