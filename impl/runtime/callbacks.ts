/**
 * Tells which of the user's callbacks a call is made inside. What counts as inside follows the chain of calls and
 * promises, so an unrelated task of the same process is outside.
 */
import type { AsyncLocalStorage } from "node:async_hooks";
import { builtin, shared } from "../sys/builtins.js";

/** One run of a callback. It refers to no call, so a chain of callbacks that each schedule the next keeps no memory. */
export interface Frame {
  /** Whether calls inside may use the locks of the call that runs the callback. */
  readonly section: boolean;
  /** The file of that call. An asynchronous one has it as `turns.ts` names it. */
  readonly file: string | undefined;
  outer: Frame | undefined;
  open: boolean;
  /** The asynchronous calls on `file` that were made inside and have not ended. */
  readonly unfinished: Set<Promise<unknown>>;
  /** Whether a call inside is using the slot of the call that runs the callback. */
  slotLent: boolean;
}

const state = shared("callbacks", () => ({
  storage: undefined as AsyncLocalStorage<Frame> | undefined,
  openAsync: 0,
  /** A synchronous callback needs no storage, which slows every promise of the process while it is in use. */
  sync: undefined as Frame | undefined,
}));

export function innermostOpen(frame: Frame | undefined): Frame | undefined {
  while (frame && !frame.open) frame = frame.outer;
  return frame;
}

/** An asynchronous call cannot end inside a synchronous callback, so it is never counted as inside one. */
export function currentFrame(call: "sync" | "async"): Frame | undefined {
  return innermostOpen((call === "sync" ? state.sync : undefined) ?? state.storage?.getStore());
}

export function isInside(inner: Frame | undefined, frame: Frame | undefined): boolean {
  while (inner && inner !== frame) inner = inner.outer;
  return inner?.open === true;
}

export function newFrame(outer: Frame | undefined, section: boolean, file?: string): Frame {
  return { section, file, outer: innermostOpen(outer), open: true, unfinished: new Set(), slotLent: false };
}

function close(frame: Frame): void {
  frame.open = false;
  frame.outer = innermostOpen(frame.outer);
}

function withSyncFrame<T>(frame: Frame | undefined, callback: () => T): T {
  const before = state.sync;
  state.sync = frame;
  try {
    return callback();
  } finally {
    state.sync = before;
  }
}

export function runInSyncFrame<T>(frame: Frame, callback: () => T): T {
  try {
    return withSyncFrame(frame, callback);
  } finally {
    close(frame);
  }
}

/** The frame stays open until {@link closeAsyncFrame}. */
export function runInAsyncFrame<T>(frame: Frame, callback: () => T): T {
  const storage = (state.storage ??= new (builtin("node:async_hooks").AsyncLocalStorage)<Frame>());
  state.openAsync++;
  return withSyncFrame(undefined, () => storage.run(frame, callback));
}

export function closeAsyncFrame(frame: Frame): void {
  close(frame);
  if (--state.openAsync === 0) state.storage?.disable();
}

export const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === "function";

export const isAsyncFunction = (value: unknown): boolean =>
  Object.prototype.toString.call(value) === "[object AsyncFunction]";

/** Runs a section's body, and then waits for the calls on its file that the body made and did not await. */
export async function finishingCalls({ unfinished }: Frame, body: () => unknown): Promise<unknown> {
  try {
    return await body();
  } finally {
    while (unfinished.size > 0) await Promise.all(unfinished);
  }
}

/**
 * A call that a section makes on its own file and does not await still runs under the section's lock. So that section,
 * if `within` is inside one, stays open until the returned function is called.
 */
export function keepSectionOpen(within: Frame | undefined, file: string | undefined): () => void {
  let frame = within;
  while (frame && !(frame.section && frame.file === file)) frame = innermostOpen(frame.outer);
  if (!frame) return () => undefined;
  const { unfinished } = frame;
  let end: () => void;
  const ended = new Promise<void>((resolve) => (end = resolve));
  unfinished.add(ended);
  return () => (unfinished.delete(ended), end());
}
