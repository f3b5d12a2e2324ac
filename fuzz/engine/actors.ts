/** An actor runs a program, which is a list of commands. Each command becomes one task: an operation in a process. */
import type { Errno } from "../../spec/syscalls.js";
import type { Binding, Suite } from "../suite/suite.js";
import type { Process } from "./front-end.js";
import { GeneratorProcess } from "./generator.js";
import { remembered } from "./remembered.js";
import { Thread } from "./thread.js";

export const actorName = (actor: number, closing: boolean): string => (closing ? "Z" : String.fromCharCode(65 + actor));

export function bindingOf(actor: string, task: number, seen: readonly unknown[]): Binding<unknown> {
  return { label: `${actor.toLowerCase()}${task + 1}`, actor, seen };
}

/** What executions in memory share, so that their states can be compared and no work is done twice. */
export class Shared {
  readonly threads = new Map<string | undefined, Thread>();
  /** A number for each thing that an actor may have left to do. */
  readonly remainders = new Map<string, number>();
}

/** What stays the same while an actor runs its program. */
export interface Role {
  readonly suite: Suite;
  readonly root: string;
  readonly name: string;
  readonly program: readonly string[];
  readonly shared: Shared | undefined;
}

/** Copies of an execution share their actors, so an actor is changed only just after {@link Actor.copy}. */
export class Actor {
  readonly role: Role;
  readonly task: number;
  /** What its earlier tasks returned. */
  readonly seen: readonly unknown[];
  readonly operation: unknown;
  /** Stands for the tasks after this one. */
  readonly remainder: number;
  /** Undefined once the program is done. */
  thread: Thread | undefined;
  /** The errno with which its calls keep failing. */
  sticky: Errno | undefined = undefined;
  begun = false;
  /** A fault was injected into this task, so it may fail. */
  excused = false;
  paused = false;
  /** Its own monotonic clock. */
  waitedMs = 0;
  /** The wall clock that its process was launched with. */
  launchedAt = 0;

  private constructor(role: Role, task: number, seen: readonly unknown[], operation: unknown, remainder: number) {
    this.role = role;
    this.task = task;
    this.seen = seen;
    this.operation = operation;
    this.remainder = remainder;
  }

  /** The actor just before the first step of `task`. */
  static at(role: Role, task: number, seen: readonly unknown[], now: number, sticky?: Errno): Actor {
    const { suite, root, name, program, shared } = role;
    const command = program[task];
    if (command === undefined) return new Actor(role, task, seen, undefined, 0);
    const binding = bindingOf(name, task, seen);
    const { label } = binding;
    const operation = suite.bind(command, binding);
    const salt = parseInt(label, 36);
    const launch = (): Process =>
      suite.launch?.(operation, { root, label, salt, now, closing: name === "Z" }) ??
      new GeneratorProcess(() => suite.perform(operation, root), salt);
    const clocked = suite.launch !== undefined;
    const begin = (): Thread => Thread.begin({ launch, remember: shared !== undefined, clocked });
    const rest = shared && task + 1 < program.length ? JSON.stringify([program.slice(task + 1), seen]) : "";
    const remainder = shared ? remembered(shared.remainders, rest, () => shared.remainders.size) : 0;
    const actor = new Actor(role, task, seen, operation, remainder);
    const key = shared && `${label} ${clocked && now} ${JSON.stringify(operation)}`;
    actor.thread = shared ? remembered(shared.threads, key, begin) : begin();
    actor.launchedAt = now;
    actor.sticky = sticky;
    return actor;
  }

  copy(): Actor {
    const copy = new Actor(this.role, this.task, this.seen, this.operation, this.remainder);
    copy.thread = this.thread;
    copy.sticky = this.sticky;
    copy.begun = this.begun;
    copy.excused = this.excused;
    copy.paused = this.paused;
    copy.waitedMs = this.waitedMs;
    copy.launchedAt = this.launchedAt;
    return copy;
  }

  /** Equal for two actors only if they will behave alike. */
  key(): string {
    const { thread, remainder, begun, excused, paused, sticky, waitedMs } = this;
    if (thread === undefined) return "";
    const flags = Number(begun) + 2 * Number(excused) + 4 * Number(paused);
    return `|${thread.id} ${remainder} ${flags}${sticky ?? " "}${waitedMs}`;
  }
}
