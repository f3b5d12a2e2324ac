import type { Hold, LockWait, LockWaits } from "./holds.js";
import { after, soon } from "./timers.js";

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
