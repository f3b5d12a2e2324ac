/**
 * One try for a lock that the kernel frees, or one look at it, by whatever means this system has. Neither waits.
 *
 * On Linux and macOS every means takes the same `flock`, so processes exclude each other whichever one each uses.
 */
import { Failure } from "../../spec/syscalls.js";
import { flock, hasLibc } from "./addon.js";
import { basename, dirname, fs, IS_WINDOWS, join } from "./builtins.js";
import { descriptors, inodeOf, type Descriptor } from "./descriptors.js";
import { LACKING, toFailure } from "./errors.js";
import { tool, type Ended, type Work } from "./programs.js";

const { O_CREAT, O_NONBLOCK, O_RDONLY, O_RDWR } = fs.constants;
/** Node has no names for these flags, and passes them on as they are. */
const MACOS_SHLOCK = 0x10;
const MACOS_EXLOCK = 0x20;
const WINDOWS_UNSHARED = 0x1000_0000;
const WINDOWS_DELETE_ON_CLOSE = 0x40;

const NO_LOCKS = new Failure("ENOLCK");

function refusal(failure: Failure): false | Failure {
  if (failure.errno === "EAGAIN") return false;
  // EBADF: NFS locks only a file that is open for writing.
  return [...LACKING, "EINVAL", "EBADF"].includes(failure.errno) ? NO_LOCKS : failure;
}

export const usesProgram = (): boolean => !IS_WINDOWS && process.platform !== "darwin" && !hasLibc();

/** Whether the `flock` program got the lock. */
function saidBy(ended: Ended): boolean | Failure {
  if (ended instanceof Failure) return /ENOENT|EACCES|ENOSYS/.test(ended.errno) ? NO_LOCKS : ended;
  // BusyBox exits with 1 for an error too, but then it says why.
  return ended.status === 0 || (ended.status === 1 && ended.stderr.length === 0 ? false : NO_LOCKS);
}

/** macOS can take the lock as it opens, so we open the file a second time. */
function byOpeningAgain(fd: number, descriptor: Descriptor): boolean | Failure {
  let twin: number;
  try {
    twin = fs.openSync(descriptor.path, O_RDONLY | O_NONBLOCK | MACOS_EXLOCK);
  } catch (error) {
    const failure = toFailure(error);
    return failure.errno === "ENOENT" || refusal(failure);
  }
  // A file that has lost its name can be opened by nobody else. Our caller finds that out as it would after `flock`.
  if (inodeOf(twin) === inodeOf(fd)) descriptor.twin = twin;
  else fs.closeSync(twin);
  return true;
}

/**
 * Windows can open a file so that nobody else may. That would shut out readers and waiters too, and cannot be done to
 * a folder, so it is done to an empty file beside the one to lock. Windows deletes it when its handle closes.
 */
function bySideFile(descriptor: Descriptor): boolean | Failure {
  try {
    descriptor.twin = fs.openSync(
      sideFileOf(descriptor),
      O_RDWR | O_CREAT | WINDOWS_UNSHARED | WINDOWS_DELETE_ON_CLOSE,
    );
    return true;
  } catch (error) {
    const failure = toFailure(error);
    // EPERM: it is being deleted, because its holder is just letting go.
    return failure.errno === "EBUSY" || failure.errno === "EPERM" ? false : failure;
  }
}

function sideFileOf({ path, how }: Descriptor): string {
  const real = how === "folder" ? fs.realpathSync.native(path) : path;
  return join(
    dirname(real),
    `.holdfast.${basename(real)
      .replace(/^\.holdfast\./, "")
      .slice(0, 230)}.held`,
  );
}

export function* tryLock(fd: number): Work<boolean | Failure> {
  if (hasLibc()) {
    const failure = flock(fd, "try");
    return !failure || refusal(failure);
  }
  // The lock belongs to the open file, which the program shares with us, so it outlives the program.
  if (usesProgram()) return saidBy(yield* tool("flock", ["-n", "3"], fd, { locks: fd }));
  const descriptor = descriptors.get(fd);
  if (!descriptor) return new Failure("EBADF");
  if (descriptor.twin !== undefined) return true;
  return IS_WINDOWS ? bySideFile(descriptor) : byOpeningAgain(fd, descriptor);
}

/** Whether an open of `path` with these flags gets past its lock. */
function opens(path: string, flags: number): boolean | Failure {
  try {
    fs.closeSync(fs.openSync(path, flags));
    return true;
  } catch (error) {
    const failure = toFailure(error);
    // EPERM: on Windows it is being deleted, because its holder is just letting go.
    return failure.errno === "ENOENT" || failure.errno === "EPERM" || (failure.errno !== "EBUSY" && refusal(failure));
  }
}

function* isFree(fd: number): Work<boolean | Failure> {
  if (hasLibc()) {
    const failure = flock(fd, "share") ?? flock(fd, "unlock");
    return !failure || refusal(failure);
  }
  // The program opens the file anew, so that its share ends with it.
  if (usesProgram()) return saidBy(yield* tool("flock", ["-s", "-n", "/proc/self/fd/3", "true"], fd));
  const descriptor = descriptors.get(fd);
  if (!descriptor) return new Failure("EBADF");
  return IS_WINDOWS ? opens(sideFileOf(descriptor), O_RDONLY) : opens(descriptor.path, O_NONBLOCK | MACOS_SHLOCK);
}

/**
 * No system says who holds a `flock`, so we take a share of it for an instant. Shares keep no other share out, and a
 * contender that finds nothing but shares in its way tries again (FILES-12).
 */
export function* isLocked(fd: number): Work<boolean | Failure> {
  const free = yield* isFree(fd);
  return free instanceof Failure ? free : !free;
}
