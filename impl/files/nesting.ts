/**
 * Lets the code inside `withLock(path)` lock `path` again without waiting for itself. What counts as inside follows
 * the chain of calls and promises, so an unrelated task of the same process still waits.
 */
import { AsyncLocalStorage } from "node:async_hooks";
import type { Op } from "../../spec/syscalls.js";
import { drive } from "../io/async-driver.js";
import type { AsyncOptions, Options } from "../io/options.js";
import { driveSync } from "../io/sync-driver.js";
import * as sys from "../io/sys.js";
import { busyError, lockPathOf } from "./lock.js";
import { PathQueues, Queue } from "./queue.js";
import { resolveTarget } from "./target.js";

/** One `withLock` callback that is running, or has run. */
interface Section {
  readonly kind: "sync" | "async";
  readonly lockInode: string;
  readonly outer: Section | undefined;
  /** Tasks inside a section share its lock, so they take turns here instead. */
  readonly queue: Queue;
  /** A task that outlives its section must take the lock like anyone else. */
  open: boolean;
}

/** An operation that needs the lock of a path, in its two forms. */
export interface Locking<T> {
  readonly acquiring: () => Op<T>;
  readonly nested: (target: string) => Op<T>;
}

const current = new AsyncLocalStorage<Section>();
/** Spares the tasks of this process from polling against each other, and serves them in order. */
const arrivals = new PathQueues();

/** An asynchronous task cannot finish inside a synchronous section, so it never joins one. */
function* findSection(path: string, task: Section["kind"]): Op<{ section: Section; target: string } | null> {
  let section = current.getStore();
  const { path: target } = yield* resolveTarget(path);
  const lock = yield* sys.stat(lockPathOf(target), "ENOENT");
  while (section && lock !== "ENOENT") {
    const joinable = section.open && (task === "sync" || section.kind === "async");
    if (joinable && section.lockInode === lock.inode) return { section, target };
    section = section.outer;
  }
  return null;
}

export function runLockingSync<T>(path: string, locking: Locking<T>, options: Options): T {
  const found = current.getStore() && driveSync(findSection(path, "sync"));
  if (!found) return driveSync(locking.acquiring(), options);
  // An asynchronous sibling is midway, and cannot finish while we block the thread.
  if (!found.section.queue.idle) throw busyError(path);
  return driveSync(locking.nested(found.target), options);
}

export async function runLocking<T>(path: string, locking: Locking<T>, options: AsyncOptions): Promise<T> {
  // Looked up synchronously, so that a task is in its section's queue before the callback that began it can end.
  const found = current.getStore() && driveSync(findSection(path, "async"));
  if (!found) return arrivals.run(path, options, (left) => drive(locking.acquiring(), left));
  return found.section.queue.run(path, options, (left) => drive(locking.nested(found.target), left));
}

/** Calls `body` as a section of the lock of `target`, which the caller holds. */
export function* inSection<T>(target: string, body: () => T | Promise<T>, kind: Section["kind"]): Op<T> {
  const { inode } = yield* sys.stat(lockPathOf(target));
  const section: Section = { kind, lockInode: inode, outer: current.getStore(), queue: new Queue(), open: true };
  const enter = (): T | Promise<T> => current.run(section, body);
  const enterAndDrain = async (): Promise<T> => {
    try {
      return await enter();
    } finally {
      // Tasks that the callback began and did not await still rely on the lock.
      while (!section.queue.idle) await section.queue.run(target, { timeoutMs: Infinity }, async () => undefined);
      section.open = false;
    }
  };
  try {
    return yield* sys.invoke(kind === "async" ? enterAndDrain : enter);
  } finally {
    section.open = false;
  }
}
