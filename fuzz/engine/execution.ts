/** One run of a suite: its actors, disk, clock and oracle, advanced a move at a time. */
import { Failure, type Call, type Errno } from "../../spec/syscalls.js";
import type { CopyableDisk, Disk, View } from "../disk/disk.js";
import type { Event } from "./events.js";
import { canFail, changesDisk, lackingErrno, plainFaults } from "../suite/faults.js";
import { accuse, judgeEnd, openOracle } from "../oracle/judge.js";
import type { Oracle } from "../oracle/linearizability.js";
import { remembered } from "./remembered.js";
import type { Fault, FaultKind } from "../suite/scenario.js";
import type { Machine, Move, Position } from "./scheduler.js";
import { EPOCH_MS, startOf, type Binding, type Breach, type Suite } from "../suite/suite.js";
import { Thread, type Ending } from "./thread.js";

/** An operation that makes more calls than this is taken to be endless. */
export const STEP_LIMIT = 2000;
const DEFAULT_PAUSE_MS = 3_600_000;

export const actorName = (actor: number, closing: boolean): string => (closing ? "Z" : String.fromCharCode(65 + actor));

export function bindingOf(actor: string, task: number, seen: readonly unknown[]): Binding<unknown> {
  return { label: `${actor.toLowerCase()}${task + 1}`, actor, seen };
}

interface Actor {
  readonly program: readonly string[];
  readonly task: number;
  readonly seen: readonly unknown[];
  /** The current task, or undefined once the program is done. */
  readonly current: { readonly operation: unknown; readonly thread: Thread; readonly remainder: number } | undefined;
  readonly begun: boolean;
  /** A fault has struck the current task, so it may fail. */
  readonly excused: boolean;
  readonly sticky: Errno | undefined;
  readonly paused: boolean;
  /** The actor's own monotonic clock. */
  readonly waitedMs: number;
}

/** The newest event first. Copies of an execution share their past. */
interface Past {
  readonly event: Event;
  readonly before: Past | undefined;
}

/** What executions in memory share, so that their states can be compared and no work is done twice. */
export class Shared {
  readonly threads = new Map<string, Thread>();
  /** A number for each thing that an actor may have left to do. */
  readonly remainders = new Map<string, number>();
}

export interface Stage {
  readonly suite: Suite;
  readonly start: string;
  readonly programs: readonly (readonly string[])[];
  readonly powerCuts: boolean;
  /** Needed for {@link Execution.key}. */
  readonly shared?: Shared | undefined;
  /** Spares the oracle's work among executions with like histories. */
  readonly oracles?: Map<string, Oracle> | undefined;
}

type Standing = Pick<Actor, "program" | "task" | "seen" | "current" | "sticky">;

const unbegun = ({ program, task, seen, current, sticky }: Standing): Actor => ({
  program,
  task,
  seen,
  current,
  begun: false,
  excused: false,
  sticky,
  paused: false,
  waitedMs: 0,
});

export class Execution<D extends Disk = Disk> implements Machine {
  readonly disk: D;
  breach: Breach | null = null;
  steps = 0;
  readonly #stage: Stage;
  readonly #lacks: readonly string[];
  readonly #actors: Actor[];
  #oracle: Oracle;
  #now = EPOCH_MS;
  #past: Past | undefined;
  #ready: readonly number[] | undefined;

  /** `disk` holds the start already. */
  constructor(stage: Stage, disk: D, from?: Execution<D>) {
    const { suite, start, programs, powerCuts, oracles } = stage;
    const { lacks = [], closing = suite.closing } = startOf(suite, start);
    this.disk = disk;
    this.#stage = stage;
    this.#lacks = lacks;
    if (from) {
      this.#actors = [...from.#actors];
      this.#oracle = from.#oracle;
      this.#now = from.#now;
      this.#past = from.#past;
      this.steps = from.steps;
      return;
    }
    this.#oracle = openOracle(suite, start, powerCuts, { known: oracles });
    this.#actors = [...programs, closing].map((program) =>
      unbegun({ program, task: 0, seen: [], current: undefined, sticky: undefined }),
    );
    for (const actor of this.#actors.keys()) this.#load(actor, 0, []);
  }

  copy<C extends CopyableDisk>(this: Execution<C>): Execution<C> {
    return new Execution(this.#stage, this.disk.copy() as C, this);
  }

  /** Equal for two executions only if whatever follows goes the same way in both. */
  key(this: Execution<CopyableDisk>): string {
    let key = `${this.disk.key()} ${this.#oracle.key}`;
    for (const { current, begun, excused, sticky, paused, waitedMs } of this.#actors) {
      if (current === undefined) continue;
      const flags = Number(begun) + 2 * Number(excused) + 4 * Number(paused);
      key += `|${current.thread.id} ${current.remainder} ${flags}${sticky ?? " "}${waitedMs}`;
    }
    return key;
  }

  /** Equal for two executions only if, with no more power cuts, the model allows the same from here on. */
  historyKey(): string {
    return this.#oracle.withoutPowerCuts().key;
  }

  /** Says that no more power cuts will come. */
  stopTracking(this: Execution<CopyableDisk>): void {
    this.disk.stopTracking();
    this.#oracle = this.#oracle.withoutPowerCuts();
  }

  events(): Event[] {
    const events: Event[] = [];
    for (let past = this.#past; past; past = past.before) events.push(past.event);
    return events.reverse();
  }

  /** Whether only the closing actor is left. */
  get closing(): boolean {
    return this.ready()[0] === this.#actors.length - 1;
  }

  ready(): readonly number[] {
    return this.breach ? [] : (this.#ready ??= this.#findReady());
  }

  #findReady(): readonly number[] {
    const free: number[] = [];
    const waiting: number[] = [];
    const paused: number[] = [];
    const last = this.#actors.length - 1;
    for (let actor = 0; actor < last; actor++) {
      const state = this.#actor(actor);
      if (state.current) (state.paused ? paused : this.#isWaiting(actor) ? waiting : free).push(actor);
    }
    // A waiter's deadline passes only when nobody can release the lock, and a pause outlasts every deadline.
    return [free, waiting, paused].find((actors) => actors.length > 0) ?? (this.#actor(last).current ? [last] : []);
  }

  #isWaiting(actor: number): boolean {
    const call = this.nextCall(actor);
    return call?.name === "flock" && call.wait && this.disk.isLocked(actor, call.fd);
  }

  position(actor: number): Position {
    const { task, current } = this.#actor(actor);
    return { task, step: current?.thread.step ?? 0 };
  }

  fit(actor: number, fault: Fault): Fault | null {
    const { task, begun, sticky, paused } = this.#actor(actor);
    const isClosing = actor === this.#actors.length - 1;
    if (fault.kind === "powerCut") {
      const count = isClosing && (task > 0 || begun) ? 0 : this.disk.cutCount();
      return count === 0 ? null : { kind: "powerCut", choice: fault.choice % count };
    }
    const call = this.nextCall(actor);
    if (isClosing || call === undefined) return null;
    switch (fault.kind) {
      case "error":
      case "stickyError":
        return sticky === undefined && canFail(call, fault.errno) ? fault : null;
      case "shortWrite":
        return sticky === undefined && call.name === "write" && call.bytes.length > 1 ? fault : null;
      case "pause":
        return begun && !paused ? fault : null;
      default:
        return fault;
    }
  }

  /** Every fault of these kinds that can strike `actor` now. */
  faultsAt(actor: number, kinds: readonly FaultKind[]): Fault[] {
    const faults = plainFaults(this.#stage.suite.clockJumpsMs ?? []).filter(
      (fault) => kinds.includes(fault.kind) && this.fit(actor, fault),
    );
    if (kinds.includes("powerCut") && this.fit(actor, { kind: "powerCut", choice: 0 })) {
      for (let choice = 0; choice < this.disk.cutCount(); choice++) faults.push({ kind: "powerCut", choice });
    }
    return faults;
  }

  move({ actor, fault }: Move): void {
    if (fault?.kind === "powerCut") this.#cut(actor, fault);
    else if (fault?.kind === "clockJump" || fault?.kind === "pause") this.#passTime(actor, fault);
    else {
      const { begun, paused, current } = this.#actor(actor);
      if (!begun) this.#emit({ type: "begin", actor, operation: current?.operation });
      if (!begun || paused) this.#update(actor, { begun: true, paused: false });
      if (fault?.kind === "kill") this.#kill(actor, fault);
      else this.#step(actor, fault);
    }
    this.#ready = undefined;
    if (!this.breach && this.ready().length === 0) this.breach = judgeEnd(this.#stage.suite, this.disk, this.#oracle);
  }

  #actor(actor: number): Actor {
    return this.#actors[actor] as Actor;
  }

  #update(actor: number, changes: Partial<Omit<Actor, "program" | "task" | "seen">>): void {
    // Field by field: this runs at every step, and a spread of varying shapes is many times slower.
    const was = this.#actor(actor);
    const { current = was.current, begun = was.begun, excused = was.excused, sticky = was.sticky } = changes;
    const { paused = was.paused, waitedMs = was.waitedMs } = changes;
    const { program, task, seen } = was;
    this.#actors[actor] = { program, task, seen, current, begun, excused, sticky, paused, waitedMs };
  }

  nextCall(actor: number): Call | undefined {
    const next = this.#actor(actor).current?.thread.next;
    return next && "name" in next ? next : undefined;
  }

  #load(actor: number, task: number, seen: readonly unknown[]): void {
    const { suite, shared } = this.#stage;
    const { program, sticky } = this.#actor(actor);
    const command = program[task];
    if (command === undefined) {
      this.#actors[actor] = unbegun({ program, task, seen, current: undefined, sticky });
      return;
    }
    const binding = bindingOf(actorName(actor, actor === this.#actors.length - 1), task, seen);
    const { label } = binding;
    const operation = suite.bind(command, binding);
    const { root } = this.disk;
    const origin = { begin: () => suite.perform(operation, root), salt: parseInt(label, 36), remember: !!shared };
    const begin = (): Thread => Thread.begin(origin);
    const thread = shared ? remembered(shared.threads, label + JSON.stringify(operation), begin) : begin();
    const rest = shared && task + 1 < program.length ? JSON.stringify([program.slice(task + 1), seen]) : "";
    const remainder = shared ? remembered(shared.remainders, rest, () => shared.remainders.size) : 0;
    this.#actors[actor] = unbegun({ program, task, seen, current: { operation, thread, remainder }, sticky });
  }

  #emit(event: Event): void {
    this.#past = { event, before: this.#past };
    const before = this.#oracle;
    this.#oracle = before.after(event);
    if (!this.#oracle.satisfied) this.breach ??= accuse(this.#stage.suite, this.#stage.start, this.events(), before);
  }

  #stall(detail: string): void {
    this.breach ??= { invariant: this.#stage.suite.progress, detail };
  }

  #tick(ms: number): void {
    this.#now += ms;
    this.#emit({ type: "clock", now: this.#now });
  }

  #passTime(actor: number, fault: Extract<Fault, { kind: "pause" | "clockJump" }>): void {
    this.#emit({ type: "fault", actor, fault });
    if (fault.kind === "clockJump") return this.#tick(fault.ms);
    const { pauseMs = DEFAULT_PAUSE_MS } = this.#stage.suite;
    this.#update(actor, { paused: true, waitedMs: this.#actor(actor).waitedMs + pauseMs });
    this.#tick(pauseMs);
  }

  #abandon(actor: number): void {
    const { task, seen } = this.#actor(actor);
    this.#load(actor, task + 1, seen);
  }

  #kill(actor: number, fault: Fault): void {
    this.#emit({ type: "fault", actor, fault });
    this.disk.closeAll(actor);
    this.#abandon(actor);
  }

  #cut(actor: number, fault: Extract<Fault, { kind: "powerCut" }>): void {
    this.#emit({ type: "fault", actor, fault, lost: this.disk.cut(fault.choice) });
    for (const [other, { begun }] of this.#actors.entries()) if (begun) this.#abandon(other);
    this.#watch();
  }

  #watch(): void {
    const watch = (view: View): Breach | null => this.#stage.suite.watch?.(view) ?? null;
    this.breach ??= this.disk.watched ? this.disk.watched(watch) : watch(this.disk);
  }

  #step(actor: number, chosen: Fault | undefined): void {
    const { current, sticky } = this.#actor(actor);
    if (current === undefined) return;
    let { thread } = current;
    const call = thread.next;
    if ("name" in call) {
      const fault = chosen ?? (sticky && canFail(call, sticky) ? { kind: "stickyError", errno: sticky } : undefined);
      const reply = fault ? this.#spoil(actor, call, fault) : this.#answer(actor, call);
      this.steps++;
      this.#past = {
        event: fault ? { type: "call", actor, call, reply, fault } : { type: "call", actor, call, reply },
        before: this.#past,
      };
      thread = thread.advance(reply);
      this.#update(actor, { current: { operation: current.operation, thread, remainder: current.remainder } });
      if (changesDisk(call) && call.name !== "fsync") this.#watch();
    }
    if (this.breach) return;
    if (!("name" in thread.next)) this.#finish(actor, thread.next);
    else if (thread.step > STEP_LIMIT) this.#stall(`it has made ${STEP_LIMIT} calls without ending`);
  }

  #spoil(actor: number, call: Call, fault: Fault): unknown {
    if (!("errno" in fault)) {
      const { bytes } = call as Call<"write">;
      return this.disk.perform(actor, { ...(call as Call<"write">), bytes: bytes.subarray(0, bytes.length >> 1) });
    }
    this.#update(actor, { excused: true, sticky: fault.kind === "stickyError" ? fault.errno : undefined });
    if (call.name === "fsync") this.disk.failSync(actor, call.fd);
    return new Failure(fault.errno);
  }

  #answer(actor: number, call: Call): unknown {
    if (call.name === "now") return this.#now;
    if (call.name === "monotonic") return this.#actor(actor).waitedMs;
    if (call.name === "sleep") {
      this.#update(actor, { waitedMs: this.#actor(actor).waitedMs + call.ms });
      return this.#tick(Math.ceil(call.ms));
    }
    if (this.#lacks.includes(call.name)) return new Failure(lackingErrno(call.name));
    const reply = this.disk.perform(actor, call);
    const gaveUp = call.name === "flock" && call.wait && reply === false;
    if (gaveUp && this.#actors.some(({ paused }) => paused)) this.#update(actor, { excused: true });
    return reply;
  }

  #finish(actor: number, ending: Ending): void {
    const { task, seen, excused } = this.#actor(actor);
    if ("crash" in ending) return this.#stall(ending.crash);
    if ("result" in ending) this.#emit({ type: "return", actor, result: ending.result });
    else {
      this.#emit({ type: "throw", actor, error: ending.error });
      if (!excused) this.#stall(`it failed with "${ending.error.code}" although no fault struck it`);
    }
    if (this.disk.openCount(actor) > 0) this.#stall("it left a descriptor open");
    this.#load(actor, task + 1, "result" in ending ? [...seen, ending.result] : seen);
  }
}
