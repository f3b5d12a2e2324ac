/** One run of real processes, advanced a system call at a time. */
import type { Errno } from "../../../spec/syscalls.js";
import { Inconclusive } from "../../base/errors.js";
import type { Snapshot } from "../../disk/disk.js";
import { readSnapshot } from "../../disk/folder.js";
import type { Machine, Move, Position } from "../../engine/scheduler.js";
import { describeFault } from "../../report/trace.js";
import type { Fault } from "../../suite/scenario.js";
import { chooseCut } from "../power-cuts/cut.js";
import { byAge, Digester, readFiles } from "../power-cuts/files.js";
import { historyAtCut, writeFiles } from "../power-cuts/record.js";
import { Recorder } from "../power-cuts/recorder.js";
import { DISK_FILLS, faultsIn, type ProcessStep } from "../stage/happens-before.js";
import { Names } from "../stage/names.js";
import type { CutChoice, Files, TracedStage } from "../stage/stage.js";
import { isRecovered, type ProcessEvent, type TracedBreach } from "../stage/subject.js";
import type { Workspace } from "../stage/workspace.js";
import { changes, releasing, type Footprint } from "../tracing/footprint.js";
import { canBeShort, canFail, isShort } from "../tracing/inject.js";
import { Mappings } from "../tracing/mappings.js";
import { Outside } from "../tracing/outside.js";
import { orElse } from "../tracing/proc.js";
import { inodeOf, lstat } from "../tracing/targets.js";
import { candidatesAt, isHandled } from "./offers.js";
import { timerOf, waitOf, type WaitEnd, type Waiter } from "./patience.js";
import { perform, type Played, type Surroundings } from "./perform.js";
import { Readiness, type EndlessWait, type Scene } from "./readiness.js";
import { Running, type Strand } from "./running.js";
import { Transcript, WAITS } from "./transcript.js";
import { Trail } from "./waiting.js";
import { endingText } from "./words.js";

const STEP_LIMIT = 5000;

interface Actor {
  readonly commands: readonly string[];
  task: number;
  /** Of this task. The closing actor counts on through all its tries. */
  steps: number;
  /** Undefined once its tasks are done. */
  running: Running | undefined;
  begun: boolean;
  sticky: Errno | undefined;
  /** The names of its strands, in the order of their first steps. */
  readonly strands: string[];
}

/** The inode to which a strand's next call writes. */
function writtenBy({ next }: Strand): string | undefined {
  const stats = next?.request.effect === "write" ? next.request.targets.at(-1)?.stats : undefined;
  return stats && inodeOf(stats);
}

/** The error for the rest of a short write, if that is the strand's next call. */
function restOf(running: Running, strand: Strand): Fault | undefined {
  const { failing } = running;
  if (failing === undefined) return undefined;
  const isRest = failing.inode === writtenBy(strand);
  // libuv hides the first error behind the count of what it wrote, and Node then tries the rest once more.
  running.failing = failing.hasFailed ? undefined : { ...failing, hasFailed: isRest };
  return isRest ? { kind: "error", errno: failing.errno } : undefined;
}

type Made = Pick<ProcessStep, "signature" | "footprint" | "awaits" | "acquires">;

export class TracedExecution implements Machine, Scene {
  breach: TracedBreach | null = null;
  gaps: readonly string[] = [];
  doubt: string | null = null;
  /** A thread slept for longer than it could be waited for, while another of its actor made a call. */
  overslept = false;
  /** The files as the judge found them. */
  files: Snapshot = new Map();
  history: ProcessEvent[];
  readonly steps: ProcessStep[] = [];
  readonly transcript: Transcript;
  readonly waits: Record<number, string> = {};
  readonly cuts: CutChoice[] = [];
  /** The actors that changed files outside the folder. */
  readonly strayed = new Set<number>();
  surroundings: Surroundings;
  readonly #stage: TracedStage;
  readonly #workspace: Workspace;
  readonly #outside: Outside;
  readonly #readiness: Readiness;
  /** The last is the closing actor, which runs `recover` and then the judge. */
  readonly #actors: readonly Actor[];
  readonly #closing: number;
  #ready: readonly number[] | undefined;
  #over = false;

  constructor(stage: TracedStage, workspace: Workspace) {
    const { subject, scenario, aftermath } = stage;
    this.#stage = stage;
    this.#workspace = workspace;
    this.#outside = new Outside(workspace.aside);
    this.#readiness = new Readiness(stage, this);
    this.#closing = scenario.actors.length;
    this.history = [...(aftermath?.history ?? [])];
    if (aftermath) writeFiles(workspace.root, aftermath.files);
    else subject.setUp(scenario.start, workspace);
    const start = aftermath && !this.#mayStrikeRecovery ? undefined : readFiles(workspace.root);
    const names = new Names(start?.snapshot ?? new Map());
    this.transcript = new Transcript(workspace.root, names, this.#closing);
    this.surroundings = { workspace, names, mappings: new Mappings(), recorder: this.#record(start, names) };
    workspace.restartClock();
    this.#actors = [...scenario.actors, []].map((tasks) => {
      const commands = aftermath ? [] : tasks.map(({ command }) => command);
      return { commands, task: 0, steps: 0, running: undefined, begun: false, sticky: undefined, strands: [] };
    });
    for (const actor of scenario.actors.keys()) this.#load(actor, 0);
  }

  /** The actors that have a process left. */
  get alive(): string[] {
    return this.#actors.flatMap(({ running }, actor) =>
      running && !running.ended ? this.transcript.nameOf(actor) : [],
    );
  }

  /** The steps as the search should see them, which is known only in hindsight. */
  get made(): ProcessStep[] {
    const { echoes } = this.#readiness;
    return this.steps.map((step, index) => (echoes.has(index) ? { ...step, isEcho: true, faults: [] } : step));
  }

  get tasks(): (Running | undefined)[] {
    return this.#actors.map(({ running }) => running);
  }

  get #faultsLeft(): number {
    const { subject, aftermath } = this.#stage;
    return subject.faultLimit - faultsIn(this.steps) - (aftermath?.circumstances.faults.length ?? 0);
  }

  ready(): readonly number[] {
    return this.#over ? [] : (this.#ready ??= this.#findReady());
  }

  position(actor: number): Position {
    const { task = 0, steps = 0 } = this.#actors[actor] ?? {};
    return { task, step: steps };
  }

  /** The names of the strands of a ready actor, in the order in which a `pick` counts them. */
  strandsOf(actor: number): string[] {
    return this.#actors[actor]?.running ? this.#readiness.free(actor).map(({ name }) => name) : [String(actor)];
  }

  choices(actor: number): number {
    return this.strandsOf(actor).length;
  }

  fit(actor: number, fault: Fault, pick = 0): Fault | null {
    if (fault.kind === "power-cut") return this.surroundings.recorder ? fault : null;
    const { running, sticky } = this.#actors[actor] ?? {};
    if (running === undefined || running.script.spared || this.#readiness.waitEnd?.made) return null;
    if (fault.kind === "kill") return fault;
    const request = this.#readiness.free(actor)[pick]?.next?.request;
    if (request === undefined) return null;
    if (fault.kind === "signal") return fault;
    if (sticky !== undefined) return null;
    if (isShort(fault)) return canBeShort(request) ? fault : null;
    return "errno" in fault && canFail(request, fault.errno) ? fault : null;
  }

  outwait(strand: string, patienceOf: (key: string) => number): EndlessWait | undefined {
    this.#ready = undefined;
    return this.#over ? undefined : this.#readiness.outwait(strand, patienceOf);
  }

  move({ actor, fault, pick = 0 }: Move): void {
    const state = this.#actors[actor] as Actor;
    const { running } = state;
    const strand = running && this.#readiness.free(actor)[pick];
    const barrier = this.#readiness.barrier;
    const bare = { strand: strand?.name ?? String(actor), fault, after: -1, faults: [], footprint: [], barrier: true };
    if (this.#readiness.waitEnd) this.waits[this.steps.length] = bare.strand;
    this.#readiness.barrier = false;
    this.#ready = undefined;
    if (fault?.kind === "power-cut") {
      this.steps.push({ ...bare, signature: "cut" });
      if (actor === this.#closing) state.steps++;
      this.#cut(actor, fault);
    } else if (running && strand)
      this.steps.push({ ...bare, barrier, ...this.#step(actor, { running, strand }, fault, pick) });
    else {
      this.steps.push({ ...bare, signature: "end" });
      this.#judge();
    }
    this.#readiness.waitEnd = undefined;
    if (this.steps.length > STEP_LIMIT) throw new Inconclusive(`a run made more than ${STEP_LIMIT} steps`);
  }

  close(): void {
    this.surroundings.mappings.close();
  }

  /** With no fault left to strike it, `recover` need not be traced, and the judge runs it. */
  get #mayStrikeRecovery(): boolean {
    const { subject, kinds } = this.#stage;
    return subject.recover !== undefined && kinds.length > 0 && this.#faultsLeft > 0;
  }

  #record(start: Files | undefined, names: Names): Recorder | undefined {
    if (start === undefined || !this.#stage.kinds.includes("power-cut")) return undefined;
    return new Recorder(this.#workspace.root, start, [...this.history], names, this.#outside);
  }

  #load(actor: number, task: number): void {
    const state = this.#actors[actor] as Actor;
    const command = state.commands[task];
    const script = command === undefined ? undefined : this.#stage.subject.script(command, actor, task, this.history);
    state.running = undefined;
    if (actor !== this.#closing) Object.assign(state, { task, steps: 0 });
    if (script) this.#start(actor, script, task === 0 ? -1 : this.steps.length);
  }

  #start(actor: number, script: Running["script"], after: number): Running {
    const first = { name: String(actor), after, trail: new Trail(this.#stage.version === 1) };
    const running = new Running(this.#workspace, this.#outside, script, first);
    Object.assign(this.#actors[actor] as Actor, { running, begun: false });
    return running;
  }

  #findReady(): readonly number[] {
    if (this.#actors.every(({ running }) => !running)) {
      const { recover } = this.#stage.subject;
      if (!recover || !this.#mayStrikeRecovery || isRecovered(this.history, this.#closing)) return [this.#closing];
      this.#workspace.restartClock();
      // A kill before it has done anything would only run it again.
      this.#start(this.#closing, recover, -1).changed = false;
      (this.#actors[this.#closing] as Actor).sticky = undefined;
      this.#readiness.barrier = true;
    }
    const free = this.#readiness.actors();
    if (Array.isArray(free)) return free;
    this.breach = { ...free, harm: "unusable" };
    this.files = orElse(this.files, () => readSnapshot(this.#workspace.root));
    this.#over = true;
    return [];
  }

  #offers(actor: number, waiter: Waiter, pick: number): Fault[] {
    const { strand } = waiter;
    const { subject, offered } = this.#stage;
    const faults = candidatesAt(waiter, offered).filter(
      (one) => (subject.tries?.(one) ?? true) && this.fit(actor, one, pick),
    );
    const wasShort = this.steps[strand.after]?.fault?.kind === "short-write";
    return wasShort && strand.next?.request.effect === "write" ? [...faults, DISK_FILLS] : faults;
  }

  #step(actor: number, waiter: Waiter, fault: Fault | undefined, pick: number): Omit<ProcessStep, "strand"> {
    const { running, strand } = waiter;
    const state = this.#actors[actor] as Actor;
    const waited = this.#readiness.waitEnd?.made && this.#readiness.waitEnd;
    const next = waited ? undefined : strand.next;
    const [index, events, siblings] = [this.steps.length, this.history.length, running.strands];
    const sleepMs = next ? running.deadline : Infinity;
    const wakesInTime = sleepMs <= this.#stage.subject.patienceMs;
    running.overslept ||= !wakesInTime && sleepMs < Infinity;
    const offers = fault ? [] : this.#offers(actor, waiter, pick);
    const unhandled = offers.filter((one) => one.kind === "signal" && !isHandled(waiter, one));
    const before = {
      after: strand.after,
      pinned: waited?.pinned,
      wokenBy: next?.cycle?.wokenBy,
      wait: next && waitOf(waiter, this.surroundings.names),
      timer: wakesInTime ? timerOf(strand) : undefined,
    };
    if (!state.begun) this.#begin(actor, state, running);
    if (!waited || this.#stage.version > 1) state.steps++;
    for (const one of [strand, ...(this.#readiness.waitEnd?.born ?? [])]) one.after = index;
    strand.steps++;

    const ends = !waited && (!next || fault?.kind === "kill");
    let made: Made;
    if (waited) made = this.#stopWaiting(actor, waited);
    else if (ends) made = { signature: "end", footprint: this.#end(actor, running, fault) };
    else made = this.#call(actor, waiter, fault);
    // Threads die with their process, so its end conflicts with all their steps.
    const life: Footprint = [
      [`life ${actor}`, running.forked && (running.ended || fault?.kind === "signal") ? "write" : "read"],
    ];
    if (changes(made.footprint)) {
      for (const other of this.#readiness.strands)
        if (other.strand !== strand) other.strand.trail.outdate(index, made.footprint);
    }
    const printed = running.started.newlyPrinted();
    if (printed !== "" && !ends) Object.assign(this.transcript.calls.at(-1) ?? {}, { printed: true });
    running.changed = changes(made.footprint) || next?.request.effect === "sync" || printed !== "";
    this.overslept ||= running.overslept;
    if (running.wroteOutside) this.strayed.add(actor);
    const faulted = fault !== undefined && "errno" in fault;
    this.surroundings.recorder?.endStep({ actor, events: this.history.slice(events), printed, faulted });
    const dead = siblings.filter(
      (one) => one !== strand && one.next && !running.started.job.threads.has(one.next.thread),
    );
    const { signature, awaits, acquires } = made;
    const footprint = [...made.footprint, ...(next?.cycle?.footprint ?? []), ...life];
    // Signals that only kill are all alike, and leave something new only after a change.
    const faults = offers.filter((one) => !unhandled.includes(one) || (running.changed && one === unhandled.at(-1)));
    return { ...before, faults, signature, awaits, acquires, footprint, disables: dead.map(({ name }) => name) };
  }

  #begin(actor: number, state: Actor, { script }: Running): void {
    state.begun = true;
    this.history.push({ type: "begin", actor, task: state.task, command: state.commands[state.task] ?? "" });
    this.transcript.say(actor, "begin", script.title);
  }

  #stopWaiting(actor: number, { strand, made, text = "", last }: WaitEnd): Made {
    this.transcript.say(actor, "throw", text, WAITS);
    if (last) this.#tell(actor, strand, last);
    return made as Made;
  }

  #call(actor: number, { running, strand }: Waiter, chosen: Fault | undefined): Made {
    const state = this.#actors[actor] as Actor;
    if (chosen?.kind === "sticky-error") state.sticky = chosen.errno;
    const { sticky: errno } = state;
    const sticks = errno && strand.next && canFail(strand.next.request, errno);
    const fault = chosen ?? (sticks ? { kind: "sticky-error", errno } : undefined) ?? restOf(running, strand);
    const written = writtenBy(strand);
    if (chosen?.kind === "error" && chosen.short && written) running.failing = { inode: written, errno: chosen.errno };
    const made = perform(this.surroundings, running, strand, fault);
    if (fault === undefined) strand.trail.number(this.steps.length);
    this.#tell(actor, strand, made, fault);
    return made;
  }

  #tell(actor: number, { name }: Strand, made: Played, fault?: Fault): void {
    const { strands, running } = this.#actors[actor] as Actor;
    if (!strands.includes(name)) strands.push(name);
    const call = { move: this.steps.length, strand: name, isForeign: running?.script.spared === true };
    this.transcript.call(actor, strands.indexOf(name), call, made, fault);
    for (const { after, path } of this.#stage.syncs ?? []) {
      if (after !== this.transcript.calls.length) continue;
      const via = `${this.#workspace.root}/${this.surroundings.names.reveal(path)}`;
      const target = { path, via, stats: lstat(via), place: undefined, passed: [] };
      this.surroundings.recorder?.sync({ targets: [target], extent: undefined }, "sync");
    }
  }

  /** Ending is a step of its own, so that a kill can come between the last call and the exit status. */
  #end(actor: number, running: Running, kill: Fault | undefined): Footprint {
    const { job, output } = running.started;
    this.#workspace.tracer.kill(job);
    const ending = { exit: kill ? null : job.exit, ...output() };
    // A handler may exit 0 with the work undone, which promises nothing.
    const exit = running.signalled ? null : ending.exit;
    this.history.push({ type: "end", actor, faulted: running.faulted, ...ending, exit });
    const ends = exit === null ? "dead" : exit === 0 ? "well" : "failed";
    if (kill) this.transcript.say(actor, "fault", describeFault(kill), undefined, { fault: kill, ends });
    else this.transcript.say(actor, "return", endingText(ending), `exits ${ending.exit}`, { ends });
    this.#load(actor, this.position(actor).task + 1);
    return releasing(running.updateLocks());
  }

  #cut(actor: number, fault: Extract<Fault, { kind: "power-cut" }>): void {
    const { names, mappings, recorder } = this.surroundings;
    if (recorder === undefined) return;
    for (const state of this.#actors) {
      if (state.running) this.#workspace.tracer.kill(state.running.started.job);
      state.running = undefined;
    }
    mappings.close();
    recorder.requireFaithful();
    this.history = historyAtCut(recorder.recording, recorder.recording.steps);
    const choice = chooseCut(this.#stage, this.#workspace, recorder.recording, this.cuts.length, fault.choice);
    this.cuts.push(choice);
    this.transcript.say(actor, "fault", describeFault(fault), undefined, { lost: choice.lost, fault, ends: "dead" });
    const start = this.#mayStrikeRecovery ? readFiles(this.#workspace.root) : undefined;
    this.surroundings = { ...this.surroundings, recorder: this.#record(start, names) };
  }

  #judge(): void {
    const { subject, scenario, sound, aftermath } = this.#stage;
    const { root } = this.#workspace;
    this.#over = true;
    // The search has made sure that the state of a power cut is new.
    const files = aftermath && this.steps.length === 1 ? undefined : orElse(undefined, () => readFiles(root));
    this.surroundings.recorder?.requireFaithful(files);
    this.files = files?.snapshot ?? aftermath?.files.snapshot ?? this.files;
    const digest = files && new Digester(root).digest(subject.summary(this.history) + byAge(files), files.snapshot);
    if (digest !== undefined && sound?.has(digest)) return;
    const {
      breach,
      doubt = null,
      rows = [],
      gaps = [],
      files: shown = this.files,
    } = subject.judge(scenario, this.history, this.#workspace, !sound);
    this.gaps = gaps;
    this.files = shown;
    for (const { kind, text } of rows) this.transcript.say(this.#closing, kind, text, subject.recover ? kind : text);
    this.breach = breach;
    this.doubt = doubt;
    if (digest !== undefined && breach === null) sound?.add(digest);
  }
}
