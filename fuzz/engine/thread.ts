/**
 * A process at one point of its run, as a value that a search can branch from. This is stateless model checking's
 * replay: a process cannot be copied, so to give it a second answer at one point, it is launched again and given the
 * answers that led there.
 */
import { Failure } from "../../spec/syscalls.js";
import { toContent } from "../disk/disk.js";
import { EPOCH_MS } from "../suite/suite.js";
import { hasEnded, type Ending, type PendingCall, type Process } from "./front-end.js";
import { remembered } from "./remembered.js";

export interface Origin {
  readonly launch: () => Process;
  /** Keep every thread, so that equal answers lead to the same one. A search needs that; a single run does not. */
  readonly remember: boolean;
  /** The process reads the clock that comes with each answer, so that is part of the answer. */
  readonly clocked: boolean;
}

const NO_CALLS: readonly PendingCall[] = [];
const replyKeys = new WeakMap<object, string>();

function keyOf(reply: unknown): unknown {
  if (reply instanceof Failure) return reply.errno;
  if (typeof reply !== "object" || reply === null) return typeof reply === "string" ? `s${reply}` : reply;
  return remembered(replyKeys, reply, () =>
    ArrayBuffer.isView(reply) ? `b${toContent(reply as Uint8Array)}` : `j${JSON.stringify(reply)}`,
  );
}

let threadCount = 0;

export class Thread {
  readonly id = threadCount++;
  /** How many calls have been answered. */
  readonly step: number;
  /** The calls that wait for an answer. There are none once it has ended. */
  readonly calls: readonly PendingCall[];
  readonly ending: Ending | undefined;
  readonly #origin: Origin;
  readonly #parent: Thread | undefined;
  readonly #pick: number;
  readonly #reply: unknown;
  readonly #now: number;
  #process: Process | undefined;
  /** By the call that is answered, and then by the reply. */
  #children: Map<unknown, Thread>[] | undefined;

  private constructor(
    origin: Origin,
    process: Process,
    parent: Thread | undefined,
    pick: number,
    reply: unknown,
    now: number,
  ) {
    const { next } = process;
    this.step = parent ? parent.step + 1 : 0;
    this.calls = hasEnded(next) ? NO_CALLS : next.slice();
    this.ending = hasEnded(next) ? next : undefined;
    this.#origin = origin;
    this.#parent = parent;
    this.#pick = pick;
    this.#reply = reply;
    this.#now = now;
    this.#process = this.ending ? undefined : process;
  }

  static begin(origin: Origin): Thread {
    return new Thread(origin, origin.launch(), undefined, 0, undefined, 0);
  }

  /** The thread after the call at `pick` has got `reply`. */
  advance(pick: number, reply: unknown, now: number): Thread {
    if (!this.#origin.remember) return this.#child(pick, reply, now);
    const children = ((this.#children ??= [])[pick] ??= new Map());
    const key = this.#origin.clocked && now !== EPOCH_MS ? `@${now} ${String(keyOf(reply))}` : keyOf(reply);
    return remembered(children, key, () => this.#child(pick, reply, now));
  }

  #child(pick: number, reply: unknown, now: number): Thread {
    const process = this.#process ?? this.#replay();
    this.#process = undefined;
    process.answer(pick, reply, now);
    return new Thread(this.#origin, process, this, pick, reply, now);
  }

  #replay(): Process {
    const path: Thread[] = [this];
    for (let at = this.#parent; at; at = at.#parent) path.push(at);
    const process = this.#origin.launch();
    for (const thread of path.reverse().slice(1)) process.answer(thread.#pick, thread.#reply, thread.#now);
    return process;
  }
}
