/** Follows commands, with all their threads and children, and holds a thread at each call that it is told to. */
import { constants } from "node:os";
import { Inconclusive } from "../../base/errors.js";
import type { SyscallName } from "./abi.js";
import { FILE_LIMIT_MIB, launch, SYSCALL_STOP, type TracedLaunch } from "./launch.js";
import {
  eventMessage,
  ptrace,
  PTRACE,
  rewrite,
  sendSignal,
  signalThread,
  startTicking,
  syscallInfo,
  wait,
  WAIT,
  type Rewrite,
  type SyscallEntry,
} from "./linux.js";
import { dispositionOf, stateOf } from "./proc.js";
import { hideVdso } from "./wall-clock.js";

const { SIGKILL, SIGXFSZ } = constants.signals;
const EVENT = { fork: 1, vfork: 2, clone: 3, exec: 4, seccomp: 7 } as const;
const THREAD_LIMIT = 1024;
/** How long a held thread waits for a sibling that is still computing. */
const PATIENCE_MS = 1000;
const LONGEST_NAP_MS = 2;
const NEVER = new Int32Array(new SharedArrayBuffer(4));

/** The run cannot be judged, for the reason in the message. */
export class OutOfTime extends Error {}
export class Cancelled extends Error {}

export interface Tracee {
  readonly tid: number;
  readonly pid: number;
  readonly job: TracedJob;
  /** Its place in the family tree, such as `.0.2`. Unlike its id, that is the same in every run. */
  readonly lineage: string;
  children: number;
  /** The call before which it is held. */
  held: SyscallEntry | undefined;
  /** The result of the call after which it is held. */
  result: number | undefined;
  /** Its child has borrowed its memory, so it waits in the kernel. */
  vforking: boolean;
}

/** Which calls stop a job, and whether a thread is held at one. */
export interface Watch {
  readonly calls: readonly SyscallName[];
  /** Its programs make a system call to read a clock. */
  readonly withoutVdso?: boolean;
  holds(thread: Tracee, entry: SyscallEntry): boolean;
}

/** One command. It has ended when its last thread has. */
export interface TracedJob {
  readonly pid: number;
  /** Oldest first. */
  readonly threads: Set<Tracee>;
  readonly watch: Watch | null;
  /** As a shell reports it: 128 plus the number of a fatal signal. */
  exit: number | null;
  /** How many times one of its threads has stopped or ended. */
  events: number;
}

export const heldThreads = (job: TracedJob): Tracee[] => [...job.threads].filter(({ held }) => held);

function isBusy({ tid, held, vforking }: Tracee): boolean {
  const state = stateOf(tid);
  // A held thread runs again only to die with its process.
  if (held) return state !== "t";
  return state === "R" || state === "t" || (state === "D" && !vforking);
}

export class Tracer {
  /** Waiting past this moment of `performance.now()` throws {@link OutOfTime}. */
  deadline = Infinity;
  readonly #threads = new Map<number, Tracee>();
  /** New threads that stopped before their parent told us whose they are. */
  readonly #strays = new Set<number>();
  readonly #cancelled: () => boolean;
  readonly #stopTicking = startTicking();

  constructor(cancelled: () => boolean) {
    this.#cancelled = cancelled;
  }

  start(command: TracedLaunch, watch: Watch | null): TracedJob {
    const pid = launch(command, watch?.calls ?? null);
    const job: TracedJob = { pid, threads: new Set(), watch, exit: null, events: 0 };
    this.#adopt(job, pid, pid, "");
    return job;
  }

  /** Handles the next event, or waits for a tick. False if there was no event. */
  pump(flags = 0): boolean {
    if (this.#cancelled()) throw new Cancelled();
    if (performance.now() > this.deadline) throw new OutOfTime();
    const event = wait(-1, flags);
    if (typeof event === "string") return false;
    this.#handle(event.tid, event.status);
    return true;
  }

  /** Waits until `job` has ended, or has a held thread and no other that is about to be held too. */
  settle(job: TracedJob): void {
    while (job.threads.size > 0 && heldThreads(job).length === 0) this.pump();
    if (job.threads.size === 1) return;
    this.#calm(job);
    if (job.threads.size > 0 && heldThreads(job).length === 0) this.settle(job);
  }

  /** Waits until each thread of `job` is held or asleep. `stopped` counts as held. */
  #calm(job: TracedJob, stopped?: Tracee): void {
    const patience = performance.now() + PATIENCE_MS;
    // Twice, since a thread may wake one that we have looked at and fall asleep before we look at it.
    for (let calm = 0, naps = 0; calm < 2 && performance.now() < patience;) {
      const busy = [...job.threads].some((thread) => thread !== stopped && isBusy(thread));
      const eventful = this.pump(WAIT.noHang);
      calm = busy || eventful ? 0 : calm + 1;
      // Falling asleep is not an event, so we have to look again.
      if (busy && !eventful) Atomics.wait(NEVER, 0, 0, Math.min(0.1 * 2 ** naps++, LONGEST_NAP_MS));
    }
  }

  /**
   * Signals every process of a job, as Ctrl-C does, while `stopped` is held after its call. The others take the signal
   * first, so that the outcome does not depend on which thread is quicker.
   */
  signal(stopped: Tracee, signal: number): void {
    const { job, tid } = stopped;
    for (const pid of new Set([...job.threads].map((thread) => thread.pid))) {
      // Linux prefers the main thread, but would pass over one that we have stopped.
      if (pid === tid && dispositionOf(tid, signal) !== "blocked") signalThread(pid, tid, signal);
      else sendSignal(pid, signal);
    }
    this.#calm(job, stopped);
  }

  /** Lets a held thread make its call, or `change` in its place, and holds it after. Null if it died in the call. */
  perform(thread: Tracee, change?: Rewrite): number | null {
    const { tid, held } = thread;
    thread.held = undefined;
    if (change) rewrite(tid, change);
    ptrace(PTRACE.syscall, tid);
    while (thread.result === undefined && this.#threads.get(tid) === thread) this.pump();
    const result = thread.result ?? null;
    thread.result = undefined;
    // The program counts on finding its arguments in their registers.
    if (change?.args && held && result !== null) rewrite(tid, { args: held.args, result });
    return result;
  }

  resume({ tid }: Tracee): void {
    ptrace(PTRACE.cont, tid);
  }

  kill(job: TracedJob): void {
    while (job.threads.size > 0) {
      // Parents first, so that none lives to see its child die.
      for (const { tid } of job.threads) sendSignal(tid, SIGKILL);
      this.pump();
    }
  }

  /** Ends every process that is left, and waits until it has gone. */
  close(): void {
    for (const tid of [...this.#threads.keys(), ...this.#strays]) sendSignal(tid, SIGKILL);
    for (let event = wait(-1); event !== "alone"; event = wait(-1)) {
      if (event !== "quiet" && (event.status & 0xff) === 0x7f) sendSignal(event.tid, SIGKILL);
    }
    this.#stopTicking();
  }

  #adopt(job: TracedJob, tid: number, pid: number, lineage: string): void {
    const thread = { tid, pid, job, lineage, children: 0, held: undefined, result: undefined, vforking: false };
    this.#threads.set(tid, thread);
    job.threads.add(thread);
    if (this.#strays.delete(tid)) this.resume(thread);
    if (this.#threads.size > THREAD_LIMIT) throw new Inconclusive(`a run has more than ${THREAD_LIMIT} threads`);
  }

  #forget(tid: number): void {
    const thread = this.#threads.get(tid);
    thread?.job.threads.delete(thread);
    this.#threads.delete(tid);
    this.#strays.delete(tid);
  }

  #handle(tid: number, status: number): void {
    const thread = this.#threads.get(tid);
    if (thread) thread.job.events++;
    if ((status & 0xff) !== 0x7f) {
      if (thread?.job.pid === tid) thread.job.exit ??= status & 0x7f ? 128 + (status & 0x7f) : status >> 8;
      return this.#forget(tid);
    }
    if (thread === undefined) return void this.#strays.add(tid);
    const signal = (status >> 8) & 0xff;
    const event = status >> 16;
    thread.vforking = event === EVENT.vfork;
    if (event === EVENT.seccomp || signal === SYSCALL_STOP) return this.#atCall(thread);
    if (event === EVENT.fork || event === EVENT.vfork || event === EVENT.clone) {
      const child = eventMessage(tid);
      const lineage = `${thread.lineage}.${thread.children++}`;
      if (child !== null) this.#adopt(thread.job, child, event === EVENT.clone ? thread.pid : child, lineage);
    } else if (event === EVENT.exec) {
      // A thread that calls exec takes over the id of the process.
      const former = eventMessage(tid);
      if (former !== null && former !== tid) this.#forget(former);
      thread.held = undefined;
      if (thread.job.watch?.withoutVdso) hideVdso(tid);
    } else if (signal === SIGXFSZ) throw new Inconclusive(`a file or an output grew past ${FILE_LIMIT_MIB} MiB`);
    ptrace(PTRACE.cont, tid, event === 0 ? signal : 0);
  }

  #atCall(thread: Tracee): void {
    const info = syscallInfo(thread.tid);
    if (info === null) return;
    if (typeof info === "number") thread.result = info;
    else if (thread.job.watch?.holds(thread, info)) thread.held = info;
    else this.resume(thread);
  }
}
