/** An actor runs a program, which is a list of commands. Each command becomes one task: an operation in a process. */
import type { BackEnd } from "../../spec/back-ends.js";
import type { Errno } from "../../spec/syscalls.js";
import { remembered } from "../base/remembered.js";
import { Digest, labelDigest } from "../disk/tree-key.js";
import { bound, type Binding } from "../suite/suite.js";
import type { Ending, Process } from "./front-end.js";
import { GeneratorProcess } from "./generator.js";
import { runsPrograms, type Subject } from "./subject.js";
import { Thread } from "./thread.js";

export const actorName = (actor: number, closing: boolean): string => (closing ? "Z" : String.fromCharCode(65 + actor));

/** Performs the history of a start. */
export const HISTORY_ACTOR = "PRE";

export function bindingOf(actor: string, task: number, seen: readonly unknown[]): Omit<Binding<unknown>, "args"> {
  return { label: `${actor.toLowerCase()}${task + 1}`, actor, seen };
}

/** What the executions from one start share in memory, so that no process is run twice on the same answers. */
export class Shared {
  readonly threads = new Map<string, Thread>();
  readonly assignments = new Map<string, Assignment>();
  /** How many threads it holds, with all that have followed from those. */
  size = 0;
}

/** What stays the same while an actor runs its program. */
export interface Role {
  readonly subject: Subject;
  readonly backEnd: BackEnd;
  readonly root: string;
  readonly name: string;
  readonly program: readonly string[];
  readonly shared: Shared | undefined;
  /** The run has no other actor. */
  readonly alone: boolean;
}

/** A place in a program: the operation that the actor has there, and what it has seen on the way. */
export class Assignment {
  readonly role: Role;
  readonly task: number;
  /** What the earlier tasks returned. */
  readonly seen: readonly unknown[];
  readonly operation: unknown;
  readonly #label: string;
  #first: Thread | undefined;
  #firstAt = 0;
  #following: Map<Ending | undefined, Assignment> | undefined;
  #digests: Digest[] | undefined;

  private constructor(role: Role, task: number, seen: readonly unknown[]) {
    const binding = bindingOf(role.name, task, seen);
    const command = role.program[task];
    this.role = role;
    this.task = task;
    this.seen = seen;
    this.operation = command === undefined ? undefined : bound(role.subject, command, binding);
    this.#label = binding.label;
  }

  static of(role: Role, task: number, seen: readonly unknown[]): Assignment {
    const make = (): Assignment => new Assignment(role, task, seen);
    if (role.shared === undefined) return make();
    return remembered(role.shared.assignments, JSON.stringify([role.name, role.program, task, seen]), make);
  }

  /** The next task, once this one has ended so. One that dies has no ending. */
  after(ending?: Ending): Assignment {
    return remembered((this.#following ??= new Map()), ending, () =>
      Assignment.of(this.role, this.task + 1, ending && "result" in ending ? [...this.seen, ending.result] : this.seen),
    );
  }

  /** Its process, before the first step. Undefined past the end of the program. */
  launch(now: number): Thread | undefined {
    const { subject, backEnd, root, name, program, shared, alone } = this.role;
    if (this.task >= program.length) return undefined;
    const clocked = runsPrograms(subject);
    if (this.#first && (!clocked || this.#firstAt === now)) return this.#first;
    const { operation } = this;
    const label = this.#label;
    const salt = parseInt(label, 36);
    const launch = (): Process =>
      runsPrograms(subject)
        ? subject.launch(operation, { root, label, salt, now, closing: name === "Z", backEnd })
        : new GeneratorProcess(() => subject.perform(operation, root), salt, backEnd);
    // The closing actor makes most of a run's calls, and its sites are known from the runs that share their threads.
    if (shared === undefined)
      return Thread.begin({ launch, clocked, untraced: name === "Z" && !alone && !subject.realFolderOnly });
    const key = `${label} ${clocked && now} ${JSON.stringify(operation)}`;
    this.#firstAt = now;
    return (this.#first = remembered(shared.threads, key, () => Thread.begin({ launch, clocked, key, kept: shared })));
  }

  /** Stands for the tasks after this one, together with a few bits of the actor's. */
  digest(bits: number): Digest {
    const { role, task, seen } = this;
    return ((this.#digests ??= [])[bits] ??= Digest.of(
      JSON.stringify([bits, ...(task + 1 < role.program.length ? [role.program.slice(task + 1), seen] : [])]),
    ));
  }
}

/** Copies of an execution share their actors, so an actor is changed only just after {@link Actor.copy}. */
export class Actor {
  readonly assignment: Assignment;
  /** The wall clock that its process was launched with. */
  readonly launchedAt: number;
  /** Undefined once the program is done. */
  thread: Thread | undefined;
  /** The errno with which its calls keep failing. */
  sticky: Errno | undefined;
  /** The errno with which its next write fails, since the last was cut short. */
  owed: Errno | undefined;
  begun = false;
  /** A fault was injected into this task, so it may fail. */
  excused = false;
  paused = false;
  /** Its own monotonic clock. */
  waitedMs = 0;

  constructor(assignment: Assignment, now: number, sticky?: Errno, thread = assignment.launch(now)) {
    this.assignment = assignment;
    this.launchedAt = now;
    this.thread = thread;
    this.sticky = sticky;
  }

  copy(): Actor {
    const copy = new Actor(this.assignment, this.launchedAt, this.sticky, this.thread);
    copy.owed = this.owed;
    copy.begun = this.begun;
    copy.excused = this.excused;
    copy.paused = this.paused;
    copy.waitedMs = this.waitedMs;
    return copy;
  }

  /** Two actors add the same to `state` only if they will behave alike. */
  addTo(state: Digest): void {
    const { thread, assignment, begun, excused, paused, sticky, owed, waitedMs } = this;
    if (thread === undefined) return;
    state.add(thread.digest, assignment.digest((begun ? 1 : 0) + (excused ? 2 : 0) + (paused ? 4 : 0)));
    if (sticky !== undefined) state.add(thread.digest, labelDigest(sticky));
    if (owed !== undefined) state.add(thread.digest, labelDigest(`owed ${owed}`));
    if (waitedMs !== 0) state.add(thread.digest, labelDigest(`waited ${waitedMs}`));
  }
}
