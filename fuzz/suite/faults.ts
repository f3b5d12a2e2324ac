/** Which faults can strike which calls. */
import type { Call, CallName, Errno } from "../../spec/syscalls.js";
import type { Fault } from "./scenario.js";

const INFALLIBLE = new Set<CallName>(["close", "now", "monotonic", "sleep"]);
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
const CHANGES_DISK = new Set<CallName>([...NEEDS_SPACE, "ftruncate", "fchmod", "fchown", "rmdir", "unlink", "run"]);

const creates = (call: Call): boolean =>
  call.name === "open" && call.how !== "read" && call.how !== "write" && call.how !== "folder";

/** Whether a kill or power cut after `call` could leave something else than one before it. */
export const changesDisk = (call: Call): boolean => CHANGES_DISK.has(call.name) || creates(call);

/** A full disk still lets files be read and removed, which is how a clean-up comes to destroy the only copy. */
export function canFail(call: Call, errno: Errno): boolean {
  return errno === "ENOSPC" ? NEEDS_SPACE.has(call.name) || creates(call) : !INFALLIBLE.has(call.name);
}

/** Every fault but the power cuts, whose number depends on the disk. */
export function plainFaults(clockJumpsMs: readonly number[]): Fault[] {
  return [
    { kind: "kill" },
    { kind: "error", errno: "EIO" },
    { kind: "stickyError", errno: "ENOSPC" },
    { kind: "stickyError", errno: "EIO" },
    { kind: "shortWrite" },
    { kind: "pause" },
    ...clockJumpsMs.map((ms) => ({ kind: "clockJump", ms }) as const),
  ];
}

/** What a filesystem without the call answers. */
export const lackingErrno = (name: CallName): Errno => (name === "link" || name === "symlink" ? "EPERM" : "EINVAL");
