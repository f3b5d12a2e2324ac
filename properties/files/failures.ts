/**
 * An operation must tell of each call that failed, unless that was part of a clean-up. Most failures that are passed
 * over do harm only with a second or third fault, and this shows them with one.
 */
import { Failure, type Call } from "../../spec/syscalls.js";
import type { Tampering } from "../tamper.js";
import type { Operation } from "./operations.js";
import { replying } from "./systems.js";

const INJECTED = ["EIO", "ENOSPC"];
const OF_FIRST_RELEASE = /\.(tmp$|overflow)/;

/** Calls `hidden` for each failure that `operation` must not outlast. */
export function notingFailures({ op, through }: Operation, hidden: () => void): Tampering {
  let isSharingLock = false;
  function isExcused(call: Call, path: string): boolean {
    // A driver makes calls of its own, which it can do without.
    if (through) return call.name !== "fsync";
    if (isSharingLock) return true;
    return op !== "update" && (call.name === "unlink" || call.name === "rmdir" || OF_FIRST_RELEASE.test(path));
  }
  return (call, pathOf) => {
    if (call.name === "flock") isSharingLock = false;
    const path = "path" in call ? call.path : "fd" in call ? pathOf(call.fd) : "";
    return replying(call, (reply) => {
      if (reply instanceof Failure && INJECTED.includes(reply.errno) && !isExcused(call, path)) hidden();
      isSharingLock ||= call.name === "open" && call.how === "create-new" && path.endsWith(".lock");
      return reply;
    });
  };
}
