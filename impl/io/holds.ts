/**
 * The locks that this thread holds. The kernel knows only that a lock is taken. We also know by whom, so a call can
 * borrow the lock of a section that it is inside, be woken by the holder, or be told that it waits for itself.
 */
import { Failure } from "../../spec/syscalls.js";
import { monotonicMs } from "./builtins.js";
import { isInside, type Frame } from "./callbacks.js";
import { HoldfastError } from "./errors.js";
import { close, descriptors, inodeOf } from "./platform/descriptors.js";
import { tryLock } from "./platform/locks.js";
import { Contender } from "./platform/waiting.js";
import { shared } from "./shared.js";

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
  readonly contender?: Contender | undefined;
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

function record(fd: number, holder: Holder, { lender, contender }: Pick<Hold, "lender" | "contender"> = {}): true {
  const hold: Hold = { fd, path: descriptors.get(fd)?.path, holder, lender, contender, waiters: new Set() };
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
        if (reply !== false) return reply instanceof Failure ? reply : record(fd, holder, { contender });
        hold = holdOn(fd);
      }
      if (hold && mayBorrow(holder, hold)) return record(fd, holder, { lender: hold });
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
    if (hold?.contender) hold.contender.release(() => close(fd));
    else close(fd);
  } catch {
    // The descriptor is gone whatever `close` says.
  }
  if (hold?.lender) hold.lender.borrower = undefined;
  hold?.lender?.closeLater?.();
  wake(hold);
}
