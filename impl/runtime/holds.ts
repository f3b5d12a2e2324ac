/**
 * The locks that this thread holds. The kernel knows only that a lock is taken. We also know by whom, so a call can
 * borrow the lock of a section that it is inside, be woken by the holder, or be told that it waits for itself.
 */
import { Failure } from "../../spec/syscalls.js";
import { monotonicMs, shared } from "../sys/builtins.js";
import { close, descriptors, inodeOf } from "../sys/descriptors.js";
import { HoldfastError } from "../sys/errors.js";
import { tryLock } from "../sys/locks.js";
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

/** What stands between a caller and its lock: a hold of this thread, or else another process. */
export type LockWait = { readonly ms: number } & (
  { readonly hold: Hold; readonly contender?: undefined } | { readonly hold?: undefined; readonly contender: Contender }
);

export type LockWaits = Generator<LockWait, boolean | Failure, void>;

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

export function tryOnce(holder: Holder, fd: number): boolean | Failure {
  const reply = tryLock(fd);
  return reply === true ? record(fd, holder) : reply;
}

/** Takes the lock of `fd`. It yields whenever its driver must wait, and gives false after `timeoutMs`. */
export function* acquire(holder: Holder, fd: number, timeoutMs: number): LockWaits {
  const contender = new Contender(fd);
  const deadline = monotonicMs() + timeoutMs;
  try {
    for (;;) {
      const leftMs = Math.max(0, deadline - monotonicMs());
      // Inside a callback the lock is likely ours, and without the addon a try starts a program.
      let hold = holder.within && holdOn(fd);
      if (!hold) {
        const reply = contender.tryLock(leftMs === 0);
        if (reply !== false) return reply instanceof Failure ? reply : record(fd, holder);
        hold = holdOn(fd);
      }
      if (hold && mayBorrow(holder, hold)) return record(fd, holder, hold);
      if (hold) {
        contender.leaveLine();
        yield { ms: leftMs, hold };
      } else if (leftMs > 0) yield { ms: leftMs, contender };
      if (leftMs === 0 && (!hold || isHeld(hold))) return false;
    }
  } finally {
    contender.leaveLine();
  }
}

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

/**
 * Sits out each of `waits` on the event loop, and calls `done` with their result or their exception. `blockedBy` is
 * told which hold of this thread is in the way. The returned function gives up.
 */
export function followLockWaits(
  waits: LockWaits,
  first: LockWait,
  done: (reply: unknown, thrown?: boolean) => void,
  blockedBy: (hold: Hold | undefined) => void,
): () => void {
  let stopPause: (() => void) | undefined;

  function pause({ ms, hold, contender }: LockWait): void {
    const cancel = contender ? contender.wait(ms, retry) : after(ms, retry);
    // Not at once, since the holder is in the middle of a step.
    const woken = (): void => (hold?.waiters.delete(woken), soon(retry));
    hold?.waiters.add(woken);
    stopPause = () => {
      stopPause = undefined;
      cancel();
      hold?.waiters.delete(woken);
      blockedBy(undefined);
    };
    blockedBy(hold);
  }

  function retry(): void {
    if (!stopPause) return;
    stopPause();
    let state: ReturnType<LockWaits["next"]>;
    try {
      state = waits.next();
    } catch (error) {
      return done(error, true);
    }
    if (state.done) done(state.value);
    else pause(state.value);
  }

  pause(first);
  return () => {
    stopPause?.();
    waits.return(false);
  };
}
