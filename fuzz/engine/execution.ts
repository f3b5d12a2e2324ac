/** One run of a suite: its actors, disk, clock and oracle, advanced a move at a time. */
import { Failure } from "../../spec/syscalls.js";
import type { CopyableDisk, Disk, View } from "../disk/disk.js";
import { accuse, judgeEnd, openMonitor, type Monitor } from "../oracle/judge.js";
import type { Oracle } from "../oracle/linearizability.js";
import { changesDisk, lackingErrno, plainFaults } from "../suite/faults.js";
import type { Fault, FaultKind } from "../suite/scenario.js";
import { EPOCH_MS, startOf, type Breach, type Suite } from "../suite/suite.js";
import { Actor, actorName, type Shared } from "./actors.js";
import type { Event } from "./events.js";
import type { Ending, PendingCall } from "./front-end.js";
import { canInject, spoil, stickyFault } from "./injection.js";
import type { Machine, Move, Position } from "./scheduler.js";
import { AFTER_ALL, answerable, lowestRank } from "./waiting.js";

export { actorName, bindingOf } from "./actors.js";

/** An operation that makes more calls than this is taken to be endless. */
export const STEP_LIMIT = 2000;
/** An ordinary program may well be longer, so one that passes its limit is only beyond the checker. */
const PROGRAM_STEP_LIMIT = 10_000;
const DEFAULT_PAUSE_MS = 3_600_000;
const NOBODY: readonly number[] = [];

/** The newest event first. Copies of an execution share their past. */
interface Past {
  readonly event: Event;
  readonly before: Past | undefined;
}

/** A disk that stamps its files needs the time. */
interface Clocked {
  setClock?(now: number): void;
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

export class Execution<D extends Disk = Disk> implements Machine {
  readonly disk: D & Clocked;
  breach: Breach | null = null;
  /** Why the run could not be followed or judged, if so. */
  doubt: string | null = null;
  steps = 0;
  readonly #stage: Stage;
  readonly #lacks: readonly string[];
  /** The scenario's actors, and then the closing actor. */
  readonly #actors: Actor[];
  #monitor: Monitor;
  #now = EPOCH_MS;
  #closingSteps = 0;
  #past: Past | undefined;
  #ready: readonly number[] | undefined;

  /** `disk` holds the start already. */
  constructor(stage: Stage, disk: D & Clocked, from?: Execution<D>) {
    this.disk = disk;
    this.#stage = stage;
    if (from) {
      this.#lacks = from.#lacks;
      this.#actors = from.#actors.slice();
      this.#monitor = from.#monitor;
      this.#now = from.#now;
      this.#closingSteps = from.#closingSteps;
      this.#past = from.#past;
      this.steps = from.steps;
      return;
    }
    const { suite, start, programs, powerCuts, oracles, shared } = stage;
    const { lacks = [], closing = suite.closing, now = EPOCH_MS } = startOf(suite, start);
    this.#lacks = lacks;
    this.#now = now;
    disk.setClock?.(now);
    this.#monitor = openMonitor(suite, start, powerCuts, oracles);
    this.#actors = [...programs, closing].map((program, actor) => {
      const name = actorName(actor, actor === programs.length);
      return Actor.at({ suite, root: disk.root, name, program, shared }, 0, [], this.#now);
    });
  }

  copy<C extends CopyableDisk>(this: Execution<C>): Execution<C> {
    return new Execution(this.#stage, this.disk.copy() as C, this);
  }

  /** Equal for two executions only if whatever follows goes the same way in both. */
  key(this: Execution<CopyableDisk>): string {
    let key = `${this.disk.key()} ${this.#monitor.key}`;
    for (const actor of this.#actors) key += actor.key();
    return key;
  }

  /** Equal for two executions only if, with no more power cuts, the model allows the same from here on. */
  historyKey(): string {
    return this.#monitor.withoutPowerCuts().key;
  }

  /** Says that no more power cuts will come. */
  stopTracking(this: Execution<CopyableDisk>): void {
    this.disk.stopTracking();
    this.#monitor = this.#monitor.withoutPowerCuts();
  }

  events(): Event[] {
    const events: Event[] = [];
    for (let past = this.#past; past; past = past.before) events.push(past.event);
    return events.reverse();
  }

  /** Gives one more command to an actor that has done its program, before the closing actor has begun. */
  assign(actor: number, command: string): void {
    const { role, task, seen } = this.#actor(actor);
    this.#actors[actor] = Actor.at({ ...role, program: [...role.program, command] }, task, seen, this.#now);
    this.#ready = undefined;
  }

  /** Whether only the closing actor is left. */
  get closing(): boolean {
    return this.#isClosing(this.ready()[0]);
  }

  ready(): readonly number[] {
    return this.breach || this.doubt ? NOBODY : (this.#ready ??= this.#findReady());
  }

  position(actor: number): Position {
    const { task, thread } = this.#actor(actor);
    // A scenario has one list of decisions for all that the closing actor does.
    return this.#isClosing(actor) ? { task: 0, step: this.#closingSteps } : { task, step: thread?.step ?? 0 };
  }

  choices(actor: number): number {
    const calls = this.#actor(actor).thread?.calls ?? [];
    return calls.length < 2 ? calls.length : answerable(calls, actor, this.disk, this.#now).length;
  }

  nextCall(actor: number, pick = 0): PendingCall | undefined {
    const calls = this.#actor(actor).thread?.calls;
    return calls?.[this.#placeOf(actor, calls, pick)];
  }

  fit(actor: number, fault: Fault, pick = 0): Fault | null {
    const state = this.#actor(actor);
    const spared = this.#isClosing(actor) && !this.#stage.suite.closingFaults;
    if (fault.kind === "powerCut") {
      const count = spared && (state.task > 0 || state.begun) ? 0 : this.disk.cutCount();
      return count === 0 ? null : { kind: "powerCut", choice: fault.choice % count };
    }
    const call = this.nextCall(actor, pick);
    // Whatever the closing actor meets, it must get to its end, and it has nobody to wait for.
    const lasting = this.#isClosing(actor) && (fault.kind === "stickyError" || fault.kind === "pause");
    return !spared && !lasting && call && canInject(state, call, fault) ? fault : null;
  }

  /** Every fault of these kinds that can be injected into `actor` now. */
  faultsAt(actor: number, kinds: readonly FaultKind[], pick = 0): Fault[] {
    const faults = plainFaults(this.#stage.suite.clockJumpsMs ?? []).filter(
      (fault) => kinds.includes(fault.kind) && this.fit(actor, fault, pick),
    );
    if (kinds.includes("powerCut") && this.fit(actor, { kind: "powerCut", choice: 0 })) {
      for (let choice = 0; choice < this.disk.cutCount(); choice++) faults.push({ kind: "powerCut", choice });
    }
    return faults;
  }

  move({ actor, fault, pick = 0 }: Move): void {
    if (fault?.kind === "powerCut") this.#cut(actor, fault);
    else if (fault?.kind === "clockJump" || fault?.kind === "pause") this.#passTime(actor, fault);
    else {
      const state = this.#own(actor);
      if (!state.begun) this.#emit({ type: "begin", actor, operation: state.operation });
      state.begun = true;
      state.paused = false;
      if (fault?.kind === "kill") this.#kill(actor, fault);
      else this.#step(actor, state, pick, fault);
    }
    this.#ready = undefined;
    if (this.#stage.suite.launch) this.#relaunch();
    if (this.breach || this.doubt || this.ready().length > 0) return;
    const judgement = judgeEnd(this.#stage.suite, this.disk, this.#monitor, () => this.events());
    if (judgement && "inconclusive" in judgement) this.doubt = judgement.inconclusive;
    else this.breach = judgement;
  }

  #actor(actor: number): Actor {
    return this.#actors[actor] as Actor;
  }

  /** The actor, as a copy that this execution alone holds and so may change. */
  #own(actor: number): Actor {
    return (this.#actors[actor] = this.#actor(actor).copy());
  }

  #isClosing(actor: number | undefined): boolean {
    return actor === this.#actors.length - 1;
  }

  #findReady(): readonly number[] {
    const last = this.#actors.length - 1;
    let ready: number[] = [];
    let best = AFTER_ALL;
    for (let actor = 0; actor < last; actor++) {
      const { thread, paused } = this.#actor(actor);
      if (thread === undefined) continue;
      const rank = paused ? AFTER_ALL : lowestRank(thread.calls, actor, this.disk, this.#now);
      if (rank < best) [ready, best] = [[actor], rank];
      else if (rank === best) ready.push(actor);
    }
    return ready.length === 0 && this.#actor(last).thread ? [last] : ready;
  }

  /** The place among an actor's pending calls of the one that `pick` means. */
  #placeOf(actor: number, calls: readonly PendingCall[], pick: number): number {
    return calls.length < 2 ? pick : (answerable(calls, actor, this.disk, this.#now)[pick] ?? calls.length);
  }

  /** A process that reads the clock must start with the time at which it really starts. */
  #relaunch(): void {
    for (const [actor, { role, task, seen, sticky, thread, begun, launchedAt }] of this.#actors.entries()) {
      if (!thread || begun || launchedAt === this.#now || (this.#isClosing(actor) && !this.closing)) continue;
      this.#actors[actor] = Actor.at(role, task, seen, this.#now, sticky);
      this.#ready = undefined;
    }
  }

  #emit(event: Event): void {
    this.#past = { event, before: this.#past };
    const before = this.#monitor;
    this.#monitor = before.after(event);
    if (this.#monitor.satisfied) return;
    this.breach ??= accuse(this.#stage.suite, this.#stage.start, this.events(), before as Oracle);
  }

  #stall(detail: string): void {
    this.breach ??= { invariant: this.#stage.suite.progress, detail };
  }

  #tick(ms: number): void {
    this.#now += ms;
    this.disk.setClock?.(this.#now);
    this.#emit({ type: "clock", now: this.#now });
  }

  #passTime(actor: number, fault: Extract<Fault, { kind: "pause" | "clockJump" }>): void {
    this.#emit({ type: "fault", actor, fault });
    if (fault.kind === "clockJump") return this.#tick(fault.ms);
    const { pauseMs = DEFAULT_PAUSE_MS } = this.#stage.suite;
    const state = this.#own(actor);
    state.paused = true;
    state.waitedMs += pauseMs;
    this.#tick(pauseMs);
  }

  /** After a task has died, an actor goes on with its next one. The closing actor tries the same one again. */
  #abandon(actor: number): void {
    const { role, task, seen, sticky } = this.#actor(actor);
    this.#actors[actor] = Actor.at(role, this.#isClosing(actor) ? task : task + 1, seen, this.#now, sticky);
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
    const { suite } = this.#stage;
    if (suite.watch === undefined) return;
    const watch = (view: View): Breach | null => suite.watch?.(view) ?? null;
    this.breach ??= this.disk.watched ? this.disk.watched(watch) : watch(this.disk);
  }

  #step(actor: number, state: Actor, pick: number, chosen: Fault | undefined): void {
    let { thread } = state;
    if (thread === undefined) return;
    const place = this.#placeOf(actor, thread.calls, pick);
    const call = thread.calls[place];
    if (call) {
      const fault = chosen ?? stickyFault(state, call);
      const reply = fault ? spoil(this.disk, actor, call, fault) : this.#answer(actor, state, call);
      if (fault && "errno" in fault) {
        state.excused = true;
        state.sticky = fault.kind === "stickyError" ? fault.errno : undefined;
      }
      this.steps++;
      if (this.#isClosing(actor)) this.#closingSteps++;
      if (fault) this.#emit({ type: "call", actor, call, reply, fault });
      else this.#past = { event: { type: "call", actor, call, reply }, before: this.#past };
      thread = state.thread = thread.advance(place, reply, this.#now);
      if (changesDisk(call) && call.name !== "fsync") this.#watch();
    }
    if (this.breach) return;
    if (thread.ending) this.#finish(actor, state, thread.ending);
    else if (!state.role.suite.judge) {
      if (thread.step > STEP_LIMIT) this.#stall(`it has made ${STEP_LIMIT} calls without ending`);
    } else if (thread.step > PROGRAM_STEP_LIMIT) {
      this.doubt = `actor ${state.role.name} made more than ${PROGRAM_STEP_LIMIT} calls, which is too many to search`;
    }
  }

  #answer(actor: number, state: Actor, call: PendingCall): unknown {
    if (call.name === "now") return this.#now;
    if (call.name === "monotonic") return state.waitedMs;
    if (call.name === "sleep") {
      if (call.until !== undefined) return this.#tick(Math.max(0, call.until - this.#now));
      state.waitedMs += call.ms;
      return this.#tick(Math.ceil(call.ms));
    }
    if (this.#lacks.includes(call.name)) return new Failure(lackingErrno(call.name));
    const reply = this.disk.perform(actor, call);
    const gaveUp = call.name === "flock" && call.wait && reply === false;
    if (gaveUp && this.#actors.some(({ paused }) => paused)) state.excused = true;
    return reply;
  }

  #finish(actor: number, { role, task, seen, sticky, excused }: Actor, ending: Ending): void {
    if ("crash" in ending) return this.#stall(ending.crash);
    if ("inconclusive" in ending) return void (this.doubt = ending.inconclusive);
    if ("result" in ending) this.#emit({ type: "return", actor, result: ending.result });
    else this.#emit({ type: "throw", actor, error: ending.error });
    // Ordinary programs may fail, and may leave their descriptors for the exit to close.
    if (role.suite.judge) this.disk.closeAll(actor);
    else if ("error" in ending && !excused) {
      this.#stall(`it failed with "${ending.error.code}" although no fault struck it`);
    } else if (this.disk.openCount(actor) > 0) this.#stall("it left a descriptor open");
    if ("error" in ending && excused && this.#isClosing(actor)) return this.#abandon(actor);
    this.#actors[actor] = Actor.at(
      role,
      task + 1,
      "result" in ending ? [...seen, ending.result] : seen,
      this.#now,
      sticky,
    );
  }
}
