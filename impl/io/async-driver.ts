/**
 * Runs an operation without blocking the event loop on a lock, a sync or a large transfer.
 *
 * A task waits for its turn on its file, then for a slot, and then steps its operation. It is a state machine and not
 * an `async` function, so that a Sync call that comes later can step it to its end first.
 */
import { Failure, type Call, type Op } from "../../spec/syscalls.js";
import { builtin } from "./builtins.js";
import { closeAsyncFrame, currentFrame, innermostOpen, isAsyncFunction, isThenable } from "./callbacks.js";
import { finishingCalls, newFrame, runInAsyncFrame, type Frame } from "./callbacks.js";
import { busyError, callError, unconfirmed, type HoldfastError } from "./errors.js";
import { acquire, release, tryOnce, type Hold, type LockWaits } from "./holds.js";
import { followLockWaits } from "./lock-waits.js";
import { demand, onDemand } from "./on-demand.js";
import { settingsOf, type AsyncOptions, type Settings } from "./options.js";
import { perform } from "./perform.js";
import { isLoss, startPooled } from "./pool.js";
import { Progress, type Follower, type Request } from "./request.js";
import { onAbort } from "./signals.js";
import { takeSlot, type Slot } from "./slots.js";
import * as sys from "./sys.js";
import { after, soon } from "./timers.js";
import { identify, Queue, type Ticket } from "./turns.js";

const ABORTED = new Failure("ECANCELED");
/** In place of a reply that will come later. */
const PENDING = Symbol("pending");

type Outcome = { readonly value: unknown } | { readonly error: unknown };
/** A call that was on the thread pool when a Sync function made it again. */
type Abandoned = readonly [Call, Promise<unknown>];
type Resume = (reply: unknown, thrown?: boolean) => void;

/** What a task is waiting for. */
interface Wait {
  /** Stops the timers and listeners of the wait. */
  readonly cancel?: () => void;
  /** Gets the reply without waiting, where that is possible. */
  readonly hurry?: () => unknown;
  /** Whether an abort ends it. */
  readonly abortable?: boolean;
}

class Task implements Ticket {
  readonly within = currentFrame("async");
  declare readonly promise: Promise<unknown>;
  declare readonly deadline: number;
  declare readonly lockFree: boolean;
  declare readonly streams: boolean;
  frame: Frame | undefined;
  admitted = false;
  ended = false;
  blockedBy: Hold | undefined;

  readonly #request: Request<unknown>;
  readonly #settings: Settings;
  readonly #signal: AbortSignal | undefined;
  readonly #ignoreSignal: () => void;
  /** Callbacks run in the caller's context, whichever call woke the task. */
  readonly #context = new (builtin("node:async_hooks").AsyncResource)("holdfast");
  readonly #file: string | undefined;
  readonly #followers = new Map<Task, Outcome | undefined>();
  /** The followers taken last. They keep their places in the queue, so that they can be given back. */
  readonly #latest = new Set<Task>();
  readonly #abandoned: Abandoned[] = [];
  #settle!: (outcome: Outcome | Promise<Outcome>) => void;
  #queue: Queue | undefined;
  #slot: Slot | undefined;
  #progress: Progress<unknown> | undefined;
  #wait: (Wait & { readonly resume: Resume }) | undefined;
  /** Whose callback the next `invoke` runs: ours, or a follower's. */
  #caller: Task = this;
  #timeoutMs: number;
  #openCount = 0;
  #hurried = false;

  constructor(request: Request<unknown>, settings: Settings, signal: AbortSignal | undefined) {
    this.#request = request;
    this.#settings = settings;
    this.#signal = request.ownsSignal ? undefined : signal;
    this.#timeoutMs = settings.timeoutMs;
    this.lockFree = request.lockFree === true;
    this.streams = request.awaits === "stream";
    this.promise = new Promise<Outcome>((resolve) => (this.#settle = resolve)).then((outcome) => {
      if ("error" in outcome) throw outcome.error;
      return outcome.value;
    });
    this.#ignoreSignal = onAbort(this.#signal, () => this.#abort());
    this.#file = request.file === undefined ? undefined : identify(request.file);
    this.#queue = this.#file === undefined ? undefined : Queue.of(this.#file);
    this.deadline = this.lockFree ? Infinity : (this.#queue?.clock ?? 0) + settings.timeoutMs;
    this.#keepSectionOpen();
    if (this.#queue) this.#queue.add(this);
    else this.admit();
  }

  /** A call that a section makes on its own file and does not await still runs under the section's lock. */
  #keepSectionOpen(): void {
    let frame = this.within;
    while (frame && !(frame.section && frame.file === this.#file)) frame = innermostOpen(frame.outer);
    if (!frame) return;
    const { unfinished } = frame;
    const settle = this.#settle;
    let end: () => void;
    const ended = new Promise<void>((resolve) => (end = resolve));
    unfinished.add(ended);
    this.#settle = (outcome) => (unfinished.delete(ended), settle(outcome), end());
  }

  admit(): void {
    this.admitted = true;
    if (this.#queue && this.deadline < Infinity) this.#timeoutMs = Math.max(0, this.deadline - this.#queue.clock);
    // Never at once: a loop of calls must not starve timers, and calls made together can then be batched.
    this.#slot = takeSlot(this.within, () => soon(() => this.#start()));
  }

  expire(): void {
    this.#end({ error: busyError(this.#request.file ?? "") });
  }

  get #awaits(): boolean {
    return this.#request.awaits !== undefined || isAsyncFunction(this.#request.callback);
  }

  hurry(): void {
    if (this.#hurried) return;
    this.#hurried = true;
    try {
      if (!this.#progress && !this.#awaits) this.#start();
      else if (this.#wait?.hurry) this.#wait.resume(this.#wait.hurry());
    } finally {
      this.#hurried = false;
    }
  }

  #abort(): void {
    if (!this.#progress)
      this.#end({ error: callError("wait", "ECANCELED", this.#request.file ? [this.#request.file] : []) });
    else if (this.#wait?.abortable && this.#aborted) this.#wait.resume(ABORTED);
  }

  /** Once we work for others too, our own signal can stop only our own callback. */
  get #aborted(): boolean {
    return this.#signal?.aborted === true && !this.#progress?.committed && this.#followers.size === 0;
  }

  #start(): void {
    if (this.#progress || this.ended) return;
    this.admitted = true;
    try {
      this.#progress = new Progress(this.#request, (limit) => this.#takeFollowers(limit) as never);
    } catch (error) {
      return this.#end({ error });
    }
    this.#run(this.#progress, undefined, false);
  }

  #run(progress: Progress<unknown>, reply: unknown, thrown: boolean): void {
    while (reply !== PENDING) {
      let state: IteratorResult<Call, unknown>;
      try {
        state = progress.step(reply, thrown);
      } catch (error) {
        return this.#end({ error: progress.failure(error) });
      }
      if (state.done) return this.#end({ value: state.value });
      try {
        [reply, thrown] = [this.#answer(state.value, progress), false];
      } catch (error) {
        [reply, thrown] = [error, true];
      }
    }
  }

  /** `begin` starts the wait, and must not call `resume` before it returns. */
  #suspend(begin: (resume: Resume) => Wait): typeof PENDING {
    const resume: Resume = (reply, thrown = false) => {
      if (this.#wait !== wait) return;
      this.#wait = undefined;
      wait.cancel?.();
      this.#run(this.#progress as Progress<unknown>, reply, thrown);
    };
    const wait = { ...begin(resume), resume };
    this.#wait = wait;
    return PENDING;
  }

  #await(reply: PromiseLike<unknown>, wait: Wait = {}): typeof PENDING {
    return this.#suspend((resume) => (void Promise.resolve(reply).then(resume, (error) => resume(error, true)), wait));
  }

  /** Marks a wait for a lock or a promise, which ends when the returned function is called. */
  #stall(): () => void {
    const unstall = this.#queue?.stall();
    this.#slot?.setWaiting(true);
    return () => (unstall?.(), this.#slot?.setWaiting(false));
  }

  /** An abort lands only on a lock, a wait, a callback or a write, so that clean-ups still run. */
  #answer(call: Call, progress: Progress<unknown>): unknown {
    const now = (): unknown => perform(call, this.#settings);
    switch (call.name) {
      case "invoke":
        return this.#invoke(call, progress);
      case "flock":
        return call.wait ? this.#waitForLock(acquire(this, call.fd, this.#timeoutMs)) : tryOnce(this, call.fd);
      case "open": {
        const fd = now();
        if (typeof fd === "number") this.#openCount++;
        return fd;
      }
      case "close":
        this.#openCount--;
        return release(call.fd);
      case "sleep":
        if (!call.retry) return this.#sleep(call.ms);
        return this.#hurried
          ? now()
          : this.#suspend((resume) => ({ cancel: after(call.ms, () => resume(undefined)), hurry: now }));
      case "run":
        return this.#hurried ? now() : this.#await(onDemand.runProgram(call.program));
      case "write":
        if (this.#aborted) return ABORTED;
        break;
      case "fsync":
        if (!this.#settings.durable) return undefined;
    }
    const pooled = this.#hurried ? undefined : startPooled(call);
    if (!pooled) return now();
    return this.#await(pooled, { hurry: () => (this.#abandoned.push([call, pooled]), now()) });
  }

  #sleep(ms: number): unknown {
    if (this.#aborted) return ABORTED;
    return this.#suspend((resume) => {
      if (this.#openCount > 0) return { cancel: after(ms, () => resume(undefined)), abortable: true };
      // It holds nothing and waits for somebody else to act, who may be behind it in either queue.
      this.#leaveQueue();
      this.#slot?.free();
      const wake = (): void => void (this.#slot = takeSlot(this.within, () => soon(() => resume(undefined))));
      return { cancel: after(ms, wake), abortable: true };
    });
  }

  #waitForLock(waits: LockWaits): unknown {
    if (this.#aborted) return ABORTED;
    const first = waits.next();
    if (first.done) return first.value;
    return this.#suspend((resume) => {
      const stop = followLockWaits(waits, first.value, resume, (hold) => {
        this.blockedBy = hold;
        if (hold) this.#queue?.admitNext();
      });
      const unstall = this.#stall();
      return { cancel: () => (stop(), unstall()), abortable: true };
    });
  }

  #invoke({ callback, section = false }: Call<"invoke">, progress: Progress<unknown>): unknown {
    const caller = this.#caller;
    this.#caller = this;
    if (caller.#signal?.aborted && !progress.committed) return ABORTED;
    const frame = (this.frame = newFrame(this.within, section, this.#file));
    const close = (): void => (closeAsyncFrame(frame), (this.frame = undefined));
    // The lock now keeps out whoever must wait, and a call that takes no lock need not.
    if (section) this.#leaveQueue();
    const fail = (error: unknown): never => {
      progress.passThrough(error);
      throw error;
    };
    const run = (): unknown => caller.#context.runInAsyncScope(() => runInAsyncFrame(frame, callback));
    let result: unknown;
    try {
      result = section ? finishingCalls(frame, run) : run();
    } catch (error) {
      close();
      fail(error);
    }
    if (!isThenable(result)) return (close(), result);
    const unstall = this.#stall();
    return this.#await(Promise.resolve(result).catch(fail), { cancel: () => (close(), unstall()) });
  }

  #takeFollowers(limit = Infinity): Follower[] {
    this.#keepFollowers();
    for (const ticket of this.#queue?.tickets ?? []) {
      if (ticket === this) continue;
      if (this.#latest.size >= limit || !(#request in ticket) || !this.#canLead(ticket)) break;
      this.#latest.add(ticket);
    }
    return [...this.#latest].map((task) => {
      task.ended = task.admitted = true;
      this.#followers.set(task, undefined);
      return {
        item: task.#request.batch?.item,
        invoke: (callback) => this.#invokeFor(task, callback),
        resolve: (value) => void this.#followers.set(task, { value }),
        reject: (error) => void this.#followers.set(task, { error }),
        giveBack: () => this.#giveBack(task),
      };
    });
  }

  #giveBack(task: Task): void {
    if (!this.#latest.delete(task)) return;
    this.#followers.delete(task);
    task.ended = task.admitted = false;
    if (task.#signal?.aborted) task.#abort();
    else task.#queue?.add(task);
  }

  #keepFollowers(): void {
    for (const task of this.#latest) task.#leaveQueue();
    this.#latest.clear();
  }

  /** An `async` callback might await the result of an earlier call, which a batch would withhold until its end. */
  #canLead(other: Task): boolean {
    const kind = other.#request.batch?.kind;
    if (kind === undefined || kind !== this.#request.batch?.kind || other.admitted || other.#awaits) return false;
    return (
      other.#settings.durable === this.#settings.durable && innermostOpen(other.within) === innermostOpen(this.within)
    );
  }

  *#invokeFor<T>(task: Task, callback: () => T | Promise<T>): Op<T> {
    this.#caller = task;
    return yield* sys.invoke(callback);
  }

  #leaveQueue(): void {
    const queue = this.#queue;
    this.#queue = undefined;
    queue?.remove(this);
  }

  #end(outcome: Outcome): void {
    if (this.ended) return;
    this.ended = true;
    this.#slot?.free();
    this.#keepFollowers();
    this.#leaveQueue();
    for (const [task, own] of [[this, outcome] as const, ...this.#followers]) {
      const ending =
        own ?? ("error" in outcome ? outcome : { error: this.#progress?.failure("its batch left it out") });
      task.#ignoreSignal();
      task.#settle(this.#abandoned.length > 0 ? confirm(ending, this.#abandoned) : ending);
    }
  }
}

/** The pool's own reply can still contradict the outcome: a sync has lost data, or a rename has gone through. */
async function confirm(outcome: Outcome, abandoned: readonly Abandoned[]): Promise<Outcome> {
  for (const [{ name }, pooled] of abandoned) {
    const reply = await pooled;
    if (name === "fsync" && isLoss(reply) && "value" in outcome)
      return { error: unconfirmed(callError(name, reply.errno, [])) };
    if (name === "rename" && !reply && "error" in outcome)
      return { error: unconfirmed(outcome.error as HoldfastError) };
  }
  return outcome;
}

export function run<T>(request: Request<T>, settings: Settings, signal: AbortSignal | undefined): Promise<T> {
  if (signal?.aborted) throw callError("start", ABORTED.errno, []);
  return new Task(request, settings, signal).promise as Promise<T>;
}

/**
 * Runs an operation on the real filesystem. It is not ordered among other calls on its files.
 *
 * @throws `HoldfastError` if the operation fails. What a callback of `sys.invoke` throws passes through.
 * @example
 * ```ts
 * const names = await drive(sys.readdir("/srv/state"));
 * ```
 * @see [The checker](../../docs/checker.md)
 */
export async function drive<T>(op: Op<T>, options: AsyncOptions = {}): Promise<T> {
  demand();
  return run({ op }, settingsOf(options), options.signal);
}
