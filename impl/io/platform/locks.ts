/** One try for a lock that the kernel frees, by whatever means this system has. No try blocks. */
import { Failure } from "../../../spec/syscalls.js";
import { runProgramSync } from "../programs.js";
import { addon } from "./addon.js";
import { native } from "./libc.js";

const LOCK_EX_NB = 2 | 4;
const NO_LOCKS = new Failure("ENOLCK");

const flock = native("int flock(int, int)");

function byAddon(fd: number): boolean | Failure {
  const reply = flock(fd, LOCK_EX_NB);
  if (!(reply instanceof Failure)) return true;
  if (reply.errno === "EAGAIN") return false;
  return ["ENOSYS", "ENOTSUP", "EOPNOTSUPP", "EINVAL"].includes(reply.errno) ? NO_LOCKS : reply;
}

/** The lock belongs to the open file, which the program shares with us, so it outlives the program. */
function byProgram(fd: number): boolean | Failure {
  const exit = runProgramSync({ command: "flock", args: ["-n", "3"], inherit: [fd] });
  if (exit instanceof Failure) return exit.errno === "ENOENT" ? NO_LOCKS : exit;
  if (exit.status === 0) return true;
  // BusyBox exits with 1 for an error too, but then it says why.
  return exit.status === 1 && exit.stderr.length === 0 ? false : NO_LOCKS;
}

export function tryLock(fd: number): boolean | Failure {
  return addon() ? byAddon(fd) : byProgram(fd);
}
