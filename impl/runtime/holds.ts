/**
 * The locks that this thread holds. The kernel knows only that a lock is taken. We also know by whom, so a call can
 * borrow the lock of a section that it is inside, be woken by the holder, or be told that it waits for itself.
 */
import { Failure } from "../../spec/syscalls.js";
import { shared } from "../sys/builtins.js";
import { close, descriptors, inodeOf } from "../sys/descriptors.js";
import { HoldfastError } from "../sys/errors.js";
import type { Errand } from "../sys/programs.js";
import { tryLock, usesProgram } from "../sys/locks.js";
import { after, soon } from "../sys/timers.js";
import { Contender } from "../sys/waiting.js";
import { isInside, type Frame } from "./callbacks.js";

/** A call that is under way, as the locks see it. */
export interface Holder {
  /** The callback that it was made inside. */
  readonly within: Frame | undefined;
  /** Its own callback, while that runs. */
  frame: Frame | undefined;
  /** Set once the call is over. A lock that it still has then belongs to a handle. */
  ended?: boolean;
  /** Takes an asynchronous call as far as it can go without waiting. */
  hurry?(): void;
  /** Set while a Sync call does its work. */
  readonly hurried?: boolean;
}

export interface Hold {
  readonly fd: number;
  readonly path: string | undefined;
  readonly holder: Holder;
  inode?: string;
  readonly lender?: Hold | undefined;
  borrower?: Hold | undefined;
  /** Set if the holder let go while the lock was lent. */
  closeLater?: (() => void) | undefined;
  /** Called when the lock is released, lent or given back. */
  readonly waiters: Set<() => void>;
}

/** A wait of at most `ms` for a hold of this thread. */
export interface HoldWait {
  readonly hold: Hold;
  readonly ms: number;
}

/** A call's errands, and its waits for this thread. */
export type Waits<T = unknown> = Generator<Errand | HoldWait, T, unknown>;

export const isHoldWait = (wait: Errand | HoldWait): wait is HoldWait => typeof wait === "object" && "hold" in wait;

const holds = shared("holds", () => new Map<number, Hold>());

/** The innermost hold on the file of `fd`. Inodes are looked up only here, so a free lock costs no extra call. */
function holdOn(fd: number): Hold | undefined {
  if (holds.size === 0) return undefined;
  const inode = inodeOf(fd);
  for (const hold of holds.values()) if (!hold.borrower && (hold.inode ??= inodeOf(hold.fd)) === inode) return hold;
  return undefined;
}

function wake(hold: Hold | undefined): void {
  for (const waiter of [...(hold?.waiters ?? [])]) waiter();
}

function record(fd: number, holder: Holder, lender?: Hold): true {
  const hold: Hold = { fd, path: descriptors.get(fd)?.path, holder, lender, waiters: new Set() };
  holds.set(fd, hold);
  if (lender) lender.borrower = hold;
  return true;
}

export function selfWaitError({ path }: Hold, reason: string): HoldfastError {
  return new HoldfastError("busy", `${path} is held by this process, so the call would wait for itself: ${reason}`, {
    path,
  });
}

export function* tryOnce(holder: Holder, fd: number): Waits<boolean | Failure> {
  const reply = yield* tryLock(fd);
  return reply === true ? record(fd, holder) : reply;
}

/** Takes the lock of `fd`. It yields whenever its driver must wait, and gives false after `timeoutMs`. */
export function* acquire(holder: Holder, fd: number, timeoutMs: number): Waits<boolean | Failure> {
  const contender = new Contender(fd, timeoutMs);
  try {
    for (;;) {
      const { leftMs } = contender;
      // Inside a callback the lock is likely ours, and without the addon a try starts a program.
      let hold = holder.within || usesProgram() ? holdOn(fd) : undefined;
      if (!hold) {
        // FILES-13: if it gave way to another process now, the Sync call would overtake it.
        const reply = yield* contender.tryLock(leftMs === 0 || holder.hurried === true);
        if (reply !== false) return reply instanceof Failure ? reply : record(fd, holder);
        hold = holdOn(fd);
      }
      if (!hold) {
        if (yield* contender.pause(leftMs)) continue;
        return false;
      }
      if (mayBorrow(holder, hold)) return record(fd, holder, hold);
      contender.leaveLine();
      yield { hold, ms: leftMs };
      if (leftMs === 0 && isHeld(hold)) return false;
    }
  } finally {
    contender.leaveLine();
  }
}

/** FILES-14: a call inside a section borrows its lock. */
function mayBorrow(holder: Holder, hold: Hold): boolean {
  const owner = hold.holder;
  if (owner === holder) throw selfWaitError(hold, "it has taken this lock already, by another name");
  if (!isInside(holder.within, owner.frame)) return false;
  if (owner.frame?.section) return true;
  throw selfWaitError(hold, "it was made inside the callback of an update of the same file");
}

export const isHeld = (hold: Hold): boolean => holds.get(hold.fd) === hold;

/** Closes `fd`, and passes on its lock if it has one. */
export function release(fd: number): void {
  const hold = holds.get(fd);
  // FILES-14: a section keeps its lock until the call that has borrowed it has ended.
  if (hold?.borrower) {
    hold.closeLater = () => release(fd);
    return;
  }
  holds.delete(fd);
  try {
    close(fd);
  } catch {
    // The descriptor is gone whatever `close` says.
  }
  if (hold?.lender) hold.lender.borrower = undefined;
  hold?.lender?.closeLater?.();
  wake(hold);
}

/** Calls `woken` when another try is worth while, unless the returned function is called first. */
export function waitForHold({ hold, ms }: HoldWait, woken: () => void): () => void {
  const cancel = after(ms, woken);
  // Not at once, since the holder is in the middle of a step.
  const wake = (): void => (hold.waiters.delete(wake), soon(woken));
  hold.waiters.add(wake);
  return () => (cancel(), void hold.waiters.delete(wake));
}
