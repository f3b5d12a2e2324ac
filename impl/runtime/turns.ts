/** Orders the asynchronous calls of this thread on one file: first come, first served. */
import { basename, dirname, fs, IS_WINDOWS, join, monotonicMs, shared } from "../sys/builtins.js";
import { after, soon } from "../sys/timers.js";
import { currentFrame, innermostOpen, isInside, type Frame } from "./callbacks.js";
import { isHeld, type Hold, type Holder } from "./holds.js";
import type { Request } from "./request.js";
import { takeSlot, type Slot, type SlotRequest } from "./slots.js";

const queues = shared("turns", () => new Map<string, Queue>());

/** FILES-13: one name for all spellings of a path, whether or not the file exists yet. */
function identify(path: string): string {
  try {
    return fs.realpathSync.native(path);
  } catch {
    const folder = dirname(path);
    const name = IS_WINDOWS ? basename(path).toLowerCase() : basename(path);
    return folder === path ? path : join(identify(folder), name);
  }
}

export class Queue {
  readonly #file: string;
  readonly #tickets = new Set<Ticket>();
  /** The tickets that were made inside some callback. Only these can go out of turn. */
  readonly #nested = new Set<Ticket>();
  readonly #lockFree = new Set<Ticket>();
  #stalled = 0;
  #stalledSince = 0;
  #stalledMs = 0;
  /** No waiting ticket has an earlier deadline. */
  #earliest = Infinity;
  #cancelTimer: (() => void) | undefined;

  private constructor(file: string) {
    this.#file = file;
  }

  static of(file: string): Queue {
    const queue = queues.get(file) ?? new Queue(file);
    queues.set(file, queue);
    return queue;
  }

  /** The queue of `path`, if any call is in it. */
  static find(path: string): Queue | undefined {
    return queues.size === 0 ? undefined : queues.get(identify(path));
  }

  /** Runs only while a call waits for a lock or a promise, so time behind calls that are working is not a timeout. */
  get clock(): number {
    return this.#stalledMs + (this.#stalled > 0 ? monotonicMs() - this.#stalledSince : 0);
  }

  get tickets(): Iterable<Ticket> {
    return this.#tickets;
  }

  /** Those that come before a call made in `frame`. Inside a callback of this file's, the calls outside it come after. */
  aheadOf(frame: Frame | undefined): Ticket[] {
    while (frame && !(frame.file !== undefined && identify(frame.file) === this.#file))
      frame = innermostOpen(frame.outer);
    return [...this.#tickets].filter(({ madeIn }) => !frame || isInside(madeIn, frame));
  }

  add(ticket: Ticket): void {
    this.#tickets.add(ticket);
    if (ticket.within) this.#nested.add(ticket);
    if (ticket.lockFree) this.#lockFree.add(ticket);
    this.admitNext();
    if (ticket.deadline >= this.#earliest) return;
    this.#earliest = ticket.deadline;
    this.#setTimer();
  }

  remove(ticket: Ticket): void {
    this.#nested.delete(ticket);
    this.#lockFree.delete(ticket);
    if (!this.#tickets.delete(ticket)) return;
    if (this.#tickets.size > 0) return this.admitNext();
    queues.delete(this.#file);
    this.#cancelTimer?.();
  }

  /**
   * FILES-13: whose turn it is. Usually the oldest ticket's. But if that one is running a callback, or waits for a lock
   * whose holder is, it cannot end before the calls made inside that callback, so the turn is theirs. If it waits for
   * a handle, we cannot tell which calls are its owner's, so all that need no lock go ahead.
   */
  next(): Ticket | undefined {
    let [ticket] = this.#tickets;
    for (const seen = new Set<Frame>(); ticket?.admitted;) {
      // FILES-13: a holder that has let go has ended too, and the ticket is about to be woken.
      const { blockedBy } = ticket;
      if (blockedBy?.holder.ended && isHeld(blockedBy)) return this.#lockFree.values().next().value ?? ticket;
      const frame = ticket.frame ?? blockedBy?.holder.frame;
      if (!frame || seen.has(frame)) break;
      seen.add(frame);
      const inner = this.#firstInside(frame);
      if (!inner) break;
      ticket = inner;
    }
    return ticket;
  }

  #firstInside(frame: Frame): Ticket | undefined {
    for (const ticket of this.#nested) if (isInside(ticket.within, frame)) return ticket;
    return undefined;
  }

  admitNext(): void {
    const ticket = this.next();
    if (ticket && !ticket.admitted) ticket.admit();
  }

  /** Runs the clock until the returned function is called. */
  stall(): () => void {
    if (this.#stalled++ === 0) this.#stalledSince = monotonicMs();
    this.admitNext();
    // FILES-15: a call that polls for a lock stalls anew each time, and must not keep putting the timer off.
    if (!this.#cancelTimer) this.#setTimer();
    return () => {
      if (--this.#stalled === 0) this.#stalledMs += monotonicMs() - this.#stalledSince;
    };
  }

  #setTimer(): void {
    this.#cancelTimer?.();
    const isDue = this.#stalled > 0 && this.#tickets.size > 0;
    this.#cancelTimer = isDue ? after(this.#earliest - this.clock, () => this.#expire()) : undefined;
  }

  #expire(): void {
    if (this.#stalled === 0) return this.#setTimer();
    const now = this.clock;
    this.#earliest = Infinity;
    for (const ticket of this.#tickets) {
      if (ticket.admitted) continue;
      if (ticket.deadline <= now) ticket.expire();
      else this.#earliest = Math.min(this.#earliest, ticket.deadline);
    }
    this.#setTimer();
  }
}

/** The call that a ticket stands for. */
export interface Bearer {
  /** Its turn on the file has come. */
  admitted(): void;
  /** Its deadline has passed before it could begin. */
  expire(): void;
  /** A Sync call wants it taken as far as it can go without waiting. */
  hurry(): void;
}

/** An asynchronous call's place: in the queue of its file, and then among the slots. */
export class Ticket implements Holder {
  readonly within = currentFrame("async");
  /** That, or the synchronous callback in which the call was made, though it ends outside. */
  readonly madeIn = currentFrame("sync");
  readonly bearer: Bearer;
  /** As {@link identify} names it. */
  readonly file: string | undefined;
  /** On the queue's clock. */
  readonly deadline: number;
  readonly lockFree: boolean;
  readonly streams: boolean;
  /** What is left of the caller's time to wait for a lock. */
  timeoutMs: number;
  frame: Frame | undefined;
  /** The lock of this thread that it waits for. */
  blockedBy: Hold | undefined;
  admitted = false;
  hurried = false;
  ended = false;
  #queue: Queue | undefined;
  #slot: Slot | undefined;

  constructor(bearer: Bearer, { file, lockFree = false, isPatient, awaits }: Request<unknown>, timeoutMs: number) {
    this.bearer = bearer;
    this.file = file === undefined ? undefined : identify(file);
    this.#queue = this.file === undefined ? undefined : Queue.of(this.file);
    this.deadline = isPatient ? Infinity : (this.#queue?.clock ?? 0) + timeoutMs;
    this.lockFree = lockFree;
    this.streams = awaits === "stream";
    this.timeoutMs = timeoutMs;
  }

  /** All that wait for the same file, this one included, in their order. */
  get queued(): Iterable<Ticket> {
    return this.#queue?.tickets ?? [];
  }

  join(): void {
    if (this.#queue) this.#queue.add(this);
    else this.admit();
  }

  admit(): void {
    this.admitted = true;
    if (this.#queue && this.deadline < Infinity) this.timeoutMs = Math.max(0, this.deadline - this.#queue.clock);
    this.bearer.admitted();
  }

  /** `granted` is never called at once: a loop of calls must not starve timers, and calls made together can be grouped. */
  takeSlot(granted: () => void, request: Omit<SlotRequest, "within"> = {}): void {
    this.#slot = takeSlot({ ...request, within: this.within }, () => soon(granted));
  }

  expire(): void {
    this.bearer.expire();
  }

  hurry(): void {
    this.bearer.hurry();
  }

  /** Marks a wait for a lock or a promise, which ends when the returned function is called. */
  stall(): () => void {
    const unstall = this.#queue?.stall();
    this.#slot?.setWaiting(true);
    return () => (unstall?.(), this.#slot?.setWaiting(false));
  }

  leaveQueue(): void {
    const queue = this.#queue;
    this.#queue = undefined;
    queue?.remove(this);
  }

  freeSlot(): void {
    this.#slot?.free();
  }
}
