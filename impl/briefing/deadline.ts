/** BRIEFING-11: one deadline for all that a call waits for, its turn in a burst included. */
import { DEADLINE_MS } from "../../spec/briefing/limits.js";
import { currentFrame } from "../runtime/callbacks.js";
import { takeSlot, type Slot } from "../runtime/slots.js";
import { HoldfastError } from "../sys/errors.js";
import { after, onAbort, soon } from "../sys/timers.js";

export interface Limits {
  /** For the whole call. The default is 5,000. */
  readonly timeoutMs?: number | undefined;
  /** Ends the call with the code `aborted`. */
  readonly signal?: AbortSignal | undefined;
}

/** Runs `work`, whose signal fires once the call is over. `awaited` names what a `timeout` was waiting for. */
export async function withinDeadline<T>(
  { timeoutMs = DEADLINE_MS, signal }: Limits,
  awaited: () => string,
  work: (ending: AbortSignal) => Promise<T>,
): Promise<T> {
  const ending = new AbortController();
  const cancels: (() => void)[] = [];
  let slot: Slot | undefined;
  async function inTurn(): Promise<T> {
    // A connection is a descriptor, so a burst queues as calls on files do.
    await new Promise<void>((resolve) => (slot = takeSlot({ within: currentFrame("async"), awaits: true }, resolve)));
    ending.signal.throwIfAborted();
    slot?.setWaiting(true);
    return work(ending.signal);
  }
  try {
    return await new Promise<T>((resolve, reject) => {
      const abort = (): void => reject(new HoldfastError("aborted", "the operation was aborted"));
      const expire = (): void =>
        reject(new HoldfastError("timeout", `${awaited()} did not answer in full within ${timeoutMs} ms`));
      if (signal?.aborted) return abort();
      // BRIEFING-11: one timer for the whole call, and not the global one, which a host may have faked.
      cancels.push(onAbort(signal, abort), after(timeoutMs, expire));
      inTurn().then(resolve, reject);
    });
  } finally {
    for (const cancel of cancels) cancel();
    // Lets go of a body that we did not read, and kills a git that is still at work.
    ending.abort();
    // Not at once: `fetch` takes a turn of the event loop to offer the connection to the next request.
    soon(() => slot?.free());
  }
}
