/**
 * A process at one point of its run, as a value that a search can branch from. This is stateless model checking's
 * replay: a process cannot be copied, so to give it a second answer at one point, it is launched again and given the
 * answers that led there.
 */
import { Failure } from "../../spec/syscalls.js";
import { attached, remembered } from "../base/remembered.js";
import { toContent } from "../disk/disk.js";
import { Digest, labelDigest } from "../disk/tree-key.js";
import type { Mark, PendingCall } from "../suite/events.js";
import { EPOCH_MS } from "../suite/suite.js";
import { hasEnded, type Ending, type Foresight, type Process } from "./front-end.js";
import { untraced } from "./sites.js";

export interface Origin {
  readonly launch: () => Process;
  /** The process reads the clock that comes with each answer, so that is part of the answer. */
  readonly clocked: boolean;
  /** Names the process. With it, threads are kept, so that equal answers lead to the same one, as a search needs. */
  readonly key?: string;
  /** Counts the threads that are kept. */
  readonly kept?: { size: number };
  /** Its calls get no sites. */
  readonly untraced?: boolean;
}

interface Answer {
  /** The thread that was answered, and which of its calls. */
  readonly to: Thread;
  readonly place: number;
  readonly reply: unknown;
  readonly now: number;
  /** Equal for two answers to one thread only if they are the same answer. */
  readonly key: unknown;
}

const NONE: readonly never[] = [];
const replyKeys = attached<object, string>();

function keyOf(reply: unknown): unknown {
  if (typeof reply !== "object" || reply === null) return typeof reply === "string" ? `s${reply}` : reply;
  return remembered(replyKeys, reply, () => {
    if (reply instanceof Failure) return reply.errno;
    const text = ArrayBuffer.isView(reply) ? `b${toContent(reply as Uint8Array)}` : `j${JSON.stringify(reply)}`;
    return text.length > 200 ? `h${Digest.of(text).toString()}` : text;
  });
}

function locksAfter({ to, place, reply }: Answer): readonly number[] {
  const call = to.calls[place];
  if (call?.name === "flock" && reply === true) return [...to.locks, call.fd];
  return call?.name === "close" && to.locks.includes(call.fd) ? to.locks.filter((fd) => fd !== call.fd) : to.locks;
}

export class Thread {
  /** How many calls have been answered. */
  readonly step: number;
  /** The calls that wait for an answer. There are none once it has ended. */
  readonly calls: readonly PendingCall[];
  readonly ending: Ending | undefined;
  /** See {@link Process.returned}. */
  readonly returned: Process["returned"];
  readonly marks: readonly Mark[];
  readonly handles: readonly string[];
  /** The descriptors on which it holds a lock. */
  readonly locks: readonly number[];
  readonly #origin: Origin;
  readonly #answer: Answer | undefined;
  #process: Process | undefined;
  #digest: Digest | undefined;
  /** Most threads only ever get one answer, and so need no table. */
  #latest: Thread | undefined;
  #children: Map<unknown, Thread> | undefined;

  private constructor(origin: Origin, process: Process, answer?: Answer) {
    const { next } = process;
    this.step = answer ? answer.to.step + 1 : 0;
    this.calls = hasEnded(next) ? NONE : next.slice();
    this.ending = hasEnded(next) ? next : undefined;
    this.returned = answer?.to.returned ?? process.returned;
    this.marks = process.marks ?? NONE;
    this.handles = process.handles ?? NONE;
    this.locks = answer ? locksAfter(answer) : NONE;
    if (origin.kept) origin.kept.size++;
    this.#origin = origin;
    this.#answer = answer;
    this.#process = this.ending ? undefined : process;
  }

  static begin(origin: Origin): Thread {
    return new Thread(origin, origin.launch());
  }

  /** A hash of the process and all its answers, which is the same in every worker. */
  get digest(): Digest {
    if (this.#digest) return this.#digest;
    if (this.#answer === undefined) return (this.#digest = Digest.of(this.#origin.key ?? ""));
    this.#digest = new Digest();
    this.#digest.add(this.#answer.to.digest, labelDigest(`answer ${String(this.#answer.key)}`));
    return this.#digest;
  }

  /** The thread after the call at `place` has got `reply`. */
  advance(place: number, reply: unknown, now: number, foresee?: () => Foresight): Thread {
    if (this.#origin.key === undefined) return this.#child({ to: this, place, reply, now, key: undefined }, foresee);
    const latest = this.#latest && this.#latest.#answer;
    if (latest && latest.reply === reply && latest.place === place && latest.now === now) return this.#latest as Thread;
    const isPlain = place === 0 && (!this.#origin.clocked || now === EPOCH_MS);
    const key = isPlain ? keyOf(reply) : `@${place} ${this.#origin.clocked && now} ${String(keyOf(reply))}`;
    if (latest === undefined) return (this.#latest = this.#child({ to: this, place, reply, now, key }, foresee));
    if (latest.key === key) return this.#latest as Thread;
    this.#children ??= new Map([[latest.key, this.#latest as Thread]]);
    return (this.#latest = remembered(this.#children, key, () =>
      this.#child({ to: this, place, reply, now, key }, foresee),
    ));
  }

  #child(answer: Answer, foresee: (() => Foresight) | undefined): Thread {
    const process = this.#process ?? untraced(() => this.#replay());
    this.#process = undefined;
    const { place, reply, now } = answer;
    if (this.#origin.untraced) untraced(() => process.answer(place, reply, now, foresee));
    else process.answer(place, reply, now, foresee);
    return new Thread(this.#origin, process, answer);
  }

  #replay(): Process {
    const answers: Answer[] = [];
    for (let answer = this.#answer; answer; answer = answer.to.#answer) answers.push(answer);
    const process = this.#origin.launch();
    for (const { place, reply, now } of answers.reverse()) process.answer(place, reply, now);
    return process;
  }
}
