/**
 * One asynchronous call. It waits for its turn, is stepped by a driver, and answers its caller. Meanwhile it may lead
 * a group: it takes over calls that wait directly behind it, and commits them together with its own work.
 */
import type { Op } from "../../spec/syscalls.js";
import { builtin } from "../sys/builtins.js";
import * as sys from "../sys/calls.js";
import { Progress } from "../sys/driver.js";
import { busyError, callError, HoldfastError } from "../sys/errors.js";
import type { Settings } from "../sys/perform.js";
import { onAbort } from "../sys/timers.js";
import { AsyncDriver, type Client, type Outcome } from "./async-driver.js";
import {
  closeAsyncFrame,
  innermostOpen,
  isAsyncFunction,
  keepSectionOpen,
  newFrame,
  runInAsyncFrame,
} from "./callbacks.js";
import { operationOf, type Follower, type Request } from "./request.js";
import { Ticket, type Bearer } from "./turns.js";

/** Whoever made a call: their promise, their signal and their asynchronous context. */
class Caller {
  readonly promise: Promise<unknown>;
  readonly #signal: AbortSignal | undefined;
  /** Callbacks run in the caller's context, whichever call woke the task. */
  readonly #context = new (builtin("node:async_hooks").AsyncResource)("holdfast");
  readonly #whenAnswered: (() => void)[];
  #resolve!: (outcome: Outcome | Promise<Outcome>) => void;

  constructor({ within, file }: Ticket, signal: AbortSignal | undefined, aborted: () => void) {
    this.#signal = signal;
    this.promise = new Promise<Outcome>((resolve) => (this.#resolve = resolve)).then((outcome) => {
      if ("error" in outcome) throw outcome.error;
      return outcome.value;
    });
    this.#whenAnswered = [onAbort(signal, aborted), keepSectionOpen(within, file)];
  }

  get isAborted(): boolean {
    return this.#signal?.aborted === true;
  }

  inContext(callback: () => unknown): unknown {
    return this.#context.runInAsyncScope(callback);
  }

  answer(outcome: Outcome | Promise<Outcome>): void {
    this.#resolve(outcome);
    for (const then of this.#whenAnswered) then();
  }
}

/** The followers of one task. */
class Group {
  /** Undefined for one that has not been given an outcome. */
  readonly outcomes = new Map<Task, Outcome | undefined>();
  /** Whose callback the next `invoke` runs, if not the leader's. */
  nextCaller: Caller | undefined;
  /** The followers taken last. They keep their places in the queue, so that they can be given back. */
  readonly #latest = new Set<Task>();

  take(leader: Task, limit = Infinity): Follower[] {
    this.keep();
    for (const { bearer } of leader.ticket.queued) {
      if (bearer === leader) continue;
      // A task of another copy of holdfast is no instance of our class.
      if (this.#latest.size >= limit || !(bearer instanceof Task) || !canLead(leader, bearer)) break;
      this.#latest.add(bearer);
    }
    return [...this.#latest].map((task) => {
      task.ticket.ended = task.ticket.admitted = true;
      this.outcomes.set(task, undefined);
      return {
        item: task.request.batch?.item,
        invoke: (callback) => this.#invokeFor(task, callback),
        resolve: (value) => void this.outcomes.set(task, { value }),
        reject: (error) => void this.outcomes.set(task, { error }),
        giveBack: () => this.#giveBack(task),
      };
    });
  }

  /** From now on the followers taken so far cannot be given back. */
  keep(): void {
    for (const { ticket } of this.#latest) ticket.leaveQueue();
    this.#latest.clear();
  }

  *#invokeFor<T>(task: Task, callback: () => T | Promise<T>): Op<T> {
    this.nextCaller = task.caller;
    return yield* sys.invoke(callback);
  }

  #giveBack(task: Task): void {
    if (!this.#latest.delete(task)) return;
    this.outcomes.delete(task);
    task.ticket.ended = task.ticket.admitted = false;
    if (task.caller.isAborted) task.abort();
    else task.ticket.join();
  }
}

/** Whether it waits for the user's code. */
const awaits = ({ request }: Task): boolean => request.awaits !== undefined || isAsyncFunction(request.callback);

/** An `async` callback might await the result of an earlier call, which a group would withhold until its end. */
function canLead(leader: Task, other: Task): boolean {
  const kind = other.request.batch?.kind;
  if (kind === undefined || kind !== leader.request.batch?.kind || other.ticket.admitted || awaits(other)) return false;
  const isAlike = other.settings.durable === leader.settings.durable;
  return isAlike && innermostOpen(other.ticket.within) === innermostOpen(leader.ticket.within);
}

function crowdedError(path: string | undefined): HoldfastError {
  const cause =
    "so many calls of this process wait for a lock, a stream or a callback that no descriptor is left for it";
  return new HoldfastError("busy", `${path ?? "the call"} must wait: ${cause}. Raise the limit on open files`, {
    path,
  });
}

class Task implements Bearer, Client {
  readonly request: Request<unknown>;
  readonly settings: Settings;
  readonly ticket: Ticket;
  readonly caller: Caller;
  readonly #group = new Group();
  #driver: AsyncDriver | undefined;
  /** Set while the request's `opening` runs. */
  #opening: Promise<void> | undefined;

  constructor(request: Request<unknown>, settings: Settings, signal: AbortSignal | undefined) {
    this.request = request;
    this.settings = settings;
    this.ticket = new Ticket(this, request, settings.timeoutMs);
    this.caller = new Caller(this.ticket, request.ownsSignal ? undefined : signal, () => this.abort());
    if (request.opening) this.#open(request.opening);
    this.ticket.join();
  }

  /** It counts as a callback, so that the calls which it makes on our file go ahead of us. */
  #open(opening: () => Promise<unknown>): void {
    const { ticket } = this;
    const frame = (ticket.frame = newFrame(ticket.within, false, ticket.file));
    const close = (): void => (closeAsyncFrame(frame), (ticket.frame = this.#opening = undefined));
    this.#opening = runInAsyncFrame(frame, opening).then(close, close);
  }

  admitted(): void {
    const { ticket } = this;
    if (this.#opening) {
      // Until then it takes no slot, so any number of streams may be idle.
      const unstall = ticket.stall();
      return void this.#opening.then(() => (unstall(), ticket.ended || this.admitted()));
    }
    const expire = (): void => this.end({ error: crowdedError(this.request.file) });
    ticket.takeSlot(() => this.#start(false), { awaits: awaits(this), deadline: { ms: ticket.timeoutMs, expire } });
  }

  #start(hurried: boolean): void {
    if (this.#driver || this.ticket.ended) return;
    this.ticket.admitted = true;
    try {
      const op = operationOf(this.request, (limit) => this.#group.take(this, limit) as never);
      this.#driver = new AsyncDriver(this, new Progress(op));
    } catch (error) {
      return this.end({ error });
    }
    this.#driver.start(hurried);
  }

  hurry(): void {
    if (this.#driver) this.#driver.hurry();
    else if (!awaits(this)) this.#start(true);
  }

  expire(): void {
    this.end({ error: busyError(this.request.file ?? "") });
  }

  abort(): void {
    if (this.#driver) this.#driver.abort();
    else this.end({ error: callError("wait", "ECANCELED", this.request.file ? [this.request.file] : []) });
  }

  /** Once we work for others too, our own signal can stop only our own callback. */
  isAborted(): boolean {
    return this.caller.isAborted && this.#group.outcomes.size === 0;
  }

  nextCaller(): Caller {
    const caller = this.#group.nextCaller ?? this.caller;
    this.#group.nextCaller = undefined;
    return caller;
  }

  end(outcome: Outcome): void {
    if (this.ticket.ended) return;
    this.ticket.ended = true;
    this.ticket.freeSlot();
    this.#group.keep();
    this.ticket.leaveQueue();
    for (const [{ caller }, own] of [[this, outcome] as const, ...this.#group.outcomes]) {
      const ending = own ?? ("error" in outcome ? outcome : { error: this.#driver?.failure("its group left it out") });
      caller.answer(this.#driver?.confirmed(ending) ?? ending);
    }
  }
}

export function run<T>(request: Request<T>, settings: Settings, signal: AbortSignal | undefined): Promise<T> {
  if (signal?.aborted) throw callError("start", "ECANCELED", []);
  return new Task(request, settings, signal).caller.promise as Promise<T>;
}
