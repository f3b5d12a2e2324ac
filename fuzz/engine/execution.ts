/** One run of a subject: its actors, disk, clock and oracle, advanced a move at a time. */
import type { Failure } from "../../spec/syscalls.js";
import { Inconclusive } from "../base/errors.js";
import type { CachingDisk } from "../disk/caching-disk.js";
import type { CopyableDisk, Disk, View } from "../disk/disk.js";
import { runRemembered } from "../disk/programs.js";
import { Digest } from "../disk/tree-key.js";
import { accuse, judgeFiles, openOracle, type Outset } from "../oracle/judge.js";
import type { Oracle } from "../oracle/linearizability.js";
import { Outcomes } from "../oracle/outcomes.js";
import { isDeath, storyOf, type Event, type Mark, type PendingCall } from "../suite/events.js";
import { changesDisk, plainFaults, processFaults } from "../suite/faults.js";
import type { Fault, FaultKind } from "../suite/scenario.js";
import { backEndOf, EPOCH_MS, startOf, type Breach, type Judgement, type Suite } from "../suite/suite.js";
import { Actor, actorName, Assignment, HISTORY_ACTOR, type Shared } from "./actors.js";
import { foresightOf } from "./foresight.js";
import { EXIT, SIGNAL, type AliveCall, type BeginCall, type Ending, type Foresight } from "./front-end.js";
import { canInject, lingeringFault, refusalsOf, spoil } from "./injection.js";
import type { Machine, Move, Position } from "./scheduler.js";
import { isLooping, STEP_LIMIT } from "./step-limit.js";
import { hasClosingFaults, isModelled, runsPrograms, type JudgedPrograms, type Subject } from "./subject.js";
import type { Thread } from "./thread.js";
import { AFTER_ALL, answerable, lowestRank } from "./waiting.js";

export const LEFT_OPEN = "it left a descriptor open";
const DEFAULT_PAUSE_MS = 3_600_000;
const [DISK, HISTORY] = [Digest.of("disk"), Digest.of("history")];
const NOBODY: readonly number[] = [];

/** The newest event first. Copies of an execution share their past. */
interface Past {
  readonly event: Event;
  readonly before: Past | undefined;
}

export interface Stage {
  readonly subject: Subject;
  readonly start: string;
  readonly outset: Outset;
  readonly programs: readonly (readonly string[])[];
  /** The first actor's one command is that step of a history, counted from 1. */
  readonly inHistory?: number;
  readonly powerCuts: boolean;
  /** Needed for {@link Execution.digest}. */
  readonly shared?: Shared | undefined;
  /** Spares the oracle's work among executions with like histories. */
  readonly oracles?: Map<string, Oracle> | undefined;
}

export class Execution<D extends Disk = Disk> implements Machine {
  readonly disk: D;
  breach: Breach | null = null;
  /** Why the run could not be followed or judged, if so. */
  doubt: string | null = null;
  steps = 0;
  readonly #stage: Stage;
  readonly #refusals: ReadonlyMap<string, Failure>;
  /** The scenario's actors, and then the closing actor. */
  readonly #actors: Actor[];
  #monitor: Oracle | Outcomes;
  #now = EPOCH_MS;
  /** Only the actors of this round move. */
  #round = 0;
  /** How far the clock will have moved when the next round begins. */
  #skew = 0;
  #closingSteps = 0;
  #past: Past | undefined;
  #ready: readonly number[] | undefined;

  /** `disk` holds the start already. */
  constructor(stage: Stage, disk: D, from?: Execution<D>) {
    this.disk = disk;
    this.#stage = stage;
    if (from) {
      this.#refusals = from.#refusals;
      this.#actors = from.#actors.slice();
      this.#monitor = from.#monitor;
      this.#now = from.#now;
      this.#round = from.#round;
      this.#skew = from.#skew;
      this.#closingSteps = from.#closingSteps;
      this.#past = from.#past;
      this.steps = from.steps;
      return;
    }
    const { subject, start, outset, programs, inHistory, powerCuts, oracles, shared } = stage;
    const [{ closing = subject.closing }, { now, seen, broken }] = [startOf(subject, start), outset];
    if (broken) this.doubt = `the history of the start "${start}" fails`;
    const backEnd = backEndOf(subject, start);
    this.#refusals = refusalsOf(subject, start);
    this.#setClock(now);
    this.#monitor = isModelled(subject)
      ? openOracle(subject, outset, powerCuts, { known: oracles })
      : Outcomes.begin(now, runsPrograms(subject));
    this.#actors = [...programs, closing].map((own, actor) => {
      const task = inHistory && actor === 0 ? inHistory - 1 : 0;
      const name = inHistory && actor === 0 ? HISTORY_ACTOR : actorName(actor, actor === programs.length);
      const program = task === 0 ? own : [...Array<string>(task).fill(""), ...own];
      const role = { subject, backEnd, root: disk.root, name, program, shared, alone: programs.length === 0 };
      return new Actor(Assignment.of(role, task, seen), now);
    });
  }

  copy<C extends CopyableDisk>(this: Execution<C>): Execution<C> {
    return new Execution(this.#stage, this.disk.copy() as C, this);
  }

  /** Equal for two executions only if whatever follows goes the same way in both. */
  digest(this: Execution<CachingDisk>): Digest {
    const digest = this.worldDigest();
    for (const actor of this.#actors) actor.addTo(digest);
    return digest;
  }

  /** The same for the disk and what the model allows, without what the actors have in memory. */
  worldDigest(this: Execution<CachingDisk>): Digest {
    const digest = new Digest();
    digest.add(this.disk.digest(), DISK);
    digest.add(this.#monitor.digest, HISTORY);
    return digest;
  }

  /** The wall clock. */
  get now(): number {
    return this.#now;
  }

  /** Those that a suite's model could be in now. */
  get states(): unknown[] {
    return (this.#monitor as Oracle).states;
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
    const { role, task, seen } = this.actor(actor).assignment;
    const longer = { ...role, program: [...role.program, command] };
    this.#actors[actor] = new Actor(Assignment.of(longer, task, seen), this.#now);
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
    const { assignment, thread } = this.actor(actor);
    // A scenario has one list of decisions for all that the closing actor does.
    return this.#isClosing(actor)
      ? { task: 0, step: this.#closingSteps }
      : { task: this.#stage.inHistory ? 0 : assignment.task, step: thread?.step ?? 0 };
  }

  choices(actor: number): number {
    const calls = this.actor(actor).thread?.calls ?? [];
    return calls.length < 2 ? calls.length : answerable(calls, actor, this.disk, this.#now).length;
  }

  nextCall(actor: number, pick = 0): PendingCall | undefined {
    const calls = this.actor(actor).thread?.calls;
    return calls?.[this.#placeOf(actor, calls, pick)];
  }

  fit(actor: number, fault: Fault, pick = 0): Fault | null {
    const state = this.actor(actor);
    const spared = this.#isClosing(actor) && !hasClosingFaults(this.#stage.subject);
    if (this.#round > 0 && (this.#stage.subject as JudgedPrograms).sparesLaterRounds) return null;
    if (fault.kind === "power-cut") {
      const count = spared && (state.assignment.task > 0 || state.begun) ? 0 : this.disk.cutCount();
      return count === 0 ? null : { kind: "power-cut", choice: fault.choice % count };
    }
    const call = this.nextCall(actor, pick);
    // Whatever the closing actor meets, it must get to its end, and it has nobody to wait for.
    const lasting = this.#isClosing(actor) && (fault.kind === "sticky-error" || fault.kind === "pause");
    return !spared && !lasting && call && canInject(state, call, fault) ? fault : null;
  }

  /** Every fault of these kinds that can be injected into `actor` now. */
  faultsAt(actor: number, kinds: readonly FaultKind[], pick = 0): Fault[] {
    const faults: Fault[] = [];
    const { subject } = this.#stage;
    const possible = runsPrograms(subject)
      ? processFaults(this.nextCall(actor, pick))
      : plainFaults(subject.clockJumpsMs);
    for (const fault of possible) {
      if (kinds.includes(fault.kind) && this.fit(actor, fault, pick)) faults.push(fault);
    }
    if (kinds.includes("power-cut") && this.fit(actor, { kind: "power-cut", choice: 0 })) {
      for (let choice = 0, count = this.disk.cutCount(); choice < count; choice++) {
        faults.push({ kind: "power-cut", choice });
      }
    }
    return faults;
  }

  move(move: Move): void {
    try {
      this.#move(move);
    } catch (error) {
      if (!(error instanceof Inconclusive)) throw error;
      this.doubt = error.message;
    }
  }

  #move({ actor, fault, pick = 0, exits }: Move): void {
    if (fault?.kind === "power-cut") this.#cut(actor, fault);
    else if (fault?.kind === "clock-jump" || fault?.kind === "pause") this.#passTime(actor, fault);
    else {
      const state = this.#own(actor);
      if (!state.begun) this.#emit({ type: "begin", actor, operation: state.assignment.operation });
      state.begun = true;
      state.paused = false;
      if (fault?.kind === "signal" && (exits || state.thread?.handles.includes(fault.signal)))
        this.#signal(actor, state, fault, exits ? EXIT : fault.signal);
      else if (fault && isDeath({ type: "fault", actor, fault })) this.#kill(actor, fault);
      else this.#step(actor, state, pick, fault);
    }
    this.#ready = undefined;
    if (runsPrograms(this.#stage.subject) && !this.breach && !this.doubt) this.#carryOn(this.#stage.subject);
    if (this.breach || this.doubt || this.ready().length > 0) return;
    const judgement = this.#judgeEnd();
    if (judgement && "inconclusive" in judgement) this.doubt = judgement.inconclusive;
    else this.breach = judgement;
  }

  /** As it stands now. Only the execution may change it. */
  actor(actor: number): Actor {
    return this.#actors[actor] as Actor;
  }

  /** The actor, as a copy that this execution alone holds and so may change. */
  #own(actor: number): Actor {
    return (this.#actors[actor] = this.actor(actor).copy());
  }

  #isClosing(actor: number | undefined): boolean {
    return actor === this.#actors.length - 1;
  }

  #findReady(): readonly number[] {
    const last = this.#actors.length - 1;
    let ready: number[] = [];
    let best = AFTER_ALL;
    const { rounds } = this.#stage.subject as Partial<JudgedPrograms>;
    for (let actor = 0; actor < last; actor++) {
      const { thread, paused } = this.actor(actor);
      if (thread === undefined || (rounds && rounds[actor] !== this.#round)) continue;
      const rank = paused ? AFTER_ALL : lowestRank(thread.calls, actor, this.disk, this.#now);
      if (rank > best) continue;
      if (rank < best && ready.length > 0) ready = [];
      ready.push(actor);
      best = rank;
    }
    return ready.length === 0 && this.actor(last).thread ? [last] : ready;
  }

  /** The place among an actor's pending calls of the one that `pick` means. */
  #placeOf(actor: number, calls: readonly PendingCall[], pick: number): number {
    return calls.length < 2 ? pick : (answerable(calls, actor, this.disk, this.#now)[pick] ?? calls.length);
  }

  /** Begins the next round, or the closing actor's next command, if its time has come. */
  #carryOn(subject: JudgedPrograms): void {
    const closer = this.#actors.length - 1;
    const roundOf = (actor: number): number => subject.rounds[actor] ?? Infinity;
    let round = Infinity;
    for (let actor = 0; actor < closer; actor++) if (this.actor(actor).thread) round = Math.min(round, roundOf(actor));
    if (round !== this.#round) {
      this.#tick(subject.begins(round, this.#now + this.#skew, this.disk as Disk as CopyableDisk) - this.#now);
      [this.#round, this.#skew] = [round, 0];
    } else if (round === Infinity && !this.actor(closer).thread) {
      const events = this.events();
      const next = subject.sequel?.(storyOf(events), this.disk as Disk as CopyableDisk, this.#now, events);
      if (next) this.#tick(next.at - this.#now);
      if (next) this.assign(closer, next.command);
    }
    // A process that reads the clock must start with the time at which it really starts.
    for (const [actor, { assignment, sticky, thread, begun, launchedAt }] of this.#actors.entries()) {
      if (thread && !begun && launchedAt !== this.#now && roundOf(actor) === round)
        this.#actors[actor] = new Actor(assignment, this.#now, sticky);
    }
    this.#ready = undefined;
  }

  #judgeEnd(): Judgement {
    const { subject } = this.#stage;
    if (isModelled(subject)) return judgeFiles(subject, this.disk, this.#monitor as Oracle);
    const events = this.events();
    return subject.judge(storyOf(events), this.disk, events);
  }

  #emit(event: Event): void {
    this.#past = { event, before: this.#past };
    const before = this.#monitor;
    this.#monitor = before.after(event);
    if (this.#monitor.satisfied) return;
    this.breach ??= accuse(this.#stage.subject as Suite, this.#stage.outset, this.events(), before as Oracle);
  }

  #stall(detail: string): void {
    this.breach ??= { invariant: this.#stage.subject.progress, detail };
  }

  #setClock(now: number): void {
    this.#now = now;
    // Generators never see a file's times, which would only tell equal states apart.
    if (runsPrograms(this.#stage.subject)) this.disk.setClock?.(now);
  }

  #tick(ms: number): void {
    this.#setClock(this.#now + ms);
    this.#emit({ type: "clock", now: this.#now });
  }

  #passTime(actor: number, fault: Extract<Fault, { kind: "pause" | "clock-jump" }>): void {
    this.#emit({ type: "fault", actor, fault });
    if (fault.kind === "clock-jump") return this.#tick(fault.ms);
    const { pauseMs = DEFAULT_PAUSE_MS } = this.#stage.subject;
    const state = this.#own(actor);
    state.paused = true;
    state.waitedMs += pauseMs;
    this.#tick(pauseMs);
  }

  /** After a task has died, an actor goes on with its next one. The closing actor tries the same one again. */
  #abandon(actor: number): void {
    const { assignment, sticky } = this.actor(actor);
    this.#actors[actor] = new Actor(this.#isClosing(actor) ? assignment : assignment.after(), this.#now, sticky);
  }

  #kill(actor: number, fault: Fault): void {
    this.#emit({ type: "fault", actor, fault, call: this.nextCall(actor) });
    this.disk.closeAll(actor);
    this.#abandon(actor);
    if (fault.kind !== "clock") return;
    if (this.#isClosing(actor)) this.#tick(fault.ms);
    else this.#skew += fault.ms;
  }

  #signal(actor: number, state: Actor, fault: Fault, answer: string): void {
    const before = state.thread as Thread;
    this.#emit({ type: "fault", actor, fault, call: this.nextCall(actor), handled: true });
    state.excused = true;
    state.thread = before.advance(SIGNAL, answer, this.#now, this.foresee(actor));
    this.#follow(actor, state, before);
  }

  /** For a program: how its calls would be answered from here, were it alone. */
  foresee(actor: number): (() => Foresight) | undefined {
    if (!runsPrograms(this.#stage.subject)) return undefined;
    return () => foresightOf((this.disk as Disk as CopyableDisk).copy(), actor, this.#now);
  }

  #cut(actor: number, fault: Extract<Fault, { kind: "power-cut" }>): void {
    this.#emit({ type: "fault", actor, fault, lost: this.disk.cut(fault.choice) });
    const { subject } = this.#stage;
    const closesAfterCut = runsPrograms(subject) && subject.recovery !== "none";
    for (let other = 0; other < this.#actors.length; other++) {
      const { begun, thread } = this.actor(other);
      if (begun || (closesAfterCut && thread && !this.#isClosing(other))) this.#abandon(other);
    }
    this.#watch();
  }

  #watch(): void {
    const { subject } = this.#stage;
    if (subject.watch === undefined) return;
    const watch = (view: View): Breach | null => subject.watch?.(view) ?? null;
    this.breach ??= this.disk.watched ? this.disk.watched(watch) : watch(this.disk);
  }

  #step(actor: number, state: Actor, pick: number, chosen: Fault | undefined): void {
    const before = state.thread;
    if (before === undefined) return;
    const place = this.#placeOf(actor, before.calls, pick);
    const call = before.calls[place];
    if ((call as BeginCall | undefined)?.name === "begin") {
      state.thread = before.advance(place, undefined, this.#now, this.foresee(actor));
    } else if (call) {
      const fault = chosen ?? lingeringFault(state, call);
      const reply = fault ? spoil(this.disk, actor, call, fault) : this.#answer(actor, state, call);
      if (fault && "errno" in fault) {
        state.excused = true;
        state.sticky = fault.kind === "sticky-error" ? fault.errno : undefined;
        state.owed = "short" in fault ? fault.errno : undefined;
      }
      this.steps++;
      if (this.#isClosing(actor)) this.#closingSteps++;
      if (fault) this.#emit({ type: "call", actor, call, reply, fault });
      else this.#past = { event: { type: "call", actor, call, reply }, before: this.#past };
      state.thread = before.advance(place, reply, this.#now, this.foresee(actor));
      if (changesDisk(call) && call.name !== "fsync") this.#watch();
    }
    if (!this.breach) this.#follow(actor, state, before);
  }

  /** Tells what a process has done since it was `before`. */
  #follow(actor: number, state: Actor, before: Thread): void {
    const thread = state.thread as Thread;
    for (let at = before.marks.length; at < thread.marks.length; at++)
      this.#emit({ type: "mark", actor, mark: thread.marks[at] as Mark });
    // A process that has made no call yet has had no step in which to report its result.
    const isNews = thread.returned && (!before.returned || before.step === 0);
    if (isNews) this.#emit({ type: "return", actor, result: thread.returned?.result });
    if (thread.ending) this.#finish(actor, state, thread.ending);
    else if (thread.step > STEP_LIMIT) this.#giveUp(actor);
  }

  #giveUp(actor: number): void {
    const { subject } = this.#stage;
    const { calls = [] } = storyOf(this.events()).history.findLast((entry) => entry.actor === actor) ?? {};
    if (!runsPrograms(subject) && isLooping(calls))
      return this.#stall(`it has made ${STEP_LIMIT} calls without ending`);
    this.doubt = `actor ${this.actor(actor).assignment.role.name} made more than ${STEP_LIMIT} calls, which is too many to search`;
  }

  #answer(actor: number, state: Actor, call: PendingCall | AliveCall): unknown {
    if (call.name === "now") return this.#now;
    if (call.name === "monotonic") return state.waitedMs;
    if (call.name === "alive") {
      return this.#actors.some(
        ({ begun, assignment }) => begun && assignment.role.program[assignment.task] === call.command,
      );
    }
    if (call.name === "sleep") {
      if (call.until !== undefined) return this.#tick(Math.max(0, call.until - this.#now));
      state.waitedMs += call.ms;
      return call.retry ? this.#excuseWait(state) : this.#tick(Math.ceil(call.ms));
    }
    if (call.name === "run" && this.#stage.subject.repeatablePrograms && "copy" in this.disk)
      return runRemembered(this.disk, call.program);
    const reply = this.#refusals.get(call.name) ?? this.disk.perform(actor, call);
    if (call.name === "flock" && reply === true && this.disk.isLocked(actor, call.fd)) {
      const { exclusion, progress } = this.#stage.subject;
      this.breach ??= { invariant: exclusion ?? progress, detail: "a lock has two holders at once" };
    }
    if (call.name === "flock" && call.wait && reply === false) this.#excuseWait(state);
    return reply;
  }

  /** An actor may give up on what a paused one holds. */
  #excuseWait(state: Actor): void {
    if (this.#actors.some(({ paused }) => paused)) state.excused = true;
  }

  #finish(actor: number, { assignment, sticky, excused, thread }: Actor, ending: Ending): void {
    if ("crash" in ending) return this.#stall(ending.crash);
    if ("inconclusive" in ending) return void (this.doubt = ending.inconclusive);
    if (!thread?.returned) {
      this.#emit(
        "result" in ending
          ? { type: "return", actor, result: ending.result }
          : { type: "throw", actor, error: ending.error },
      );
    }
    // Ordinary programs may fail, and may leave their descriptors for the exit to close.
    if (runsPrograms(this.#stage.subject)) this.disk.closeAll(actor);
    else if ("error" in ending && !excused) {
      this.#stall(`it failed with "${ending.error.code}" although no fault struck it`);
    } else if (this.disk.openCount(actor) > 0) this.#stall(LEFT_OPEN);
    if ("error" in ending && excused && this.#isClosing(actor)) return this.#abandon(actor);
    this.#actors[actor] = new Actor(assignment.after(ending), this.#now, sticky);
  }
}
