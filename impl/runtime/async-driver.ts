/**
 * Steps an operation without blocking the event loop on a lock, a sync or a large transfer. It is a state machine and
 * not an `async` function, so that a Sync call that comes later can step it to its end first.
 */
import { Failure, type Call } from "../../spec/syscalls.js";
import type { Progress } from "../sys/driver.js";
import { callError, unconfirmed, type HoldfastError } from "../sys/errors.js";
import { perform, workOf, type Settings } from "../sys/perform.js";
import { runErrand, runProgram, startErrand } from "../sys/programs.js";
import { after, soon } from "../sys/timers.js";
import { closeAsyncFrame, finishingCalls, isThenable, newFrame, runInAsyncFrame } from "./callbacks.js";
import { acquire, isHoldWait, release, tryOnce, waitForHold, type Waits } from "./holds.js";
import { recentListing } from "./listings.js";
import { isLoss, startPooled } from "./pool.js";
import type { Ticket } from "./turns.js";

/** Quick calls are made directly, so a long run of them must give the event loop a turn. */
const CALLS_PER_TURN = 256;
const ABORTED = new Failure("ECANCELED");
/** In place of a reply that will come later. */
const PENDING = Symbol("pending");

export type Outcome = { readonly value: unknown } | { readonly error: unknown };
type Resume = (reply: unknown, thrown?: boolean) => void;

/** What the operation is waiting for. */
interface Wait {
  /** Stops the timers and listeners of the wait. */
  readonly cancel?: () => void;
  /** Gets the reply without waiting, where that is possible. */
  readonly hurry?: () => unknown;
  /** Whether an abort ends it. */
  readonly abortable?: boolean;
}

/** Whom the driver works for. */
export interface Client {
  readonly ticket: Ticket;
  readonly settings: Settings;
  /** Whether the work is no longer wanted. */
  isAborted(): boolean;
  /** Whose callback the `invoke` that has just come runs. */
  nextCaller(): { readonly isAborted: boolean; inContext(callback: () => unknown): unknown };
  end(outcome: Outcome): void;
}

export class AsyncDriver {
  readonly #client: Client;
  readonly #progress: Progress<unknown>;
  /** The calls that were on the thread pool when a Sync function made them again. */
  readonly #abandoned: (readonly [Call, Promise<unknown>])[] = [];
  #wait: (Wait & { readonly resume: Resume }) | undefined;
  /** What is left of a call that takes several waits. */
  #waits: Waits | undefined;
  #openCount = 0;

  constructor(client: Client, progress: Progress<unknown>) {
    this.#client = client;
    this.#progress = progress;
  }

  start(hurried: boolean): void {
    this.#client.ticket.hurried = hurried;
    this.#run(undefined, false);
    this.#client.ticket.hurried = false;
  }

  /** Goes on as far as it can without waiting. */
  hurry(): void {
    if (this.#hurried || !this.#wait?.hurry) return;
    this.#client.ticket.hurried = true;
    try {
      this.#wait.resume(this.#wait.hurry());
    } finally {
      this.#client.ticket.hurried = false;
    }
  }

  abort(): void {
    // FILES-15: at once, and only this call's own wait.
    if (this.#wait?.abortable && this.#aborted) this.#wait.resume(ABORTED);
  }

  failure(error: unknown): unknown {
    return this.#progress.failure(error);
  }

  /** The pool's own reply can still contradict the outcome: a sync has lost data, or a rename has gone through. */
  confirmed(outcome: Outcome): Outcome | Promise<Outcome> {
    return this.#abandoned.length > 0 ? this.#confirm(outcome) : outcome;
  }

  async #confirm(outcome: Outcome): Promise<Outcome> {
    for (const [{ name }, pooled] of this.#abandoned) {
      const reply = await pooled;
      if (name === "fsync" && isLoss(reply) && "value" in outcome)
        return { error: unconfirmed(callError(name, reply.errno, [])) };
      if (name === "rename" && !reply && "error" in outcome)
        return { error: unconfirmed(outcome.error as HoldfastError) };
    }
    return outcome;
  }

  get #hurried(): boolean {
    return this.#client.ticket.hurried;
  }

  /** FILES-15: once a change is committed, a signal no longer ends the call. */
  get #aborted(): boolean {
    return !this.#progress.committed && this.#client.isAborted();
  }

  #run(reply: unknown, thrown: boolean): void {
    for (let calls = 0; reply !== PENDING; calls++) {
      if (calls >= CALLS_PER_TURN && !thrown && !this.#hurried && !this.#waits) return this.#takeTurn(reply);
      let state: IteratorResult<Call, unknown> | undefined;
      try {
        state = this.#waits ? undefined : this.#progress.step(reply, thrown);
      } catch (error) {
        return this.#client.end({ error: this.#progress.failure(error) });
      }
      if (state?.done) return this.#client.end({ value: state.value });
      try {
        [reply, thrown] = [state ? this.#answer(state.value) : this.#goOn(this.#waits as Waits, reply), false];
      } catch (error) {
        [reply, thrown, this.#waits] = [error, true, undefined];
      }
    }
  }

  #takeTurn(reply: unknown): void {
    this.#suspend((resume) => (soon(() => resume(reply)), { hurry: () => reply }));
  }

  /** `begin` starts the wait, and must not call `resume` before it returns. */
  #suspend(begin: (resume: Resume) => Wait): typeof PENDING {
    const resume: Resume = (reply, thrown = false) => {
      if (this.#wait !== wait) return;
      this.#wait = undefined;
      wait.cancel?.();
      this.#run(reply, thrown);
    };
    const wait = { ...begin(resume), resume };
    this.#wait = wait;
    return PENDING;
  }

  #await(reply: PromiseLike<unknown>, wait: Wait = {}): typeof PENDING {
    return this.#suspend((resume) => (void Promise.resolve(reply).then(resume, (error) => resume(error, true)), wait));
  }

  /** An abort lands only on a lock, a wait, a callback or a write, so that clean-ups still run. */
  #answer(call: Call): unknown {
    const { ticket, settings } = this.#client;
    const now = (): unknown => perform(call, settings);
    switch (call.name) {
      case "invoke":
        return this.#invoke(call);
      case "flock":
        if (!call.wait) return this.#goOn(tryOnce(ticket, call.fd));
        return this.#aborted ? ABORTED : this.#goOn(acquire(ticket, call.fd, ticket.timeoutMs));
      case "isLocked":
      case "copyAcl":
        return this.#goOn(workOf(call));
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
        return this.#hurried ? now() : this.#await(runProgram(call.program));
      case "readdir":
        if (call.recent) return recentListing(call, settings);
        break;
      case "write":
        if (this.#aborted) return ABORTED;
        break;
      case "fsync":
        if (!settings.durable) return undefined;
    }
    const pooled = this.#hurried ? undefined : startPooled(call);
    if (!pooled) return now();
    return this.#await(pooled, { hurry: () => (this.#abandoned.push([call, pooled]), now()) });
  }

  #sleep(ms: number): unknown {
    if (this.#aborted) return ABORTED;
    const { ticket } = this.#client;
    return this.#suspend((resume) => {
      const wake = (): void => resume(undefined);
      if (this.#openCount > 0) return { cancel: after(ms, wake), abortable: true };
      // It holds nothing and waits for somebody else to act, who may be behind it in either queue.
      ticket.leaveQueue();
      ticket.freeSlot();
      return { cancel: after(ms, () => ticket.takeSlot(wake)), abortable: true };
    });
  }

  /** Takes a call of several waits one further. While more are to come, `#waits` holds them, and they get the reply. */
  #goOn(waits: Waits, reply?: unknown): unknown {
    const { done, value: wait } = reply === ABORTED ? waits.return(ABORTED) : waits.next(reply);
    this.#waits = done ? undefined : waits;
    if (done) return wait;
    if (typeof wait === "object" && !isHoldWait(wait) && wait.timeoutMs === undefined) {
      // This tool waits for nobody, so it counts as work.
      const now = (): unknown => runErrand(wait);
      return this.#hurried ? now() : this.#suspend((resume) => ({ cancel: startErrand(wait, resume), hurry: now }));
    }
    if (this.#aborted) return ABORTED;
    const { ticket } = this.#client;
    // FILES-13: a write that was left waiting would undo the Sync call that hurries it, so that waits in its place.
    if (this.#hurried && ticket.lockFree && !isHoldWait(wait)) return runErrand(wait);
    return this.#suspend((resume) => {
      const stop = isHoldWait(wait) ? waitForHold(wait, () => resume(undefined)) : startErrand(wait, resume);
      ticket.blockedBy = isHoldWait(wait) ? wait.hold : undefined;
      const unstall = ticket.stall();
      const cancel = (): void => (stop(), (ticket.blockedBy = undefined), unstall());
      // The lock may be free already, so a hurry is one more try.
      return { cancel, hurry: () => undefined, abortable: true };
    });
  }

  #invoke({ callback, section = false }: Call<"invoke">): unknown {
    const [caller, { ticket }] = [this.#client.nextCaller(), this.#client];
    if (caller.isAborted && !this.#progress.committed) return ABORTED;
    const frame = (ticket.frame = newFrame(ticket.within, section, ticket.file));
    const close = (): void => (closeAsyncFrame(frame), (ticket.frame = undefined));
    // The lock now keeps out whoever must wait, and a call that takes no lock need not.
    if (section) ticket.leaveQueue();
    const fail = (error: unknown): never => {
      this.#progress.passThrough(error);
      throw error;
    };
    const run = (): unknown => caller.inContext(() => runInAsyncFrame(frame, callback));
    let result: unknown;
    try {
      result = section ? finishingCalls(frame, run) : run();
    } catch (error) {
      close();
      fail(error);
    }
    if (!isThenable(result)) return (close(), result);
    const unstall = ticket.stall();
    return this.#await(Promise.resolve(result).catch(fail), { cancel: () => (close(), unstall()) });
  }
}
