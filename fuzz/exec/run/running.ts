/**
 * One task of one actor: a traced command, and the calls that it could make next.
 *
 * A strand is a chain of calls of which each could be made only after the one before. A plain program is one strand,
 * and so is a shell script, whatever children make its calls. When one step leaves several new calls waiting, the
 * strand forks. Threads would not do as the unit of the search, since a pool hands a call to any of them.
 */
import { constants } from "node:os";
import { basename } from "node:path";
import type { Errno } from "../../../spec/syscalls.js";
import { Inconclusive } from "../../base/errors.js";
import type { CommandLine } from "../stage/subject.js";
import type { Started, Workspace } from "../stage/workspace.js";
import { SLEEPS, TIMERS, WATCHED } from "../tracing/calls.js";
import { rewrite, type SyscallEntry } from "../tracing/linux.js";
import { excludes, isOwn, locksOf, without, type Lock } from "../tracing/locks.js";
import type { Outside } from "../tracing/outside.js";
import { deadlineOf, isSignalled, linkOf, waitsWithoutDeadline } from "../tracing/proc.js";
import { requestOf, type Request } from "../tracing/request.js";
import { inodeOf, targetOfLink } from "../tracing/targets.js";
import { heldThreads, type Tracee } from "../tracing/tracer.js";
import { CLOCK_CALLS, stoppedClock } from "../tracing/wall-clock.js";
import { Trail, type Cycle } from "./waiting.js";
import { callKey, dataOf } from "./words.js";

export interface Next {
  readonly thread: Tracee;
  readonly request: Request;
  readonly key: string;
  /** Set if the call is one more try in a loop. */
  readonly cycle: Cycle | undefined;
  /** `blocked` on a lock, or `polling` for a change that has not come. */
  readonly state: "free" | "polling" | "blocked";
}

export interface Strand {
  /** The actor's number, then the number of each fork that led to it: `0`, or `1.0.2`. */
  readonly name: string;
  readonly trail: Trail;
  /** The step that let it come to its next call, or -1. */
  after: number;
  steps: number;
  forks: number;
  /** Undefined from when its call is made until it has another, and when all that is left of the task is to end. */
  next: Next | undefined;
  /** Set once it is known to sleep between its calls: how much more sleep, and after how many changes, is waited for. */
  allowance?: { ms: number; changes: number } | undefined;
}

/** From when a thread wakes until it has come to its call, on a busy machine. */
export const WAKING_MS = 500;

type Call = Pick<Next, "thread" | "request" | "key">;

const compare = (one: string, other: string): number => one.localeCompare(other, "en", { numeric: true });

export class Running {
  readonly script: CommandLine;
  readonly started: Started;
  /** Those that have a call to make, oldest first. Once the task has ended, the one that moved last. */
  strands: Strand[] = [];
  /** The strand that moved last. Calls that appear next are its own, or fork from it. */
  current: Strand;
  /** Those that had no call to make when last surveyed, by name. Each has ended, or is asleep. */
  readonly dormant = new Map<string, Strand>();
  locks: readonly Lock[] = [];
  /** An error has been injected. */
  faulted = false;
  /** A signal has been sent to it, so that its exit status no longer says whether it did its work. */
  signalled = false;
  /** After a short write to this inode, the next write to it fails, and so does one that follows that at once. */
  failing: { readonly inode: string; readonly errno: Errno; readonly hasFailed?: boolean } | undefined;
  /** A kill now would leave something else than a kill a step earlier. */
  changed = true;
  /** How many of its steps have changed a file. It tells two loops with the same calls apart. */
  progress = 0;
  forked = false;
  wroteOutside = false;
  /** A thread slept for longer than it could be waited for, while another had a call to make. */
  overslept = false;
  /** A signal may end its wait for a lock. */
  hasTimer = false;
  sleeps = 0;
  /** The inodes whose ends it has sought since its last step. That reads a size, and is no step of its own. */
  readonly sought: string[] = [];
  /** Its sleeps return at once. */
  hurried = false;
  readonly #workspace: Workspace;
  readonly #outside: Outside;
  readonly #clock: ReturnType<typeof stoppedClock> | undefined;
  #usesLocks = false;
  #settledAt = -1;

  constructor(
    workspace: Workspace,
    outside: Outside,
    script: CommandLine,
    first: Pick<Strand, "name" | "after" | "trail">,
  ) {
    this.#workspace = workspace;
    this.#outside = outside;
    this.script = script;
    this.current = { ...first, steps: 0, forks: 0, next: undefined };
    this.#clock = script.clockMs === undefined ? undefined : stoppedClock(script.clockMs);
    const watched = this.#clock ? { calls: [...WATCHED, ...CLOCK_CALLS], withoutVdso: true } : { calls: WATCHED };
    this.started = workspace.start(script.line, { ...watched, holds: (...stop) => this.#holds(...stop) });
  }

  get ended(): boolean {
    return this.started.job.threads.size === 0;
  }

  get #unheld(): Tracee[] {
    return [...this.started.job.threads].filter(({ held }) => !held);
  }

  /** Whether it might go on by itself, although every held thread is blocked. */
  get mayWake(): boolean {
    return this.hasTimer || !this.#unheld.every(({ tid }) => waitsWithoutDeadline(tid));
  }

  /** In at most how many milliseconds one of its sleeping threads will wake by itself. */
  get deadline(): number {
    return Math.min(...this.#unheld.map(({ tid }) => deadlineOf(tid)));
  }

  /** Waits until it has ended or is held, unless nothing has happened to it since the last time. */
  settle(): void {
    const { job } = this.started;
    if (job.events !== this.#settledAt || heldThreads(job).length === 0) this.#workspace.tracer.settle(job);
    this.#settledAt = job.events;
  }

  /** Holds the other strands back while `strand` sleeps, so that the call after the sleep counts as its own. */
  awaitWaking({ allowance }: Strand, afterChange: boolean): void {
    const hasNewCall = (): boolean =>
      this.ended ||
      heldThreads(this.started.job).some((held) => this.strands.every(({ next }) => next?.thread !== held));
    if (allowance === undefined || hasNewCall()) return;
    const ms = Math.max(this.deadline, 0);
    if (ms === Infinity) return;
    if (ms > allowance.ms || (afterChange && allowance.changes-- <= 0)) return void (this.overslept = true);
    const { tracer } = this.#workspace;
    const until = performance.now() + ms + WAKING_MS;
    allowance.ms -= ms;
    tracer.deadline += ms;
    while (!hasNewCall() && performance.now() < until) tracer.pump();
    this.settle();
  }

  /** Looks again at which locks it holds, and returns those that it has released. */
  updateLocks(): Lock[] {
    const before = this.locks;
    this.locks = this.#usesLocks ? locksOf(this.#workspace.root, this.started.job) : [];
    return without(before, this.locks);
  }

  /** Brings {@link strands} up to date. `rivals` are the locks of the other actors. */
  survey(rivals: readonly Lock[]): void {
    const calls = this.#calls();
    const nextOf = (call: Call, { trail }: Strand): Next => {
      const cycle = trail.cycleBefore(call.key, this.locks);
      const polling = cycle !== undefined && cycle.wokenBy === undefined;
      return { ...call, cycle, state: this.#isBlocked(call, rivals) ? "blocked" : polling ? "polling" : "free" };
    };
    const { current } = this;
    for (const strand of this.strands) {
      const call = calls.find(({ thread }) => thread === strand.next?.thread);
      strand.next = call && nextOf(call, strand);
    }
    const fresh = calls.filter(({ thread }) => !this.strands.some(({ next }) => next?.thread === thread));
    for (const call of fresh.length > 1 ? this.#inOrder(fresh) : fresh) {
      const strand = current.next ? this.fork(current, `.${current.forks++}`) : current;
      strand.next = nextOf(call, strand);
      if (!this.strands.includes(strand)) this.strands.push(strand);
    }
    for (const strand of this.strands) if (!strand.next) this.dormant.set(strand.name, strand);
    this.strands = this.ended ? [current] : this.strands.filter(({ next }) => next);
  }

  fork(parent: Strand, suffix: string): Strand {
    this.forked = true;
    return {
      name: parent.name + suffix,
      trail: parent.trail.copy(),
      after: parent.after,
      steps: 0,
      forks: 0,
      next: undefined,
    };
  }

  /** The strands in the order of their calls. */
  inOrder(strands: readonly Strand[]): Strand[] {
    const calls = this.#inOrder(strands.flatMap(({ next }) => next ?? []));
    return strands.toSorted((one, other) => calls.indexOf(one.next as Next) - calls.indexOf(other.next as Next));
  }

  /** The calls at which its threads are held. Empty only once it has ended. */
  #calls(): Call[] {
    for (;;) {
      this.settle();
      const calls = heldThreads(this.started.job).flatMap((thread): Call[] => {
        const request = thread.held && this.#requestOf(thread.tid, thread.held);
        if (request) return [{ thread, request, key: callKey(request) }];
        // It has been killed, or a rename has taken its file out of the folder.
        thread.held = undefined;
        this.#workspace.tracer.resume(thread);
        return [];
      });
      if (calls.length > 0 || this.ended) return calls;
    }
  }

  /** An order that is the same in every run. Any thread of a pool may get a call, so within a process the call decides. */
  #inOrder(calls: readonly Call[]): Call[] {
    const threads = [...this.started.job.threads];
    const placeOf = ({ thread, request, key }: Call): string[] => [
      threads.find(({ tid }) => tid === thread.pid)?.lineage ?? "",
      key,
      request.label === "write" ? dataOf(thread.tid, request, Infinity).toString("hex") : "",
      `${request.fd}`,
      thread.lineage,
    ];
    const places = new Map(calls.map((call) => [call, placeOf(call)]));
    return calls.toSorted((one, other) => {
      const differences = places.get(one)?.map((part, index) => compare(part, places.get(other)?.[index] ?? ""));
      return differences?.find((difference) => difference !== 0) ?? 0;
    });
  }

  #isBlocked({ thread, request: { lock: wanted, fd, targets } }: Call, rivals: readonly Lock[]): boolean {
    if (wanted?.action !== "wait" || !targets[0]?.stats) return false;
    const inode = inodeOf(targets[0].stats);
    const held =
      rivals.some((lock) => excludes(lock, wanted, inode)) ||
      this.locks.some((lock) => excludes(lock, wanted, inode) && !isOwn(lock, thread, fd));
    return held && !isSignalled(thread.tid);
  }

  #requestOf(tid: number, entry: SyscallEntry): Request | null {
    const { requests, root } = this.#workspace;
    const request = requests.get(entry) ?? requestOf(root, tid, entry);
    if (request) requests.set(entry, request);
    return request;
  }

  #holds({ tid }: Tracee, entry: SyscallEntry): boolean {
    const { name } = entry;
    if (name === undefined) throw new Inconclusive("a program makes 32-bit system calls, which cannot be followed");
    if (name === "io_uring_setup" && basename(linkOf(tid, "exe")).startsWith("node")) {
      // Node asks for a ring at start-up, only to batch its polling, and does as well without.
      rewrite(tid, { name: null, result: -constants.errno.ENOSYS });
      return false;
    }
    if (name === "io_uring_setup" || name === "io_setup") {
      const what = name === "io_setup" ? "asynchronous I/O (io_setup)" : "io_uring";
      throw new Inconclusive(`a program uses ${what}, whose reads and writes make no system call`);
    }
    this.#clock?.(tid, entry);
    if (SLEEPS.includes(name)) {
      this.sleeps++;
      if (this.hurried) rewrite(tid, { name: null, result: 0 });
    }
    if (name === "lseek") {
      const { stats } = targetOfLink(this.#workspace.root, tid, `fd/${entry.args[0]}`);
      if (stats) this.sought.push(inodeOf(stats));
    }
    if (TIMERS.includes(name)) this.hasTimer = true;
    const request = this.#requestOf(tid, entry);
    if (request?.lock) this.#usesLocks = true;
    const copiesOut = request?.label === "copy" && request.effect === "read";
    if ((request === null || copiesOut) && this.#outside.note(tid, entry)) this.wroteOutside = true;
    return request !== null;
  }
}
