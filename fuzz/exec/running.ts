/** One task of one actor: a traced command, and the call that it would make next. */
import { constants } from "node:os";
import { basename } from "node:path";
import { TIMERS, WATCHED } from "./calls.js";
import { rewrite, type Entry } from "./linux.js";
import { excludes, isOwn, locksOf, type Lock } from "./locks.js";
import { Trail, type Cycle } from "./polling.js";
import { isSignalled, linkOf, waitsWithoutDeadline } from "./proc.js";
import { requestOf, type Request } from "./request.js";
import type { Script } from "./subject.js";
import { inodeOf } from "./targets.js";
import { heldThreads, Inconclusive, type Thread } from "./tracer.js";
import { callKey } from "./words.js";
import type { Started, Workspace } from "./workspace.js";

export interface Next {
  readonly thread: Thread;
  readonly request: Request;
  readonly key: string;
  /** Set if the call is one more try in a loop. */
  readonly cycle: Cycle | undefined;
  /** `blocked` on a lock, or `polling` for a change that has not come. */
  readonly state: "free" | "polling" | "blocked";
}

const RANKS = { free: 0, polling: 1, blocked: 2 };

export class Running {
  readonly script: Script;
  readonly started: Started;
  readonly trail = new Trail();
  locks: readonly Lock[] = [];
  steps = 0;
  /** An error has been injected. */
  struck = false;
  /** A kill now would leave something else than a kill a step earlier. */
  changed = true;
  readonly #workspace: Workspace;
  #usesLocks = false;
  #hasTimer = false;
  #settledAt = -1;

  constructor(workspace: Workspace, script: Script) {
    this.#workspace = workspace;
    this.script = script;
    this.started = workspace.start(script.line, { calls: WATCHED, holds: (...stop) => this.#holds(...stop) });
  }

  get ended(): boolean {
    return this.started.job.threads.size === 0;
  }

  /** Whether it might go on by itself, although every held thread is blocked. */
  get mayWake(): boolean {
    const others = [...this.started.job.threads].filter(({ held }) => !held);
    return this.#hasTimer || !others.every(({ tid }) => waitsWithoutDeadline(tid));
  }

  /** Waits until it has ended or is held, unless nothing has happened to it since the last time. */
  settle(): void {
    const { job } = this.started;
    if (job.events !== this.#settledAt || heldThreads(job).length === 0) this.#workspace.tracer.settle(job);
    this.#settledAt = job.events;
  }

  /** Looks again at which locks it holds, and returns those that it has released. */
  updateLocks(): Lock[] {
    const before = this.locks;
    this.locks = this.#usesLocks ? locksOf(this.#workspace.root, this.started.job) : [];
    return before.filter(({ line }) => !this.locks.some((other) => other.line === line));
  }

  /** `rivals` are the locks of the other actors. Undefined if no thread is held. */
  next(rivals: readonly Lock[]): Next | undefined {
    const choices = heldThreads(this.started.job).flatMap((thread): Next[] => {
      const request = thread.held && requestOf(this.#workspace.root, thread.tid, thread.held);
      if (!request) {
        // It has been killed, or a rename has taken its file out of the folder.
        thread.held = undefined;
        this.#workspace.tracer.resume(thread);
        return [];
      }
      const key = callKey(thread.tid, request);
      const cycle = this.trail.cycleBefore(key);
      const polling = cycle !== undefined && cycle.wokenBy === undefined;
      const state = this.#isBlocked(thread, request, rivals) ? "blocked" : polling ? "polling" : "free";
      return [{ thread, request, key, cycle, state }];
    });
    // Any thread of a pool may get a call, so within a process the call decides the order. The sort is stable.
    const pids = [...new Set(choices.map(({ thread }) => thread.pid))];
    const place = ({ thread }: Next): number => pids.indexOf(thread.pid);
    return choices.sort(
      (one, other) =>
        RANKS[one.state] - RANKS[other.state] || place(one) - place(other) || one.key.localeCompare(other.key, "en"),
    )[0];
  }

  #isBlocked(thread: Thread, { lock: wanted, fd, targets: [file] }: Request, rivals: readonly Lock[]): boolean {
    if (wanted?.action !== "wait" || !file?.stats) return false;
    const inode = inodeOf(file.stats);
    const held =
      rivals.some((lock) => excludes(lock, wanted, inode)) ||
      this.locks.some((lock) => excludes(lock, wanted, inode) && !isOwn(lock, thread, fd));
    return held && !isSignalled(thread.tid);
  }

  #holds({ tid }: Thread, entry: Entry): boolean {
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
    if (TIMERS.includes(name)) this.#hasTimer = true;
    const request = requestOf(this.#workspace.root, tid, entry);
    if (request?.lock) this.#usesLocks = true;
    return request !== null;
  }
}
