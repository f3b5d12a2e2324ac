/** Which faults can strike which calls. */
import { constants } from "node:fs";
import type { Call, CallName, Errno } from "../../spec/syscalls.js";
import type { DiskCall } from "../disk/disk-call.js";
import type { Fault } from "./scenario.js";

const INFALLIBLE = new Set<string>(["close", "now", "monotonic", "sleep", "alive"]);
const NEEDS_SPACE = new Set<CallName>([
  "write",
  "fsync",
  "mkdir",
  "symlink",
  "link",
  "rename",
  "renameNoReplace",
  "exchange",
]);
const CHANGES_DISK = new Set<string>([
  ...NEEDS_SPACE,
  ...["ftruncate", "rmdir", "unlink", "run"],
  ...["fchmod", "fchown", "futimes", "chmod", "chown", "utimes", "fsetxattr", "fremovexattr"],
]);

function creates(call: DiskCall): boolean {
  if (call.name !== "open") return false;
  if (call.flags !== undefined) return (call.flags & (constants.O_CREAT | constants.O_TRUNC)) !== 0;
  return call.how !== "read" && call.how !== "write" && call.how !== "folder";
}

/** Whether a kill or power cut after `call` could leave something else than one before it. */
export const changesDisk = (call: Call): boolean => CHANGES_DISK.has(call.name) || creates(call);

/** A full disk still lets files be read and removed, which is how a clean-up comes to destroy the only copy. */
export function canFail(call: Call, errno: Errno): boolean {
  return errno === "ENOSPC" ? NEEDS_SPACE.has(call.name) || creates(call) : !INFALLIBLE.has(call.name);
}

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

/** What a filesystem without the call answers. */
export const lackingErrno = (name: CallName): Errno => (name === "link" || name === "symlink" ? "EPERM" : "EINVAL");
