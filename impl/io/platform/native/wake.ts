/**
 * Wakes a waiter when a lock is released. A blocking `flock` would, but it has no deadline and cannot be aborted, so
 * the waiter watches the lock's file through inotify. A missed or false wake-up costs only time: it tries again anyway.
 */
import { builtin, fs } from "../../builtins.js";
import { bind } from "./libc.js";

const IN_NONBLOCK_CLOEXEC = 0x800 | 0x80000;
const IN_CLOSE = 0x8 | 0x10;
const POLLIN = 1;

const init = bind("int inotify_init1(int)");
const addWatch = bind("int inotify_add_watch(int, const char *, uint32_t)");
const removeWatch = bind("int inotify_rm_watch(int, int)");
const poll = bind("int poll(void *, unsigned long, int)");
const read = bind("long read(int, void *, size_t)");

/** Kept for the life of the thread, since closing one blocks for milliseconds. */
let inotify: unknown;

export interface BlockingWatch {
  /** Blocks until somebody closes the file, as a holder does to let go, or for `ms`. Says whether it was woken. */
  wait(ms: number): boolean;
  close(): void;
}

export function watchBlocking(path: string): BlockingWatch | null {
  // A worker that ends would leave the descriptor open.
  if (!builtin("node:worker_threads").isMainThread) return null;
  const fd = (inotify ??= init(IN_NONBLOCK_CLOEXEC));
  const watch = typeof fd === "number" && addWatch(fd, path, IN_CLOSE);
  if (typeof fd !== "number" || typeof watch !== "number") return null;
  const events = new Uint8Array(4096);
  return {
    wait: (ms) => poll(Int32Array.of(fd, POLLIN), 1, Math.ceil(ms)) === 1 && !!read(fd, events, events.length),
    close: () => void removeWatch(fd, watch),
  };
}

/** Node's own watcher does not report a close, so a holder that sees a waiter calls {@link ring} as well. */
export function watch(path: string, woken: () => void): { close(): void } | null {
  try {
    return fs.watch(path, { persistent: false }, woken).on("error", () => undefined);
  } catch {
    return null;
  }
}

export function ring(path: string): void {
  try {
    fs.utimesSync(path, new Date(), new Date());
  } catch {
    // Only the file's owner may. The waiter's next try comes within milliseconds.
  }
}
