/**
 * Partial-order reduction in its simplest form, an ample set of one: a step that nobody else can see commutes with
 * every other move, so the search takes it at once and tries no switch or fault before it.
 */
import type { Execution } from "../engine/execution.js";
import type { FaultKind } from "../suite/scenario.js";

/** What can still happen in a run. Each thing that can makes some calls visible. */
export interface Visibility {
  /** A sync matters only to a power cut, and may fail if errors are injected. */
  readonly fsync: boolean;
  /** On Windows an open file blocks a rename. */
  readonly close: boolean;
  /** A pause moves the actor's own clock. */
  readonly monotonic: boolean;
  /** What a handler does may depend on any step. */
  readonly signal: boolean;
}

/** `kinds` are the faults that can still be injected. A `clocked` process learns the time with every answer. */
export function visibilityOf(kinds: readonly FaultKind[], windows: boolean, clocked: boolean): Visibility {
  const has = (...some: FaultKind[]): boolean => some.some((kind) => kinds.includes(kind));
  const timed = clocked && has("pause", "clock-jump");
  return {
    fsync: timed || windows || has("power-cut", "error", "sticky-error"),
    close: timed || windows,
    monotonic: timed || has("pause"),
    signal: has("signal"),
  };
}

/** Whether the next step of `actor` changes nothing that another actor, the oracle or a fault could tell. */
export function isInvisible(execution: Execution, actor: number, visible: Visibility): boolean {
  const { thread, begun, paused, sticky, waitedMs } = execution.actor(actor);
  const call = thread?.calls.length === 1 ? thread.calls[0] : undefined;
  if (!thread || !call || !begun || paused) return false;
  if (call.name === "close") {
    if (visible.close || thread.locks.includes(call.fd)) return false;
  } else if (call.name === "fsync") {
    if (visible.fsync || sticky !== undefined) return false;
  } else if (call.name !== "monotonic" || visible.monotonic) return false;
  if (thread.handles.length > 0 && visible.signal) return false;
  // The oracle sees an operation end.
  const after = thread.advance(
    0,
    call.name === "monotonic" ? waitedMs : undefined,
    execution.now,
    execution.foresee(actor),
  );
  return after.ending === undefined && after.returned === thread.returned && after.marks.length === thread.marks.length;
}
