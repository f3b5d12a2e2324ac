/** Opens and closes descriptors, and remembers what each was opened for. */
import type { OpenMode, Pin } from "../../spec/syscalls.js";
import { fs, IS_LINUX, IS_WINDOWS } from "./builtins.js";

const { O_APPEND, O_CREAT, O_DIRECTORY, O_EXCL, O_NOCTTY, O_NONBLOCK, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY } =
  fs.constants;
/** Windows has neither flag, and an undefined one counts as 0. */
const NEVER_BLOCK = O_NONBLOCK | O_NOCTTY;

const OPEN_FLAGS: Readonly<Record<OpenMode, number>> = {
  read: O_RDONLY | NEVER_BLOCK,
  write: O_WRONLY | NEVER_BLOCK,
  // Windows syncs a folder only through a handle that may write.
  folder: IS_WINDOWS ? O_RDWR : O_RDONLY | O_DIRECTORY,
  "create-new": O_RDWR | O_CREAT | O_EXCL,
  append: O_RDWR | O_CREAT | O_APPEND | NEVER_BLOCK,
  truncate: O_WRONLY | O_CREAT | O_TRUNC | NEVER_BLOCK,
};

export interface Descriptor {
  readonly path: string;
  readonly how: OpenMode;
  /** A second descriptor that holds the lock of this one, where a lock can be taken only by opening. */
  twin?: number;
  /** Called when it is closed. */
  onClose?: () => void;
  /** The bytes written so far. */
  written: number;
  /** Once a write has given its own position, the kernel's position lags, so every later write must give one too. */
  positioned?: boolean;
  /** Set while the thread pool may still write here. Closing would let it write into whatever gets the number next. */
  pooledWrite?: Promise<unknown> | undefined;
}

export const descriptors = new Map<number, Descriptor>();

/** `path` is what the protocol calls the file, and `reached` is the way to it. */
export function open(path: string, how: OpenMode, mode: number, noFollow = false, reached = path): number {
  const fd = fs.openSync(reached, OPEN_FLAGS[how] | (noFollow ? fs.constants.O_NOFOLLOW : 0), mode);
  descriptors.set(fd, { path, how, written: 0 });
  return fd;
}

export const pathOf = (fd: number): string => descriptors.get(fd)?.path ?? "";

let canPin: boolean | undefined;

/** Node has no `openat`, but Linux gives each descriptor a path. Elsewhere a pin changes nothing. */
export function through(pin: Pin, path: string): string {
  canPin ??= IS_LINUX && !("permission" in process && process.permission) && fs.existsSync("/proc/self/fd");
  return canPin ? `/proc/self/fd/${pin.fd}/.${path.slice(pin.path.length)}` : path;
}

export function inodeOf(fd: number): string {
  const { dev, ino } = fs.fstatSync(fd, { bigint: true });
  return `${dev}:${ino}`;
}

export function write(fd: number, bytes: Uint8Array): number {
  const descriptor = descriptors.get(fd);
  const count = fs.writeSync(fd, bytes, 0, bytes.length, descriptor?.positioned ? descriptor.written : null);
  if (descriptor) descriptor.written += count;
  return count;
}

export function close(fd: number): void {
  const { twin, pooledWrite, onClose } = descriptors.get(fd) ?? {};
  descriptors.delete(fd);
  onClose?.();
  if (twin !== undefined) fs.closeSync(twin);
  if (pooledWrite) void pooledWrite.then(() => fs.close(fd, () => undefined));
  else fs.closeSync(fd);
}

/** How many descriptors this process may have open. Node raises the soft limit to the hard one as it starts. */
export function descriptorLimit(): number {
  try {
    return Number(/^Max open files +(\d+)/m.exec(fs.readFileSync("/proc/self/limits", "latin1"))?.[1] ?? 1024);
  } catch {
    return 1024;
  }
}
